//! Runs checked definitions.

use std::sync::OnceLock;

use freshet_plan::Value;

use super::library::{Body, Exception};

const MAX_CALLS: usize = 1000;
/// Bounds the stack when each of those calls lies deep in an expression.
const MAX_DEPTH: usize = 16_000;
const OVERFLOW: Exception = "StackOverflowError";

pub enum Term {
    Const(Value),
    /// A parameter or a `val`, by its slot.
    Get(usize),
    Set(usize, Box<Term>),
    Block(Vec<Term>),
    If(Box<[Term; 3]>),
    Return(Box<Term>),
    /// A definition, by its position.
    Call(usize, Vec<Term>),
    Apply(Body, Vec<Term>),
}

pub struct Routine {
    pub body: Term,
    /// The parameters come first.
    pub slots: usize,
    /// For a `val`, its value once it is known.
    pub kept: Option<OnceLock<Value>>,
}

pub struct Program(pub Vec<Routine>);

impl Program {
    pub fn run(&self, position: usize, arguments: &[&Value]) -> Result<Value, Exception> {
        let mut stack = Vec::with_capacity(16);
        stack.extend(arguments.iter().copied().cloned());
        Machine { program: self, stack, calls: 0, depth: 0 }.call(position, 0)
    }
}

/// Why a term gave no value.
enum Exit {
    Return(Value),
    Throw(Exception),
}

struct Machine<'a> {
    program: &'a Program,
    /// The slots of each open call, and the arguments gathered so far.
    stack: Vec<Value>,
    calls: usize,
    depth: usize,
}

impl Machine<'_> {
    /// The arguments lie on the stack from `base` on.
    fn call(&mut self, position: usize, base: usize) -> Result<Value, Exception> {
        let routine = &self.program.0[position];
        if let Some(known) = routine.kept.as_ref().and_then(OnceLock::get) {
            return Ok(known.clone());
        }
        if self.calls == MAX_CALLS || self.depth > MAX_DEPTH {
            return Err(OVERFLOW);
        }
        self.stack.resize(base + routine.slots, Value::Null);
        self.calls += 1;
        let value = match self.eval(&routine.body, base) {
            Ok(value) | Err(Exit::Return(value)) => value,
            Err(Exit::Throw(exception)) => return Err(exception),
        };
        self.calls -= 1;
        if let Some(kept) = &routine.kept {
            kept.get_or_init(|| value.clone());
        }
        Ok(value)
    }

    fn eval(&mut self, term: &Term, base: usize) -> Result<Value, Exit> {
        self.depth += 1;
        let result = self.step(term, base);
        self.depth -= 1;
        result
    }

    fn step(&mut self, term: &Term, base: usize) -> Result<Value, Exit> {
        match term {
            Term::Const(value) => Ok(value.clone()),
            Term::Get(slot) => Ok(self.stack[base + slot].clone()),
            Term::Set(slot, value) => {
                self.stack[base + slot] = self.eval(value, base)?;
                Ok(Value::Null)
            }
            Term::Block(terms) => terms.iter().try_fold(Value::Null, |_, term| self.eval(term, base)),
            Term::If(parts) => {
                let holds = self.eval(&parts[0], base)?.holds();
                self.eval(&parts[if holds { 1 } else { 2 }], base)
            }
            Term::Return(value) => Err(Exit::Return(self.eval(value, base)?)),
            Term::Call(position, arguments) => {
                self.with(arguments, base, |it, start| it.call(*position, start))
            }
            Term::Apply(body, arguments) => self.with(arguments, base, |it, start| body(&it.stack[start..])),
        }
    }

    /// Puts the arguments on the stack for `action`, which is told where they start.
    fn with(
        &mut self,
        arguments: &[Term],
        base: usize,
        action: impl FnOnce(&mut Self, usize) -> Result<Value, Exception>,
    ) -> Result<Value, Exit> {
        let start = self.stack.len();
        for argument in arguments {
            let value = self.eval(argument, base)?;
            self.stack.push(value);
        }
        let result = action(self, start);
        self.stack.truncate(start);
        result.map_err(Exit::Throw)
    }
}

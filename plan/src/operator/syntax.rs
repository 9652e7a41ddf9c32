//! Expressions as a script writes them.

use std::sync::Arc;

use super::Scope;
use crate::diagnostic::{ScriptFault, Span};
use crate::expr::{Expr, Key};
use crate::value::Value;

/// A name and its place. A variable's text lacks the `$`.
#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    pub span: Span,
}

/// The name of a function: `name` or `package:name`.
#[derive(Clone, Debug)]
pub struct FunctionName {
    pub package: Option<String>,
    pub word: Word,
}

/// An expression. Parentheses leave no trace.
#[derive(Clone, Debug)]
pub struct Syntax {
    pub form: Form,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Form {
    Literal(Value),
    /// `$name`
    Variable(String),
    /// A bare name: a parameter, a constant or a field.
    Name(String),
    /// `f(x, a)`, or `x.f(a)`.
    Call(FunctionName, Vec<Syntax>),
    /// `&f`
    Reference(FunctionName),
    /// `fn(x, y) { body }`
    Lambda(Vec<Word>, Arc<Syntax>),
    /// A value and at least one step.
    Path(Box<Syntax>, Vec<Step>),
    Array(Vec<Syntax>),
    Object(Vec<Entry>),
    /// `not x`, `!x`
    Not(Box<Syntax>),
    /// `-x`
    Negative(Box<Syntax>),
    /// `(type) x`, `x as type`, with the type as written.
    Cast(Word, Box<Syntax>),
    /// One of `or and == != < <= > >= in + - * / % ?:`, in that spelling. `a not in b` is `not (a in b)`.
    Binary(Word, Box<[Syntax; 2]>),
    /// The condition, the value if it holds and the value if not, which may be the literal missing.
    Conditional(Box<[Syntax; 3]>),
    /// What an operator has resolved already.
    Resolved(Expr),
    /// A part that an operator wants resolved in another scope. It still sees the lambdas around it.
    Within(Arc<Scope>, Box<Syntax>),
}

#[derive(Clone, Debug)]
pub enum Step {
    /// `.name`, `['name']`
    Field(Word),
    Index(Syntax),
    Slice(Syntax, Syntax),
    /// `[*]`
    Each,
    /// `.f(a)` directly after `[*]`, or anywhere after a [`Step::Guard`].
    Call(FunctionName, Vec<Syntax>),
    /// The `?` of `?.`
    Guard,
}

/// A member of an object constructor.
#[derive(Clone, Debug)]
pub enum Entry {
    /// `name: e`, `'name': e`, or a path alone.
    Named(Word, Syntax),
    /// `$x.k: e`, `(k): e`
    Computed(Syntax, Syntax),
    /// `$x.*`
    Spread(Syntax),
    /// `*: e`, which only an operator can give a meaning.
    Others(Span, Syntax),
}

impl Syntax {
    pub fn new(form: Form, span: &Span) -> Self {
        Syntax { form, span: span.clone() }
    }

    pub fn resolved(expr: Expr, span: &Span) -> Self {
        Syntax::new(Form::Resolved(expr), span)
    }

    pub fn within(self, scope: &Scope) -> Self {
        Syntax { span: self.span.clone(), form: Form::Within(Arc::new(scope.clone()), Box::new(self)) }
    }

    /// The fault of not being what is `wanted` here.
    pub fn expected(&self, wanted: &str) -> ScriptFault {
        const SHOWN: usize = 40;
        let found: String = self.span.text().lines().next().unwrap_or_default().chars().take(SHOWN).collect();
        ScriptFault::new(&self.span, format!("expected {wanted}, but found `{found}`"))
    }

    /// The elements of an array constructor; anything else alone.
    pub fn as_list(&self) -> &[Syntax] {
        if let Form::Array(items) = &self.form { items } else { std::slice::from_ref(self) }
    }

    /// Visits each direct part.
    pub fn for_each_part_mut(&mut self, mut visit: impl FnMut(&mut Syntax)) {
        match &mut self.form {
            Form::Literal(_) | Form::Variable(_) | Form::Name(_) | Form::Reference(_) | Form::Resolved(_) => {
            }
            Form::Call(_, parts) | Form::Array(parts) => parts.iter_mut().for_each(visit),
            Form::Lambda(_, body) => visit(Arc::make_mut(body)),
            Form::Not(part) | Form::Negative(part) | Form::Cast(_, part) | Form::Within(_, part) => {
                visit(part)
            }
            Form::Binary(_, parts) => parts.iter_mut().for_each(visit),
            Form::Conditional(parts) => parts.iter_mut().for_each(visit),
            Form::Path(base, steps) => {
                visit(base);
                steps.iter_mut().for_each(|step| match step {
                    Step::Index(index) => visit(index),
                    Step::Slice(first, last) => [first, last].into_iter().for_each(&mut visit),
                    Step::Call(_, arguments) => arguments.iter_mut().for_each(&mut visit),
                    Step::Field(_) | Step::Each | Step::Guard => {}
                });
            }
            Form::Object(entries) => entries.iter_mut().for_each(|entry| match entry {
                Entry::Named(_, value) | Entry::Spread(value) | Entry::Others(_, value) => visit(value),
                Entry::Computed(name, value) => [name, value].into_iter().for_each(&mut visit),
            }),
        }
    }
}

/// The field and index steps by which a resolved expression reads column 0, if it does nothing else.
pub fn keys_in_record(expr: &Expr) -> Option<Vec<Key>> {
    let (base, key) = match expr {
        Expr::Column(0) => return Some(Vec::new()),
        Expr::Get(base, key) => (&**base, key.clone()),
        // A field that a date has too, such as `day`.
        Expr::Call(function, arguments, _) if function.name() == "[]" => match &arguments[..] {
            [base, Expr::Const(Value::Text(name))] => (base, Key::Field(name.clone())),
            _ => return None,
        },
        _ => return None,
    };
    Some([keys_in_record(base)?, vec![key]].concat())
}

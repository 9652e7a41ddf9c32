//! An expression computes a value from a row. The front end has already resolved all its names.
//!
//! Only what the optimiser must see through is a variant: paths, constructors, laziness, and the operations on
//! arrays that can stand for a group. All that differs between the languages is a [`Function`].

mod batch_eval;
mod catching;
mod display;
mod eval;
mod simplify;
mod walk;

use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use freshet_data::{Key, Summary};

pub(crate) use crate::column_path::ColumnPath;
use crate::diagnostic::{ScriptFault, Span};
use crate::function::Function;
use crate::primitive::Node;
use crate::value::{Text, Value};

#[derive(Clone, Debug)]
pub enum Expr {
    Const(Value),
    /// A column of the current row.
    Column(usize),
    Local(Local),
    /// The single column of another collection's one row; null if it has none. Building a node from an
    /// expression turns these into broadcasts.
    Scalar(Node),
    /// A field or element; missing if there is none.
    Get(Box<Expr>, Key),
    /// Stores null for what is missing.
    Array(Vec<Expr>),
    Tuple(Vec<Expr>),
    Object(Vec<Member>),
    /// The second if the first holds, else the third.
    If(Box<[Expr; 3]>),
    /// Whether both hold. The second is evaluated only if needed.
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    /// The first, or the second if that is missing.
    OrElse(Box<[Expr; 2]>),
    /// A fault in the function gives null and is counted at the span, which says whether it fails the run.
    Call(Function, Vec<Expr>, Span),
    /// The lambda's body, with its local bound to the value.
    Let(Box<Expr>, Box<Lambda>),
    /// An operation on an array. Unless it says otherwise, it gives missing for anything that is no array.
    Over(Box<Expr>, Box<ArrayOp>),
}

#[derive(Clone, Debug)]
pub enum ArrayOp {
    /// The results for each element, less those that are missing.
    Each(Lambda),
    /// The elements for which the body holds.
    Keep(Lambda),
    /// The elements by each key in turn (descending if flagged), then by themselves. Each comparison is by value
    /// and then by spelling; wrap a key in [`crate::builtins::canonical`] to let `1` tie with `1.0`.
    Sort(Local, Vec<(Expr, bool)>),
    /// The first elements.
    Take(usize),
    /// The distinct elements, sorted, each in its first spelling.
    Distinct,
    /// `step` from the left, with `so_far` bound to the result up to the element.
    Fold { start: Expr, so_far: Local, step: Lambda },
    /// Null and missing count as the empty array; any other value that is no array is a fault.
    Summarise(Summary, Span),
}

/// A part of an object constructor. A later member replaces an earlier one of its name, unless it is missing.
#[derive(Clone, Debug)]
pub enum Member {
    Named(Text, Expr),
    /// A name and a value. It is skipped unless the name is a string.
    Computed(Expr, Expr),
    /// All fields of the value, if that is an object.
    Spread(Expr),
}

/// A variable bound inside an expression. Each binding needs a fresh one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Local(u64);

impl Local {
    pub fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Local(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

#[derive(Clone, Debug)]
pub struct Lambda {
    pub local: Local,
    pub body: Expr,
}

impl Lambda {
    pub fn new(body: impl FnOnce(Expr) -> Expr) -> Self {
        let local = Local::fresh();
        Lambda { local, body: body(Expr::Local(local)) }
    }
}

impl Expr {
    pub const NULL: Expr = Expr::Const(Value::Null);
    pub const MISSING: Expr = Expr::Const(Value::Missing);
    pub const TRUE: Expr = Expr::Const(Value::Bool(true));

    pub fn constant(value: impl Into<Value>) -> Expr {
        Expr::Const(value.into())
    }

    /// A call, after checking the number of arguments and letting the function look at the constant ones.
    pub fn call(function: &Function, arguments: Vec<Expr>, span: &Span) -> Result<Expr, ScriptFault> {
        let (name, given) = (function.name(), arguments.len());
        if !function.arity().contains(&given) {
            let wanted = match (*function.arity().start(), *function.arity().end()) {
                (1, 1) => "1 argument".to_owned(),
                (least, most) if least == most => format!("{least} arguments"),
                (least, usize::MAX) => format!("{least} or more arguments"),
                (least, most) => format!("{least} to {most} arguments"),
            };
            let fault = ScriptFault::new(span, format!("`{name}` takes {wanted}, but is given {given}"));
            return Err(fault.with_help(function.summary()));
        }
        let folded: Vec<_> = arguments.iter().map(Expr::constant_value).collect();
        let constants: Vec<_> = folded.iter().map(Option::as_ref).collect();
        let prepared = function.prepare(&constants).map_err(|message| ScriptFault::new(span, message))?;
        Ok(Expr::Call(prepared, arguments, span.clone()))
    }

    pub fn get(self, key: Key) -> Expr {
        Expr::Get(Box::new(self), key)
    }

    pub fn field(self, name: impl Into<Text>) -> Expr {
        self.get(Key::Field(name.into()))
    }

    pub fn index(self, index: i64) -> Expr {
        self.get(Key::Index(index))
    }

    pub fn choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        Expr::If(Box::new([condition, then, otherwise]))
    }

    pub fn and(self, other: Expr) -> Expr {
        Expr::And(Box::new([self, other]))
    }

    pub fn or(self, other: Expr) -> Expr {
        Expr::Or(Box::new([self, other]))
    }

    pub fn or_else(self, fallback: Expr) -> Expr {
        Expr::OrElse(Box::new([self, fallback]))
    }

    /// Evaluates this once, for a body that may use it many times.
    pub fn bind(self, body: impl FnOnce(Expr) -> Expr) -> Expr {
        Expr::Let(Box::new(self), Box::new(Lambda::new(body)))
    }

    pub fn over(self, operation: ArrayOp) -> Expr {
        Expr::Over(Box::new(self), Box::new(operation))
    }

    pub fn each(self, body: impl FnOnce(Expr) -> Expr) -> Expr {
        self.over(ArrayOp::Each(Lambda::new(body)))
    }

    pub fn keep(self, test: impl FnOnce(Expr) -> Expr) -> Expr {
        self.over(ArrayOp::Keep(Lambda::new(test)))
    }

    pub fn summarise(self, summary: Summary, span: &Span) -> Expr {
        self.over(ArrayOp::Summarise(summary, span.clone()))
    }

    /// References to the given columns.
    pub fn columns(columns: impl IntoIterator<Item = usize>) -> Vec<Expr> {
        columns.into_iter().map(Expr::Column).collect()
    }
}

impl ColumnPath {
    /// The expression that reads it.
    pub fn to_expr(&self) -> Expr {
        self.keys.iter().cloned().fold(Expr::Column(self.column), Expr::get)
    }
}

//! An expression can ask for the bounds of its row's window. Placeholders stand for them until windows are expanded.

use std::sync::LazyLock;

use super::{Bound, MICROS_PER_SECOND, Notation, Window};
use crate::builtins;
use crate::diagnostic::{ScriptFault, Span};
use crate::expr::Expr;
use crate::fault::Fault;
use crate::function::Function;
use crate::value::{Moment, Value};

impl Window {
    /// The bound, given the window's number and whether its times are dates.
    pub(super) fn bound(&self, bound: Bound, number: Expr, has_dates: Expr) -> Expr {
        let (extent, notation) = (self.extent, self.notation);
        let function = Function::new("window_bound", 2..=2, "Where a window starts or ends", move |it| {
            let at = extent.bound(int(it[0]), bound);
            Ok(match notation {
                _ if extent.counts_rows => Value::Int(at),
                Notation::Count(unit) => Value::Int(at.div_euclid(unit)),
                _ if notation == Notation::Date || it[1].holds() => Value::Date(Moment::from_micros(at)),
                _ if at % MICROS_PER_SECOND == 0 => Value::Int(at / MICROS_PER_SECOND),
                _ => Value::double(at as f64 / MICROS_PER_SECOND as f64),
            })
        });
        let function = function.depending_on((extent, notation, bound));
        let makes_dates = self.has_dates() || self.may_have_dates();
        builtins::call(&if makes_dates { function.makes_dates() } else { function }, vec![number, has_dates])
    }
}

pub(super) fn int(value: &Value) -> i64 {
    if let Value::Int(int) = value { *int } else { 0 }
}

/// Stands for what only the expansion of windows can give. As it may fail, nothing folds or moves it before that.
fn placeholder(name: &str) -> Function {
    let fails = |_: &[&Value]| Err(Fault::new("the bounds of a window cannot be used here").fatal());
    Function::new(name, 0..=0, "Where the row's window starts or ends", fails).may_fail().makes_dates()
}

static START: LazyLock<Function> = LazyLock::new(|| placeholder("windowStart"));
static END: LazyLock<Function> = LazyLock::new(|| placeholder("windowEnd"));
static PLACE: LazyLock<Function> = LazyLock::new(|| placeholder("place in the window"));
static NUMBER: LazyLock<Function> = LazyLock::new(|| placeholder("number of the window"));

fn calls(expr: &Expr, placeholder: &Function) -> bool {
    matches!(expr, Expr::Call(function, ..) if function.fingerprint() == placeholder.fingerprint())
}

impl Bound {
    pub fn expr(self, span: &Span) -> Expr {
        Expr::Call(if self == Bound::Start { START.clone() } else { END.clone() }, Vec::new(), span.clone())
    }

    /// The bound that the expression is.
    pub fn of(expr: &Expr) -> Option<Bound> {
        if calls(expr, &START) { Some(Bound::Start) } else { calls(expr, &END).then_some(Bound::End) }
    }

    pub fn outside_windows(span: &Span) -> ScriptFault {
        ScriptFault::new(span, format!("`{}` is used outside a window", span.text()))
            .with_help("it belongs in an operator whose input is windowed")
    }
}

/// The row of the window's [`super::Sequence`] that this row stems from, as a tuple.
pub(super) fn place() -> Expr {
    builtins::call(&PLACE, Vec::new())
}

pub(super) fn is_place(expr: &Expr) -> bool {
    calls(expr, &PLACE)
}

pub(super) fn number() -> Expr {
    builtins::call(&NUMBER, Vec::new())
}

pub(super) fn is_number(expr: &Expr) -> bool {
    calls(expr, &NUMBER)
}

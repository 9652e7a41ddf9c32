//! Which windows a row is in, and what an expression can ask of its window.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use super::{Clock, MICROS_PER_SECOND, Notation, Sequence};
use crate::builtins;
use crate::diagnostic::{ScriptFault, Span};
use crate::expr::Expr;
use crate::fault::Fault;
use crate::fingerprint::Fingerprint;
use crate::function::Function;
use crate::primitive::{Node, Primitive};
use crate::types::FieldType;
use crate::value::Moment;
use crate::value::Value;

/// Each row is computed once for each of its windows.
const MOST_WINDOWS_PER_ROW: i64 = 100_000;

/// Window `k` holds the times, or positions, from `k * slide` up to but excluding `k * slide + size`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub counts_rows: bool,
    pub size: i64,
    pub slide: i64,
}

impl Extent {
    /// The first window that does not end at or before this time or position.
    #[inline]
    pub fn first_open(self, at: i64) -> i64 {
        let first = at.saturating_sub(self.size).div_euclid(self.slide) + 1;
        if self.counts_rows { first.max(0) } else { first }
    }

    #[inline]
    pub fn windows_of(self, at: i64) -> RangeInclusive<i64> {
        self.first_open(at)..=at.div_euclid(self.slide)
    }

    pub fn bound(self, window: i64, bound: Bound) -> i64 {
        window.saturating_mul(self.slide).saturating_add(if bound == Bound::End { self.size } else { 0 })
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = |length: i64| match self.counts_rows {
            true => crate::counted(length, "row"),
            false => format!("{} s", length as f64 / MICROS_PER_SECOND as f64),
        };
        write!(f, "{} every {}", length(self.size), length(self.slide))
    }
}

pub struct Window {
    pub extent: Extent,
    pub clock: Clock,
    pub notation: Notation,
    pub span: Span,
}

impl Window {
    /// The input of the sequence, windowed. Size and slide are positive.
    pub fn over(sequence: Sequence, extent: Extent, span: &Span) -> Result<Node, ScriptFault> {
        if extent.size / extent.slide > MOST_WINDOWS_PER_ROW {
            let message = format!("each row would be in more than {MOST_WINDOWS_PER_ROW} windows");
            return Err(ScriptFault::new(span, message).with_help("slide further"));
        }
        let Sequence { rows, clock, notation } = sequence;
        let window = Window { extent, clock, notation, span: span.clone() };
        Ok(Node::new(Primitive::Window(Arc::new(window)), vec![rows]))
    }

    /// Refuses an input that is windowed already.
    pub fn check_input(input: &Node, span: &Span) -> Result<(), ScriptFault> {
        input.window().map_or(Ok(()), |earlier| {
            let message = format!("the input of `{}` is windowed already, at {}", span.text(), earlier.span);
            Err(ScriptFault::new(span, message).with_help("put both windows on the unwindowed input"))
        })
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(format!("window{:?}", (self.extent, self.clock, self.notation)))
    }

    /// Whether the bounds are always dates.
    pub fn has_dates(&self) -> bool {
        !self.extent.counts_rows && self.notation == Notation::Date
    }

    /// Whether the rows decide if the bounds are dates.
    pub fn may_have_dates(&self) -> bool {
        !self.extent.counts_rows && self.notation == Notation::Either
    }

    /// The type of its bounds, given that of the rows' times.
    pub(crate) fn type_of_bounds(&self, times: &FieldType) -> FieldType {
        let is_whole = [self.extent.size, self.extent.slide].iter().all(|it| it % MICROS_PER_SECOND == 0);
        match (self.notation, times) {
            _ if self.extent.counts_rows => FieldType::Long,
            (Notation::Count(_), _) => FieldType::Long,
            (Notation::Date, _) | (_, FieldType::Text | FieldType::Day | FieldType::Date) => FieldType::Date,
            _ if !times.is_number() => FieldType::Any,
            _ if is_whole => FieldType::Long,
            _ => FieldType::Double,
        }
    }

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
        let function = function.depending_on(format!("{:?}", (extent, notation, bound)));
        let makes_dates = self.has_dates() || self.may_have_dates();
        builtins::call(&if makes_dates { function.makes_dates() } else { function }, vec![number, has_dates])
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clock = if self.clock == Clock::Arrival { "arrival" } else { "event time" };
        write!(f, "{} by {clock}", self.extent)
    }
}

pub(super) fn int(value: &Value) -> i64 {
    if let Value::Int(int) = value { *int } else { 0 }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Start,
    End,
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

/// The row of the window's [`Sequence`] that this row stems from, as a tuple.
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

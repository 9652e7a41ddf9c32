//! Gives each row its time and its place in a sequence, over which windows and patterns are then laid.

use std::sync::Arc;

use super::{
    Clock, Extent, LEADING_COLUMNS, MICROS_PER_SECOND, MOST_MICROS, NO_TIME, Notation, Pace, Window, bounds,
};
use crate::builtins;
use crate::diagnostic::{ScriptFault, Span};
use crate::expr::Expr;
use crate::fault::Fault;
use crate::function::Function;
use crate::primitive::{Node, Primitive};
use crate::types::Gives;
use crate::value::{Value, number};

/// An `ON` clause.
pub struct EventTime {
    pub value: Expr,
    pub notation: Notation,
    /// The language's cast of text to a date.
    pub to_date: Function,
    pub lateness: i64,
    pub span: Span,
}

/// Rows that sort in the order of their sequence: the time, a tie-break, the input's columns, and whether the time
/// was a date. Where a socket's rows go by arrival, the gate fills in the first two.
pub struct Sequence {
    pub rows: Node,
    pub clock: Clock,
    pub notation: Notation,
}

impl Sequence {
    /// How many columns stand before those of the input.
    pub const LEADING: usize = LEADING_COLUMNS;

    /// How many columns the input has.
    pub fn width(&self) -> usize {
        self.rows.width() - Sequence::LEADING - 1
    }

    fn laid_out(input: &Node, place: [Expr; 2], width: usize, is_date: Expr) -> Node {
        input.project([place.into(), Expr::columns(0..width), vec![is_date]].concat())
    }

    /// A row without a time is a data fault. On a socket it goes on to the gate, which knows its line and rejects it.
    /// In a file that Pig loads, null is what a failed cast gives, so such a row is left out with a warning.
    pub fn by_event_time(input: &Node, on: EventTime) -> Sequence {
        let EventTime { value, notation, to_date, lateness, span } = on;
        let (width, cast) = (input.width(), to_date.fingerprint());
        let meets_gate = input.pace() != Pace::Fixed && input.window().is_none();
        let is_lenient = !span.is_strict;
        let time = Function::new("event_time", 1..=1, "A time in microseconds", move |it| {
            match event_time(it[0], notation, &to_date) {
                Some(micros) => Ok(Value::Int(micros)),
                None if meets_gate => Ok(Value::Null),
                None if is_lenient && it[0].is_null() => {
                    Err(Fault::new("a row whose time is null is in no window or match").warning())
                }
                None => Err(Fault::new(NO_TIME).with_example(it[0])),
            }
        });
        let time = time.depending_on((notation, cast, meets_gate, is_lenient));
        let is_date = match notation {
            Notation::Either => {
                let test = Function::new("is_date", 1..=1, "Whether a time is no number", |it| {
                    Ok((!it[0].is_number()).into())
                });
                // The column carries the type of the times, which the bounds of a window follow.
                builtins::call(&test.depending_on("plan").giving(Gives::first()), Expr::columns([width]))
            }
            _ => Expr::NULL,
        };
        let place = [Expr::Call(time, Expr::columns([width]), span.strict(!meets_gate)), Expr::NULL];
        let rows = Sequence::laid_out(&input.extend(vec![value]), place, width, is_date);
        let rows = if meets_gate { rows } else { rows.filter(builtins::not_null(Expr::Column(0))) };
        Sequence { rows, clock: Clock::Event { lateness }, notation }
    }

    /// A file arrives at `now`, which is in milliseconds. Rows that the script has sorted have lost their order.
    pub fn by_arrival(input: &Node, is_sorted: bool, now: i64, span: &Span) -> Result<Sequence, ScriptFault> {
        if is_sorted || !input.is_in_file_order() {
            let message =
                format!("`{}` needs an event time, since its input has no order of arrival", span.text());
            return Err(ScriptFault::new(span, message).with_help(
                "name the time with `on`; only rows that come from one source, filtered and transformed, arrive in an order",
            ));
        }
        let width = input.width();
        let rows = match input.pace() {
            Pace::Fixed => {
                let place = [Expr::constant(now * 1000), Expr::Tuple(Expr::columns([width, width + 1]))];
                Sequence::laid_out(&input.with_file_position(), place, width, Expr::NULL)
            }
            _ => Sequence::laid_out(input, [Expr::NULL, Expr::NULL], width, Expr::NULL),
        };
        Ok(Sequence { rows, clock: Clock::Arrival, notation: Notation::Date })
    }

    /// The sequence that a windowed input has from its window, unless it was grouped or joined with another since.
    pub fn of_window(input: &Node) -> Option<Sequence> {
        let window = input.window().filter(|_| input.has_sequence())?;
        let (width, place) = (input.width(), Expr::Column(input.width()));
        let place = [place.clone().index(0), place];
        let rows = Sequence::laid_out(&input.extend(vec![bounds::place()]), place, width, Expr::NULL);
        Some(Sequence { rows, clock: window.clock, notation: window.notation })
    }
}

/// Each row is computed once for each of its windows.
const MOST_WINDOWS_PER_ROW: i64 = 100_000;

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
}

#[inline]
fn event_time(value: &Value, notation: Notation, to_date: &Function) -> Option<i64> {
    let unit = if let Notation::Count(unit) = notation { unit } else { MICROS_PER_SECOND };
    let scaled =
        |count: f64| Some((count * unit as f64).round()).filter(|it| it.is_finite()).map(|it| it as i64);
    let of_date = |date: &Value| match date {
        Value::Date(moment) | Value::Zoned(moment, _) => Some(moment.micros()),
        _ => None,
    };
    let of_text = |bytes: &[u8]| {
        let digits = str::from_utf8(bytes).ok().filter(|_| matches!(notation, Notation::Count(_)));
        match digits.map(str::trim).map(|text| (text.parse::<i64>(), text.parse::<f64>())) {
            Some((Ok(count), _)) => count.checked_mul(unit),
            Some((_, Ok(count))) => scaled(count),
            _ => of_date(&to_date.body().call(&[value]).ok()?),
        }
    };
    let micros = match value {
        Value::Int(count) => count.checked_mul(unit),
        Value::Null | Value::Missing => None,
        Value::Text(text) => of_text(text.as_bytes()),
        Value::Bytes(bytes) => of_text(bytes),
        Value::Date(_) | Value::Zoned(..) => of_date(value),
        other => number::to_double(other).and_then(scaled),
    };
    micros.filter(|micros| (-4 * MOST_MICROS..=4 * MOST_MICROS).contains(micros))
}

//! What `numberSim` and `dateSim` make of their values.

use freshet_ops_core::meteor::argument::{double, needs};
use freshet_ops_core::meteor::{cast, date};
use freshet_plan::{Outcome, Value};

use crate::comparable::{known, numbers_as_text, spelled_number};

/// A double for a number or for text that spells one; null for an unknown value.
pub fn as_number(value: &Value) -> Outcome {
    let number = match &*known(value) {
        unknown if unknown.is_null() => return Ok(Value::Null),
        Value::Text(text) => spelled_number(text).ok_or_else(|| {
            needs("numberSim", "a number; to take other text as unknown, write try((double) x)", value)
        })?,
        other => other.clone(),
    };
    double("numberSim", &number).map(Value::from)
}

/// The date that a value is or spells, also as eight digits.
///
/// Mistyped dates are what matching is for, so one that the calendar lacks is unknown. A spelling that cannot be read
/// without a format is a fault, since every date of its column would else be unknown.
pub fn as_date(value: &Value) -> Outcome {
    if value.is_null() || matches!(value, Value::Date(_)) {
        return Ok(value.clone());
    }
    if !value.is_number() && value.as_str().is_none() {
        return Err(needs("dateSim", "a date", value));
    }
    let printed = cast::to_text(&numbers_as_text(value));
    let text = printed.trim();
    let is_compact = text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit());
    let spelled: Value =
        if is_compact { [&text[..4], &text[4..6], &text[6..]].join("-").into() } else { text.into() };
    match date::of(&spelled) {
        Some(date) => Ok(Value::Date(date)),
        None if value.is_number() && !is_compact => {
            Err(needs("dateSim", "a date, or a number of eight digits such as 19610412", value))
        }
        None if has_unclear_order(text) => Err(needs(
            "dateSim",
            "the order of day and month; write it as in try(date(x, '%d/%m/%Y'))",
            value,
        )),
        None => Ok(Value::Null),
    }
}

/// Whether it starts like `1/6/2012`, `01-06-2012` or `1.6.12`.
fn has_unclear_order(text: &str) -> bool {
    let day = text.split([' ', 'T']).next().unwrap_or_default();
    let digits = |part: &str| if part.bytes().all(|byte| byte.is_ascii_digit()) { part.len() } else { 0 };
    match Vec::from_iter(day.split(['/', '-', '.']).map(digits))[..] {
        [1 | 2, 1 | 2, 2] => true,
        [1 | 2, 1 | 2, 4] => !day.contains('.'),
        _ => false,
    }
}

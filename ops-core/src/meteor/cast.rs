//! Casts. Each function here takes a value that is not null; the registered casts pass null on.

use bigdecimal::{RoundingMode, ToPrimitive};
use freshet_plan::value::date::{self, is_ambiguous};
use freshet_plan::value::{BigDecimal, Moment, number};
use freshet_plan::{Fault, Function, Outcome, Text, Value};

use super::argument::null_for_null;

/// The most digits of a computed decimal, and the furthest its point may lie from its last digit.
pub(super) const MAX_DECIMAL_DIGITS: u64 = 4096;

pub(super) fn functions() -> Vec<Function> {
    vec![
        null_for_null("(int)", 1..=1, "(int) x truncates x toward zero", |it| Ok(to_int(it[0])?.into())),
        null_for_null("(double)", 1..=1, "(double) x gives the nearest double", |it| {
            Ok(to_double(it[0])?.into())
        }),
        null_for_null("(decimal)", 1..=1, "(decimal) x gives x as an exact decimal", |it| {
            Ok(to_decimal(it[0])?.into())
        }),
        null_for_null("(string)", 1..=1, "(string) x gives x as text", |it| Ok(to_text(it[0]).into()))
            .total(true),
        null_for_null("(bool)", 1..=1, "(bool) x gives x as a boolean", |it| Ok(to_bool(it[0])?.into())),
        null_for_null("(date)", 1..=1, "(date) x gives x as a date", |it| cast_to_date(it[0])).makes_dates(),
    ]
}

#[cold]
fn failed(target: &str, value: &Value) -> Fault {
    Fault::new(format!("a value cannot be cast to {target}")).with_example(value)
}

pub fn to_int(value: &Value) -> Result<i64, Fault> {
    let int = match value {
        Value::Int(int) => Some(*int),
        Value::Date(moment) => Some(moment.millis()),
        Value::Bool(truth) => Some(i64::from(*truth)),
        Value::Decimal(decimal) => truncate(decimal),
        Value::Text(text) => text.trim().parse().ok().or_else(|| truncate(&parse_decimal(text)?)),
        _ => number::to_double(value).and_then(|double| number::as_whole(double.trunc())),
    };
    int.ok_or_else(|| failed("int", value))
}

fn truncate(decimal: &BigDecimal) -> Option<i64> {
    decimal.with_scale_round(0, RoundingMode::Down).to_i64()
}

pub fn to_double(value: &Value) -> Result<f64, Fault> {
    let double = match value {
        Value::Text(text) => fast_float2::parse(text.trim()).ok(),
        _ => number::to_double(value),
    };
    double.filter(|double| double.is_finite()).ok_or_else(|| failed("double", value))
}

pub fn to_decimal(value: &Value) -> Result<BigDecimal, Fault> {
    let decimal = match value {
        Value::Text(text) => parse_decimal(text),
        _ => number::to_decimal(value),
    };
    let decimal = decimal.ok_or_else(|| failed("decimal", value))?;
    Ok(if decimal.fractional_digit_count() < 0 { decimal.with_scale(0) } else { decimal })
}

fn parse_decimal(text: &str) -> Option<BigDecimal> {
    let text = text.trim();
    // The decimal parser alone would also take `1_000`, and needs quadratic time.
    if text.len() as u64 > 2 * MAX_DECIMAL_DIGITS || fast_float2::parse::<f64, _>(text).is_err() {
        return None;
    }
    text.parse().ok().filter(is_bounded)
}

pub(super) fn is_bounded(decimal: &BigDecimal) -> bool {
    decimal.digits().max(decimal.fractional_digit_count().unsigned_abs()) <= MAX_DECIMAL_DIGITS
}

/// A string as it is, a date as it is written, and anything else as compact JSON.
pub fn to_text(value: &Value) -> Text {
    match value {
        Value::Text(text) => text.clone(),
        Value::Int(int) => itoa::Buffer::new().format(*int).into(),
        Value::Date(moment) => date::format(*moment).into(),
        _ => value.to_string().into(),
    }
}

pub fn to_bool(value: &Value) -> Result<bool, Fault> {
    match value {
        Value::Bool(truth) => Ok(*truth),
        Value::Text(text) if text.eq_ignore_ascii_case("true") => Ok(true),
        Value::Text(text) if text.eq_ignore_ascii_case("false") => Ok(false),
        _ if value.is_number() => Ok(*value != Value::Int(0)),
        _ => Err(failed("bool", value)),
    }
}

pub(super) fn cast_to_date(value: &Value) -> Outcome {
    to_date(value).map(Value::Date)
}

/// The fault for a number that more likely counts something else than milliseconds since the epoch.
fn implausible_millis(number: i64) -> Option<Fault> {
    let (guess, reading) = match number {
        0 => return None,
        1..=99_999 => ("a spreadsheet's count of days", "addDays(date('1899-12-30'), x)"),
        10_000_101..=29_991_231 => ("a year, month and day", "date(x, '%Y%m%d')"),
        // As milliseconds, these are the years 1966 to 1973.
        -99_999_999_999..=99_999_999_999 => ("seconds since 1970", "addSeconds(date('1970-01-01'), x)"),
        19_000_101_000_000..=21_991_231_235_959 => ("a day and a time", "date(x, '%Y%m%d%H%M%S')"),
        _ => return None,
    };
    Some(Fault::new(format!(
        "a number is cast to a date, but it looks like {guess}, which {reading} reads; \
         for milliseconds, use addSeconds(date('1970-01-01'), x / 1000)"
    )))
}

/// A number counts milliseconds since the epoch.
pub fn to_date(value: &Value) -> Result<Moment, Fault> {
    let moment = if value.is_number() {
        let millis = to_int(value).map_err(|_| failed("date", value))?;
        implausible_millis(millis).map_or(Ok(()), |fault| Err(fault.with_example(value)))?;
        Moment::from_millis(millis).in_range()
    } else {
        date::of(value)
    };
    moment.ok_or_else(|| match value {
        Value::Text(text) if is_ambiguous(text) => Fault::new(
            "a date is ambiguous: it may start with the day or the month; use date(x, '%d/%m/%Y') or date(x, '%m/%d/%Y')",
        )
        .with_example(value),
        _ => failed("date", value),
    })
}

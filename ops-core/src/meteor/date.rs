//! The calendar: fields of dates, lengths of spans, and moving a date. A date is milliseconds since the epoch,
//! in the years 0 to 9999.

use freshet_plan::value::date::EPOCH;
use freshet_plan::{Fault, Function, Value};
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};

use super::argument::{double, needs, null_for_null, whole};
use super::cast;
pub use super::date_text::parse;

pub const SECOND: i64 = 1000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

const RANGE: std::ops::Range<i64> = -719_528 * DAY..2_932_897 * DAY;

pub(super) fn functions() -> Vec<Function> {
    vec![
        mover("addDays", "addDays(d, n) gives the date n days after d", |date, days| {
            Ok(add_millis(date, double("addDays", days)? * DAY as f64))
        }),
        mover("addSeconds", "addSeconds(d, n) gives the date n seconds after d", |date, seconds| {
            Ok(add_millis(date, double("addSeconds", seconds)? * SECOND as f64))
        }),
        mover("addMonths", "addMonths(d, n) gives the date n months after d", |date, months| {
            Ok(add_months(date, whole("addMonths", months)?))
        }),
    ]
}

type Move = fn(i64, &Value) -> Result<Option<i64>, Fault>;

fn mover(name: &'static str, summary: &'static str, moved: Move) -> Function {
    null_for_null(name, 2..=2, summary, move |it| {
        let date = moved(argument(name, it[0])?, it[1])?;
        date.map(Value::Date).ok_or_else(|| needs(name, "a result in the years 0 to 9999", it[1]))
    })
    .makes_dates()
}

/// The date that the value is, or that it spells if it is a string.
#[inline]
pub fn of(value: &Value) -> Option<i64> {
    match value {
        Value::Date(millis) => Some(*millis),
        Value::Text(text) => parse(text),
        _ => None,
    }
}

/// As [`of`], for an argument of `function`.
pub fn argument(function: &str, value: &Value) -> Result<i64, Fault> {
    match value {
        Value::Date(_) | Value::Text(_) => cast::to_date(value),
        _ => Err(needs(function, "a date", value)),
    }
}

pub(super) fn in_range(millis: i64) -> Option<i64> {
    RANGE.contains(&millis).then_some(millis)
}

/// The start of that day, if the calendar has it.
pub(super) fn midnight(year: i64, month: i64, day: i64) -> Option<i64> {
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    in_range(date.duration_since(EPOCH.date()).as_secs() * SECOND)
}

pub(super) fn civil(millis: i64) -> DateTime {
    EPOCH.saturating_add(SignedDuration::from_millis(millis))
}

/// The date's field of that name, if dates have one.
pub(super) fn field(millis: i64, name: &str) -> Option<i64> {
    let time = civil(millis);
    Some(match name {
        "year" => time.year().into(),
        "month" => time.month().into(),
        "day" => time.day().into(),
        "hour" => time.hour().into(),
        "minute" => time.minute().into(),
        "second" => time.second().into(),
        "weekday" => time.weekday().to_monday_one_offset().into(),
        _ => return None,
    })
}

fn add_millis(date: i64, millis: f64) -> Option<i64> {
    in_range(date.checked_add(millis.round() as i64)?)
}

fn month_number(time: DateTime) -> i64 {
    i64::from(time.year()) * 12 + i64::from(time.month()) - 1
}

fn add_months(date: i64, months: i64) -> Option<i64> {
    let time = civil(date);
    let target = month_number(time).checked_add(months)?;
    let (year, month) = (target.div_euclid(12), target.rem_euclid(12) + 1);
    let day = i64::from(time.day());
    let start = (day.min(28)..=day).rev().find_map(|day| midnight(year, month, day))?;
    Some(start + date.rem_euclid(DAY))
}

/// The whole months from `start` to `end`; negative if `end` is earlier.
pub(super) fn months_between(start: i64, end: i64) -> i64 {
    if end < start {
        return -months_between(end, start);
    }
    let months = month_number(civil(end)) - month_number(civil(start));
    months - i64::from(add_months(start, months).is_some_and(|reached| reached > end))
}

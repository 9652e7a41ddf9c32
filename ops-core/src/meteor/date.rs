//! The calendar: fields of dates, lengths of spans, and moving a date within the years 0 to 9999.

use freshet_plan::value::Moment;
pub use freshet_plan::value::date::of;
use freshet_plan::value::date::{DAY, MILLISECOND, SECOND};
use freshet_plan::{Fault, Function, Value};
use jiff::civil::DateTime;

use super::argument::{double, needs, null_for_null, whole};
use super::cast;
use super::zones::Zone;

pub(super) fn functions() -> Vec<Function> {
    vec![
        mover("addDays", 3, "addDays(d, n[, zone]) gives the date n days after d", |date, days| {
            // A fraction of a day is rarely exact to the microsecond, so it is rounded to the millisecond.
            let millis = (double("addDays", days)? * (DAY / MILLISECOND) as f64).round();
            Ok(date.plus((millis as i64).saturating_mul(MILLISECOND)))
        }),
        mover("addSeconds", 2, "addSeconds(d, n) gives the date n seconds after d", |date, seconds| {
            Ok(date.plus((double("addSeconds", seconds)? * SECOND as f64).round() as i64))
        }),
        mover("addMonths", 3, "addMonths(d, n[, zone]) gives the date n months after d", |date, months| {
            Ok(add_months(date, whole("addMonths", months)?))
        }),
    ]
}

type Move = fn(Moment, &Value) -> Result<Option<Moment>, Fault>;

/// A third argument is the zone on whose clocks the date moves.
fn mover(name: &'static str, most_arguments: usize, summary: &'static str, moved: Move) -> Function {
    null_for_null(name, 2..=most_arguments, summary, move |it| {
        let start = argument(name, it[0])?;
        let date = if it.len() == 2 {
            moved(start, it[1])?
        } else {
            let zone = Zone::of(name, it.get(2))?;
            let local = zone.local(start);
            // A date that does not move must not become the other one with its local time.
            moved(local, it[1])?.and_then(|end| if end == local { Some(start) } else { zone.moment(end) })
        };
        date.map(Value::Date).ok_or_else(|| needs(name, "a result in the years 0 to 9999", it[1]))
    })
    .prepared_by(move |constants| Zone::check(name, constants).map(|()| None))
    .makes_dates()
}

/// As [`of`], for an argument of `function`.
pub fn argument(function: &str, value: &Value) -> Result<Moment, Fault> {
    match value {
        Value::Date(_) | Value::Text(_) => cast::to_date(value),
        _ => Err(needs(function, "a date", value)),
    }
}

/// The date's field of that name, if dates have one.
pub(super) fn field(moment: Moment, name: &str) -> Option<i64> {
    let time = moment.civil();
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

fn month_number(time: DateTime) -> i64 {
    i64::from(time.year()) * 12 + i64::from(time.month()) - 1
}

fn add_months(date: Moment, months: i64) -> Option<Moment> {
    let time = date.civil();
    let target = month_number(time).checked_add(months)?;
    let (year, month) = (target.div_euclid(12), target.rem_euclid(12) + 1);
    let day = i64::from(time.day());
    let start = (day.min(28)..=day).rev().find_map(|day| Moment::midnight(year, month, day))?;
    start.plus(date.micros().rem_euclid(DAY))
}

/// The whole months from `start` to `end`; negative if `end` is earlier.
pub(super) fn months_between(start: Moment, end: Moment) -> i64 {
    if end < start {
        return -months_between(end, start);
    }
    let months = month_number(end.civil()) - month_number(start.civil());
    months - i64::from(add_months(start, months).is_some_and(|reached| reached > end))
}

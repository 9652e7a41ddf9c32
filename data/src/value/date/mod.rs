//! A date stands for a moment. This module writes it as text, and shows it in a time zone.

mod format;
mod parse;

pub use format::{Format, is_of_days};
use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
pub use parse::{is_ambiguous, parse, parse_iso};

use super::Value;

/// Not a `Timestamp`, whose range ends before 9999-12-31.
pub const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

// These are the lengths of the units, in microseconds.
pub const MILLISECOND: i64 = 1000;
pub const SECOND: i64 = 1000 * MILLISECOND;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// The English names of the months.
pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// A point in time, to the microsecond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Moment(i64);

impl Moment {
    /// The moment so many microseconds after the start of 1970 in UTC.
    #[inline]
    pub const fn from_micros(micros: i64) -> Moment {
        Moment(micros)
    }

    /// The same for milliseconds. It stops at the first and last moments, which are 292,000 years away.
    #[inline]
    pub const fn from_millis(millis: i64) -> Moment {
        Moment(millis.saturating_mul(MILLISECOND))
    }

    /// The moment at which clocks in UTC show this. Digits beyond the microseconds are cut.
    pub fn of_civil(time: DateTime) -> Moment {
        Moment(time.duration_since(EPOCH).as_nanos().div_euclid(1000) as i64)
    }

    /// The start of that day, if the calendar has it and its year is 0 to 9999.
    #[inline]
    pub fn midnight(year: i64, month: i64, day: i64) -> Option<Moment> {
        let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
        Moment(date.duration_since(EPOCH.date()).as_secs() * SECOND).in_range()
    }

    /// The microseconds since the start of 1970.
    #[inline]
    pub const fn micros(self) -> i64 {
        self.0
    }

    /// The milliseconds since the start of 1970, rounded down. Scripts see a date as this number.
    #[inline]
    pub const fn millis(self) -> i64 {
        self.0.div_euclid(MILLISECOND)
    }

    /// What clocks in UTC show, or the nearest that the calendar has.
    pub fn civil(self) -> DateTime {
        EPOCH.saturating_add(SignedDuration::from_micros(self.0))
    }

    /// This moment, if it is in the years 0 to 9999.
    #[inline]
    pub fn in_range(self) -> Option<Moment> {
        (-719_528 * DAY..2_932_897 * DAY).contains(&self.0).then_some(self)
    }

    /// The moment so many microseconds later, if it is in the years 0 to 9999.
    #[inline]
    pub fn plus(self, micros: i64) -> Option<Moment> {
        Moment(self.0.checked_add(micros)?).in_range()
    }

    /// The microseconds from `start` to this moment.
    #[inline]
    pub fn since(self, start: Moment) -> i64 {
        self.0.saturating_sub(start.0)
    }
}

/// Appends `YYYY-MM-DD` at midnight, else `YYYY-MM-DDThh:mm:ssZ` with `.fff` or `.ffffff` as needed. A moment outside
/// the calendar's range is written as its milliseconds.
pub fn write(moment: Moment, out: &mut Vec<u8>) {
    let (days, time) = (moment.0.div_euclid(DAY), moment.0.rem_euclid(DAY));
    let Ok(date) = EPOCH.date().checked_add(SignedDuration::from_hours(24 * days)) else {
        return out.extend_from_slice(itoa::Buffer::new().format(moment.millis()).as_bytes());
    };
    if date.year() < 0 {
        out.extend_from_slice(b"-00");
    }
    write_digits::<4>(b"", date.year().abs().into(), out);
    write_digits::<2>(b"-", date.month().into(), out);
    write_digits::<2>(b"-", date.day().into(), out);
    if time == 0 {
        return;
    }
    write_digits::<2>(b"T", time / HOUR, out);
    write_digits::<2>(b":", time / MINUTE % 60, out);
    write_digits::<2>(b":", time / SECOND % 60, out);
    match time % SECOND {
        0 => {}
        micros if micros % MILLISECOND == 0 => write_digits::<3>(b".", micros / MILLISECOND, out),
        micros => write_digits::<6>(b".", micros, out),
    }
    out.push(b'Z');
}

#[inline(always)]
fn write_digits<const WIDTH: usize>(before: &[u8], mut number: i64, out: &mut Vec<u8>) {
    let mut digits = [0; WIDTH];
    for digit in digits.iter_mut().rev() {
        *digit = b'0' + (number % 10) as u8;
        number /= 10;
    }
    out.extend_from_slice(before);
    out.extend_from_slice(&digits);
}

/// The text that [`write`] appends.
pub fn format(moment: Moment) -> String {
    let mut text = Vec::with_capacity(32);
    write(moment, &mut text);
    String::from_utf8(text).expect("a date is written in ASCII")
}

/// The moment as seen in a zone that has a name or a fixed offset.
pub fn in_zone(moment: Moment, zone: TimeZone) -> Value {
    let is_utc = zone.iana_name().map_or_else(|| offset(moment, &zone).is_zero(), |name| name == "UTC");
    if is_utc { Value::Date(moment) } else { Value::Zoned(moment, zone) }
}

/// The moment, or the nearest for which a zone knows its offset.
pub fn nearest_timestamp(moment: Moment) -> Timestamp {
    Timestamp::from_microsecond(moment.0).unwrap_or(if moment.0 < 0 {
        Timestamp::MIN
    } else {
        Timestamp::MAX
    })
}

/// How far the zone is ahead of UTC at that moment.
pub fn offset(moment: Moment, zone: &TimeZone) -> Offset {
    zone.to_offset(nearest_timestamp(moment))
}

/// What clocks in the zone show, unless that is outside the calendar's range.
pub fn local(moment: Moment, zone: &TimeZone) -> Option<DateTime> {
    let shift = i64::from(offset(moment, zone).seconds()) * SECOND;
    EPOCH.checked_add(SignedDuration::from_micros(moment.0.checked_add(shift)?)).ok()
}

/// `+05:30`, with seconds if it has any.
pub fn offset_text(offset: Offset) -> String {
    let (sign, size) = (if offset.is_negative() { '-' } else { '+' }, offset.seconds().abs());
    let seconds = if size % 60 == 0 { String::new() } else { format!(":{:02}", size % 60) };
    format!("{sign}{:02}:{:02}{seconds}", size / 3600, size / 60 % 60)
}

/// The date that the value is, or that it spells if it is a string.
#[inline]
pub fn of(value: &Value) -> Option<Moment> {
    match value {
        Value::Date(moment) => Some(*moment),
        Value::Text(text) => parse(text),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn a_date_reads_back_from_its_text(
            micros in -719_528 * DAY..2_932_897 * DAY,
            unit in prop::sample::select(vec![1, MILLISECOND, SECOND, DAY]),
        ) {
            let moment = Moment(micros.div_euclid(unit) * unit);
            let text = format(moment);
            prop_assert_eq!(parse_iso(&text), Some(Value::Date(moment)));
            prop_assert_eq!(Moment::of_civil(text.trim_end_matches('Z').parse().unwrap()), moment);
        }
    }
}

//! Dates as text, and in time zones.

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::Value;

/// Not a `Timestamp`, whose range ends before 9999-12-31.
pub const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// `YYYY-MM-DD` at midnight, else `YYYY-MM-DDThh:mm:ssZ` with `.fff` if that is not zero. An instant outside
/// the calendar's range is written as its milliseconds.
pub fn format(millis: i64) -> String {
    let Ok(time) = EPOCH.checked_add(SignedDuration::from_millis(millis)) else { return millis.to_string() };
    match (millis.rem_euclid(86_400_000), time.millisecond()) {
        (0, _) => time.date().to_string(),
        (_, 0) => format!("{time}Z"),
        _ => format!("{time:.3}Z"),
    }
}

/// The instant as seen in a zone that has a name or a fixed offset.
pub fn in_zone(millis: i64, zone: TimeZone) -> Value {
    let is_utc = zone.iana_name().map_or_else(|| offset(millis, &zone).is_zero(), |name| name == "UTC");
    if is_utc { Value::Date(millis) } else { Value::Zoned(millis, zone) }
}

pub fn nearest_timestamp(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap_or(if millis < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

pub fn offset(millis: i64, zone: &TimeZone) -> Offset {
    zone.to_offset(nearest_timestamp(millis))
}

/// What clocks in the zone show, unless that is outside the calendar's range.
pub fn local(millis: i64, zone: &TimeZone) -> Option<DateTime> {
    let shift = i64::from(offset(millis, zone).seconds()) * 1000;
    EPOCH.checked_add(SignedDuration::from_millis(millis.checked_add(shift)?)).ok()
}

/// `+05:30`, with seconds if it has any.
pub fn offset_text(offset: Offset) -> String {
    let (sign, size) = (if offset.is_negative() { '-' } else { '+' }, offset.seconds().abs());
    let seconds = if size % 60 == 0 { String::new() } else { format!(":{:02}", size % 60) };
    format!("{sign}{:02}:{:02}{seconds}", size / 3600, size / 60 % 60)
}

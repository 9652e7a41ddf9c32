//! Dates as text.

use jiff::Timestamp;
use jiff::tz::Offset;

/// `YYYY-MM-DD` at midnight, else `YYYY-MM-DDThh:mm:ssZ` with `.fff` if that is not zero. An instant outside
/// the calendar's range is written as its milliseconds.
pub fn format(millis: i64) -> String {
    let Ok(instant) = Timestamp::from_millisecond(millis) else { return millis.to_string() };
    let time = Offset::UTC.to_datetime(instant);
    match (millis.rem_euclid(86_400_000), time.millisecond()) {
        (0, _) => time.date().to_string(),
        (_, 0) => format!("{time}Z"),
        _ => format!("{time:.3}Z"),
    }
}

//! Dates as text.

use jiff::SignedDuration;
use jiff::civil::DateTime;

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

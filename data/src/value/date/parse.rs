//! Reads the spellings of a date that need no format.

use super::{HOUR, MINUTE, MONTHS, Moment, SECOND};
use crate::Value;

/// The date in `2012-06-01`, `2012/06/01`, `01.06.2012`, `1 Jun 2012` or `June 1, 2012`. A time and an offset from
/// UTC may follow. Digits beyond the microseconds are cut.
pub fn parse(text: &str) -> Option<Moment> {
    let spellings = [
        Cursor::iso_day,
        Cursor::slashed_day,
        Cursor::dotted_day,
        Cursor::day_then_name,
        Cursor::name_then_day,
    ];
    let (day, mut cursor) = spellings.iter().find_map(|spelling| {
        let mut cursor = Cursor::new(text);
        Some((spelling(&mut cursor)?, cursor))
    })?;
    match cursor.rest {
        // XML Schema gives a bare day an offset too. Its hours alone would be too like the end of an id.
        [b'Z'] | [b'+' | b'-', _, _, _, ..] => day.plus(-cursor.offset()?).filter(|_| cursor.is_done()),
        _ => cursor.time_on(day),
    }
}

/// The date in `YYYY-MM-DD`, after which may come `T` or a space and `hh:mm[:ss[.f]]`, and after that `Z`, `UTC`, `±hh`,
/// `±hhmm` or `±hh:mm`. There is none if a date cannot hold all digits of the text.
#[inline]
pub fn parse_iso(text: &str) -> Option<Value> {
    let mut cursor = Cursor::new(text);
    let day = cursor.iso_day()?;
    cursor.time_on(day).filter(|_| !cursor.has_cut_digits).map(Value::Date)
}

/// Whether the text starts like `01/06/2012`, which countries read differently.
pub fn is_ambiguous(text: &str) -> bool {
    let mut cursor = Cursor::new(text);
    (0..2).all(|_| cursor.number_before(1, 2, "/").is_some()) && cursor.number(4, 4).is_some()
}

/// The text that is still to be read.
pub(super) struct Cursor<'a> {
    rest: &'a [u8],
    /// Whether a fraction of a second had more than microseconds.
    has_cut_digits: bool,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(text: &'a str) -> Self {
        Cursor { rest: text.as_bytes(), has_cut_digits: false }
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub fn skip(&mut self, expected: &str) -> Option<()> {
        self.rest = self.rest.strip_prefix(expected.as_bytes())?;
        Some(())
    }

    /// A number of `least` to `most` digits.
    #[inline]
    pub fn number(&mut self, least: usize, most: usize) -> Option<i64> {
        let length = self.rest.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        (length >= least)
            .then(|| digits.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0')))
    }

    #[inline]
    fn number_before(&mut self, least: usize, most: usize, separator: &str) -> Option<i64> {
        let number = self.number(least, most)?;
        self.skip(separator).map(|()| number)
    }

    /// The month, from 1, of an English name or its first three letters.
    pub fn month_name(&mut self) -> Option<i64> {
        // Most text is no date, and fails here.
        matches!(
            self.rest.first()?.to_ascii_lowercase(),
            b'a' | b'd' | b'f' | b'j' | b'm' | b'n' | b'o' | b's'
        )
        .then_some(())?;
        (1..)
            .zip(MONTHS)
            .find_map(|(month, name)| self.word(name).or_else(|| self.word(&name[..3])).map(|()| month))
    }

    /// Skips the word, in any letter case.
    pub fn word(&mut self, word: &str) -> Option<()> {
        let (start, rest) = self.rest.split_at_checked(word.len())?;
        start.eq_ignore_ascii_case(word.as_bytes()).then(|| self.rest = rest)
    }

    /// How many microseconds `Z`, `UTC`, `±hh`, `±hhmm` or `±hh:mm` is ahead of UTC.
    pub fn offset(&mut self) -> Option<i64> {
        if self.skip("Z").or_else(|| self.skip("UTC")).is_some() {
            return Some(0);
        }
        let sign = self.skip("+").map(|()| 1).or_else(|| self.skip("-").map(|()| -1))?;
        let hours = self.number(2, 2)?;
        let has_minutes = self.skip(":").is_some() || self.rest.first().is_some_and(u8::is_ascii_digit);
        Some(sign * time_of_day(hours, if has_minutes { self.number(2, 2)? } else { 0 }, 0)?)
    }

    /// The microseconds in up to nine digits that follow a point.
    pub fn fraction(&mut self) -> Option<i64> {
        let before = self.rest.len();
        let nanos = self.number(1, 9)? * 10_i64.pow((9 + self.rest.len() - before) as u32);
        self.has_cut_digits |= nanos % 1000 != 0;
        Some(nanos / 1000)
    }

    #[inline]
    fn iso_day(&mut self) -> Option<Moment> {
        Moment::midnight(self.number_before(4, 4, "-")?, self.number_before(2, 2, "-")?, self.number(2, 2)?)
    }

    fn slashed_day(&mut self) -> Option<Moment> {
        Moment::midnight(self.number_before(4, 4, "/")?, self.number_before(1, 2, "/")?, self.number(1, 2)?)
    }

    fn dotted_day(&mut self) -> Option<Moment> {
        let (day, month) = (self.number_before(1, 2, ".")?, self.number_before(1, 2, ".")?);
        Moment::midnight(self.number(4, 4)?, month, day)
    }

    fn day_then_name(&mut self) -> Option<Moment> {
        let (day, month) = (self.number_before(1, 2, " ")?, self.month_name()?);
        self.skip(" ")?;
        Moment::midnight(self.number(4, 4)?, month, day)
    }

    fn name_then_day(&mut self) -> Option<Moment> {
        let month = self.month_name()?;
        self.skip(" ")?;
        let day = self.number(1, 2)?;
        self.skip(",");
        self.skip(" ")?;
        Moment::midnight(self.number(4, 4)?, month, day)
    }

    /// The moment on that day which all the rest of the text gives.
    #[inline]
    fn time_on(&mut self, day: Moment) -> Option<Moment> {
        if self.is_done() {
            return Some(day);
        }
        self.skip("T").or_else(|| self.skip(" "))?;
        let mut time = self.time()?;
        if !self.is_done() {
            self.skip(" ");
            time -= self.offset()?;
        }
        day.plus(time).filter(|_| self.is_done())
    }

    /// The microseconds in `hh:mm[:ss[.f]]`.
    fn time(&mut self) -> Option<i64> {
        let (hour, minute) = (self.number_before(2, 2, ":")?, self.number(2, 2)?);
        if self.skip(":").is_none() {
            return time_of_day(hour, minute, 0);
        }
        let whole = time_of_day(hour, minute, self.number(2, 2)?)?;
        Some(if self.skip(".").is_some() { whole + self.fraction()? } else { whole })
    }
}

/// The microseconds since midnight, if clocks ever show this.
pub(super) fn time_of_day(hour: i64, minute: i64, second: i64) -> Option<i64> {
    (hour < 24 && minute < 60 && second < 60).then(|| hour * HOUR + minute * MINUTE + second * SECOND)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_timestamps_of_databases_are_dates() {
        for (text, expected) in [
            ("2024-05-01 10:00:00.123456+02", "2024-05-01T08:00:00.123456Z"),
            ("2024-05-01 10:00:00.1234560 -05:30", "2024-05-01T15:30:00.123456Z"),
            ("2024-05-01 10:00:00.5 +0100", "2024-05-01T09:00:00.500Z"),
            ("2024-05-01 10:00:00 UTC", "2024-05-01T10:00:00Z"),
            ("2024-05-01T10:00Z", "2024-05-01T10:00:00Z"),
        ] {
            assert_eq!(parse_iso(text).unwrap().to_string(), format!("{expected:?}"));
            assert_eq!(parse(text).map(Value::Date), parse_iso(text));
        }
    }

    #[test]
    fn what_only_starts_like_a_date_is_none() {
        for text in ["2024-05-01-01", "2024-05-01 ", "2024-05-01 10", "2024-02-30", "2024-05-01 10:00+2"] {
            assert_eq!((parse_iso(text), parse(text)), (None, None), "{text}");
        }
        assert_eq!(parse_iso("2024-05-01-0001"), None);
        assert_eq!(parse_iso("2024-05-01T10:00:00.1234567"), None);
    }
}

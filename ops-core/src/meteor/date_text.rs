//! Reads the spellings of a date that need no format.

use super::date::{self, HOUR, MINUTE, SECOND};
use crate::MONTHS;

/// The date in `2012-06-01`, `2012/06/01`, `01.06.2012`, `1 Jun 2012` or `June 1, 2012`. A time and an offset from
/// UTC may follow.
pub fn parse(text: &str) -> Option<i64> {
    let spellings = [
        Cursor::iso_day,
        Cursor::slashed_day,
        Cursor::dotted_day,
        Cursor::day_then_name,
        Cursor::name_then_day,
    ];
    let (day, mut rest) = spellings.iter().find_map(|spelling| {
        let mut cursor = Cursor(text.as_bytes());
        Some((spelling(&mut cursor)?, cursor))
    })?;
    let time = if rest.skip("T").or_else(|| rest.skip(" ")).is_some() { rest.time()? } else { 0 };
    let offset = if rest.0.is_empty() { 0 } else { rest.offset()? };
    date::in_range(day + time - offset).filter(|_| rest.0.is_empty())
}

/// Whether the text starts like `01/06/2012`, which countries read differently.
pub(super) fn is_ambiguous(text: &str) -> bool {
    let mut cursor = Cursor(text.as_bytes());
    (0..2).all(|_| cursor.number_before(1, 2, "/").is_some()) && cursor.number(4, 4).is_some()
}

/// The text that is still to be read.
pub(super) struct Cursor<'a>(pub &'a [u8]);

impl Cursor<'_> {
    pub fn skip(&mut self, expected: &str) -> Option<()> {
        self.0 = self.0.strip_prefix(expected.as_bytes())?;
        Some(())
    }

    /// A number of `least` to `most` digits.
    pub fn number(&mut self, least: usize, most: usize) -> Option<i64> {
        let length = self.0.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.0.split_at(length);
        self.0 = rest;
        (length >= least)
            .then(|| digits.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0')))
    }

    fn number_before(&mut self, least: usize, most: usize, separator: &str) -> Option<i64> {
        let number = self.number(least, most)?;
        self.skip(separator).map(|()| number)
    }

    /// The month, from 1, of an English name or its first three letters.
    pub fn month_name(&mut self) -> Option<i64> {
        (1..).zip(MONTHS).find_map(|(month, name)| {
            self.0 = [name, &name[..3]].iter().find_map(|name| {
                let (start, rest) = self.0.split_at_checked(name.len())?;
                start.eq_ignore_ascii_case(name.as_bytes()).then_some(rest)
            })?;
            Some(month)
        })
    }

    /// How far `Z`, `±hh:mm` or `±hhmm` is ahead of UTC.
    pub fn offset(&mut self) -> Option<i64> {
        if self.skip("Z").is_some() {
            return Some(0);
        }
        let sign = self.skip("+").map(|()| 1).or_else(|| self.skip("-").map(|()| -1))?;
        let hours = self.number(2, 2)?;
        self.skip(":");
        Some(sign * time_of_day(hours, self.number(2, 2)?, 0)?)
    }

    fn iso_day(&mut self) -> Option<i64> {
        date::midnight(self.number_before(4, 4, "-")?, self.number_before(2, 2, "-")?, self.number(2, 2)?)
    }

    fn slashed_day(&mut self) -> Option<i64> {
        date::midnight(self.number_before(4, 4, "/")?, self.number_before(1, 2, "/")?, self.number(1, 2)?)
    }

    fn dotted_day(&mut self) -> Option<i64> {
        let (day, month) = (self.number_before(1, 2, ".")?, self.number_before(1, 2, ".")?);
        date::midnight(self.number(4, 4)?, month, day)
    }

    fn day_then_name(&mut self) -> Option<i64> {
        let (day, month) = (self.number_before(1, 2, " ")?, self.month_name()?);
        self.skip(" ")?;
        date::midnight(self.number(4, 4)?, month, day)
    }

    fn name_then_day(&mut self) -> Option<i64> {
        let month = self.month_name()?;
        self.skip(" ")?;
        let day = self.number(1, 2)?;
        self.skip(",");
        self.skip(" ")?;
        date::midnight(self.number(4, 4)?, month, day)
    }

    /// `hh:mm[:ss[.fff]]`. Digits beyond the milliseconds are cut.
    fn time(&mut self) -> Option<i64> {
        let (hour, minute) = (self.number_before(2, 2, ":")?, self.number(2, 2)?);
        if self.skip(":").is_none() {
            return time_of_day(hour, minute, 0);
        }
        let whole = time_of_day(hour, minute, self.number(2, 2)?)?;
        if self.skip(".").is_none() {
            return Some(whole);
        }
        let before = self.0.len();
        let fraction = self.number(1, 9)?;
        Some(whole + fraction * SECOND / 10_i64.pow((before - self.0.len()) as u32))
    }
}

pub(super) fn time_of_day(hour: i64, minute: i64, second: i64) -> Option<i64> {
    (hour < 24 && minute < 60 && second < 60).then(|| hour * HOUR + minute * MINUTE + second * SECOND)
}

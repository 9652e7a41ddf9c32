//! Reads and writes dates by a format such as `%d/%m/%Y`.

use jiff::tz::Offset;

use super::parse::{Cursor, time_of_day};
use super::{MONTHS, Moment, SECOND, offset_text};
use crate::Value;

/// A format whose directives are all known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Format(Vec<Directive>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Directive {
    Literal(char),
    Year,
    YearOfCentury,
    Month,
    ShortMonthName,
    MonthName,
    Day,
    Hour,
    HourOfHalfDay,
    HalfDay,
    Minute,
    Second,
    Fraction,
    Offset,
}

impl Format {
    /// The format that the pattern spells, or what is wrong with it.
    pub fn new(pattern: &str) -> Result<Format, String> {
        let mut parts = Vec::new();
        let mut characters = pattern.chars();
        while let Some(character) = characters.next() {
            parts.push(match character {
                '%' => match characters.next() {
                    Some('Y') => Directive::Year,
                    Some('y') => Directive::YearOfCentury,
                    Some('m') => Directive::Month,
                    Some('b') => Directive::ShortMonthName,
                    Some('B') => Directive::MonthName,
                    Some('d') => Directive::Day,
                    Some('H') => Directive::Hour,
                    Some('I') => Directive::HourOfHalfDay,
                    Some('p') => Directive::HalfDay,
                    Some('M') => Directive::Minute,
                    Some('S') => Directive::Second,
                    Some('f') => Directive::Fraction,
                    Some('z') => Directive::Offset,
                    Some('%') => Directive::Literal('%'),
                    _ => return Err("only %Y %y %m %b %B %d %H %I %p %M %S %f %z and %% are known".into()),
                },
                _ => Directive::Literal(character),
            });
        }
        Ok(Format(parts))
    }

    /// The date that the whole text spells. A year of two digits is one of 1969 to 2068, as in POSIX, and digits beyond the
    /// microseconds are cut.
    pub fn parse(&self, text: &str) -> Option<Value> {
        let mut rest = Cursor::new(text);
        let (mut year, mut month, mut day) = (1970, 1, 1);
        let (mut hour, mut minute, mut second, mut fraction, mut offset) = (0, 0, 0, 0, 0);
        let mut is_afternoon = None;
        for part in &self.0 {
            match part {
                Directive::Literal(character) => rest.skip(character.encode_utf8(&mut [0; 4]))?,
                Directive::Year => year = rest.number(4, 4)?,
                Directive::YearOfCentury => year = 1969 + (rest.number(2, 2)? + 31) % 100,
                Directive::Month => month = rest.number(1, 2)?,
                Directive::ShortMonthName | Directive::MonthName => month = rest.month_name()?,
                Directive::Day => day = rest.number(1, 2)?,
                Directive::Hour => hour = rest.number(1, 2)?,
                Directive::HourOfHalfDay => {
                    hour = rest.number(1, 2).filter(|hour| (1..=12).contains(hour))?
                }
                Directive::HalfDay => {
                    is_afternoon =
                        Some(rest.word("AM").map(|()| false).or_else(|| rest.word("PM").map(|()| true))?);
                }
                Directive::Minute => minute = rest.number(1, 2)?,
                Directive::Second => second = rest.number(1, 2)?,
                Directive::Fraction => fraction = rest.fraction()?,
                Directive::Offset => offset = rest.offset()?,
            }
        }
        match is_afternoon {
            Some(true) if hour < 12 => hour += 12,
            Some(false) if hour == 12 => hour = 0,
            Some(false) if hour > 12 => return None,
            _ => {}
        }
        let time = time_of_day(hour, minute, second)? + fraction - offset;
        Moment::midnight(year, month, day)?.plus(time).filter(|_| rest.is_done()).map(Value::Date)
    }

    /// The text of the moment, as clocks in UTC show it.
    pub fn print(&self, moment: Moment) -> String {
        self.print_local(moment, Offset::UTC)
    }

    /// Whether its texts say their offset from UTC.
    pub fn has_offset(&self) -> bool {
        self.0.contains(&Directive::Offset)
    }

    /// The text of what clocks with that offset show, given as the moment at which clocks in UTC show it.
    pub fn print_local(&self, moment: Moment, offset: Offset) -> String {
        let time = moment.civil();
        let month_name = MONTHS[time.month() as usize - 1];
        let mut text = String::new();
        for part in &self.0 {
            match part {
                Directive::Literal(character) => text.push(*character),
                Directive::Year => text += &format!("{:04}", time.year()),
                Directive::YearOfCentury => text += &format!("{:02}", time.year().rem_euclid(100)),
                Directive::Month => text += &format!("{:02}", time.month()),
                Directive::ShortMonthName => text += &month_name[..3],
                Directive::MonthName => text += month_name,
                Directive::Day => text += &format!("{:02}", time.day()),
                Directive::Hour => text += &format!("{:02}", time.hour()),
                Directive::HourOfHalfDay => text += &format!("{:02}", (time.hour() + 11) % 12 + 1),
                Directive::HalfDay => text += if time.hour() < 12 { "AM" } else { "PM" },
                Directive::Minute => text += &format!("{:02}", time.minute()),
                Directive::Second => text += &format!("{:02}", time.second()),
                Directive::Fraction => text += &format!("{:06}", moment.micros().rem_euclid(SECOND)),
                Directive::Offset => text += &offset_text(offset).replace(':', ""),
            }
        }
        text
    }
}

/// Whether a format of dates has no time of day.
pub fn is_of_days(format: &str) -> bool {
    format.split('%').skip(1).all(|part| part.starts_with(['Y', 'y', 'm', 'b', 'B', 'd']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_directive_reads_what_it_writes() {
        for (pattern, text, iso) in [
            ("%d/%m/%y %I:%M %p", "31/12/68 12:05 AM", "2068-12-31T00:05:00Z"),
            ("%d/%m/%y %I:%M %p", "01/01/69 12:05 PM", "1969-01-01T12:05:00Z"),
            ("%B %d, %Y %I%p", "September 03, 2024 07PM", "2024-09-03T19:00:00Z"),
            ("%d%b%Y %H%M%S.%f%z", "03Sep2024 010203.000040+0000", "2024-09-03T01:02:03.000040Z"),
        ] {
            let format = Format::new(pattern).unwrap();
            let moment = crate::value::date::parse(iso).unwrap();
            assert_eq!(
                (format.parse(text), format.print(moment).as_str()),
                (Some(Value::Date(moment)), text)
            );
        }
        assert_eq!(Format::new("%I %p").unwrap().parse("13 PM"), None);
        assert!(Format::new("%q").is_err());
    }
}

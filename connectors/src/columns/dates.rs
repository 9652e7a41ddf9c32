//! Reads dates as people spell them, in other ways than ISO 8601.

use freshet_plan::Value;
use freshet_plan::value::date::{self, MONTHS};

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// `2012/06/01`.
    YearFirst,
    /// `01.06.2012`.
    Dotted,
    /// `1 Jun 2012` and `June 1, 2012`.
    Named,
    /// `01/06/2012` and `01-06-2012`, which countries read differently.
    Swappable,
}

/// A text that has the shape of a date. The day that it names need not exist.
pub struct Written<'a> {
    pub spelling: Spelling,
    year: &'a str,
    /// The day and the month, or in a swappable date the two numbers as they stand.
    parts: (u8, u8),
    /// What follows the day.
    rest: &'a str,
}

impl<'a> Written<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let word = |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_alphanumeric).count());
        let gap = |text: &'a str| text.split_at(text.bytes().take_while(|it| b" ,./-".contains(it)).count());
        let (first, rest) = word(text);
        let (mark, rest) = gap(rest);
        let (second, rest) = word(rest);
        let (other_mark, rest) = gap(rest);
        let (third, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let small = |text: &str| text.parse::<u8>().ok().filter(|_| text.len() <= 2);
        let (spelling, year, parts) = match (month(first), month(second), mark) {
            (Some(month), ..) => (Spelling::Named, third, (small(second)?, month)),
            (_, Some(month), _) => (Spelling::Named, third, (small(first)?, month)),
            _ if mark != other_mark => return None,
            (.., "/" | "-") if first.len() == 4 => {
                (Spelling::YearFirst, first, (small(third)?, small(second)?))
            }
            (.., "/" | "-") => (Spelling::Swappable, third, (small(first)?, small(second)?)),
            // With fewer digits it is rather the number of a version.
            (.., ".") if third.len() == 4 || first.len() + second.len() == 4 => {
                (Spelling::Dotted, third, (small(first)?, small(second)?))
            }
            _ => return None,
        };
        let is_year = matches!(year.len(), 2 | 4) && year.bytes().all(|it| it.is_ascii_digit());
        let is_time = rest.is_empty() || (rest.starts_with([' ', 'T', ',']) && rest.contains(':'));
        (is_year && is_time && parts.0.max(parts.1) <= 31).then_some(Written { spelling, year, parts, rest })
    }

    /// The date, unless there is no such day or the year lacks its century.
    pub fn value(&self, is_month_first: bool) -> Option<Value> {
        let (first, second) = self.parts;
        let is_swapped = is_month_first && self.spelling == Spelling::Swappable;
        let (day, month) = if is_swapped { (second, first) } else { (first, second) };
        date::parse_iso(&format!("{}-{month:02}-{day:02}{}", self.year, self.time()?))
    }

    /// The time of day as ISO 8601 has it, with an hour of two digits on a clock of 24 hours.
    fn time(&self) -> Option<String> {
        let Some((hour, rest)) = self.rest.trim_start_matches([' ', 'T', ',']).split_once(':') else {
            return Some(String::new());
        };
        let (hour, rest) = (hour.parse::<u8>().ok()?, rest.to_ascii_uppercase());
        let half = [("AM", 0), ("PM", 12)]
            .into_iter()
            .find_map(|(half, start)| Some((rest.strip_suffix(half)?, start)));
        match half {
            None => Some(format!("T{hour:02}:{rest}")),
            Some((rest, start)) => {
                (1..=12).contains(&hour).then(|| format!("T{:02}:{}", hour % 12 + start, rest.trim_end()))
            }
        }
    }
}

/// The number of the month with this English name, or with these first three letters.
fn month(word: &str) -> Option<u8> {
    let names = |name: &str| name.eq_ignore_ascii_case(word) || name[..3].eq_ignore_ascii_case(word);
    (1..).zip(MONTHS).find(|(_, name)| names(name)).map(|(number, _)| number)
}

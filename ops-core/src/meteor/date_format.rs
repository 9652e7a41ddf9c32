//! Reads and writes dates by a format such as `%d/%m/%Y`.

use freshet_plan::{Function, Outcome, Value};

use super::argument::needs;
use super::date_text::{Cursor, time_of_day};
use super::pattern::Pattern;
use super::{cast, date};
use crate::MONTHS;

enum Part {
    Literal(char),
    Year,
    Month,
    MonthName,
    Day,
    Hour,
    Minute,
    Second,
    Offset,
}

pub(super) fn functions() -> Vec<Function> {
    let format = || Pattern {
        position: 1,
        wanted: "a valid date format",
        compile: |format, _| compile(format),
        omitted: Some(cast::cast_to_date),
    };
    let summary = "date(x[, f]) casts x to a date, or reads it by the format f, such as '%d/%m/%Y'";
    vec![
        format().function("date", 1..=2, summary, |parts, it| read(parts, it[0])).makes_dates(),
        format().function(
            "formatDate",
            2..=2,
            "formatDate(d, f) writes d by a format such as '%d/%m/%Y'",
            |parts, it| Ok(write(parts, date::argument("formatDate", it[0])?).into()),
        ),
    ]
}

fn compile(format: &str) -> Result<Vec<Part>, String> {
    let mut parts = Vec::new();
    let mut characters = format.chars();
    while let Some(character) = characters.next() {
        parts.push(match character {
            '%' => match characters.next() {
                Some('Y') => Part::Year,
                Some('m') => Part::Month,
                Some('b') => Part::MonthName,
                Some('d') => Part::Day,
                Some('H') => Part::Hour,
                Some('M') => Part::Minute,
                Some('S') => Part::Second,
                Some('z') => Part::Offset,
                Some('%') => Part::Literal('%'),
                _ => return Err("only %Y %m %d %H %M %S %b %z and %% are known".into()),
            },
            _ => Part::Literal(character),
        });
    }
    Ok(parts)
}

fn read(parts: &[Part], value: &Value) -> Outcome {
    let millis = match value {
        Value::Date(millis) => Some(*millis),
        // A CSV field such as 20120601 arrives as an int.
        Value::Text(_) | Value::Int(_) => read_text(parts, &cast::to_text(value)),
        _ => None,
    };
    millis.map(Value::Date).ok_or_else(|| needs("date", "a date in the given format", value))
}

fn read_text(parts: &[Part], text: &str) -> Option<i64> {
    let mut rest = Cursor(text.as_bytes());
    let (mut year, mut month, mut day) = (1970, 1, 1);
    let (mut hour, mut minute, mut second, mut offset) = (0, 0, 0, 0);
    for part in parts {
        match part {
            Part::Literal(character) => rest.skip(character.encode_utf8(&mut [0; 4]))?,
            Part::Year => year = rest.number(4, 4)?,
            Part::Month => month = rest.number(1, 2)?,
            Part::MonthName => month = rest.month_name()?,
            Part::Day => day = rest.number(1, 2)?,
            Part::Hour => hour = rest.number(1, 2)?,
            Part::Minute => minute = rest.number(1, 2)?,
            Part::Second => second = rest.number(1, 2)?,
            Part::Offset => offset = rest.offset()?,
        }
    }
    let local = date::midnight(year, month, day)? + time_of_day(hour, minute, second)?;
    date::in_range(local - offset).filter(|_| rest.0.is_empty())
}

fn write(parts: &[Part], millis: i64) -> String {
    let time = date::civil(millis);
    let mut text = String::new();
    for part in parts {
        match part {
            Part::Literal(character) => text.push(*character),
            Part::Year => text += &format!("{:04}", time.year()),
            Part::Month => text += &format!("{:02}", time.month()),
            Part::MonthName => text += &MONTHS[time.month() as usize - 1][..3],
            Part::Day => text += &format!("{:02}", time.day()),
            Part::Hour => text += &format!("{:02}", time.hour()),
            Part::Minute => text += &format!("{:02}", time.minute()),
            Part::Second => text += &format!("{:02}", time.second()),
            Part::Offset => text += "+0000",
        }
    }
    text
}

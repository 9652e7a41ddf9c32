//! Records what the values of a column have been seen to be.
//!
//! Each value sets a few bits, and a column has the bits of all its values. Since that union depends on neither the
//! order of the rows nor the borders of files and chunks, the type that is decided from it does not either.

use std::ops::{BitOr, BitOrAssign};

use freshet_plan::Value;
use freshet_plan::json::scalar_of_text;
use freshet_plan::value::date;
use serde::{Deserialize, Serialize};

use super::dates::{Spelling, Written};
use super::numbers;

const NULL_MARKS: [&str; 6] = ["NA", "N/A", "#N/A", "NULL", "NaN", "\\N"];
const PLACEHOLDERS: [&str; 15] = [
    "-",
    "--",
    "–",
    "—",
    "?",
    ".",
    "n.a.",
    "none",
    "nil",
    "unknown",
    "missing",
    "inf",
    "-inf",
    "infinity",
    "-infinity",
];
const SPREADSHEET_ERRORS: [&str; 8] =
    ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"];

/// The length of `2024-05-01`.
pub const ISO_DAY: usize = 10;

/// A double holds every whole number up to this one.
const EXACT_IN_A_DOUBLE: u64 = 1 << 53;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks(u32);

impl Marks {
    pub const NONE: Marks = Marks(0);
    /// Text beyond doubt. No other value of the column can change that.
    pub const TEXT: Marks = Marks(1);
    pub const NULL: Marks = Marks(1 << 1);
    /// A mark for null that is text if the column has no other values: `NA` is also a country and an element.
    pub const NA: Marks = Marks(1 << 2);
    pub const BOOL: Marks = Marks(1 << 3);
    /// A number or a boolean in quotes that it does not need.
    pub const QUOTED: Marks = Marks(1 << 4);

    pub const WHOLE: Marks = Marks(1 << 5);
    /// A whole number that a double would round.
    pub const BIG: Marks = Marks(1 << 6);
    pub const FRACTION: Marks = Marks(1 << 7);
    /// A fraction with more digits than a double keeps.
    pub const LONG: Marks = Marks(1 << 8);
    /// `12e3`, which may as well be an id.
    pub const BARE_EXPONENT: Marks = Marks(1 << 9);
    /// `555 123 456`, which may as well be a telephone number.
    pub const SPACED: Marks = Marks(1 << 10);
    /// A number only if the decimal point is a period, or only if it is a comma.
    pub const NEEDS_PERIOD: Marks = Marks(1 << 11);
    pub const NEEDS_COMMA: Marks = Marks(1 << 12);
    /// `1.234,5`, which is no list.
    pub const GROUPED_FRACTION: Marks = Marks(1 << 13);
    /// `1.234` and `1,234`, each of which is one number under one convention and another under the other.
    pub const OPEN_PERIOD: Marks = Marks(1 << 14);
    pub const OPEN_COMMA: Marks = Marks(1 << 15);
    /// `1.200`, whose last zero no program that also writes `950` would write after a decimal point.
    pub const ROUND: Marks = Marks(1 << 16);

    pub const ISO: Marks = Marks(1 << 17);
    pub const YEAR_FIRST: Marks = Marks(1 << 18);
    pub const DOTTED: Marks = Marks(1 << 19);
    pub const NAMED: Marks = Marks(1 << 20);
    pub const SWAPPABLE: Marks = Marks(1 << 21);
    /// A swappable date that exists in only one of the two orders.
    pub const DAY_FIRST: Marks = Marks(1 << 22);
    pub const MONTH_FIRST: Marks = Marks(1 << 23);

    /// Text that stands for a quantity, and would be ordered wrongly: `$5`, `12%`, `31.02.2024`, `1/6/12`.
    pub const ALMOST: Marks = Marks(1 << 24);
    /// Text that stands for the lack of a quantity, such as `-`.
    pub const PLACEHOLDER: Marks = Marks(1 << 25);
    /// What a spreadsheet shows for a formula that failed.
    pub const ERROR: Marks = Marks(1 << 26);
    /// A date with a time of day.
    pub const TIMED: Marks = Marks(1 << 27);

    pub const NULLS: Marks = Marks(Marks::NULL.0 | Marks::NA.0);
    pub const OPEN: Marks = Marks(Marks::OPEN_PERIOD.0 | Marks::OPEN_COMMA.0);
    pub const NEEDS: Marks = Marks(Marks::NEEDS_PERIOD.0 | Marks::NEEDS_COMMA.0);
    pub const ORDERS: Marks = Marks(Marks::DAY_FIRST.0 | Marks::MONTH_FIRST.0);
    /// What a date can have besides its spelling.
    pub const DETAILS: Marks = Marks(Marks::ORDERS.0 | Marks::TIMED.0);
    pub const NUMBERS: Marks = Marks((Marks::ROUND.0 << 1) - Marks::WHOLE.0);
    pub const DATES: Marks = Marks((Marks::SWAPPABLE.0 << 1) - Marks::ISO.0);

    /// Whether it has any of these.
    #[inline]
    pub fn has(self, others: Marks) -> bool {
        self.0 & others.0 != 0
    }

    #[inline]
    pub fn has_all(self, others: Marks) -> bool {
        self.0 & others.0 == others.0
    }

    pub fn only(self, others: Marks) -> Marks {
        Marks(self.0 & others.0)
    }

    pub fn without(self, others: Marks) -> Marks {
        Marks(self.0 & !others.0)
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// The marks of a text without spaces around it. `nulls` takes the place of the usual marks for null.
    pub fn of(text: &str, nulls: Option<&[String]>) -> Marks {
        let Some(first) = text.bytes().next() else { return Marks::NONE };
        let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        if nulls.is_some_and(|marks| marks.iter().any(|mark| mark.eq_ignore_ascii_case(text))) {
            return Marks::NULL;
        }
        if let Some(marks) = Marks::of_short_number(text) {
            return marks;
        }
        if first.is_ascii_digit() && date::parse_iso(text).is_some() {
            return Marks::ISO | Marks::TIMED.when(text.len() > ISO_DAY);
        }
        if text.bytes().any(|byte| byte.is_ascii_digit()) {
            let almost = || numbers::is_amount(text).then_some(Marks::ALMOST);
            if let Some(marks) = Marks::of_number(text).or_else(|| Marks::of_date(text)).or_else(almost) {
                return marks;
            }
        }
        match () {
            _ if is_among(&["true", "false"]) => Marks::BOOL,
            _ if nulls.is_none() && is_among(&["NA"]) => Marks::NA,
            _ if nulls.is_none() && is_among(&NULL_MARKS) => Marks::NULL,
            _ if is_among(&PLACEHOLDERS) || is_among(&NULL_MARKS) => Marks::PLACEHOLDER,
            _ if is_among(&SPREADSHEET_ERRORS) => Marks::ERROR,
            _ => Marks::TEXT,
        }
    }

    /// The same as [`Marks::of_number`] for the numbers that most files have, without making any text.
    #[inline]
    fn of_short_number(text: &str) -> Option<Marks> {
        let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
        let whole = digits.iter().take_while(|byte| byte.is_ascii_digit()).count();
        if digits.len() > 15 || whole == 0 || (whole > 1 && digits[0] == b'0') {
            return None;
        }
        match &digits[whole..] {
            [] => Some(Marks::WHOLE),
            [b'.', fraction @ ..] if !fraction.is_empty() && fraction.iter().all(u8::is_ascii_digit) => {
                Some(match fraction {
                    _ if whole > 3 || digits[0] == b'0' => Marks::FRACTION | Marks::NEEDS_PERIOD,
                    [_, _, b'0'] => Marks::OPEN_PERIOD | Marks::ROUND,
                    [_, _, _] => Marks::OPEN_PERIOD,
                    _ => Marks::FRACTION | Marks::NEEDS_PERIOD,
                })
            }
            _ => None,
        }
    }

    fn of_number(text: &str) -> Option<Marks> {
        let (mut marks, number) = match (numbers::plain(text, b'.'), numbers::plain(text, b',')) {
            (None, None) => return None,
            (Some(number), None) => (Marks::NEEDS_PERIOD, number),
            (None, Some(number)) => (Marks::NEEDS_COMMA, number),
            (Some(number), Some(same)) if number == same => (Marks::NONE, number),
            (Some(number), Some(_)) if text.contains(',') => (Marks::OPEN_COMMA, number),
            (Some(number), Some(_)) => (Marks::OPEN_PERIOD | Marks::ROUND.when(text.ends_with('0')), number),
        };
        marks |= match scalar_of_text(&number) {
            _ if marks.has(Marks::OPEN) => Marks::NONE,
            _ if !number.contains(['.', '+'])
                && number.contains(['e', 'E'])
                && !number[1..].contains('-') =>
            {
                Marks::BARE_EXPONENT | Marks::TEXT.when(!scalar_of_text(&number).is_number())
            }
            Value::Int(int) => Marks::WHOLE | Marks::BIG.when(int.unsigned_abs() > EXACT_IN_A_DOUBLE),
            Value::Double(..) => Marks::FRACTION,
            Value::Decimal(_) => Marks::FRACTION | Marks::LONG,
            _ => Marks::TEXT,
        };
        let is_grouped = text.bytes().filter(|byte| !byte.is_ascii_digit()).count()
            > number.bytes().filter(|byte| !byte.is_ascii_digit()).count()
                + usize::from(text.starts_with('+'));
        let has_leading_zero = matches!(text.trim_start_matches('-').as_bytes(), [b'0', b'0'..=b'9', ..]);
        let is_address = text.split('.').count() == 4 && text.split('.').all(|it| it.parse::<u8>().is_ok());
        marks |= Marks::TEXT.when(has_leading_zero || is_address);
        marks |=
            if marks.has(Marks::WHOLE) { Marks::TEXT } else { Marks::ALMOST }.when(text.starts_with('+'));
        marks |= Marks::GROUPED_FRACTION.when(is_grouped && marks.has(Marks::FRACTION));
        Some(marks | Marks::SPACED.when(text.contains(' ')))
    }

    fn of_date(text: &str) -> Option<Marks> {
        let written = Written::of(text)?;
        let [by_day, by_month] = [false, true].map(|is_month_first| written.value(is_month_first).is_some());
        let marks = match written.spelling {
            // Such as a time in nanoseconds. As text it loses no digit, and is ordered rightly.
            Spelling::YearFirst if !by_day && text.len() > "2024-05-01 10:00:00.123456".len() => Marks::TEXT,
            _ if !by_day && !by_month => Marks::ALMOST,
            Spelling::YearFirst => Marks::YEAR_FIRST,
            Spelling::Dotted => Marks::DOTTED,
            Spelling::Named => Marks::NAMED,
            Spelling::Swappable => {
                Marks::SWAPPABLE | Marks::DAY_FIRST.when(!by_month) | Marks::MONTH_FIRST.when(!by_day)
            }
        };
        Some(marks | Marks::TIMED.when(marks.has(Marks::DATES) && text.contains(':')))
    }

    #[inline]
    pub fn when(self, condition: bool) -> Marks {
        if condition { self } else { Marks::NONE }
    }
}

impl BitOr for Marks {
    type Output = Marks;

    #[inline]
    fn bitor(self, other: Marks) -> Marks {
        Marks(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    #[inline]
    fn bitor_assign(&mut self, other: Marks) {
        self.0 |= other.0;
    }
}

/// Whether the reader could take this text for anything else, if it stood in a file without quotes.
#[inline]
pub fn may_be_amended(text: &str) -> bool {
    match text.as_bytes() {
        [] | [b' ', ..] | [.., b' '] => true,
        [b'-' | b'.' | b',' | b'0'..=b'9' | b'#' | b'\\', ..]
        | [b't' | b'T' | b'f' | b'F' | b'n' | b'N', ..] => {
            let marks = Marks::of(text, None);
            marks.has(Marks::NUMBERS | Marks::BOOL | Marks::NULLS) && !marks.has(Marks::TEXT)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::tests::seeded(2000))]

        #[test]
        fn the_short_way_gives_the_same_marks(text in "-?[0-9]{0,5}(\\.[0-9]{0,4})?") {
            prop_assert!(Marks::of_short_number(&text).is_none_or(|short| Some(short) == Marks::of_number(&text)));
        }
    }
}

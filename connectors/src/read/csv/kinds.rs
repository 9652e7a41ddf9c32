//! What the start of a file says of each column: whether it holds numbers, and with which decimal point.

use freshet_plan::Value;
use freshet_plan::json::scalar_of_text;

use super::spelling::{is_null_mark, respelled};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    /// It has no value there.
    #[default]
    Unknown,
    Text,
    /// Numbers that do not settle the decimal point.
    Numbers,
    /// The same, where decimal commas are about, so that even `1.234` is in doubt.
    Doubtful,
    /// Numbers with this decimal point, and whether any has the other mark between its thousands.
    Settled {
        point: u8,
        is_grouped: bool,
    },
}

impl Kind {
    pub fn has_decimal_comma(self) -> bool {
        matches!(self, Kind::Settled { point: b',', .. })
    }

    /// JSON's spelling of the number, if the column settles it. Where the start of the file had no mark between
    /// thousands, a later `2.125` beside `1,5` may as well have a decimal point.
    pub fn number(self, text: &str) -> Option<String> {
        let Kind::Settled { point, is_grouped } = self else { return None };
        let other = if point == b',' { b'.' } else { b',' };
        let is_guess = !is_grouped && text.contains(char::from(other)) && respelled(text, other).is_some();
        respelled(text, point).filter(|_| !is_guess)
    }

    pub fn holds_numbers(self) -> bool {
        !matches!(self, Kind::Unknown | Kind::Text)
    }
}

/// The values of one column, by what they can be.
#[derive(Clone, Default)]
pub struct Evidence {
    numbers: usize,
    only_with_point: usize,
    only_with_comma: usize,
    has_point: bool,
    has_comma: bool,
    /// Such as `1,2,3`, beside which `1,2` may be a list too.
    lists: usize,
    others: usize,
}

impl Evidence {
    pub fn add(&mut self, text: &str) {
        let (with_point, with_comma) = match scalar_of_text(text) {
            Value::Null => return,
            Value::Int(_) => (true, true),
            Value::Double(..) if text.len() > "-123.456".len() => (true, !text.contains('.')),
            _ if is_null_mark(text) => return,
            _ => (respelled(text, b'.').is_some(), respelled(text, b',').is_some()),
        };
        if with_point || with_comma {
            self.numbers += 1;
            self.has_point |= text.contains('.');
            self.has_comma |= text.contains(',');
            self.only_with_point += usize::from(!with_comma);
            self.only_with_comma += usize::from(!with_point);
        } else {
            self.add_text();
            self.lists +=
                usize::from(text.contains(',') && text.bytes().all(|it| matches!(it, b',' | b'0'..=b'9')));
        }
    }

    pub fn add_text(&mut self) {
        self.others += 1;
    }

    fn kind(&self, may_have_commas: bool) -> Kind {
        match (self.only_with_point, self.only_with_comma) {
            _ if self.numbers + self.others == 0 => Kind::Unknown,
            _ if self.numbers <= self.others => Kind::Text,
            _ if self.lists > 0 => Kind::Numbers,
            (1.., 0) => Kind::Settled { point: b'.', is_grouped: self.has_comma },
            (0, 1..) if may_have_commas => Kind::Settled { point: b',', is_grouped: self.has_point },
            (points, commas) if may_have_commas && commas >= points.max(1) => Kind::Doubtful,
            _ => Kind::Numbers,
        }
    }
}

pub fn of(columns: &[Evidence], may_have_commas: bool) -> Vec<Kind> {
    let mut kinds = Vec::from_iter(columns.iter().map(|column| column.kind(may_have_commas)));
    if kinds.iter().any(|kind| kind.has_decimal_comma()) {
        kinds.iter_mut().filter(|kind| **kind == Kind::Numbers).for_each(|kind| *kind = Kind::Doubtful);
    }
    kinds
}

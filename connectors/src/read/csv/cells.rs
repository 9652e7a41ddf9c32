//! The value of a field. An ordinary one takes the short way; all that people spell otherwise takes the long one.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;

use freshet_plan::json::scalar_of_text;
use freshet_plan::source::Receiver;
use freshet_plan::{Fault, Row, Text, Value, row};

use super::Table;
use super::kinds::Kind;
use super::spelling::{is_null_mark, is_number, needs_a_closer_look, respelled};

/// What becomes of a column's fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Typing {
    /// Each is typed on its own, and a number by JSON's grammar is that number.
    Plain,
    /// Each is typed on its own, but the file's dialect or the column's decimal point has a say in all.
    Careful,
    /// They stay text for a cast, with numbers in JSON's spelling.
    Respelled,
    Verbatim,
}

#[derive(Clone, Copy)]
pub enum Oddity {
    NullMark,
    Spaces,
    Decimal,
    Point,
    SeparatorsOnly,
    Total,
}

impl Oddity {
    const ALL: [Oddity; 6] = [
        Oddity::NullMark,
        Oddity::Spaces,
        Oddity::Decimal,
        Oddity::Point,
        Oddity::SeparatorsOnly,
        Oddity::Total,
    ];

    pub fn fault(self) -> Fault {
        match self {
            Oddity::NullMark => Fault::note("a mark in a column of numbers was read as null"),
            Oddity::Spaces => Fault::note("spaces around a text were kept; `trim` removes them"),
            Oddity::Decimal => Fault::new(
                "a number stays text, since its column does not settle the decimal point; \
                 name it with `decimal ','` or `decimal '.'`",
            ),
            Oddity::Point => Fault::new("a column with decimal commas also has a decimal point"),
            Oddity::SeparatorsOnly => Fault::note("a row of separators only was skipped"),
            Oddity::Total => Fault::note("a row that looks like a total was read as a record"),
        }
    }
}

/// The count of an oddity, and its first example with that one's place.
type Seen = (usize, Option<(usize, Value)>);

/// Reads the fields of one piece.
pub struct Cells<'a> {
    table: &'a Table,
    text: &'a str,
    seen: RefCell<[Seen; Oddity::ALL.len()]>,
    /// By column, how many numbers could be lists, and the first.
    lists: RefCell<BTreeMap<usize, (usize, Value)>>,
    /// Whether anything was read otherwise than RFC 4180 and JSON's grammar have it.
    pub has_amended: Cell<bool>,
}

impl<'a> Cells<'a> {
    pub fn new(table: &'a Table, text: &'a str) -> Self {
        Cells {
            table,
            text,
            seen: RefCell::default(),
            lists: RefCell::default(),
            has_amended: Cell::new(false),
        }
    }

    /// `part` is a part of the piece. Columns are read one after another, so its place decides what comes first.
    pub fn count(&self, oddity: Oddity, part: &str, example: Option<&str>) {
        self.has_amended.set(true);
        let (count, first) = &mut self.seen.borrow_mut()[oddity as usize];
        let place = part.as_ptr() as usize - self.text.as_ptr() as usize;
        *count += 1;
        if first.as_ref().is_none_or(|(known, _)| place < *known) {
            *first = example.map(|example| (place, example.into()));
        }
    }

    /// `10,20` may be two numbers, unless the script has said what the column holds.
    fn mind_list(&self, number: &str, column: usize) {
        let Table { decimal, number_columns, heading, .. } = self.table;
        let is_list = number.contains(',') && number.bytes().all(|byte| matches!(byte, b',' | b'0'..=b'9'));
        if is_list && decimal.is_none() && !number_columns.contains(&heading.names[column]) {
            self.lists.borrow_mut().entry(column).or_insert_with(|| (0, number.into())).0 += 1;
        }
    }

    pub fn report(self, receiver: &mut dyn Receiver) {
        for (column, (count, first)) in self.lists.take() {
            let name = self.table.heading.names[column].as_str();
            let cause = format!(
                "digits with commas in `{name}` were read as one number; if they are lists, keep them as text with `types` or `AS`"
            );
            receiver.warn(Fault::note(&cause).times(count).with_example(&first));
        }
        for (oddity, (count, first)) in Oddity::ALL.into_iter().zip(self.seen.into_inner()) {
            if count > 0 {
                let fault = oddity.fault().times(count);
                receiver.warn(first.iter().fold(fault, |fault, (_, example)| fault.with_example(example)));
            }
        }
    }

    /// The value of the field at this place in the piece.
    #[inline(always)]
    pub fn value(&self, place: Range<usize>, column: usize, typing: Typing) -> Value {
        const SHORT: usize = 15;
        let field = &self.text[place.clone()];
        match *field.as_bytes() {
            _ if typing != Typing::Plain => return self.unusual(field, column, typing),
            [b'"', ..] => return self.quoted(field, column),
            // A date. No number has a digit before a minus.
            [_, _, _, b'0'..=b'9', b'-', .., b'0'..=b'9'] if !field.starts_with(' ') => {
                return Value::Text(Text::of_part(self.text, place));
            }
            [b'1'..=b'9', ..] if field.len() <= SHORT => {
                let short = Row::of_start(&self.text.as_bytes()[place.start..], field.len());
                if let Some(int) = row::short_digits(&short) {
                    return Value::Int(int);
                }
                if let Some(double) = row::short_double(&short) {
                    return double;
                }
            }
            [first @ b'A'..=u8::MAX, .., last] if last != b' ' && !b"tTfFN\\".contains(&first) => {
                return Value::Text(Text::of_part(self.text, place));
            }
            _ => {}
        }
        let value = scalar_of_text(field);
        if matches!(value, Value::Text(_)) && needs_a_closer_look(field) {
            return self.amended(field, field, false, column, typing);
        }
        value
    }

    #[inline]
    fn quoted(&self, field: &str, column: usize) -> Value {
        match self.table.dialect.syntax.content(field) {
            (text, true) if !self.table.may_be_quoted_number(&text) => (*text).into(),
            _ => self.unusual(field, column, Typing::Plain),
        }
    }

    #[inline(never)]
    fn unusual(&self, field: &str, column: usize, typing: Typing) -> Value {
        let dialect = &self.table.dialect;
        let (text, is_quoted) = dialect.syntax.content(field);
        let says_text = is_quoted && !dialect.is_all_quoted;
        if text.is_empty() && !says_text {
            return Value::Null;
        }
        if typing == Typing::Verbatim || (says_text && !self.table.may_be_quoted_number(&text)) {
            return (*text).into();
        }
        self.amended(field, &text, is_quoted, column, typing)
    }

    fn amended(&self, field: &str, text: &str, is_quoted: bool, column: usize, typing: Typing) -> Value {
        let typed = |text: &str| if typing == Typing::Respelled { text.into() } else { scalar_of_text(text) };
        let (bare, kind) = (text.trim_matches(' '), || self.table.kind(column));
        if is_null_mark(bare) && kind().holds_numbers() {
            self.count(Oddity::NullMark, field, Some(bare));
            return Value::Null;
        }
        if !bare.starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
            return self.other(field, text, is_quoted, typed(text));
        }
        let has_marks = bare.bytes().any(|byte| matches!(byte, b',' | b'.' | b' ' | 128..));
        let is_in_doubt = has_marks && (bare.contains(',') || self.table.minds_points(column));
        if is_in_doubt && is_number(bare) {
            let kind =
                self.table.decimal.map_or_else(kind, |point| Kind::Settled { point, is_grouped: true });
            if let Some(number) = kind.number(bare) {
                self.has_amended.set(self.has_amended.get() || number != text);
                self.mind_list(bare, column);
                return typed(&number);
            }
            // `1.5` can be nothing else, whatever stands around it.
            let is_certain = !bare.contains(',') && respelled(bare, b',').is_none();
            if !is_certain {
                if kind != Kind::Text && self.table.decimal.is_none() {
                    self.count(Oddity::Decimal, field, Some(bare));
                }
                return text.into();
            }
            if kind.has_decimal_comma() {
                self.count(Oddity::Point, field, Some(bare));
            }
        }
        if bare.len() < text.len() && scalar_of_text(bare).is_number() {
            self.has_amended.set(true);
            return typed(bare);
        }
        self.other(field, text, is_quoted, typed(text))
    }

    fn other(&self, field: &str, text: &str, is_quoted: bool, value: Value) -> Value {
        if !is_quoted && (text.starts_with(' ') || text.ends_with(' ')) {
            self.count(Oddity::Spaces, field, Some(text));
        }
        value
    }
}

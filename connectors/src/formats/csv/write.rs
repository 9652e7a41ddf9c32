//! Writes CSV that reads back as what was written.

use std::collections::HashMap;
use std::sync::Arc;

use encoding_rs::{EncoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use freshet_plan::format::FormatSpec;
use freshet_plan::sink::Encoder;
use freshet_plan::types::FieldType;
use freshet_plan::{Batch, Text, Value};

use super::formulas;
use super::names::{self, holds_a_separator};
use super::options::CsvOptions;
use super::table::is_called_a_total;
use crate::columns::marks::may_be_amended;
use crate::encode::{row_by_row, write_plain};
use crate::format::Writer;
use crate::text::decode;

const BOM: &str = "\u{feff}";

/// The writer for these properties, with this delimiter unless they name another.
pub fn writer(spec: &FormatSpec, delimiter: u8) -> Result<Arc<dyn Writer>, String> {
    let options = CsvOptions::of(spec, delimiter, true)?;
    let encoding = options.encoding.as_deref().map_or(Ok(UTF_8), decode::encoding)?;
    options.columns.clone().map(|names| CsvEncoder::new(&options, encoding, names).header).transpose()?;
    Ok(Arc::new(CsvWriter { options, encoding }))
}

/// With `columns`, a row has a column for each. Without, it is one object, and the type of the records has the names.
struct CsvWriter {
    options: CsvOptions,
    encoding: &'static Encoding,
}

impl Writer for CsvWriter {
    fn encoder(&self, records: &FieldType, blame: String) -> Box<dyn Encoder> {
        let names = || records.fields().iter().map(|(name, _)| name.clone()).collect();
        let encoder =
            CsvEncoder::new(&self.options, self.encoding, self.options.columns.clone().unwrap_or_else(names));
        let header = encoder.header.clone().unwrap_or_default();
        row_by_row(header, blame, move |batch, row, out| encoder.write_record(batch, row, out))
    }

    fn needs_field_names(&self, records: &FieldType) -> bool {
        self.options.columns.is_none() && matches!(records, FieldType::Any | FieldType::Open(_))
    }

    fn record(&self, mut row: Vec<Value>) -> Value {
        match &self.options.columns {
            Some(names) => Value::object(names.iter().cloned().zip(row.into_iter().map(Value::or_null))),
            None => row.pop().unwrap_or_default(),
        }
    }
}

struct CsvEncoder {
    options: CsvOptions,
    encoding: &'static Encoding,
    names: Vec<Text>,
    /// The place of each name.
    places: HashMap<Text, usize>,
    /// A header that cannot be written fails every row, as [`Encoder::head`] cannot fail.
    header: Result<Vec<u8>, String>,
}

impl CsvEncoder {
    fn new(options: &CsvOptions, encoding: &'static Encoding, names: Vec<Text>) -> Self {
        let places = names.iter().cloned().zip(0..).collect();
        let encoder =
            CsvEncoder { options: options.clone(), encoding, names, places, header: Ok(Vec::new()) };
        CsvEncoder { header: encoder.header(), ..encoder }
    }

    fn header(&self) -> Result<Vec<u8>, String> {
        let mut out = Vec::new();
        if self.is_utf16() {
            out.extend_from_slice(BOM.as_bytes());
            self.transcode(0, &mut out)?;
        }
        if self.options.header && !self.names.is_empty() {
            let names: Vec<Value> = self.names.iter().cloned().map(Value::Text).collect();
            self.write_row(names.iter(), &mut out, names::needs_quotes)?;
        }
        Ok(out)
    }

    fn is_utf16(&self) -> bool {
        self.encoding == UTF_16LE || self.encoding == UTF_16BE
    }

    fn write_record(&self, batch: &Batch, row: usize, out: &mut Vec<u8>) -> Result<(), String> {
        self.header.as_ref()?;
        // With no separator of its own in a row, any other could be taken for one.
        let is_alone = self.names.len() == 1;
        let needs_quotes = |text: &str| would_be_misread(text) || (is_alone && holds_a_separator(text));
        if self.options.columns.is_some() {
            return self.write_row(batch.row(row), out, needs_quotes);
        }
        let record = batch.columns[0].get(row);
        let Value::Object(fields) = record else {
            return Err(format!("a row of CSV needs an object, but a record is {}", record.excerpt()));
        };
        if self.names.is_empty() && fields.is_empty() {
            return Err("no record has a field to make a column".into());
        }
        if fields.len() == self.names.len() && fields.iter().map(|(name, _)| name).eq(&self.names) {
            return self.write_row(fields.iter().map(|(_, value)| value), out, needs_quotes);
        }
        let mut cells = vec![&Value::Null; self.names.len()];
        for (name, value) in fields.iter() {
            let place = self.places.get(name).ok_or_else(|| {
                format!("a record has the field `{name}`, which the header lacks; list the `columns`")
            })?;
            cells[*place] = value;
        }
        self.write_row(cells.into_iter(), out, needs_quotes)
    }

    fn write_row<'a>(
        &self,
        values: impl Iterator<Item = &'a Value>,
        out: &mut Vec<u8>,
        needs_quotes: impl Fn(&str) -> bool + Copy,
    ) -> Result<(), String> {
        let start = out.len();
        for value in values {
            self.write_field(value, out, needs_quotes)?;
            out.push(self.options.delimiter);
        }
        // A lone empty field keeps its delimiter, since a blank line would be skipped.
        if out.len() > start + 1 {
            out.pop();
        }
        out.push(b'\n');
        if self.encoding == UTF_8 { Ok(()) } else { self.transcode(start, out) }
    }

    #[inline]
    fn write_field(
        &self,
        value: &Value,
        out: &mut Vec<u8>,
        needs_quotes: impl Fn(&str) -> bool,
    ) -> Result<(), String> {
        let start = out.len();
        write_plain(value, out)?;
        let CsvOptions { excel, formulas, .. } = self.options;
        if (!formulas && value.as_str().is_some_and(formulas::needs_guard))
            || (excel && !value.is_number() && starts_with_a_sign(&out[start..]))
        {
            out.insert(start, formulas::GUARD);
        }
        let holds = |wanted: [u8; 4]| {
            out[start..]
                .iter()
                .fold(false, |found, byte| wanted.iter().fold(found, |found, it| found | (it == byte)))
        };
        let CsvOptions { delimiter, quote, .. } = self.options;
        if !quote {
            if holds([delimiter, delimiter, b'\n', b'\r']) {
                let field = value.excerpt();
                return Err(format!(
                    "{field} holds the delimiter or a line break, which `quote false` cannot write"
                ));
            }
        } else if holds([delimiter, b'"', b'\n', b'\r']) || value.as_str().is_some_and(needs_quotes) {
            put_in_quotes(start, out);
        }
        Ok(())
    }

    /// Replaces the UTF-8 from `start` on. The new bytes are made behind it, to need no other buffer.
    fn transcode(&self, start: usize, out: &mut Vec<u8>) -> Result<(), String> {
        if self.encoding.is_ascii_compatible() && out[start..].is_ascii() {
            return Ok(());
        }
        let end = out.len();
        // The worst case is ISO-2022-JP, with an escape before each character and after the last.
        out.resize(end + 4 * (end - start) + 8, 0);
        let (old, new) = out[start..].split_at_mut(end - start);
        let text = String::from_utf8_lossy(old);
        let written = if self.is_utf16() {
            let bytes = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            let slots = new.as_chunks_mut().0.iter_mut();
            2 * slots.zip(text.encode_utf16()).map(|(slot, unit)| *slot = bytes(unit)).count()
        } else {
            match self.encoding.new_encoder().encode_from_utf8_without_replacement(&text, new, true) {
                (EncoderResult::Unmappable(character), ..) => {
                    let name = self.options.encoding.as_deref().unwrap_or_default();
                    return Err(format!("the encoding `{name}` cannot hold the character {character:?}"));
                }
                (.., written) => written,
            }
        };
        out.copy_within(end..end + written, start);
        out.truncate(start + written);
        Ok(())
    }
}

/// Whether the string would read back as something else if it stood bare.
#[inline]
fn would_be_misread(text: &str) -> bool {
    let is_long_word =
        text.len() > "false".len() && text.as_bytes()[0].is_ascii_alphabetic() && !text.ends_with(' ');
    (!is_long_word && (may_be_amended(text) || text.starts_with(BOM))) || is_called_a_total(text)
}

/// Spreadsheets pass over blanks before the sign.
fn starts_with_a_sign(cell: &[u8]) -> bool {
    matches!(cell.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..])
}

fn put_in_quotes(start: usize, out: &mut Vec<u8>) {
    let end = out.len();
    let quotes = out[start..].iter().filter(|&&byte| byte == b'"').count();
    out.resize(end + quotes + 2, b'"');
    let mut to = out.len() - 1;
    for from in (start..end).rev() {
        let byte = out[from];
        out[to - 1] = byte;
        to -= 1 + usize::from(byte == b'"');
        out[to] = byte;
    }
    out[start] = b'"';
}

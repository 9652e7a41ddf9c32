//! The text of a row in each format but CSV.

use freshet_plan::sink::Encoder;
use freshet_plan::value::date;
use freshet_plan::{Batch, RunError, Value, json, pig_text};

pub struct JsonArray;

impl Encoder for JsonArray {
    fn head(&self) -> Vec<u8> {
        b"[".into()
    }

    fn encode(&self, batch: &Batch, row: usize, out: &mut Vec<u8>) -> Result<(), RunError> {
        out.extend_from_slice(b",\n");
        json::write(batch.columns[0].get(row), out);
        Ok(())
    }

    fn separator_len(&self) -> usize {
        1
    }

    fn tail(&self, has_rows: bool) -> Vec<u8> {
        if has_rows { "\n]\n" } else { "]\n" }.into()
    }
}

pub struct JsonLines;

impl Encoder for JsonLines {
    fn head(&self) -> Vec<u8> {
        Vec::new()
    }

    fn encode(&self, batch: &Batch, row: usize, out: &mut Vec<u8>) -> Result<(), RunError> {
        json::write(batch.columns[0].get(row), out);
        out.push(b'\n');
        Ok(())
    }
}

pub struct Lines;

impl Encoder for Lines {
    fn head(&self) -> Vec<u8> {
        Vec::new()
    }

    fn encode(&self, batch: &Batch, row: usize, out: &mut Vec<u8>) -> Result<(), RunError> {
        write_plain(batch.columns[0].get(row), out);
        out.push(b'\n');
        Ok(())
    }
}

/// Appends a string as it is, null as nothing, and anything else as JSON spells it.
#[inline]
pub fn write_plain(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Missing | Value::Null => {}
        Value::Text(text) => out.extend_from_slice(text.as_bytes()),
        Value::Bytes(bytes) => out.extend_from_slice(String::from_utf8_lossy(bytes).as_bytes()),
        Value::Date(moment) | Value::Zoned(moment, _) => date::write(*moment, out),
        other => json::write(other, out),
    }
}

pub struct Delimited {
    pub delimiter: u8,
    pub header: String,
}

impl Encoder for Delimited {
    fn head(&self) -> Vec<u8> {
        self.header.clone().into()
    }

    fn encode(&self, batch: &Batch, row: usize, out: &mut Vec<u8>) -> Result<(), RunError> {
        write_pig_fields(batch, row, self.delimiter, out);
        out.push(b'\n');
        Ok(())
    }
}

pub struct Tuples;

impl Encoder for Tuples {
    fn head(&self) -> Vec<u8> {
        Vec::new()
    }

    fn encode(&self, batch: &Batch, row: usize, out: &mut Vec<u8>) -> Result<(), RunError> {
        out.push(b'(');
        write_pig_fields(batch, row, b',', out);
        out.extend_from_slice(b")\n");
        Ok(())
    }
}

#[inline]
fn write_pig_fields(batch: &Batch, row: usize, delimiter: u8, out: &mut Vec<u8>) {
    for (index, value) in batch.row(row).enumerate() {
        if index > 0 {
            out.push(delimiter);
        }
        pig_text::write(value, out);
    }
}

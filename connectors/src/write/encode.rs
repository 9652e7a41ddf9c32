//! The text of a row in each format but CSV.

use freshet_plan::sink::Encoder;
use freshet_plan::value::date;
use freshet_plan::{Batch, RunError, Value, json, pig_text};

pub struct JsonArray {
    pub blame: String,
}

impl Encoder for JsonArray {
    fn head(&self) -> Vec<u8> {
        b"[".into()
    }

    fn encode(&self, batch: &Batch, row: usize, out: &mut Vec<u8>) -> Result<(), RunError> {
        out.extend_from_slice(b",\n");
        write_json(batch.columns[0].get(row), out).map_err(|cause| refusal(&self.blame, &cause))?;
        Ok(())
    }

    fn separator_len(&self) -> usize {
        1
    }

    fn tail(&self, has_rows: bool) -> Vec<u8> {
        if has_rows { "\n]\n" } else { "]\n" }.into()
    }
}

pub struct JsonLines {
    pub blame: String,
}

impl Encoder for JsonLines {
    fn head(&self) -> Vec<u8> {
        Vec::new()
    }

    fn encode(&self, batch: &Batch, row: usize, out: &mut Vec<u8>) -> Result<(), RunError> {
        write_json(batch.columns[0].get(row), out).map_err(|cause| refusal(&self.blame, &cause))?;
        out.push(b'\n');
        Ok(())
    }
}

pub struct Lines {
    pub blame: String,
}

impl Encoder for Lines {
    fn head(&self) -> Vec<u8> {
        Vec::new()
    }

    fn encode(&self, batch: &Batch, row: usize, out: &mut Vec<u8>) -> Result<(), RunError> {
        write_plain(batch.columns[0].get(row), out).map_err(|cause| refusal(&self.blame, &cause))?;
        out.push(b'\n');
        Ok(())
    }
}

/// The error for a row that the format cannot hold.
#[cold]
pub fn refusal(blame: &str, cause: &str) -> RunError {
    RunError::new(format!("{blame}: {cause}"))
}

/// Appends a value as JSON, unless that would lose a part of it.
#[inline]
pub fn write_json(value: &Value, out: &mut Vec<u8>) -> Result<(), String> {
    json::write_exactly(value, out).map_err(|lost| {
        let (what, fit) = match lost.is_number() {
            true => ("an infinite number, which JSON cannot spell", "CSV or Parquet"),
            false => ("bytes that are not UTF-8", "Parquet"),
        };
        format!("{} holds {what}; leave that field out, or give it a column of {fit}", value.excerpt())
    })
}

/// Appends a string as it is, null as nothing, and anything else as JSON spells it.
#[inline]
pub fn write_plain(value: &Value, out: &mut Vec<u8>) -> Result<(), String> {
    match value {
        Value::Missing | Value::Null => {}
        Value::Text(text) => out.extend_from_slice(text.as_bytes()),
        Value::Bytes(bytes) if str::from_utf8(bytes).is_ok() => out.extend_from_slice(bytes),
        Value::Date(moment) | Value::Zoned(moment, _) => date::write(*moment, out),
        // These are `NaN`, `Infinity` and `-Infinity`.
        Value::Double(double, _) if !double.is_finite() => pig_text::write(value, out),
        other => return write_json(other, out),
    }
    Ok(())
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

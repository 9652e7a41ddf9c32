//! Holds what the encoders of several formats share.

use freshet_plan::sink::Encoder;
use freshet_plan::value::date;
use freshet_plan::{Batch, RunError, Value, json, pig_text};

/// The encoder that writes the head and then each row. The function's error is why the format cannot hold a row.
pub fn row_by_row(
    head: Vec<u8>,
    blame: String,
    row: impl Fn(&Batch, usize, &mut Vec<u8>) -> Result<(), String> + Send + Sync + 'static,
) -> Box<dyn Encoder> {
    Box::new(RowByRow { head, blame, row })
}

struct RowByRow<F> {
    head: Vec<u8>,
    blame: String,
    row: F,
}

impl<F: Fn(&Batch, usize, &mut Vec<u8>) -> Result<(), String> + Send + Sync> Encoder for RowByRow<F> {
    fn head(&self) -> Vec<u8> {
        self.head.clone()
    }

    fn encode(&self, batch: &Batch, row: usize, out: &mut Vec<u8>) -> Result<(), RunError> {
        (self.row)(batch, row, out).map_err(|cause| refusal(&self.blame, &cause))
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

//! Writes values as compact JSON, in which only `"`, `\` and control characters are escaped.

use std::fmt;

use crate::value::{Digits, Text, Value, date};

/// Appends the value, with fields in their own order.
pub fn write(value: &Value, out: &mut Vec<u8>) {
    write_value(value, &mut Manner::default(), out);
}

/// As [`write`], but gives back the first part that JSON cannot spell: an infinity, or bytes that are not UTF-8.
pub fn write_exactly(value: &Value, out: &mut Vec<u8>) -> Result<(), Value> {
    let mut manner = Manner::default();
    write_value(value, &mut manner, out);
    manner.lost.map_or(Ok(()), Err)
}

#[derive(Default)]
struct Manner {
    is_sorted: bool,
    lost: Option<Value>,
}

/// Appends the value, with fields sorted by name and doubles in their shortest digits.
pub fn write_sorted(value: &Value, out: &mut Vec<u8>) {
    write_value(value, &mut Manner { is_sorted: true, lost: None }, out);
}

pub fn write_string(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    let mut rest = text.as_bytes();
    while let Some(at) = rest.iter().position(|&byte| byte < b' ' || byte == b'"' || byte == b'\\') {
        out.extend_from_slice(&rest[..at]);
        match rest[at] {
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            b'\t' => out.extend_from_slice(b"\\t"),
            0x08 => out.extend_from_slice(b"\\b"),
            0x0c => out.extend_from_slice(b"\\f"),
            byte @ (b'"' | b'\\') => out.extend_from_slice(&[b'\\', byte]),
            byte => out.extend_from_slice(format!("\\u{byte:04x}").as_bytes()),
        }
        rest = &rest[at + 1..];
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}

fn write_value(value: &Value, manner: &mut Manner, out: &mut Vec<u8>) {
    match value {
        Value::Missing | Value::Null => out.extend_from_slice(b"null"),
        Value::Bool(truth) => out.extend_from_slice(if *truth { b"true" } else { b"false" }),
        Value::Int(int) => out.extend_from_slice(itoa::Buffer::new().format(*int).as_bytes()),
        Value::Float(float) if float.is_finite() => {
            out.extend_from_slice(ryu::Buffer::new().format_finite(*float).as_bytes());
        }
        Value::Double(double, digits) if double.is_finite() => {
            if manner.is_sorted { Digits::SHORTEST } else { *digits }.write(*double, out);
        }
        // JSON has no spelling for NaN and the infinities.
        Value::Float(_) | Value::Double(..) => {
            if crate::value::number::to_double(value).is_some_and(f64::is_infinite) {
                manner.lost.get_or_insert_with(|| value.clone());
            }
            out.extend_from_slice(b"null");
        }
        Value::Decimal(decimal) => out.extend_from_slice(decimal.to_plain_string().as_bytes()),
        Value::Date(moment) | Value::Zoned(moment, _) => {
            out.push(b'"');
            date::write(*moment, out);
            out.push(b'"');
        }
        Value::Text(text) => write_string(text, out),
        Value::Bytes(bytes) => {
            if str::from_utf8(bytes).is_err() {
                manner.lost.get_or_insert_with(|| value.clone());
            }
            write_string(&String::from_utf8_lossy(bytes), out);
        }
        Value::Array(items) | Value::Tuple(items) => {
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                write_value(item, manner, out);
            }
            out.push(b']');
        }
        Value::Object(fields) if manner.is_sorted => write_fields(Value::sorted_fields(fields), manner, out),
        Value::Object(fields) => write_fields(fields.iter(), manner, out),
    }
}

fn write_fields<'a>(fields: impl Iterator<Item = &'a (Text, Value)>, manner: &mut Manner, out: &mut Vec<u8>) {
    out.push(b'{');
    for (index, (name, value)) in fields.enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_string(name, out);
        out.push(b':');
        write_value(value, manner, out);
    }
    out.push(b'}');
}

/// Compact JSON.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        write(self, &mut text);
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_missing() { f.write_str("missing") } else { fmt::Display::fmt(self, f) }
    }
}

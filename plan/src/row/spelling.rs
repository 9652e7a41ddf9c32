//! What canonical bytes leave out: each number's kind, each object's field order, and null against missing.
//!
//! The hints are written in the order of the value's JSON text, with codes chosen so that the smaller text has the
//! smaller spelling.

use std::sync::Arc;

use super::{SPELLED, numbers, take_byte};
use crate::value::Value;
use crate::value::number::{INT_LIMIT, as_whole, to_decimal, to_double};

const PLAIN: u8 = 1;
const NEGATIVE_ZERO_DOUBLE: u8 = 2;
const NEGATIVE_ZERO_FLOAT: u8 = 3;
const DOUBLE: u8 = 4;
const FLOAT: u8 = 5;
const DECIMAL: u8 = 6;
const MISSING: u8 = 7;
/// `[1]` is a larger text than `[1.0]`, although `[1,2]` is a smaller one than `[1.0,2]`.
const PLAIN_BEFORE_BRACKET: u8 = 8;

/// Whether the value is a scalar that its canonical bytes give back as it is.
#[inline]
pub(super) fn is_plain(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(_) | Value::Int(_) | Value::Date(_) | Value::Text(_) | Value::Bytes(_) => {
            true
        }
        Value::Double(double) => as_whole(*double).is_none() && double.abs() < INT_LIMIT,
        _ => false,
    }
}

/// Appends the marker and the spelling, if the value needs one, and says whether it did.
#[inline]
pub(super) fn pack_marked(value: &Value, out: &mut Vec<u8>) -> bool {
    if is_plain(value) {
        return false;
    }
    out.push(SPELLED);
    let start = out.len();
    pack_hints(value, false, out);
    let spelled = out.len() > start;
    if !spelled {
        out.pop();
    }
    spelled
}

pub(crate) fn spelling_of(value: &Value) -> Vec<u8> {
    let mut spelling = Vec::new();
    pack_marked(value, &mut spelling);
    spelling
}

fn pack_hints(value: &Value, before_bracket: bool, out: &mut Vec<u8>) {
    match value {
        Value::Bool(_) | Value::Date(_) | Value::Text(_) | Value::Bytes(_) => {}
        Value::Missing => out.push(MISSING),
        Value::Null => out.push(PLAIN),
        Value::Int(_) => out.push(if before_bracket { PLAIN_BEFORE_BRACKET } else { PLAIN }),
        Value::Double(zero) if *zero == 0.0 && zero.is_sign_negative() => out.push(NEGATIVE_ZERO_DOUBLE),
        Value::Float(zero) if *zero == 0.0 && zero.is_sign_negative() => out.push(NEGATIVE_ZERO_FLOAT),
        Value::Double(_) => out.push(DOUBLE),
        Value::Float(_) => out.push(FLOAT),
        Value::Decimal(decimal) => {
            out.push(DECIMAL);
            numbers::pack_int(decimal.fractional_digit_count(), out);
        }
        // A tuple's spellings order as those of separate columns, so the optimiser may take it apart.
        Value::Tuple(items) => items.iter().for_each(|item| pack_hints(item, false, out)),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                pack_hints(item, index + 1 == items.len(), out);
            }
        }
        Value::Object(fields) => {
            let sorted = Value::sorted_fields(fields);
            for (index, (name, value)) in fields.iter().enumerate() {
                numbers::pack_int(sorted.partition_point(|field| field.0 < *name) as i64, out);
                pack_hints(value, index + 1 == fields.len(), out);
            }
        }
    }
}

/// If `bytes` starts with a spelling, takes it off and applies it to the freshly unpacked `value`.
#[inline]
pub(super) fn apply_marked(value: &mut Value, bytes: &mut &[u8]) {
    if let [SPELLED, rest @ ..] = bytes {
        *bytes = rest;
        apply_hints(value, bytes);
    }
}

fn apply_hints(value: &mut Value, hints: &mut &[u8]) {
    match value {
        Value::Bool(_) | Value::Date(_) | Value::Text(_) | Value::Bytes(_) => {}
        Value::Array(items) | Value::Tuple(items) => {
            Arc::make_mut(items).iter_mut().for_each(|item| apply_hints(item, hints));
        }
        Value::Object(sorted) => {
            let unplaced = Arc::make_mut(sorted);
            let written = (0..unplaced.len()).map(|_| {
                let mut field = std::mem::take(&mut unplaced[numbers::unpack_int(hints) as usize]);
                apply_hints(&mut field.1, hints);
                field
            });
            *sorted = written.collect();
        }
        _ => {
            const NUMBER: &str = "the hint belongs to a number";
            *value = match take_byte(hints) {
                MISSING => Value::Missing,
                NEGATIVE_ZERO_DOUBLE => Value::Double(-0.0),
                NEGATIVE_ZERO_FLOAT => Value::Float(-0.0),
                DOUBLE => Value::Double(to_double(value).expect(NUMBER)),
                FLOAT => Value::Float(to_double(value).expect(NUMBER) as f32),
                DECIMAL => to_decimal(value).expect(NUMBER).with_scale(numbers::unpack_int(hints)).into(),
                _ => return,
            }
        }
    }
}

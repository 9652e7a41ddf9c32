//! Rows as items: bytes that sort as the rows should, and end with the lengths of the parts that are read back.

use std::cell::RefCell;

use super::step;
use crate::expr::Expr;
use crate::row::{self, Row};
use crate::value::{Value, number};

/// The bytes 0 and 1 would have to be escaped when the item is packed, so the digits of a length start after them.
const FIRST_DIGIT: u8 = 2;
const BASE: usize = 126;
/// Marks a digit that has another before it.
const CONTINUED: u8 = 0x80;

/// The bytes that `write` appends to an empty buffer, which is used again for the next row.
#[inline]
pub fn written(write: impl FnOnce(&mut Vec<u8>)) -> Value {
    thread_local!(static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    BUFFER.with_borrow_mut(|buffer| {
        buffer.clear();
        write(buffer);
        Value::Bytes(Row::new(buffer))
    })
}

/// Appends bytes that sort as the value does in that direction, and are the same for all its spellings.
#[inline]
pub fn put_sorted(value: &Value, descending: bool, out: &mut Vec<u8>) {
    let start = out.len();
    row::pack_key(value, out);
    if descending {
        out[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}

/// Appends bytes that never sort against the value's order, and have one length for all numbers. A packed int is the shorter the
/// smaller it is, so without these the cells of ints that count from zero would be of very different sizes.
pub fn put_evenly(value: &Value, descending: bool, out: &mut Vec<u8>) {
    let start = out.len();
    let floor = match value {
        Value::Int(int) => Some(*int),
        Value::Decimal(decimal) => Some(number::saturated_floor(decimal)),
        _ => number::to_double(value)
            .map(|double| if double.is_nan() { i64::MAX } else { double.floor() as i64 }),
    };
    match floor {
        Some(floor) => {
            row::pack_key(&Value::Int(0), out);
            out.extend_from_slice(&(floor ^ i64::MIN).to_be_bytes());
        }
        None => {
            // The first byte is the type.
            row::pack_key(value, out);
            out.truncate(start + 1);
        }
    }
    if descending {
        out[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}

/// Appends a number that [`take_length`] reads from the end.
#[inline]
pub fn put_length(length: usize, out: &mut Vec<u8>) {
    if length < BASE {
        return out.push(FIRST_DIGIT + length as u8);
    }
    put_length(length / BASE, out);
    out.push(CONTINUED | (FIRST_DIGIT + (length % BASE) as u8));
}

/// Takes a number off the end of the bytes.
#[inline]
pub fn take_length(bytes: &mut &[u8]) -> usize {
    let (mut length, mut unit) = (0, 1);
    while let Some(&digit) = bytes.split_off_last() {
        length += unit * usize::from((digit & !CONTINUED) - FIRST_DIGIT);
        if digit & CONTINUED == 0 {
            break;
        }
        unit *= BASE;
    }
    length
}

/// Takes so many bytes off the end.
#[inline]
pub fn take_end<'a>(bytes: &mut &'a [u8], length: usize) -> &'a [u8] {
    let end;
    (*bytes, end) = bytes.split_at(bytes.len() - length);
    end
}

/// One value that is equal for two rows exactly if all the keys are.
pub fn single_key(mut keys: Vec<Expr>) -> Expr {
    match keys.len() {
        0 => Expr::constant(0),
        1 => keys.remove(0),
        _ => step("single_key", (), keys, |keys| {
            written(|out| keys.iter().for_each(|key| row::pack_key(key, out)))
        }),
    }
}

/// A hash that equal values share, in every process.
#[inline]
pub fn hash_of(value: &Value) -> u64 {
    match value {
        Value::Text(text) => text.as_row().stable_hash(),
        Value::Bytes(bytes) => bytes.stable_hash(),
        other => hash_of(&written(|out| row::pack_key(other, out))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn even_bytes_keep_the_order_of_all_types() {
        let decimals = ["-1e30", "-0.5", "9007199254740992.5", "1e30"]
            .map(|it| it.parse::<crate::value::BigDecimal>().unwrap().into());
        let doubles = [f64::NEG_INFINITY, -1e19, -0.25, 0.0, 2.5, 9007199254740992.0, 1e19, f64::NAN]
            .map(Value::double);
        let ints = [i64::MIN, -1, 0, 2, 3, 9007199254740993, i64::MAX].map(Value::Int);
        let all =
            [&decimals[..], &doubles, &ints, &[Value::Null, true.into(), "a".into(), "b".into()]].concat();
        for (a, b) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
            for descending in [false, true] {
                let [of_a, of_b] = [a, b].map(|value| {
                    written(|out| [put_evenly, put_sorted].iter().for_each(|put| put(value, descending, out)))
                });
                assert_eq!(of_a.cmp(&of_b), if descending { b.cmp(a) } else { a.cmp(b) }, "{a} {b}");
            }
        }
    }

    #[test]
    fn lengths_are_read_back_from_the_end() {
        let (lengths, mut bytes) = ([0, 125, 126, 127, 126 * 126, 1 << 40], Vec::new());
        lengths.iter().for_each(|length| put_length(*length, &mut bytes));
        assert!(bytes.iter().all(|byte| *byte >= FIRST_DIGIT));
        let mut rest = &bytes[..];
        lengths.iter().rev().for_each(|length| assert_eq!(take_length(&mut rest), *length));
        assert!(rest.is_empty());
    }
}

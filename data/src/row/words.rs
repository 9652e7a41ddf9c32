//! Works on short byte strings as little-endian numbers. That takes no branch on the length, which varies from one value to
//! the next and so is rarely predicted.

use wide::u8x16;

use crate::bytes::{MASKS, Row};
use crate::value::{Digits, Value};

const ONES: u128 = u128::from_ne_bytes([1; 16]);

/// The place of the first byte below `bound`, which is at most 128; 16 if there is none.
#[inline(always)]
fn first_below(word: u128, bound: u8) -> usize {
    (word.wrapping_sub(u128::from(bound) * ONES) & !word & (0x80 * ONES)).trailing_zeros() as usize / 8
}

/// [`first_below`] for bytes that are in memory, from where they load straight into a vector.
#[inline(always)]
pub(super) fn first_below_in(bytes: [u8; 16], bound: u8) -> usize {
    let bytes = u8x16::from_array(bytes);
    (bytes.min(u8x16::splat(bound - 1)).simd_eq(bytes).to_bitmask() | 1 << 16).trailing_zeros() as usize
}

/// The number, if the row is inline and holds nothing but digits.
#[inline(always)]
pub fn short_digits(row: &Row) -> Option<i64> {
    let (word, len) = row.as_word()?;
    digits(word, len)
}

/// The nearest double, if the row is inline and holds nothing but digits and at most one point after the first.
#[inline(always)]
pub fn short_decimal(row: &Row) -> Option<f64> {
    let (word, len) = row.as_word()?;
    decimal(word, len).map(|(double, ..)| double)
}

/// What [`crate::json::scalar_of_text`] gives, if the row is inline and holds a number with a point but no sign or exponent.
#[inline(always)]
pub fn short_double(row: &Row) -> Option<Value> {
    let (word, len) = row.as_word()?;
    let (double, point, all) = decimal(word, len)?;
    let is_json = point + 1 < len && (point == 1 || word as u8 != b'0');
    is_json.then(|| Value::Double(double, Digits::of_short(double, len - point - 1, all % 10 == 0)))
}

/// The nearest double, the place of the point, and the digits as a whole number.
#[inline(always)]
fn decimal(word: u128, len: usize) -> Option<(f64, usize, i64)> {
    const POWERS: [f64; 16] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    let point = first_below(word ^ (u128::from(b'.') * ONES), 1).min(len);
    let count = len - usize::from(point < len);
    let all = digits(word & MASKS[point] | word >> 8 & !MASKS[point], count).filter(|_| point > 0)?;
    // Both are exact, so the quotient is rounded once.
    Some((all as f64 / POWERS[count - point], point, all))
}

#[inline(always)]
fn digits(word: u128, len: usize) -> Option<i64> {
    let values = word ^ (u128::from(b'0') * ONES);
    match len {
        0 => None,
        1..=8 => eight_digits((values as u64) << (8 * (8 - len))),
        _ => {
            let values = values << (8 * (16 - len));
            Some(eight_digits(values as u64)? * 100_000_000 + eight_digits((values >> 64) as u64)?)
        }
    }
}

/// None unless each byte is below ten.
#[inline(always)]
fn eight_digits(values: u64) -> Option<i64> {
    let pairs = values.wrapping_mul(10).wrapping_add(values >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100).wrapping_add(pairs >> 16) & 0x0000_ffff_0000_ffff;
    let number = fours.wrapping_mul(10_000).wrapping_add(fours >> 32) as u32;
    ((values | values.wrapping_add(0x76 * ONES as u64)) & (0x80 * ONES as u64) == 0).then_some(number.into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(3000))]

        #[test]
        fn short_numbers_read_as_the_standard_library_reads_them(text in "[0-9]{0,16}[./:é-]?[0-9]{0,7}\\.?") {
            let row = Row::new(text.as_bytes());
            let is_plain = text.len() < 16 && text.starts_with(|first: char| first.is_ascii_digit());
            prop_assert_eq!(short_digits(&row), text.parse().ok().filter(|_| is_plain));
            prop_assert_eq!(short_decimal(&row), text.parse().ok().filter(|_| is_plain));
        }
    }
}

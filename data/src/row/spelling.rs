//! A spelling holds what canonical bytes leave out: each number's kind and digits, each date's zone, each object's order of
//! fields, and whether a value is null or missing.
//!
//! The hints are written in the order of the value's JSON text, with codes chosen so that the smaller text has the
//! smaller spelling.

use std::cmp::Ordering;

use jiff::tz::{Offset, TimeZone};
use smallvec::SmallVec;

use super::canonical::{pack_key, unpack_key};
use super::{SPELLED, numbers, take_byte};
use crate::value::number::{INT_LIMIT, as_whole, to_decimal, to_double};
use crate::value::{Digits, Value, date};

const PLAIN: u8 = 1;
const NEGATIVE_ZERO_DOUBLE: u8 = 2;
const NEGATIVE_ZERO_FLOAT: u8 = 3;
const DOUBLE: u8 = 4;
const FLOAT: u8 = 5;
const DECIMAL: u8 = 6;
const MISSING: u8 = 7;
/// `[1]` is a larger text than `[1.0]`, although `[1,2]` is a smaller one than `[1.0,2]`.
const PLAIN_BEFORE_BRACKET: u8 = 8;
/// The code of the double's [`Digits`] follows either of these.
const DOUBLE_WITH_DIGITS: u8 = 9;
const NEGATIVE_ZERO_WITH_DIGITS: u8 = 10;
/// Starts the hints of a value that has a zone anywhere in it. Only there do dates have a hint.
const WITH_ZONES: u8 = 0xfe;

/// Whether the value is a scalar that its canonical bytes give back as it is.
#[inline]
pub fn is_plain(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(_) | Value::Int(_) | Value::Date(_) | Value::Text(_) | Value::Bytes(_) => {
            true
        }
        Value::Double(double, Digits::SHORTEST) => as_whole(*double).is_none() && double.abs() < INT_LIMIT,
        _ => false,
    }
}

/// Appends the marker and the spelling, if the value needs one, and says whether it did.
#[inline(always)]
pub(super) fn pack_marked(value: &Value, out: &mut Vec<u8>) -> bool {
    !is_plain(value) && pack_unplain(value, out)
}

fn pack_unplain(value: &Value, out: &mut Vec<u8>) -> bool {
    out.push(SPELLED);
    let start = out.len();
    let mut zones = Zones { are_written: false, are_met: false };
    pack_hints(value, false, &mut zones, out);
    if zones.are_met {
        out.truncate(start);
        out.push(WITH_ZONES);
        pack_hints(value, false, &mut Zones { are_written: true, ..zones }, out);
    }
    let spelled = out.len() > start;
    if !spelled {
        out.pop();
    }
    spelled
}

impl Value {
    /// The total order, refined so that only identical values are equal. Of equal values, the one with the
    /// smallest JSON text comes first, except that a double with digits of its own follows the others.
    #[inline]
    pub fn cmp_spelled(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Int(_), Value::Int(_)) | (Value::Text(_), Value::Text(_)) => self.cmp(other),
            (Value::Null, Value::Null) => Ordering::Equal,
            _ => self.cmp_spelled_general(other),
        }
    }

    fn cmp_spelled_general(&self, other: &Value) -> Ordering {
        self.cmp(other).then_with(|| spelling_of(self).cmp(&spelling_of(other)))
    }
}

fn spelling_of(value: &Value) -> Vec<u8> {
    let mut spelling = Vec::new();
    pack_marked(value, &mut spelling);
    spelling
}

struct Zones {
    are_written: bool,
    are_met: bool,
}

#[inline(always)]
fn pack_hints(value: &Value, before_bracket: bool, zones: &mut Zones, out: &mut Vec<u8>) {
    if !matches!(value, Value::Text(_)) {
        pack_other_hints(value, before_bracket, zones, out);
    }
}

fn pack_other_hints(value: &Value, before_bracket: bool, zones: &mut Zones, out: &mut Vec<u8>) {
    match value {
        Value::Date(_) if zones.are_written => pack_key(&Value::Null, out),
        Value::Zoned(moment, zone) => {
            zones.are_met = true;
            let offset = || Value::Int(date::offset(*moment, zone).seconds().into());
            pack_key(&zone.iana_name().map_or_else(offset, Value::from), out);
        }
        Value::Bool(_) | Value::Date(_) | Value::Text(_) | Value::Bytes(_) => {}
        Value::Missing => out.push(MISSING),
        Value::Null => out.push(PLAIN),
        Value::Int(_) => out.push(if before_bracket { PLAIN_BEFORE_BRACKET } else { PLAIN }),
        Value::Double(double, digits) if *digits != Digits::SHORTEST => {
            let is_negative_zero = *double == 0.0 && double.is_sign_negative();
            out.push(if is_negative_zero { NEGATIVE_ZERO_WITH_DIGITS } else { DOUBLE_WITH_DIGITS });
            numbers::pack_int(digits.code(), out);
        }
        Value::Double(zero, _) if *zero == 0.0 && zero.is_sign_negative() => out.push(NEGATIVE_ZERO_DOUBLE),
        Value::Float(zero) if *zero == 0.0 && zero.is_sign_negative() => out.push(NEGATIVE_ZERO_FLOAT),
        Value::Double(..) => out.push(DOUBLE),
        Value::Float(_) => out.push(FLOAT),
        Value::Decimal(decimal) => {
            out.push(DECIMAL);
            numbers::pack_int(decimal.fractional_digit_count(), out);
        }
        // A tuple's spellings order as those of separate columns, so the optimiser may take it apart.
        Value::Tuple(items) => items.iter().for_each(|item| pack_hints(item, false, zones, out)),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                pack_hints(item, index + 1 == items.len(), zones, out);
            }
        }
        Value::Object(fields) => {
            let mut ranks = SmallVec::<[i64; 16]>::from_elem(0, fields.len());
            (0..).zip(Value::sorted_places(fields)).for_each(|(rank, place)| ranks[place as usize] = rank);
            for (index, (_, value)) in fields.iter().enumerate() {
                numbers::pack_int(ranks[index], out);
                pack_hints(value, index + 1 == fields.len(), zones, out);
            }
        }
    }
}

/// If `bytes` starts with a spelling, takes it off and applies it to the freshly unpacked `value`.
#[inline]
pub(super) fn apply_marked(value: &mut Value, bytes: &mut &[u8]) {
    if let [SPELLED, rest @ ..] = bytes {
        let has_zones = rest[0] == WITH_ZONES;
        *bytes = &rest[usize::from(has_zones)..];
        apply_hints(value, has_zones, bytes);
    }
}

#[inline(always)]
fn apply_hints(value: &mut Value, has_zones: bool, hints: &mut &[u8]) {
    if !matches!(value, Value::Text(_)) {
        apply_other_hints(value, has_zones, hints);
    }
}

fn apply_other_hints(value: &mut Value, has_zones: bool, hints: &mut &[u8]) {
    match value {
        Value::Date(moment) if has_zones => {
            let zone = match unpack_key(hints) {
                Value::Int(seconds) => Offset::from_seconds(seconds as i32).ok().map(Offset::to_time_zone),
                name => name.as_str().and_then(|name| TimeZone::get(name).ok()),
            };
            *value = date::in_zone(*moment, zone.unwrap_or(TimeZone::UTC));
        }
        Value::Bool(_) | Value::Date(_) | Value::Text(_) | Value::Bytes(_) => {}
        Value::Array(items) | Value::Tuple(items) => {
            items.make_mut().iter_mut().for_each(|item| apply_hints(item, has_zones, hints));
        }
        Value::Object(sorted) => {
            let fields = sorted.make_mut();
            let mut ranks = SmallVec::<[usize; 16]>::from_elem(0, fields.len());
            for rank in &mut ranks {
                *rank = numbers::unpack_int(hints) as usize;
                apply_hints(&mut fields[*rank].1, has_zones, hints);
            }
            permute(fields, &mut ranks);
        }
        _ => {
            const NUMBER: &str = "the hint belongs to a number";
            *value = match take_byte(hints) {
                MISSING => Value::Missing,
                NEGATIVE_ZERO_DOUBLE => Value::double(-0.0),
                NEGATIVE_ZERO_FLOAT => Value::Float(-0.0),
                DOUBLE => Value::double(to_double(value).expect(NUMBER)),
                DOUBLE_WITH_DIGITS => Value::Double(to_double(value).expect(NUMBER), take_digits(hints)),
                NEGATIVE_ZERO_WITH_DIGITS => Value::Double(-0.0, take_digits(hints)),
                FLOAT => Value::Float(to_double(value).expect(NUMBER) as f32),
                DECIMAL => to_decimal(value).expect(NUMBER).with_scale(numbers::unpack_int(hints)).into(),
                _ => return,
            }
        }
    }
}

fn take_digits(hints: &mut &[u8]) -> Digits {
    Digits::of_code(numbers::unpack_int(hints))
}

/// Brings to each place the item that was at its origin, cycle by cycle.
fn permute<T>(items: &mut [T], origins: &mut [usize]) {
    for start in 0..items.len() {
        let mut place = start;
        loop {
            let origin = std::mem::replace(&mut origins[place], place);
            if origin == start {
                break;
            }
            items.swap(place, origin);
            place = origin;
        }
    }
}

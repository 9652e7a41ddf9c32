//! Finds where each of JSON's strings, numbers and words ends, and what it means.

use std::fmt;

use wide::u8x16;

use crate::limits::max_nesting;
use crate::value::{BigDecimal, Digits, Text, Value};

/// Making a decimal takes time by the square of its length.
const MAX_DIGITS: usize = 10_000;

/// Why a text is not JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    /// In bytes from the start of the text.
    pub offset: usize,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Unfinished,
    Value,
    Name,
    Colon,
    ArrayComma,
    ObjectComma,
    Trailing,
    Control,
    Escape,
    Surrogate,
    Number,
    Range,
    Infinite,
    Nesting,
}

impl Error {
    /// Whatever was expected, the end of the text is the better explanation.
    #[cold]
    pub(super) fn at(text: &[u8], offset: usize, cause: Cause) -> Self {
        if offset < text.len() {
            let is_infinite =
                matches!(cause, Cause::Value | Cause::Number) && text[offset..].starts_with(b"Infinity");
            let cause = if is_infinite { Cause::Infinite } else { cause };
            Error { offset, cause }
        } else {
            Error { offset: text.len(), cause: Cause::Unfinished }
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Cause::Unfinished => "the text ends before the value does",
            Cause::Value => "expected a value",
            Cause::Name => "expected a field name in double quotes",
            Cause::Colon => "expected `:`",
            Cause::ArrayComma => "expected `,` or `]`",
            Cause::ObjectComma => "expected `,` or `}`",
            Cause::Trailing => "more text follows the value",
            Cause::Control => "a string holds a raw line break or other control character",
            Cause::Escape => "a string holds an unknown escape",
            Cause::Surrogate => "a string holds half of a surrogate pair",
            Cause::Number => "a number is malformed",
            Cause::Range => "a number is too large or too small",
            Cause::Infinite => "JSON has no number `Infinity`; write null or a string in its place",
            Cause::Nesting => {
                let limit = max_nesting();
                return write!(f, "arrays and objects nest more than {limit} deep (--max-nesting)");
            }
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at byte {}", self.cause, self.offset)
    }
}

impl std::error::Error for Error {}

/// The value of an unquoted CSV field: null if empty, a boolean, a number by JSON's grammar, or else the text.
/// A number keeps its digits.
#[inline]
pub fn scalar_of_text(text: &str) -> Value {
    let bytes = text.as_bytes();
    match bytes.first() {
        None => Value::Null,
        Some(b'-' | b'0'..=b'9') => match number_end(bytes, 0) {
            Ok((end, Form::Whole)) if end == bytes.len() => int(text).map_or_else(|| text.into(), Value::Int),
            Ok((end, form)) if end == bytes.len() => fractional(text, form).unwrap_or_else(|| text.into()),
            _ => text.into(),
        },
        Some(b't' | b'T') if bytes.eq_ignore_ascii_case(b"true") => Value::Bool(true),
        Some(b'f' | b'F') if bytes.eq_ignore_ascii_case(b"false") => Value::Bool(false),
        Some(_) => text.into(),
    }
}

/// The first place from `at` on that holds no white space.
#[inline(always)]
pub fn skip_blanks(text: &[u8], at: usize) -> usize {
    next_token(text, at).0
}

/// The place and the first byte of the next token. At the end of the text that byte is zero.
#[inline(always)]
pub(super) fn next_token(text: &[u8], mut at: usize) -> (usize, u8) {
    loop {
        let byte = text.get(at).copied().unwrap_or(0);
        if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\n' | b'\r') {
            return (at, byte);
        }
        at += 1;
    }
}

#[inline(always)]
pub(super) fn word_end(text: &[u8], at: usize, word: &[u8]) -> Result<usize, Error> {
    if text[at..].starts_with(word) { Ok(at + word.len()) } else { Err(Error::at(text, at, Cause::Value)) }
}

/// The end of the null at `at`. Python writes `NaN` for a number that is absent, so that is one too.
#[inline(always)]
pub(super) fn null_end(text: &[u8], at: usize) -> Result<usize, Error> {
    if text.get(at) == Some(&b'N') { word_end(text, at, b"NaN") } else { word_end(text, at, b"null") }
}

/// The place of the next quote, backslash or control character, or else the end of the text.
#[inline(always)]
fn plain_end(text: &[u8], mut at: usize) -> usize {
    while let Some(block) = text.get(at..at + 16).and_then(|block| <[u8; 16]>::try_from(block).ok()) {
        let block = u8x16::from_array(block);
        let control = block.min(u8x16::splat(b' ' - 1)).simd_eq(block);
        let stops = control | block.simd_eq(u8x16::splat(b'"')) | block.simd_eq(u8x16::splat(b'\\'));
        match stops.to_bitmask() {
            0 => at += 16,
            mask => return at + mask.trailing_zeros() as usize,
        }
    }
    while text.get(at).is_some_and(|&byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
        at += 1;
    }
    at
}

/// The end of the string whose opening quote is at `at`, and whether it has escapes. If so, its content
/// is left in `unescaped`.
#[inline(always)]
pub(super) fn string_end(text: &str, at: usize, unescaped: &mut String) -> Result<(usize, bool), Error> {
    let stop = plain_end(text.as_bytes(), at + 1);
    if text.as_bytes().get(stop) == Some(&b'"') {
        Ok((stop + 1, false))
    } else {
        Ok((unescape(text, at + 1, unescaped)?, true))
    }
}

/// The content and the end of the string whose opening quote is at `at`.
#[inline(always)]
pub(super) fn text(text: &str, at: usize, room: &mut String) -> Result<(Text, usize), Error> {
    let (end, has_escapes) = string_end(text, at, room)?;
    Ok((if has_escapes { room.as_str().into() } else { Text::of_part(text, at + 1..end - 1) }, end))
}

#[inline(never)]
fn unescape(text: &str, mut at: usize, out: &mut String) -> Result<usize, Error> {
    let bytes = text.as_bytes();
    out.clear();
    loop {
        let stop = plain_end(bytes, at);
        out.push_str(&text[at..stop]);
        match bytes.get(stop) {
            Some(b'"') => return Ok(stop + 1),
            Some(b'\\') => at = stop + 2,
            _ => return Err(Error::at(bytes, stop, Cause::Control)),
        }
        out.push(match bytes.get(stop + 1) {
            Some(&byte @ (b'"' | b'\\' | b'/')) => byte.into(),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'u') => {
                let first = code_unit(bytes, stop).ok_or_else(|| Error::at(bytes, stop, Cause::Escape))?;
                let units = std::iter::once(first).chain(code_unit(bytes, stop + 6));
                let character = char::decode_utf16(units).next().and_then(Result::ok);
                let character = character.ok_or_else(|| Error::at(bytes, stop, Cause::Surrogate))?;
                at = stop + 6 * character.len_utf16();
                character
            }
            _ => return Err(Error::at(bytes, stop + 1, Cause::Escape)),
        });
    }
}

/// The number in the `\uXXXX` at `at`.
fn code_unit(text: &[u8], at: usize) -> Option<u16> {
    let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Whole,
    /// With so many digits after the point.
    Fraction(usize),
    Exponent,
}

#[inline(always)]
fn digits_end(text: &[u8], start: usize) -> Result<usize, Error> {
    let mut at = start;
    while let Some(block) = text.get(at..at + 16).and_then(|block| <[u8; 16]>::try_from(block).ok()) {
        let digits = u8x16::from_array(block) - u8x16::splat(b'0');
        let count = digits.min(u8x16::splat(9)).simd_eq(digits).to_bitmask().trailing_ones() as usize;
        at += count;
        if count < 16 {
            break;
        }
    }
    while text.get(at).is_some_and(u8::is_ascii_digit) {
        at += 1;
    }
    if at > start { Ok(at) } else { Err(Error::at(text, at, Cause::Number)) }
}

#[inline(always)]
fn number_end(text: &[u8], start: usize) -> Result<(usize, Form), Error> {
    let first = start + usize::from(text[start] == b'-');
    let (mut at, mut form) = (digits_end(text, first)?, Form::Whole);
    if text[first] == b'0' && at > first + 1 {
        return Err(Error::at(text, first, Cause::Number));
    }
    if text.get(at) == Some(&b'.') {
        let end = digits_end(text, at + 1)?;
        (at, form) = (end, Form::Fraction(end - at - 1));
    }
    if matches!(text.get(at), Some(b'e' | b'E')) {
        let sign = usize::from(matches!(text.get(at + 1), Some(b'+' | b'-')));
        (at, form) = (digits_end(text, at + 1 + sign)?, Form::Exponent);
    }
    Ok((at, form))
}

#[inline(always)]
fn int(digits: &str) -> Option<i64> {
    digits.parse().ok()
}

#[inline(always)]
fn fractional(text: &str, form: Form) -> Option<Value> {
    let double = fast_float2::parse(text).ok().filter(|double: &f64| double.is_finite())?;
    match form {
        Form::Fraction(places) if text.len() <= Digits::ALWAYS_KEPT + 1 => {
            Some(Value::Double(double, Digits::of_short(double, places, text.ends_with('0'))))
        }
        _ => long_fractional(text, double),
    }
}

/// The double if that keeps all digits of the text, and else an exact decimal.
#[inline(never)]
fn long_fractional(text: &str, double: f64) -> Option<Value> {
    Digits::of(double, text).map(|digits| Value::Double(double, digits)).or_else(|| decimal(text))
}

fn decimal(text: &str) -> Option<Value> {
    let decimal = (text.len() <= MAX_DIGITS).then(|| text.parse::<BigDecimal>().ok())??;
    (decimal.fractional_digit_count().unsigned_abs() <= MAX_DIGITS as u64).then(|| decimal.into())
}

/// The value and the end of the number at `at`.
#[inline]
pub(super) fn number(text: &str, at: usize) -> Result<(Value, usize), Error> {
    let (end, form) = number_end(text.as_bytes(), at)?;
    let digits = &text[at..end];
    let value = match form {
        Form::Whole => int(digits).map(Value::Int).or_else(|| decimal(digits)),
        Form::Fraction(_) | Form::Exponent => fractional(digits, form),
    };
    Ok((value.ok_or(Error { offset: at, cause: Cause::Range })?, end))
}

/// The end of the number at `at`. It fails where [`number`] does.
#[inline(always)]
pub(super) fn skip_number(text: &str, at: usize) -> Result<usize, Error> {
    let (end, form) = number_end(text.as_bytes(), at)?;
    let surely_in_range = form != Form::Exponent && end - at <= f64::MAX_10_EXP as usize;
    if surely_in_range { Ok(end) } else { Ok(number(text, at)?.1) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_typed_on_their_own() {
        let typed = [("", "null"), ("TRUE", "true"), ("False", "false"), ("-12", "-12"), ("1e2", "1e2")];
        for (text, json) in typed {
            assert_eq!(scalar_of_text(text).to_string(), json);
        }
        for text in ["007", "+1", "1.", ".5", "-", " 1", "1 ", "null", "1e999", "9223372036854775808", "1-2"]
        {
            assert_eq!(scalar_of_text(text).as_str(), Some(text));
        }
    }
}

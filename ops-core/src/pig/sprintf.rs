//! SPRINTF: Java's format strings, with the conversions `s`, `b`, `c`, `d`, `x`, `o`, `f`, `e`, `t`, `n` and `%`.

use std::num::NonZeroU64;

use bigdecimal::{BigDecimal, RoundingMode, Signed, Zero};
use freshet_plan::{Fault, Function, Value};

use super::dates;
use super::math::decimal;
use super::operators::real;
use super::{items, printed, strict, text};

/// A larger width or precision is a slip, and would take memory in every row.
const MAX_WIDTH: usize = 10_000;

/// What may follow `%t`, and the date format that means the same.
const TIME_PARTS: [(char, &str); 23] = [
    ('H', "HH"),
    ('I', "hh"),
    ('k', "H"),
    ('l', "h"),
    ('M', "mm"),
    ('S', "ss"),
    ('L', "SSS"),
    ('z', "Z"),
    ('B', "MMMM"),
    ('b', "MMM"),
    ('A', "EEEE"),
    ('a', "EEE"),
    ('Y', "yyyy"),
    ('y', "yy"),
    ('j', "DDD"),
    ('m', "MM"),
    ('d', "dd"),
    ('e', "d"),
    ('R', "HH:mm"),
    ('T', "HH:mm:ss"),
    ('r', "hh:mm:ss a"),
    ('D', "MM/dd/yy"),
    ('F', "yyyy-MM-dd"),
];

/// Its last argument is a tuple that tells for each other one whether it is an int, which has 32 bits to print.
pub fn function() -> Function {
    let format = |it: &[&Value]| {
        let (are_ints, arguments) = it.split_last().expect("the arity is at least 2");
        let filled = fill(text(arguments[0]), &arguments[1..], &items(are_ints)[1..]);
        filled
            .map(Value::from)
            .map_err(|cause| Fault::new(format!("`SPRINTF` {cause}")).with_example(it[0]).fatal())
    };
    strict("SPRINTF", 2.., "SPRINTF(format, values…) formats as Java does", format).may_fail().prepared_by(
        |constants| {
            let mut rest = constants[0].and_then(Value::as_str).unwrap_or_default();
            while let Some((_, after)) = rest.split_once('%') {
                rest = Specifier::read(after)
                    .ok_or_else(|| format!("the format `%{after}` of `SPRINTF` is not supported"))?
                    .1;
            }
            Ok(None)
        },
    )
}

/// `%[position$][flags][width][.precision]conversion`.
struct Specifier<'a> {
    position: Option<usize>,
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    conversion: char,
    /// For `t`.
    date_format: &'static str,
}

/// The number that the text starts with, if any, and the rest.
fn leading_number(text: &str) -> (Option<usize>, &str) {
    let rest = text.trim_start_matches(|it: char| it.is_ascii_digit());
    match text[..text.len() - rest.len()].parse() {
        Ok(number) if number <= MAX_WIDTH => (Some(number), rest),
        _ => (None, text),
    }
}

impl<'a> Specifier<'a> {
    /// The specifier after a `%`, and the text after it.
    fn read(text: &'a str) -> Option<(Specifier<'a>, &'a str)> {
        let (position, text) = match leading_number(text) {
            (Some(position), rest) if rest.starts_with('$') => (Some(position.checked_sub(1)?), &rest[1..]),
            _ => (None, text),
        };
        let (flags, text) = text.split_at(text.find(|it| !"-+ 0,(#<".contains(it))?);
        let (width, text) = leading_number(text);
        let (precision, text) = text.strip_prefix('.').map_or((None, text), leading_number);
        let mut rest = text.chars();
        let conversion = rest.next().filter(|it| "sSbBcCdxXofeEtTn%".contains(*it))?;
        let mut date_format = "";
        if matches!(conversion, 't' | 'T') {
            let part = rest.next()?;
            date_format = TIME_PARTS.iter().find(|(known, _)| *known == part)?.1;
        }
        if flags.contains('#') && !"xXo".contains(conversion) {
            return None;
        }
        Some((
            Specifier { position, flags, width: width.unwrap_or(0), precision, conversion, date_format },
            rest.as_str(),
        ))
    }

    /// None if the conversion does not take such a value.
    fn format(&self, value: &Value, is_int: bool) -> Option<String> {
        let clipped =
            |text: String| self.padded(text.chars().take(self.precision.unwrap_or(usize::MAX)).collect());
        let bits = |long: i64| if is_int { u64::from(long as u32) } else { long as u64 };
        let formatted = match (self.conversion.to_ascii_lowercase(), value) {
            ('s', _) => clipped(printed(value)),
            ('b', _) => clipped(value.holds().to_string()),
            ('d', Value::Int(long)) => self.signed(*long < 0, &long.unsigned_abs().to_string()),
            ('d', Value::Decimal(big)) if big.fractional_digit_count() == 0 => {
                self.signed(big.is_negative(), &big.abs().to_plain_string())
            }
            ('c', Value::Int(code)) => self.padded(char::from_u32((*code).try_into().ok()?)?.into()),
            ('t', Value::Int(_) | Value::Date(_) | Value::Zoned(..)) => {
                self.padded(dates::formatted(value, self.date_format)?)
            }
            ('f' | 'e', Value::Decimal(big)) => self.signed(big.is_negative(), &self.digits(big.abs())?),
            ('x', Value::Int(long)) => self.signed(false, &format!("{:x}", bits(*long))),
            ('o', Value::Int(long)) => self.signed(false, &format!("{:o}", bits(*long))),
            ('f' | 'e', Value::Float(_) | Value::Double(..)) => {
                match decimal(real(value).abs()).and_then(|size| self.digits(size)) {
                    Some(digits) => self.signed(real(value).is_sign_negative(), &digits),
                    None => self.padded(printed(value)),
                }
            }
            _ => return None,
        };
        Some(if self.conversion.is_uppercase() { formatted.to_uppercase() } else { formatted })
    }

    /// The digits of a number, rounded half up.
    fn digits(&self, exact: BigDecimal) -> Option<String> {
        let precision = self.precision.unwrap_or(6);
        let (rounded, exponent) = if self.conversion == 'f' {
            (exact.with_scale_round(precision as i64, RoundingMode::HalfUp), None)
        } else {
            let rounded =
                exact.with_precision_round(NonZeroU64::new(precision as u64 + 1)?, RoundingMode::HalfUp);
            let exponent = rounded.digits() as i64 - rounded.fractional_digit_count() - 1;
            (rounded, Some(if exact.is_zero() { 0 } else { exponent }))
        };
        let mut digits = format!("{:0>1$}", rounded.as_bigint_and_scale().0.to_string(), precision + 1);
        if exponent.is_some() {
            digits.truncate(precision + 1);
        }
        if precision > 0 {
            digits.insert(digits.len() - precision, '.');
        }
        Some(digits + &exponent.map(|exponent| format!("e{exponent:+03}")).unwrap_or_default())
    }

    fn signed(&self, negative: bool, digits: &str) -> String {
        let mut digits = digits.to_owned();
        if self.flags.contains(',') {
            let whole = digits.find(|it: char| !it.is_ascii_digit()).unwrap_or(digits.len());
            (1..whole).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, ','));
        }
        let (before, after) = match negative {
            true if self.flags.contains('(') => ("(", ")"),
            true => ("-", ""),
            false if self.flags.contains('#') => (if self.conversion == 'o' { "0" } else { "0x" }, ""),
            false => (["+", " "].into_iter().find(|sign| self.flags.contains(sign)).unwrap_or(""), ""),
        };
        let zeros_to =
            if self.flags.contains('0') { self.width.saturating_sub(before.len() + after.len()) } else { 0 };
        self.padded(format!("{before}{digits:0>zeros_to$}{after}"))
    }

    fn padded(&self, text: String) -> String {
        if self.flags.contains('-') {
            format!("{text:<0$}", self.width)
        } else {
            format!("{text:>0$}", self.width)
        }
    }
}

fn fill(mut format: &str, values: &[&Value], are_ints: &[Value]) -> Result<String, &'static str> {
    let (mut out, mut in_turn, mut last) = (String::new(), 0.., None);
    while let Some((before, after)) = format.split_once('%') {
        let (specifier, rest) = Specifier::read(after).ok_or("is given a format that is not supported")?;
        out += before;
        out += &match specifier.conversion {
            'n' => "\n".to_owned(),
            '%' => specifier.padded("%".to_owned()),
            _ => {
                if !specifier.flags.contains('<') {
                    last = specifier.position.or_else(|| in_turn.next());
                }
                let position = last.filter(|position| *position < values.len());
                let position = position.ok_or("is given too few values for its format")?;
                let formatted = specifier.format(values[position], are_ints[position].holds());
                formatted.ok_or("is given a value of another type than its format asks for")?
            }
        };
        format = rest;
    }
    Ok(out + format)
}

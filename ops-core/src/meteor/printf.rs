//! `format`: text from a template with `%s`, `%d`, `%f` and `%x`.

use bigdecimal::RoundingMode;
use freshet_plan::{Fault, Function, Outcome, Value};

use super::argument::needs;
use super::cast;
use super::pattern::Pattern;

/// The largest width or precision.
const MAX_WIDTH: usize = 10_000;

enum Segment {
    Literal(String),
    Field(Field),
}

struct Field {
    conversion: Conversion,
    left_aligned: bool,
    zero_padded: bool,
    width: usize,
    precision: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Conversion {
    Text,
    Whole,
    Hexadecimal,
    Fixed,
}

pub(super) fn functions() -> Vec<Function> {
    let template =
        Pattern { position: 0, wanted: "a format that fits its arguments", compile, omitted: None };
    let summary = "format(f, x, ...) fills each %s, %d, %f or %x in f with the next x";
    vec![template.function("format", 1.., summary, |parts, it| fill(parts, &it[1..]))]
}

fn compile(template: &str, arguments: usize) -> Result<Vec<Segment>, String> {
    let mut parts = Vec::new();
    let mut rest = template;
    while let Some((literal, after)) = rest.split_once('%') {
        parts.push(Segment::Literal(literal.into()));
        if let Some(after) = after.strip_prefix('%') {
            parts.push(Segment::Literal("%".into()));
            rest = after;
        } else {
            rest = after;
            parts.push(Segment::Field(Field::read(&mut rest)?));
        }
    }
    parts.push(Segment::Literal(rest.into()));
    let (fields, values) =
        (parts.iter().filter(|part| matches!(part, Segment::Field(_))).count(), arguments - 1);
    if fields != values {
        return Err(format!("the number of values must be {fields}, not {values}"));
    }
    Ok(parts)
}

fn fill(parts: &[Segment], values: &[&Value]) -> Outcome {
    let mut values = values.iter().copied();
    let mut text = String::new();
    for part in parts {
        match part {
            Segment::Literal(literal) => text += literal,
            Segment::Field(field) => text += &field.write(values.next().unwrap_or(&Value::Null))?,
        }
    }
    Ok(text.into())
}

fn take<'a>(rest: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(|character| !wanted(character)).unwrap_or(rest.len()));
    taken
}

fn take_width(rest: &mut &str) -> Result<usize, String> {
    let digits = take(rest, |character| character.is_ascii_digit());
    let width = if digits.is_empty() { Some(0) } else { digits.parse().ok() };
    width
        .filter(|width| *width <= MAX_WIDTH)
        .ok_or_else(|| format!("a width or precision is at most {MAX_WIDTH}"))
}

impl Field {
    /// Reads what follows a `%`.
    fn read(rest: &mut &str) -> Result<Field, String> {
        let flags = take(rest, |flag| flag == '-' || flag == '0');
        let width = take_width(rest)?;
        let mut precision = None;
        if let Some(after) = rest.strip_prefix('.') {
            *rest = after;
            precision = Some(take_width(rest)?);
        }
        let conversion = match rest.chars().next() {
            Some('s') => Conversion::Text,
            Some('d') => Conversion::Whole,
            Some('x') => Conversion::Hexadecimal,
            Some('f') => Conversion::Fixed,
            _ => return Err("only %s %d %f %x and %% are known, with the flags 0 and -".into()),
        };
        *rest = &rest[1..];
        let zero_padded = flags.contains('0') && conversion != Conversion::Text;
        Ok(Field { conversion, left_aligned: flags.contains('-'), zero_padded, width, precision })
    }

    fn write(&self, value: &Value) -> Result<String, Fault> {
        let (text, width) = (self.convert(value)?, self.width);
        Ok(match text.strip_prefix('-') {
            _ if self.left_aligned => format!("{text:<width$}"),
            _ if !self.zero_padded => format!("{text:>width$}"),
            Some(digits) => format!("-{digits:0>0$}", width.saturating_sub(1)),
            None => format!("{text:0>width$}"),
        })
    }

    fn convert(&self, value: &Value) -> Result<String, Fault> {
        match self.conversion {
            Conversion::Text => {
                Ok(cast::to_text(value).chars().take(self.precision.unwrap_or(usize::MAX)).collect())
            }
            _ if !value.is_number() => Err(needs("format", "a number for %d, %f and %x", value)),
            Conversion::Fixed => {
                let places = self.precision.unwrap_or(6);
                Ok(match value {
                    Value::Double(double, _) => format!("{double:.places$}"),
                    _ => cast::to_decimal(value)?
                        .with_scale_round(places as i64, RoundingMode::HalfEven)
                        .to_plain_string(),
                })
            }
            Conversion::Whole | Conversion::Hexadecimal => {
                let (whole, _) =
                    cast::to_decimal(value)?.with_scale_round(0, RoundingMode::Down).into_bigint_and_scale();
                let digits = whole.magnitude().to_str_radix(if self.conversion == Conversion::Whole {
                    10
                } else {
                    16
                });
                let sign = if whole < 0.into() { "-" } else { "" };
                Ok(format!("{sign}{digits:0>0$}", self.precision.unwrap_or(0)))
            }
        }
    }
}

//! Pig's math functions.

use bigdecimal::{BigDecimal, RoundingMode};
use freshet_plan::value::number::nearest_double;
use freshet_plan::{Fault, Fingerprint, Function, Outcome, Value, row};

use super::operators::real;
use super::{int, strict};

/// By the numbers of Java's `BigDecimal` constants.
const ROUNDING_MODES: [RoundingMode; 7] = [
    RoundingMode::Up,
    RoundingMode::Down,
    RoundingMode::Ceiling,
    RoundingMode::Floor,
    RoundingMode::HalfUp,
    RoundingMode::HalfDown,
    RoundingMode::HalfEven,
];

pub fn functions() -> Vec<Function> {
    let of_double = |name, summary, compute: fn(f64) -> f64| {
        strict(name, 1..=1, summary, move |it| Ok(compute(real(it[0])).into()))
    };
    vec![
        of_double("CEIL", "The next whole number up, as a double", f64::ceil),
        of_double("FLOOR", "The next whole number down, as a double", f64::floor),
        of_double("SQRT", "The square root", f64::sqrt),
        of_double("CBRT", "The cube root", f64::cbrt),
        of_double("EXP", "e to the power of the number", f64::exp),
        of_double("LOG", "The natural logarithm", f64::ln),
        of_double("LOG10", "The logarithm to base 10", f64::log10),
        of_double("SIN", "The sine", f64::sin),
        of_double("COS", "The cosine", f64::cos),
        of_double("TAN", "The tangent", f64::tan),
        of_double("ASIN", "The arc sine", f64::asin),
        of_double("ACOS", "The arc cosine", f64::acos),
        of_double("ATAN", "The arc tangent", f64::atan),
        of_double("SINH", "The hyperbolic sine", f64::sinh),
        of_double("COSH", "The hyperbolic cosine", f64::cosh),
        of_double("TANH", "The hyperbolic tangent", f64::tanh),
        Function::new("(random)", .., "A number from 0 to below 1 that its arguments pick", |it| {
            let mut bytes = Vec::new();
            it.iter().for_each(|value| row::pack_key(value, &mut bytes));
            let bits = (Fingerprint::of(bytes).0 as u64) >> (u64::BITS - f64::MANTISSA_DIGITS);
            Ok((bits as f64 / (1_u64 << f64::MANTISSA_DIGITS) as f64).into())
        }),
        strict("ABS", 1..=1, "The absolute value", |it| {
            Ok(match it[0] {
                Value::Int(long) => Value::Int(long.wrapping_abs()),
                Value::Float(float) => Value::Float(float.abs()),
                Value::Decimal(number) => number.abs().into(),
                other => real(other).abs().into(),
            })
        }),
        Function::new("int ABS", 1..=1, "The absolute value", |it| match it[0] {
            Value::Int(int) => Ok(Value::Int((*int as i32).wrapping_abs().into())),
            _ => Err(Fault::new("`ABS` of an int that is null").fatal()),
        })
        .may_fail(),
        strict("ROUND", 1..=1, "The nearest whole number; a half goes up", |it| {
            let number = real(it[0]);
            let nearest = number.floor() + f64::from(number - number.floor() >= 0.5);
            Ok(Value::Int(if matches!(it[0], Value::Float(_)) {
                (nearest as i32).into()
            } else {
                nearest as i64
            }))
        }),
        strict(
            "ROUND_TO",
            2..=3,
            "ROUND_TO(number, digits [, mode]) rounds to so many decimal places",
            round_to,
        ),
    ]
}

/// The shortest decimal that reads back as the double, if that is finite.
pub fn decimal(double: f64) -> Option<BigDecimal> {
    double.is_finite().then(|| ryu::Buffer::new().format_finite(double).parse().ok())?
}

fn round_to(arguments: &[&Value]) -> Outcome {
    /// No double has a digit further from the point.
    const FARTHEST_DIGIT: i64 = 400;
    let fault = |cause, argument: usize| Fault::new(cause).with_example(arguments[argument]);
    let mode = match arguments.get(2) {
        None => &RoundingMode::HalfEven,
        Some(mode) => usize::try_from(int(mode))
            .ok()
            .and_then(|mode| ROUNDING_MODES.get(mode))
            .ok_or_else(|| fault("the mode of `ROUND_TO` is not from 0 to 6", 2))?,
    };
    let exact =
        decimal(real(arguments[0])).ok_or_else(|| fault("`ROUND_TO` of a number that is not finite", 0))?;
    let rounded = nearest_double(
        &exact.with_scale_round(int(arguments[1]).clamp(-FARTHEST_DIGIT, FARTHEST_DIGIT), *mode),
    );
    Ok(if matches!(arguments[0], Value::Float(_)) { Value::Float(rounded as f32) } else { rounded.into() })
}

//! bigdecimal and biginteger, with the scales that Java gives. A biginteger is a decimal of scale 0.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, Pow, RoundingMode, Signed, ToPrimitive, Zero};
use freshet_plan::value::number::to_decimal;
use freshet_plan::{Fault, Function, Outcome, Value};

use super::uncast::{spelling, unconverted};
use super::{printed, strict};

/// `1E+999999999 + 1` would fill the memory.
const MAX_DIGITS: u64 = 100_000;

/// The precision of Java's `MathContext.DECIMAL128`.
const AVERAGE_DIGITS: u64 = 34;

pub fn functions() -> Vec<Function> {
    let mut all = vec![
        Function::new("(bigdecimal)", 1..=1, "Casts to bigdecimal", |it| to_bigdecimal(it[0])).may_fail(),
        Function::new("(biginteger)", 1..=1, "Casts to biginteger", |it| to_biginteger(it[0])).may_fail(),
        operator("bigdecimal /", |a, b| {
            let scale = (a.fractional_digit_count() + b.digits() as i64 + 1).max(6);
            bounded(quotient(a, b, scale + 1)?.0.with_scale_round(scale, RoundingMode::HalfUp))
        }),
        operator("biginteger /", |a, b| Ok(quotient(a, b, 0)?.0.into())),
        operator("biginteger %", |a, b| {
            if !b.is_positive() {
                return Err(Fault::new("`%` by a biginteger that is not positive").fatal());
            }
            let rest = a % b;
            Ok(if rest.is_negative() { rest + b } else { rest }.with_scale(0).into())
        })
        .may_fail(),
        operator("(big average)", average),
    ];
    for ty in ["bigdecimal", "biginteger"] {
        let aligned =
            |a: &BigDecimal, b: &BigDecimal| a.fractional_digit_count().max(b.fractional_digit_count());
        all.extend([
            strict(format!("-{ty}"), 1..=1, "Negation", |it| Ok((-exact(it[0])).into())),
            operator(&format!("{ty} +"), move |a, b| bounded((a + b).with_scale(aligned(a, b)))),
            operator(&format!("{ty} -"), move |a, b| bounded((a - b).with_scale(aligned(a, b)))),
            operator(&format!("{ty} *"), |a, b| {
                let ((a, a_scale), (b, b_scale)) = (a.as_bigint_and_scale(), b.as_bigint_and_scale());
                bounded(BigDecimal::new(&*a * &*b, a_scale + b_scale))
            }),
        ]);
    }
    all
}

fn exact(value: &Value) -> BigDecimal {
    to_decimal(value).unwrap_or_default()
}

fn operator(
    name: &str,
    body: impl Fn(&BigDecimal, &BigDecimal) -> Outcome + Send + Sync + 'static,
) -> Function {
    strict(name, 2..=2, "Exact arithmetic", move |it| body(&exact(it[0]), &exact(it[1])))
}

fn bounded(number: BigDecimal) -> Outcome {
    let (digits, scale) = number.as_bigint_and_scale();
    if scale.unsigned_abs() > MAX_DIGITS || digits.bits() * 3 / 10 > MAX_DIGITS {
        return Err(Fault::new(format!("a big number has more than {MAX_DIGITS} digits")));
    }
    Ok(number.into())
}

/// The quotient, cut off at the scale, and whether it is exact.
fn quotient(a: &BigDecimal, b: &BigDecimal, scale: i64) -> Result<(BigDecimal, bool), Fault> {
    if b.is_zero() {
        return Err(Fault::new("division by zero"));
    }
    let ((a, a_scale), (b, b_scale)) = (a.as_bigint_and_scale(), b.as_bigint_and_scale());
    let shift = scale + b_scale - a_scale;
    let power = |exponent: i64| Pow::pow(BigInt::from(10), exponent.max(0) as u64);
    let (a, b) = (&*a * power(shift), &*b * power(-shift));
    Ok((BigDecimal::new(&a / &b, scale), (a % b).is_zero()))
}

/// To 34 digits. An exact mean has no more trailing zeros than the sum.
fn average(sum: &BigDecimal, count: &BigDecimal) -> Outcome {
    let scale = sum.fractional_digit_count() + (AVERAGE_DIGITS + count.digits() + 1) as i64;
    let (mean, is_exact) = quotient(sum, count, scale)?;
    let mean = if is_exact {
        let shortest = mean.normalized();
        shortest.with_scale(shortest.fractional_digit_count().max(sum.fractional_digit_count()))
    } else {
        // A last digit that is not zero keeps what was cut off from looking like a tie.
        &mean + BigDecimal::new(mean.signum().into_bigint_and_scale().0, scale + 1)
    };
    let surplus = mean.digits().saturating_sub(AVERAGE_DIGITS) as i64;
    Ok(mean.with_scale_round(mean.fractional_digit_count() - surplus, RoundingMode::HalfEven).into())
}

/// The low 64 bits of the whole part, as Java's `longValue` gives them.
pub fn low_bits(number: &BigDecimal) -> i64 {
    let whole = number.with_scale_round(0, RoundingMode::Down).into_bigint_and_scale().0;
    (whole & BigInt::from(u64::MAX)).to_u64().unwrap_or_default() as i64
}

fn parse(value: &Value, text: &[u8], ty: &str, signs: &[u8]) -> Outcome {
    let text = text.trim_ascii();
    if text.is_empty() {
        return Ok(Value::Null);
    }
    let is_plain =
        text.len() as u64 <= MAX_DIGITS && text.iter().all(|it| it.is_ascii_digit() || signs.contains(it));
    let number = str::from_utf8(text).ok().filter(|_| is_plain).and_then(|text| text.parse().ok());
    let number = number.ok_or_else(|| Fault::new(format!("a value cannot be cast to {ty}")));
    number.and_then(bounded).map_err(|fault| fault.with_example(value).fatal())
}

pub fn to_bigdecimal(value: &Value) -> Outcome {
    match (spelling(value), value) {
        (Some(text), _) => parse(value, text, "bigdecimal", b"+-.eE"),
        (_, Value::Float(float)) => to_bigdecimal(&Value::double((*float).into())),
        // Java goes by the printed form, so `1.0` keeps its scale.
        (_, Value::Double(double, _)) if double.is_finite() => to_bigdecimal(&printed(value).into()),
        (_, Value::Bool(truth)) => Ok(BigDecimal::from(u8::from(*truth)).into()),
        _ => to_decimal(value).map_or_else(|| unconverted(value, "bigdecimal"), |number| Ok(number.into())),
    }
}

pub fn to_biginteger(value: &Value) -> Outcome {
    if let Some(text) = spelling(value) {
        return parse(value, text, "biginteger", b"+-");
    }
    Ok(match to_bigdecimal(value)? {
        Value::Decimal(number) => number.with_scale_round(0, RoundingMode::Down).into(),
        null => null,
    })
}

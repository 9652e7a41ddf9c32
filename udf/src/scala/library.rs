//! Operators, methods and `Math`, with the meaning that they have on the JVM.
//!
//! A body sees exactly the types of its parameters. An `Int` is held like a `Long`.

use std::cmp::Ordering;
use std::f64::consts;

use freshet_plan::value::number::to_double;
use freshet_plan::{Value, pig_text};

use super::Type::{self, Boolean, Double, Float, Int, Long, String as Str};

pub const MATH: &str = "sqrt pow abs min max exp log log10 floor ceil round sin cos tan asin acos atan atan2 \
                        toRadians toDegrees PI Pi E";
pub const METHODS: &str = "toInt toLong toFloat toDouble toString length isEmpty trim toUpperCase toLowerCase \
                           reverse substring indexOf contains startsWith endsWith replace";

/// Doubling a string a few dozen times would fill the memory.
const MAX_STRING_BYTES: usize = 1 << 28;
const NOT_A_NUMBER: Exception = "NumberFormatException";

/// The name of its class.
pub type Exception = &'static str;
pub type Body = fn(&[Value]) -> Result<Value, Exception>;

pub struct Builtin {
    pub parameters: Vec<Type>,
    pub result: Type,
    pub body: Body,
}

fn builtin(parameters: &[Type], result: Type, body: Body) -> Option<Builtin> {
    Some(Builtin { parameters: parameters.to_vec(), result, body })
}

fn long(value: &Value) -> i64 {
    if let Value::Int(long) = value { *long } else { 0 }
}

fn double(value: &Value) -> f64 {
    to_double(value).unwrap_or(f64::NAN)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn int(long: i64) -> Value {
    Value::Int((long as i32).into())
}

fn printed(values: &[Value]) -> Result<Value, Exception> {
    let mut bytes = Vec::new();
    values.iter().for_each(|value| pig_text::write(value, &mut bytes));
    check_length(bytes.len()).map(|()| Value::from(&*String::from_utf8_lossy(&bytes)))
}

fn check_length(bytes: usize) -> Result<(), Exception> {
    if bytes > MAX_STRING_BYTES { Err("OutOfMemoryError") } else { Ok(()) }
}

/// The builtin for the widest of the types, from one formula for whole numbers and one for doubles. A float's
/// result is that for doubles, rounded, which is exact for these operations.
macro_rules! arithmetic {
    ($types:expr, |$($operand:ident),*| $whole:expr, $real:expr) => {{
        const COUNT: usize = [$(stringify!($operand)),*].len();
        fn whole(values: &[Value]) -> Result<i64, Exception> {
            let [$($operand),*]: [i64; COUNT] = std::array::from_fn(|at| long(&values[at]));
            Option::from($whole).ok_or("ArithmeticException")
        }
        fn real(values: &[Value]) -> f64 {
            let [$($operand),*]: [f64; COUNT] = std::array::from_fn(|at| double(&values[at]));
            $real
        }
        match $types.iter().max() {
            Some(Int) => builtin(&[Int; COUNT], Int, |it| whole(it).map(int)),
            Some(Long) => builtin(&[Long; COUNT], Long, |it| whole(it).map(Value::Int)),
            Some(Float) => builtin(&[Float; COUNT], Float, |it| Ok(Value::Float(real(it) as f32))),
            _ => builtin(&[Double; COUNT], Double, |it| Ok(real(it).into())),
        }
    }};
}

fn compare(values: &[Value]) -> Option<Ordering> {
    match values {
        [Value::Text(a), Value::Text(b)] => Some(a.encode_utf16().cmp(b.encode_utf16())),
        [a @ (Value::Float(_) | Value::Double(..)), b] => double(a).partial_cmp(&double(b)),
        _ => Some(values[0].cmp(&values[1])),
    }
}

pub fn operator(sign: &str, types: &[Type]) -> Option<Builtin> {
    let widest = *types.iter().max().filter(|it| Type::NAMED.contains(it))?;
    let comparable = widest.is_number() || types.iter().all(|it| *it == widest);
    let comparison = |body| builtin(&[widest; 2], Boolean, body).filter(|_| comparable);
    match (sign, types.len()) {
        ("!", _) => builtin(&[Boolean], Boolean, |it| Ok((!it[0].holds()).into())),
        ("+", 2) if widest == Str => builtin(types, Str, printed),
        ("==", _) => comparison(|it| Ok(compare(it).is_some_and(Ordering::is_eq).into())),
        ("!=", _) => comparison(|it| Ok(compare(it).is_none_or(Ordering::is_ne).into())),
        ("<", _) => comparison(|it| Ok(compare(it).is_some_and(Ordering::is_lt).into())),
        ("<=", _) => comparison(|it| Ok(compare(it).is_some_and(Ordering::is_le).into())),
        (">", _) => comparison(|it| Ok(compare(it).is_some_and(Ordering::is_gt).into())),
        (">=", _) => comparison(|it| Ok(compare(it).is_some_and(Ordering::is_ge).into())),
        _ if !widest.is_number() => None,
        ("+", 1) => arithmetic!(types, |a| a, a),
        ("-", 1) => arithmetic!(types, |a| a.wrapping_neg(), -a),
        ("+", _) => arithmetic!(types, |a, b| a.wrapping_add(b), a + b),
        ("-", _) => arithmetic!(types, |a, b| a.wrapping_sub(b), a - b),
        ("*", _) => arithmetic!(types, |a, b| a.wrapping_mul(b), a * b),
        ("/", _) => arithmetic!(types, |a, b| (b != 0).then(|| a.wrapping_div(b)), a / b),
        ("%", _) => arithmetic!(types, |a, b| (b != 0).then(|| a.wrapping_rem(b)), a % b),
        _ => None,
    }
}

/// NaN wins, and 0.0 is greater than -0.0.
fn extreme(a: f64, b: f64, side: Ordering) -> f64 {
    if a.is_nan() || (!b.is_nan() && a.total_cmp(&b) == side) { a } else { b }
}

/// Halves go up.
fn rounded(value: &Value) -> f64 {
    let number = double(value);
    number.floor() + f64::from(number - number.floor() >= 0.5)
}

pub fn math(name: &str, types: &[Type]) -> Option<Builtin> {
    macro_rules! real {
        ($method:ident) => {
            builtin(&[Double], Double, |it| Ok(double(&it[0]).$method().into()))
        };
    }
    match name {
        "PI" | "Pi" => builtin(&[], Double, |_| Ok(consts::PI.into())),
        "E" => builtin(&[], Double, |_| Ok(consts::E.into())),
        "abs" => arithmetic!(types, |a| a.wrapping_abs(), a.abs()),
        "min" => arithmetic!(types, |a, b| a.min(b), extreme(a, b, Ordering::Less)),
        "max" => arithmetic!(types, |a, b| a.max(b), extreme(a, b, Ordering::Greater)),
        "round" => match types {
            [Int | Long] => arithmetic!(types, |a| a, a),
            [Float] => builtin(&[Float], Int, |it| Ok(Value::Int((rounded(&it[0]) as i32).into()))),
            _ => builtin(&[Double], Long, |it| Ok(Value::Int(rounded(&it[0]) as i64))),
        },
        "pow" => builtin(&[Double; 2], Double, |it| {
            let (base, exponent) = (double(&it[0]), double(&it[1]));
            Ok(if base.abs() == 1.0 && !exponent.is_finite() { f64::NAN } else { base.powf(exponent) }.into())
        }),
        "atan2" => builtin(&[Double; 2], Double, |it| Ok(double(&it[0]).atan2(double(&it[1])).into())),
        "sqrt" => real!(sqrt),
        "exp" => real!(exp),
        "log" => real!(ln),
        "log10" => real!(log10),
        "floor" => real!(floor),
        "ceil" => real!(ceil),
        "sin" => real!(sin),
        "cos" => real!(cos),
        "tan" => real!(tan),
        "asin" => real!(asin),
        "acos" => real!(acos),
        "atan" => real!(atan),
        "toRadians" => real!(to_radians),
        "toDegrees" => real!(to_degrees),
        _ => None,
    }
}

fn trimmed(value: &Value) -> &str {
    text(value).trim_matches(|it| it <= ' ')
}

/// Blanks around it and a final `f` or `d` do no harm, but `nan` and `inf` are no numbers.
fn real_of_text<F: std::str::FromStr>(value: &Value) -> Result<F, Exception> {
    let text = trimmed(value);
    let digits = text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text);
    let is_named = matches!(text.trim_start_matches(['+', '-']), "NaN" | "Infinity");
    let is_number = is_named || digits.ends_with(|last: char| last.is_ascii_digit() || last == '.');
    digits.parse().ok().filter(|_| is_number).ok_or(NOT_A_NUMBER)
}

/// From a number or a string to the given type of number.
pub fn conversion(target: Type) -> Body {
    match target {
        Int => |it| match &it[0] {
            Value::Text(text) => text.parse::<i32>().map(|it| int(it.into())).or(Err(NOT_A_NUMBER)),
            Value::Int(long) => Ok(int(*long)),
            real => Ok(int((double(real) as i32).into())),
        },
        Long => |it| match &it[0] {
            Value::Text(text) => text.parse().map(Value::Int).or(Err(NOT_A_NUMBER)),
            Value::Int(long) => Ok(Value::Int(*long)),
            real => Ok(Value::Int(double(real) as i64)),
        },
        Float => |it| match &it[0] {
            Value::Text(_) => real_of_text(&it[0]).map(Value::Float),
            Value::Int(long) => Ok(Value::Float(*long as f32)),
            real => Ok(Value::Float(double(real) as f32)),
        },
        _ => |it| match &it[0] {
            Value::Text(_) => real_of_text(&it[0]).map(Value::double),
            number => Ok(double(number).into()),
        },
    }
}

/// Positions in a string count UTF-16 units.
fn units(value: &Value) -> Vec<u16> {
    text(value).encode_utf16().collect()
}

fn substring(values: &[Value]) -> Result<Value, Exception> {
    let units = units(&values[0]);
    let position = |value| usize::try_from(long(value)).unwrap_or(usize::MAX);
    let part = units.get(position(&values[1])..values.get(2).map_or(units.len(), position));
    part.map(|it| String::from_utf16_lossy(it).into()).ok_or("StringIndexOutOfBoundsException")
}

fn index_of(values: &[Value]) -> Result<Value, Exception> {
    let (all, wanted) = (units(&values[0]), units(&values[1]));
    let from = values.get(2).map_or(0, long).clamp(0, all.len() as i64) as usize;
    Ok(Value::Int((from..=all.len()).find(|at| all[*at..].starts_with(&wanted)).map_or(-1, |at| at as i64)))
}

fn replace(values: &[Value]) -> Result<Value, Exception> {
    let [all, old, new] = [0, 1, 2].map(|at| text(&values[at]));
    check_length(all.matches(old).count().saturating_mul(new.len())).map(|()| all.replace(old, new).into())
}

/// The first type is that of the receiver.
pub fn method(name: &str, types: &[Type]) -> Option<Builtin> {
    let (own, count) = (types[0], types.len().clamp(2, 3));
    let target = Type::NAMED.into_iter().find(|it| name.strip_prefix("to") == Some(&format!("{it:?}")));
    match (name, target) {
        (_, Some(Str)) if Type::NAMED.contains(&own) => builtin(&[own], Str, printed),
        (_, Some(target)) if target.is_number() && (own.is_number() || own == Str) => {
            builtin(&[own], target, conversion(target))
        }
        _ if own != Str => None,
        ("length", _) => builtin(&[Str], Int, |it| Ok(int(text(&it[0]).encode_utf16().count() as i64))),
        ("isEmpty", _) => builtin(&[Str], Boolean, |it| Ok(text(&it[0]).is_empty().into())),
        ("trim", _) => builtin(&[Str], Str, |it| Ok(trimmed(&it[0]).into())),
        ("toUpperCase", _) => builtin(&[Str], Str, |it| Ok(text(&it[0]).to_uppercase().into())),
        ("toLowerCase", _) => builtin(&[Str], Str, |it| Ok(text(&it[0]).to_lowercase().into())),
        ("reverse", _) => builtin(&[Str], Str, |it| Ok(String::from_iter(text(&it[0]).chars().rev()).into())),
        ("substring", _) => builtin(&[Str, Int, Int][..count], Str, substring),
        ("indexOf", _) => builtin(&[Str, Str, Int][..count], Int, index_of),
        ("contains", _) => builtin(&[Str; 2], Boolean, |it| Ok(text(&it[0]).contains(text(&it[1])).into())),
        ("startsWith", _) => {
            builtin(&[Str; 2], Boolean, |it| Ok(text(&it[0]).starts_with(text(&it[1])).into()))
        }
        ("endsWith", _) => builtin(&[Str; 2], Boolean, |it| Ok(text(&it[0]).ends_with(text(&it[1])).into())),
        ("replace", _) => builtin(&[Str; 3], Str, replace),
        _ => None,
    }
}

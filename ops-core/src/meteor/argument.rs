//! Checks of arguments. `function` is the name that a fault blames.

use std::borrow::Cow;
use std::ops::RangeBounds;

use freshet_plan::value::{date, number};
use freshet_plan::{Fault, Function, Outcome, Text, Value};

/// A function that gives null if its first argument is null or missing.
pub fn null_for_null(
    name: &str,
    arity: impl RangeBounds<usize>,
    summary: &'static str,
    body: impl Fn(&[&Value]) -> Outcome + Send + Sync + 'static,
) -> Function {
    Function::new(name, arity, summary, move |it| if it[0].is_null() { Ok(Value::Null) } else { body(it) })
}

/// The fault of being given `given` in place of `wanted`. Null is no fault, and gives null.
#[cold]
pub fn needs(function: &str, wanted: &str, given: &Value) -> Fault {
    if given.is_null() {
        return Fault::null();
    }
    Fault::new(format!("`{function}` needs {wanted}")).with_example(given)
}

#[inline]
pub fn text<'a>(function: &str, value: &'a Value) -> Result<&'a str, Fault> {
    value.as_str().ok_or_else(|| needs(function, "a string", value))
}

/// As [`text`], but a date counts as the text that it is written as.
#[inline]
pub fn printed<'a>(function: &str, value: &'a Value) -> Result<Cow<'a, str>, Fault> {
    match value {
        Value::Date(moment) => Ok(date::format(*moment).into()),
        _ => text(function, value).map(Cow::Borrowed),
    }
}

pub fn array<'a>(function: &str, value: &'a Value) -> Result<&'a [Value], Fault> {
    value.as_array().ok_or_else(|| needs(function, "an array", value))
}

/// The elements of an array, where null and missing have none.
pub fn array_or_empty<'a>(function: &str, value: &'a Value) -> Result<&'a [Value], Fault> {
    if value.is_null() { Ok(&[]) } else { array(function, value) }
}

pub fn object<'a>(function: &str, value: &'a Value) -> Result<&'a [(Text, Value)], Fault> {
    if let Value::Object(fields) = value { Ok(fields) } else { Err(needs(function, "an object", value)) }
}

#[inline]
pub fn double(function: &str, value: &Value) -> Result<f64, Fault> {
    number::to_double(value).ok_or_else(|| needs(function, "a number", value))
}

#[inline]
pub fn whole(function: &str, value: &Value) -> Result<i64, Fault> {
    as_whole(value).ok_or_else(|| needs(function, "a whole number", value))
}

/// The int that equals the value. `2.0` counts, since `/` always gives a double.
#[inline]
pub fn as_whole(value: &Value) -> Option<i64> {
    match value {
        Value::Int(int) => Some(*int),
        _ => number::as_whole(number::to_double(value)?),
    }
}

/// A position among `length` items: from the end if negative, and clipped.
pub(super) fn position(index: i64, length: usize) -> usize {
    let length = length as i64;
    (if index < 0 { index + length } else { index }).clamp(0, length) as usize
}

/// The double as a result, if it is finite.
#[inline]
pub fn finite(function: &str, result: f64) -> Outcome {
    if result.is_finite() {
        Ok(Value::double(result))
    } else {
        Err(Fault::new(format!("`{function}` has no finite result")))
    }
}

//! The forms in which values are compared.
//!
//! Blank text is unknown, like null. Accents and apostrophes have one form. A number or a date is the same as the text
//! that spells it, since a column of postcodes is numbers in one file and text in the next.

use std::borrow::Cow;

use freshet_ops_core::meteor::{cast, date, equal};
use freshet_ops_core::plain_form::plain_form;
use freshet_plan::{Expr, Span, Text, Value, row};

use crate::steps::{call, step};

/// The name of the step that stands for `==` between the two records of a pair.
pub const SAME: &str = "same";

#[inline]
fn is_blank(text: &str) -> bool {
    text.chars().all(char::is_whitespace)
}

/// What a measure on text sees of a value that is not null; none if that is blank.
#[inline]
pub fn text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::Text(text) => (!is_blank(text)).then(|| plain_form(text)),
        other => Some(cast::to_text(&known(other)).to_string().into()),
    }
}

/// Null for blank text and the plain form of other text, also within arrays.
#[inline]
pub fn known(value: &Value) -> Cow<'_, Value> {
    match value {
        Value::Text(text) if is_blank(text) => Cow::Owned(Value::Null),
        Value::Text(text) if let Cow::Owned(plain) = plain_form(text) => Cow::Owned(plain.into()),
        Value::Array(items) => with_items(value, items, known),
        _ => Cow::Borrowed(value),
    }
}

/// A number as its shortest text, so that `17` and `17.0` are both `'17'`; also within arrays.
pub fn numbers_as_text(value: &Value) -> Cow<'_, Value> {
    match value {
        Value::Array(items) => with_items(value, items, numbers_as_text),
        _ if value.is_number() => Cow::Owned(cast::to_text(&row::canonical(value)).into()),
        _ => Cow::Borrowed(value),
    }
}

/// A value that is equal for all that are [`same`] as this one.
pub fn untyped(value: &Value) -> Cow<'_, Value> {
    const SHORTEST_DATE: usize = "2012/6/1".len();
    // Most names and numbers are ruled out without trying each spelling of a date.
    let may_be_date = |text: &Text| {
        text.len() >= SHORTEST_DATE && matches!(text.as_bytes().last(), Some(b'0'..=b'9' | b'Z'))
    };
    match value {
        Value::Text(text) if may_be_date(text) => {
            date::of(value).map_or(Cow::Borrowed(value), |date| Cow::Owned(Value::Date(date)))
        }
        Value::Array(items) => with_items(value, items, untyped),
        _ => numbers_as_text(value),
    }
}

/// The array with each item changed. It is copied only if one does change.
fn with_items<'a>(array: &'a Value, items: &[Value], change: fn(&Value) -> Cow<'_, Value>) -> Cow<'a, Value> {
    if items.iter().all(|item| matches!(change(item), Cow::Borrowed(_))) {
        return Cow::Borrowed(array);
    }
    Cow::Owned(Value::array(items.iter().map(|item| change(item).into_owned())))
}

/// Whether two values are equal, or one is the text that spells the other. Null is the same as nothing.
#[inline(always)]
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Text(a), Value::Text(b)) => a == b,
        _ => same_of_any_type(a, b),
    }
}

fn same_of_any_type(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len()
                && a.iter().zip(b.iter()).all(|(a, b)| same(a, b) || (a.is_null() && b.is_null()))
        }
        (text @ Value::Text(_), number) | (number, text @ Value::Text(_)) if number.is_number() => {
            *numbers_as_text(number) == *text
        }
        _ => equal(a, b),
    }
}

/// The number that the text spells, with or without white space around it.
pub fn spelled_number(text: &str) -> Option<Value> {
    let text = text.trim();
    text.parse().map(Value::Int).ok().or_else(|| cast::to_double(&text.into()).ok().map(Value::from))
}

/// A call of [`known`].
pub fn known_of(value: Expr, span: &Span) -> Expr {
    call(step("known", |it| Ok(known(it[0]).into_owned())), [value], span)
}

/// A call of [`same`].
pub fn same_of(values: Vec<Expr>, span: &Span) -> Expr {
    call(step(SAME, |it| Ok(same(it[0], it[1]).into())), values, span)
}

/// What records are gathered by, so that those with the same value meet. It is null for an unknown value.
pub fn key_of(value: Expr, span: &Span) -> Expr {
    call(step("match_key", |it| Ok(untyped(&known(it[0])).into_owned())), [value], span)
}

/// What records are sorted by. Dates sort as their text does. With `several_inputs`, of which one may have numbers where
/// another has text, whole numbers in text sort as numbers.
pub fn sort_key_of(value: Expr, several_inputs: bool, span: &Span) -> Expr {
    let key = step("sort_key", move |it| {
        Ok(match &*known(it[0]) {
            date @ Value::Date(_) => cast::to_text(date).into(),
            Value::Text(text)
                if several_inputs
                    && let Ok(int) = text.parse()
                    && cast::to_text(&Value::Int(int)) == *text =>
            {
                Value::Int(int)
            }
            other => other.clone(),
        })
    });
    call(key.depending_on(several_inputs), [value], span)
}

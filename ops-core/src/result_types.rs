//! The result types of Meteor's functions, from which outputs get their columns.

use freshet_plan::types::FieldType::{self, *};
use freshet_plan::types::{Gives, Operand};
use freshet_plan::{Key, Value};

/// The table for [`freshet_plan::Package::declare_types`].
pub fn of(name: &str) -> Option<Gives> {
    let list = FieldType::list;
    Some(match name {
        "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "in_set" | "(bool)" => Bool.into(),
        "contains" | "like" | "matches" | "startsWith" | "endsWith" => Bool.into(),
        "(int)" | "length" | "indexOf" | "floor" | "ceil" | "div" => Long.into(),
        "(double)" | "quantile" | "(quantile)" | "variance" | "stddev" | "sqrt" | "exp" | "ln" | "log10"
        | "pow" => Double.into(),
        "(string)" | "concat" | "joinText" | "format" | "formatDate" | "typeOf" | "toJson" | "hash" => {
            Text.into()
        }
        "lower" | "upper" | "trim" | "camelCase" | "substring" | "replace" => Text.into(),
        "split" | "keys" => list(Text).into(),
        "addSeconds" => Date.into(),
        _ if name.starts_with("span.") => Long.into(),
        "+" => Gives::by(|it| each(&it[0].ty, &it[1].ty, sum)),
        "-" => Gives::by(|it| each(&it[0].ty, &it[1].ty, difference)),
        "*" => Gives::by(|it| each(&it[0].ty, &it[1].ty, product)),
        "/" => Gives::by(|it| each(&it[0].ty, &it[1].ty, |_, _| Double)),
        "%" => Gives::by(|it| each(&it[0].ty, &it[1].ty, number)),
        "neg" | "abs" => Gives::by(|it| each(&it[0].ty, &Long, number)),
        "sqr" => Gives::by(|it| product(&it[0].ty, &it[0].ty)),
        "round" => Gives::by(rounded),
        "median" => Gives::by(|it| median(it[0].ty.element())),
        "(median)" => Gives::by(|it| median(it[0].ty.get(&Key::Index(0)))),
        "truncate" => Gives::by(truncated),
        "(decimal)" => Gives::by(|it| decimal(&it[0].ty)),
        "(date)" | "date" => Gives::by(date),
        "addMonths" => Gives::by(|it| if it.len() == 2 { date(&it[..1]) } else { Date }),
        "addDays" => {
            Gives::by(
                |it| if it.len() == 2 && matches!(it[1].ty, Int | Long) { date(&it[..1]) } else { Date },
            )
        }
        "extract" => Gives::by(extracted),
        "[]" => Gives::by(part),
        "all" | "elements" | "(summand)" | "(total)" | "(orderable)" | "(ordered)" => Gives::first(),
        "(mean)" => Double.into(),
        "last" => Gives::by(|it| it[0].ty.element()),
        "sort" | "reverse" | "distinct" | "subtract" | "[:]" => Gives::by(move |it| list(it[0].ty.element())),
        "add" => Gives::by(move |it| list(it[0].ty.element().or(&it[2].ty))),
        "flatten" => Gives::by(move |it| list(spliced(&it[0].ty))),
        "array_concat" => Gives::by(move |it| list(it[0].ty.element().element())),
        "unionAll" => {
            Gives::by(move |it| list(it.iter().fold(Null, |all, array| all.or(&array.ty.element()))))
        }
        "values" => Gives::by(move |it| list(it[0].ty.of_values())),
        "entries" => {
            Gives::by(move |it| list(FieldType::record([("key", Text), ("value", it[0].ty.of_values())])))
        }
        "without" => Gives::by(without),
        _ => return None,
    })
}

/// The type of the elements of an array, or of a value that stands for the array of itself.
pub fn element_or_self(ty: &FieldType) -> FieldType {
    if matches!(ty, List(_) | Tuple(_) | Mixed) { ty.element() } else { ty.clone() }
}

fn spliced(array: &FieldType) -> FieldType {
    match array {
        Tuple(items) => items.iter().fold(Null, |all, item| all.or(&element_or_self(item))),
        _ => element_or_self(&array.element()),
    }
}

/// Arithmetic applies to each element of an array.
fn each(a: &FieldType, b: &FieldType, result: fn(&FieldType, &FieldType) -> FieldType) -> FieldType {
    match (a, b) {
        (Any | Mixed, _) | (_, Any | Mixed) => Any,
        (List(_) | Tuple(_), _) | (_, List(_) | Tuple(_)) => {
            FieldType::list(each(&element_or_self(a), &element_or_self(b), result))
        }
        _ => result(a, b),
    }
}

/// A double makes the result a double, also beside a decimal.
fn number(a: &FieldType, b: &FieldType) -> FieldType {
    match (a, b) {
        (Float | Double, _) | (_, Float | Double) => Double,
        _ => a.of_sum().or(&b.of_sum()),
    }
}

fn sum(a: &FieldType, b: &FieldType) -> FieldType {
    if [a, b].contains(&&Text) { Text } else { number(a, b) }
}

fn difference(a: &FieldType, b: &FieldType) -> FieldType {
    if [a, b].iter().any(|it| matches!(it, Text | Day | Date)) { Long } else { number(a, b) }
}

fn product(a: &FieldType, b: &FieldType) -> FieldType {
    if let (Scaled(a), Scaled(b)) = (a, b) { Scaled(a.saturating_add(*b)) } else { number(a, b) }
}

fn rounded(operands: &[Operand]) -> FieldType {
    let [value, places] = operands else { return Long };
    match (&value.ty, &places.constant) {
        (Decimal | Scaled(_), Some(Value::Int(places))) => {
            let places = u32::try_from(*places.max(&0)).unwrap_or(u32::MAX);
            Scaled(if let Scaled(own) = value.ty { own.min(places) } else { places })
        }
        (ty, _) => ty.of_sum(),
    }
}

/// The mean of the middle two is a double.
fn median(element: FieldType) -> FieldType {
    if element.is_number() { element.or(&Double) } else { element }
}

fn decimal(ty: &FieldType) -> FieldType {
    match ty {
        Int | Long => Scaled(0),
        Scaled(_) => ty.clone(),
        _ => Decimal,
    }
}

/// A date has no time of day if its format cannot give it one.
fn date(operands: &[Operand]) -> FieldType {
    let format = operands.get(1).and_then(Operand::text).filter(|_| operands.len() == 2);
    match operands[0].ty {
        Day => Day,
        Text | Int | Long | Null if format.is_some_and(freshet_plan::value::date::is_of_days) => Day,
        Any if format.is_some_and(freshet_plan::value::date::is_of_days) => Any,
        _ => Date,
    }
}

/// A day that starts in another zone than UTC has a time of day.
fn truncated(operands: &[Operand]) -> FieldType {
    if operands.len() == 2 && operands[1].text().is_some_and(crate::meteor::truncate::is_of_days) {
        Day
    } else {
        Date
    }
}

fn extracted(operands: &[Operand]) -> FieldType {
    let regex = operands[1].text().and_then(|source| crate::meteor::compile_regex(source, false).ok());
    let found =
        regex.map_or(Any, |regex| if regex.captures_len() > 2 { FieldType::list(Text) } else { Text });
    operands.get(2).map_or(found.clone(), |default| found.or(&default.ty))
}

fn part(operands: &[Operand]) -> FieldType {
    let (whole, key) = (&operands[0].ty, &operands[1]);
    match (whole, &key.constant) {
        // A string has no fields but those of the date that it spells.
        (Day | Date | Text, _) => Long,
        (_, Some(Value::Text(name))) => whole.field(name),
        (_, Some(Value::Int(index))) => whole.get(&Key::Index(*index)),
        // Which of several types a computed key picks is up to the rows.
        _ => Some(whole.of_values().or(&whole.element())).filter(|ty| *ty != Mixed).unwrap_or(Any),
    }
}

fn without(operands: &[Operand]) -> FieldType {
    let names: Option<Vec<_>> = operands[1..].iter().map(Operand::text).collect();
    names.map_or(Any, |names| operands[0].ty.without(|name| names.contains(&name)))
}

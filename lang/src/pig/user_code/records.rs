//! Pig's tuples as Meteor's records, and back.

use freshet_plan::{Expr, Fault, Fingerprint, Function, Member, Outcome, Span, Text, Value};

use crate::pig::types::{Field, Type};

/// What the conversions need of a type.
#[derive(Hash)]
enum Shape {
    /// Known only at run time.
    Open,
    Chararray,
    Simple,
    /// The key of each field. There are none if the fields are unknown.
    Tuple(Vec<(Text, Shape)>),
    Bag(Box<Shape>),
    Map(Box<Shape>),
}

impl Shape {
    fn of(ty: &Type) -> Shape {
        let tuple = || Shape::tuple(ty.schema().map_or(&[], |fields| fields));
        match ty {
            Type::Tuple(_) => tuple(),
            Type::Bag(..) => Shape::Bag(Box::new(tuple())),
            Type::Map(values) => Shape::Map(Box::new(Shape::of(values))),
            Type::Chararray => Shape::Chararray,
            _ if ty.is_open() => Shape::Open,
            _ => Shape::Simple,
        }
    }

    fn tuple(fields: &[Field]) -> Shape {
        Shape::Tuple(keys(fields).zip(fields).map(|(key, field)| (key, Shape::of(&field.ty))).collect())
    }

    /// The shape of a bag's tuples or a map's values.
    fn inner(&self) -> &Shape {
        if let Shape::Bag(inner) | Shape::Map(inner) = self { inner } else { &Shape::Open }
    }
}

/// Each field's name, without its `x::` where that is unambiguous; its position if it has none.
pub fn keys(fields: &[Field]) -> impl Iterator<Item = Text> {
    fn short(field: &Field) -> Option<&str> {
        field.name.as_ref()?.rsplit("::").next()
    }
    fields.iter().enumerate().map(|(position, field)| match (short(field), &field.name) {
        (Some(name), _) if fields.iter().filter(|it| short(it) == Some(name)).count() == 1 => name.into(),
        (_, Some(name)) => name.as_str().into(),
        _ => format!("${position}").into(),
    })
}

/// The record for a row of these fields.
pub fn record(fields: &[Field], span: &Span) -> Expr {
    let member = |(column, (key, field)): (usize, (Text, &Field))| {
        let value = Expr::Column(column);
        if matches!(field.ty, Type::Boolean | Type::Int | Type::Long | Type::Chararray) {
            return Member::Named(key, value);
        }
        let shape = Shape::of(&field.ty);
        let (settings, is_number) = (Fingerprint::of_value(&shape), field.ty.is_number());
        let convert = Function::new("(to Meteor)", 1..=1, "A Pig value as Meteor's", move |it| {
            to_meteor(it[0], &shape)
        });
        let convert = if is_number { convert } else { convert.makes_dates() };
        Member::Named(key, Expr::Call(convert.depending_on(settings), vec![value], span.clone()))
    };
    Expr::Object(keys(fields).zip(fields).enumerate().map(member).collect())
}

fn to_meteor(value: &Value, shape: &Shape) -> Outcome {
    let all =
        |items: &[Value]| items.iter().map(|it| to_meteor(it, shape.inner())).collect::<Result<Vec<_>, _>>();
    Ok(match (value, shape) {
        (Value::Missing, _) => Value::Null,
        (Value::Zoned(moment, _), _) => Value::Date(*moment),
        (Value::Bytes(bytes), _) => Value::Text(Text::from_utf8_lossy(bytes.clone())),
        // By its digits, so that the float 0.1 equals the 0.1 that Meteor code writes.
        (Value::Float(float), _) => {
            return to_meteor(&Value::double(float.to_string().parse().unwrap_or(f64::NAN)), shape);
        }
        (Value::Double(double, _), _) if !double.is_finite() => {
            return Err(Fault::new("Meteor has no NaN and no infinite number"));
        }
        (Value::Tuple(_), Shape::Tuple(fields)) if !fields.is_empty() => {
            let field = |(at, (key, shape)): (i64, &(Text, Shape))| {
                Ok((key.clone(), to_meteor(value.element(at), shape)?))
            };
            Value::object((0..).zip(fields).map(field).collect::<Result<Vec<_>, Fault>>()?)
        }
        (Value::Tuple(items), _) => Value::array(all(items)?),
        (Value::Array(tuples), _) => {
            let mut records = all(tuples)?;
            records.sort_by(|a, b| a.cmp(b).then_with(|| a.cmp_spelled(b)));
            Value::array(records)
        }
        (Value::Object(entries), _) => {
            let entry = |(key, value): &(Text, Value)| Ok((key.clone(), to_meteor(value, shape.inner())?));
            Value::object(entries.iter().map(entry).collect::<Result<Vec<_>, Fault>>()?)
        }
        _ => value.clone(),
    })
}

/// The tuple that the record in column 0 fills. Its simple values are still to be cast.
pub fn tuple(fields: &[Field], span: &Span) -> Expr {
    let shape = Shape::tuple(fields);
    let settings = Fingerprint::of_value(&shape);
    let convert =
        Function::new("(from Meteor)", 1..=1, "A record as a tuple", move |it| Ok(fill(it[0], &shape)));
    Expr::Call(convert.depending_on(settings), vec![Expr::Column(0)], span.clone())
}

/// A tuple, whatever the value is.
fn fill(value: &Value, shape: &Shape) -> Value {
    let fields = if let Shape::Tuple(fields) = shape { &fields[..] } else { &[] };
    let open = |value| to_pig(value, &Shape::Open);
    match value {
        Value::Object(entries) if fields.is_empty() => Value::tuple(entries.iter().map(|it| open(&it.1))),
        Value::Array(items) if fields.is_empty() => Value::tuple(items.iter().map(open)),
        _ if fields.is_empty() => Value::tuple([open(value)]),
        _ => Value::tuple((0..).zip(fields).map(|(at, (key, shape))| match value {
            Value::Object(_) => to_pig(value.field(key), shape),
            Value::Array(_) => to_pig(value.element(at), shape),
            _ if at == 0 => to_pig(value, shape),
            _ => Value::Null,
        })),
    }
}

fn to_pig(value: &Value, shape: &Shape) -> Value {
    match (value, shape) {
        (Value::Missing | Value::Null, _) => Value::Null,
        (_, Shape::Tuple(_)) => fill(value, shape),
        (Value::Array(_) | Value::Object(_), Shape::Chararray) => value.to_string().into(),
        (Value::Array(items), _) => {
            let tuple = |item: &Value| match shape {
                Shape::Bag(tuple) => fill(item, tuple),
                _ => Value::tuple([to_pig(item, &Shape::Open)]),
            };
            let mut tuples: Vec<_> = items.iter().map(tuple).collect();
            tuples.sort_by(|a, b| a.cmp(b).then_with(|| a.cmp_spelled(b)));
            Value::array(tuples)
        }
        (Value::Object(entries), _) => {
            Value::object(entries.iter().map(|(key, value)| (key.clone(), to_pig(value, shape.inner()))))
        }
        (Value::Text(text), Shape::Open) => Value::Bytes(text.as_row().clone()),
        _ => value.clone(),
    }
}

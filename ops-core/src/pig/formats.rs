//! Rows as lines of JSON, for JsonLoader and JsonStorage.
//!
//! Types are given as patterns, as in [`super::complex`].

use freshet_plan::{Fault, Function, Outcome, Row, Value, json, pig_text};

use super::{casts, printed, strict, text};

pub fn functions() -> Vec<Function> {
    vec![
        strict("(from json)", 2..=2, "The fields of a line of JSON, by position", from_json).makes_dates(),
        strict("(to json)", 2..=2, "A tuple as a line of JSON, given the names of its fields", |it| {
            let mut line = Vec::new();
            write_json(it[0], it[1], &mut line);
            Ok(Value::Bytes(Row::new(&line)))
        }),
    ]
}

fn from_json(arguments: &[&Value]) -> Outcome {
    let record = json::parse_verbatim(text(arguments[0])).unwrap_or_default();
    let mut fits = matches!(record, Value::Object(_));
    let tuple = read_json(&record, arguments[1], &mut fits);
    if fits {
        return Ok(tuple);
    }
    Err(Fault::new("a line is not JSON that fits the schema").with_example(arguments[0]).with_result(tuple))
}

/// What does not fit is null.
fn read_json(value: &Value, pattern: &Value, fits: &mut bool) -> Value {
    let converted = match (value, pattern) {
        (Value::Null, _) => Some(Value::Null),
        (Value::Object(members), Value::Tuple(types)) => {
            let untyped = Value::from("bytearray");
            let width = if types.is_empty() { members.len() } else { types.len() };
            *fits &= members.len() == width;
            Some(Value::tuple((0..width).map(|at| {
                let member = members.get(at).map_or(&Value::Null, |(_, value)| value);
                read_json(member, types.get(at).unwrap_or(&untyped), fits)
            })))
        }
        (Value::Object(members), Value::Object(ty)) => Some(Value::object(
            members.iter().map(|(key, value)| (key.clone(), read_json(value, &ty[0].1, fits))),
        )),
        (Value::Array(elements), Value::Array(ty))
            if elements.iter().all(|it| matches!(it, Value::Object(_))) =>
        {
            Some(Value::array(elements.iter().map(|element| read_json(element, &ty[0], fits))))
        }
        (Value::Object(_) | Value::Array(_), _) => None,
        (scalar, Value::Text(ty)) if ty.as_str() == "bytearray" => {
            Some(Value::Bytes(Row::new(printed(scalar).as_bytes())))
        }
        (scalar, Value::Text(ty)) => casts::convert(scalar, ty).ok(),
        _ => None,
    };
    *fits &= converted.is_some();
    converted.unwrap_or_default()
}

/// `names` has a pair for each field of a tuple or bag: its name, and the names within it.
fn write_json(value: &Value, names: &Value, out: &mut Vec<u8>) {
    let mut list = |brackets: &[u8; 2], count: usize, write: &dyn Fn(usize, &mut Vec<u8>)| {
        out.push(brackets[0]);
        for at in 0..count {
            out.extend_from_slice(if at > 0 { b"," } else { b"" });
            write(at, out);
        }
        out.push(brackets[1]);
    };
    match value {
        Value::Tuple(fields) => list(b"{}", fields.len(), &|at, out| {
            let pair = names.element(at as i64);
            json::write_string(pair.element(0).as_str().unwrap_or(&format!("val_{at}")), out);
            out.push(b':');
            write_json(&fields[at], pair.element(1), out);
        }),
        Value::Array(tuples) => list(b"[]", tuples.len(), &|at, out| write_json(&tuples[at], names, out)),
        Value::Object(entries) => list(b"{}", entries.len(), &|at, out| {
            let (key, value) = &entries[at];
            json::write_string(key, out);
            out.push(b':');
            json::write(&if value.is_null() { Value::Null } else { printed(value).into() }, out);
        }),
        Value::Missing | Value::Null | Value::Bool(_) | Value::Int(_) | Value::Text(_) => {
            json::write(value, out)
        }
        Value::Float(number) if number.is_finite() => pig_text::write(value, out),
        Value::Double(number, _) if number.is_finite() => pig_text::write(value, out),
        Value::Decimal(_) => pig_text::write(value, out),
        _ => json::write_string(&printed(value), out),
    }
}

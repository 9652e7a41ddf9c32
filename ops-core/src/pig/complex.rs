//! Conversions to tuples, bags and maps, from their text or from other such values.
//!
//! A type is given as a pattern: a value of its shape, with the name of a type for each simple value. The empty
//! tuple stands for a tuple of unknown fields.

use freshet_plan::{Function, Outcome, Row, Text, Value};

use super::uncast::unconverted;
use super::{casts, items};

pub fn functions() -> Vec<Function> {
    vec![Function::new("(complex)", 2..=2, "Casts to the tuple, bag or map type of a pattern", |it| {
        convert(it[0], it[1])
    })]
}

/// A part that does not convert is null.
pub fn convert(value: &Value, pattern: &Value) -> Outcome {
    let part = |value: &Value, pattern: &Value| convert(value, pattern).unwrap_or_default();
    let converted = match (value, pattern) {
        (_, Value::Text(type_name)) => return casts::convert(value, type_name),
        (Value::Bytes(text), _) => Reader(text).complex(pattern),
        (Value::Tuple(_), Value::Tuple(types)) if types.is_empty() => Some(value.clone()),
        (Value::Tuple(_), Value::Tuple(types)) => {
            Some(Value::tuple((0..).zip(types.iter()).map(|(at, ty)| part(value.element(at), ty).or_null())))
        }
        (Value::Array(tuples), Value::Array(ty)) => {
            Some(Value::array(tuples.iter().map(|it| part(it, &ty[0]))))
        }
        (Value::Object(entries), Value::Object(ty)) => {
            Some(Value::object(entries.iter().map(|(key, value)| (key.clone(), part(value, &ty[0].1)))))
        }
        _ => None,
    };
    let target = match pattern {
        Value::Array(_) => "bag",
        Value::Tuple(_) => "tuple",
        _ => "map",
    };
    converted.map_or_else(|| unconverted(value, target), Ok)
}

/// The text that is still to be read. Like Pig, it passes over whatever stands between brackets and commas.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// The text up to the first of the stops, and that stop. Both are consumed.
    fn until(&mut self, stops: &[u8]) -> Option<(&'a [u8], u8)> {
        self.cut(self.0.iter().position(|byte| stops.contains(byte))?)
    }

    /// As `until`, but a stop within brackets does not count.
    fn until_outside_brackets(&mut self, stops: &[u8]) -> Option<(&'a [u8], u8)> {
        let mut closers = Vec::new();
        for (at, byte) in self.0.iter().enumerate() {
            match byte {
                _ if closers.is_empty() && stops.contains(byte) => return self.cut(at),
                b'(' => closers.push(b')'),
                b'[' => closers.push(b']'),
                b'{' => closers.push(b'}'),
                b')' | b']' | b'}' if closers.pop() != Some(*byte) => return None,
                _ => {}
            }
        }
        None
    }

    fn cut(&mut self, at: usize) -> Option<(&'a [u8], u8)> {
        let (before, rest) = self.0.split_at(at);
        let (stop, after) = rest.split_first()?;
        self.0 = after;
        Some((before, *stop))
    }

    fn complex(&mut self, pattern: &Value) -> Option<Value> {
        match pattern {
            Value::Array(tuple) => self.bag(items(&tuple[0])),
            Value::Object(entry) => self.map(&entry[0].1),
            _ => self.until(b"(").and_then(|_| self.tuple(items(pattern))),
        }
    }

    /// After its `(`.
    fn tuple(&mut self, types: &[Value]) -> Option<Value> {
        let mut fields = Vec::with_capacity(types.len());
        while types.is_empty() {
            let (text, stop) = self.until_outside_brackets(b",)")?;
            fields.push(Value::Bytes(Row::new(text)));
            if stop == b')' {
                break;
            }
        }
        for (at, ty) in types.iter().enumerate() {
            let stop = if at + 1 == types.len() { b")" } else { b"," };
            let (text, _) =
                if ty.as_str().is_some() { self.until(stop)? } else { self.until_outside_brackets(stop)? };
            fields.push(field(text, ty));
        }
        Some(Value::tuple(fields))
    }

    fn bag(&mut self, types: &[Value]) -> Option<Value> {
        self.until(b"{")?;
        let mut tuples = Vec::new();
        while self.until(b"(}")?.1 == b'(' {
            tuples.push(self.tuple(types)?);
        }
        Some(Value::array(tuples))
    }

    fn map(&mut self, ty: &Value) -> Option<Value> {
        self.until(b"[")?;
        let mut entries = Vec::new();
        let mut more = !self.0.starts_with(b"]");
        while more {
            let (key, _) = self.until(b"#").filter(|(key, _)| !key.is_empty())?;
            let (text, stop) = self.until_outside_brackets(b",]")?;
            entries.push((
                Text::from_utf8_lossy(Row::new(key)),
                if text.is_empty() { Value::Null } else { field(text, ty) },
            ));
            more = stop == b',';
        }
        Some(Value::object(entries))
    }
}

fn field(text: &[u8], ty: &Value) -> Value {
    convert(&Value::Bytes(Row::new(text)), ty).unwrap_or_default()
}

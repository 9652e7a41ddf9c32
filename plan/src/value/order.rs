//! The total order of values.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::{Text, Value, number};

impl Value {
    /// The total order, refined so that only identical values are equal. Of equal values, the one with the
    /// smallest JSON text comes first.
    pub fn cmp_spelled(&self, other: &Value) -> Ordering {
        self.cmp(other).then_with(|| crate::row::spelling_of(self).cmp(&crate::row::spelling_of(other)))
    }

    fn rank(&self) -> u8 {
        match self {
            Value::Missing | Value::Null => 0,
            Value::Bool(_) => 1,
            Value::Int(_) | Value::Float(_) | Value::Double(_) | Value::Decimal(_) => 2,
            Value::Date(_) | Value::Zoned(..) => 3,
            Value::Text(_) => 4,
            Value::Bytes(_) => 5,
            Value::Array(_) => 6,
            Value::Tuple(_) => 7,
            Value::Object(_) => 8,
        }
    }

    /// An object's fields, sorted by name.
    pub fn sorted_fields(fields: &[(Text, Value)]) -> SmallVec<[&(Text, Value); 16]> {
        Value::sorted_places(fields).into_iter().map(|place| &fields[place]).collect()
    }

    /// The place of each of the [`Value::sorted_fields`].
    pub(crate) fn sorted_places(fields: &[(Text, Value)]) -> SmallVec<[usize; 16]> {
        // Most names differ in their first eight bytes.
        let start = |(place, (name, _)): (usize, &(Text, Value))| (name.as_row().prefix(), place);
        let mut starts = SmallVec::<[_; 16]>::from_iter(fields.iter().enumerate().map(start));
        starts.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| fields[a.1].0.cmp(&fields[b.1].0)));
        starts.iter().map(|(_, place)| *place).collect()
    }

    fn cmp_general(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
            (Value::Date(a) | Value::Zoned(a, _), Value::Date(b) | Value::Zoned(b, _)) => a.cmp(b),
            (Value::Bytes(a), Value::Bytes(b)) => a.cmp(b),
            (Value::Array(a), Value::Array(b)) | (Value::Tuple(a), Value::Tuple(b)) => a.cmp(b),
            (Value::Object(a), Value::Object(b)) => Value::sorted_fields(a).cmp(&Value::sorted_fields(b)),
            (a, b) if a.is_number() && b.is_number() => number::compare(a, b),
            (a, b) => a.rank().cmp(&b.rank()),
        }
    }
}

impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a.cmp(b),
            (Value::Text(a), Value::Text(b)) => a.cmp(b),
            _ => self.cmp_general(other),
        }
    }
}

impl PartialOrd for Value {
    #[inline]
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Value) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

//! Expressions work on these values. Between workers and in indexes, values travel packed; see [`crate::row`].

pub mod date;
mod digits;
pub mod number;
mod order;
mod shared;
mod values;

use std::sync::Arc;

pub use bigdecimal::BigDecimal;
pub use date::Moment;
pub use digits::Digits;
use jiff::tz::TimeZone;
pub use order::compare_directed;
pub use shared::{Filling, Shared};
pub use values::Values;

pub use crate::bytes::{Row, Text};

/// How deep arrays and objects may nest in data, and expressions in a script.
pub const MAX_NESTING: usize = 256;

/// A value of either language.
///
/// `==` and `<` are the total order: `1` equals `1.0`, field order plays no part, and missing equals null.
/// [`Value::cmp_spelled`] tells such *spellings* apart.
#[derive(Default)]
// A tag of one byte would have values copied in odd pieces, which stalls the loads that follow.
#[repr(u64)]
pub enum Value {
    /// What reading an absent field gives. A column or a tuple may hold it; an array or an object never does.
    Missing,
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f32),
    /// The digits are only a spelling, that of the text it was read from. [`Value::double`] makes a computed one.
    Double(f64, Digits),
    Decimal(Arc<BigDecimal>),
    Date(Moment),
    /// The same, seen in a zone other than UTC, which is only a spelling. [`date::in_zone`] makes one.
    Zoned(Moment, TimeZone),
    Text(Text),
    Bytes(Row),
    /// A Meteor array or a Pig bag.
    Array(Shared<Value>),
    Tuple(Shared<Value>),
    /// A Meteor object or a Pig map. Names are distinct, and in the order in which they are written.
    Object(Shared<(Text, Value)>),
}

impl Value {
    /// A double that is written with its shortest digits.
    #[inline(always)]
    pub const fn double(double: f64) -> Self {
        Value::Double(double, Digits::SHORTEST)
    }

    /// An array of the items, with null for any that is missing.
    pub fn array(items: impl IntoIterator<Item = Value>) -> Self {
        Value::Array(items.into_iter().map(Value::or_null).collect())
    }

    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Self {
        Value::Tuple(items.into_iter().collect())
    }

    /// An object of the fields, less those that are missing. A repeated name keeps its first place and its
    /// last value.
    pub fn object(fields: impl IntoIterator<Item = (Text, Value)>) -> Self {
        const FEW: usize = 32;
        let mut fields: Vec<_> = fields.into_iter().filter(|(_, value)| !value.is_missing()).collect();
        let mut places = std::collections::HashMap::new();
        let mut kept = 0;
        for next in 0..fields.len() {
            let place = if fields.len() <= FEW {
                fields[..kept].iter().position(|(name, _)| *name == fields[next].0).unwrap_or(kept)
            } else {
                *places.entry(fields[next].0.clone()).or_insert(kept)
            };
            fields.swap(place, next);
            kept += usize::from(place == kept);
        }
        fields.truncate(kept);
        Value::Object(fields.into())
    }

    /// Whether this is null or missing.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null | Value::Missing)
    }

    #[inline]
    pub fn is_missing(&self) -> bool {
        matches!(self, Value::Missing)
    }

    #[inline]
    pub fn is_number(&self) -> bool {
        matches!(self, Value::Int(_) | Value::Float(_) | Value::Double(..) | Value::Decimal(_))
    }

    /// Whether a condition with this value is met: it is not false, null or missing.
    #[inline]
    pub fn holds(&self) -> bool {
        !matches!(self, Value::Bool(false) | Value::Null | Value::Missing)
    }

    #[inline]
    pub fn or_null(self) -> Value {
        if self.is_missing() { Value::Null } else { self }
    }

    /// The field of that name; missing if it is absent or this is no object.
    #[inline]
    pub fn field(&self, name: &Text) -> &Value {
        let Value::Object(fields) = self else { return &Value::Missing };
        fields.iter().find(|(field, _)| field == name).map_or(&Value::Missing, |(_, value)| value)
    }

    /// The element of an array or tuple, from the end if negative; missing if there is none.
    #[inline]
    pub fn element(&self, index: i64) -> &Value {
        let (Value::Array(items) | Value::Tuple(items)) = self else { return &Value::Missing };
        let index = if index < 0 { index + items.len() as i64 } else { index };
        usize::try_from(index).ok().and_then(|index| items.get(index)).unwrap_or(&Value::Missing)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Value]> {
        if let Value::Array(items) = self { Some(items) } else { None }
    }

    /// Whether it is a date or holds one at any depth.
    pub fn contains_date(&self) -> bool {
        match self {
            Value::Array(items) | Value::Tuple(items) => items.iter().any(Value::contains_date),
            Value::Object(fields) => fields.iter().any(|(_, value)| value.contains_date()),
            other => matches!(other, Value::Date(_) | Value::Zoned(..)),
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Missing => "missing",
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Int(_) | Value::Float(_) | Value::Double(..) | Value::Decimal(_) => "number",
            Value::Date(_) | Value::Zoned(..) => "date",
            Value::Text(_) => "string",
            Value::Bytes(_) => "bytes",
            Value::Array(_) => "array",
            Value::Tuple(_) => "tuple",
            Value::Object(_) => "object",
        }
    }

    /// The start of the value's JSON text, short enough for a message.
    pub fn excerpt(&self) -> String {
        const CHARACTERS: usize = 60;
        let mut text = self.to_string();
        // A password is known by what follows it, so more is searched than is shown.
        text = crate::without_passwords(&text[..text.floor_char_boundary(16 * CHARACTERS)]);
        if let Some((end, _)) = text.char_indices().nth(CHARACTERS) {
            text.replace_range(end.., "…");
        }
        text
    }
}

/// The elements of an array or a tuple; none for anything else.
#[inline]
pub fn items(value: &Value) -> &[Value] {
    if let Value::Array(items) | Value::Tuple(items) = value { items } else { &[] }
}

impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Self {
        match self {
            Value::Int(int) => Value::Int(*int),
            Value::Double(double, digits) => Value::Double(*double, *digits),
            Value::Text(text) => Value::Text(text.clone()),
            _ => self.clone_other(),
        }
    }
}

impl Value {
    fn clone_other(&self) -> Self {
        match self {
            Value::Int(_) | Value::Double(..) | Value::Text(_) => self.clone(),
            Value::Missing => Value::Missing,
            Value::Null => Value::Null,
            Value::Bool(truth) => Value::Bool(*truth),
            Value::Float(float) => Value::Float(*float),
            Value::Decimal(decimal) => Value::Decimal(Arc::clone(decimal)),
            Value::Date(moment) => Value::Date(*moment),
            Value::Zoned(moment, zone) => Value::Zoned(*moment, zone.clone()),
            Value::Bytes(bytes) => Value::Bytes(bytes.clone()),
            Value::Array(items) => Value::Array(items.clone()),
            Value::Tuple(items) => Value::Tuple(items.clone()),
            Value::Object(fields) => Value::Object(fields.clone()),
        }
    }

    /// Whether dropping it would do nothing.
    #[inline(always)]
    pub(crate) fn owns_nothing(&self) -> bool {
        match self {
            Value::Missing
            | Value::Null
            | Value::Bool(_)
            | Value::Int(_)
            | Value::Float(_)
            | Value::Double(..) => true,
            Value::Text(text) => text.as_row().is_inline(),
            Value::Bytes(bytes) => bytes.is_inline(),
            _ => false,
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(value: $source) -> Self {
                Value::$variant(value.into())
            }
        }
    )*};
}

value_from!(bool => Bool, i64 => Int, f64 => double, Moment => Date, BigDecimal => Decimal, Text => Text, &str => Text, String => Text);

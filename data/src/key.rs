//! A key picks one part of a value. A list of keys is a path into nested data.

use crate::value::{Text, Value};

/// One step from a value to a part of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Field(Text),
    /// Into an array or tuple, from the end if negative.
    Index(i64),
    /// True unless the value is null. As a part of the value, it lets records be counted without being built.
    Presence,
}

impl Key {
    /// The part of the value; missing if there is none.
    #[inline]
    pub fn of<'a>(&self, value: &'a Value) -> &'a Value {
        match self {
            Key::Field(name) => value.field(name),
            Key::Index(index) => value.element(*index),
            Key::Presence if value.is_null() => &Value::Missing,
            Key::Presence => &Value::Bool(true),
        }
    }
}

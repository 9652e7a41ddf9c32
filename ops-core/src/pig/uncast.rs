//! What all casts share: the bytes of a value that is still text, and the result of a cast that fails.

use freshet_plan::{Fault, Outcome, Value};

/// The bytes of a bytearray or chararray.
#[inline]
pub fn spelling(value: &Value) -> Option<&[u8]> {
    match value {
        Value::Bytes(bytes) => Some(bytes),
        Value::Text(text) => Some(text.as_bytes()),
        _ => None,
    }
}

/// The result of a cast that has none: null, with a warning unless there was nothing to cast.
#[cold]
pub fn unconverted(value: &Value, target: &str) -> Outcome {
    if value.is_null() || spelling(value).is_some_and(<[u8]>::is_empty) {
        return Ok(Value::Null);
    }
    Err(Fault::new(format!("a value cannot be cast to {target}")).with_example(value))
}

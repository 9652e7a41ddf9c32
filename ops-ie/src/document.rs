//! Functions on documents: objects with a text and annotations.

use freshet_ops_core::meteor::argument::{array_or_empty, needs, null_for_null, text};
use freshet_plan::{Function, Outcome, Value};

use crate::annotation;
use crate::text::IndexedText;

pub const TEXT: &str = "text";
pub const ANNOTATIONS: &str = "annotations";

/// The record as a document. `user` is the operator or function that a fault blames.
pub fn of(user: &str, record: &Value) -> Outcome {
    match record {
        Value::Object(_) => Ok(record.clone()),
        Value::Text(_) => Ok(Value::object([(TEXT.into(), record.clone())])),
        _ => Err(needs(user, "a document: an object or a string", record)),
    }
}

pub fn annotations_of() -> Function {
    const NAME: &str = "annotationsOf";
    null_for_null(NAME, 2..=2, "annotationsOf(d, kind) gives the annotations of one kind", |it| {
        let (document, kind) = (of(NAME, it[0])?, text(NAME, it[1])?);
        let all = array_or_empty(NAME, document.field(&ANNOTATIONS.into()))?;
        Ok(Value::array(all.iter().filter(|item| annotation::is_of_kind(item, kind)).cloned()))
    })
}

pub fn covered_text() -> Function {
    const NAME: &str = "coveredText";
    null_for_null(NAME, 2..=2, "coveredText(d, a) gives the text under the annotation a", |it| {
        let document = of(NAME, it[0])?;
        let text = IndexedText::new(document.field(&TEXT.into()).as_str().unwrap_or_default());
        let span = annotation::span(it[1], &text).ok_or_else(|| needs(NAME, "an annotation", it[1]))?;
        Ok(text.content[span].into())
    })
}

//! The functions that scripts can call.

use freshet_ops_core::meteor::argument::{array_or_empty, needs, null_for_null, text};
use freshet_plan::operator::effects::{ANNOTATIONS, Access};
use freshet_plan::{Function, Value};

use crate::annotation::{self, field};
use crate::records::{TEXT, as_document};
use crate::text::IndexedText;

pub fn annotations_of() -> Function {
    const NAME: &str = "annotationsOf";
    null_for_null(NAME, 2..=2, "annotationsOf(d, kind) gives the annotations of one kind", |it| {
        let (document, kind) = (as_document(NAME, it[0])?, text(NAME, it[1])?);
        let all = array_or_empty(NAME, field(&document, ANNOTATIONS))?;
        Ok(Value::array(all.iter().filter(|item| annotation::is_of_kind(item, kind)).cloned()))
    })
    .accessing(Access::ReadsNamedKind)
}

pub fn covered_text() -> Function {
    const NAME: &str = "coveredText";
    null_for_null(NAME, 2..=2, "coveredText(d, a) gives the text under the annotation a", |it| {
        let document = as_document(NAME, it[0])?;
        let text = IndexedText::of(field(&document, TEXT));
        let span = annotation::span(it[1], &text).ok_or_else(|| needs(NAME, "an annotation", it[1]))?;
        Ok(text.content[span].into())
    })
    .accessing(Access::Reads(&[]))
}

//! Takes the names that `replace entity` has replaced out of the annotations that remain.

use freshet_plan::Value;

use crate::annotation::{self, MENTIONS, Offsets, field, offsets};
use crate::kinds::{ENTITY, LEMMA, STEM, TOKEN};
use crate::text::{IndexedText, lower};

/// The fields that hold a place or a label, and so never a part of the text.
const LABELS: [&str; 7] = ["kind", "start", "end", "type", "pos", "relation", "score"];

pub struct Blinding<'a> {
    /// The text after the replacements.
    pub text: IndexedText<'a>,
    /// Where the replacements stand in it, in their order.
    pub replaced: Vec<Offsets>,
    /// In lower case, the texts that were replaced and the entities that they stood for.
    pub names: Vec<String>,
}

impl Blinding<'_> {
    /// For an annotation or a mention in its new place. Over a replacement, what it says of its text is taken from the
    /// new text. A field that freshet does not know is dropped if it holds a name.
    pub fn blinded(&self, annotation: &Value) -> Value {
        let Value::Object(fields) = annotation else { return annotation.clone() };
        let covered = annotation::span(annotation, &self.text).filter(|_| self.is_touched(annotation));
        let covered = covered.map(|bytes| &self.text.content[bytes]);
        let is_relation = annotation::is_of_kind(annotation, crate::kinds::RELATION.name);
        Value::object(fields.iter().map(|(name, value)| {
            let value = match &**name {
                name if LABELS.contains(&name) => value.clone(),
                name if is_relation && MENTIONS.contains(&name) => self.blinded(field(annotation, name)),
                name if name == TOKEN.name || name == ENTITY.name => {
                    covered.map_or(value.clone(), Value::from)
                }
                name if name == STEM.name || name == LEMMA.name => {
                    covered.map_or(value.clone(), |text| (*lower(text)).into())
                }
                _ if self.holds_name(value) => Value::Missing,
                _ => value.clone(),
            };
            (name.clone(), value)
        }))
    }

    /// Whether it contains a replacement, which may be empty.
    fn is_touched(&self, annotation: &Value) -> bool {
        let Some((start, end)) = offsets(annotation) else { return false };
        let first = self.replaced.partition_point(|it| it.0 < start);
        self.replaced.get(first).is_some_and(|it| it.1 <= end)
    }

    fn holds_name(&self, value: &Value) -> bool {
        match value {
            Value::Text(text) => {
                let text = lower(text);
                let indexed = IndexedText::new(&text);
                let mut found = self.names.iter().flat_map(|name| text.match_indices(name));
                found
                    .any(|(at, name)| !indexed.is_inside_word(at) && !indexed.is_inside_word(at + name.len()))
            }
            Value::Array(items) => items.iter().any(|item| self.holds_name(item)),
            Value::Object(fields) => fields.iter().any(|(_, value)| self.holds_name(value)),
            _ => false,
        }
    }
}

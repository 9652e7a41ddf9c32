//! The annotations of one document, while an operator works on them.

use std::ops::Range;

use freshet_ops_core::meteor::argument::as_whole;
use freshet_plan::{Text, Value};

use crate::text::IndexedText;

pub struct Annotations<'a> {
    pub text: &'a IndexedText<'a>,
    items: Vec<Value>,
}

impl<'a> Annotations<'a> {
    pub fn new(text: &'a IndexedText<'a>, present: &[Value]) -> Self {
        Annotations { text, items: present.to_vec() }
    }

    pub fn has(&self, kind: &str) -> bool {
        self.items.iter().any(|item| is_of_kind(item, kind))
    }

    /// The bytes that each annotation of the kind covers.
    pub fn spans(&self, kind: &str) -> impl Iterator<Item = Range<usize>> {
        self.items.iter().filter(move |item| is_of_kind(item, kind)).filter_map(|item| span(item, self.text))
    }

    pub fn remove(&mut self, kind: &str) {
        self.items.retain(|item| !is_of_kind(item, kind));
    }

    pub fn add(&mut self, kind: &str, bytes: Range<usize>, further: &[(&str, &str)]) {
        let (start, end) = (self.text.offset(bytes.start), self.text.offset(bytes.end));
        let common = [("kind", kind.into()), ("start", start.into()), ("end", end.into())];
        let fields = common.into_iter().chain(further.iter().map(|(name, text)| (*name, Value::from(*text))));
        self.items.push(Value::Object(fields.map(|(name, value)| (name.into(), value)).collect()));
    }

    /// The array without duplicates, sorted by start, then end, then the total order.
    pub fn into_array(mut self) -> Value {
        let (start, end) = (Text::from("start"), Text::from("end"));
        self.items.sort_by(|a, b| {
            let by_span = (a.field(&start), a.field(&end)).cmp(&(b.field(&start), b.field(&end)));
            by_span.then_with(|| a.cmp_spelled(b))
        });
        self.items.dedup();
        Value::array(self.items)
    }
}

pub fn is_of_kind(annotation: &Value, kind: &str) -> bool {
    annotation.field(&"kind".into()).as_str() == Some(kind)
}

/// The bytes that the annotation covers, if it has whole offsets.
pub fn span(annotation: &Value, text: &IndexedText) -> Option<Range<usize>> {
    let offset = |name: &str| as_whole(annotation.field(&name.into()));
    Some(text.bytes(offset("start")?, offset("end")?))
}

//! Single annotations, and the order that they are kept in.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use freshet_ops_core::meteor::argument::as_whole;
use freshet_plan::operator::effects::Kind;
use freshet_plan::{Text, Value};

use crate::kinds::{RELATION, SENTENCE};
use crate::text::IndexedText;

/// A start and an end, in code points.
pub type Offsets = (i64, i64);

/// The fields of a relation that hold its two mentions.
pub const MENTIONS: [&str; 2] = ["from", "to"];

pub struct Annotation {
    /// Unless the input gave it something else than ints.
    offsets: Option<Offsets>,
    pub value: Value,
}

#[inline(always)]
fn common_fields(kind: &Kind, (start, end): Offsets) -> [(Text, Value); 3] {
    [(Kind::FIELD.into(), kind.name.into()), ("start".into(), start.into()), ("end".into(), end.into())]
}

impl Annotation {
    /// Further fields that are missing are left out.
    pub fn new<const N: usize>(kind: &Kind, offsets: Offsets, further: [(&str, Value); N]) -> Self {
        let further = further.into_iter().filter(|it| !it.1.is_missing()).map(|it| (it.0.into(), it.1));
        let fields = common_fields(kind, offsets).into_iter().chain(further);
        Annotation { offsets: Some(offsets), value: Value::Object(fields.collect()) }
    }

    pub fn sentence(text: &IndexedText, bytes: &Range<usize>) -> Self {
        let offsets = text.offsets(bytes);
        Annotation {
            offsets: Some(offsets),
            value: Value::Object(Arc::new(common_fields(&SENTENCE, offsets))),
        }
    }

    /// One with a single further field, named as its kind. There is one for each token, so it must be quick.
    #[inline(always)]
    pub fn of_token(kind: &Kind, offsets: Offsets, value: Value) -> Self {
        let [name, start, end] = common_fields(kind, offsets);
        let fields = Arc::new([name, start, end, (kind.name.into(), value)]);
        Annotation { offsets: Some(offsets), value: Value::Object(fields) }
    }

    #[inline]
    fn order(&self, other: &Annotation) -> Ordering {
        let span = |it: &Annotation| ["start", "end"].map(|name| field(&it.value, name).clone());
        match (self.offsets, other.offsets) {
            (Some(own), Some(others)) => own.cmp(&others),
            _ => span(self).cmp(&span(other)),
        }
        .then_with(|| self.value.cmp_spelled(&other.value))
    }
}

impl From<Value> for Annotation {
    fn from(value: Value) -> Self {
        let offsets = match (field(&value, "start"), field(&value, "end")) {
            (Value::Int(start), Value::Int(end)) => Some((*start, *end)),
            _ => None,
        };
        Annotation { offsets, value }
    }
}

/// The array of all parts without duplicates, sorted by start, then end, then the total order.
pub fn into_array(parts: impl IntoIterator<Item = Vec<Annotation>>) -> Value {
    let sorted = parts.into_iter().filter(|part| !part.is_empty()).map(|mut part| {
        if !part.is_sorted_by(|a, b| a.order(b).is_le()) {
            part.sort_by(Annotation::order);
        }
        part
    });
    let mut all = sorted.reduce(merged).unwrap_or_default();
    all.dedup_by(|a, b| a.offsets.zip(b.offsets).is_none_or(|(a, b)| a == b) && a.value == b.value);
    Value::Array(all.into_iter().map(|annotation| annotation.value).collect())
}

pub fn tidied(annotations: impl IntoIterator<Item = Value>) -> Value {
    into_array([annotations.into_iter().map(Annotation::from).collect()])
}

fn merged(left: Vec<Annotation>, right: Vec<Annotation>) -> Vec<Annotation> {
    let mut all = Vec::with_capacity(left.len() + right.len());
    let mut right = right.into_iter();
    for next in left {
        let before = right.as_slice().iter().take_while(|it| it.order(&next).is_lt()).count();
        all.extend(right.by_ref().take(before));
        all.push(next);
    }
    all.extend(right);
    all
}

#[inline]
pub fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    object.field(&name.into())
}

#[inline]
pub fn is_of_kind(annotation: &Value, kind: &str) -> bool {
    field(annotation, Kind::FIELD).as_str() == Some(kind)
}

/// The annotation's offsets, if they are whole numbers.
pub fn offsets(annotation: &Value) -> Option<Offsets> {
    Some((as_whole(field(annotation, "start"))?, as_whole(field(annotation, "end"))?))
}

/// The bytes that the annotation covers.
pub fn span(annotation: &Value, text: &IndexedText) -> Option<Range<usize>> {
    offsets(annotation).map(|(start, end)| text.bytes(start, end))
}

/// The object with these fields set, each in its old place if it had one. Anything else stays as it is.
pub fn with_fields(object: &Value, new: impl IntoIterator<Item = (Text, Value)>) -> Value {
    match object {
        Value::Object(fields) => Value::object(fields.iter().cloned().chain(new)),
        other => other.clone(),
    }
}

pub fn with_offsets(annotation: &Value, (start, end): Offsets) -> Value {
    with_fields(annotation, [("start".into(), start.into()), ("end".into(), end.into())])
}

/// The annotation further along the text, with the mentions of a relation.
pub fn shifted(annotation: &Value, by: i64) -> Value {
    let shift = |part: &Value| match offsets(part).filter(|_| by != 0) {
        Some((start, end)) => with_offsets(part, (start.saturating_add(by), end.saturating_add(by))),
        None => part.clone(),
    };
    if is_of_kind(annotation, RELATION.name) {
        with_fields(&shift(annotation), MENTIONS.map(|name| (name.into(), shift(field(annotation, name)))))
    } else {
        shift(annotation)
    }
}

/// From left to right, the candidate that starts first (then the longest, then the one with the smallest `name`),
/// less those that overlap it.
pub fn without_overlaps<T>(
    mut candidates: Vec<(Range<usize>, T)>,
    name: impl Fn(&T) -> &Value,
) -> Vec<(Range<usize>, T)> {
    candidates.sort_by(|(a, of_a), (b, of_b)| {
        (a.start, b.end).cmp(&(b.start, a.end)).then_with(|| name(of_a).cmp_spelled(name(of_b)))
    });
    candidates.dedup_by(|later, taken| later.0.start < taken.0.end);
    candidates
}

/// A score as it is written: to four places.
pub fn rounded(score: f64) -> f64 {
    // Adding zero turns -0 into 0.
    (score * 1e4).round() / 1e4 + 0.0
}

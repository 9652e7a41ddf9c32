//! Single annotations, and the order that they are kept in.

use std::cmp::Ordering;
use std::ops::Range;

use freshet_ops_core::meteor::argument::as_whole;
use freshet_plan::operator::effects::Kind;
use freshet_plan::value::Filling;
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

/// The fields that all annotations have, with room for so many more.
#[inline(always)]
fn common_fields(kind: &Kind, (start, end): Offsets, more: usize) -> Filling<(Text, Value)> {
    let mut fields = Filling::with_room(3 + more);
    fields.push((Kind::FIELD.into(), kind.name.into()));
    fields.push(("start".into(), start.into()));
    fields.push(("end".into(), end.into()));
    fields
}

impl Annotation {
    /// Further fields that are missing are left out.
    pub fn new<const N: usize>(kind: &Kind, offsets: Offsets, further: [(&str, Value); N]) -> Self {
        let mut fields = common_fields(kind, offsets, N);
        for (name, value) in further.into_iter().filter(|it| !it.1.is_missing()) {
            fields.push((name.into(), value));
        }
        Annotation { offsets: Some(offsets), value: Value::Object(fields.finish()) }
    }

    pub fn sentence(text: &IndexedText, bytes: &Range<usize>) -> Self {
        Annotation::new(&SENTENCE, text.offsets(bytes), [])
    }

    /// One with a single further field, named as its kind. There is one for each token, so it must be quick.
    #[inline(always)]
    pub fn of_token(kind: &Kind, offsets: Offsets, value: Value) -> Self {
        let mut fields = common_fields(kind, offsets, 1);
        fields.push((kind.name.into(), value));
        Annotation { offsets: Some(offsets), value: Value::Object(fields.finish()) }
    }

    /// By start, then end, then the total order.
    #[inline(always)]
    fn order(&self, other: &Annotation) -> Ordering {
        match (&self.offsets, &other.offsets) {
            (Some(own), Some(others)) if own.0 < others.0 => Ordering::Less,
            _ => self.order_in_full(other),
        }
    }

    #[inline(never)]
    fn order_in_full(&self, other: &Annotation) -> Ordering {
        let span = |it: &Annotation| ["start", "end"].map(|name| field(&it.value, name).clone());
        match (self.offsets, other.offsets) {
            (Some(own), Some(others)) => own.cmp(&others),
            _ => span(self).cmp(&span(other)),
        }
        .then_with(|| self.value.cmp(&other.value))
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

/// The sorted array of all parts, without duplicates. Parts are mostly in order already, and one is far the longest.
pub fn into_array(parts: impl IntoIterator<Item = Vec<Annotation>>) -> Value {
    let mut parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    for part in &mut parts {
        if (1..part.len()).any(|at| part[at - 1].order(&part[at]).is_ge()) {
            part.sort_by(|a, b| a.order(b).then_with(|| a.value.cmp_spelled(&b.value)));
            part.dedup_by(|a, b| b.order(a).is_eq());
        }
    }
    parts.sort_by_key(Vec::len);
    let longest = parts.pop().unwrap_or_default();
    let others = parts.into_iter().fold(Vec::new(), |few, many| {
        if few.is_empty() {
            return many;
        }
        let mut all = Vec::with_capacity(few.len() + many.len());
        merge(few, many, |it| all.push(it));
        all
    });
    let mut all = Filling::with_room(others.len() + longest.len());
    merge(others, longest, |it| all.push(it.value.or_null()));
    Value::Array(all.finish())
}

pub fn tidied(annotations: impl IntoIterator<Item = Value>) -> Value {
    into_array([annotations.into_iter().map(Annotation::from).collect()])
}

#[inline(always)]
fn merge(few: Vec<Annotation>, many: Vec<Annotation>, mut keep: impl FnMut(Annotation)) {
    let mut many = many.into_iter();
    for mut next in few {
        while many.as_slice().first().is_some_and(|it| it.order(&next).is_lt()) {
            keep(many.next().expect("it was seen"));
        }
        if many.as_slice().first().is_some_and(|it| next.order(it).is_eq())
            && let Some(equal) = many.next()
            && equal.value.cmp_spelled(&next.value).is_lt()
        {
            next = equal;
        }
        keep(next);
    }
    many.for_each(keep);
}

#[inline(always)]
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn annotations() -> impl Strategy<Value = Value> {
        let number = || prop::sample::select(vec![0.into(), 1.into(), 1.0.into(), 2.into(), Value::Missing]);
        [number(), number(), number()]
            .prop_map(|values| Value::object(["start", "end", "n"].map(Text::from).into_iter().zip(values)))
    }

    proptest! {
        #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn merging_parts_equals_sorting_all(parts in prop::collection::vec(prop::collection::vec(annotations(), 0..9), 0..5)) {
            let mut all = parts.concat();
            let span = |it: &Value| (field(it, "start").clone(), field(it, "end").clone());
            all.sort_by(|a, b| span(a).cmp(&span(b)).then_with(|| a.cmp_spelled(b)));
            all.dedup();
            let merged = into_array(parts.into_iter().map(|part| part.into_iter().map(Annotation::from).collect()));
            prop_assert_eq!(merged.to_string(), Value::array(all).to_string());
        }
    }
}

//! Carries out the replacements in one document, and keeps its annotations on the text that they covered.

use std::collections::BTreeMap;

use freshet_ops_core::meteor::argument::needs;
use freshet_plan::operator::effects::Kind;
use freshet_plan::{Outcome, Value};

use crate::annotation::{
    self, MENTIONS, Offsets, field, is_of_kind, offsets, with_fields, with_offsets, without_overlaps,
};
use crate::blinding::Blinding;
use crate::kinds::{ENTITY, RELATION};
use crate::relations::mention;
use crate::text::{IndexedText, lower};

/// The replaced parts of a text in their order, each with how far all that follows it moves.
#[derive(Default)]
struct Shifts(Vec<(Offsets, i64)>);

impl Shifts {
    /// Where an offset is now; nowhere if it was inside a replaced part.
    fn moved(&self, offset: i64) -> Option<i64> {
        let (before, after) = self.0.split_at(self.0.partition_point(|((_, end), _)| *end <= offset));
        let is_inside = after.first().is_some_and(|((start, _), _)| *start < offset);
        (!is_inside).then(|| offset.saturating_add(before.last().map_or(0, |it| it.1)))
    }

    /// The annotation in its new place, unless it overlaps a replaced part without containing it, or ends up empty.
    fn follow(&self, annotation: &Value) -> Option<Value> {
        let Some(old) = offsets(annotation) else { return Some(annotation.clone()) };
        let new = (self.moved(old.0)?, self.moved(old.1)?);
        if new == old {
            Some(annotation.clone())
        } else {
            (new.0 < new.1).then(|| with_offsets(annotation, new))
        }
    }
}

/// A tuple of the new text and the new annotations. Each selection is a tuple of an annotation and its replacement.
pub fn apply(old_text: &Value, annotations: &[Value], selections: &[Value], kind: &Kind) -> Outcome {
    let text = IndexedText::of(old_text);
    let placed = selections.iter().filter_map(|it| Some((annotation::span(it.element(0), &text)?, it)));
    let (mut new_text, mut done, mut shifts) = (String::new(), 0, Shifts::default());
    let (mut replaced, mut names) = (Vec::new(), Vec::new());
    let mut changed = BTreeMap::<(Option<Offsets>, &Value), Option<Value>>::new();
    for (bytes, selection) in without_overlaps(placed.collect(), |it| field(it.element(0), kind.name)) {
        let old = selection.element(0);
        let new = match selection.element(1) {
            Value::Null | Value::Missing => None,
            Value::Object(fields) => Some(with_fields(old, fields.iter().cloned())),
            Value::Text(word) => {
                new_text.extend([&text.content[done..bytes.start], word]);
                let (start, end) = text.offsets(&bytes);
                let earlier = shifts.0.last().map_or(0, |it| it.1);
                let length = word.chars().count() as i64;
                shifts.0.push(((start, end), earlier + length - (end - start)));
                if *kind == ENTITY {
                    replaced.push((start + earlier, start + earlier + length));
                    let spellings = [Some(&text.content[bytes.clone()]), field(old, ENTITY.name).as_str()];
                    let gone = spellings.into_iter().flatten().filter(|it| !it.is_empty() && *it != &**word);
                    names.extend(gone.map(|name| lower(name).into_owned()));
                }
                done = bytes.end;
                Some(with_fields(old, [(kind.name.into(), word.clone().into())]))
            }
            other => return Err(needs("with", "a string, an object or null", other)),
        };
        changed.insert((offsets(old), old), new);
    }
    new_text += &text.content[done..];

    let now = |old: &Value| match changed.get(&(offsets(old), old)) {
        Some(new) => shifts.follow(new.as_ref()?),
        None => shifts.follow(old),
    };
    let (relations, others): (Vec<_>, Vec<_>) =
        annotations.iter().partition(|it| is_of_kind(it, RELATION.name));
    let entities =
        changed.keys().map(|it| it.1).filter(|it| !relations.is_empty() && is_of_kind(it, ENTITY.name));
    let mentions: BTreeMap<_, _> =
        entities.map(|old| (mention(old), now(old).as_ref().map(mention))).collect();
    let relations = relations.into_iter().filter_map(|relation| {
        let [from, to] = MENTIONS.map(|name| {
            let old = field(relation, name);
            match mentions.get(old) {
                Some(new) => Some((name.into(), new.clone()?)),
                None => Some((name.into(), shifts.follow(old)?)),
            }
        });
        Some(with_fields(&now(relation)?, [from?, to?]))
    });
    let remaining = others.iter().filter_map(|it| now(it)).chain(relations);
    let annotations = if replaced.is_empty() {
        annotation::tidied(remaining)
    } else {
        let blinding = Blinding { text: IndexedText::new(&new_text), replaced, names };
        annotation::tidied(remaining.map(|it| blinding.blinded(&it)))
    };
    let new_text = if old_text.as_str().is_some() { new_text.into() } else { old_text.clone() };
    Ok(Value::tuple([new_text, annotations]))
}

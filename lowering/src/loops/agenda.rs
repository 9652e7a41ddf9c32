//! Holds updates until a later round of the same epoch, in memory or on disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use freshet_storage::{Budget, Layer, LayerBuilder, Merge, Sorter, Stack, Update};

use super::stage::Round;

/// Says what an update is held for.
pub type Tag = u16;

pub struct Agenda {
    /// Each key follows its round and its tag.
    held: Stack,
    added: Sorter,
    /// For each round of the outer loops that was added to, the first round of the innermost.
    firsts: BTreeMap<Round, u64>,
    key: Vec<u8>,
    budget: Arc<Budget>,
}

fn bytes_of(round: &[u64]) -> impl Iterator<Item = u8> {
    round.iter().flat_map(|number| number.to_be_bytes())
}

impl Agenda {
    pub fn new(budget: &Arc<Budget>) -> Agenda {
        let (held, firsts, key) = Default::default();
        Agenda { held, added: Sorter::new(budget), firsts, key, budget: Arc::clone(budget) }
    }

    pub fn add(&mut self, round: &[u64], tag: Tag, update: Update) {
        self.key.clear();
        self.key.extend(bytes_of(round).chain(tag.to_be_bytes()));
        self.key.extend_from_slice(update.key);
        self.added.push(&self.key, update.value, update.copies);
        let (innermost, outer) = round.split_last().expect("there is a loop");
        match self.firsts.get_mut(outer) {
            Some(first) => *first = (*first).min(*innermost),
            None => _ = self.firsts.insert(outer.to_vec(), *innermost),
        }
    }

    /// Gives the updates of this round, by their tag. It adds enough rounds to `wanted` that it is asked in each that has any.
    pub fn take(&mut self, round: &[u64], wanted: &mut Vec<Round>) -> Vec<(Tag, Layer)> {
        if !self.firsts.is_empty() {
            wanted.extend(
                std::mem::take(&mut self.firsts)
                    .into_iter()
                    .map(|(outer, first)| [outer, vec![first]].concat()),
            );
            self.held.extend(self.added.take_layer(), &self.budget);
        }
        let (now, mut builders) = (Vec::from_iter(bytes_of(round)), Vec::<(Tag, LayerBuilder)>::new());
        let mut updates = Merge::starting_at(self.held.layers(), &now);
        loop {
            let Some(update) = updates.next_update() else {
                self.held = Stack::default();
                break;
            };
            let (when, rest) = update.key.split_at(now.len());
            if when != now {
                let next = Vec::from_iter(when.as_chunks().0.iter().map(|bytes| u64::from_be_bytes(*bytes)));
                wanted.extend(Some(next).filter(|next| next[..round.len() - 1] == round[..round.len() - 1]));
                break;
            }
            let (tag, key) = rest
                .split_first_chunk()
                .map(|(tag, key)| (Tag::from_be_bytes(*tag), key))
                .expect("a key has a tag");
            if builders.last().is_none_or(|(last, _)| *last != tag) {
                builders.push((tag, LayerBuilder::new(&self.budget)));
            }
            builders.last_mut().expect("there is one for the tag").1.push(Update { key, ..update });
        }
        builders.into_iter().filter_map(|(tag, builder)| Some((tag, builder.done()?))).collect()
    }

    /// Drops what is left of an epoch that is over.
    pub fn clear(&mut self) {
        self.held = Stack::default();
    }
}

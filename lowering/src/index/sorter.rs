//! Sorts and consolidates updates.
//!
//! Comparing long rows follows a pointer each time. So this sorts plain integers, each twelve bytes of an update
//! and its number, and reads the next twelve bytes only of those that tie.

use super::{Update, Updates};

const PAGE: usize = 1 << 14;
const WINDOW: usize = 12;
/// Updates that are fetched into the cache together.
const BLOCK: usize = 128;
/// Fewer ties than this are settled by comparing whole updates.
const FEW: usize = 4;

/// Holds updates in pages, so that growing never copies them.
#[derive(Default)]
pub struct Sorter {
    pages: Vec<Vec<Update>>,
}

impl Sorter {
    pub fn add(&mut self, updates: &mut Updates) {
        let mut updates = updates.0.drain(..);
        while updates.len() > 0 {
            if self.pages.last().is_none_or(|page| page.len() == PAGE) {
                self.pages.push(Vec::with_capacity(if self.pages.is_empty() { 0 } else { PAGE }));
            }
            let page = self.pages.last_mut().expect("there is a page");
            page.extend(updates.by_ref().take(PAGE - page.len()));
        }
    }

    /// Gives one update for each key and value whose copies do not cancel, in order, and starts afresh.
    pub fn drain(&mut self, mut emit: impl FnMut(Update)) {
        let count = self.pages.iter().map(Vec::len).sum::<usize>();
        let count = u32::try_from(count).expect("a worker holds fewer than 2^32 updates of one collection");
        let mut entries: Vec<u128> = (0..count).map(u128::from).collect();
        self.sort(&mut entries);

        let mut pending = Update::default();
        for block in entries.chunks(BLOCK) {
            self.prefetch(block);
            for &entry in block {
                let number = entry as u32 as usize;
                let update = std::mem::take(&mut self.pages[number / PAGE][number % PAGE]);
                if entry >> 32 == REPEATS {
                    pending.copies = pending.copies.wrapping_add(update.copies);
                } else if pending.copies != 0 {
                    emit(std::mem::replace(&mut pending, update));
                } else {
                    pending = update;
                }
            }
        }
        if pending.copies != 0 {
            emit(pending);
        }
        self.pages.clear();
    }

    /// Leaves each entry with the number of an update, and `REPEATS` if that equals the one before.
    fn sort(&self, all: &mut [u128]) {
        let mut unsettled = vec![(all, 0)];
        while let Some((entries, depth)) = unsettled.pop() {
            let mut longest = 0;
            for block in entries.chunks_mut(BLOCK) {
                self.prefetch(block);
                for entry in block {
                    let update = self.get(*entry);
                    longest = longest.max(update.key.len() + update.value.len());
                    *entry = window(update, depth) | u128::from(*entry as u32);
                }
            }
            entries.sort_unstable();
            for ties in entries.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
                if ties.len() >= FEW && longest > depth + WINDOW {
                    unsettled.push((ties, depth + WINDOW));
                } else {
                    self.settle(ties);
                }
            }
        }
    }

    fn prefetch(&self, entries: &[u128]) {
        entries.iter().for_each(|entry| _ = std::hint::black_box(self.get(*entry).copies));
        for update in entries.iter().map(|entry| self.get(*entry)) {
            update.key.prefetch();
            update.value.prefetch();
        }
    }

    #[inline]
    fn settle(&self, ties: &mut [u128]) {
        let content = |entry: u128| (&self.get(entry).key, &self.get(entry).value);
        ties.sort_unstable_by(|a, b| content(*a).cmp(&content(*b)));
        for index in 0..ties.len() {
            let repeats = index > 0 && content(ties[index - 1]) == content(ties[index]);
            ties[index] = if repeats { REPEATS << 32 } else { 0 } | u128::from(ties[index] as u32);
        }
    }

    #[inline]
    fn get(&self, entry: u128) -> &Update {
        let number = entry as u32 as usize;
        &self.pages[number / PAGE][number % PAGE]
    }
}

const REPEATS: u128 = 1;

/// The bytes of key and value from `depth` on, padded with zeros, in the top twelve bytes.
#[inline]
fn window(update: &Update, depth: usize) -> u128 {
    let bytes = match update.key.len().checked_sub(depth) {
        Some(WINDOW..) => update.key.word_at(depth),
        Some(in_key) => update.key.word_at(depth) | update.value.word_at(0) >> (8 * in_key),
        None => update.value.word_at(depth - update.key.len()),
    };
    bytes >> 32 << 32
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use freshet_plan::Row;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn it_agrees_with_a_sorted_map(
            updates in prop::collection::vec(("a{0,30}[ab]\\.", "\\x00{0,30}[\\x00x]?", -1_i64..3), 0..300),
        ) {
            let (mut packed, mut expected) = (Updates::default(), BTreeMap::<_, i64>::new());
            for (key, value, copies) in updates {
                let (key, value) = (Row::new(key.as_bytes()), Row::new(value.as_bytes()));
                packed.push(key.clone(), value.clone(), copies);
                *expected.entry((key, value)).or_default() += copies;
            }
            expected.retain(|_, copies| *copies != 0);
            let (mut sorter, mut sorted) = (Sorter::default(), Vec::new());
            sorter.add(&mut packed);
            sorter.drain(|update| sorted.push(((update.key, update.value), update.copies)));
            prop_assert_eq!(sorted, Vec::from_iter(expected));
        }
    }
}

//! Turns updates in any order into layers, however many they are.
//!
//! Updates pile up in memory. If the budget runs out, the pile is sorted and written to disk, and a new one begins.

mod sort;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};

use freshet_data::lock;
use sort::Pile;

use crate::budget::{Budget, Spillable};
use crate::layer::{Layer, LayerBuilder};
use crate::merge::Merge;
use crate::updates::{PAGE_BYTES, Updates};

/// So many spilled layers of one size are merged into one, since each that is read needs a block of memory.
const MOST_ALIKE: usize = 32;

pub struct Sorter {
    buffer: Arc<Buffer>,
    /// Single updates, until they are worth a lock.
    pushed: Updates,
}

/// Another thread may spill it.
struct Buffer {
    budget: Arc<Budget>,
    /// Those of the pile. They only change under the lock.
    bytes: AtomicUsize,
    is_emptied: AtomicBool,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    pile: Pile,
    /// By how often their updates have been merged.
    spilled: Vec<Vec<Layer>>,
}

impl Sorter {
    pub fn new(budget: &Arc<Budget>) -> Self {
        let (bytes, is_emptied, contents) = Default::default();
        let buffer = Arc::new(Buffer { budget: Arc::clone(budget), bytes, is_emptied, contents });
        budget.enrol(Arc::<Buffer>::downgrade(&buffer));
        Sorter { buffer, pushed: Updates::default() }
    }

    /// Takes all the updates.
    pub fn add(&mut self, updates: &mut Updates) {
        self.buffer.add(updates);
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8], copies: i64) {
        self.pushed.push(key, value, copies);
        if self.pushed.bytes().len() >= PAGE_BYTES / 2 {
            self.buffer.add(&mut self.pushed);
        }
    }

    /// Gives layers whose sum is that of all updates so far, and starts afresh.
    pub fn take_layers(&mut self) -> Vec<Layer> {
        self.buffer.add(&mut self.pushed);
        let (Buffer { budget, .. }, contents) = (&*self.buffer, &mut *lock(&self.buffer.contents));
        let builder = if contents.spilled.is_empty() {
            LayerBuilder::new(budget)
        } else {
            LayerBuilder::spilling(budget)
        };
        let last = self.buffer.sorted(&mut contents.pile, builder);
        contents.spilled.drain(..).flatten().chain(last).collect()
    }

    /// The same as one layer, unless all updates cancel.
    pub fn take_layer(&mut self) -> Option<Layer> {
        Merge::sum_of(self.take_layers(), &self.buffer.budget)
    }
}

impl Buffer {
    fn add(&self, updates: &mut Updates) {
        let bytes = updates.bytes().len();
        if bytes > 0 {
            let mut contents = lock(&self.contents);
            contents.pile.add(updates);
            self.bytes.fetch_add(bytes, Relaxed);
            drop(contents);
            self.budget.grow(self, bytes);
        }
    }

    fn sorted(&self, pile: &mut Pile, mut builder: LayerBuilder) -> Option<Layer> {
        let free = |bytes| {
            self.bytes.fetch_sub(bytes, Relaxed);
            self.budget.shrink(bytes);
        };
        self.is_emptied.store(true, Relaxed);
        std::mem::take(pile).sort(&self.budget, &mut builder, &free);
        self.is_emptied.store(false, Relaxed);
        builder.done()
    }
}

impl Spillable for Buffer {
    fn size(&self) -> (usize, bool) {
        (self.bytes.load(Relaxed), self.is_emptied.load(Relaxed))
    }

    fn spill(&self) {
        let Contents { pile, spilled } = &mut *lock(&self.contents);
        let (mut next, mut level) = (self.sorted(pile, LayerBuilder::spilling(&self.budget)), 0);
        while let Some(layer) = next.take() {
            spilled.resize_with(spilled.len().max(level + 1), Vec::new);
            spilled[level].push(layer);
            if spilled[level].len() == MOST_ALIKE {
                let alike = std::mem::take(&mut spilled[level]);
                next = Merge::of(&alike).into_layer(LayerBuilder::spilling(&self.budget));
            }
            level += 1;
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.budget.shrink(*self.bytes.get_mut());
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    type Entry = (Vec<u8>, Vec<u8>);

    fn sum(layers: &[Layer]) -> Vec<(Entry, i64)> {
        let mut merge = Merge::of(layers);
        std::iter::from_fn(|| merge.next_update().map(|it| ((it.key.to_vec(), it.value.to_vec()), it.copies)))
            .collect()
    }

    proptest! {
        #![proptest_config(crate::seeded(150))]

        /// A long ballast fills enough pages for several buckets.
        #[test]
        fn it_agrees_with_a_sorted_map_under_any_budget(
            updates in prop::collection::vec(("(a{0,30}|a{20}|b)[ab]\\.", "\\x00{0,30}[\\x00x]?", -1_i64..3), 0..300),
            ballast in prop::sample::select(vec![0, 100, 3000, PAGE_BYTES]),
            bytes in crate::budgets(),
            as_one: bool,
        ) {
            let (mut sorter, mut packed) = (Sorter::new(&Budget::new(Some(bytes), None)), Updates::default());
            let mut expected = BTreeMap::new();
            for (key, value, copies) in updates {
                let (key, value) = (key.into_bytes(), [value.into_bytes(), vec![0; ballast]].concat());
                packed.push_with(|out| out.extend_from_slice(&key), |out| out.extend_from_slice(&value), copies);
                if copies == 0 {
                    sorter.add(&mut packed);
                }
                *expected.entry((key, value)).or_default() += copies;
            }
            expected.retain(|_, copies: &mut i64| *copies != 0);
            sorter.add(&mut packed);
            let layers = if as_one { Vec::from_iter(sorter.take_layer()) } else { sorter.take_layers() };
            prop_assert!(sum(&layers) == Vec::from_iter(expected));
        }
    }

    #[test]
    fn equal_updates_that_fill_many_pages_add_up() {
        let mut sorter = Sorter::new(&Budget::new(Some(1 << 30), None));
        (0..3000).for_each(|number| sorter.push(&[(number % 500 / 499) as u8], &[7; 2000], 1));
        let copies = sum(&sorter.take_layers()).into_iter().map(|(_, copies)| copies);
        assert_eq!(Vec::from_iter(copies), [2994, 6]);
    }

    #[test]
    fn a_sorter_that_rests_gives_way_to_one_that_is_filled() {
        let budget = Budget::new(Some(1 << 20), None);
        let [mut resting, mut busy] = [(); 2].map(|()| Sorter::new(&budget));
        for (sorter, count) in [(&mut resting, 600_u16), (&mut busy, 200)] {
            (0..count).for_each(|number| sorter.push(&number.to_be_bytes(), &[0; 1000], 1));
        }
        assert!(resting.buffer.size().0 == 0 && busy.buffer.size().0 > 180_000);
        assert_eq!([resting, busy].map(|mut it| sum(&it.take_layers()).len()), [600, 200]);
    }
}

//! The batches of an arrangement: sorted updates in flat pages.
//!
//! Differential's own batches hold each key and value by itself, which costs an allocation for a long one and a cache
//! miss to read it. They also hold times. These need none: epochs run in lock step, so a layer is read whole or not at all.

use std::sync::Arc;

use differential_dataflow::trace::implementations::spine_fueled::{Merger, SpineBatch};
use freshet_plan::Row;
use timely::progress::frontier::AntichainRef;

use super::Update;
use super::sorter::PAGE_BYTES;
use super::updates::{Record, head, put_header};
use crate::parcel::Epoch;

/// In the start of an update: its key is that of the update before.
const SAME_KEY: u16 = PAGE_BYTES as u16;

/// One sorted, immutable part of a trace. Cloning it is cheap.
#[derive(Clone, Default)]
pub struct Layer {
    pages: Arc<[Page]>,
    len: usize,
}

/// It is never empty.
#[derive(Default)]
struct Page {
    bytes: Vec<u8>,
    starts: Vec<u16>,
}

impl Page {
    #[inline(always)]
    fn record(&self, start: u16) -> Record {
        Record::at(&self.bytes, usize::from(start & !SAME_KEY))
    }

    fn is_below(&self, start: u16, bound: (&[u8], &[u8])) -> bool {
        let update = self.record(start).of(&self.bytes);
        (update.key, update.value) < bound
    }
}

/// Where an update lies in its layer. It fits in [`Address::BITS`].
#[derive(Clone, Copy)]
pub struct Address(pub u64);

impl Address {
    pub const BITS: u32 = 44;
}

impl Layer {
    pub fn cursor(&self) -> LayerCursor {
        let mut cursor = LayerCursor { layer: self.clone(), page: 0, index: 0, record: Record::default() };
        cursor.load();
        cursor
    }

    pub fn key_count(&self) -> usize {
        self.pages.iter().flat_map(|page| &page.starts).filter(|start| *start & SAME_KEY == 0).count()
    }

    /// Keys that cut it into parts of about `bytes` each.
    pub fn keys_every(&self, bytes: usize) -> impl Iterator<Item = Row> {
        let firsts = self.pages.iter().step_by(bytes / PAGE_BYTES).skip(1);
        firsts.map(|page| Row::new(page.record(0).of(&page.bytes).key))
    }

    #[inline(always)]
    pub fn updates(&self) -> impl Iterator<Item = Update<'_>> {
        self.updates_from(Address(0))
    }

    /// The updates from that one on.
    #[inline(always)]
    pub fn updates_from(&self, Address(address): Address) -> impl Iterator<Item = Update<'_>> {
        let (mut page, mut start) = (address as usize / PAGE_BYTES, address as usize % PAGE_BYTES);
        std::iter::from_fn(move || {
            let bytes = &self.pages.get(page)?.bytes;
            let record = Record::at(bytes, start);
            (page, start) = if record.end == bytes.len() { (page + 1, 0) } else { (page, record.end) };
            Some(record.of(bytes))
        })
    }

    /// Brings an update into the cache. In a loop that does nothing else, the waits overlap.
    #[inline(always)]
    pub fn prefetch(&self, Address(address): Address) {
        let (bytes, start) =
            (&self.pages[address as usize / PAGE_BYTES].bytes, address as usize % PAGE_BYTES);
        std::hint::black_box(bytes[start] | bytes[(start + 24).min(bytes.len() - 1)]);
    }
}

/// Takes updates in ascending order.
#[derive(Default)]
pub struct LayerBuilder {
    full: Vec<Page>,
    open: Page,
    last: Record,
    len: usize,
}

impl LayerBuilder {
    #[inline(always)]
    pub fn push(&mut self, Update { key, value, copies }: Update) {
        const LONGEST_HEADER: usize = 20;
        let has_same_key =
            self.len > 0 && self.open.bytes[self.last.key_start..self.last.value_start] == *key;
        if self.open.bytes.len() + LONGEST_HEADER + key.len() + value.len() > PAGE_BYTES && self.len > 0 {
            let starts = Vec::with_capacity(self.open.starts.len() * 9 / 8);
            let next = Page { bytes: Vec::with_capacity(PAGE_BYTES), starts };
            self.full.push(std::mem::replace(&mut self.open, next));
        }
        let Page { bytes, starts } = &mut self.open;
        starts.push(bytes.len() as u16 | if has_same_key { SAME_KEY } else { 0 });
        put_header(copies, key.len(), value.len(), bytes);
        (self.last.key_start, self.last.value_start) = (bytes.len(), bytes.len() + key.len());
        bytes.extend_from_slice(key);
        if !value.is_empty() {
            bytes.extend_from_slice(value);
        }
        self.len += 1;
    }

    pub fn done(mut self) -> Option<Layer> {
        self.full.push(self.open);
        (self.len > 0).then(|| Layer { pages: self.full.into(), len: self.len })
    }
}

/// A place in a layer, or its end.
pub struct LayerCursor {
    layer: Layer,
    page: usize,
    index: usize,
    record: Record,
}

impl LayerCursor {
    #[inline(always)]
    fn load(&mut self) {
        if let Some(page) = self.layer.pages.get(self.page) {
            self.record = page.record(page.starts[self.index]);
        }
    }

    #[inline(always)]
    pub fn update(&self) -> Option<Update<'_>> {
        Some(self.record.of(&self.layer.pages.get(self.page)?.bytes))
    }

    /// The [`head`] of the key, if there is an update here.
    #[inline(always)]
    pub fn head(&self) -> Option<u128> {
        let Record { key_start, value_start, .. } = self.record;
        Some(head(&self.layer.pages.get(self.page)?.bytes[key_start..], value_start - key_start))
    }

    /// Whether there is an update here, with the key of the one before.
    #[inline(always)]
    pub fn continues_key(&self) -> bool {
        self.layer.pages.get(self.page).is_some_and(|page| page.starts[self.index] & SAME_KEY != 0)
    }

    pub fn address(&self) -> Address {
        let start = self.layer.pages[self.page].starts[self.index] & !SAME_KEY;
        Address((self.page * PAGE_BYTES) as u64 + u64::from(start))
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.index += 1;
        if self.index == self.layer.pages[self.page].starts.len() {
            (self.page, self.index) = (self.page + 1, 0);
        }
        self.load();
    }

    /// Moves forward to the first update that is not below this one.
    pub fn seek(&mut self, key: &[u8], value: &[u8]) {
        if self.update().is_none_or(|update| (update.key, update.value) >= (key, value)) {
            return;
        }
        let pages = &self.layer.pages;
        let passed = gallop(&pages[self.page + 1..], |page| page.is_below(0, (key, value)));
        if passed > 0 {
            (self.page, self.index) = (self.page + passed, 0);
        }
        let page = &pages[self.page];
        self.index += gallop(&page.starts[self.index + 1..], |start| page.is_below(*start, (key, value)));
        self.advance();
    }

    pub fn rewind(&mut self) {
        (self.page, self.index) = (0, 0);
        self.load();
    }
}

/// As `partition_point`, but quicker the nearer that is to the start.
#[inline]
fn gallop<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let mut reach = 1;
    while items.get(reach - 1).is_some_and(&is_before) {
        reach *= 2;
    }
    reach / 2 + items[reach / 2..items.len().min(reach - 1)].partition_point(is_before)
}

impl SpineBatch for Layer {
    type Time = Epoch;
    type Merger = LayerMerger;

    fn len(&self) -> usize {
        self.len
    }
}

pub struct LayerMerger {
    cursors: [LayerCursor; 2],
    merged: LayerBuilder,
}

impl Merger<Layer> for LayerMerger {
    fn new(older: &Layer, newer: &Layer, _: AntichainRef<Epoch>) -> Self {
        LayerMerger { cursors: [older.cursor(), newer.cursor()], merged: LayerBuilder::default() }
    }

    fn work(&mut self, _: &Layer, _: &Layer, fuel: &mut isize) {
        while *fuel > 0 {
            let heads = self.cursors.each_ref().map(LayerCursor::update);
            let Some(least) = heads.into_iter().flatten().min_by_key(|it| (it.key, it.value)) else { return };
            let taken = heads.map(|head| head.filter(|it| (it.key, it.value) == (least.key, least.value)));
            let copies = taken.iter().flatten().fold(0_i64, |sum, it| sum.wrapping_add(it.copies));
            if copies != 0 {
                self.merged.push(Update { copies, ..least });
            }
            let taken = taken.map(|update| update.is_some());
            self.cursors.iter_mut().zip(taken).filter(|it| it.1).for_each(|(cursor, _)| cursor.advance());
            *fuel -= 1;
        }
    }

    fn done(self) -> Option<Layer> {
        self.merged.done()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    type Entries = BTreeMap<(String, String), i64>;

    /// Long values, so that there are several pages.
    fn entries() -> impl Strategy<Value = Entries> {
        let value = ("[ab]{0,2}", 0..3_usize).prop_map(|(start, long)| start + &"x".repeat(long * 3000));
        prop::collection::btree_map(("[a-c]{0,2}", value), prop::sample::select(vec![-1, 1, 300]), 1..120)
    }

    fn layer(entries: &Entries) -> Layer {
        let mut builder = LayerBuilder::default();
        for ((key, value), &copies) in entries {
            builder.push(Update { key: key.as_bytes(), value: value.as_bytes(), copies });
        }
        builder.done().unwrap()
    }

    fn entry(update: Update) -> ((String, String), i64) {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        ((text(update.key), text(update.value)), update.copies)
    }

    proptest! {
        #![proptest_config(crate::seeded(60))]

        #[test]
        fn seeks_find_the_first_update_not_below(
            entries in entries(),
            targets in prop::collection::btree_set(("[a-d]{0,2}", "[a-c]{0,2}"), 1..20),
        ) {
            let mut cursor = layer(&entries).cursor();
            for target in targets {
                cursor.seek(target.0.as_bytes(), target.1.as_bytes());
                let want = entries.range(&target..).next().map(|(entry, copies)| (entry.clone(), *copies));
                let before = entries.range(..target).next_back().map(|((key, _), _)| key);
                prop_assert_eq!(cursor.continues_key(), want.as_ref().is_some_and(|it| Some(&it.0.0) == before));
                prop_assert!(cursor.update().map(entry) == want);
            }
        }

        #[test]
        fn merging_adds_copies_and_drops_what_cancels(mut older in entries(), newer in entries()) {
            let layers = [layer(&older), layer(&newer)];
            let (mut merger, mut fuel) = (LayerMerger::new(&layers[0], &layers[1], AntichainRef::new(&[])), 0);
            while fuel == 0 {
                fuel = 7;
                merger.work(&layers[0], &layers[1], &mut fuel);
            }
            newer.into_iter().for_each(|(entry, copies)| *older.entry(entry).or_default() += copies);
            older.retain(|_, copies| *copies != 0);
            prop_assert!(merger.done().unwrap_or_default().updates().map(entry).eq(older));
        }
    }
}

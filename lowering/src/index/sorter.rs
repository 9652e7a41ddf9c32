//! Sorts and consolidates updates.
//!
//! Many updates are first dealt into buckets between sampled borders, so that each bucket is sorted within the cache.
//! There plain integers are sorted, each twelve bytes of an update and its number, and the next twelve bytes are read
//! only of those that tie.

use std::ops::Range;

use super::updates::{Record, append, head};
use super::{Layer, LayerBuilder, Update, Updates};

/// Pages are all of one size, so that those of each stage reuse the memory of the stage before.
pub const PAGE_BYTES: usize = 1 << 15;
const PAGES_PER_BUCKET: usize = 4;
/// More buckets than this cannot all be written to within the cache.
const MOST_BUCKETS: usize = 1 << 10;
const WINDOW: usize = 12;
/// Fewer ties than this are settled by comparing whole updates.
const FEW: usize = 4;
/// Marks the entry of an update that equals the one before.
const REPEATS: u128 = 1 << 32;

#[derive(Default)]
pub struct Sorter {
    pages: Pages,
}

/// Whole updates. Only a page of one long update is larger than [`PAGE_BYTES`].
#[derive(Clone, Default)]
struct Pages {
    full: Vec<Vec<u8>>,
    open: Vec<u8>,
}

impl Pages {
    #[inline(always)]
    fn push(&mut self, from: &[u8], update: Range<usize>) {
        if self.open.len() + update.len() > PAGE_BYTES && !self.open.is_empty() {
            self.full.push(std::mem::replace(&mut self.open, Vec::with_capacity(PAGE_BYTES)));
        }
        append(from, update, &mut self.open);
    }

    fn into_all(mut self) -> Vec<Vec<u8>> {
        self.full.extend(Some(self.open).filter(|page| !page.is_empty()));
        self.full
    }
}

impl Sorter {
    pub fn add(&mut self, updates: &mut Updates) {
        let (bytes, mut start) = (&updates.bytes, 0);
        if self.pages.open.len() + bytes.len() <= PAGE_BYTES {
            self.pages.push(bytes, 0..bytes.len());
        } else {
            for record in Record::all_in(bytes) {
                self.pages.push(bytes, std::mem::replace(&mut start, record.end)..record.end);
            }
        }
        updates.bytes.clear();
        updates.count = 0;
    }

    /// What [`Sorter::drain`] gives, if anything.
    pub fn take_layer(&mut self) -> Option<Layer> {
        let mut builder = LayerBuilder::default();
        self.drain(|update| builder.push(update));
        builder.done()
    }

    /// Gives one update for each key and value whose copies do not cancel, in order, and starts afresh.
    pub fn drain(&mut self, mut emit: impl FnMut(Update)) {
        let pages = std::mem::take(&mut self.pages).into_all();
        let (borders, mut bucket) = (Borders::sampled(&pages), Bucket::default());
        for (number, pages) in borders.deal(pages).into_iter().enumerate() {
            bucket.sort(pages, borders.shared_in(number));
            for equal in bucket.entries.chunk_by(|_, next| next & REPEATS != 0) {
                let records = equal.iter().map(|entry| &bucket.records[*entry as u32 as usize]);
                let copies = records.fold(0_i64, |sum, record| sum.wrapping_add(record.copies));
                if copies != 0 {
                    emit(Update { copies, ..bucket.records[equal[0] as u32 as usize].of(&bucket.bytes) });
                }
            }
        }
    }
}

/// The contents at which the buckets after the first start.
struct Borders {
    contents: Vec<Vec<u8>>,
    /// How many first bytes they all share, and the sixteen bytes after those. The words are filled up to a power of two.
    shared: usize,
    words: Vec<u128>,
}

impl Borders {
    fn sampled(pages: &[Vec<u8>]) -> Borders {
        let mut samples = Vec::from_iter(pages.iter().map(|page| &page[Record::at(page, 0).content()]));
        samples.sort_unstable();
        let step = PAGES_PER_BUCKET.max(pages.len().div_ceil(MOST_BUCKETS));
        let mut contents = Vec::from_iter(samples.iter().step_by(step).skip(1).map(|it| it.to_vec()));
        contents.dedup();
        let shared = contents.first().zip(contents.last()).map_or(0, |(first, last)| shared_len(first, last));
        let mut words = Vec::from_iter(contents.iter().map(|content| word(content, shared..content.len())));
        words.resize((words.len() + 1).next_power_of_two(), u128::MAX);
        Borders { contents, shared, words }
    }

    fn deal(&self, pages: Vec<Vec<u8>>) -> Vec<Vec<Vec<u8>>> {
        if self.contents.is_empty() {
            return vec![pages];
        }
        let mut buckets = vec![Pages::default(); self.contents.len() + 1];
        buckets.iter_mut().for_each(|bucket| bucket.open.reserve(PAGE_BYTES));
        let mut searches = Vec::new();
        for page in pages {
            let start = |it: Record| (word(&page, it.key_start + self.shared..it.end), 0, it.content());
            searches.extend(Record::all_in(&page).map(start));
            // The binary searches advance side by side, so that none waits for its own loads or branches.
            for step in (0..self.words.len().ilog2()).rev().map(|level| 1 << level) {
                for (word, below, _) in &mut searches {
                    *below += step * usize::from(self.words[*below + step - 1] < *word);
                }
            }
            let mut start = 0;
            for (word, below, content) in searches.drain(..) {
                let update = std::mem::replace(&mut start, content.end)..content.end;
                buckets[self.bucket_of(&page[content], word, below)].push(&page, update);
            }
        }
        buckets.into_iter().map(Pages::into_all).collect()
    }

    /// `below` is the number of words that are below the content's.
    #[inline(always)]
    fn bucket_of(&self, content: &[u8], word: u128, below: usize) -> usize {
        let first = &self.contents[0];
        if self.shared > 0 && !content.starts_with(&first[..self.shared]) {
            return if *content < **first { 0 } else { self.contents.len() };
        }
        if self.words[below] != word {
            return below;
        }
        let tied = self.words[below..self.contents.len()].partition_point(|border| *border == word);
        below + self.contents[below..][..tied].partition_point(|border| **border <= *content)
    }

    /// How many first bytes all updates of a bucket share.
    fn shared_in(&self, bucket: usize) -> usize {
        let lower = bucket.checked_sub(1).map(|border| &self.contents[border]);
        lower.zip(self.contents.get(bucket)).map_or(0, |(lower, upper)| shared_len(lower, upper))
    }
}

fn shared_len(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// The [`head`] of a range, which may be empty or reversed.
#[inline(always)]
fn word(bytes: &[u8], range: Range<usize>) -> u128 {
    head(&bytes[range.start.min(range.end)..], range.len())
}

#[derive(Default)]
struct Bucket {
    bytes: Vec<u8>,
    records: Vec<Record>,
    /// Once sorted, the number of each record, and `REPEATS` if it equals the one before.
    entries: Vec<u128>,
}

impl Bucket {
    fn sort(&mut self, pages: Vec<Vec<u8>>, shared: usize) {
        let Bucket { bytes, records, entries } = self;
        bytes.clear();
        pages.into_iter().for_each(|page| bytes.extend_from_slice(&page));
        records.clear();
        records.extend(Record::all_in(bytes));
        let count = u32::try_from(records.len()).expect("a bucket holds fewer than 2^32 updates");
        entries.clear();
        entries.extend((0..count).map(u128::from));

        let content = |entry: u128| records[entry as u32 as usize].content();
        let mut unsettled = vec![(&mut entries[..], shared)];
        while let Some((entries, depth)) = unsettled.pop() {
            let mut longest = 0;
            for entry in entries.iter_mut() {
                let range = content(*entry);
                longest = longest.max(range.len());
                *entry = word(bytes, range.start + depth..range.end) >> 32 << 32 | u128::from(*entry as u32);
            }
            entries.sort_unstable();
            for ties in entries.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
                match ties {
                    [only] => *only = u128::from(*only as u32),
                    // They can differ only in how many zeros they end with.
                    _ if longest <= depth + WINDOW => settle(ties, |entry| content(entry).len()),
                    _ if ties.len() >= FEW => unsettled.push((ties, depth + WINDOW)),
                    _ => settle(ties, |entry| &bytes[content(entry)]),
                }
            }
        }
    }
}

#[inline]
fn settle<T: Ord>(ties: &mut [u128], content: impl Fn(u128) -> T) {
    ties.sort_unstable_by_key(|entry| content(*entry));
    for index in 0..ties.len() {
        let repeats = index > 0 && content(ties[index - 1]) == content(ties[index]);
        ties[index] = if repeats { REPEATS } else { 0 } | u128::from(ties[index] as u32);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(120))]

        /// A long ballast fills enough pages for several buckets.
        #[test]
        fn it_agrees_with_a_sorted_map(
            updates in prop::collection::vec(("(a{0,30}|a{20}|b)[ab]\\.", "\\x00{0,30}[\\x00x]?", -1_i64..3), 0..300),
            ballast in prop::sample::select(vec![0, 100, 3000, PAGE_BYTES]),
        ) {
            let (mut sorter, mut packed, mut expected) = (Sorter::default(), Updates::default(), BTreeMap::new());
            for (key, value, copies) in updates {
                let (key, value) = (key.into_bytes(), [value.into_bytes(), vec![0; ballast]].concat());
                packed.push_with(|out| out.extend_from_slice(&key), |out| out.extend_from_slice(&value), copies);
                if copies == 0 {
                    sorter.add(&mut packed);
                }
                *expected.entry((key, value)).or_default() += copies;
            }
            expected.retain(|_, copies: &mut i64| *copies != 0);
            let mut sorted = Vec::new();
            sorter.add(&mut packed);
            sorter.drain(|update| sorted.push(((update.key.to_vec(), update.value.to_vec()), update.copies)));
            prop_assert!(sorted == Vec::from_iter(expected));
        }
    }
}

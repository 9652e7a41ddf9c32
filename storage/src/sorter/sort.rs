//! Sorts updates in memory, and adds up those that are equal.
//!
//! Many updates are first dealt into buckets between sampled borders, so that each bucket is sorted within the cache.
//! There plain integers are sorted, each twelve bytes of an update and its number, and the next twelve bytes are read
//! only of those that tie.

use std::ops::Range;
use std::sync::Arc;

use crate::budget::Budget;
use crate::layer::LayerBuilder;
use crate::merge::Merge;
use crate::updates::{PAGE_BYTES, Record, Update, Updates, append, head};

const PAGES_PER_BUCKET: usize = 4;
/// More buckets than this cannot all be written to within the cache.
const MOST_BUCKETS: usize = 1 << 10;
const WINDOW: usize = 12;
/// Fewer ties than this are settled by comparing whole updates.
const FEW: usize = 4;
/// Marks the entry of an update that equals the one before.
const REPEATS: u128 = 1 << 32;

/// Whole updates. Only a page of one long update is larger than [`PAGE_BYTES`].
#[derive(Clone, Default)]
pub struct Pile {
    full: Vec<Vec<u8>>,
    open: Vec<u8>,
}

impl Pile {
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

    pub fn add(&mut self, updates: &mut Updates) {
        let (bytes, mut start) = (updates.bytes(), 0);
        if self.open.len() + bytes.len() <= PAGE_BYTES {
            self.push(bytes, 0..bytes.len());
        } else {
            for record in Record::all_in(bytes) {
                self.push(bytes, std::mem::replace(&mut start, record.end)..record.end);
            }
        }
        updates.clear();
    }

    /// Gives `sorted` one update for each key and value whose copies do not cancel, and tells `free` of the bytes that it is
    /// through with.
    pub fn sort(self, budget: &Arc<Budget>, sorted: &mut LayerBuilder, free: &dyn Fn(usize)) {
        let pages = self.into_all();
        let most_pages = 8 * pages_per_bucket(&pages);
        let (borders, mut bucket) = (Borders::sampled(&pages), Bucket::default());
        for (number, mut pages) in borders.deal(pages).into_iter().enumerate() {
            // No border can part equal updates, and sorting takes several times their memory. So many go slice by slice.
            let mut slices = Vec::new();
            while pages.len() > most_pages || (!slices.is_empty() && !pages.is_empty()) {
                let mut slice = LayerBuilder::new(budget);
                bucket
                    .sort(pages.split_off(pages.len().saturating_sub(most_pages)), borders.shared_in(number));
                free(bucket.pour_into(&mut slice));
                slices.push(slice.done());
            }
            if slices.is_empty() {
                bucket.sort(pages, borders.shared_in(number));
                free(bucket.pour_into(sorted));
            } else {
                Merge::of(&Vec::from_iter(slices.into_iter().flatten())).pour_into(sorted);
            }
        }
    }
}

fn pages_per_bucket(pages: &[Vec<u8>]) -> usize {
    PAGES_PER_BUCKET.max(pages.len().div_ceil(MOST_BUCKETS))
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
        let step = pages_per_bucket(pages);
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
        let mut buckets = vec![Pile::default(); self.contents.len() + 1];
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
        buckets.into_iter().map(Pile::into_all).collect()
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
    /// Hands on the sorted updates, and gives the bytes that they had.
    fn pour_into(&self, builder: &mut LayerBuilder) -> usize {
        for equal in self.entries.chunk_by(|_, next| next & REPEATS != 0) {
            let records = equal.iter().map(|entry| &self.records[*entry as u32 as usize]);
            let copies = records.fold(0_i64, |sum, record| sum.wrapping_add(record.copies));
            if copies != 0 {
                builder.push(Update { copies, ..self.records[equal[0] as u32 as usize].of(&self.bytes) });
            }
        }
        self.bytes.len()
    }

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

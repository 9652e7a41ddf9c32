//! Cancels the rows of the chunks that vanished against those of the chunks that came, so that an edit of one
//! row sends one row through the dataflow and not its whole chunk.
//!
//! Most such rows are in the same order on both sides, so the two are first walked side by side. What that leaves is
//! cancelled by hash.

use freshet_plan::RunError;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use xxhash_rust::xxh3::xxh3_64;

use crate::feed::{Work, rows_in};
use crate::store::{Extent, Store};
use crate::{parallel, varint};

/// About how much of both sides is walked at once.
const STRETCH_BYTES: u64 = 1 << 21;
/// What is left is dealt into parts of about this size, so that each part's table stays in cache.
const PART_BYTES: usize = 1 << 18;
const MOST_PARTS: usize = 1024;

/// Distinct rows and their copies, of which none is zero.
#[derive(Default)]
struct Tally<'a>(HashTable<(&'a [u8], i64)>);

impl<'a> Tally<'a> {
    fn add(&mut self, row: &'a [u8], copies: i64) {
        match self.0.entry(xxh3_64(row), |known| known.0 == row, |known| xxh3_64(known.0)) {
            Entry::Occupied(entry) if entry.get().1 == -copies => _ = entry.remove(),
            entry => entry.or_insert((row, 0)).get_mut().1 += copies,
        }
    }

    fn copies_of(&self, row: &[u8]) -> i64 {
        self.0.find(xxh3_64(row), |known| known.0 == row).map_or(0, |known| known.1)
    }

    fn packed(self) -> (Vec<u8>, Vec<i64>) {
        let mut block = Vec::new();
        let copies = self
            .0
            .into_iter()
            .inspect(|(row, _)| varint::put_bytes(row, &mut block))
            .map(|it| it.1)
            .collect();
        (block, copies)
    }
}

/// What is left of the rows that were lost and of those that were gained.
pub fn cancel(store: &Store, sides: [&[Extent]; 2], threads: usize) -> Result<Vec<Work>, RunError> {
    let bytes: u64 = sides.into_iter().flatten().map(Extent::bytes).sum();
    let count = bytes.div_ceil(STRETCH_BYTES).max(1) as usize;
    let [lost, gained] = sides.map(|extents| stretches(extents, count));
    let left =
        parallel::map(threads, &Vec::from_iter(lost.into_iter().zip(gained)), |_, (lost, gained), _| {
            let [lost, gained] = [read(store, lost)?, read(store, gained)?];
            Ok(walk(&lost, &gained).packed())
        })?;

    let parts = (left.iter().map(|(block, _)| block.len()).sum::<usize>() / PART_BYTES).clamp(1, MOST_PARTS);
    let dealt = parallel::map(threads, &left, |stretch, _, _| {
        let (mut rows, (block, copies)) = (vec![Vec::new(); parts], &left[stretch]);
        for (row, copies) in rows_in(block).zip(copies) {
            rows[(((xxh3_64(row) >> 24) & 0xffff) as usize * parts) >> 16].push((row, *copies));
        }
        Ok(rows)
    })?;
    parallel::map(threads, &Vec::from_iter(0..parts), |_, &part, _| {
        let mut tally = Tally::default();
        dealt.iter().flat_map(|rows| &rows[part]).for_each(|(row, copies)| tally.add(row, *copies));
        let (block, copies) = tally.packed();
        Ok(Work::Packed(block, copies))
    })
}

/// So many runs of extents of about equal size.
fn stretches(extents: &[Extent], count: usize) -> Vec<Vec<&Extent>> {
    let (mut stretches, mut passed) = (vec![Vec::new(); count], 0);
    let stretch_bytes = extents.iter().map(Extent::bytes).sum::<u64>() / count as u64 + 1;
    for extent in extents {
        stretches[((passed + extent.bytes() / 2) / stretch_bytes) as usize].push(extent);
        passed += extent.bytes();
    }
    stretches
}

fn read(store: &Store, extents: &[&Extent]) -> Result<Vec<u8>, RunError> {
    let mut rows = Vec::with_capacity(extents.iter().map(|extent| extent.bytes() as usize).sum());
    for extent in extents {
        extent.read(store, |block| {
            rows.extend_from_slice(block);
            Ok(())
        })?;
    }
    Ok(rows)
}

/// Where the two sides differ, one whose row the other has passed already catches up.
fn walk<'a>(lost: &'a [u8], gained: &'a [u8]) -> Tally<'a> {
    let (mut tally, mut lost, mut gained) =
        (Tally::default(), rows_in(lost).peekable(), rows_in(gained).peekable());
    while let (Some(&old), Some(&new)) = (lost.peek(), gained.peek()) {
        if old == new {
            lost.next();
            gained.next();
            continue;
        }
        let (is_old_behind, is_new_behind) = (tally.copies_of(old) > 0, tally.copies_of(new) < 0);
        if is_old_behind || !is_new_behind {
            tally.add(old, -1);
            lost.next();
        }
        if !is_old_behind {
            tally.add(new, 1);
            gained.next();
        }
    }
    lost.for_each(|row| tally.add(row, -1));
    gained.for_each(|row| tally.add(row, 1));
    tally
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn a_walk_leaves_the_difference(sides in prop::array::uniform2(prop::collection::vec("[a-c]{0,2}", 0..30))) {
            let (mut blocks, mut expected) = ([Vec::new(), Vec::new()], BTreeMap::new());
            for ((rows, block), copies) in sides.iter().zip(&mut blocks).zip([-1, 1]) {
                rows.iter().for_each(|row| varint::put_bytes(row.as_bytes(), block));
                rows.iter().for_each(|row| *expected.entry(row.as_bytes()).or_insert(0) += copies);
            }
            expected.retain(|_, copies| *copies != 0);
            prop_assert_eq!(BTreeMap::from_iter(walk(&blocks[0], &blocks[1]).0), expected);
        }
    }
}

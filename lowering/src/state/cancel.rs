//! Cancels the rows of the chunks that vanished against those of the chunks that came, so that an edit of one
//! row sends one row through the dataflow and not its whole chunk.

use freshet_plan::RunError;
use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

use crate::feed::{Work, rows_in};
use crate::store::{Extent, Store};
use crate::{parallel, varint};

/// Rows are dealt into parts of about this size, so that each part's table stays in cache.
const PART_BYTES: u64 = 1 << 18;
const MOST_PARTS: u64 = 1024;

/// What is left of the extents, each with the copies of its rows.
pub fn cancel(store: &Store, extents: &[(Extent, i64)], threads: usize) -> Result<Vec<Work>, RunError> {
    let bytes: u64 = extents.iter().map(|(extent, _)| extent.bytes()).sum();
    let parts = (bytes / PART_BYTES).clamp(1, MOST_PARTS) as usize;
    let groups: Vec<_> = extents.chunks(extents.len().div_ceil(4 * threads).max(1)).collect();
    // For each group of extents and each part, the rows lost and the rows gained.
    let dealt = parallel::map(threads, &groups, |_, group, _| {
        let mut blocks = vec![[Vec::new(), Vec::new()]; parts];
        for (extent, copies) in *group {
            extent.read(store, |block| {
                for row in rows_in(block) {
                    let part = (((xxh3_64(row) >> 24) & 0xffff) as usize * parts) >> 16;
                    varint::put_bytes(row, &mut blocks[part][usize::from(*copies > 0)]);
                }
                Ok(())
            })?;
        }
        Ok(blocks)
    })?;
    parallel::map(threads, &Vec::from_iter(0..parts), |_, &part, _| {
        let mut table = HashTable::<(&[u8], i64)>::with_capacity(1 << 13);
        for (block, copies) in dealt.iter().flat_map(|blocks| blocks[part].iter().zip([-1, 1])) {
            for row in rows_in(block) {
                let entry = table.entry(xxh3_64(row), |known| known.0 == row, |known| xxh3_64(known.0));
                entry.or_insert((row, 0)).get_mut().1 += copies;
            }
        }
        let (mut block, mut counts) = (Vec::new(), Vec::new());
        for (row, copies) in table.into_iter().filter(|(_, copies)| *copies != 0) {
            varint::put_bytes(row, &mut block);
            counts.push(copies);
        }
        Ok(Work::Packed(block, counts))
    })
}

//! Fills a block of a log with packed rows, each after its length.

use freshet_plan::{Batch, Value, row};

use freshet_storage::varint;

pub struct Block {
    /// It only grows. What follows the rows is left over from earlier ones.
    room: Vec<u8>,
    len: usize,
    spare: Vec<u8>,
}

impl Block {
    pub fn with_capacity(bytes: usize) -> Self {
        Block { room: Vec::with_capacity(bytes), len: 0, spare: Vec::new() }
    }

    pub fn rows(&self) -> &[u8] {
        &self.room[..self.len]
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub fn add(&mut self, batch: &Batch) {
        let mut end = self.len;
        for index in 0..batch.len() {
            let start = end;
            end += 1;
            for value in batch.row(index) {
                let room = self.room.get_mut(end..).and_then(<[u8]>::first_chunk_mut);
                end += room
                    .and_then(|room| row::pack_short(value, room))
                    .unwrap_or_else(|| self.put(value, end));
            }
            match (self.room.get_mut(start), end - start - 1) {
                (Some(prefix), len @ ..0x80) => *prefix = len as u8,
                (_, len) => end = self.put_length(start, len),
            }
        }
        self.len = end;
    }

    /// Packs any value at this place, and gives its length.
    #[inline(never)]
    fn put(&mut self, value: &Value, at: usize) -> usize {
        self.spare.clear();
        row::pack(value, &mut self.spare);
        let end = at + self.spare.len();
        self.reach(end);
        self.room[at..end].copy_from_slice(&self.spare);
        self.spare.len()
    }

    /// Puts any length in place of the byte at `start`, and gives the end of the row that follows.
    #[inline(never)]
    fn put_length(&mut self, start: usize, len: usize) -> usize {
        self.spare.clear();
        varint::put(len as u64, &mut self.spare);
        let row = start + self.spare.len();
        self.reach(row + len);
        self.room.copy_within(start + 1..start + 1 + len, row);
        self.room[start..row].copy_from_slice(&self.spare);
        row + len
    }

    fn reach(&mut self, end: usize) {
        /// So that short values find room for a while.
        const AHEAD: usize = 4 << 10;
        if self.room.len() < end + row::SHORT {
            self.room.resize(end + AHEAD, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn rows_are_packed_as_one_by_one(
            width in 0..4_usize,
            values in prop::collection::vec(prop_oneof![
                Just(Value::Null),
                any::<i64>().prop_map(Value::Int),
                "[a\\x00]{0,1}a{0,17}|a{100,900}".prop_map(Value::from),
            ], 0..120),
        ) {
            let rows = values.len() / width.max(1);
            let batch = Batch::new((0..width).map(|at| values[at * rows..][..rows].to_vec().into()).collect(), rows);
            let (mut block, mut expected) = (Block::with_capacity(0), Vec::new());
            for index in 0..rows {
                varint::put_with_length(&mut expected, |out| batch.row(index).for_each(|it| row::pack(it, out)));
            }
            for copies in [1, 2] {
                block.clear();
                (0..copies).for_each(|_| block.add(&batch));
                prop_assert_eq!(block.rows(), expected.repeat(copies));
            }
        }
    }
}

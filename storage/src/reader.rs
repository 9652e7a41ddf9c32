//! Reads the layers of an index as one, by key, and tells what each key held before a change and after it.

use crate::layer::{Cursor, Layer};
use crate::updates::{are_equal, compare};

struct Lane {
    cursor: Cursor,
    /// Whether the layer is part of the change.
    is_fresh: bool,
}

impl Lane {
    /// The value here, and its copies before and after the change.
    #[inline(always)]
    fn value(&self) -> Option<(&[u8], [i64; 2])> {
        self.cursor.update().map(|it| (it.value, [if self.is_fresh { 0 } else { it.copies }, it.copies]))
    }

    #[inline(always)]
    fn changed_key(&self) -> Option<&[u8]> {
        if self.is_fresh { Some(self.cursor.update()?.key) } else { None }
    }
}

/// Visits keys in ascending order, and the values of each in ascending order.
pub struct Reader {
    lanes: Vec<Lane>,
    key: Vec<u8>,
    /// The lanes that have further values of the current key.
    here: Vec<usize>,
}

impl Reader {
    /// Reads what the index held before this epoch, and the change to it.
    pub fn new<'a>(earlier: impl IntoIterator<Item = &'a Layer>, fresh: &[Layer]) -> Self {
        let earlier = earlier.into_iter().map(|layer| Lane { cursor: layer.cursor(), is_fresh: false });
        let fresh = fresh.iter().map(|layer| {
            let mut cursor = layer.cursor();
            cursor.seek(&[], &[]);
            Lane { cursor, is_fresh: true }
        });
        Reader { lanes: earlier.chain(fresh).collect(), key: Vec::new(), here: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        &self.key
    }

    /// Moves to the next key that the change touches.
    #[inline]
    pub fn next_changed_key(&mut self) -> Option<&[u8]> {
        while let Some(index) = self.here.pop() {
            if let Lane { cursor, is_fresh: true } = &mut self.lanes[index] {
                while cursor.step(&self.key) {}
            }
        }
        self.key.clear();
        if let [only] = &self.lanes[..] {
            self.key.extend_from_slice(only.changed_key()?);
            self.here.push(0);
        } else {
            self.key.extend_from_slice(
                self.lanes.iter().filter_map(Lane::changed_key).min_by(|a, b| compare(a, b))?,
            );
            self.seek_key();
        }
        Some(&self.key)
    }

    /// Moves to a key above the current one, and says whether any part has it.
    #[inline]
    pub fn seek(&mut self, key: &[u8]) -> bool {
        key.clone_into(&mut self.key);
        self.seek_key();
        !self.here.is_empty()
    }

    fn seek_key(&mut self) {
        self.here.clear();
        self.here
            .extend((0..self.lanes.len()).filter(|&index| self.lanes[index].cursor.find(&self.key, &[])));
    }

    /// Allows the next [`Reader::seek`] to go to any key.
    pub fn rewind(&mut self) {
        self.lanes.iter_mut().for_each(|lane| lane.cursor.rewind());
    }

    /// Whether the current key has a value that was not yet visited.
    #[inline]
    pub fn has_more_values(&self) -> bool {
        !self.here.is_empty()
    }

    /// Passes over the current key's values below `value`.
    pub fn skip_to(&mut self, value: &[u8]) {
        self.here.retain(|&index| self.lanes[index].cursor.find(&self.key, value));
    }

    /// Visits the current key's next value, with its copies before and after the change. Both may be zero.
    #[inline(always)]
    pub fn next_value<T>(&mut self, visit: impl FnOnce(&[u8], i64, i64) -> T) -> Option<T> {
        let (least, others) = match self.here[..] {
            [] => return None,
            [_] => (0, [0; 2]),
            _ => self.least_of_several()?,
        };
        let lane = &mut self.lanes[self.here[least]];
        let (value, [before, after]) = lane.value()?;
        let result = visit(value, before.wrapping_add(others[0]), after.wrapping_add(others[1]));
        if !lane.cursor.step(&self.key) {
            self.here.swap_remove(least);
        }
        Some(result)
    }

    /// The place in `here` of a lane with the least value, and the copies of it in the others, which move past it.
    fn least_of_several(&mut self) -> Option<(usize, [i64; 2])> {
        let Reader { lanes, key, here } = self;
        let values = here.iter().filter_map(|&index| Some((lanes[index].value()?.0, index)));
        let least = values.min_by(|a, b| compare(a.0, b.0))?.1;
        let mut sums = [0_i64; 2];
        here.retain(|&index| match lanes[index].value().zip(lanes[least].value()) {
            Some(((value, copies), (least_value, _))) if index != least && are_equal(value, least_value) => {
                sums = [0, 1].map(|side| sums[side].wrapping_add(copies[side]));
                lanes[index].cursor.step(key)
            }
            _ => true,
        });
        Some((here.iter().position(|&index| index == least)?, sums))
    }
}

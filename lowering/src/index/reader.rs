//! Reads the sorted parts of an index, on disk and in memory, as one.

use super::layer::{Layer, LayerCursor};
use crate::store::{Base, RunCursor};

/// A place in one sorted part.
enum Lane {
    Layer {
        cursor: LayerCursor,
        /// Whether the layer is this epoch's change.
        fresh: bool,
    },
    Run(RunCursor),
}

impl Lane {
    /// Moves forward to that value of the key, and says whether the part has the key there.
    #[inline]
    fn seek(&mut self, key: &[u8], value: &[u8]) -> bool {
        match self {
            Lane::Layer { cursor, .. } => {
                cursor.seek(key, value);
                cursor.update().is_some_and(|update| update.key == key)
            }
            Lane::Run(cursor) if cursor.share().holds(key) => {
                cursor.seek(key, value);
                cursor.entry().is_some_and(|entry| entry.0 == key)
            }
            Lane::Run(_) => false,
        }
    }

    /// The value here, and its copies before and after the change.
    #[inline(always)]
    fn value(&self) -> Option<(&[u8], [i64; 2])> {
        match self {
            Lane::Layer { cursor, fresh } => {
                cursor.update().map(|it| (it.value, [if *fresh { 0 } else { it.copies }, it.copies]))
            }
            Lane::Run(cursor) => cursor.entry().map(|(_, value)| (value, [cursor.copies(); 2])),
        }
    }

    /// Moves on from a value of the key, and says whether it has another.
    #[inline(always)]
    fn step(&mut self, key: &[u8]) -> bool {
        match self {
            Lane::Layer { cursor, .. } => {
                cursor.advance();
                cursor.continues_key()
            }
            Lane::Run(cursor) => {
                cursor.advance();
                cursor.entry().is_some_and(|entry| entry.0 == key)
            }
        }
    }

    #[inline(always)]
    fn changed_key(&self) -> Option<&[u8]> {
        if let Lane::Layer { cursor, fresh: true } = self { Some(cursor.update()?.key) } else { None }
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
    pub fn new(base: &Base, earlier: Vec<Layer>, fresh: Vec<Layer>) -> Self {
        let lane = |fresh| move |layer: Layer| Lane::Layer { cursor: layer.cursor(), fresh };
        let layers = earlier.into_iter().map(lane(false)).chain(fresh.into_iter().map(lane(true)));
        Reader {
            lanes: base.cursors().map(Lane::Run).chain(layers).collect(),
            key: Vec::new(),
            here: Vec::new(),
        }
    }

    pub fn of_change(fresh: Vec<Layer>) -> Self {
        Reader::new(&Base::default(), Vec::new(), fresh)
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
            if let lane @ Lane::Layer { fresh: true, .. } = &mut self.lanes[index] {
                while lane.step(&self.key) {}
            }
        }
        self.key.clear();
        if let [only] = &self.lanes[..] {
            self.key.extend_from_slice(only.changed_key()?);
            self.here.push(0);
        } else {
            self.key.extend_from_slice(self.lanes.iter().filter_map(Lane::changed_key).min()?);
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
        self.here.extend((0..self.lanes.len()).filter(|&index| self.lanes[index].seek(&self.key, &[])));
    }

    /// Allows the next [`Reader::seek`] to go to any key.
    pub fn rewind(&mut self) {
        self.lanes.iter_mut().for_each(|lane| match lane {
            Lane::Layer { cursor, .. } => cursor.rewind(),
            Lane::Run(cursor) => cursor.rewind(),
        });
    }

    /// Passes over the current key's values below `value`.
    pub fn skip_to(&mut self, value: &[u8]) {
        self.here.retain(|&index| self.lanes[index].seek(&self.key, value));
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
        if !lane.step(&self.key) {
            self.here.swap_remove(least);
        }
        Some(result)
    }

    /// The place in `here` of a lane with the least value, and the copies of it in the others, which move past it.
    fn least_of_several(&mut self) -> Option<(usize, [i64; 2])> {
        let Reader { lanes, key, here } = self;
        let least = here.iter().filter_map(|&index| Some((lanes[index].value()?.0, index))).min()?.1;
        let mut sums = [0_i64; 2];
        here.retain(|&index| match lanes[index].value().zip(lanes[least].value()) {
            Some(((value, copies), (least_value, _))) if index != least && value == least_value => {
                sums = [0, 1].map(|side| sums[side].wrapping_add(copies[side]));
                lanes[index].step(key)
            }
            _ => true,
        });
        Some((here.iter().position(|&index| index == least)?, sums))
    }
}

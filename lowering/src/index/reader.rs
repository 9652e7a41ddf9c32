//! Reads several sorted parts of an index as one.

use differential_dataflow::trace::{Cursor, Navigable};
use freshet_plan::Row;

use super::Layer;

/// A place in one sorted part.
struct Lane {
    layer: Layer,
    cursor: <Layer as Navigable>::Cursor,
    /// Whether the part is this epoch's change.
    fresh: bool,
}

impl Lane {
    #[inline]
    fn value(&self) -> Option<&[u8]> {
        self.cursor.get_val(&self.layer).map(|value| &**value)
    }

    #[inline]
    fn take_copies(&mut self) -> i64 {
        let mut copies = 0;
        self.cursor.map_times(&self.layer, |_, more| copies += more);
        self.cursor.step_val(&self.layer);
        copies
    }
}

/// Visits keys in ascending order, and the values of each in ascending order.
pub struct Reader {
    lanes: Vec<Lane>,
    /// The lanes that have the current key.
    here: Vec<usize>,
}

impl Reader {
    /// Reads what the index held before this epoch, and the change to it.
    pub fn new(earlier: Vec<Layer>, fresh: Vec<Layer>) -> Self {
        let lane = |fresh| move |layer: Layer| Lane { cursor: layer.cursor(), layer, fresh };
        Reader {
            lanes: earlier.into_iter().map(lane(false)).chain(fresh.into_iter().map(lane(true))).collect(),
            here: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    /// Moves to the next key that the change touches.
    #[inline]
    pub fn next_changed_key(&mut self) -> Option<Row> {
        for &index in &self.here {
            let lane = &mut self.lanes[index];
            lane.cursor.step_key(&lane.layer);
        }
        let fresh = self.lanes.iter().filter(|lane| lane.fresh);
        let Some(key) = fresh.filter_map(|lane| lane.cursor.get_key(&lane.layer)).min().cloned() else {
            self.here.clear();
            return None;
        };
        self.seek(&key);
        Some(key)
    }

    /// Moves to a key above the current one, and says whether any part has it.
    #[inline]
    pub fn seek(&mut self, key: &Row) -> bool {
        self.here.clear();
        for (index, Lane { layer, cursor, .. }) in self.lanes.iter_mut().enumerate() {
            if cursor.get_key(layer).is_some_and(|current| current < key) {
                cursor.seek_key(layer, key);
            }
            if cursor.get_key(layer) == Some(key) {
                self.here.push(index);
            }
        }
        !self.here.is_empty()
    }

    /// Allows the next [`Reader::seek`] to go to any key.
    pub fn rewind(&mut self) {
        self.lanes.iter_mut().for_each(|lane| lane.cursor.rewind_keys(&lane.layer));
    }

    /// Passes over the current key's values below `value`.
    pub fn skip_to(&mut self, value: &Row) {
        for &index in &self.here {
            let lane = &mut self.lanes[index];
            lane.cursor.seek_val(&lane.layer, value);
        }
    }

    /// Visits the current key's next value, with its copies before and after the change. Both may be zero.
    #[inline]
    pub fn next_value<T>(&mut self, visit: impl FnOnce(&[u8], i64, i64) -> T) -> Option<T> {
        let least = match self.here[..] {
            [only] => only,
            _ => self.here.iter().filter_map(|&index| Some((self.lanes[index].value()?, index))).min()?.1,
        };
        self.lanes[least].value()?;
        let (mut before, mut after) = (0_i64, 0_i64);
        let mut count = |fresh: bool, copies: i64| {
            before = before.wrapping_add(if fresh { 0 } else { copies });
            after = after.wrapping_add(copies);
        };
        for &index in self.here.iter().filter(|&&index| index != least) {
            if self.lanes[index].value() == self.lanes[least].value() {
                count(self.lanes[index].fresh, self.lanes[index].take_copies());
            }
        }
        let lane = &mut self.lanes[least];
        lane.cursor.map_times(&lane.layer, |_, copies| count(lane.fresh, *copies));
        let result = visit(lane.value()?, before, after);
        lane.cursor.step_val(&lane.layer);
        Some(result)
    }
}

//! Reads the sorted parts of an index, on disk and in memory, as one.

use differential_dataflow::trace::{Cursor, Navigable};
use freshet_plan::Row;

use super::Layer;
use crate::store::{Base, RunCursor};

const KEYS_AHEAD: usize = 128;

/// A place in one sorted part.
enum Lane {
    Layer {
        layer: Layer,
        cursor: <Layer as Navigable>::Cursor,
        /// Whether the layer is this epoch's change.
        fresh: bool,
    },
    Run(RunCursor),
}

impl Lane {
    /// Says whether the part has the key.
    #[inline]
    fn seek(&mut self, key: &Row) -> bool {
        match self {
            Lane::Layer { layer, cursor, .. } => {
                if cursor.get_key(layer).is_some_and(|current| current < key) {
                    cursor.seek_key(layer, key);
                }
                cursor.get_key(layer) == Some(key)
            }
            Lane::Run(cursor) if cursor.share().holds(key) => {
                cursor.seek(key, &[]);
                self.value(key).is_some()
            }
            Lane::Run(_) => false,
        }
    }

    /// The next value of the key that was sought.
    #[inline]
    fn value(&self, key: &Row) -> Option<&[u8]> {
        match self {
            Lane::Layer { layer, cursor, .. } => cursor.get_val(layer).map(|value| &**value),
            Lane::Run(cursor) => cursor.entry().filter(|entry| *entry.0 == **key).map(|entry| entry.1),
        }
    }

    /// Adds the copies of that value to those before the change and after it.
    #[inline]
    fn count(&mut self, [before, after]: &mut [i64; 2]) {
        let mut add = |copies: i64, fresh: bool| {
            *before = before.wrapping_add(if fresh { 0 } else { copies });
            *after = after.wrapping_add(copies);
        };
        match self {
            Lane::Layer { layer, cursor, fresh } => cursor.map_times(layer, |_, copies| add(*copies, *fresh)),
            Lane::Run(cursor) => add(cursor.copies(), false),
        }
    }

    #[inline]
    fn step(&mut self) {
        match self {
            Lane::Layer { layer, cursor, .. } => cursor.step_val(layer),
            Lane::Run(cursor) => cursor.advance(),
        }
    }
}

/// Visits keys in ascending order, and the values of each in ascending order.
pub struct Reader {
    lanes: Vec<Lane>,
    key: Row,
    /// The lanes that have the current key.
    here: Vec<usize>,
    keys_visited: usize,
}

impl Reader {
    /// Reads what the index held before this epoch, and the change to it.
    pub fn new(base: &Base, earlier: Vec<Layer>, fresh: Vec<Layer>) -> Self {
        let lane = |fresh| move |layer: Layer| Lane::Layer { cursor: layer.cursor(), layer, fresh };
        let layers = earlier.into_iter().map(lane(false)).chain(fresh.into_iter().map(lane(true)));
        Reader {
            lanes: base.cursors().map(Lane::Run).chain(layers).collect(),
            key: Row::default(),
            here: Vec::new(),
            keys_visited: 0,
        }
    }

    pub fn of_change(fresh: Vec<Layer>) -> Self {
        Reader::new(&Base::default(), Vec::new(), fresh)
    }

    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    /// Moves to the next key that the change touches.
    #[inline]
    pub fn next_changed_key(&mut self) -> Option<Row> {
        for index in self.here.drain(..) {
            if let Lane::Layer { layer, cursor, .. } = &mut self.lanes[index] {
                cursor.step_key(layer);
            }
        }
        let next_keys = self.lanes.iter().filter_map(|lane| match lane {
            Lane::Layer { layer, cursor, fresh: true } => cursor.get_key(layer),
            _ => None,
        });
        let key = next_keys.min()?.clone();
        self.seek(&key);
        if self.keys_visited.is_multiple_of(KEYS_AHEAD) {
            self.prefetch_changed_keys();
        }
        self.keys_visited += 1;
        Some(key)
    }

    /// Long keys lie all over the heap, in the order in which they were made.
    fn prefetch_changed_keys(&self) {
        for lane in &self.lanes {
            if let Lane::Layer { layer, fresh: true, .. } = lane {
                layer
                    .storage
                    .keys
                    .iter()
                    .skip(self.keys_visited)
                    .take(KEYS_AHEAD + 1)
                    .for_each(Row::prefetch);
            }
        }
    }

    /// Moves to a key above the current one, and says whether any part has it.
    #[inline]
    pub fn seek(&mut self, key: &Row) -> bool {
        self.here.clear();
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            if lane.seek(key) {
                self.here.push(index);
                if let Lane::Run(_) = lane {
                    self.key.clone_from(key);
                }
            }
        }
        !self.here.is_empty()
    }

    /// Allows the next [`Reader::seek`] to go to any key.
    pub fn rewind(&mut self) {
        self.lanes.iter_mut().for_each(|lane| match lane {
            Lane::Layer { layer, cursor, .. } => cursor.rewind_keys(layer),
            Lane::Run(cursor) => cursor.rewind(),
        });
    }

    /// Passes over the current key's values below `value`.
    pub fn skip_to(&mut self, value: &Row) {
        for &index in &self.here {
            match &mut self.lanes[index] {
                Lane::Layer { layer, cursor, .. } => cursor.seek_val(layer, value),
                Lane::Run(cursor) => cursor.seek(&self.key, value),
            }
        }
    }

    /// Visits the current key's next value, with its copies before and after the change. Both may be zero.
    #[inline]
    pub fn next_value<T>(&mut self, visit: impl FnOnce(&[u8], i64, i64) -> T) -> Option<T> {
        let Reader { lanes, key, here, .. } = self;
        let least = match here[..] {
            [only] => lanes[only].value(key).map(|_| only)?,
            _ => here.iter().filter_map(|&index| Some((lanes[index].value(key)?, index))).min()?.1,
        };
        let mut copies = [0; 2];
        for &index in here.iter().filter(|&&index| index != least) {
            if lanes[index].value(key) == lanes[least].value(key) {
                lanes[index].count(&mut copies);
                lanes[index].step();
            }
        }
        lanes[least].count(&mut copies);
        let result = visit(lanes[least].value(key)?, copies[0], copies[1]);
        lanes[least].step();
        Some(result)
    }
}

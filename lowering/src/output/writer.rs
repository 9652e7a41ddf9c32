//! Lets many threads fill the numbered parts of one output, and writes the parts in order.

use std::collections::BTreeMap;
use std::sync::Mutex;

use freshet_plan::sink::{Draft, Encoder};
use freshet_plan::{RunError, lock};
use freshet_storage::Budget;

/// Threads that are ahead should wait once this much is held for them, or less under a small budget.
const MOST_HELD_BYTES: usize = 32 << 20;

pub struct OrderedWriter {
    pub encoder: Box<dyn Encoder>,
    most_held_bytes: usize,
    parts: Mutex<Parts>,
}

struct Parts {
    draft: Option<Box<dyn Draft>>,
    current: usize,
    /// For the parts after the current one: their bytes so far, and whether they are complete.
    held: BTreeMap<usize, (Vec<Vec<u8>>, bool)>,
    held_bytes: usize,
    has_rows: bool,
}

impl OrderedWriter {
    pub fn new(
        mut draft: Box<dyn Draft>,
        encoder: Box<dyn Encoder>,
        budget: &Budget,
    ) -> Result<Self, RunError> {
        draft.write(&encoder.head())?;
        let parts =
            Parts { draft: Some(draft), current: 0, held: BTreeMap::new(), held_bytes: 0, has_rows: false };
        let most_held_bytes = MOST_HELD_BYTES.min(budget.for_rows_in_transit());
        Ok(OrderedWriter { encoder, most_held_bytes, parts: Mutex::new(parts) })
    }

    /// Adds whole rows to a part.
    pub fn append(&self, part: usize, bytes: Vec<u8>, completes_part: bool) -> Result<(), RunError> {
        let parts = &mut *lock(&self.parts);
        parts.held_bytes += bytes.len();
        let (pieces, complete) = parts.held.entry(part).or_default();
        pieces.extend(Some(bytes).filter(|bytes| !bytes.is_empty()));
        *complete = completes_part;
        while let Some((pieces, complete)) = parts.held.remove(&parts.current) {
            for piece in pieces {
                let skipped = if parts.has_rows { 0 } else { self.encoder.separator_len() };
                parts.draft.iter_mut().try_for_each(|draft| draft.write(&piece[skipped..]))?;
                parts.held_bytes -= piece.len();
                parts.has_rows = true;
            }
            parts.current += usize::from(complete);
        }
        Ok(())
    }

    /// Whether whoever fills this part should let the earlier parts catch up first.
    pub fn is_too_far_ahead(&self, part: usize) -> bool {
        let parts = lock(&self.parts);
        part > parts.current && parts.held_bytes > self.most_held_bytes
    }

    /// The finished draft, to be committed.
    pub fn finish(&self) -> Result<Box<dyn Draft>, RunError> {
        let mut parts = lock(&self.parts);
        let mut draft = parts.draft.take().expect("an output is finished once");
        draft.write(&self.encoder.tail(parts.has_rows))?;
        draft.finish()?;
        Ok(draft)
    }

    /// Removes the draft now, although workers that are winding down still refer to the writer.
    pub fn abandon(&self) {
        lock(&self.parts).draft = None;
    }
}

//! Lets many threads fill the numbered parts of one output, and writes the parts in order.

use std::collections::BTreeMap;
use std::sync::Mutex;

use freshet_plan::sink::{Draft, Encoder};
use freshet_plan::{RunError, lock};

/// Threads that are ahead should wait once this much is held for them.
const MOST_HELD_BYTES: usize = 32 << 20;

pub struct OrderedWriter {
    pub encoder: Box<dyn Encoder>,
    progress: Mutex<Progress>,
}

struct Progress {
    draft: Option<Box<dyn Draft>>,
    current: usize,
    /// For the parts after the current one: their bytes so far, and whether they are complete.
    held: BTreeMap<usize, (Vec<Vec<u8>>, bool)>,
    held_bytes: usize,
    has_rows: bool,
}

impl OrderedWriter {
    pub fn new(mut draft: Box<dyn Draft>, encoder: Box<dyn Encoder>) -> Result<Self, RunError> {
        draft.write(&encoder.head())?;
        let progress = Progress {
            draft: Some(draft),
            current: 0,
            held: BTreeMap::new(),
            held_bytes: 0,
            has_rows: false,
        };
        Ok(OrderedWriter { encoder, progress: Mutex::new(progress) })
    }

    /// Adds whole rows to a part.
    pub fn append(&self, part: usize, bytes: Vec<u8>, completes_part: bool) -> Result<(), RunError> {
        let progress = &mut *lock(&self.progress);
        progress.held_bytes += bytes.len();
        let (pieces, complete) = progress.held.entry(part).or_default();
        pieces.extend(Some(bytes).filter(|bytes| !bytes.is_empty()));
        *complete = completes_part;
        while let Some((pieces, complete)) = progress.held.remove(&progress.current) {
            for piece in pieces {
                let skipped = if progress.has_rows { 0 } else { self.encoder.separator_len() };
                progress.draft.iter_mut().try_for_each(|draft| draft.write(&piece[skipped..]))?;
                progress.held_bytes -= piece.len();
                progress.has_rows = true;
            }
            progress.current += usize::from(complete);
        }
        Ok(())
    }

    /// Whether whoever fills this part should let the earlier parts catch up first.
    pub fn is_too_far_ahead(&self, part: usize) -> bool {
        let progress = lock(&self.progress);
        part > progress.current && progress.held_bytes > MOST_HELD_BYTES
    }

    /// The finished draft, to be committed.
    pub fn finish(&self) -> Result<Box<dyn Draft>, RunError> {
        let mut progress = lock(&self.progress);
        let mut draft = progress.draft.take().expect("an output is finished once");
        draft.write(&self.encoder.tail(progress.has_rows))?;
        draft.finish()?;
        Ok(draft)
    }

    /// Removes the draft now, although workers that are winding down still refer to the writer.
    pub fn abandon(&self) {
        lock(&self.progress).draft = None;
    }
}

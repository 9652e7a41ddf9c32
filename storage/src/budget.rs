//! The memory that one process may use for a job. Every big buffer draws on it.
//!
//! A buffer is of one of two kinds. Rows that wait to be sorted can go to disk at any time, so they take whatever is free,
//! and the biggest such buffer is spilled when that runs out. Anything else, such as a finished layer or a hash table, holds
//! a [`Reservation`], and does without memory if that is refused.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use freshet_data::{RunError, lock};

use crate::machine;
use crate::spill::{Scratch, Spool};

/// A value that cannot be split gets this much, however small the budget is.
const LEAST_FOR_ONE_VALUE: usize = 32 << 20;

pub struct Budget {
    bytes: usize,
    reserved: AtomicUsize,
    /// The bytes in buffers that can be spilled, or that are just being emptied.
    spillable: AtomicUsize,
    buffers: Mutex<Vec<Weak<dyn Spillable>>>,
    pub(crate) scratch: Arc<Scratch>,
}

/// A buffer that any thread can send to disk.
pub(crate) trait Spillable: Send + Sync {
    /// The bytes that it holds, and whether a thread is emptying it.
    fn size(&self) -> (usize, bool);

    fn spill(&self);
}

/// Is part of the message for something that cannot spill and is too big.
pub const WHOLE: &str = "must be in memory as a whole";

impl Budget {
    /// By default it is a share of the machine, and spills into the system's temporary folder.
    pub fn new(bytes: Option<usize>, temp: Option<PathBuf>) -> Arc<Budget> {
        Arc::new(Budget {
            bytes: bytes.unwrap_or_else(machine::default_budget).min(isize::MAX as usize),
            reserved: AtomicUsize::new(0),
            spillable: AtomicUsize::new(0),
            buffers: Mutex::default(),
            scratch: Scratch::new(temp.unwrap_or_else(std::env::temp_dir)),
        })
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The folder for temporary files.
    pub fn temp(&self) -> &Path {
        self.scratch.folder()
    }

    /// How many bytes have been written to spill files.
    pub fn spilled_bytes(&self) -> u64 {
        self.scratch.written_bytes()
    }

    /// The rest is for rows on their way, for readers and writers, and for what the allocator keeps.
    fn pool(&self) -> usize {
        self.bytes / 8 * 5
    }

    /// How many bytes of rows may wait for a worker or a writer that is behind.
    pub fn for_rows_in_transit(&self) -> usize {
        (self.bytes / 16).max(1 << 20)
    }

    /// Fails if `what`, which cannot be spilled, needs more than its part of the budget. No other buffer has a say in that.
    pub fn admit(&self, what: &str, bytes: usize) -> Result<(), RunError> {
        let most = (self.bytes / 2).max(LEAST_FOR_ONE_VALUE);
        if bytes <= most {
            return Ok(());
        }
        Err(RunError::new(format!(
            "{what} {WHOLE}, and needs more than the {} MiB that it may have; raise --memory",
            most >> 20
        )))
    }

    /// Gives a reservation of no bytes.
    pub fn reservation(self: &Arc<Self>) -> Reservation {
        Reservation { budget: Arc::clone(self), bytes: 0 }
    }

    /// Gives an empty queue on disk.
    pub fn spool(&self) -> Spool {
        Spool::new(&self.scratch)
    }

    pub(crate) fn enrol(&self, buffer: Weak<dyn Spillable>) {
        let mut buffers = lock(&self.buffers);
        if buffers.len() == buffers.capacity() {
            buffers.retain(|it| it.strong_count() > 0);
        }
        buffers.push(buffer);
    }

    /// Counts bytes that `buffer` has taken in, and spills a buffer if they are too many.
    pub(crate) fn grow(&self, buffer: &dyn Spillable, bytes: usize) {
        let room = self.pool().saturating_sub(self.reserved.load(Relaxed)).max(self.pool() / 3);
        if self.spillable.fetch_add(bytes, Relaxed).wrapping_add(bytes) as isize <= room as isize {
            return;
        }
        let buffers = Vec::from_iter(lock(&self.buffers).iter().filter_map(Weak::upgrade));
        let sizes =
            Vec::from_iter(buffers.iter().map(|it| (it.size(), it)).filter(|((bytes, _), _)| *bytes > 0));
        let idle = sizes.iter().filter(|((_, is_emptied), _)| !is_emptied);
        let Some(((most, _), biggest)) = idle.max_by_key(|((bytes, _), _)| *bytes) else { return };
        // If even the biggest is small, the memory is in buffers that are being emptied, and will soon be free.
        if *most >= room / (2 * sizes.len()) {
            // A thread that spills another's buffer holds that one up, so it prefers its own.
            if 2 * buffer.size().0 >= *most { buffer.spill() } else { biggest.spill() }
        }
    }

    pub(crate) fn shrink(&self, bytes: usize) {
        self.spillable.fetch_sub(bytes, Relaxed);
    }
}

/// Memory that stays taken until this is dropped or made smaller.
pub struct Reservation {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Reservation {
    /// Asks for so many bytes in all, for something that is soon given back. If that is refused, it stays as it was.
    pub fn try_resize(&mut self, bytes: usize) -> bool {
        self.resize_within(bytes, self.budget.pool() / 3 * 2)
    }

    /// The same for something that may stay to the end of the run. It leaves room for the others.
    pub fn try_keep(&mut self, bytes: usize) -> bool {
        self.resize_within(bytes, self.budget.pool() / 2)
    }

    /// Takes the bytes without asking, so that other buffers give way.
    pub fn resize(&mut self, bytes: usize) {
        self.resize_within(bytes, usize::MAX);
    }

    fn resize_within(&mut self, bytes: usize, most: usize) -> bool {
        let resized =
            |all: usize| Some(all - self.bytes + bytes).filter(|all| *all <= most || bytes < self.bytes);
        let is_granted =
            bytes == self.bytes || self.budget.reserved.fetch_update(Relaxed, Relaxed, resized).is_ok();
        if is_granted {
            self.bytes = bytes;
        }
        is_granted
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn budget(&self) -> &Arc<Budget> {
        &self.budget
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.resize(0);
    }
}

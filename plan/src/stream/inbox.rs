//! What the reader of a socket hands to the run.

use crate::batch::Batch;
use crate::diagnostic::RunError;
use crate::fault::Fault;
use crate::reject::Reject;

/// Takes what a socket brings. An error means that the run is over, and is passed on.
pub trait Inbox {
    /// Takes rows, and the line of each.
    fn lines(&mut self, batch: Batch, lines: Transcript) -> Result<(), RunError>;

    /// Counts a fault in what was read.
    fn warn(&mut self, fault: Fault);

    /// Takes a line that gives no row, because it is malformed.
    fn reject(&mut self, reject: Reject) -> Result<(), RunError>;
}

/// Lines as they came, with their numbers. A socket cannot be read again, so this is what tells the line of a row
/// that is rejected further on.
#[derive(Default)]
pub struct Transcript {
    bytes: Vec<u8>,
    /// The number of each line, and where it lies in `bytes`.
    lines: Vec<(usize, std::ops::Range<usize>)>,
}

impl Transcript {
    /// Adds a line whose number is greater than those before.
    #[inline]
    pub fn push(&mut self, number: usize, line: &[u8]) {
        self.lines.push((number, self.bytes.len()..self.bytes.len() + line.len()));
        self.bytes.extend_from_slice(line);
    }

    /// Gives what it holds, and keeps room for as much again.
    pub fn take(&mut self) -> Transcript {
        let (bytes, lines) = (Vec::with_capacity(self.bytes.len()), Vec::with_capacity(self.lines.len()));
        std::mem::replace(self, Transcript { bytes, lines })
    }

    /// Gives the numbers in ascending order.
    pub fn numbers(&self) -> impl ExactSizeIterator<Item = usize> {
        self.lines.iter().map(|(number, _)| *number)
    }

    /// Gives the line of this number, if it is here.
    pub fn text(&self, number: usize) -> Option<&[u8]> {
        let at = self.lines.binary_search_by_key(&number, |(number, _)| *number).ok()?;
        Some(&self.bytes[self.lines[at].1.clone()])
    }
}

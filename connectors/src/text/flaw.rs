//! Says why reading stops, and on which line.

use std::io;
use std::path::Path;

use freshet_plan::RunError;
use freshet_plan::records::BadRecord;
use freshet_plan::source::Reject;

use crate::location::{name_of, reason};

/// Something wrong in a piece of a file.
#[derive(Debug)]
pub struct Flaw {
    /// The line ends between the start of the piece and the flaw.
    lines: usize,
    cause: String,
}

impl Flaw {
    /// A flaw that follows the text `before`.
    #[cold]
    pub fn after(before: &[u8], cause: impl Into<String>) -> Self {
        Flaw { lines: line_ends(before), cause: cause.into() }
    }

    pub fn unreadable(before: &[u8], error: &io::Error) -> Self {
        Flaw::after(before, format!("cannot read on: {}", reason(error)))
    }

    /// The error, given the line ends before the piece.
    pub fn in_file(self, path: &Path, lines_before: usize) -> RunError {
        RunError::new(format!("{}:{}: {}", name_of(path), lines_before + self.lines + 1, self.cause))
    }
}

/// The bad records of one piece, in their order.
pub struct Flaws {
    is_lenient: bool,
    /// Without their file, and with their lines counted from the start of the piece.
    pub rejects: Vec<Reject>,
    /// How far the lines have been counted, and their count.
    counted: (usize, usize),
}

impl Flaws {
    pub fn new(is_lenient: bool) -> Self {
        Flaws { is_lenient, rejects: Vec::new(), counted: (0, 0) }
    }

    /// Rejects the record if the run allows that, and else stops the reading.
    #[cold]
    pub fn add(&mut self, text: &str, BadRecord { record, at, cause }: BadRecord) -> Result<(), Flaw> {
        if !self.is_lenient {
            return Err(Flaw::after(&text.as_bytes()[..at], cause));
        }
        let (from, lines) = if self.counted.0 <= record.start { self.counted } else { (0, 0) };
        self.counted = (record.start, lines + line_ends(&text.as_bytes()[from..record.start]));
        let text =
            String::from_utf8_lossy(&text.as_bytes()[record]).trim_end_matches(['\n', '\r']).to_owned();
        self.rejects.push(Reject { file: String::new(), line: self.counted.1 + 1, reason: cause, text });
        Ok(())
    }
}

/// Why a piece was not read to its end.
pub enum Halt {
    Flaw(Flaw),
    /// An error that needs no line, such as the receiver's.
    Run(RunError),
}

impl Halt {
    /// The error, given the line ends before the piece.
    pub fn in_file(self, path: &Path, lines_before: usize) -> RunError {
        match self {
            Halt::Flaw(flaw) => flaw.in_file(path, lines_before),
            Halt::Run(error) => error,
        }
    }
}

impl From<Flaw> for Halt {
    fn from(flaw: Flaw) -> Self {
        Halt::Flaw(flaw)
    }
}

impl From<RunError> for Halt {
    fn from(error: RunError) -> Self {
        Halt::Run(error)
    }
}

pub fn line_ends(text: &[u8]) -> usize {
    let lone_returns = memchr::memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    memchr::memchr_iter(b'\n', text).count() + lone_returns.count()
}

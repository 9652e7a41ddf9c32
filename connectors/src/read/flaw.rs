//! Why reading stops, and on which line.

use std::io;
use std::path::Path;

use freshet_plan::RunError;

use crate::location::reason;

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
        RunError::new(format!("{}:{}: {}", path.display(), lines_before + self.lines + 1, self.cause))
    }
}

pub enum Stop {
    Flaw(Flaw),
    /// An error that needs no line, such as the receiver's.
    Run(RunError),
}

impl From<Flaw> for Stop {
    fn from(flaw: Flaw) -> Self {
        Stop::Flaw(flaw)
    }
}

impl From<RunError> for Stop {
    fn from(error: RunError) -> Self {
        Stop::Run(error)
    }
}

pub fn line_ends(text: &[u8]) -> usize {
    let lone_returns = memchr::memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    memchr::memchr_iter(b'\n', text).count() + lone_returns.count()
}

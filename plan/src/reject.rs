//! `--rejects` lists the rows that a reader has left out.

/// A row that could not be read, and was left out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reject {
    pub file: String,
    pub line: usize,
    pub reason: String,
    pub text: String,
}

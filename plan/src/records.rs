//! Lets a package supply formats of text. The host lists, unpacks, decodes and cuts their files.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::RunError;
use crate::fingerprint::Fingerprint;
use crate::source::{Receiver, Template};

/// A format of text whose parser comes from a package.
pub trait RecordFormat: Send + Sync {
    /// Covers all that the rows depend on besides their file.
    fn fingerprint(&self) -> Fingerprint;

    /// For `explain`.
    fn describe(&self) -> String;

    fn width(&self) -> usize;

    /// See [`crate::source::Source::keeping`].
    fn keeping(&self, _templates: &[Template]) -> Option<Arc<dyn RecordFormat>> {
        None
    }

    fn parser(&self, file: &Path) -> Box<dyn RecordParser>;
}

/// Reads one file.
pub trait RecordParser: Send + Sync {
    /// None if any run of lines can be parsed by itself. Else the file is given in the sections that this finds.
    fn cutter(&self) -> Option<Box<dyn Cutter>>;

    /// Covers what the rows take from the file's name.
    fn context(&self) -> Fingerprint;

    /// Gives the rows of the good records, and returns the bad ones in their order. The context is empty unless the
    /// text is a [`Section`].
    fn parse(
        &self,
        text: &str,
        context: &str,
        receiver: &mut dyn Receiver,
    ) -> Result<Vec<BadRecord>, RunError>;
}

/// Cuts one file into sections, at places that its content picks. It is never shown all the text at once.
pub trait Cutter {
    /// Sees all the text before anything is cut, some whole lines at a time.
    fn preview(&mut self, lines: &str);

    /// The next section, given whole lines from its start on. None if it needs more of them, which cannot be if
    /// `is_all` says that there are no more.
    fn next(&mut self, lines: &str, is_all: bool) -> Option<Section>;
}

/// A stretch of a file that can be parsed by itself.
pub struct Section {
    /// It is 0 only if no text is left.
    pub length: usize,
    /// All that its rows take from the rest of the file, such as prefixes.
    pub context: String,
}

/// A record that gave no row. Its places are offsets in the text that was parsed.
#[derive(Debug)]
pub struct BadRecord {
    pub record: Range<usize>,
    /// Where in the record it goes wrong.
    pub at: usize,
    pub cause: String,
}

//! Text formats that a package supplies. The host lists, unpacks, decodes and cuts their files.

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
    /// Whether any run of lines can be parsed by itself. If not, the file is given whole or in its sections.
    fn is_by_line(&self) -> bool;

    /// Covers what the rows take from the file's name.
    fn context(&self) -> Fingerprint;

    /// Cuts the whole text of a file that is not read by line, at places that its content picks.
    fn sections(&self, text: &str) -> Vec<Section>;

    /// Gives the rows of the good records, and returns the bad ones in their order. The context is empty unless the
    /// text is a [`Section`].
    fn parse(
        &self,
        text: &str,
        context: &str,
        receiver: &mut dyn Receiver,
    ) -> Result<Vec<BadRecord>, RunError>;
}

/// A stretch of a file that can be parsed by itself.
pub struct Section {
    pub range: Range<usize>,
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

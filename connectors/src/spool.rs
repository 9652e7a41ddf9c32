//! Makes room for bytes that must all be held, however many they are. It lies in files without a name, which no other
//! user can open and which end with the process.

use std::fs::File;
use std::io;

use tempfile::SpooledTempFile;

/// A spool moves from memory to a file at this size.
const IN_MEMORY: usize = 4 << 20;

/// A new, empty file.
pub fn unnamed_file() -> io::Result<File> {
    freshet_plan::private::nameless_file(&tempfile::env::temp_dir())
}

/// A new, empty spool.
pub fn spool() -> SpooledTempFile {
    SpooledTempFile::new(IN_MEMORY)
}

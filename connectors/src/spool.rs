//! Makes room for bytes that must all be held, however many they are. It lies in files without a name, which no other
//! user can open and which end with the process.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use tempfile::SpooledTempFile;

/// A spool moves from memory to a file at this size.
const IN_MEMORY: usize = 4 << 20;

/// The folder of all temporary files of this crate.
fn temporary_folder() -> PathBuf {
    std::env::temp_dir()
}

/// A new, empty file.
pub fn unnamed_file() -> io::Result<File> {
    tempfile::tempfile_in(temporary_folder())
}

/// A new, empty spool.
pub fn spool() -> SpooledTempFile {
    SpooledTempFile::new_in(IN_MEMORY, temporary_folder())
}

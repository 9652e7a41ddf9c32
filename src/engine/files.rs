//! The files that an output consists of.

use std::path::{Path, PathBuf};

/// The file at the path, or those in the folder that are not hidden, in the order of their names.
pub fn files_at(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return Vec::from_iter(path.is_file().then(|| path.to_owned())) };
    let shown = entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut files = Vec::from_iter(shown.flat_map(|entry| files_at(&entry.path())));
    files.sort();
    files
}

//! Makes the folders and files that freshet keeps for itself. They hold the user's data, so nobody else may read them.

use std::fs::{DirBuilder, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use tempfile::TempDir;

const FOLDER_MODE: u32 = 0o700;
const FILE_MODE: u32 = 0o600;

/// A new folder among the system's temporary files, which is removed when the result is dropped.
pub fn temporary_folder(prefix: &str) -> io::Result<TempDir> {
    temporary_folder_in(&std::env::temp_dir(), prefix)
}

/// The same within another folder.
pub fn temporary_folder_in(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new()
        .prefix(prefix)
        .permissions(Permissions::from_mode(FOLDER_MODE))
        .tempdir_in(parent)
}

/// A new file in the folder that has no name there. It is gone once it is closed, even by a kill.
pub fn nameless_file(folder: &Path) -> io::Result<File> {
    let file = tempfile::tempfile_in(folder)?;
    file.set_permissions(Permissions::from_mode(FILE_MODE)).map(|()| file)
}

/// Makes the folder unless it is there. Those above it may be meant for others too, so they are made as usual.
pub fn create_folder(path: &Path) -> io::Result<()> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    DirBuilder::new().recursive(true).mode(FOLDER_MODE).create(path)
}

/// Options that open a file for writing, and make it private if they create it.
pub fn file() -> OpenOptions {
    let mut options = File::options();
    options.write(true).mode(FILE_MODE);
    options
}

/// Takes all rights to a file or folder from the group and from others.
pub fn restrict(path: &Path) -> io::Result<()> {
    const OTHERS: u32 = 0o077;
    let mode = path.metadata()?.permissions().mode();
    if mode & OTHERS == 0 {
        Ok(())
    } else {
        std::fs::set_permissions(path, Permissions::from_mode(mode & !OTHERS))
    }
}

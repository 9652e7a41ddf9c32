//! Puts a new file or folder in place with one rename, so that a kill leaves the old version or the new.
//!
//! A draft is locked while its run lives. One that is not was left by a killed run, and is removed by the next
//! run that writes beside it.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Starts with a dot, so that no reader of a folder takes a draft for input.
pub const DRAFT_PREFIX: &str = ".freshet-draft-";

const MARKER: &str = "_SUCCESS";
const MARKER_TEXT: &str = "written by freshet\n";

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// The path behind any symbolic links; none for a device or pipe, which is written to but never replaced.
pub fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::metadata(path) {
        Ok(metadata) if !metadata.is_file() && !metadata.is_dir() => return Ok(None),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        // A trailing slash would hide a link.
        let Ok(target) = fs::read_link(path.components().as_path()) else { break };
        let is_descriptor = parent(&path).canonicalize()?.ends_with("fd")
            && (path.starts_with("/dev") || path.starts_with("/proc"));
        if is_descriptor {
            return Ok(None);
        }
        path = parent(&path).join(target);
    }
    Ok(Some(path))
}

/// A draft and the path it is to have. Dropping it removes the draft.
pub struct Replacement {
    draft: PathBuf,
    target: PathBuf,
    lock: File,
}

impl Replacement {
    /// With the file to write to.
    pub fn of_file(target: PathBuf) -> io::Result<(File, Self)> {
        if target.is_dir() || target.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(io::Error::other("it is a folder"));
        }
        // A rename would replace even a file that is protected from writing.
        let permissions = match OpenOptions::new().write(true).open(&target) {
            Ok(old) => Some(old.metadata()?.permissions()),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let replacement = Replacement::beside(target, |path| File::create_new(path))?;
        let file = replacement.lock.try_clone()?;
        permissions.map(|permissions| file.set_permissions(permissions)).transpose()?;
        Ok((file, replacement))
    }

    /// With the part file to write to. Of a folder that exists, only that file is replaced.
    pub fn of_folder(target: PathBuf, is_gzip: bool) -> io::Result<(File, Self)> {
        let part = if is_gzip { "part-00000.gz" } else { "part-00000" };
        if target.exists() {
            check_ours(&target, part)?;
            return Replacement::of_file(target.join(part));
        }
        let replacement =
            Replacement::beside(target, |path| fs::create_dir(path).and_then(|()| File::open(path)))?;
        fs::write(replacement.draft.join(MARKER), MARKER_TEXT)?;
        Ok((File::create_new(replacement.draft.join(part))?, replacement))
    }

    /// The draft lies in the nearest folder that exists, so that missing ones are made only by a commit.
    fn beside(target: PathBuf, create: impl Fn(&Path) -> io::Result<File>) -> io::Result<Self> {
        let folder = target.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(Path::new("."));
        clear_leftovers(folder);
        loop {
            let mut builder = tempfile::Builder::new();
            let made = builder.prefix(DRAFT_PREFIX).disable_cleanup(true).make_in(folder, &create)?;
            let (lock, draft) = made.keep()?;
            // Where locks do not work, nothing is cleared either. Where they do, another run may have taken this
            // draft for a leftover just before it was locked.
            if lock.lock().is_err() || lock.metadata()?.nlink() > 0 {
                return Ok(Replacement { draft, target, lock });
            }
        }
    }

    pub fn commit(self) -> io::Result<()> {
        fs::create_dir_all(parent(&self.target))?;
        fs::rename(&self.draft, &self.target)
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        remove(&self.draft);
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn is_draft(entry: &fs::DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes())
        && entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir())
}

/// A draft that cannot be removed does no harm.
fn remove(draft: &Path) {
    let _ = fs::remove_file(draft).or_else(|_| fs::remove_dir_all(draft));
}

fn clear_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(is_draft) {
        if let Ok(draft) = File::open(entry.path())
            && draft.try_lock().is_ok()
        {
            remove(&entry.path());
        }
    }
}

fn check_ours(folder: &Path, part: &str) -> io::Result<()> {
    let refused = |why: &str| Err(io::Error::other(format!("{why}; remove it or choose another path")));
    let marker = folder.join(MARKER);
    let is_marked = marker.metadata().is_ok_and(|marker| marker.len() == MARKER_TEXT.len() as u64)
        && fs::read(marker)? == MARKER_TEXT.as_bytes();
    if !is_marked {
        return refused("it already exists, and freshet did not write it");
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name();
        if name != MARKER && name != part && !is_draft(&entry) {
            return refused(&format!(
                "it already exists and holds `{}`, which freshet did not write",
                name.display()
            ));
        }
    }
    Ok(())
}

//! Puts a new file or folder in place with one rename, so that a kill leaves the old version or the new.
//!
//! A draft is locked while its run lives. One that is not was left by a killed run, and is removed by the next
//! run that writes beside it.

use std::collections::HashSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use freshet_plan::format::Parts;
use rustix::fs::{CWD, RenameFlags, renameat_with};

/// Starts with a dot, so that no reader of a folder takes a draft for input.
pub const DRAFT_PREFIX: &str = ".freshet-draft-";

pub const PART: &str = "part-00000";

/// Holds its text, and then a line for each file of the folder other than the part.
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

    /// With the part file to write to. If that is all that differs from the folder there, only it is replaced.
    pub fn of_folder(target: PathBuf, part: &str, parts: &Parts) -> io::Result<(File, Self)> {
        let is_alike = parts.companions.is_empty() && target.join(part).is_file();
        if is_alike && check_ours(&target).is_ok_and(|others| others.is_empty()) {
            return Replacement::of_file(target.join(part));
        }
        let replacement = Replacement::of_whole_folder(target, parts.overwrite)?;
        parts.companions.iter().try_for_each(|(name, text)| fs::write(replacement.draft.join(name), text))?;
        replacement.mark(parts.companions.iter().map(|(name, _)| name))?;
        Ok((File::create_new(replacement.draft.join(part))?, replacement))
    }

    /// An empty folder, to be filled and then marked.
    pub fn of_whole_folder(target: PathBuf, overwrite: bool) -> io::Result<Self> {
        if let Ok(real) = target.canonicalize() {
            if std::env::current_dir()?.starts_with(real) {
                return Err(io::Error::other("it holds the working folder"));
            }
            if !overwrite {
                check_ours(&target)?;
            }
        }
        Replacement::beside(target.components().collect(), |path| {
            fs::create_dir(path).and_then(|()| File::open(path))
        })
    }

    pub fn draft(&self) -> &Path {
        &self.draft
    }

    /// Notes that freshet wrote the folder, with these files beside any part.
    pub fn mark<'a>(&self, files: impl Iterator<Item = &'a String>) -> io::Result<()> {
        fs::write(
            self.draft.join(MARKER),
            files.fold(MARKER_TEXT.to_owned(), |text, name| text + name + "\n"),
        )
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
        if !self.draft.is_dir() || !self.target.exists() {
            return fs::rename(&self.draft, &self.target);
        }
        // Either way the old version ends up under the draft's name, and is removed as a draft is.
        renameat_with(CWD, &self.draft, CWD, &self.target, RenameFlags::EXCHANGE).or_else(|_| {
            let aside = self.draft.with_added_extension("old");
            fs::rename(&self.target, &aside)?;
            fs::rename(&self.draft, &self.target).inspect_err(|_| _ = fs::rename(&aside, &self.target))?;
            fs::rename(&aside, &self.draft)
        })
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

/// Fails unless freshet wrote all of the folder. Gives the files that its marker lists.
fn check_ours(folder: &Path) -> io::Result<HashSet<PathBuf>> {
    let refused =
        |why: &str| io::Error::other(format!("{why}; remove it, choose another path, or pass --overwrite"));
    let marker = folder.join(MARKER);
    let text = if marker.is_file() { fs::read_to_string(marker).unwrap_or_default() } else { String::new() };
    let listed = text
        .strip_prefix(MARKER_TEXT)
        .ok_or_else(|| refused("it already exists, and freshet did not write it"))?;
    let listed: HashSet<_> = listed.lines().map(|name| folder.join(name)).collect();
    let usual = ["", ".gz", ".bz2", ".zst", ".parquet"].map(|ending| folder.join(format!("{PART}{ending}")));
    let usual = [&usual[..], &[folder.join(MARKER)]].concat();
    let known: HashSet<_> = listed.iter().chain(&usual).flat_map(|path| path.ancestors()).collect();
    let mut folders = vec![folder.to_owned()];
    while let Some(next) = folders.pop() {
        for entry in fs::read_dir(next)? {
            let entry = entry?;
            if is_draft(&entry) {
                continue;
            }
            if !known.contains(entry.path().as_path()) {
                let name = entry.file_name();
                return Err(refused(&format!(
                    "it already exists and holds `{}`, which freshet did not write",
                    name.display()
                )));
            }
            folders.extend(entry.file_type()?.is_dir().then(|| entry.path()));
        }
    }
    Ok(listed)
}

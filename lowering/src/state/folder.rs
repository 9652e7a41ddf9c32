//! The state folder: its lock, its manifest, and which of its files are still needed.
//!
//! Only files with freshet's own names are ever removed.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use freshet_plan::RunError;

use super::manifest::{FORMAT_VERSION, JobRecord, Manifest, Unreadable};
use crate::store::{Store, write_error};

const LOCK: &str = "freshet.lock";
const MANIFEST: &str = "freshet.manifest";
const NEXT_MANIFEST: &str = "freshet.manifest.next";

/// When more scripts than this use one folder, the state of the one that changed longest ago is dropped.
const MOST_JOBS: usize = 16;

/// A state folder that this process holds.
pub struct Folder {
    path: PathBuf,
    _lock: Lock,
    pub(super) manifest: Manifest,
    pub(super) store: Arc<Store>,
    /// What was wrong with state that has been dropped, until it is reported.
    pub(super) damage: Option<String>,
}

struct Lock(File);

impl Drop for Lock {
    /// Closing is not enough: a child that another thread is just starting shares the file for a moment.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// One job's share of a folder.
pub struct JobSummary {
    pub name: String,
    pub bytes: u64,
    /// The description, the files and the rows of each source.
    pub sources: Vec<(String, usize, u64)>,
    pub outputs: Vec<String>,
}

impl Folder {
    pub const FORMAT_VERSION: u32 = FORMAT_VERSION;

    /// Makes the folder if need be. One with other content and no state is refused.
    pub fn open_or_create(path: &Path) -> Result<Folder, RunError> {
        fs::create_dir_all(path).map_err(|error| write_error(path, &error))?;
        let names = names_in(path)?;
        let foreign = names.iter().find(|name| !name.starts_with('.') && *name != "lost+found");
        if let Some(name) = foreign.filter(|_| !names.iter().any(|name| is_ours(name))) {
            let message = format!(
                "{} holds other files, such as {name}; give state a folder of its own",
                path.display()
            );
            return Err(RunError::new(message));
        }
        Folder::lock_and_read(path)
    }

    pub fn open(path: &Path) -> Result<Folder, RunError> {
        if !names_in(path)?.iter().any(|name| is_ours(name)) {
            return Err(RunError::new(format!("{} holds no saved state", path.display())));
        }
        Folder::lock_and_read(path)
    }

    fn lock_and_read(path: &Path) -> Result<Folder, RunError> {
        let lock = File::options().create(true).append(true).open(path.join(LOCK));
        let lock = lock.map_err(|error| write_error(path, &error))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                RunError::new(format!("the state in {} is in use by another run", path.display()))
            }
            TryLockError::Error(error) => write_error(path, &error),
        })?;

        let file = path.join(MANIFEST);
        let (manifest, damage) = match fs::read(&file).map(|bytes| Manifest::decode(&bytes)) {
            Ok(Ok(manifest)) => (manifest, None),
            Ok(Err(Unreadable::Damaged)) => {
                (Manifest::default(), Some(format!("{} fails its checksum", file.display())))
            }
            Ok(Err(Unreadable::Newer(version))) => {
                return Err(RunError::new(format!(
                    "the state in {} has format version {version}, but this freshet knows only {FORMAT_VERSION}; \
                     upgrade, or use another folder",
                    path.display()
                )));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => (Manifest::default(), None),
            Err(error) => return Err(RunError::new(format!("cannot read {}: {error}", file.display()))),
        };
        let unused =
            names_in(path)?.iter().filter_map(|name| Store::number_of(name)).max().map_or(0, |last| last + 1);
        let store = Arc::new(Store::new(path, unused.max(manifest.next_file)));
        let mut folder = Folder { path: path.to_owned(), _lock: Lock(lock), manifest, store, damage };
        let sizes =
            folder.files().into_iter().try_for_each(|(file, bytes)| folder.store.check_size(file, bytes));
        match sizes {
            Err(error) if !folder.drop_if_damaged() => Err(error),
            _ => Ok(folder),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn damage(&self) -> Option<&str> {
        self.damage.as_deref()
    }

    /// If a read has found damage, forgets all state, and says whether it did.
    pub(super) fn drop_if_damaged(&mut self) -> bool {
        let Some(damage) = self.store.damage() else { return false };
        self.damage = Some(damage.to_owned());
        self.manifest.jobs.clear();
        // Workers of the failed attempt may still be making files, so their numbers are left far behind.
        self.store = Arc::new(Store::new(&self.path, self.store.next_file() + 10_000));
        true
    }

    fn files(&self) -> BTreeMap<u64, u64> {
        self.manifest.jobs.iter().flat_map(JobRecord::files).collect()
    }

    pub(super) fn commit(&mut self, job: &JobRecord) -> Result<(), RunError> {
        if self.manifest.jobs.contains(job) {
            return Ok(());
        }
        let others = self.manifest.jobs.iter().filter(|other| other.name != job.name);
        let jobs = [job].into_iter().chain(others).take(MOST_JOBS).cloned().collect();
        let (manifest, next) =
            (Manifest { next_file: self.store.next_file(), jobs }, self.path.join(NEXT_MANIFEST));
        let switched =
            fs::write(&next, manifest.encode()).and_then(|()| fs::rename(&next, self.path.join(MANIFEST)));
        switched.map_err(|error| write_error(&next, &error))?;
        self.manifest = manifest;
        Ok(())
    }

    /// Removes the data files that neither the manifest nor a running dataflow needs. What resists now is tried
    /// again next time.
    pub(super) fn sweep(&self, in_use: &HashSet<u64>) {
        let needed = self.files();
        for name in names_in(&self.path).unwrap_or_default() {
            let is_unused = |file: u64| !needed.contains_key(&file) && !in_use.contains(&file);
            if name == NEXT_MANIFEST || Store::number_of(&name).is_some_and(is_unused) {
                let _ = fs::remove_file(self.path.join(name));
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        self.files().values().sum()
    }

    pub fn jobs(&self) -> Vec<JobSummary> {
        let summary = |job: &JobRecord| JobSummary {
            name: job.name.clone(),
            bytes: job.files().map(|(_, bytes)| bytes).sum(),
            sources: (job.sources.values())
                .map(|source| {
                    (source.description.clone(), source.files.len(), source.chunks().map(|it| it.rows).sum())
                })
                .collect(),
            outputs: job
                .parts
                .values()
                .filter_map(|part| Some(part.output.as_ref()?.label.clone()))
                .collect(),
        };
        self.manifest.jobs.iter().map(summary).collect()
    }

    /// Removes the state, and the folder too if that leaves it empty.
    pub fn clean(self) -> Result<(), RunError> {
        let mut names: Vec<_> = names_in(&self.path)?.into_iter().filter(|name| is_ours(name)).collect();
        // The manifest goes first, so that an interruption leaves no state that looks damaged.
        names.sort_by_key(|name| (name != MANIFEST, name == LOCK));
        for path in names.iter().map(|name| self.path.join(name)) {
            fs::remove_file(&path)
                .map_err(|error| RunError::new(format!("cannot remove {}: {error}", path.display())))?;
        }
        let _ = fs::remove_dir(&self.path);
        Ok(())
    }
}

fn is_ours(name: &str) -> bool {
    [LOCK, MANIFEST, NEXT_MANIFEST, super::choices::FILE].contains(&name) || Store::number_of(name).is_some()
}

fn names_in(folder: &Path) -> Result<Vec<String>, RunError> {
    let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
    let names = fs::read_dir(folder).and_then(|entries| entries.map(name).collect());
    names
        .map_err(|error| RunError::new(format!("cannot read the state folder {}: {error}", folder.display())))
}

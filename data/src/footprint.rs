//! Notes the files that user code has looked at. They are inputs of the run, so what the code gave holds only while they are as
//! they were.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::fingerprint::Fingerprint;
use crate::lock::lock;

/// One thing that code was seen to do.
pub enum Sighting {
    /// It opened this file or listed this folder, or tried to.
    Read(PathBuf),
    /// It asked only whether this path exists, and got this answer.
    Probed(PathBuf, bool),
    /// It can read files unseen, as by starting a program.
    Hidden,
}

/// How the files were when the code looked at them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// The working folder, in which the code's relative paths were looked up.
    folder: Option<String>,
    /// The stamp of each path. There is none if the file may have changed while it was read.
    read: BTreeMap<String, Option<u128>>,
    /// Whether each path existed, unless the code got both answers.
    probed: BTreeMap<String, Option<bool>>,
    /// Whether the code may have read other files too.
    is_incomplete: bool,
}

impl Findings {
    /// Whether it is certain that the code would find all its files as it did.
    pub fn still_hold(&self) -> bool {
        !self.is_incomplete && !self.are_outdated()
    }

    /// Whether one of the files that are known has changed.
    pub fn are_outdated(&self) -> bool {
        self.folder.as_ref().is_some_and(|folder| *folder != working_folder())
            || self.read.iter().any(|(path, found)| *found != Some(stamp(Path::new(path)).0))
            || self.probed.iter().any(|(path, found)| *found != Some(Path::new(path).exists()))
    }

    /// Covers the known files as they are now.
    pub fn present_stamp(&self) -> Fingerprint {
        let read = self.read.keys().map(|path| stamp(Path::new(path)));
        let probed = self.probed.keys().map(|path| Fingerprint(Path::new(path).exists().into()));
        read.chain(probed).fold(Fingerprint::default(), Fingerprint::then)
    }

    /// Adds what was found at another time or by another process. A file that was found in two states has changed for good.
    pub fn add(&mut self, other: &Findings) {
        other.read.iter().for_each(|(path, found)| record(&mut self.read, path, *found));
        other.probed.iter().for_each(|(path, found)| record(&mut self.probed, path, *found));
        self.folder = self.folder.take().or_else(|| other.folder.clone());
        self.is_incomplete |= other.is_incomplete;
    }
}

fn record<T: PartialEq>(all: &mut BTreeMap<String, Option<T>>, path: &str, found: Option<T>) {
    match all.get_mut(path) {
        Some(known) if *known == found => {}
        Some(known) => *known = None,
        None => _ = all.insert(path.to_owned(), found),
    }
}

/// The findings of one piece of code in this process, which grow as it runs.
#[derive(Default)]
pub struct Footprint {
    findings: Mutex<Findings>,
    restarts: AtomicU64,
}

impl Footprint {
    /// Notes what the code did at some time after `start`.
    pub fn note(&self, sighting: Sighting, start: SystemTime) {
        let findings = &mut *lock(&self.findings);
        match &sighting {
            Sighting::Read(path) if let Some(name) = path.to_str() => {
                let stamp = stamp(path).0;
                let is_settled = path.metadata().map_or(true, |it| !it.is_file() || has_rested(&it, start));
                record(&mut findings.read, name, is_settled.then_some(stamp));
            }
            Sighting::Probed(path, exists) if let Some(name) = path.to_str() => {
                record(&mut findings.probed, name, Some(*exists));
            }
            // A path that is not Unicode cannot be saved.
            _ => return findings.is_incomplete = true,
        }
        findings.folder.get_or_insert_with(working_folder);
    }

    pub fn findings(&self) -> Findings {
        lock(&self.findings).clone()
    }

    /// Has the code start again unless its findings still hold, since it may have kept what it read.
    pub fn restart_if_stale(&self) {
        let findings = &mut *lock(&self.findings);
        if !findings.still_hold() {
            *findings = Findings::default();
            self.restarts.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// A process of the code that was started at a lower count must not be used again.
    pub fn restarts(&self) -> u64 {
        self.restarts.load(Ordering::Relaxed)
    }
}

fn working_folder() -> String {
    std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned()
}

/// Changes when the file does, or the names in the folder. Hidden names do not count, since the drafts of outputs have such.
fn stamp(path: &Path) -> Fingerprint {
    let Ok(file) = path.metadata() else { return Fingerprint::of("absent") };
    if !file.is_dir() {
        let numbers = [file.ino(), file.size(), file.ctime() as u64, file.ctime_nsec() as u64];
        return numbers.into_iter().fold(Fingerprint::default(), Fingerprint::then_number);
    }
    let mut names = Vec::from_iter(path.read_dir().into_iter().flatten().flatten().map(|it| it.file_name()));
    names.sort();
    let names = names.iter().map(|name| name.as_encoded_bytes()).filter(|name| !name.starts_with(b"."));
    names.fold(Fingerprint::of("folder"), Fingerprint::then_bytes)
}

/// Whether the file last changed more than a tick of its clock before `time`, so that any later change shows in its stamp.
fn has_rested(file: &Metadata, time: SystemTime) -> bool {
    let tick = if file.ctime_nsec() == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
    let changed =
        SystemTime::UNIX_EPOCH + Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
    changed + tick < time
}

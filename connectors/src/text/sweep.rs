//! Passes over all records of some files, only to gather facts. With saved state it visits only the chunks that are new.

use std::sync::Arc;
use std::time::SystemTime;

use freshet_plan::source::{Chunk, Cut, InputFile, Inquiry};
use freshet_plan::{Fingerprint, RunError};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::chunk::{self, TextChunk};
use super::file::TextFile;
use crate::format::on_threads;
use crate::request::ReadRequest;

/// What a pass finds in a chunk. Merged in order, those of a file's chunks are the same however it was cut.
pub trait Finding: Default + Serialize + DeserializeOwned + Send + Sync {
    fn merge(&mut self, later: &Self);
}

/// What was found in one file, and the names of the notes on its chunks.
pub struct Swept<F> {
    pub finding: F,
    pub notes: Vec<u128>,
}

/// Gives each chunk of the files to `look` after the number of its file, unless a note says what that would find.
pub fn sweep<F: Finding>(
    files: &[Arc<TextFile>],
    inquiry: &dyn Inquiry,
    look: impl Fn(usize, &TextChunk) -> Result<F, RunError> + Sync,
) -> Result<Vec<Swept<F>>, RunError> {
    let threads = (inquiry.threads() / files.len().max(1)).max(1);
    let cuts = on_threads(inquiry, files, |file| chunk::cut(file, inquiry.cut(), threads))?;
    let chunks =
        Vec::from_iter(cuts.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |it| (at, it))));
    let findings = on_threads(inquiry, &chunks, |&(at, chunk)| {
        let name = chunk.name().map(|name| files[at].request.fingerprint().then(name));
        if let Some(known) = name.and_then(|name| recall(inquiry, name)) {
            return Ok((name, known));
        }
        let finding = look(at, chunk)?;
        name.inspect(|name| remember(inquiry, *name, &finding));
        Ok((name, finding))
    })?;
    let mut findings = findings.into_iter();
    let of_file = |chunks: &Vec<TextChunk>| {
        let mut file = Swept { finding: F::default(), notes: Vec::new() };
        for (name, finding) in findings.by_ref().take(chunks.len()) {
            file.finding.merge(&finding);
            file.notes.extend(name.map(|name| name.0));
        }
        file
    };
    Ok(cuts.iter().map(of_file).collect())
}

/// A summary of each file. `find` makes those of the files that have changed since a note was taken.
pub fn by_file<S: Serialize + DeserializeOwned>(
    request: &ReadRequest,
    files: &[InputFile],
    inquiry: &dyn Inquiry,
    find: impl FnOnce(&[&InputFile]) -> Result<Vec<Swept<S>>, RunError>,
) -> Result<Vec<S>, RunError> {
    let (time, source) = (SystemTime::now(), request.fingerprint());
    let name =
        |file: &InputFile| source.then_bytes(file.path.as_os_str().as_encoded_bytes()).then(file.stamp);
    let known = |file| {
        let (summary, notes): (S, Vec<u128>) = recall(inquiry, name(file))?;
        // The notes on its chunks are of use once the file changes, and only those that are asked for are kept.
        notes.into_iter().for_each(|note| _ = inquiry.recall(Fingerprint(note)));
        Some(summary)
    };
    let mut summaries = Vec::from_iter(files.iter().map(known));
    let changed = Vec::from_iter(files.iter().zip(&summaries).filter(|it| it.1.is_none()).map(|it| it.0));
    let unknown = summaries.iter_mut().filter(|summary| summary.is_none());
    for ((summary, file), swept) in unknown.zip(&changed).zip(find(&changed)?) {
        if file.is_settled(time) {
            remember(inquiry, name(file), &(&swept.finding, &swept.notes));
        }
        *summary = Some(swept.finding);
    }
    Ok(summaries.into_iter().flatten().collect())
}

fn recall<T: DeserializeOwned>(inquiry: &dyn Inquiry, name: Fingerprint) -> Option<T> {
    serde_json::from_str(inquiry.recall(name)?).ok()
}

fn remember(inquiry: &dyn Inquiry, name: Fingerprint, note: &impl Serialize) {
    if inquiry.cut() == Cut::ByContent {
        inquiry.remember(name, serde_json::to_string(note).expect("findings are JSON"));
    }
}

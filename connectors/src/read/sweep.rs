//! A pass over all records of some files that only gathers facts. With saved state it visits only the chunks that are new.

use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use freshet_plan::source::{Chunk, Cut, InputFile, Inquiry};
use freshet_plan::{Fingerprint, RunError};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Reading;
use super::chunk::{self, FileChunk};
use super::layout::Layout;

/// What a pass finds in a chunk. Merged in order, those of a file's chunks are the same however it was cut.
pub trait Finding: Default + Serialize + DeserializeOwned + Send + Sync {
    fn merge(&mut self, later: &Self);
}

/// The results for all items, from as many threads as the inquiry has.
pub fn map<I: Sync, O: Send + Sync>(
    inquiry: &dyn Inquiry,
    items: &[I],
    work: impl Fn(&I) -> Result<O, RunError> + Sync,
) -> Result<Vec<O>, RunError> {
    let results = Vec::from_iter(items.iter().map(|_| OnceLock::new()));
    inquiry.for_each(items.len(), &|at| work(&items[at]).map(|result| _ = results[at].set(result)))?;
    Ok(results.into_iter().filter_map(OnceLock::into_inner).collect())
}

/// What was found in one file, and the names of the notes on its chunks.
pub struct Swept<F> {
    pub finding: F,
    pub notes: Vec<u128>,
}

/// Gives each chunk of the files to `look`, unless a note says what that would find.
pub fn sweep<F: Finding>(
    layouts: &[Arc<Layout>],
    inquiry: &dyn Inquiry,
    look: impl Fn(&FileChunk) -> Result<F, RunError> + Sync,
) -> Result<Vec<Swept<F>>, RunError> {
    let threads = (inquiry.threads() / layouts.len().max(1)).max(1);
    let cuts = map(inquiry, layouts, |layout| chunk::cut(layout, inquiry.cut(), threads))?;
    let chunks = Vec::from_iter(cuts.iter().flatten());
    let findings = map(inquiry, &chunks, |chunk| {
        let name = chunk.name().map(|name| chunk.reading().fingerprint().then(name));
        if let Some(known) = name.and_then(|name| recall(inquiry, name)) {
            return Ok((name, known));
        }
        let finding = look(chunk)?;
        name.inspect(|name| remember(inquiry, *name, &finding));
        Ok((name, finding))
    })?;
    let mut findings = findings.into_iter();
    let of_file = |chunks: &Vec<FileChunk>| {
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
    reading: &Reading,
    files: &[InputFile],
    inquiry: &dyn Inquiry,
    find: impl FnOnce(&[&InputFile]) -> Result<Vec<Swept<S>>, RunError>,
) -> Result<Vec<S>, RunError> {
    let (time, source) = (SystemTime::now(), reading.fingerprint());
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

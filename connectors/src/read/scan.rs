//! Finds the chunks of a file by going through its records.
//!
//! Where a chunk ends depends on where it starts and on the bytes from there on. So further threads can start anywhere
//! in the file and guess. Content picks the ends, so their chunks soon fall in with the true ones, and from the first
//! that starts where a true one ends, they are true.

use std::collections::HashMap;
use std::ops::Range;
use std::thread;

use freshet_plan::Fingerprint;

use super::flaw::Stop;
use super::layout::Layout;
use super::pieces::{Piece, Rule};

/// A guess is wrong for a chunk or two, so a thread must have many more to be of use.
const LEAST_CHUNKS_PER_THREAD: u64 = 8;

#[derive(PartialEq)]
pub struct Found {
    pub range: Range<u64>,
    pub is_last: bool,
    /// Of its bytes, if it was cut by content.
    pub hash: Option<Fingerprint>,
}

/// The chunks of a seekable text of length `len`, however many threads look for them. There is at least one.
pub fn scan(layout: &Layout, len: u64, rule: Rule, threads: usize) -> Result<Vec<Found>, Stop> {
    let bytes = len.saturating_sub(layout.start);
    let shares = match rule {
        Rule::AtLeast(_) => 1,
        Rule::Content(mean) => (bytes / (mean as u64 * LEAST_CHUNKS_PER_THREAD)).min(threads as u64).max(1),
    };
    let border = |share: u64| layout.start + bytes / shares * share;
    let mut found = Vec::new();
    let mut guesses = thread::scope(|scope| {
        let guess = |share| {
            let mut guessed = Vec::new();
            // A flaw that is real is met again.
            let is_past = |end| share + 1 < shares && end >= border(share + 1);
            _ = follow(layout, rule, border(share), &is_past, &mut guessed);
            guessed
        };
        // A thread that cannot start only leaves more for this one.
        let helpers = Vec::from_iter(
            (1..shares).flat_map(|share| thread::Builder::new().spawn_scoped(scope, move || guess(share))),
        );
        follow(layout, rule, layout.start, &|end| shares > 1 && end >= border(1), &mut found)?;
        let guessed = helpers.into_iter().flat_map(|helper| helper.join().unwrap_or_default());
        Ok::<_, Stop>(HashMap::<_, _>::from_iter(guessed.map(|chunk| (chunk.range.start, chunk))))
    })?;
    while let Some(start) = found.last().filter(|last| !last.is_last).map(|last| last.range.end) {
        match guesses.remove(&start) {
            Some(guessed) => found.push(guessed),
            None => follow(layout, rule, start, &|end| guesses.contains_key(&end), &mut found)?,
        }
    }
    if found.len() > 1 {
        found.pop_if(|last| last.range.is_empty());
    }
    Ok(found)
}

/// Adds the chunks from `start` on, up to the last or to one whose end `is_enough`.
fn follow(
    layout: &Layout,
    rule: Rule,
    mut start: u64,
    is_enough: &dyn Fn(u64) -> bool,
    found: &mut Vec<Found>,
) -> Result<(), Stop> {
    let mut pieces = layout.pieces(layout.records_from(start, None)?, rule);
    while let Some(Piece { bytes, is_last, .. }) = pieces.next()? {
        let range = start..start + bytes.len() as u64;
        start = range.end;
        found.push(Found {
            range,
            is_last,
            hash: matches!(rule, Rule::Content(_)).then(|| Fingerprint::of(bytes)),
        });
        if is_enough(start) {
            break;
        }
    }
    Ok(())
}

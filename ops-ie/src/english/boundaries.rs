//! Decides at each gap between two words whether a sentence ends there.

use std::ops::Range;

use super::table::{Key, Table, hash, key};
use super::treebank::is_abbreviation;
use super::word::{Usage, folded, prefix, shape, suffix};

#[derive(Clone, Copy, Default)]
struct BoundaryWord {
    lower: u64,
    /// Without the punctuation around it.
    core: u64,
    shape: u64,
    long_shape: u64,
    first: u64,
    /// The punctuation at its end.
    ending: u64,
    last: u64,
    /// 1 if its ending holds `.`, `!` or `?`; 2 if it is an abbreviation besides.
    terminal: u64,
    usual_tag: u64,
    capitalised: u64,
}

impl BoundaryWord {
    fn new(word: &str, lexicon: &Table) -> BoundaryWord {
        let (lower, is_mark) = (folded(word), |it: char| !it.is_alphanumeric());
        let (core, ending) = (lower.trim_matches(is_mark), &lower[lower.trim_end_matches(is_mark).len()..]);
        let usage = Usage::of(core.split('\'').next().unwrap_or(core), lexicon);
        let abbreviated = ending == "." && is_abbreviation(word.trim_matches(is_mark));
        BoundaryWord {
            lower: hash(&lower),
            core: hash(core),
            shape: shape(word, 1),
            long_shape: shape(word, 3),
            first: shape(prefix(word, 1), 1),
            ending: hash(suffix(ending, 3)),
            last: shape(suffix(word, 1), 1),
            terminal: u64::from(ending.contains(['.', '!', '?', '…'])) + u64::from(abbreviated),
            usual_tag: usage.usual_tag.into(),
            capitalised: usage.capitalised.into(),
        }
    }
}

/// The runs of what is not white space, cut also where a space is missing, as in `the end.Next`.
fn words(paragraph: &str) -> Vec<Range<usize>> {
    let mut words: Vec<Range<usize>> = Vec::new();
    for (at, character) in paragraph.char_indices().filter(|(_, it)| !it.is_whitespace()) {
        let (before, after) = (&paragraph[..at], &paragraph[at + character.len_utf8()..]);
        let starts_anew = character.is_uppercase()
            && after.starts_with(char::is_lowercase)
            && before.strip_suffix(['.', '!', '?']).is_some_and(|it| !it.ends_with(char::is_uppercase));
        match words.last_mut() {
            Some(word) if word.end == at && !starts_anew => word.end += character.len_utf8(),
            _ => words.push(at..at + character.len_utf8()),
        }
    }
    words
}

/// The bytes after which a sentence ends within the paragraph. `is_end` judges one by its features.
pub fn ends(paragraph: &str, lexicon: &Table, mut is_end: impl FnMut(usize, &[Key]) -> bool) -> Vec<usize> {
    let spans = words(paragraph);
    let words: Vec<_> =
        spans.iter().map(|span| BoundaryWord::new(&paragraph[span.clone()], lexicon)).collect();
    let bucket = |count: usize| u64::from(if count < 4 { count as u32 } else { 2 + count.ilog2() });
    let (mut ends, mut start, none) = (Vec::new(), 0, BoundaryWord::default());
    for at in 1..words.len() {
        let near = |step: isize| at.checked_add_signed(step).and_then(|it| words.get(it)).unwrap_or(&none);
        let (left2, left, right, right2, right3) = (near(-2), near(-1), near(0), near(1), near(2));
        let (opening, length) = (&words[start], bucket(at - start));
        let to_terminal = words[at..].iter().take(16).position(|it| it.terminal == 1).map_or(9, bucket);
        let (remaining, spaced) = (bucket((words.len() - at).min(16)), spans[at - 1].end < spans[at].start);
        let all: [&[u64]; _] = [
            &[spaced.into()],
            &[left.terminal, right.first, spaced.into()],
            &[left.lower],
            &[left.lower, right.first],
            &[left.core, left.terminal],
            &[left.long_shape],
            &[left.ending],
            &[left.ending, right.first],
            &[left.ending, right.shape],
            &[left.ending, right.core],
            &[left.ending, right.first, right.capitalised],
            &[left.ending, right.first, opening.first],
            &[left.ending, right.usual_tag, right2.usual_tag],
            &[left.ending, length],
            &[left.ending, remaining],
            &[left.ending, opening.core, length],
            &[left.last, right.first, right.usual_tag],
            &[left.last, left.usual_tag, right.first, right.capitalised],
            &[left.terminal, right.first, right.core],
            &[left.terminal, right.first, to_terminal],
            &[left.terminal, right.first, right.capitalised, right2.first, right2.capitalised],
            &[left.terminal, left.first, left.capitalised, right.first, right.capitalised],
            &[left.terminal, left.usual_tag, right.usual_tag],
            &[left.shape, right.shape],
            &[left.long_shape, right.long_shape],
            &[left2.shape, left.shape, right.first],
            &[left.shape, right.shape, right2.shape],
            &[left2.lower, left.ending],
            &[left2.lower, left.lower],
            &[left2.usual_tag, left.usual_tag, left.last, right.first],
            &[right.lower],
            &[right.lower, right2.lower],
            &[right.long_shape],
            &[right.shape, right2.shape, right3.shape],
            &[right.first, right.usual_tag, right2.usual_tag, right3.usual_tag],
            &[right2.lower, right.first],
            &[opening.shape, length, left.last, right.first],
            &[remaining, right.shape, left.last],
        ];
        let features: Vec<_> = all.into_iter().enumerate().map(|(role, values)| key(role, values)).collect();
        if is_end(spans[at - 1].end, &features) {
            ends.push(spans[at - 1].end);
            start = at;
        }
    }
    ends
}

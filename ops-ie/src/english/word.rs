//! What the learnt models know of a single word.

use super::table::{Key, Table, hash, key};

/// A word's record in the lexicon. All is zero for a word that the corpus lacks.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// A bit for each tag that it has often enough.
    pub tags: u32,
    /// Its commonest tag, plus one.
    pub usual_tag: u8,
    /// Within a sentence it is capitalised: 1 rarely, 2 sometimes, 3 mostly.
    pub capitalised: u8,
}

impl Usage {
    pub fn key(lower: &str) -> Key {
        key(0, &[hash(lower)])
    }

    pub fn of(lower: &str, lexicon: &Table) -> Usage {
        match lexicon.get(Usage::key(lower)) {
            Some(&[a, b, c, usual_tag, capitalised]) => {
                Usage { tags: u32::from_le_bytes([a, b, c, 0]), usual_tag, capitalised }
            }
            _ => Usage::default(),
        }
    }
}

/// In lower case, with straight apostrophes and quotes.
pub fn folded(word: &str) -> String {
    let lower = word.to_lowercase();
    if lower.is_ascii() { lower } else { lower.replace(['’', '‘'], "'").replace(['“', '”'], "\"") }
}

/// The hash of the word's kinds of characters, with each run cut to `longest_run`: `Xx-d` for `Covid-19`.
pub fn shape(word: &str, longest_run: usize) -> u64 {
    let (mut shape, mut run) = (String::new(), 0);
    for character in word.chars() {
        let kind = match character {
            _ if character.is_uppercase() => 'X',
            _ if character.is_alphabetic() => 'x',
            _ if character.is_numeric() => 'd',
            '’' | '‘' => '\'',
            '“' | '”' => '"',
            other => other,
        };
        run = if shape.ends_with(kind) { run + 1 } else { 1 };
        if run <= longest_run {
            shape.push(kind);
        }
    }
    hash(&shape)
}

/// The last `length` characters, or all.
pub fn suffix(word: &str, length: usize) -> &str {
    word.char_indices().rev().take(length).last().map_or("", |(at, _)| &word[at..])
}

/// The first `length` characters, or all.
pub fn prefix(word: &str, length: usize) -> &str {
    word.char_indices().nth(length).map_or(word, |(at, _)| &word[..at])
}

//! The parts that a dictionary compares. They are finer than tokens, which keep `Norvik's`, `Oslo-based` and a whole
//! clause of Chinese in one piece.

use std::borrow::Cow;
use std::ops::Range;

use freshet_ops_core::plain_form::is_apostrophe;

use crate::document::{Document, Token};
use crate::kinds::TOKEN;
use crate::text::{is_digit, is_word_character, may_part};

/// What may follow a name and an apostrophe.
const ENDINGS: [&str; 5] = ["s", "d", "ll", "re", "ve"];
/// The articles of French and Italian that lean on the next word, as in `l'Europe`.
const ELISIONS: [&str; 7] = ["l", "L", "d", "qu", "all", "dell", "nell"];

#[inline]
fn is_letter(character: char) -> bool {
    is_word_character(character) && !is_apostrophe(character)
}

/// The bytes of each run of word characters, and of each other character but white space.
pub fn of_text(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut characters = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, mut last) = characters.find(|(_, it)| !it.is_whitespace())?;
        let is_word = is_letter(last);
        let goes_on = |last: char, at: usize, next: char| match next {
            '.' | ',' => is_digit(last) && text[at + 1..].starts_with(is_digit),
            _ => is_letter(next) && !may_part(last, next),
        };
        while let Some((_, next)) = characters.next_if(|(at, next)| is_word && goes_on(last, *at, *next)) {
            last = next;
        }
        Some(start..characters.peek().map_or(text.len(), |(at, _)| *at))
    })
}

/// The parts of all tokens, in their order.
pub fn of_document<'a>(document: &'a Document) -> Cow<'a, [Token<'a>]> {
    let (text, is_by_rules) = (document.text.content, !document.has(&TOKEN));
    let has_no_joint = |word: &str| !word.bytes().any(|byte| matches!(byte, b'\'' | b'-' | 0x80..));
    if is_by_rules && document.text.is_ascii() && memchr::memchr2(b'\'', b'-', text.as_bytes()).is_none() {
        return Cow::Borrowed(&document.tokens);
    }
    let mut parts = Vec::with_capacity(document.tokens.len() + 8);
    for Token { bytes, word } in &document.tokens {
        if is_by_rules && has_no_joint(word) {
            parts.push(Token { bytes: bytes.clone(), word });
            continue;
        }
        // `replace` can give a token another word than its text, whose parts have no places of their own.
        let is_text = text[bytes.clone()] == **word;
        parts.extend(of_text(word).map(|part| Token {
            bytes: if is_text { bytes.start + part.start..bytes.start + part.end } else { bytes.clone() },
            word: &word[part],
        }));
    }
    parts.into()
}

/// Whether a name may start here. `Brien` does not start in `O'Brien`.
pub fn may_start(text: &str, at: usize) -> bool {
    let Some(before) = text[..at].strip_suffix(is_apostrophe) else { return true };
    let word = &before[before.trim_end_matches(is_spaced_letter).len()..];
    word.is_empty() || ELISIONS.contains(&word)
}

/// Whether a name may end here. `Norvik` ends in `Norvik's`, but `Don` does not end in `Don't`.
pub fn may_end(text: &str, at: usize) -> bool {
    let Some(after) = text[at..].strip_prefix(is_apostrophe) else { return true };
    let word = &after[..after.len() - after.trim_start_matches(is_spaced_letter).len()];
    word.is_empty() || ENDINGS.iter().any(|ending| ending.eq_ignore_ascii_case(word))
}

fn is_spaced_letter(character: char) -> bool {
    is_letter(character) && !may_part(character, 'a')
}

/// The stretches that a name may lie in: the sentences, joined where one ends in a mark that a name can hold, as
/// `Mt. Alder` and `Yahoo! Japan` do. Only a name that is listed with that mark reaches across it.
pub fn stretches(document: &Document) -> Vec<Range<usize>> {
    let (text, mut stretches) = (document.text.content, document.sentences.clone());
    stretches.dedup_by(|next, last| {
        let joins = text[..last.end].ends_with(['.', '!', '?'])
            && text.get(last.end..next.start).is_some_and(|gap| {
                gap.trim().is_empty() && gap.bytes().filter(|it| *it == b'\n').count() < 2
            });
        if joins {
            last.end = next.end;
        }
        joins
    });
    stretches
}

//! A document's text. Annotators work in bytes, while annotations count code points.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

pub struct IndexedText<'a> {
    pub content: &'a str,
    /// The byte at which each code point starts; empty if each takes one byte.
    starts: Vec<usize>,
}

impl<'a> IndexedText<'a> {
    pub fn new(content: &'a str) -> Self {
        let starts =
            if content.is_ascii() { Vec::new() } else { content.char_indices().map(|(at, _)| at).collect() };
        IndexedText { content, starts }
    }

    /// The offset in code points of a byte that starts one.
    pub fn offset(&self, byte: usize) -> i64 {
        (if self.starts.is_empty() { byte } else { self.starts.partition_point(|start| *start < byte) })
            as i64
    }

    /// The bytes between two offsets in code points, clipped to the text.
    pub fn bytes(&self, start: i64, end: i64) -> Range<usize> {
        let byte = |offset: i64| {
            let offset = usize::try_from(offset).unwrap_or(0);
            let byte = if self.starts.is_empty() { Some(offset) } else { self.starts.get(offset).copied() };
            byte.unwrap_or(usize::MAX).min(self.content.len())
        };
        byte(start)..byte(end.max(start))
    }

    /// Whether there is a word character on both sides of the byte.
    pub fn is_inside_word(&self, byte: usize) -> bool {
        let (before, after) = self.content.split_at(byte);
        before.ends_with(is_word_character) && after.starts_with(is_word_character)
    }
}

/// Whether it is a letter, a mark or a number.
fn is_word_character(character: char) -> bool {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{L}\p{M}\p{N}]").expect("it is valid"));
    if character.is_ascii() {
        character.is_ascii_alphanumeric()
    } else {
        WORD.is_match(character.encode_utf8(&mut [0; 4]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_count_code_points_and_are_clipped() {
        let text = IndexedText::new("😀é b");
        assert_eq!([0, 4, 6, 8].map(|byte| text.offset(byte)), [0, 1, 2, 4]);
        assert_eq!([text.bytes(1, 2), text.bytes(-1, 9), text.bytes(3, 1)], [4..6, 0..8, 7..7]);
        assert_eq!(IndexedText::new("ab").bytes(1, 9), 1..2);
    }

    #[test]
    fn marks_belong_to_words_and_underscores_do_not() {
        assert!(IndexedText::new("e\u{301}").is_inside_word(1));
        assert!(!IndexedText::new("a_").is_inside_word(1));
    }
}

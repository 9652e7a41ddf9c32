//! A document's text. Annotators work in bytes, while annotations count code points.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use freshet_plan::Value;
use regex::Regex;

pub struct IndexedText<'a> {
    pub content: &'a str,
    /// The byte and the offset at the end of each code point that takes several bytes.
    wide_ends: Vec<(usize, usize)>,
}

impl<'a> IndexedText<'a> {
    pub fn new(content: &'a str) -> Self {
        let (mut wide_ends, mut surplus) = (Vec::new(), 0);
        const BLOCK: usize = 64;
        let blocks = content.as_bytes().chunks(BLOCK).zip((0..).step_by(BLOCK));
        for (block, start) in blocks.filter(|(block, _)| !block.is_ascii()) {
            for (first_byte, at) in block.iter().zip(start..).filter(|(byte, _)| **byte >= 0xc0) {
                let width = first_byte.leading_ones() as usize;
                surplus += width - 1;
                wide_ends.push((at + width, at + width - surplus));
            }
        }
        IndexedText { content, wide_ends }
    }

    /// A value that is no string counts as the empty text.
    pub fn of(value: &'a Value) -> Self {
        IndexedText::new(value.as_str().unwrap_or_default())
    }

    #[inline]
    fn last_wide_end(&self, is_passed: impl Fn(&(usize, usize)) -> bool) -> (usize, usize) {
        self.wide_ends[..self.wide_ends.partition_point(is_passed)].last().copied().unwrap_or_default()
    }

    /// The offset in code points of a byte that starts one.
    #[inline]
    pub fn offset(&self, byte: usize) -> i64 {
        let (known_byte, known_offset) = self.last_wide_end(|end| end.0 <= byte);
        (known_offset + byte - known_byte) as i64
    }

    #[inline(always)]
    pub fn offsets(&self, bytes: &Range<usize>) -> (i64, i64) {
        if self.wide_ends.is_empty() {
            return (bytes.start as i64, bytes.end as i64);
        }
        (self.offset(bytes.start), self.offset(bytes.end))
    }

    /// The bytes between two offsets in code points, clipped to the text.
    pub fn bytes(&self, start: i64, end: i64) -> Range<usize> {
        let byte = |offset: i64| {
            let offset = usize::try_from(offset).unwrap_or(0);
            let (known_byte, known_offset) = self.last_wide_end(|end| end.1 <= offset);
            (known_byte + (offset - known_offset)).min(self.content.len())
        };
        byte(start)..byte(end.max(start))
    }

    /// Whether there is a word character on both sides of the byte, and no name can start or end there.
    pub fn is_inside_word(&self, byte: usize) -> bool {
        let (before, after) = self.content.split_at(byte);
        let around = before.chars().next_back().zip(after.chars().next());
        around.is_some_and(|(a, b)| is_word_character(a) && is_word_character(b) && !may_part(a, b))
    }

    pub fn is_ascii(&self) -> bool {
        self.wide_ends.is_empty()
    }
}

/// Whether it is a letter, a mark or a number.
#[inline(always)]
pub fn is_word_character(character: char) -> bool {
    if character.is_ascii() { character.is_ascii_alphanumeric() } else { is_wide_word_character(character) }
}

fn is_wide_word_character(character: char) -> bool {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{L}\p{M}\p{N}]").expect("it is valid"));
    match character {
        'À'..='ˁ' => !matches!(character, '×' | '÷'),
        '\u{2000}'..='\u{206f}' => false,
        '\u{4e00}'..='\u{9fa5}' => true,
        _ => WORD.is_match(character.encode_utf8(&mut [0; 4])),
    }
}

/// Whether a name may end between two word characters: in a script that puts no spaces between words, or at the marks
/// that make an emoji of a sign.
#[inline]
pub fn may_part(before: char, after: char) -> bool {
    if before < '\u{e00}' && after < '\u{e00}' {
        return false;
    }
    let is_of_emoji = |character| matches!(character, '\u{fe0e}' | '\u{fe0f}' | '\u{20e3}');
    is_of_emoji(before)
        || is_of_emoji(after)
        || ((is_unspaced(before) || is_unspaced(after))
            && !unicode_normalization::char::is_combining_mark(after))
}

/// Whether it lies in a block of Thai, Lao, Tibetan, Burmese, Khmer, Japanese or Chinese.
fn is_unspaced(character: char) -> bool {
    matches!(
        u32::from(character),
        0xe00..=0x109f
            | 0x1780..=0x17ff
            | 0x2e80..=0x312f
            | 0x3190..=0xa4cf
            | 0xf900..=0xfaff
            | 0xff66..=0xff9f
            | 0x20000..=0x3ffff
    )
}

/// Whether it is a decimal digit of any script.
pub fn is_digit(character: char) -> bool {
    static DIGIT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d").expect("it is valid"));
    character.is_ascii_digit()
        || (!character.is_ascii() && DIGIT.is_match(character.encode_utf8(&mut [0; 4])))
}

/// In lower case, without a copy if it is so already.
pub fn lower(word: &str) -> Cow<'_, str> {
    let is_lower = word.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    if is_lower { word.into() } else { word.to_lowercase().into() }
}

/// The part of `bytes` that is left without the white space at either end.
pub fn trimmed(text: &str, bytes: Range<usize>) -> Range<usize> {
    let piece = text[bytes.clone()].trim_start();
    let start = bytes.end - piece.len();
    start..start + piece.trim_end().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_count_code_points_and_are_clipped() {
        let text = IndexedText::new("😀é b");
        assert_eq!([0, 4, 6, 8].map(|byte| text.offset(byte)), [0, 1, 2, 4]);
        assert_eq!([text.bytes(1, 2), text.bytes(-1, 9), text.bytes(3, 1)], [4..6, 0..8, 7..7]);
        assert_eq!(IndexedText::new(&"€".repeat(50)).offsets(&(66..147)), (22, 49));
        assert_eq!(IndexedText::new("ab").bytes(1, 9), 1..2);
    }

    #[test]
    fn marks_belong_to_words_and_underscores_do_not() {
        assert!(IndexedText::new("e\u{301}").is_inside_word(1));
        assert!(!IndexedText::new("a_").is_inside_word(1));
    }

    #[test]
    fn the_short_cuts_for_word_characters_agree_with_unicode() {
        let word = Regex::new(r"[\p{L}\p{M}\p{N}]").unwrap();
        for character in '\0'..'\u{2100}' {
            assert_eq!(is_word_character(character), word.is_match(&character.to_string()), "{character:?}");
        }
    }
}

//! American Soundex: a code that names which sound alike share.

use freshet_ops_core::meteor::argument::null_for_null;
use freshet_ops_core::meteor::cast;
use freshet_plan::{Function, Value};
use unicode_normalization::UnicodeNormalization;

const LENGTH: usize = 4;

pub fn function() -> Function {
    null_for_null("soundex", 1..=1, "soundex(s) gives the Soundex code of the Latin letters in s", |it| {
        Ok(soundex(&cast::to_text(it[0])).map_or(Value::Null, Value::from))
    })
    .total(true)
}

/// A letter with an accent counts as the letter. A text without letters from A to Z has no code.
pub fn soundex(text: &str) -> Option<String> {
    if text.is_ascii() { code(text.chars()) } else { code(text.nfd()) }
}

fn code(characters: impl Iterator<Item = char>) -> Option<String> {
    let mut letters = characters.filter(char::is_ascii_alphabetic).map(|letter| letter.to_ascii_uppercase());
    let first = letters.next()?;
    let mut previous = digit(first);
    // A vowel separates equal digits, but H and W do not.
    let digits = letters.filter(|letter| !matches!(letter, 'H' | 'W')).filter_map(|letter| {
        let before = std::mem::replace(&mut previous, digit(letter));
        previous.filter(|_| previous != before)
    });
    Some(std::iter::once(first).chain(digits).chain(std::iter::repeat('0')).take(LENGTH).collect())
}

fn digit(letter: char) -> Option<char> {
    match letter {
        'B' | 'F' | 'P' | 'V' => Some('1'),
        'C' | 'G' | 'J' | 'K' | 'Q' | 'S' | 'X' | 'Z' => Some('2'),
        'D' | 'T' => Some('3'),
        'L' => Some('4'),
        'M' | 'N' => Some('5'),
        'R' => Some('6'),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_vowels_separate_equal_digits() {
        let names = ["Ashcraft", "Tymczak", "Pfister", "Honeyman", "o'Hara", "Lee", "Émile", "42"];
        assert_eq!(
            names.map(|name| super::soundex(name).unwrap_or_default()),
            ["A261", "T522", "P236", "H555", "O600", "L000", "E540", ""]
        );
    }
}

//! One form for texts that a reader cannot tell apart.

use std::borrow::Cow;

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// Whether it is a straight or a curly apostrophe, or the letter that looks like one.
#[inline]
pub fn is_apostrophe(character: char) -> bool {
    matches!(character, '\'' | '’' | '‘' | 'ʼ')
}

/// The text with composed accents and straight apostrophes. It is copied only if that may change it.
#[inline]
pub fn plain_form(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { of_wide_text(text) }
}

fn of_wide_text(text: &str) -> Cow<'_, str> {
    let is_curly = |character: char| character != '\'' && is_apostrophe(character);
    if is_nfc_quick(text.chars()) == IsNormalized::Yes && !text.contains(is_curly) {
        return text.into();
    }
    text.nfc().map(|character| if is_curly(character) { '\'' } else { character }).collect()
}

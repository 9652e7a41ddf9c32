//! The tokens of SPARQL. Cutting never fails: what fits no other kind is a sign.

use std::ops::Range;

use crate::term::{NOT_IN_IRI, quoted_length};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Iri,
    /// `prefix:local`, where either may be empty.
    Name,
    Variable,
    Blank,
    /// With so many quotes at each end.
    String(usize),
    Tag,
    Number,
    Word,
    Sign,
    /// Empty, after the last token.
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub start: usize,
    pub text: &'a str,
}

impl Token<'_> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// Whether it is this keyword or sign.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }
}

/// With `pig_comments`, `--` and `/*` start comments as `#` does.
pub fn tokens(text: &str, pig_comments: bool) -> Vec<Token<'_>> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let length = if rest.starts_with('#') || (pig_comments && rest.starts_with("--")) {
            length_while(rest, |it| !matches!(it, '\n' | '\r'))
        } else if pig_comments && let Some(end) = rest.strip_prefix("/*").and_then(|it| it.find("*/")) {
            end + 4
        } else {
            let (kind, length) = first_token(rest);
            tokens.push(Token { kind, start: text.len() - rest.len(), text: &rest[..length] });
            length
        };
        rest = rest[length..].trim_start();
    }
    tokens.push(Token { kind: Kind::End, start: text.trim_end().len(), text: "" });
    tokens
}

fn length_while(text: &str, is_part: impl Fn(char) -> bool) -> usize {
    text.find(|it| !is_part(it)).unwrap_or(text.len())
}

fn is_letter(character: char) -> bool {
    character.is_ascii_alphanumeric()
        || character == '_'
        || !(character.is_ascii() || character.is_whitespace())
}

fn first_token(text: &str) -> (Kind, usize) {
    let (bytes, first) = (text.as_bytes(), text.chars().next().unwrap_or_default());
    let after_first =
        |is_part: fn(char) -> bool| Some(length_while(&text[1..], is_part) + 1).filter(|&it| it > 1);
    let token = match first {
        '<' => (bytes[1..].iter().position(|&it| NOT_IN_IRI[usize::from(it)] && it != b'\\'))
            .filter(|&end| bytes[end + 1] == b'>')
            .map(|end| (Kind::Iri, end + 2)),
        '"' | '\'' => {
            let quotes = if bytes.starts_with(&[bytes[0]; 3]) { 3 } else { 1 };
            quoted_length(bytes, &bytes[..quotes]).map(|length| (Kind::String(quotes), length))
        }
        '?' | '$' => after_first(is_letter).map(|length| (Kind::Variable, length)),
        '@' => after_first(|it| it.is_ascii_alphanumeric() || it == '-').map(|length| (Kind::Tag, length)),
        '^' if text.starts_with("^^") => Some((Kind::Sign, 2)),
        '0'..='9' | '+' | '-' | '.' => number_length(text).map(|length| (Kind::Number, length)),
        _ if is_letter(first) || first == ':' => Some(name(text)),
        _ => None,
    };
    token.unwrap_or((Kind::Sign, first.len_utf8()))
}

fn number_length(text: &str) -> Option<usize> {
    let digits = |from: usize| from + length_while(&text[from..], |it| it.is_ascii_digit());
    let signed = |from: usize| from + usize::from(text[from..].starts_with(['+', '-']));
    let exponent = |from: usize| {
        let start = text[from..].starts_with(['e', 'E']).then(|| signed(from + 1))?;
        Some(digits(start)).filter(|&end| end > start)
    };
    let whole = digits(signed(0));
    let fraction = if text[whole..].starts_with('.') { digits(whole + 1) } else { whole };
    if whole == signed(0) && fraction <= whole + 1 {
        return None;
    }
    // A dot that no digit follows ends the pattern.
    Some(exponent(fraction).unwrap_or(if fraction > whole + 1 { fraction } else { whole }))
}

fn name(text: &str) -> (Kind, usize) {
    let prefix = length_while(text, |it| is_letter(it) || matches!(it, '-' | '.'));
    let Some(local) = text[prefix..].strip_prefix(':') else {
        return (Kind::Word, length_while(text, is_letter));
    };
    let (mut length, mut characters) = (0, local.char_indices());
    while let Some((at, character)) = characters.next() {
        length = match character {
            '.' if at > 0 => continue,
            '\\' if characters.next().is_some_and(|(_, it)| it.is_ascii_punctuation()) => at + 2,
            _ if is_letter(character) || matches!(character, '-' | ':' | '%') => at + character.len_utf8(),
            _ => break,
        };
    }
    (if &text[..prefix] == "_" { Kind::Blank } else { Kind::Name }, prefix + 1 + length)
}

//! Where the statements of Turtle end, found without parsing them, so that a bad one can be left out whole.
//!
//! `oxttl` takes relative IRIs only when it is lenient. The scan finds the faults that it then lets through.

use std::ops::Range;

use crate::term::{NOT_IN_IRI, quoted_length};

/// A place and what is wrong there.
type Flaw = (usize, &'static str);

const NEVER_CLOSED: &str = "a long string has no closing quotes";

/// One statement, or several if no blank parts them.
pub struct Statement {
    pub range: Range<usize>,
    pub flaw: Option<Flaw>,
    pub is_complete: bool,
    pub is_directive: bool,
    /// Whether it opens a long string that further text could close.
    pub is_open: bool,
}

pub struct Statements<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Statements<'a> {
    pub fn of(text: &'a str) -> Self {
        Statements { text, at: 0 }
    }

    fn line_length(&self) -> usize {
        let rest = &self.text.as_bytes()[self.at..];
        memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())
    }

    fn skip_gap(&mut self) {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b' ' | b'\t' | b'\n' | b'\r') => self.at += 1,
                Some(b'#') => self.at += self.line_length(),
                _ => return,
            }
        }
    }

    /// The length of the string or IRI that starts here, or why it has none.
    fn token_length(&self) -> Result<usize, &'static str> {
        let rest = &self.text.as_bytes()[self.at..];
        match rest {
            [b'<', ..] => memchr::memchr3(b'>', b'\n', b'\r', rest)
                .filter(|&end| rest[end] == b'>')
                .map(|end| end + 1)
                .ok_or("an IRI has no closing `>`"),
            [a, b, c, ..] if a == b && b == c => quoted_length(rest, &rest[..3]).ok_or(NEVER_CLOSED),
            _ => quoted_length(rest, &rest[..1])
                .filter(|&length| memchr::memchr2(b'\n', b'\r', &rest[..length]).is_none())
                .ok_or("a string has no closing quote on its line"),
        }
    }
}

impl Iterator for Statements<'_> {
    type Item = Statement;

    fn next(&mut self) -> Option<Statement> {
        self.skip_gap();
        let (bytes, start) = (self.text.as_bytes(), self.at);
        let ends_with_iri = starts_directive(&bytes[start..]);
        let (mut flaw, mut is_complete, mut is_open, mut end) = (None, false, false, start);
        while !is_complete && let Some(&byte) = bytes.get(self.at) {
            let (at, next) = (self.at, bytes.get(self.at + 1));
            self.at += match byte {
                b'<' | b'"' | b'\'' => match self.token_length() {
                    Ok(length) => {
                        flaw = flaw.or(flaw_in(&bytes[at..at + length]).map(|it| (at + it.0, it.1)));
                        is_complete = ends_with_iri;
                        length
                    }
                    Err(cause) => {
                        flaw = flaw.or(Some((at, cause)));
                        is_open |= cause == NEVER_CLOSED;
                        is_complete = bytes[at..at + self.line_length()].trim_ascii_end().ends_with(b".");
                        self.line_length()
                    }
                },
                b'\\' if next.is_some_and(|it| b"_~.-!$&'()*+,;=/?#@%".contains(it)) => 2,
                b'\\' => {
                    flaw = flaw.or(Some((at, "a name has a backslash that starts no escape")));
                    1
                }
                b'.' => {
                    // A dot may also lie within a number or a prefixed name.
                    let word =
                        || bytes[start..at].iter().rev().take_while(|it| !b" \t\r\n>\"'])".contains(it));
                    is_complete = next.is_none_or(|it| b" \t\r\n#<[(@".contains(it))
                        || (bytes[start] == b'@' && bytes[end - 1] == b'>')
                        || (starts_directive(&bytes[at + 1..]) && !word().any(|it| *it == b':'));
                    1
                }
                _ => 1,
            };
            end = self.at;
            self.skip_gap();
        }
        let is_directive = ends_with_iri || bytes.get(start) == Some(&b'@');
        (start < end).then_some(Statement { range: start..end, flaw, is_complete, is_directive, is_open })
    }
}

/// Whether it starts with `PREFIX` or `BASE`, which no dot ends.
fn starts_directive(text: &[u8]) -> bool {
    [&b"prefix"[..], b"base"].iter().any(|word| {
        text.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word))
            && text.get(word.len()).is_some_and(|it| b" \t\r\n#<".contains(it))
    })
}

/// In a string or an IRI.
fn flaw_in(token: &[u8]) -> Option<Flaw> {
    let iri = if let [b'<', iri @ .., b'>'] = token { iri } else { &[] };
    let refused = iri.iter().position(|&byte| NOT_IN_IRI[usize::from(byte)] && byte != b'\\');
    let refused =
        refused.map(|at| (at, "an IRI holds a blank, a quote or another sign that must be written with `%`"));
    refused.or_else(|| surrogate_escape(token))
}

/// The first `\u` escape for half of a UTF-16 pair, which is no character.
pub fn surrogate_escape(text: &[u8]) -> Option<Flaw> {
    let mut at = 0;
    loop {
        at += memchr::memchr(b'\\', text.get(at..)?)?;
        if let [b'u', b'd' | b'D', b'8'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..] = text[at + 1..] {
            return Some((at, "a `\\u` escape is a UTF-16 surrogate; write the character, or use `\\U`"));
        }
        at += 2;
    }
}

//! The lexical rules: a plain ASCII copy of a script in which every token keeps its place.
//!
//! Comments and white space become blanks, a string becomes `'___'`, typeset signs become plain ones, and the colon
//! of a package prefix becomes `@`. Nesting is bounded here, before any recursive parser runs.

use std::collections::HashSet;

use freshet_plan::limits::max_nesting;
use freshet_plan::{ScriptFault, Span};

use crate::meteor::too_deep;

pub(super) struct Mask {
    pub text: String,
    /// Where the braces open that hold a `return` statement.
    pub statement_bodies: HashSet<usize>,
}

/// An open bracket.
#[derive(Default)]
struct Level {
    start: usize,
    /// The `?` since the last comma or semicolon, each of which nests what follows.
    conditionals: usize,
}

pub(super) fn is_letter(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub(super) fn leading_letters(text: &str) -> &str {
    &text[..text.find(|it| !is_letter(it)).unwrap_or(text.len())]
}

impl Mask {
    /// All that comes before the part is blank, and all after it is left out.
    pub fn of(part: &Span, is_package: impl Fn(&str) -> bool) -> Result<Mask, ScriptFault> {
        let (script, mut text) = (part.script(), " ".repeat(part.start()));
        let written = &script.text[..part.start() + part.text().len()];
        let mut statement_bodies = HashSet::new();
        let (mut levels, mut depth) = (vec![Level::default()], 0);
        while let Some(first) = written[text.len()..].chars().next() {
            let (start, rest) = (text.len(), &written[text.len()..]);
            let here = |length: usize| Span::new(script, start..start + length);
            let level = levels.last_mut().expect("the outermost level stays");
            let mut length = first.len_utf8();
            match first {
                '/' if rest.starts_with("//") => length = rest.find(['\n', '\r']).unwrap_or(rest.len()),
                '/' if rest.starts_with("/*") => {
                    let unclosed = || ScriptFault::new(&here(2), "the comment `/*` is never closed");
                    length =
                        4 + rest[2..].find("*/").ok_or_else(|| unclosed().with_help("end it with `*/`"))?;
                }
                '\'' | '"' | '‘' | '’' => {
                    let unclosed = || {
                        ScriptFault::new(&here(1), format!("the string that `{first}` opens is never closed"))
                    };
                    length = string_length(rest, first).ok_or_else(unclosed)?;
                    text.extend(["'", &"_".repeat(length - 2), "'"]);
                }
                '−' => text.push('-'),
                '∗' => text.push('*'),
                _ if first.is_whitespace() || first == '\u{feff}' => {}
                _ if is_letter(first) => {
                    let word = leading_letters(rest);
                    let after = &rest[word.len()..];
                    let is_key = || after.trim_start().starts_with(':');
                    if word == "return" && text.trim_end().ends_with([';', '{']) && !is_key() {
                        statement_bodies.insert(level.start);
                    }
                    let is_prefix = !text.ends_with(['$', '.'])
                        && after.strip_prefix(':').is_some_and(|name| {
                            name.starts_with(|it: char| is_letter(it) && !it.is_ascii_digit())
                        })
                        && is_package(word);
                    text.extend([word, if is_prefix { "@" } else { "" }]);
                    length = text.len() - start;
                }
                _ if !first.is_ascii_punctuation() || "@#\\^`~".contains(first) => {
                    let fault = ScriptFault::new(
                        &here(1),
                        format!("unexpected character `{}`", first.escape_debug()),
                    );
                    return Err(fault.with_help("text belongs in `'...'`, and a comment starts with `//`"));
                }
                _ => {
                    match first {
                        '(' | '[' | '{' => {
                            levels.push(Level { start, conditionals: 0 });
                            depth += 1;
                        }
                        '?' if !is_guard(rest) => {
                            level.conditionals += 1;
                            depth += 1;
                        }
                        ',' | ';' => depth -= std::mem::take(&mut level.conditionals),
                        ')' | ']' | '}' if levels.len() > 1 => {
                            depth -= levels.pop().map_or(0, |it| 1 + it.conditionals)
                        }
                        _ => {}
                    }
                    if depth > max_nesting() {
                        return Err(too_deep(&here(1)));
                    }
                    text.push(first);
                }
            }
            text.extend(std::iter::repeat_n(' ', start + length - text.len()));
        }
        Ok(Mask { text, statement_bodies })
    }
}

fn is_guard(text: &str) -> bool {
    text.strip_prefix("?.").is_some_and(|rest| !rest.starts_with(|it: char| it.is_ascii_digit()))
}

/// The bytes of the string that the text starts with, quotes included.
fn string_length(text: &str, opening: char) -> Option<usize> {
    let closing = if opening.is_ascii() { opening } else { '’' };
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (at, character) if character == closing => return Some(at + closing.len_utf8()),
            (_, '\\') if opening.is_ascii() => drop(characters.next()),
            _ => {}
        }
    }
}

/// The text that a string literal stands for.
pub(super) fn unquote(literal: &Span) -> Result<String, ScriptFault> {
    let mut inner = literal.text().chars();
    inner.next();
    inner.next_back();
    let (mut rest, mut text) = (inner.as_str(), String::new());
    while let Some((plain, escape)) = rest.split_once('\\') {
        text.push_str(plain);
        let (character, length) = match (escape.chars().next(), code_unit(escape)) {
            (Some(same @ ('\\' | '\'' | '"')), _) => (same, 1),
            (Some('n'), _) => ('\n', 1),
            (Some('r'), _) => ('\r', 1),
            (Some('t'), _) => ('\t', 1),
            (_, Some(unit)) => {
                let next = escape[5..].strip_prefix('\\').and_then(code_unit);
                let Some(Ok(character)) = char::decode_utf16([unit].into_iter().chain(next)).next() else {
                    let fault =
                        ScriptFault::new(literal, format!("`\\{}` is half a character", &escape[..5]));
                    return Err(
                        fault.with_help("write both halves of the surrogate pair, or the character itself")
                    );
                };
                (character, 6 * character.len_utf16() - 1)
            }
            _ => ('\\', 0),
        };
        text.push(character);
        rest = &escape[length..];
    }
    Ok(text + rest)
}

/// The number of a leading `uXXXX`.
fn code_unit(escape: &str) -> Option<u16> {
    let digits =
        escape.strip_prefix('u')?.get(..4).filter(|it| it.bytes().all(|it| it.is_ascii_hexdigit()))?;
    u16::from_str_radix(digits, 16).ok()
}

//! Parameter substitution: `%declare`, `%default`, `$name` and `${name}`.

use std::collections::HashMap;
use std::ops::Range;

use freshet_plan::ScriptFault;

use super::lexemes::{Class, Lexeme, lexemes, line_length, quoted_length, tokens, word_length};
use super::source::Source;
use super::{Result, unsupported};

/// Parameters can double each other's length, so a few lines could fill the memory.
const MAX_TEXT_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub struct Parameters(HashMap<String, String>);

impl Parameters {
    pub fn new(given: &[(String, String)]) -> Parameters {
        let unquoted = |value: &str| {
            value.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(value).to_owned()
        };
        Parameters(given.iter().map(|(name, value)| (name.clone(), unquoted(value))).collect())
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.0.insert(name.to_owned(), value.to_owned());
    }

    /// The text without its directives, and with values for parameters. Comments stay as they are, and so do
    /// macros, whose turn comes when they are called.
    pub fn expand(&mut self, source: &Source) -> Result<Source> {
        let text = source.text();
        let mut expanded = source.slice(0..0);
        let (mut done, mut at) = (0, 0);
        while let Some(lexeme) = lexemes(text, at).next() {
            at = lexeme.range().end;
            if is_directive(text, lexeme) {
                self.substitute(source, done..lexeme.start, &mut expanded)?;
                at = self.obey(source, lexeme.start)?;
                done = at;
            } else if let Some(end) =
                end_of_macro(text, lexeme).or((lexeme.class == Class::Gap).then_some(at))
            {
                self.substitute(source, done..lexeme.start, &mut expanded)?;
                expanded.push_from(source, lexeme.start..end);
                (done, at) = (end, end);
            }
        }
        self.substitute(source, done..at, &mut expanded)?;
        Ok(expanded)
    }

    /// Carries out the directive at the offset, and gives the offset after it.
    fn obey(&mut self, source: &Source, start: usize) -> Result<usize> {
        let text = source.text();
        let after_blanks = |at: usize| text.len() - text[at..].trim_start_matches([' ', '\t']).len();
        let directive = start..start + 1 + word_length(&text[start + 1..]);
        let name_start = after_blanks(directive.end);
        let name = &text[name_start..][..word_length(&text[name_start..])];
        let value_start = after_blanks(name_start + name.len());
        let rest = &text[value_start..];
        let malformed = || {
            ScriptFault::new(
                &source.span(directive.clone()),
                format!("`{}` needs a name and a value", &text[directive.clone()]),
            )
            .with_help("write it as in `%declare day '2024-01-31'`")
        };
        let (value, end) = if rest.starts_with(['\'', '"']) {
            let end = value_start + quoted_length(rest).ok_or_else(malformed)?;
            (value_start + 1..end - 1, end)
        } else if rest.starts_with('`') {
            let command = source.span(value_start..value_start + line_length(rest));
            return Err(unsupported(&command, format!("a shell command as the value of `{name}`"))
                .with_help(format!("run it in the shell, and pass the result with `-p {name}=…`")));
        } else {
            let length = rest.find(|it: char| it.is_whitespace() || it == ';').unwrap_or(rest.len());
            (value_start..value_start + length, value_start + length)
        };
        if !is_name(name) || end == value_start {
            return Err(malformed());
        }
        if text[directive.clone()].eq_ignore_ascii_case("%declare") || !self.0.contains_key(name) {
            let mut expanded = source.slice(0..0);
            self.substitute(source, value, &mut expanded)?;
            let quote = &rest[..usize::from(rest.starts_with(['\'', '"']))];
            let value = match quote {
                "" => expanded.text().to_owned(),
                _ => expanded.text().replace(&format!("\\{quote}"), quote),
            };
            self.set(name, &value);
        }
        Ok(end)
    }

    fn substitute(&self, source: &Source, range: Range<usize>, out: &mut Source) -> Result<()> {
        let text = &source.text()[..range.end];
        let mut done = range.start;
        for (offset, _) in text[range.start..].match_indices('$') {
            let dollar = range.start + offset;
            if text[done..dollar].ends_with('\\') {
                out.push_from(source, done..dollar - 1);
                done = dollar;
            } else if let Some((name, length)) = reference(&text[dollar..]) {
                let place = dollar..dollar + length;
                let fault = |message: String| ScriptFault::new(&source.span(place.clone()), message);
                let value = self.0.get(name).ok_or_else(|| {
                    fault(format!("the parameter `{name}` has no value"))
                        .with_help(format!(
                            "give it with `-p {name}=…` or `%default`; `\\$` is a dollar sign"
                        ))
                        .suggesting(name, self.0.keys())
                })?;
                if out.text().len() + value.len() > MAX_TEXT_BYTES {
                    return Err(fault(format!(
                        "`{name}` makes the script longer than {MAX_TEXT_BYTES} bytes"
                    )));
                }
                out.push_from(source, done..dollar);
                done = place.end;
                out.push_for(value, source, place);
            }
        }
        out.push_from(source, done..range.end);
        Ok(())
    }
}

fn is_name(word: &str) -> bool {
    word.trim_start_matches('_').starts_with(|first: char| first.is_ascii_alphabetic())
}

/// The name and the length of the `$name` or `${name}` that the text starts with.
fn reference(text: &str) -> Option<(&str, usize)> {
    let braced = text.starts_with("${");
    let rest = &text[1 + usize::from(braced)..];
    let (name, after) = rest.split_at(word_length(rest));
    (is_name(name) && (!braced || after.starts_with('}')))
        .then_some((name, name.len() + if braced { 3 } else { 1 }))
}

fn is_directive(text: &str, lexeme: Lexeme) -> bool {
    lexeme.text == "%"
        && lexemes(text, lexeme.start + 1).next().is_some_and(|it| it.is("declare") || it.is("default"))
}

/// If a macro's definition starts at the lexeme: the offset after it.
fn end_of_macro(text: &str, lexeme: Lexeme) -> Option<usize> {
    if !lexeme.is("define") {
        return None;
    }
    let mut rest = tokens(text, lexeme.range().end);
    rest.nth(1).filter(|token| token.text == "(")?;
    let mut depth = 0;
    let closing = rest.find(|token| {
        depth += i64::from(token.text == "{") - i64::from(token.text == "}");
        token.text == "}" && depth <= 0
    });
    Some(closing.map_or(text.len(), |brace| brace.range().end))
}

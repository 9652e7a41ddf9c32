//! Parameter substitution: `%declare`, `%default`, `$name` and `${name}`.

use std::collections::BTreeMap;
use std::ops::Range;

use freshet_plan::limits::size_text;
use freshet_plan::{Host, ScriptFault};

use super::Result;
use super::lexemes::{
    Class, Lexeme, command_length, lexemes, line_length, quoted_length, tokens, verbatim_parts, word_length,
};
use super::source::Source;

const QUOTES: [char; 3] = ['\'', '"', '`'];

#[derive(Clone)]
pub struct Parameters(BTreeMap<String, String>);

impl Parameters {
    pub fn new(given: &[(String, String)]) -> Parameters {
        let unquoted = |value: &str| {
            value.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(value).to_owned()
        };
        Parameters(given.iter().map(|(name, value)| (name.clone(), unquoted(value))).collect())
    }

    pub fn into_pairs(self) -> impl Iterator<Item = (String, String)> {
        self.0.into_iter()
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.0.insert(name.to_owned(), value.to_owned());
    }

    /// The text without its directives, and with values for parameters. Comments stay as they are, and so do
    /// macros, whose turn comes when they are called.
    pub fn expand(&mut self, source: &Source, host: &dyn Host) -> Result<Source> {
        let text = source.text();
        let mut expanded = source.slice(0..0);
        let (mut done, mut at) = (0, 0);
        let mut starts_statement = true;
        while let Some(lexeme) = lexemes(text, at).next() {
            at = lexeme.range().end;
            if let Some(length) = starts_statement.then(|| command_length(&text[lexeme.start..])).flatten() {
                at = lexeme.start + length;
                continue;
            }
            if lexeme.class != Class::Gap && !is_directive(text, lexeme) {
                starts_statement = matches!(lexeme.text, ";" | "}") || lexeme.class == Class::Code;
            }
            if is_directive(text, lexeme) {
                self.substitute(source, done..lexeme.start, &mut expanded, host)?;
                at = self.obey(source, lexeme.start, host)?;
                done = at;
            } else if lexeme.class == Class::Rdf {
                for part in verbatim_parts(lexeme.text) {
                    self.substitute(source, done..lexeme.start + part.start, &mut expanded, host)?;
                    done = lexeme.start + part.end;
                    expanded.push_from(source, lexeme.start + part.start..done);
                }
            } else if let Some(end) =
                end_of_macro(text, lexeme).or(matches!(lexeme.class, Class::Gap | Class::Code).then_some(at))
            {
                self.substitute(source, done..lexeme.start, &mut expanded, host)?;
                expanded.push_from(source, lexeme.start..end);
                (done, at) = (end, end);
            }
        }
        self.substitute(source, done..at, &mut expanded, host)?;
        Ok(expanded)
    }

    /// Takes the `name = value` lines of a parameter file, but for the names that are given. `#` starts a comment.
    pub fn read_file(&mut self, source: &Source, given: &[(String, String)], host: &dyn Host) -> Result<()> {
        let (text, mut at) = (source.text(), 0);
        loop {
            at = text.len() - text[at..].trim_start_matches(|it: char| it.is_whitespace() || it == ';').len();
            let line = at..at + line_length(&text[at..]);
            if line.is_empty() {
                return Ok(());
            }
            if text[at..].starts_with('#') {
                at = line.end;
                continue;
            }
            let name = &text[at..][..word_length(&text[at..])];
            let sign = after_blanks(text, at + name.len());
            let value =
                text[sign..].starts_with('=').then(|| value_at(text, after_blanks(text, sign + 1))).flatten();
            let Some(value) = value.filter(|_| is_name(name)) else {
                let message = format!("`{}` is not `name = value`", &text[line.clone()]);
                return Err(ScriptFault::new(&source.span(line), message)
                    .with_help("put a value with blanks in quotes"));
            };
            at = value.end;
            if given.iter().all(|(known, _)| known != name) {
                self.assign(name, source, value, host)?;
            }
        }
    }

    /// Carries out the directive at the offset, and gives the offset after it.
    fn obey(&mut self, source: &Source, start: usize, host: &dyn Host) -> Result<usize> {
        let text = source.text();
        let directive = start..start + 1 + word_length(&text[start + 1..]);
        let name_start = after_blanks(text, directive.end);
        let name = &text[name_start..][..word_length(&text[name_start..])];
        let value = value_at(text, after_blanks(text, name_start + name.len())).filter(|_| is_name(name));
        let value = value.ok_or_else(|| {
            ScriptFault::new(
                &source.span(directive.clone()),
                format!("`{}` needs a name and a value", &text[directive.clone()]),
            )
            .with_help("write it as in `%declare day '2024-01-31'`")
        })?;
        if text[directive].eq_ignore_ascii_case("%declare") || !self.0.contains_key(name) {
            self.assign(name, source, value.clone(), host)?;
        }
        Ok(value.end)
    }

    /// The value is a word, a string, or a command in backquotes, which stands for what it prints.
    fn assign(&mut self, name: &str, source: &Source, value: Range<usize>, host: &dyn Host) -> Result<()> {
        let written = &source.text()[value.clone()];
        let quote = &written[..usize::from(written.starts_with(QUOTES))];
        let mut expanded = source.slice(0..0);
        self.substitute(source, value.start + quote.len()..value.end - quote.len(), &mut expanded, host)?;
        let text = match quote {
            "" => expanded.text().to_owned(),
            "`" => {
                let output = host.command_output(expanded.text());
                output.map_err(|message| ScriptFault::new(&source.span(value), message))?.trim().to_owned()
            }
            _ => expanded.text().replace(&format!("\\{quote}"), quote),
        };
        self.set(name, &text);
        Ok(())
    }

    fn substitute(
        &self,
        source: &Source,
        range: Range<usize>,
        out: &mut Source,
        host: &dyn Host,
    ) -> Result<()> {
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
                // Parameters can double each other's length, so a few lines could fill the memory.
                if out.text().len() + value.len() > host.max_script() {
                    return Err(fault(format!(
                        "`{name}` makes the script longer than {}; --max-script raises the limit",
                        size_text(host.max_script())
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

fn after_blanks(text: &str, at: usize) -> usize {
    text.len() - text[at..].trim_start_matches([' ', '\t']).len()
}

/// The value that starts at the offset, with its quotes.
fn value_at(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    let length = match rest.starts_with(QUOTES) {
        true => quoted_length(rest)?,
        false => rest.find(|it: char| it.is_whitespace() || it == ';').unwrap_or(rest.len()),
    };
    (length > 0).then_some(start..start + length)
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

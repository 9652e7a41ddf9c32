//! Reads a pattern from a string, as Meteor gives it.

use freshet_plan::limits::max_nesting;
use freshet_plan::operator::Word;
use freshet_plan::stream::Pattern;
use freshet_plan::{ScriptFault, Span};

pub fn parse(text: &str, span: &Span) -> Result<Pattern, ScriptFault> {
    let mut reader = PatternReader { rest: text.trim(), span };
    let pattern = reader.pattern(0)?;
    if reader.rest.is_empty() { Ok(pattern) } else { Err(reader.expected("its end")) }
}

struct PatternReader<'a> {
    rest: &'a str,
    span: &'a Span,
}

impl PatternReader<'_> {
    fn takes(&mut self, sign: char) -> bool {
        self.rest.strip_prefix(sign).inspect(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expected(&self, wanted: &str) -> ScriptFault {
        let found = self.rest.chars().next().map_or("nothing more".to_owned(), |sign| format!("`{sign}`"));
        ScriptFault::new(self.span, format!("in the pattern, expected {wanted}, but found {found}"))
            .with_help("write it as in 'SEQ(A, NEG(B), OR(C, D))'")
    }

    fn pattern(&mut self, depth: usize) -> Result<Pattern, ScriptFault> {
        let rest = self.rest.trim_start_matches(|sign: char| sign.is_ascii_alphanumeric() || sign == '_');
        let word =
            Word { text: self.rest[..self.rest.len() - rest.len()].to_owned(), span: self.span.clone() };
        if word.text.is_empty() {
            return Err(self.expected("a name"));
        }
        self.rest = rest.trim_start();
        let mut parts = Vec::new();
        if self.takes('(') {
            if depth >= max_nesting() {
                return Err(ScriptFault::new(self.span, format!("the pattern nests more than {depth} deep")));
            }
            while parts.is_empty() || self.takes(',') {
                parts.push(self.pattern(depth + 1)?);
            }
            if !self.takes(')') {
                return Err(self.expected("`,` or `)`"));
            }
        }
        Pattern::new(word, parts)
    }
}

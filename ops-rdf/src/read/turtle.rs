//! Turtle, a statement at a time. A statement gives all its triples or none.

use std::collections::{HashMap, HashSet};

use freshet_plan::RunError;
use freshet_plan::records::BadRecord;
use oxrdf::Triple;
use oxttl::turtle::LowLevelTurtleParser;
use oxttl::{TurtleParser, TurtleSyntaxError};

use super::statements::{self, Statement, Statements};
use crate::term;

/// Stands before a relative prefix such as `<#>`, whose names even the lenient parser would refuse.
const RELATIVE: &str = "freshet-relative:/";

pub fn parse(
    text: &str,
    emit: &mut impl FnMut([&str; 3]) -> Result<(), RunError>,
) -> Result<Vec<BadRecord>, RunError> {
    let (mut parser, mut anonymous, mut bad) = (Parser::new(""), Anonymous::of(text), Vec::new());
    for statement in Statements::of(text) {
        match parser.triples(text, &statement) {
            Ok(mut triples) => {
                anonymous.name(&mut triples);
                triples.iter().try_for_each(|triple| emit(triple.each_ref().map(String::as_str)))?;
            }
            Err((at, cause)) => {
                bad.push(BadRecord { record: statement.range, at, cause });
                // Left to itself, the parser would go on in the middle of the statement and make up triples.
                parser = Parser::new(&parser.directives());
            }
        }
    }
    Ok(bad)
}

pub(super) fn spelled(triple: &Triple) -> Result<[String; 3], String> {
    let Triple { subject, predicate, object } = triple;
    Ok([term::spelled(subject.into())?, term::iri(predicate.as_str())?, term::spelled(object.into())?])
}

/// The parser's message, cut short since it may quote a token of any length.
pub(super) fn cause(error: &TurtleSyntaxError) -> String {
    const CHARACTERS: usize = 200;
    let shown = error.message().chars().take(CHARACTERS).map(|it| if it.is_control() { ' ' } else { it });
    format!("bad RDF: {}", String::from_iter(shown))
}

struct Parser {
    inner: LowLevelTurtleParser,
    bytes_given: usize,
    has_relative_prefix: bool,
}

impl Parser {
    fn new(directives: &str) -> Self {
        let inner = TurtleParser::new().lenient().low_level();
        let mut parser = Parser { inner, bytes_given: 0, has_relative_prefix: false };
        parser.declare(directives);
        parser
    }

    fn declare(&mut self, directives: &str) {
        self.inner.extend_from_slice(directives.as_bytes());
        while self.inner.parse_next().is_some() {}
        self.bytes_given += directives.len();
        self.has_relative_prefix |= directives.contains(RELATIVE);
    }

    fn mark_relative_prefixes(&mut self) {
        let is_relative = |iri: &str| !iri.split(['/', '?', '#']).next().is_some_and(|it| it.contains(':'));
        let relative = self.inner.prefixes().filter(|(_, iri)| is_relative(iri) && term::iri(iri).is_ok());
        let directives: String =
            relative.map(|(name, iri)| format!("@prefix {name}: <{RELATIVE}{iri}> .\n")).collect();
        self.declare(&directives);
    }

    /// What sets the present prefixes and base. The base is last, so that it is not applied to them again.
    fn directives(&self) -> String {
        let prefix = |(name, iri)| Some(format!("@prefix {name}: {} .\n", term::iri(iri).ok()?));
        let base = self.inner.base_iri().and_then(|iri| Some(format!("@base {} .\n", term::iri(iri).ok()?)));
        self.inner.prefixes().filter_map(prefix).chain(base).collect()
    }

    fn triples(&mut self, text: &str, statement: &Statement) -> Result<Vec<[String; 3]>, (usize, String)> {
        let Statement { range, flaw, is_complete, is_directive } = statement;
        if let Some((at, cause)) = *flaw {
            return Err((at, cause.to_owned()));
        }
        let start = self.bytes_given;
        self.inner.extend_from_slice(text[range.clone()].as_bytes());
        self.inner.extend_from_slice(b"\n");
        self.bytes_given += range.len() + 1;
        let mut triples = Vec::new();
        while let Some(triple) = self.inner.parse_next() {
            let triple = triple.map_err(|error| {
                let offset = (error.location().start.offset as usize).saturating_sub(start);
                (range.start + offset.min(range.len()), cause(&error))
            })?;
            triples.push(spelled(&triple).map_err(|cause| (range.start, cause))?);
        }
        if *is_directive {
            self.mark_relative_prefixes();
        } else if self.has_relative_prefix {
            triples.as_flattened_mut().iter_mut().for_each(unmark);
        }
        if *is_complete { Ok(triples) } else { Err((range.end, "the last statement has no `.`".to_owned())) }
    }
}

/// In an IRI or a literal's datatype.
fn unmark(term: &mut String) {
    if let Some(start) = term.rfind('<').map(|bracket| bracket + 1)
        && term.ends_with('>')
        && term[start..].starts_with(RELATIVE)
    {
        term.replace_range(start..start + RELATIVE.len(), "");
    }
}

/// Gives anonymous nodes labels by their order in the file, in place of the parser's random ones.
struct Anonymous<'a> {
    written: HashSet<&'a str>,
    count: u64,
}

impl<'a> Anonymous<'a> {
    fn of(text: &'a str) -> Self {
        Anonymous { written: statements::labels(text), count: 0 }
    }

    /// An anonymous node is known only within its statement.
    fn name(&mut self, triples: &mut [[String; 3]]) {
        let mut names = HashMap::new();
        for term in triples.as_flattened_mut() {
            if let Some(label) = term.strip_prefix("_:")
                && label.bytes().all(|byte| byte.is_ascii_hexdigit())
                && !self.written.contains(label)
            {
                *term = names.entry(term.clone()).or_insert_with(|| self.fresh()).clone();
            }
        }
    }

    fn fresh(&mut self) -> String {
        loop {
            self.count += 1;
            let term = format!("_:anon{}", self.count);
            if !self.written.contains(&term[2..]) {
                return term;
            }
        }
    }
}

//! Turtle, a statement at a time. A statement gives all its triples or none.

use std::collections::{BTreeMap, HashMap};

use freshet_plan::records::{BadRecord, Cutter, Section};
use freshet_plan::{Fingerprint, RunError};
use oxrdf::Triple;
use oxttl::turtle::LowLevelTurtleParser;
use oxttl::{TurtleParser, TurtleSyntaxError};

use super::anonymous::{Anonymous, last_written};
use super::statements::{Statement, Statements};
use crate::term;

/// Stands before a relative prefix such as `<#>`, whose names even the lenient parser would refuse.
const RELATIVE: &str = "freshet-relative:/";

/// The mean size of a section. The labels of anonymous nodes depend on where the sections end.
const SECTION_BYTES: usize = 256 << 10;

/// Cuts after statements that their own hash picks, so that an edit leaves the other sections as they were.
///
/// A section's context is three lines: the number after which its anonymous nodes are counted, the ending of their
/// labels, and the directives in force.
#[derive(Default)]
pub(super) struct Sections {
    last_written: u64,
    /// How often each section has occurred.
    seen: HashMap<Fingerprint, u64>,
    directives: String,
}

impl Cutter for Sections {
    fn preview(&mut self, lines: &str) {
        self.last_written = self.last_written.max(last_written(lines));
    }

    fn next(&mut self, text: &str, is_all: bool) -> Option<Section> {
        let (mut parser, mut picked) = (Parser::new(&self.directives), None);
        for statement in Statements::of(text) {
            if !is_all && (statement.is_open || !statement.is_complete) {
                return None;
            }
            if statement.is_directive {
                let _ = parser.triples(text, &statement);
            }
            let (own, end) = (&text[statement.range.clone()], statement.range.end);
            let is_picked = || (Fingerprint::of(own).0 % SECTION_BYTES as u128) < own.len() as u128;
            if end >= 4 * SECTION_BYTES || (end >= SECTION_BYTES / 4 && is_picked()) {
                picked = Some(end);
                break;
            }
        }
        let length = picked.or(is_all.then_some(text.len()))?;
        let directives = std::mem::replace(&mut self.directives, parser.directives());
        let (name, is_first) =
            (Fingerprint::of(&text[..length]).then_bytes(&directives), self.seen.is_empty());
        let copies = self.seen.entry(name).and_modify(|copies| *copies += 1).or_insert(0);
        let ending =
            if is_first { String::new() } else { format!("_{:016x}", name.then_number(*copies).0 as u64) };
        Some(Section { length, context: format!("{}\n{ending}\n{directives}", self.last_written) })
    }
}

/// The context is that of a section, or empty for a whole document.
pub fn parse(
    text: &str,
    context: &str,
    emit: &mut impl FnMut([&str; 3]) -> Result<(), RunError>,
) -> Result<Vec<BadRecord>, RunError> {
    let mut lines = context.splitn(3, '\n');
    let [last, ending, directives] = [(); 3].map(|()| lines.next().unwrap_or_default());
    let mut anonymous = Anonymous::of(text, last.parse().unwrap_or_else(|_| last_written(text)), ending);
    let (mut parser, mut bad) = (Parser::new(directives), Vec::new());
    for statement in Statements::of(text) {
        match parser.triples(text, &statement) {
            Ok(mut triples) => {
                anonymous.name(&mut triples);
                triples.iter().try_for_each(|triple| emit(triple.each_ref().map(String::as_str)))?;
            }
            Err((at, cause)) => bad.push(BadRecord { record: statement.range, at, cause }),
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
        let prefix = |(name, iri)| Some(format!("@prefix {name}: {} . ", term::iri(iri).ok()?));
        let base = self.inner.base_iri().and_then(|iri| Some(format!("@base {} . ", term::iri(iri).ok()?)));
        BTreeMap::from_iter(self.inner.prefixes()).into_iter().filter_map(prefix).chain(base).collect()
    }

    /// The error has the place of the fault in the text.
    fn triples(&mut self, text: &str, statement: &Statement) -> Result<Vec<[String; 3]>, (usize, String)> {
        // Left to itself, the parser would go on in the middle of a bad statement and make up triples.
        self.read(text, statement).inspect_err(|_| *self = Parser::new(&self.directives()))
    }

    fn read(&mut self, text: &str, statement: &Statement) -> Result<Vec<[String; 3]>, (usize, String)> {
        let Statement { range, flaw, is_complete, is_directive, .. } = statement;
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

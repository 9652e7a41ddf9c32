//! Parses what stands in the place of a predicate, and turns the paths that are only triples into those.

use oxrdf::vocab::rdf;

use super::{Parsed, PatternParser};
use crate::pattern::{Path, PathPattern, Slot};

impl PatternParser<'_> {
    pub(super) fn path(&mut self) -> Parsed<Path> {
        self.listed("|", Path::Either, |parser| parser.listed("/", Path::Sequence, PatternParser::path_step))
    }

    fn listed(
        &mut self,
        sign: &str,
        joined: fn(Vec<Path>) -> Path,
        part: fn(&mut Self) -> Parsed<Path>,
    ) -> Parsed<Path> {
        let mut parts = vec![part(self)?];
        while self.take(sign) {
            self.count_part()?;
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { joined(parts) })
    }

    fn path_step(&mut self) -> Parsed<Path> {
        let is_inverse = self.take("^");
        let mut path = if self.take("!") {
            self.excepted()?
        } else if self.take("(") {
            self.count_part()?;
            let path = self.path()?;
            if self.take(")") { path } else { return Err(self.expected("`)`")) }
        } else {
            Path::Link(self.predicate()?)
        };
        if let Some(sign) = ["?", "*", "+"].into_iter().find(|sign| self.take(sign)) {
            path = Path::Repeated { path: Box::new(path), may_skip: sign != "+", may_go_on: sign != "?" };
        }
        Ok(if is_inverse { Path::Inverse(Box::new(path)) } else { path })
    }

    /// After `!`.
    fn excepted(&mut self) -> Parsed<Path> {
        let (is_list, mut excepted) = (self.take("("), [Vec::new(), Vec::new()]);
        while !(is_list && self.take(")")) {
            excepted[usize::from(self.take("^"))].push(self.predicate()?);
            if !is_list {
                break;
            }
            if !self.take("|") && !self.peek().is(")") {
                return Err(self.expected("`|` or `)`"));
            }
        }
        let [forward, backward] = excepted;
        let forward = (!forward.is_empty() || backward.is_empty()).then_some(Path::Except(forward));
        let backward = (!backward.is_empty()).then(|| Path::Inverse(Box::new(Path::Except(backward))));
        Ok(Path::Either(forward.into_iter().chain(backward).collect()))
    }

    fn predicate(&mut self) -> Parsed<String> {
        let start = self.peek();
        if self.take("a") {
            return Ok(rdf::TYPE.to_string());
        }
        match self.variable_or_constant("a predicate")? {
            Slot::Term(term) if !term.starts_with('"') => Ok(term),
            Slot::Term(_) => {
                Err(self.fault(start, "a predicate cannot be a literal").with_help("write it as `<iri>`"))
            }
            Slot::Variable(_) => Err(self.fault(start, "a path cannot hold a variable")),
        }
    }

    /// Plain triples are joined in the cheapest order, so as much as possible of a path becomes those.
    pub(super) fn add_path(&mut self, start: Slot, path: &Path, end: Slot) -> Parsed<()> {
        match path {
            Path::Link(predicate) => self.add([start, Slot::Term(predicate.clone()), end]),
            Path::Inverse(path) => self.add_path(end, path, start),
            Path::Sequence(paths) if !paths.iter().any(Path::may_be_empty) => {
                let mut from = start;
                for (place, path) in paths.iter().enumerate() {
                    let to = if place + 1 == paths.len() { end.clone() } else { self.fresh()? };
                    self.add_path(std::mem::replace(&mut from, to.clone()), path, to)?;
                }
                Ok(())
            }
            path => {
                self.block.paths.push(PathPattern { ends: [start, end], path: path.clone() });
                self.count_triple()
            }
        }
    }
}

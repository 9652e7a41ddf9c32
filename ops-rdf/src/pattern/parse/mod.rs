//! Parses the text of a graph pattern. Its constants are spelled as terms.

mod groups;
mod paths;

use std::ops::Range;

use freshet_plan::{ScriptFault, Span};
use oxiri::Iri;
use oxrdf::NamedNodeRef;
use oxrdf::vocab::{rdf, xsd};

use super::tokens::{Kind, Token, tokens};
use super::{Block, GraphPattern, Path, Pattern, Prefixes, Slot};
use crate::term;

/// Each is a join, and plans are walked by recursion.
const MOST_PATTERNS: usize = 100;

type Parsed<T> = Result<T, ScriptFault>;

/// `locate` gives the place in the script of a part of the text.
pub fn parse(text: &str, prefixes: Prefixes, locate: &dyn Fn(Range<usize>) -> Span) -> Parsed<GraphPattern> {
    let mut tokens = tokens(text, true);
    tokens.reverse();
    let (block, variables) = Default::default();
    let mut parser = PatternParser {
        tokens,
        prefixes,
        base: None,
        locate,
        block,
        variables,
        triples: 0,
        parts: 0,
        anonymous: 0,
    };
    parser.prologue()?;
    let group = parser.group()?;
    if parser.peek().kind != Kind::End {
        return Err(parser.expected("a triple"));
    }
    if parser.variables.is_empty() {
        let fault = ScriptFault::new(&locate(0..text.len()), "the pattern has no variable");
        return Err(fault.with_help("each `?name` becomes a field of the result"));
    }
    Ok(GraphPattern { group, variables: parser.variables })
}

struct PatternParser<'a> {
    /// The next is last.
    tokens: Vec<Token<'a>>,
    prefixes: Prefixes,
    base: Option<Iri<String>>,
    locate: &'a dyn Fn(Range<usize>) -> Span,
    /// The triples since the last brace.
    block: Block,
    variables: Vec<String>,
    /// How many triples, how many groups and steps of paths, and how many blank nodes without a label there have been.
    triples: usize,
    parts: usize,
    anonymous: usize,
}

/// What stands between a subject and its objects.
enum Verb {
    Variable(Slot),
    Path(Path),
}

fn known(iri: NamedNodeRef) -> Slot {
    Slot::Term(iri.to_string())
}

impl<'a> PatternParser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.tokens.len() - 1]
    }

    fn advance(&mut self) -> Token<'a> {
        self.tokens.pop_if(|token| token.kind != Kind::End).unwrap_or_else(|| self.peek())
    }

    fn take(&mut self, text: &str) -> bool {
        self.tokens.pop_if(|token| token.is(text)).is_some()
    }

    fn fault(&self, token: Token, message: impl Into<String>) -> ScriptFault {
        ScriptFault::new(&(self.locate)(token.range()), message)
    }

    fn expected(&self, wanted: &str) -> ScriptFault {
        let found = self.peek();
        if found.kind == Kind::End {
            return self.fault(found, format!("the pattern ends where {wanted} should follow"));
        }
        let shown = found.text.lines().next().unwrap_or_default();
        let fault = self.fault(found, format!("expected {wanted}, but found `{shown}`"));
        match found.text {
            "<" => fault.with_help("an IRI ends with `>`, and holds no blank or quote"),
            "\"" | "'" => fault.with_help("this string has no closing quote"),
            _ if ["BIND", "VALUES", "GRAPH", "SELECT"].iter().any(|it| found.is(it)) => {
                fault.with_help("a pattern only matches triples; filter, join or transform its result")
            }
            _ => fault,
        }
    }

    fn prologue(&mut self) -> Parsed<()> {
        loop {
            if self.take("PREFIX") {
                let name = self.peek().text.strip_suffix(':').filter(|name| !name.contains(':'));
                let name = name.ok_or_else(|| self.expected("a prefix such as `ex:`"))?;
                self.advance();
                let iri = self.bracketed()?;
                self.prefixes.insert(name.to_owned(), iri);
            } else if self.take("BASE") {
                let token = self.peek();
                let base = Iri::parse(self.bracketed()?);
                self.base = Some(base.map_err(|error| self.fault(token, format!("bad base: {error}")))?);
            } else {
                return Ok(());
            }
            let _ = self.take(".") || self.take(";");
        }
    }

    fn triples(&mut self) -> Parsed<()> {
        let before = self.triples;
        let subject = self.node("a subject")?;
        let may_end = self.triples > before;
        if may_end && self.is_after_triples() { Ok(()) } else { self.properties(&subject) }
    }

    fn properties(&mut self, subject: &Slot) -> Parsed<()> {
        loop {
            let verb = match self.peek().kind {
                Kind::Variable => Verb::Variable(self.variable_or_constant("a predicate")?),
                _ => Verb::Path(self.path()?),
            };
            loop {
                let object = self.node("an object")?;
                match &verb {
                    Verb::Path(path) => self.add_path(subject.clone(), path, object)?,
                    Verb::Variable(variable) => self.add([subject.clone(), variable.clone(), object])?,
                }
                if !self.take(",") {
                    break;
                }
            }
            let mut goes_on = false;
            while self.take(";") {
                goes_on = true;
            }
            if !goes_on || self.peek().is("]") || self.is_after_triples() {
                return Ok(());
            }
        }
    }

    fn add(&mut self, slots: [Slot; 3]) -> Parsed<()> {
        self.block.patterns.push(Pattern(slots));
        self.count_triple()
    }

    fn count_triple(&mut self) -> Parsed<()> {
        self.triples += 1;
        self.check_size(self.triples)
    }

    fn count_part(&mut self) -> Parsed<()> {
        self.parts += 1;
        self.check_size(self.parts)
    }

    fn check_size(&self, count: usize) -> Parsed<()> {
        if count > MOST_PATTERNS {
            return Err(
                self.fault(self.peek(), format!("a pattern can have at most {MOST_PATTERNS} triples, and as many groups and steps of paths"))
            );
        }
        Ok(())
    }

    fn fresh(&mut self) -> Parsed<Slot> {
        self.anonymous += 1;
        self.check_size(self.anonymous).map(|()| Slot::Variable(format!("_:[{}]", self.anonymous)))
    }

    fn node(&mut self, role: &str) -> Parsed<Slot> {
        if self.take("(") {
            return self.collection();
        }
        if self.peek().kind == Kind::Blank {
            return Ok(Slot::Variable(self.advance().text.to_owned()));
        }
        if !self.take("[") {
            return self.variable_or_constant(role);
        }
        let node = self.fresh()?;
        if !self.peek().is("]") {
            self.properties(&node)?;
        }
        if self.take("]") { Ok(node) } else { Err(self.expected("`]`")) }
    }

    /// After its opening parenthesis or an element.
    fn collection(&mut self) -> Parsed<Slot> {
        if self.take(")") {
            return Ok(known(rdf::NIL));
        }
        let cell = self.fresh()?;
        let (first, rest) = (self.node("an element or `)`")?, self.collection()?);
        self.add([cell.clone(), known(rdf::FIRST), first])?;
        self.add([cell.clone(), known(rdf::REST), rest]).map(|()| cell)
    }

    fn variable_or_constant(&mut self, role: &str) -> Parsed<Slot> {
        let token = self.peek();
        let term = match token.kind {
            Kind::Variable => {
                let name = self.advance().text[1..].to_owned();
                if !self.variables.contains(&name) {
                    self.variables.push(name.clone());
                }
                return Ok(Slot::Variable(name));
            }
            Kind::Iri | Kind::Name => term::iri(&self.iri()?),
            Kind::String(quotes) => self.string(quotes)?,
            Kind::Number => {
                let datatype = match token.text {
                    number if number.contains(['e', 'E']) => xsd::DOUBLE,
                    number if number.contains('.') => xsd::DECIMAL,
                    _ => xsd::INTEGER,
                };
                term::typed(self.advance().text, datatype.as_str())
            }
            _ if token.is("true") || token.is("false") => {
                term::typed(&self.advance().text.to_ascii_lowercase(), xsd::BOOLEAN.as_str())
            }
            _ => return Err(self.expected(role)),
        };
        term.map(Slot::Term).map_err(|message| self.fault(token, message))
    }

    /// The term that a string starts, or what is wrong with it.
    fn string(&mut self, quotes: usize) -> Parsed<Result<String, String>> {
        let token = self.advance();
        let value = term::unescaped(&token.text[quotes..token.text.len() - quotes]);
        let value = value.map_err(|message| self.fault(token, message))?;
        if self.peek().kind == Kind::Tag {
            return Ok(Ok(term::tagged(&value, &self.advance().text[1..])));
        }
        if self.take("^^") {
            return Ok(term::typed(&value, &self.iri()?));
        }
        let iri = token.text.starts_with("\"<").then(|| term::iri(value[1..].strip_suffix('>')?).ok());
        Ok(Ok(iri.flatten().unwrap_or_else(|| term::plain(&value))))
    }

    fn iri(&mut self) -> Parsed<String> {
        if self.peek().kind != Kind::Name {
            return self.bracketed();
        }
        let token = self.advance();
        let (prefix, local) = token.text.split_once(':').expect("a name has a colon");
        let namespace = self.prefixes.get(prefix).ok_or_else(|| {
            self.fault(token, format!("the prefix `{prefix}:` is not declared"))
                .with_help(format!("declare it: `PREFIX {prefix}: <http://…>`"))
        })?;
        Ok(namespace.clone() + &local.replace('\\', ""))
    }

    fn bracketed(&mut self) -> Parsed<String> {
        if self.peek().kind != Kind::Iri {
            return Err(self.expected("an IRI"));
        }
        let token = self.advance();
        let iri = term::unescaped(&token.text[1..token.text.len() - 1]);
        let iri = iri.map_err(|message| self.fault(token, message))?;
        Ok(self
            .base
            .as_ref()
            .map_or_else(|| iri.to_string(), |base| base.resolve_unchecked(&iri).into_inner()))
    }
}

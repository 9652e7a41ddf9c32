//! N-Triples, N-Quads and Turtle as a record format with three columns of terms.

mod anonymous;
mod lines;
mod statements;
pub mod turtle;

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use freshet_plan::format::FormatSpec;
use freshet_plan::records::{BadRecord, Cutter, RecordFormat, RecordParser};
use freshet_plan::source::{Receiver, Template};
use freshet_plan::{BatchBuilder, Fingerprint, Host, Node, RunError, ScriptFault, Span, Text, Value};

pub use lines::parse_line;

/// The distinct triples of a file, folder or glob. With `keeps_labels`, a file that the location names by itself
/// keeps the labels of its blank nodes.
pub fn load(host: &dyn Host, location: &str, keeps_labels: bool, span: &Span) -> Result<Node, ScriptFault> {
    let format = Triples { keeping_labels: keeps_labels.then(|| location.to_owned()), only: Vec::new() };
    let source = host.source(location, FormatSpec::named(FormatSpec::SUPPLIED).supplied_by(Arc::new(format)));
    Ok(Node::source(source.map_err(|message| ScriptFault::new(span, message))?, span).distinct())
}

/// What follows each label of a blank node, to part it from those of other files and answers.
#[derive(Clone, Default)]
pub struct LabelSuffix(String);

impl LabelSuffix {
    pub fn of(origin: impl AsRef<[u8]>) -> Self {
        LabelSuffix(format!("_{:016x}", Fingerprint::of(origin).0 as u64))
    }

    #[inline]
    pub fn added_to<'a>(&self, term: &'a str) -> Cow<'a, str> {
        if term.starts_with('_') && !self.0.is_empty() {
            [term, &self.0].concat().into()
        } else {
            term.into()
        }
    }
}

#[derive(Clone, Hash)]
struct Triples {
    /// The location of the file that keeps its labels.
    keeping_labels: Option<String>,
    /// Empty for all triples.
    only: Vec<Template>,
}

impl RecordFormat for Triples {
    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of("rdf").then_value(self)
    }

    fn describe(&self) -> String {
        let shown = |it: &Template| [0, 1, 2].map(|place| it.get(&place).map_or("?", Text::as_str)).join(" ");
        let only: Vec<_> = self.only.iter().map(shown).collect();
        if only.is_empty() { "rdf".to_owned() } else { format!("rdf, keeping {}", only.join(" | ")) }
    }

    fn width(&self) -> usize {
        3
    }

    fn keeping(&self, templates: &[Template]) -> Option<Arc<dyn RecordFormat>> {
        Some(Arc::new(Triples { only: templates.to_vec(), ..self.clone() }))
    }

    fn parser(&self, file: &Path) -> Box<dyn RecordParser> {
        let name = file.to_string_lossy().to_ascii_lowercase();
        let name =
            [".gz", ".bz2", ".zst"].iter().find_map(|packed| name.strip_suffix(packed)).unwrap_or(&name);
        let syntax = match name.rsplit('.').next() {
            Some("ttl") => Syntax::Turtle,
            Some("nq") => Syntax::Quads,
            _ => Syntax::Triples,
        };
        let without_dots =
            |path: &Path| PathBuf::from_iter(path.components().filter(|it| *it != Component::CurDir));
        let file = without_dots(file);
        let is_named = |location: &String| match location.strip_prefix("file:") {
            Some(url) => Path::new(url.trim_start_matches("//localhost")) == file,
            None => without_dots(Path::new(location)) == file,
        };
        let suffix = match self.keeping_labels.as_ref().is_some_and(is_named) {
            true => LabelSuffix::default(),
            false => LabelSuffix::of(file.as_os_str().as_encoded_bytes()),
        };
        let only = self.only.iter().map(|it| [0, 1, 2].map(|place| it.get(&place).map(Text::to_string)));
        Box::new(Parser { syntax, suffix, only: only.collect() })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Syntax {
    Triples,
    Quads,
    Turtle,
}

struct Parser {
    syntax: Syntax,
    suffix: LabelSuffix,
    only: Vec<[Option<String>; 3]>,
}

impl Parser {
    #[inline]
    fn keeps(&self, triple: &[Cow<str>; 3]) -> bool {
        let fits = |template: &[Option<String>; 3]| {
            template.iter().zip(triple).all(|(wanted, term)| wanted.as_ref().is_none_or(|it| it == term))
        };
        self.only.is_empty() || self.only.iter().any(fits)
    }
}

impl RecordParser for Parser {
    fn cutter(&self) -> Option<Box<dyn Cutter>> {
        (self.syntax == Syntax::Turtle).then(|| Box::<turtle::Sections>::default() as _)
    }

    fn context(&self) -> Fingerprint {
        Fingerprint::of_value(&(self.syntax, &self.suffix.0))
    }

    fn parse(
        &self,
        text: &str,
        context: &str,
        receiver: &mut dyn Receiver,
    ) -> Result<Vec<BadRecord>, RunError> {
        let (mut builder, mut recent) = (BatchBuilder::new(3), Recent::default());
        let mut emit = |triple: [&str; 3]| {
            let triple = triple.map(|term| self.suffix.added_to(term));
            if self.keeps(&triple) {
                let [subject, predicate, object] = &triple;
                builder
                    .push([recent.subject(subject), recent.predicate(predicate), Value::from(&**object)], 1);
            }
            if builder.is_full() { receiver.rows(builder.take()) } else { Ok(()) }
        };
        let bad = match self.syntax {
            Syntax::Turtle => turtle::parse(text, context, &mut emit)?,
            syntax => lines::parse(text, syntax == Syntax::Quads, &mut emit)?,
        };
        if !builder.is_empty() {
            receiver.rows(builder.take())?;
        }
        Ok(bad)
    }
}

/// Subjects come in runs and predicates are few, so most need no memory of their own.
#[derive(Default)]
struct Recent {
    subject: Text,
    predicates: [Text; 32],
}

impl Recent {
    #[inline]
    fn subject(&mut self, term: &str) -> Value {
        shared(&mut self.subject, term)
    }

    #[inline]
    fn predicate(&mut self, term: &str) -> Value {
        let hash = term.bytes().rev().take(4).fold(term.len(), |hash, byte| hash * 7 + usize::from(byte));
        let place = hash % self.predicates.len();
        shared(&mut self.predicates[place], term)
    }
}

#[inline]
fn shared(known: &mut Text, term: &str) -> Value {
    if known.as_str() != term {
        *known = term.into();
    }
    Value::Text(known.clone())
}

//! The annotators of relations. Each judges the pairs of entities that lie in one sentence.

mod pattern;
mod svm;

use std::hash::{Hash, Hasher};
use std::ops::Range;

use freshet_plan::operator::effects::Kind;
use freshet_plan::operator::{Application, Context};
use freshet_plan::{Fingerprint, ScriptFault, Spelled, Value};
use pattern::Pattern;

use crate::annotation::{self, Annotation, field};
use crate::annotator::Annotator;
use crate::document::Document;
use crate::kinds::{ENTITY, RELATION, SENTENCE, TOKEN};
use crate::resource::{Entry, Lines, Resource};
use crate::using::{self, Role, Using, refuse_properties};

pub const PROPERTIES: [&str; 3] = ["train on", "save model", "threshold"];
pub const NEEDS: &[Kind] = &[SENTENCE, ENTITY];

/// Two mentions, and the sentence around them.
pub struct Pair<'a> {
    pub sentence: &'a Range<usize>,
    pub from: &'a Range<usize>,
    pub to: &'a Range<usize>,
}

/// Which pairs are candidates, and what their relation is called.
struct Candidates {
    name: Value,
    /// Of `from` and `to`.
    types: Option<[Value; 2]>,
    whole_document: bool,
    /// Whether `from` may be the later of two mentions of one type.
    both_directions: bool,
}

impl Hash for Candidates {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Candidates { name, types, whole_document, both_directions } = self;
        let types = types.as_ref().map(|types| types.each_ref().map(Spelled));
        (Spelled(name), types, whole_document, both_directions).hash(state);
    }
}

pub fn annotator(context: &mut dyn Context, application: &Application) -> Result<Annotator, ScriptFault> {
    let known = [
        ("co-occ", Role::Instantiation),
        ("pattern", Role::InstantiationWithFile),
        ("patterns", Role::InstantiationWithFile),
        ("svm", Role::InstantiationWithChoice),
        ("type", Role::NamedOften),
        ("relation", Role::Named),
        ("scope", Role::Named),
    ];
    let using = Using::check(application, &known)?;
    let (word, argument) = using.instantiation().unwrap_or(("co-occ", None));
    let candidates = Candidates::of(&using, word == "co-occ")?;
    let settings = Fingerprint::of_value(&(word, &candidates));
    if word == "svm" {
        let (threshold, model) =
            (using::threshold(context, application)?, svm::model(context, application, argument)?);
        let (fingerprint, side) =
            (settings.then(model.fingerprint).then_number(threshold.to_bits()), model.side.clone());
        let annotator =
            Annotator::new(&RELATION, &[SENTENCE, TOKEN, ENTITY], fingerprint, move |document, side| {
                let model = model.get(side);
                candidates.judged(document, |pair| {
                    let score = annotation::rounded(model.margin(document.tokens_in(pair.sentence), pair));
                    (score > threshold).then_some(score.into())
                })
            });
        return Ok(annotator.with_side(side));
    }
    refuse_properties(application, &PROPERTIES, "svm")?;
    let patterns = match argument {
        None => {
            let all =
                move |document: &Document, _: &Value| candidates.judged(document, |_| Some(Value::Missing));
            return Ok(Annotator::new(&RELATION, NEEDS, settings, all));
        }
        Some(source) if word == "pattern" => {
            let text = context.text(source)?;
            let pattern = Pattern::new(&text)
                .map_err(|why| ScriptFault::new(&source.span, format!("`{text}` {why}")))?;
            Resource::fixed(vec![pattern], Fingerprint::of(text))
        }
        Some(name) => {
            Resource::open(context, name, Lines::Patterns, |it: Entry| Pattern::new(&it.key), |all| all)?
        }
    };
    let (fingerprint, side) = (settings.then(patterns.fingerprint), patterns.side.clone());
    let annotator = Annotator::new(&RELATION, NEEDS, fingerprint, move |document, side| {
        let patterns = patterns.get(side);
        candidates.judged(document, |pair| {
            let marked = pattern::marked(document.text.content, pair);
            patterns.iter().any(|pattern| pattern.is_found_in(&marked)).then_some(Value::Missing)
        })
    });
    Ok(annotator.with_side(side))
}

impl Candidates {
    fn of(using: &Using, is_co_occurrence: bool) -> Result<Candidates, ScriptFault> {
        if let Some(third) = using.terms("type").nth(2) {
            let fault =
                ScriptFault::new(&third.word.span, "a relation has two ends, but this is a third `type`");
            return Err(fault.with_help("give the type of `from`, then that of `to`"));
        }
        let whole_document = match using.terms("scope").find_map(|term| term.name.as_ref()) {
            Some(scope) if scope.text == "document" && !is_co_occurrence => {
                let fault = ScriptFault::new(&scope.span, "`scope.document` goes only with `co-occ`");
                return Err(fault.with_help("remove it"));
            }
            Some(scope) if scope.text != "document" && scope.text != "sentence" => {
                let fault = ScriptFault::new(&scope.span, format!("unknown scope `{}`", scope.text));
                return Err(fault.suggesting(&scope.text, ["sentence", "document"]));
            }
            scope => scope.is_some_and(|scope| scope.text == "document"),
        };
        let types = using.names("type");
        let types = types.first().zip(types.last()).map(|(from, to)| [from.clone(), to.clone()]);
        let both_directions = !is_co_occurrence || types.as_ref().is_some_and(|[from, to]| from != to);
        let name = using.names("relation").pop().unwrap_or("related".into());
        Ok(Candidates { name, types, whole_document, both_directions })
    }

    /// A relation for each candidate to which `score` gives something, if only missing.
    fn judged(&self, document: &Document, score: impl Fn(&Pair) -> Option<Value>) -> Vec<Annotation> {
        let (entities, whole) = (document.of_kind(&ENTITY), 0..document.text.content.len());
        let fits = |entity: &Value, end: usize| {
            self.types.as_ref().is_none_or(|it| it[end] == *field(entity, "type"))
        };
        let mut relations = Vec::new();
        let mut sentences = if self.whole_document { vec![whole] } else { document.sentences.clone() };
        // A name such as `Mt. Alder` shows that its stop ended no sentence.
        sentences.dedup_by(|next, last| {
            let earlier = entities[..entities.partition_point(|it| it.0.start < last.end)].iter().rev();
            let joins = last.end <= next.start
                && earlier.take_while(|it| it.0.start >= last.start).any(|it| it.0.end > next.start);
            if joins {
                last.end = next.end;
            }
            joins
        });
        for sentence in &sentences {
            let later = entities[entities.partition_point(|it| it.0.start < sentence.start)..].iter();
            let inside =
                later.take_while(|it| it.0.start <= sentence.end).filter(|it| it.0.end <= sentence.end);
            let inside: Vec<_> = inside.filter(|it| fits(it.1, 0) || fits(it.1, 1)).collect();
            for (at, first) in inside.iter().enumerate() {
                for second in
                    inside[at + 1..].iter().filter(|it| first.0.end <= it.0.start && first.0 != it.0)
                {
                    let directions = [(first, second), (second, first)].into_iter();
                    for (from, to) in directions.take(1 + usize::from(self.both_directions)) {
                        if fits(from.1, 0)
                            && fits(to.1, 1)
                            && let Some(score) = score(&Pair { sentence, from: &from.0, to: &to.0 })
                        {
                            let offsets = document.text.offsets(&(first.0.start..second.0.end));
                            let (name, from, to) = (self.name.clone(), mention(from.1), mention(to.1));
                            let fields = [("relation", name), ("from", from), ("to", to), ("score", score)];
                            relations.push(Annotation::new(&RELATION, offsets, fields));
                        }
                    }
                }
            }
        }
        relations
    }
}

/// What a relation holds of an entity.
pub fn mention(entity: &Value) -> Value {
    Value::object(["entity", "type", "start", "end"].map(|name| (name.into(), field(entity, name).clone())))
}

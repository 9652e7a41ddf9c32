//! `annotate` and `extract`: both run an annotator over each document.

use freshet_plan::operator::effects::{ANNOTATIONS, Access, Effects, Kind};
use freshet_plan::operator::{
    Application, Context, DataSet, Expansion, Operator, Property, PropertyKind, Scope,
};
use freshet_plan::{Expr, Fingerprint, Member, ScriptFault, Value};

use crate::annotation::{self, field, is_of_kind};
use crate::annotator::{Annotator, effects, with_present};
use crate::kinds::{ENTITY, LEMMA, POS, RELATION, SENTENCE, SENTENCES, STEM, TOKEN, TOKENS};
use crate::records::{DOCUMENT, Path, TEXT, call, documents, step, with_annotations};
use crate::using::refuse_properties;
use crate::{cutting, entities, relations, words};

type Choose = fn(&mut dyn Context, &Application) -> Result<Annotator, ScriptFault>;

/// The properties of every operator that reads text by an instantiation, and some more.
pub fn properties(more: &[&'static str]) -> impl Iterator<Item = Property> {
    let common = [Property::expression("on"), Property::new("using", PropertyKind::Terms)];
    common.into_iter().chain(more.iter().copied().map(Property::expression))
}

pub fn operators() -> Vec<Operator> {
    let annotate = |name: &'static str, summary, effects: Effects, choose: Choose, more: &[&'static str]| {
        let operator = Operator::new(name, summary, move |context, application| {
            let (annotator, span) = (choose(context, application)?, &application.span);
            let annotations = annotator.annotating(name, Path::of(context, application)?.expr(), span);
            let documents = documents(&application.inputs[0], span);
            Ok(vec![DataSet::from_rows(&documents, with_annotations(DOCUMENT, annotations))])
        });
        let (singular, operator) =
            (format!("annotate {}", effects.gives[0].name), operator.declaring(effects));
        if singular == name { operator } else { operator.alias(singular) }.with(properties(more))
    };
    let extracting = |kind: &'static Kind, needs| Effects {
        writes: if *kind == ENTITY {
            &[TEXT, ANNOTATIONS, "entity", "type", "start", "end", "score"]
        } else {
            &[TEXT, ANNOTATIONS, "relation", "from", "to", "start", "end", "score"]
        },
        ..effects(needs, &[])
    };
    vec![
        annotate(
            "annotate sentences",
            "Marks the sentences of each document",
            effects(&[], &[SENTENCE]),
            cutting::sentences,
            &[],
        ),
        annotate(
            "annotate tokens",
            "Marks the words and punctuation",
            effects(SENTENCES, &[TOKEN]),
            cutting::tokens,
            &[],
        ),
        annotate(
            "annotate pos",
            "Gives each token its part of speech",
            effects(TOKENS, &[POS]),
            words::pos,
            &[],
        ),
        annotate("annotate stems", "Gives each token its stem", effects(TOKENS, &[STEM]), words::stems, &[]),
        annotate(
            "annotate lemmas",
            "Gives each token its dictionary form",
            effects(TOKENS, &[LEMMA]),
            words::lemmas,
            &[],
        ),
        annotate(
            "annotate entities",
            "Marks the names in each document",
            effects(SENTENCES, &[ENTITY]),
            entities::annotator,
            &["threshold"],
        ),
        annotate(
            "annotate relations",
            "Marks related pairs of entities",
            effects(relations::NEEDS, &[RELATION]),
            relations::annotator,
            &relations::PROPERTIES,
        ),
        Operator::new("extract entities", "A flat record for each entity", extract_entities)
            .alias("extract entity")
            .declaring(extracting(&ENTITY, SENTENCES))
            .with(properties(&["threshold", "where"])),
        Operator::new("extract relations", "A flat record for each relation", extract_relations)
            .alias("extract relation")
            .declaring(extracting(&RELATION, relations::NEEDS))
            .with(properties(&relations::PROPERTIES).chain([Property::expression("where")])),
    ]
}

fn extract_entities(context: &mut dyn Context, application: &Application) -> Expansion {
    let using = entities::using(application)?;
    if using.instantiation().is_none() {
        refuse_properties(application, &["threshold"], "model")?;
        return extract_present(context, application, &ENTITY, using.names("type"));
    }
    let annotator = entities::annotator(context, application)?;
    extract_new(context, application, "extract entities", &annotator)
}

fn extract_relations(context: &mut dyn Context, application: &Application) -> Expansion {
    if application.settings.terms("using").is_empty() {
        refuse_properties(application, &relations::PROPERTIES, "svm")?;
        return extract_present(context, application, &RELATION, Vec::new());
    }
    let annotator = relations::annotator(context, application)?;
    extract_new(context, application, "extract relations", &annotator)
}

fn extract_new(
    context: &mut dyn Context,
    application: &Application,
    name: &'static str,
    annotator: &Annotator,
) -> Expansion {
    let found = annotator.finding(name, Path::of(context, application)?.expr(), &application.span);
    // With its fields named, a filter on any other runs before the annotator.
    let own = annotator.gives.fields.iter().copied().filter(|name| !SENTENCE.fields.contains(name));
    let (names, score): (Vec<_>, Vec<_>) = own.partition(|name| *name != "score");
    let names = names.into_iter().chain(["start", "end"]).chain(score);
    let members = names.map(|name| Member::Named(name.into(), Expr::Column(1).field(name)));
    flattened(context, application, found, members.collect())
}

fn extract_present(
    context: &mut dyn Context,
    application: &Application,
    kind: &'static Kind,
    types: Vec<Value>,
) -> Expansion {
    let settings = types.iter().fold(Fingerprint::of(kind.name), Fingerprint::then_packed);
    let present = step("ie:present", move |it| {
        let is_wanted = |it: &&Value| {
            is_of_kind(it, kind.name) && (types.is_empty() || types.contains(field(it, "type")))
        };
        with_present(it[0], |present| annotation::tidied(present.iter().filter(is_wanted).cloned()))
    });
    let present = present.depending_on(settings).accessing(Access::Reads(std::slice::from_ref(kind)));
    let found = call(present, [DOCUMENT.field(ANNOTATIONS)], &application.span);
    let fields = Path::field(Kind::FIELD).putting(Expr::Column(1), Expr::MISSING, &application.span);
    flattened(context, application, found, vec![Member::Spread(fields)])
}

/// For each annotation `found`, the document without its text and annotations, and `members` of that annotation.
fn flattened(
    context: &mut dyn Context,
    application: &Application,
    found: Expr,
    members: Vec<Member>,
) -> Expansion {
    let (input, span) = (&application.inputs[0], &application.span);
    let rest = Path::of(context, application)?.putting(DOCUMENT, Expr::MISSING, span);
    let rest = Path::field(ANNOTATIONS).putting(rest, Expr::MISSING, span);
    let rows = documents(input, span).project(vec![rest, found]).unnest(1, false);
    filtered(
        context,
        application,
        DataSet::from_rows(&rows, Expr::Object([vec![Member::Spread(DOCUMENT)], members].concat())),
    )
}

/// The results for which `where` holds.
pub fn filtered(context: &mut dyn Context, application: &Application, results: DataSet) -> Expansion {
    Ok(vec![match application.settings.get("where") {
        Some(condition) => results.filter(context.resolve(condition, &Scope::of(&application.inputs[0]))?),
        None => results,
    }])
}

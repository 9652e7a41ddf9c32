//! The annotators of entities: by regexes, by a dictionary and by a model.

use std::ops::Range;

use freshet_ops_core::meteor::argument::as_whole;
use freshet_ops_core::meteor::compile_regex;
use freshet_plan::operator::{Application, Context, Syntax};
use freshet_plan::{Fingerprint, ScriptFault, Value};
use regex::Regex;

use crate::annotation::{Annotation, without_overlaps};
use crate::annotator::Annotator;
use crate::dictionary::Dictionary;
use crate::document::{Document, within};
use crate::kinds::{ENTITY, SENTENCES, TOKENS};
use crate::records::items;
use crate::resource::{Entry, Lines, Resource};
use crate::text::IndexedText;
use crate::using::{self, Role, Using, given_twice, refuse_properties};
use crate::{model, name_parts};

type Chosen = Result<Annotator, ScriptFault>;

pub fn using(application: &Application) -> Result<Using<'_>, ScriptFault> {
    let known = [
        ("regex", Role::InstantiationWithFile),
        ("dictionary", Role::InstantiationWithFile),
        ("model", Role::InstantiationWithFile),
        ("type", Role::NamedOften),
        ("ignoreCase", Role::Flag),
    ];
    let using = Using::check(application, &known)?;
    match (using.instantiation(), using.terms("ignoreCase").next()) {
        (None | Some(("model", _)), Some(term)) => {
            let fault =
                ScriptFault::new(&term.word.span, "`ignoreCase` goes only with `regex` and `dictionary`");
            Err(fault.with_help("remove it"))
        }
        _ => Ok(using),
    }
}

pub fn annotator(context: &mut dyn Context, application: &Application) -> Chosen {
    let using = using(application)?;
    let Some((word, Some(name))) = using.instantiation() else {
        let fault =
            ScriptFault::new(&application.span, "`annotate entities` needs an instantiation in `using`");
        return Err(fault
            .with_help("add `using regex 'names.txt'`, `dictionary 'names.tsv'` or `model 'owner/name'`"));
    };
    if word == "model" {
        let threshold = using::threshold(context, application)?;
        return by_model(context, name, &using, threshold);
    }
    refuse_properties(application, &["threshold"], "model")?;
    if let Some(second) = using.terms("type").nth(1) {
        return Err(given_twice(&second.word));
    }
    let (entity_type, ignore_case) =
        (using.names("type").pop().unwrap_or(ENTITY.name.into()), using.has("ignoreCase"));
    let type_name = entity_type.as_str().unwrap_or_default().to_owned();
    let with_options = |content: Fingerprint| content.then_bytes(&type_name).then_number(ignore_case.into());
    if word == "regex" {
        let compile = move |entry: Entry| {
            compile_regex(&entry.key, ignore_case).map_err(|why| format!("is no valid regex: {why}"))
        };
        let regexes = Resource::open(context, name, Lines::Regexes, compile, |all| all)?;
        let (fingerprint, side) = (with_options(regexes.fingerprint), regexes.side.clone());
        let annotator = Annotator::new(&ENTITY, SENTENCES, fingerprint, move |document, side| {
            let (text, mut found) = (document.text, Vec::new());
            for regex in regexes.get(side).iter() {
                let matches = document.sentences.iter().flat_map(|it| whole_word_matches(regex, text, it));
                found.extend(matches.map(|bytes| (bytes.clone(), text.content[bytes].into())));
            }
            of_one_type(text, found, &entity_type)
        });
        return Ok(annotator.costly().with_side(side));
    }
    let dictionary =
        Resource::open(context, name, Lines::Keys, Ok, move |all| Dictionary::new(all, ignore_case))?;
    let (fingerprint, side) =
        (with_options(dictionary.fingerprint).then_bytes(word), dictionary.side.clone());
    let annotator = Annotator::new(&ENTITY, TOKENS, fingerprint, move |document, side| {
        let (dictionary, parts) = (dictionary.get(side), name_parts::of_document(document));
        let stretches = name_parts::stretches(document);
        let found = stretches.iter().flat_map(|it| dictionary.matches(document.text, within(&parts, it)));
        of_one_type(document.text, found.collect(), &entity_type)
    });
    Ok(annotator.with_side(side))
}

fn of_one_type(
    text: &IndexedText,
    candidates: Vec<(Range<usize>, Value)>,
    entity_type: &Value,
) -> Vec<Annotation> {
    let annotation = |(bytes, entity)| {
        Annotation::new(&ENTITY, text.offsets(&bytes), [("entity", entity), ("type", entity_type.clone())])
    };
    without_overlaps(candidates, |entity| entity).into_iter().map(annotation).collect()
}

fn whole_word_matches(
    regex: &Regex,
    text: &IndexedText,
    sentence: &Range<usize>,
) -> impl Iterator<Item = Range<usize>> {
    regex
        .find_iter(&text.content[sentence.clone()])
        .map(|found| sentence.start + found.start()..sentence.start + found.end())
        .filter(|found| {
            !found.is_empty() && !text.is_inside_word(found.start) && !text.is_inside_word(found.end)
        })
}

fn by_model(context: &mut dyn Context, name: &Syntax, using: &Using, threshold: f64) -> Chosen {
    let model = model::open(context, name)?;
    let (known, types) = (model.entity_types(), using.names("type"));
    let mut wanted = using.terms("type").filter_map(|term| term.name.as_ref());
    if let Some(unknown) = wanted.find(|name| !known.contains(&name.text)) {
        let fault = ScriptFault::new(&unknown.span, format!("the model has no type `{}`", unknown.text));
        return Err(fault.with_help(format!("it has {}", Vec::from_iter(known).join(", "))));
    }
    let fingerprint = types
        .iter()
        .fold(Fingerprint::of("model").then_number(threshold.to_bits()), Fingerprint::then_packed);
    let annotator = Annotator::new(&ENTITY, SENTENCES, fingerprint, move |document, verdicts| {
        let (text, mut candidates) = (document.text, Vec::new());
        for (sentence, entities) in document.sentences.iter().zip(items(verdicts)) {
            for [start, end, entity_type, score] in
                items(entities).iter().filter_map(|it| items(it).as_array())
            {
                let byte = |offset| sentence.start + as_whole(offset).unwrap_or(0) as usize;
                if (types.is_empty() || types.contains(entity_type)) && *score >= Value::double(threshold) {
                    candidates.push((byte(start)..byte(end), (entity_type, score)));
                }
            }
        }
        let annotation = |(bytes, (entity_type, score)): (Range<usize>, (&Value, &Value))| {
            let entity = text.content[bytes.clone()].into();
            let fields = [("entity", entity), ("type", entity_type.clone()), ("score", score.clone())];
            Annotation::new(&ENTITY, text.offsets(&bytes), fields)
        };
        without_overlaps(candidates, |it| it.0).into_iter().map(annotation).collect()
    });
    let view = |document: &Document| {
        Value::array(document.sentences.iter().map(|bytes| document.text.content[bytes.clone()].into()))
    };
    Ok(annotator.with_model(view, model.entities()))
}

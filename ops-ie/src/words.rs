//! The annotators that give each token a value: parts of speech, stems and lemmas.

use freshet_plan::operator::effects::Kind;
use freshet_plan::operator::{Application, Context, Syntax};
use freshet_plan::{Fingerprint, ScriptFault, Span, Value};
use rust_stemmers::{Algorithm, Stemmer};

use crate::annotation::Annotation;
use crate::annotator::Annotator;
use crate::document::Document;
use crate::kinds::{LEMMA, POS, STEM, TOKENS};
use crate::records::items;
use crate::resource::{self, Lines};
use crate::text::lower;
use crate::using::{Role, Using};
use crate::{english, model, porter};

type Chosen = Result<Annotator, ScriptFault>;

const LANGUAGES: [(&str, Algorithm); 18] = [
    ("arabic", Algorithm::Arabic),
    ("danish", Algorithm::Danish),
    ("dutch", Algorithm::Dutch),
    ("english", Algorithm::English),
    ("finnish", Algorithm::Finnish),
    ("french", Algorithm::French),
    ("german", Algorithm::German),
    ("greek", Algorithm::Greek),
    ("hungarian", Algorithm::Hungarian),
    ("italian", Algorithm::Italian),
    ("norwegian", Algorithm::Norwegian),
    ("portuguese", Algorithm::Portuguese),
    ("romanian", Algorithm::Romanian),
    ("russian", Algorithm::Russian),
    ("spanish", Algorithm::Spanish),
    ("swedish", Algorithm::Swedish),
    ("tamil", Algorithm::Tamil),
    ("turkish", Algorithm::Turkish),
];

pub fn pos(context: &mut dyn Context, application: &Application) -> Chosen {
    let known = [
        ("tagger", Role::Instantiation),
        ("morphAdorner", Role::Instantiation),
        ("model", Role::InstantiationWithFile),
        ("dictionary", Role::InstantiationWithFile),
    ];
    match Using::check(application, &known)?.instantiation() {
        Some(("dictionary", Some(name))) => by_dictionary(context, name, &POS, |_| "X".into()),
        Some(("model", Some(name))) => {
            let annotator = Annotator::new(&POS, TOKENS, Fingerprint::of("model"), |document, labels| {
                one_per_token(&POS, document, items(labels).iter().flat_map(items).cloned())
            });
            let view = |document: &Document| {
                let sentences = document.tokens_by_sentence();
                Value::array(sentences.map(|tokens| Value::array(tokens.iter().map(|it| it.word.into()))))
            };
            Ok(annotator.with_model(view, model::open(context, name)?.labels()))
        }
        _ => by_sentence(&POS, english::tags, &application.span),
    }
}

pub fn lemmas(context: &mut dyn Context, application: &Application) -> Chosen {
    let known = [
        ("rules", Role::Instantiation),
        ("morphAdorner", Role::Instantiation),
        ("dictionary", Role::InstantiationWithFile),
    ];
    match Using::check(application, &known)?.instantiation() {
        Some(("dictionary", Some(name))) => by_dictionary(context, name, &LEMMA, |word| word.into()),
        _ => by_sentence(&LEMMA, english::lemmas, &application.span),
    }
}

pub fn stems(context: &mut dyn Context, application: &Application) -> Chosen {
    let known = [("snowball", Role::InstantiationWithChoice), ("porter", Role::Instantiation)];
    let (language, algorithm) = match Using::check(application, &known)?.instantiation() {
        Some(("porter", _)) => return Ok(by_word(&STEM, "porter", |word| porter::stem(word).into())),
        Some((_, Some(name))) => {
            let wanted = context.text(name)?.to_lowercase();
            LANGUAGES.into_iter().find(|it| it.0 == wanted).ok_or_else(|| {
                let fault =
                    ScriptFault::new(&name.span, format!("there is no Snowball stemmer for `{wanted}`"));
                fault.with_help(format!("there are {}", LANGUAGES.map(|it| it.0).join(", ")))
            })?
        }
        _ => ("english", Algorithm::English),
    };
    let stemmer = Stemmer::create(algorithm);
    Ok(by_word(&STEM, language, move |word| (*stemmer.stem(word)).into()))
}

fn one_per_token(kind: &Kind, document: &Document, values: impl Iterator<Item = Value>) -> Vec<Annotation> {
    let offsets = document.tokens.iter().map(|token| document.text.offsets(&token.bytes));
    offsets.zip(values).map(|(offsets, value)| Annotation::of_token(kind, offsets, value)).collect()
}

/// `value` gets each token in lower case.
fn by_word(
    kind: &'static Kind,
    name: &str,
    value: impl Fn(&str) -> Value + Send + Sync + 'static,
) -> Annotator {
    Annotator::new(kind, TOKENS, Fingerprint::of(name), move |document, _| {
        one_per_token(kind, document, document.tokens.iter().map(|token| value(&lower(token.word))))
    })
}

fn by_sentence<T: Into<Value> + 'static>(
    kind: &'static Kind,
    values: fn(&[&str]) -> Vec<T>,
    span: &Span,
) -> Chosen {
    let annotator = Annotator::new(kind, TOKENS, english::open(span)?, move |document, _| {
        let sentences =
            document.tokens_by_sentence().map(|tokens| Vec::from_iter(tokens.iter().map(|it| it.word)));
        one_per_token(kind, document, sentences.flat_map(|words| values(&words)).map(Into::into))
    });
    Ok(annotator.costly())
}

fn by_dictionary(
    context: &mut dyn Context,
    name: &Syntax,
    kind: &'static Kind,
    unlisted: fn(&str) -> Value,
) -> Chosen {
    let resource = resource::lookup(context, name, Lines::Pairs)?;
    let (fingerprint, side) = (resource.fingerprint.then_bytes("dictionary"), resource.side.clone());
    let annotator = Annotator::new(kind, TOKENS, fingerprint, move |document, side| {
        let lookup = resource.get(side);
        let value = |word: &str| lookup.get(word).cloned().unwrap_or_else(|| unlisted(word));
        one_per_token(kind, document, document.tokens.iter().map(|token| value(&lower(token.word))))
    });
    Ok(annotator.with_side(side))
}

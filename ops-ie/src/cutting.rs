//! These annotators cut a document into sentences and into tokens, each in the way that the script chooses.

use std::ops::Range;

use freshet_plan::operator::{Application, Context};
use freshet_plan::{Fingerprint, ScriptFault, Text};

use crate::annotation::Annotation;
use crate::annotator::Annotator;
use crate::english;
use crate::kinds::{SENTENCE, SENTENCES, TOKEN};
use crate::sentences::Splitter;
use crate::tokens::Tokeniser;
use crate::using::{Role, Using};

pub fn sentences(_: &mut dyn Context, application: &Application) -> Result<Annotator, ScriptFault> {
    let known = ["rules", "morphAdorner", "lines", "trained"].map(|word| (word, Role::Instantiation));
    let (splitter, fingerprint) = match Using::check(application, &known)?.instantiation() {
        Some(("trained", _)) => (Splitter::Trained, english::open(&application.span)?),
        Some(("lines", _)) => (Splitter::Lines, Fingerprint::of([Splitter::Lines as u8])),
        _ => (Splitter::Rules, Fingerprint::of([Splitter::Rules as u8])),
    };
    let annotator = Annotator::new(&SENTENCE, &[], fingerprint, move |document, _| {
        let sentences = splitter.split(document.text.content);
        sentences.iter().map(|bytes| Annotation::sentence(document.text, bytes)).collect()
    });
    Ok(if matches!(splitter, Splitter::Trained) { annotator.costly() } else { annotator })
}

pub fn tokens(_: &mut dyn Context, application: &Application) -> Result<Annotator, ScriptFault> {
    let known = ["rules", "morphAdorner", "whitespace", "treebank"].map(|word| (word, Role::Instantiation));
    let tokeniser = match Using::check(application, &known)?.instantiation() {
        Some(("whitespace", _)) => Tokeniser::Whitespace,
        Some(("treebank", _)) => Tokeniser::Treebank,
        _ => Tokeniser::Rules,
    };
    Ok(Annotator::new(&TOKEN, SENTENCES, Fingerprint::of([tokeniser as u8]), move |document, _| {
        let text = document.text;
        let mut tokens = Vec::with_capacity(text.content.len() / 4);
        for sentence in &document.sentences {
            tokeniser.for_each(text.content, sentence.clone(), |bytes| tokens.push(bytes));
        }
        // In a loop of their own they are written in place, which is a tenth faster than pushing each.
        let annotation = |bytes: &Range<usize>| {
            Annotation::of_token(
                &TOKEN,
                text.offsets(bytes),
                Text::of_part(text.content, bytes.clone()).into(),
            )
        };
        tokens.iter().map(annotation).collect()
    }))
}

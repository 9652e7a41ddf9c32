//! The built-in models of English. `examples/train` includes these files too, so they use nothing but `std`.

mod boundaries;
mod lemmatiser;
mod table;
mod tagger;
pub mod treebank;
mod word;

use std::sync::LazyLock;

use freshet_plan::{Fingerprint, ScriptFault, Span, features};
use lemmatiser::Lemmatiser;
use table::Table;
use tagger::TAGS;

#[cfg(not(feature = "english"))]
static WEIGHTS: [&[u8]; 4] = [&[]; 4];
#[cfg(feature = "english")]
static WEIGHTS: [&[u8]; 4] = [
    include_bytes!("../../weights/lexicon.bin"),
    include_bytes!("../../weights/tags.bin"),
    include_bytes!("../../weights/lemmas.bin"),
    include_bytes!("../../weights/boundaries.bin"),
];
static LEXICON: LazyLock<Table> = LazyLock::new(|| Table::new(WEIGHTS[0]));
static TAG_WEIGHTS: LazyLock<Table> = LazyLock::new(|| Table::new(WEIGHTS[1]));
static LEMMATISER: LazyLock<Lemmatiser> = LazyLock::new(|| Lemmatiser::new(Table::new(WEIGHTS[2])));
static BOUNDARY_WEIGHTS: LazyLock<Table> = LazyLock::new(|| Table::new(WEIGHTS[3]));

/// Every step that uses a model asks for this first. It refuses the script if the weights were left out of the build.
///
/// The fingerprint changes with the weights, so that no saved result outlives them.
pub fn open(span: &Span) -> Result<Fingerprint, ScriptFault> {
    if !cfg!(feature = "english") {
        return Err(features::left_out("english", "the built-in models of English", span));
    }
    Ok(WEIGHTS.iter().fold(Fingerprint::of("english"), Fingerprint::then_bytes))
}

/// The bytes within a paragraph at which a sentence ends.
pub fn sentence_ends(paragraph: &str) -> Vec<usize> {
    boundaries::ends(paragraph, &LEXICON, |_, features| BOUNDARY_WEIGHTS.best_class::<2>(features) == 1)
}

fn tag_numbers(sentence: &[&str]) -> Vec<usize> {
    tagger::tag(sentence, &LEXICON, |features| TAG_WEIGHTS.best_class::<{ TAGS.len() }>(features))
}

pub fn tags(sentence: &[&str]) -> Vec<&'static str> {
    tag_numbers(sentence).into_iter().map(|tag| TAGS[tag]).collect()
}

pub fn lemmas(sentence: &[&str]) -> Vec<String> {
    sentence.iter().zip(tag_numbers(sentence)).map(|(word, tag)| LEMMATISER.lemma(word, tag)).collect()
}

#[cfg(test)]
#[cfg(feature = "english")]
mod tests {
    use super::*;

    fn words(sentence: &str) -> Vec<&str> {
        sentence.split(' ').collect()
    }

    #[test]
    fn a_word_is_tagged_by_its_context() {
        assert_eq!(
            tags(&words("She will book a flight and read the book in Oslo .")).join(" "),
            "PRON AUX VERB DET NOUN CCONJ VERB DET NOUN ADP PROPN PUNCT"
        );
    }

    #[test]
    fn lemmas_cover_irregular_and_unknown_words() {
        assert_eq!(
            lemmas(&words("The geese were hopping and the ponies swam to bigger blorfs .")).join(" "),
            "the goose be hop and the pony swim to big blorf ."
        );
    }
}

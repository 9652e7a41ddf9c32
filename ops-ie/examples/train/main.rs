//! Trains the built-in English models on a CoNLL-U corpus from standard input. See `weights/README.md`.
//!
//! With a folder as its argument it writes the weights there. Without one it holds out every tenth document and
//! prints the scores on those, so that features can be chosen without a look at the development set.

mod corpus;
mod counts;
mod perceptron;

#[path = "../../src/english/boundaries.rs"]
mod boundaries;
#[path = "../../src/english/lemmatiser.rs"]
mod lemmatiser;
#[path = "../../src/english/table.rs"]
mod table;
#[path = "../../src/english/tagger.rs"]
mod tagger;
#[path = "../../src/english/treebank.rs"]
mod treebank;
#[path = "../../src/english/word.rs"]
mod word;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use corpus::Sentence;
use lemmatiser::Lemmatiser;
use perceptron::Perceptron;
use table::{Key, Table};
use tagger::TAGS;

const EPOCHS: usize = 10;
/// A document is learnt with the lexicon of the other folds, so that it has unknown words as new text does.
const FOLDS: usize = 9;

fn table(entries: impl Iterator<Item = (Key, Vec<u8>)>) -> Vec<u8> {
    let mut bytes = table::HEADER.to_vec();
    for (key, entry) in BTreeMap::from_iter(entries) {
        bytes.extend(key.to_le_bytes().into_iter().chain([entry.len() as u8]).chain(entry));
    }
    bytes
}

fn train_tagger(sentences: &[Sentence], lexicons: &[Table]) -> Vec<u8> {
    let (mut perceptron, mut sentences) = (Perceptron::<{ TAGS.len() }>::new(40), Vec::from_iter(sentences));
    for _ in 0..EPOCHS {
        perceptron.shuffle(&mut sentences);
        for sentence in &sentences {
            let mut truths = sentence.words.iter().map(|word| word.tag);
            tagger::tag(&sentence.forms(), &lexicons[sentence.document % FOLDS], |features| {
                perceptron.learn(features, truths.next().expect("each word is asked for once"))
            });
        }
    }
    table(perceptron.entries())
}

fn train_boundaries(sentences: &[Sentence], lexicons: &[Table]) -> Vec<u8> {
    let (mut perceptron, mut paragraphs) = (Perceptron::<2>::new(80), corpus::paragraphs(sentences));
    for _ in 0..EPOCHS {
        perceptron.shuffle(&mut paragraphs);
        for paragraph in &paragraphs {
            boundaries::ends(&paragraph.text, &lexicons[paragraph.document % FOLDS], |at, features| {
                perceptron.learn(features, paragraph.ends.contains(&at).into()) == 1
            });
        }
    }
    table(perceptron.entries())
}

const FILES: [&str; 4] = ["lexicon.bin", "tags.bin", "lemmas.bin", "boundaries.bin"];

/// The contents of the [`FILES`].
fn train(sentences: &[Sentence]) -> [Vec<u8>; 4] {
    let mut both = sentences.to_vec();
    both.extend(sentences.iter().filter_map(Sentence::with_whole_contractions));
    let without = |fold| table(counts::lexicon(both.iter().filter(|it| it.document % FOLDS != fold)));
    let folds: Vec<_> = (0..FOLDS).map(without).collect();
    let lexicons: Vec<_> = folds.iter().map(|bytes| Table::new(bytes)).collect();
    [
        table(counts::lexicon(both.iter())),
        train_tagger(&both, &lexicons),
        table(counts::lemmas(&both)),
        train_boundaries(sentences, &lexicons),
    ]
}

/// Counts for an F1 score, which is the accuracy where as many are found as are true.
#[derive(Default)]
struct Score {
    right: usize,
    found_and_true: usize,
}

impl Score {
    fn add<T: PartialEq>(&mut self, found: &[T], truth: &[T]) {
        self.right += found.iter().filter(|it| truth.contains(it)).count();
        self.found_and_true += found.len() + truth.len();
    }
}

fn report(weights: &[Vec<u8>; 4], held_out: &[Sentence]) {
    let [lexicon, tags, lemmas, boundaries] = weights.each_ref().map(|bytes| Table::new(bytes));
    let (lemmatiser, mut scores) = (Lemmatiser::new(lemmas), BTreeMap::<&str, Score>::new());
    for sentence in held_out {
        let found = tagger::tag(&sentence.forms(), &lexicon, |it| tags.best_class::<{ TAGS.len() }>(it));
        let mut spans = Vec::<std::ops::Range<usize>>::new();
        for (word, tag) in sentence.words.iter().zip(found) {
            scores.entry("tags").or_default().add(&[tag], &[word.tag]);
            let lemma = lemmatiser.lemma(&word.form, tag);
            scores.entry("lemmas").or_default().add(&[lemma], &[word.lemma.to_lowercase()]);
            let from = spans.last().map_or(0, |span| span.end);
            spans.extend(
                sentence.text[from..].find(&word.form).map(|at| from + at..from + at + word.form.len()),
            );
        }
        scores
            .entry("tokens")
            .or_default()
            .add(&treebank::tokens(&sentence.text, char::is_alphanumeric), &spans);
    }
    for paragraph in corpus::paragraphs(held_out) {
        let found = boundaries::ends(&paragraph.text, &lexicon, |_, it| boundaries.best_class::<2>(it) == 1);
        scores.entry("sentence ends").or_default().add(&found, &paragraph.ends);
    }
    for (task, score) in scores {
        println!("{task:14}{:.4}", 2.0 * score.right as f64 / score.found_and_true as f64);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let sentences = corpus::read(&std::io::read_to_string(std::io::stdin())?)?;
    if let Some(folder) = std::env::args_os().nth(1) {
        for (name, bytes) in FILES.iter().zip(train(&sentences)) {
            std::fs::write(Path::new(&folder).join(name), bytes)?;
        }
    } else {
        let (held_out, rest): (Vec<_>, Vec<_>) = sentences.into_iter().partition(|it| it.document % 10 == 0);
        report(&train(&rest), &held_out);
    }
    Ok(())
}

//! Makes entities of labelled words.

use std::ops::Range;

use super::classifier::Word;
use crate::text::{is_word_character, trimmed};

pub struct Run {
    pub bytes: Range<usize>,
    /// Of its type.
    pub name: String,
    /// One for each word.
    pub probabilities: Vec<f64>,
}

/// The letter of the label's scheme (`I` if it has none) and its type; nothing for `O`.
pub fn entity_label(label: &str) -> Option<(u8, String)> {
    let (letter, name) = match label.as_bytes() {
        b"O" => return None,
        [letter @ (b'B' | b'I' | b'E' | b'L' | b'S' | b'U'), b'-', ..] => (*letter, &label[2..]),
        _ => (b'I', label),
    };
    let name = match name.to_lowercase() {
        short if short == "per" => "person".to_owned(),
        short if short == "org" => "organization".to_owned(),
        short if short == "loc" => "location".to_owned(),
        other => other,
    };
    Some((letter, name))
}

/// Tokenisers cut at all punctuation, while models learn `U.S.` and `al-Sadr` as one word each and may label every
/// part of it as a beginning. So a word goes on across punctuation that is labelled as a name and has no space beside it.
pub fn entities(labels: &[String], text: &str, words: &[Word]) -> Vec<Run> {
    let (mut runs, mut is_open) = (Vec::<Run>::new(), false);
    for word in words {
        let start = text.floor_char_boundary(word.bytes.start);
        let bytes = trimmed(text, start..text.ceil_char_boundary(word.bytes.end).max(start));
        if bytes.is_empty() {
            continue;
        }
        let Some((letter, name)) = entity_label(&labels[word.label]) else {
            is_open = false;
            continue;
        };
        let is_punctuation = !text[bytes.clone()].contains(is_word_character);
        let is_at_punctuation = is_punctuation || !text[..bytes.start].ends_with(is_word_character);
        match runs.last_mut() {
            Some(run) if run.bytes.end == bytes.start && is_at_punctuation => run.bytes.end = bytes.end,
            Some(run) if is_open && b"IEL".contains(&letter) && run.name == name => {
                run.bytes.end = bytes.end;
                run.probabilities.push(word.probability.into());
            }
            _ if is_punctuation => {
                is_open = false;
                continue;
            }
            _ => runs.push(Run { bytes, name, probabilities: vec![word.probability.into()] }),
        }
        is_open = b"BI".contains(&letter);
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A word is written `text/label`, and `_` is a space.
    fn found(labelled: &str) -> String {
        let (mut text, mut labels, mut words) = (String::new(), Vec::new(), Vec::new());
        for (number, (word, label)) in labelled.split(' ').map(|it| it.split_once('/').unwrap()).enumerate() {
            let start = text.len();
            text += &word.replace('_', " ");
            labels.push(label.to_owned());
            words.push(Word { number, bytes: start..text.len(), label: number, probability: 1.0 });
        }
        let shown = |run: Run| format!("{} {}", run.name, &text[run.bytes]);
        Vec::from_iter(entities(&labels, &text, &words).into_iter().map(shown)).join("|")
    }

    #[test]
    fn labels_and_punctuation_decide_where_a_name_ends() {
        for (labelled, expected) in [
            (
                "Ada/B-PER _Byron/I-PER _Bo/B-PER _in/O _Oslo/I-LOC",
                "person Ada Byron|person Bo|location Oslo",
            ),
            ("A/B-X _B/E-X _C/I-X _D/S-X _E/X _F/X", "x A B|x C|x D|x E F"),
            ("R/B-PER ./B-PER E/B-PER ./B-PER _Ng/I-PER", "person R.E. Ng"),
            ("al/B-PER -/B-ORG Sadr/B-PER '/O s/O", "person al-Sadr"),
            ("Oslo/B-LOC -/O Rome/B-LOC", "location Oslo|location Rome"),
            ("Capt/O ./B-PER _Ng/I-PER", "person Ng"),
            ("中/B-LOC 国/I-LOC 美/B-LOC", "location 中国|location 美"),
        ] {
            assert_eq!(found(labelled), expected);
        }
    }
}

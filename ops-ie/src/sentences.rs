//! `annotate sentences`: cuts a text into sentences.

use std::ops::Range;

use freshet_plan::Fingerprint;
use freshet_plan::operator::Operator;

use crate::annotate::{self, Annotator};
use crate::annotation::Annotations;
use crate::using::{Role, Using};

const KIND: &str = "sentence";
const TERMINATORS: [char; 3] = ['.', '!', '?'];
const CLOSERS: [char; 6] = ['"', '\'', '”', '’', ')', ']'];
const ABBREVIATIONS: [&str; 15] =
    ["Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Jr", "Sr", "Inc", "Ltd", "Co", "Corp", "No", "Fig", "vs"];

#[derive(Clone, Copy)]
enum Splitter {
    Rules,
    Lines,
}

pub fn operator() -> Operator {
    annotate::operator("annotate sentences", "Marks the sentences of each document", |_, application| {
        let known = ["rules", "morphAdorner", "lines"].map(|word| (word, Role::Instantiation));
        Ok(if Using::check(application, &known)?.has("lines") { Splitter::Lines } else { Splitter::Rules })
    })
    .alias("annotate sentence")
}

/// The bytes of each sentence, after adding sentences by the rules if the document has none.
pub fn required(annotations: &mut Annotations) -> Vec<Range<usize>> {
    if !annotations.has(KIND) {
        Splitter::Rules.annotate(annotations);
    }
    annotations.spans(KIND).collect()
}

impl Annotator for Splitter {
    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of([*self as u8])
    }

    fn annotate(&self, annotations: &mut Annotations) {
        annotations.remove(KIND);
        for sentence in self.split(annotations.text.content) {
            annotations.add(KIND, sentence, &[]);
        }
    }
}

impl Splitter {
    fn split(self, text: &str) -> Vec<Range<usize>> {
        let mut cuts = vec![0, text.len()];
        let line_feeds = text.match_indices('\n').map(|(at, _)| at);
        match self {
            Splitter::Lines => cuts.extend(line_feeds),
            Splitter::Rules => {
                cuts.extend(line_feeds.filter(|at| starts_with_blank_line(&text[at + 1..])));
                cuts.extend(ends_by_punctuation(text));
            }
        }
        cuts.sort_unstable();
        let trimmed = cuts.windows(2).map(|cut| {
            let piece = text[cut[0]..cut[1]].trim_start();
            let start = cut[1] - piece.len();
            start..start + piece.trim_end().len()
        });
        trimmed.filter(|sentence| !sentence.is_empty()).collect()
    }
}

fn starts_with_blank_line(text: &str) -> bool {
    text.trim_start_matches(|character: char| character.is_whitespace() && character != '\n')
        .starts_with('\n')
}

fn ends_by_punctuation(text: &str) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut rest = text;
    while let Some(at) = rest.find(TERMINATORS) {
        let (before, from_run) = rest.split_at(at);
        let after_run = from_run.trim_start_matches(TERMINATORS);
        let run = &from_run[..from_run.len() - after_run.len()];
        rest = after_run.trim_start_matches(CLOSERS);
        let another_starts =
            rest.starts_with(char::is_whitespace) && !rest.trim_start().starts_with(char::is_lowercase);
        if another_starts && !(run == "." && ends_in_abbreviation(before)) {
            ends.push(text.len() - rest.len());
        }
    }
    ends
}

fn ends_in_abbreviation(text: &str) -> bool {
    let letters = &text[text.trim_end_matches(char::is_alphabetic).len()..];
    letters.strip_prefix(char::is_uppercase) == Some("") || ABBREVIATIONS.contains(&letters)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(splitter: Splitter, text: &str) -> String {
        splitter.split(text).into_iter().map(|sentence| &text[sentence]).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn rules_cut_at_punctuation_and_blank_lines() {
        for (text, expected) in [
            ("One. Two!  Three", "One.|Two!|Three"),
            ("(Why?!)” 4 said so.", "(Why?!)”|4 said so."),
            ("It is 3.5.Really. \n ok", "It is 3.5.Really. \n ok"),
            ("Dr. É. Roe of the U.S. Navy vs. Us", "Dr. É. Roe of the U.S. Navy vs. Us"),
            ("ADr. Then AB. Then a. Then", "ADr.|Then AB.|Then a.|Then"),
            ("Ask Dr... Now A? Yes", "Ask Dr...|Now A?|Yes"),
            ("title\r\n \r\nby Dr.\n\n\nnext\nline", "title|by Dr.|next\nline"),
            (" \n\n ", ""),
        ] {
            assert_eq!(pieces(Splitter::Rules, text), expected);
        }
    }

    #[test]
    fn lines_cut_at_line_feeds_alone() {
        assert_eq!(pieces(Splitter::Lines, "One. Two\r\n\n three "), "One. Two|three");
    }
}

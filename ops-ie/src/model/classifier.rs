//! Labels the words of sentences: cuts them into the model's pieces, and long ones into overlapping windows.

use std::fs;
use std::ops::Range;
use std::path::Path;

use freshet_plan::Value;
use tokenizers::{Encoding, Error};

use super::config::Config;
use super::encoder::Encoder;
use super::tokenizer::Cutter;
use super::{WEIGHTS, in_file};
use crate::records::items;
use crate::text::{is_word_character, may_part};

/// How many pieces go through the encoder together. More would only take more memory.
const BATCH_PIECES: usize = 3072;

pub struct Classifier {
    cutter: Cutter,
    encoder: Encoder,
    longest_input: usize,
}

/// A word, with the verdict on its first piece.
pub struct Word {
    /// Its place among the words of its sentence.
    pub number: usize,
    /// Within the sentence, if that was given as a string.
    pub bytes: Range<usize>,
    pub label: usize,
    pub probability: f32,
}

/// A part of a sentence, between the model's special pieces.
struct Window {
    sentence: usize,
    ids: Vec<u32>,
    /// The places in `ids` whose verdicts count. They follow those of the window before.
    kept: Range<usize>,
}

impl Classifier {
    pub fn load(folder: &Path, config: &Config) -> Result<Classifier, Error> {
        let cutter = Cutter::load(folder)?;
        let weights = fs::read(folder.join(WEIGHTS)).map_err(|why| in_file(WEIGHTS, &why))?;
        let encoder = Encoder::new(&weights, config).map_err(|why| in_file(WEIGHTS, &why))?;
        Ok(Classifier { cutter, encoder, longest_input: config.longest_input() })
    }

    /// The words of each sentence, which is a string or an array of words. A word without pieces is left out.
    pub fn classify(&self, sentences: &[&Value]) -> Result<Vec<Vec<Word>>, Error> {
        let encode = |sentence: &&Value| match sentence.as_str() {
            Some(text) => self.cutter.of_text(text),
            None => self.cutter.of_words(items(sentence).iter().filter_map(Value::as_str)),
        };
        let encodings = sentences.iter().map(encode).collect::<Result<Vec<_>, _>>()?;
        let windows: Vec<_> =
            encodings.iter().enumerate().flat_map(|(at, it)| self.windows(at, it)).collect();
        let (mut verdicts, mut waiting) = (vec![Vec::new(); sentences.len()], &windows[..]);
        while !waiting.is_empty() {
            let totals = waiting.iter().scan(0, |total, window| {
                *total += window.ids.len();
                Some(*total)
            });
            let (batch, rest) =
                waiting.split_at(totals.take_while(|total| *total <= BATCH_PIECES).count().max(1));
            let all =
                self.encoder.probabilities(&Vec::from_iter(batch.iter().map(|window| &window.ids[..])))?;
            let mut first = 0;
            for window in batch {
                verdicts[window.sentence]
                    .extend(all[first..][window.kept.clone()].iter().map(|it| likeliest(it)));
                first += window.ids.len();
            }
            waiting = rest;
        }
        let judged = sentences.iter().zip(&encodings).zip(verdicts);
        Ok(judged
            .map(|((sentence, encoding), verdicts)| words(sentence.as_str(), encoding, verdicts))
            .collect())
    }

    fn windows(&self, sentence: usize, encoding: &Encoding) -> Vec<Window> {
        let (ids, content) = (encoding.get_ids(), content(encoding));
        let (opening, closing) = (&ids[..content.start], &ids[content.end..]);
        let room = self.longest_input.saturating_sub(opening.len() + closing.len()).max(1);
        let window = |(read, kept): (Range<usize>, Range<usize>)| Window {
            sentence,
            ids: [opening, &ids[content.clone()][read.clone()], closing].concat(),
            kept: opening.len() + kept.start - read.start..opening.len() + kept.end - read.start,
        };
        overlapping(content.len(), room).into_iter().map(window).collect()
    }
}

/// The pieces between the special ones.
fn content(encoding: &Encoding) -> Range<usize> {
    let words = encoding.get_word_ids();
    words.iter().position(Option::is_some).unwrap_or(0)
        ..words.iter().rposition(Option::is_some).map_or(0, |at| at + 1)
}

/// Ranges of at most `room` that cover `length`, each with the part of it that is far enough from a cut to count.
fn overlapping(length: usize, room: usize) -> Vec<(Range<usize>, Range<usize>)> {
    let (margin, mut done, mut windows) = (room / 8, 0_usize, Vec::new());
    while done < length {
        let start = done.saturating_sub(margin);
        let end = length.min(start + room);
        let kept = done..if end == length { end } else { end - margin };
        done = kept.end;
        windows.push((start..end, kept));
    }
    windows
}

fn likeliest(probabilities: &[f32]) -> (usize, f32) {
    probabilities.iter().copied().enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}

/// Whether a piece that starts at this byte is a word of its own. Some tokenizers cut words only at spaces, and so
/// leave the comma with `Oslo,` and a whole clause of Chinese in one word.
fn starts_word(text: &str, word: &Range<usize>, start: usize) -> bool {
    let last =
        text.get(word.start..start).and_then(|it| it.chars().next_back()).filter(|it| !it.is_whitespace());
    let around = last.zip(text.get(start..).and_then(|it| it.chars().next())).filter(|_| start >= word.end);
    around.is_some_and(|(a, b)| !is_word_character(a) || !is_word_character(b) || may_part(a, b))
}

/// `text` is the sentence, unless that was given as words.
fn words(text: Option<&str>, encoding: &Encoding, verdicts: Vec<(usize, f32)>) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    for (piece, (label, probability)) in content(encoding).zip(verdicts) {
        let (Some(number), (start, end)) = (encoding.get_word_ids()[piece], encoding.get_offsets()[piece])
        else {
            continue;
        };
        match words.last_mut() {
            Some(word)
                if word.number == number as usize
                    && !text.is_some_and(|it| starts_word(it, &word.bytes, start)) =>
            {
                word.bytes.end = word.bytes.end.max(end)
            }
            _ => words.push(Word { number: number as usize, bytes: start..end, label, probability }),
        }
    }
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn windows_fit_and_judge_each_piece_once() {
        for (length, room) in (0..70).flat_map(|length| (1..35).map(move |room| (length, room))) {
            let windows = super::overlapping(length, room);
            assert!(
                windows.iter().all(|(read, kept)| read.len() <= room
                    && read.start <= kept.start
                    && kept.end <= read.end)
            );
            assert!(windows.into_iter().flat_map(|(_, kept)| kept).eq(0..length), "{length} in {room}");
        }
    }
}

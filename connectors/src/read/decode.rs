//! A piece's bytes as a string.
//!
//! Pieces meet at ASCII characters and each run of other bytes is decoded on its own, so neither the text nor
//! the warnings depend on the cut.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::{DecoderResult, Encoding, UTF_8, WINDOWS_1252};
use freshet_plan::Fault;

use super::flaw::Flaw;

const WARNING: &str = "bytes that are not UTF-8 were read as Windows-1252; \
                       convert the file, or give `csv` or `tsv` its `encoding`";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decoding {
    /// UTF-8 or an encoding of single bytes. Anything else in the text is an error.
    Declared(&'static Encoding),
    /// UTF-8, with Windows-1252 for each run that is not.
    MostlyUtf8,
    /// Windows-1252, even for a run that happens to be UTF-8.
    Windows1252,
}

impl Decoding {
    /// Goes by the majority of the runs in the start of a file.
    pub fn guess(head: &[u8]) -> Self {
        if simdutf8::basic::from_utf8(head).is_ok() {
            return Decoding::MostlyUtf8;
        }
        // The last run may be cut short.
        let whole_runs = runs(head).filter(|run| run.end < head.len());
        let votes = whole_runs.map(|run| if str::from_utf8(&head[run]).is_ok() { 1 } else { -1 });
        if votes.sum::<i64>() < 0 { Decoding::Windows1252 } else { Decoding::MostlyUtf8 }
    }

    pub fn text<'a>(self, bytes: &'a [u8], warn: &mut dyn FnMut(Fault)) -> Result<Cow<'a, str>, Flaw> {
        let is_utf8 = self == Decoding::MostlyUtf8 || self == Decoding::Declared(UTF_8);
        if is_utf8 && let Ok(text) = simdutf8::basic::from_utf8(bytes) {
            return Ok(text.into());
        }
        let Decoding::Declared(encoding) = self else { return Ok(self.guessed(bytes, warn).into()) };
        // No byte takes more than three in UTF-8.
        let mut text = String::with_capacity(3 * bytes.len() + 4);
        let mut decoder = encoding.new_decoder_without_bom_handling();
        match decoder.decode_to_string_without_replacement(bytes, &mut text, true) {
            (DecoderResult::InputEmpty, _) => Ok(text.into()),
            _ => Err(Flaw::after(
                text.as_bytes(),
                format!("the text is not {}; check `encoding`", encoding.name()),
            )),
        }
    }

    fn guessed(self, bytes: &[u8], warn: &mut dyn FnMut(Fault)) -> String {
        let windows = |range: Range<usize>| WINDOWS_1252.decode_without_bom_handling(&bytes[range]).0;
        let (mut text, mut done) = (String::with_capacity(bytes.len()), 0);
        for run in runs(bytes) {
            text.push_str(&windows(done..run.start));
            done = run.end;
            match str::from_utf8(&bytes[run.clone()]) {
                Ok(valid) if self == Decoding::MostlyUtf8 => text.push_str(valid),
                _ => {
                    text.push_str(&windows(run.clone()));
                    warn(Fault::new(WARNING).with_example(&(*windows(word_around(bytes, run))).into()));
                }
            }
        }
        text + &windows(done..bytes.len())
    }
}

/// The longest ranges that hold no ASCII.
fn runs(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + Encoding::ascii_valid_up_to(&bytes[end..]);
        end = start + bytes[start..].iter().take_while(|byte| !byte.is_ascii()).count();
        (start < end).then_some(start..end)
    })
}

fn word_around(bytes: &[u8], run: Range<usize>) -> Range<usize> {
    const REACH: usize = 20;
    let is_letter = |byte: &&u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
    let before = bytes[..run.start].iter().rev().take(REACH).take_while(is_letter).count();
    run.start - before..run.start + bytes[run.start..].iter().take(REACH).take_while(is_letter).count()
}

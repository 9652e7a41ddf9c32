//! One document as an annotator sees it: its text, and the sentences and tokens that it has or is given.

use std::ops::Range;

use freshet_plan::Value;
use freshet_plan::operator::effects::Kind;

use crate::annotation::{self, field, is_of_kind};
use crate::kinds::{SENTENCE, TOKEN};
use crate::sentences::Splitter;
use crate::text::IndexedText;
use crate::tokens;

pub struct Document<'a> {
    pub text: &'a IndexedText<'a>,
    /// The annotations that it came with.
    pub present: &'a [Value],
    /// In the order of the text, as are the tokens. Both are empty unless they were asked for.
    pub sentences: Vec<Range<usize>>,
    pub tokens: Vec<Token<'a>>,
}

#[derive(Clone)]
pub struct Token<'a> {
    pub bytes: Range<usize>,
    /// Its `token` field, which `replace` can make differ from the covered text.
    pub word: &'a str,
}

impl<'a> Document<'a> {
    /// Sentences and tokens that it `needs` and does not have are found by the rules.
    pub fn new(text: &'a IndexedText<'a>, present: &'a [Value], needs: &[Kind]) -> Self {
        let mut document = Document { text, present, sentences: Vec::new(), tokens: Vec::new() };
        let is_needed = |kind: &Kind| needs.iter().any(|needed| needed.name == kind.name);
        if is_needed(&SENTENCE) || is_needed(&TOKEN) {
            document.sentences = match document.has(&SENTENCE) {
                true => document.of_kind(&SENTENCE).into_iter().map(|(bytes, _)| bytes).collect(),
                false => Splitter::Rules.split(text.content),
            };
            document.sentences.dedup();
        }
        if is_needed(&TOKEN) && document.has(&TOKEN) {
            let token = |(bytes, token): (Range<usize>, &'a Value)| Token {
                word: field(token, TOKEN.name).as_str().unwrap_or(&text.content[bytes.clone()]),
                bytes,
            };
            document.tokens = document.of_kind(&TOKEN).into_iter().map(token).collect();
        } else if is_needed(&TOKEN) {
            let mut tokens = Vec::with_capacity(text.content.len() / 4);
            for sentence in &document.sentences {
                let found = tokens::by_rules(text.content, sentence.clone());
                tokens.extend(found.map(|bytes| Token { word: &text.content[bytes.clone()], bytes }));
            }
            document.tokens = tokens;
        }
        // The input may bring sentences that overlap, or one token twice.
        if document.sentences.array_windows().any(|[a, b]| b.start < a.end) || document.has(&TOKEN) {
            document.tokens.sort_by_key(|token| (token.bytes.start, token.bytes.end, token.word));
            document.tokens.dedup_by(|a, b| a.bytes == b.bytes && a.word == b.word);
        }
        document
    }

    pub fn has(&self, kind: &Kind) -> bool {
        self.present.iter().any(|it| is_of_kind(it, kind.name))
    }

    /// The annotations of a kind that it came with, each with its bytes, in the order of the text.
    pub fn of_kind(&self, kind: &Kind) -> Vec<(Range<usize>, &'a Value)> {
        let of_kind = self.present.iter().filter(|it| is_of_kind(it, kind.name));
        let mut found: Vec<_> =
            of_kind.filter_map(|it| Some((annotation::span(it, self.text)?, it))).collect();
        found.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
        found
    }

    pub fn tokens_in(&self, bytes: &Range<usize>) -> &[Token<'a>] {
        within(&self.tokens, bytes)
    }

    /// Every token once, cut wherever a sentence starts.
    pub fn tokens_by_sentence(&self) -> impl Iterator<Item = &[Token<'a>]> {
        let sentence = |token: &Token| self.sentences.partition_point(|it| it.start <= token.bytes.start);
        self.tokens.chunk_by(move |a, b| sentence(a) == sentence(b))
    }
}

/// Those of the sorted tokens that lie in these bytes.
pub fn within<'t, 'a>(tokens: &'t [Token<'a>], bytes: &Range<usize>) -> &'t [Token<'a>] {
    let from_start = &tokens[tokens.partition_point(|token| token.bytes.start < bytes.start)..];
    &from_start[..from_start.iter().take_while(|token| token.bytes.end <= bytes.end).count()]
}

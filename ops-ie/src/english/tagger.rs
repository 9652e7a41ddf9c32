//! Tags parts of speech from left to right, by the word, its neighbours and the two tags before it.

use super::table::{Key, Table, hash, key};
use super::word::{Usage, folded, prefix, shape, suffix};

/// The tags of Universal Dependencies.
pub const TAGS: [&str; 17] = [
    "NOUN", "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NUM", "PART", "PRON", "PROPN", "PUNCT",
    "SCONJ", "SYM", "VERB", "X",
];

#[derive(Clone, Copy, Default)]
struct WordToTag {
    exact: u64,
    lower: u64,
    shape: u64,
    long_shape: u64,
    suffixes: [u64; 5],
    prefixes: [u64; 4],
    tags: u64,
    usual_tag: u64,
    capitalised: u64,
    /// The tags of its last part after a hyphen, or of the word less its ending.
    tags_of_base: u64,
}

impl WordToTag {
    fn new(word: &str, lexicon: &Table) -> WordToTag {
        let lower = folded(word);
        let usage = Usage::of(&lower, lexicon);
        let stripped =
            ["s", "es", "d", "ed", "ing", "ly", "er", "'s"].map(|ending| lower.strip_suffix(ending));
        let bases = [lower.rsplit_once('-').map(|it| it.1)].into_iter().chain(stripped).flatten();
        WordToTag {
            exact: hash(word),
            lower: hash(&lower),
            shape: shape(word, 1),
            long_shape: shape(word, 4),
            suffixes: [1, 2, 3, 4, 5].map(|length| hash(suffix(&lower, length))),
            prefixes: [1, 2, 3, 4].map(|length| hash(prefix(&lower, length))),
            tags: usage.tags.into(),
            usual_tag: usage.usual_tag.into(),
            capitalised: usage.capitalised.into(),
            tags_of_base: bases
                .map(|base| Usage::of(base, lexicon).tags)
                .find(|it| *it != 0)
                .unwrap_or(0)
                .into(),
        }
    }
}

/// The tag of each word of a sentence, as an index into [`TAGS`]. `choose` picks one by a word's features.
pub fn tag(sentence: &[&str], lexicon: &Table, mut choose: impl FnMut(&[Key]) -> usize) -> Vec<usize> {
    let words: Vec<_> = sentence.iter().map(|word| WordToTag::new(word, lexicon)).collect();
    // A capital says little in a headline, and its absence little where the writer uses none.
    let starting =
        |test: fn(char) -> bool| sentence.iter().filter(|word| word.starts_with(test)).count() as u64;
    let (upper, lower) = (starting(char::is_uppercase), starting(char::is_lowercase));
    let style = (3 * upper).div_ceil((upper + lower).max(1));

    let verbs = TAGS.iter().enumerate().filter(|(_, tag)| ["VERB", "AUX"].contains(tag));
    let verbs: u64 = verbs.map(|(index, _)| 2 << index).sum();
    let (mut tags, mut features, none) = (Vec::<usize>::new(), Vec::new(), WordToTag::default());
    let (mut last_verb, mut last_verb_tag) = (0, 0);
    for (at, word) in words.iter().enumerate() {
        let near = |step: isize| at.checked_add_signed(step).and_then(|it| words.get(it)).unwrap_or(&none);
        let earlier = |back: usize| at.checked_sub(back).map_or(0, |it| tags[it] as u64 + 1);
        let (before2, before, next, next2) = (near(-2), near(-1), near(1), near(2));
        let (tag1, tag2) = (earlier(1), earlier(2));
        let to_verb = words[at + 1..].iter().take(6).position(|it| verbs >> it.usual_tag & 1 == 1);
        let to_verb = to_verb.map_or(0, |distance| distance as u64 + 1);
        let all: [&[u64]; _] = [
            &[],
            &[word.exact],
            &[word.lower],
            &[word.long_shape],
            &[word.shape, style, (at == 0).into()],
            &[word.shape, word.capitalised, (at == 0).into()],
            &[word.shape, word.tags],
            &[word.shape, word.suffixes[1]],
            &[word.tags],
            &[word.usual_tag],
            &[word.tags_of_base, word.suffixes[1]],
            &[tag1],
            &[tag1, tag2],
            &[tag1, word.lower],
            &[tag1, word.tags],
            &[tag1, word.suffixes[1]],
            &[tag1, word.shape, next.shape],
            &[tag1, next.usual_tag],
            &[tag1, word.usual_tag, next.usual_tag],
            &[tag1, before2.lower],
            &[before.lower],
            &[before.lower, word.lower],
            &[before.lower, word.tags],
            &[before.suffixes[2]],
            &[before.shape, word.shape, next.shape],
            &[before2.lower],
            &[next.lower],
            &[next.lower, word.lower],
            &[next.lower, word.tags],
            &[next.suffixes[2]],
            &[next.suffixes[1], word.usual_tag],
            &[next.tags],
            &[next.tags, word.tags],
            &[next.usual_tag, word.lower],
            &[next.usual_tag, next2.usual_tag],
            &[next.usual_tag, next2.usual_tag, word.lower],
            &[next.shape, next.capitalised, word.shape],
            &[next2.lower],
            &[next2.tags],
            &[to_verb, word.lower],
            &[to_verb, word.tags, last_verb_tag],
            &[last_verb, word.usual_tag],
        ];
        let affixes = word.suffixes.iter().chain(&word.prefixes).map(std::slice::from_ref);
        features.clear();
        features.extend(all.into_iter().chain(affixes).enumerate().map(|(role, values)| key(role, values)));
        let tag = choose(&features);
        if verbs >> (tag + 1) & 1 == 1 {
            (last_verb, last_verb_tag) = (word.lower, tag as u64);
        }
        tags.push(tag);
    }
    tags
}

//! Finds the names of a dictionary with one automaton: a trie whose edges are the parts of tokens. One that starts no
//! name costs one look-up, however many names there are.

use std::borrow::Cow;
use std::ops::Range;

use freshet_ops_core::plain_form::plain_form;
use freshet_plan::{Row, Text, Value};
use hashbrown::HashTable;

use crate::document::Token;
use crate::name_parts::{self, may_end, may_start};
use crate::resource::{Entry, keep_smaller};
use crate::text::{IndexedText, lower};

const ROOT: u32 = u32::MAX;

struct State {
    parent: u32,
    token: Text,
    /// Missing unless a name ends here.
    entity: Value,
}

pub struct Dictionary {
    states: Vec<State>,
    /// The place of each state, by its parent and token.
    edges: HashTable<u32>,
    openings: Openings,
    ignore_case: bool,
}

/// The hashes of the first two tokens of each name, as a set that admits a few others. It spares most tokens a
/// walk of the trie, which a large dictionary puts beyond the cache. A name of one token has that token twice.
struct Openings(Vec<u64>);

impl Openings {
    fn with_room(names: usize) -> Self {
        Openings(vec![0; (names / 2).max(512).next_power_of_two()])
    }

    fn insert(&mut self, hashes: &[u64]) {
        let (word, bit) = self.place(hashes);
        self.0[word] |= bit;
    }

    #[inline]
    fn may_start_name(&self, hashes: &[u64]) -> bool {
        let (word, of_pair) = self.place(hashes);
        let (_, of_first_alone) = self.place(&hashes[..1]);
        self.0[word] & (of_pair | of_first_alone) != 0
    }

    /// The first token chooses the word, and the second the bit.
    #[inline]
    fn place(&self, hashes: &[u64]) -> (usize, u64) {
        let (first, second) = (hashes[0], hashes.get(1).unwrap_or(&hashes[0]));
        (first as usize & (self.0.len() - 1), 1 << (second >> 58))
    }
}

#[inline]
fn token_hash(token: &str) -> u64 {
    Row::stable_hash_of(token.as_bytes())
}

#[inline]
fn edge_hash(parent: u32, token_hash: u64) -> u64 {
    token_hash ^ u64::from(parent).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[inline]
fn folded(token: &str, ignore_case: bool) -> Cow<'_, str> {
    let token = if ignore_case { lower(token) } else { token.into() };
    if let Cow::Owned(plain) = plain_form(&token) { plain.into() } else { token }
}

impl Dictionary {
    pub fn new(entries: Vec<Entry>, ignore_case: bool) -> Self {
        let room = 2 * entries.len();
        let (mut states, mut edges) = (Vec::<State>::with_capacity(room), HashTable::with_capacity(room));
        let (mut openings, mut hashes) = (Openings::with_room(entries.len()), Vec::new());
        for Entry { key, value } in entries {
            let mut parent = ROOT;
            hashes.clear();
            for token in name_parts::of_text(&key) {
                let token = folded(&key[token], ignore_case);
                let hash = token_hash(&token);
                hashes.push(hash);
                let edge = edges.entry(
                    edge_hash(parent, hash),
                    |at| states[*at as usize].is(parent, &token),
                    |at| edge_hash(states[*at as usize].parent, token_hash(&states[*at as usize].token)),
                );
                let next = *edge.or_insert(states.len() as u32).get();
                if next as usize == states.len() {
                    states.push(State { parent, token: (*token).into(), entity: Value::Missing });
                }
                parent = next;
            }
            if hashes.is_empty() {
                continue;
            }
            openings.insert(&hashes);
            let entity = value.filter(|it| it.as_str() != Some("")).unwrap_or(key.into());
            keep_smaller(&mut states[parent as usize].entity, entity);
        }
        Dictionary { states, edges, openings, ignore_case }
    }

    /// For each token that starts a name, the bytes and the entity of the longest.
    pub fn matches<'a>(
        &'a self,
        text: &'a IndexedText,
        tokens: &'a [Token],
    ) -> impl Iterator<Item = (Range<usize>, Value)> {
        // Hashing has a pass of its own, so that the look-ups after it wait for memory together.
        let is_folded = !self.ignore_case && text.is_ascii();
        let hash = |it: &Token| match is_folded && it.word.len() == it.bytes.len() {
            true => token_hash(it.word),
            false => token_hash(&folded(it.word, self.ignore_case)),
        };
        let hashes: Vec<u64> = tokens.iter().map(hash).collect();
        let mut untried = 0..tokens.len();
        std::iter::from_fn(move || {
            let mut starts = untried.by_ref().filter(|at| self.openings.may_start_name(&hashes[*at..]));
            starts.find_map(|at| self.longest(text.content, &tokens[at..], &hashes[at..]))
        })
    }

    fn longest(&self, text: &str, tokens: &[Token], hashes: &[u64]) -> Option<(Range<usize>, Value)> {
        let (mut state, mut longest) = (ROOT, None);
        for (token, hash) in tokens.iter().zip(hashes) {
            let word = folded(token.word, self.ignore_case);
            let is_next = |at: &u32| self.states[*at as usize].is(state, &word);
            let Some(&next) = self.edges.find(edge_hash(state, *hash), is_next) else { break };
            let entity = &self.states[next as usize].entity;
            let ends_name = !entity.is_missing() && may_end(text, token.bytes.end);
            (state, longest) = (next, if ends_name { Some((token, entity)) } else { longest });
        }
        longest
            .filter(|_| may_start(text, tokens[0].bytes.start))
            .map(|(last, entity)| (tokens[0].bytes.start..last.bytes.end, entity.clone()))
    }
}

impl State {
    #[inline]
    fn is(&self, parent: u32, token: &str) -> bool {
        self.parent == parent && &*self.token == token
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn words(count: Range<usize>) -> impl Strategy<Value = Vec<String>> {
        prop::collection::vec("[aAbéÉ]|[aA]{20}", count)
    }

    proptest! {
        #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn finds_what_trying_every_name_finds(
            names in prop::collection::vec(words(1..4), 0..12),
            text in words(0..12),
            ignore_case: bool,
        ) {
            let entries = names.iter().map(|name| Entry { key: name.join(" ").as_str().into(), value: None });
            let dictionary = Dictionary::new(entries.collect(), ignore_case);
            let tokens: Vec<Token> = text.iter().enumerate().map(|(at, word)| Token { bytes: at..at + 1, word }).collect();
            let fold = |words: &[String]| -> Vec<String> { words.iter().map(|it| folded(it, ignore_case).into_owned()).collect() };
            let longest = |at: usize| {
                let fitting = names.iter().filter(|name| fold(&text[at..]).starts_with(&fold(name)));
                fitting.map(Vec::len).max().map(|len| at..at + len)
            };
            let blanks = " ".repeat(text.len()) + "é";
            let indexed = IndexedText::new(&blanks);
            let found: Vec<_> = dictionary.matches(&indexed, &tokens).map(|(bytes, _)| bytes).collect();
            prop_assert_eq!(found, (0..text.len()).filter_map(longest).collect::<Vec<_>>());
        }
    }
}

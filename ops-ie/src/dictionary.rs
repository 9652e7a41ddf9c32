//! Finds the names of a dictionary with one automaton: a trie whose edges are tokens. A token that starts no name
//! costs one look-up, however many names there are.

use std::ops::Range;

use freshet_plan::{Row, Text, Value};
use hashbrown::HashTable;

use crate::document::Token;
use crate::resource::{Entry, keep_smaller};
use crate::text::lower;
use crate::tokens;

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
    ignore_case: bool,
}

#[inline]
fn hash(parent: u32, token: &str) -> u64 {
    Row::stable_hash_of(token.as_bytes()) ^ u64::from(parent).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Dictionary {
    pub fn new(entries: Vec<Entry>, ignore_case: bool) -> Self {
        let room = 2 * entries.len();
        let (mut states, mut edges) = (Vec::<State>::with_capacity(room), HashTable::with_capacity(room));
        for Entry { key, value } in entries {
            let mut parent = ROOT;
            for token in tokens::by_rules(&key, 0..key.len()) {
                let token = if ignore_case { lower(&key[token]) } else { key[token].into() };
                let edge = edges.entry(
                    hash(parent, &token),
                    |at| states[*at as usize].is(parent, &token),
                    |at| hash(states[*at as usize].parent, &states[*at as usize].token),
                );
                let next = *edge.or_insert(states.len() as u32).get();
                if next as usize == states.len() {
                    states.push(State { parent, token: (*token).into(), entity: Value::Missing });
                }
                parent = next;
            }
            if let Some(last) = states.get_mut(parent as usize) {
                keep_smaller(
                    &mut last.entity,
                    value.filter(|it| it.as_str() != Some("")).unwrap_or(key.into()),
                );
            }
        }
        Dictionary { states, edges, ignore_case }
    }

    #[inline]
    fn next(&self, parent: u32, token: &str) -> Option<u32> {
        let token = if self.ignore_case { lower(token) } else { token.into() };
        self.edges.find(hash(parent, &token), |at| self.states[*at as usize].is(parent, &token)).copied()
    }

    /// For each token that starts a name, the bytes and the entity of the longest.
    pub fn matches<'a>(&'a self, tokens: &'a [Token]) -> impl Iterator<Item = (Range<usize>, Value)> {
        (0..tokens.len()).filter_map(move |first| {
            let (mut state, mut longest) = (ROOT, None);
            for token in &tokens[first..] {
                let Some(next) = self.next(state, token.word) else { break };
                let entity = &self.states[next as usize].entity;
                (state, longest) = (next, if entity.is_missing() { longest } else { Some((token, entity)) });
            }
            longest.map(|(last, entity)| (tokens[first].bytes.start..last.bytes.end, entity.clone()))
        })
    }
}

impl State {
    #[inline]
    fn is(&self, parent: u32, token: &str) -> bool {
        self.parent == parent && &*self.token == token
    }
}

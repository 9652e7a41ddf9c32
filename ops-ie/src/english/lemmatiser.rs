//! Finds lemmas: by the forms that the corpus has, then by irregular forms, then by suffix rules.

use std::collections::HashMap;

use super::table::{Key, Table, hash, key};
use super::tagger::TAGS;
use super::word::{folded, suffix};

/// The longest ending by which the edit of an unknown word is looked up.
pub const LONGEST_ENDING: usize = 5;

/// Each as its tag, its lemma and itself.
pub fn irregular_forms() -> impl Iterator<Item = [&'static str; 3]> {
    let lines = include_str!("irregular.txt").lines().map(|line| Vec::from_iter(line.split(' ')));
    lines.flat_map(|line| (2..line.len()).map(move |form| [line[0], line[1], line[form]]))
}

/// What a text stands for in the table. Forms and endings lead to an edit: a number of bytes to cut off, and then
/// the bytes to append.
#[derive(Clone, Copy)]
pub enum LemmaEntry {
    Form,
    Ending,
    Lemma,
}

impl LemmaEntry {
    pub fn key(self, text: &str, tag: usize) -> Key {
        key(self as usize, &[hash(text), tag as u64])
    }
}

pub struct Lemmatiser<'a> {
    table: Table<'a>,
    irregular: HashMap<(&'a str, &'a str), &'a str>,
}

impl<'a> Lemmatiser<'a> {
    pub fn new(table: Table<'a>) -> Self {
        let irregular = irregular_forms().map(|[tag, lemma, form]| ((tag, form), lemma)).collect();
        Lemmatiser { table, irregular }
    }

    pub fn lemma(&self, word: &str, tag: usize) -> String {
        let form = folded(word);
        let edited = |entry: LemmaEntry, text: &str| {
            let (cut, appended) = self.table.get(entry.key(text, tag))?.split_first()?;
            let kept = form.get(..form.len().checked_sub((*cut).into())?)?;
            Some(kept.to_owned() + std::str::from_utf8(appended).ok()?).filter(|it| !it.is_empty())
        };
        let is_known = |lemma: &String| self.table.get(LemmaEntry::Lemma.key(lemma, tag)).is_some();
        edited(LemmaEntry::Form, &form)
            .or_else(|| self.irregular.get(&(TAGS[tag], &form)).map(|lemma| (*lemma).to_owned()))
            .or_else(|| uninflected(&form, TAGS[tag]).find(is_known))
            .or_else(|| {
                (1..=LONGEST_ENDING).rev().find_map(|it| edited(LemmaEntry::Ending, suffix(&form, it)))
            })
            .unwrap_or(form)
    }
}

/// The form itself, and every word that it could be a regular inflection of.
pub fn uninflected<'a>(form: &'a str, tag: &str) -> impl Iterator<Item = String> + use<'a> {
    const PLURAL: [(&str, &str); 4] = [("s", ""), ("ies", "y"), ("es", ""), ("men", "man")];
    let rules: &[(&str, &str)] = match tag {
        "NOUN" => &PLURAL,
        "PROPN" => &PLURAL[..1],
        "VERB" => &[
            ("s", ""),
            ("ies", "y"),
            ("es", ""),
            ("ied", "y"),
            ("ed", "e"),
            ("ed", ""),
            ("ing", "e"),
            ("ing", ""),
        ],
        "ADJ" | "ADV" => &[("ier", "y"), ("iest", "y"), ("er", "e"), ("er", ""), ("est", "e"), ("est", "")],
        _ => &[],
    };
    let bases =
        rules.iter().filter_map(move |(ending, new)| Some((form.strip_suffix(ending)?, *ending, *new)));
    let candidates = bases.filter(|(base, ..)| base.len() > 1).flat_map(|(base, ending, new)| {
        let last = suffix(base, 1);
        let single =
            base.strip_suffix(last).filter(|it| new.is_empty() && ending != "s" && it.ends_with(last));
        [Some(format!("{base}{new}")), single.map(str::to_owned)]
    });
    std::iter::once(form.to_owned()).chain(candidates.flatten())
}

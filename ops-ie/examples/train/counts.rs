//! The tables that are counted and not learnt: the lexicon and the lemmas.

use std::collections::{BTreeMap, BTreeSet};

use crate::corpus::Sentence;
use crate::lemmatiser::{LONGEST_ENDING, LemmaEntry, irregular_forms, uninflected};
use crate::table::Key;
use crate::tagger::TAGS;
use crate::word::{Usage, folded, suffix};

/// The [`Usage`] of each word.
pub fn lexicon<'a>(sentences: impl Iterator<Item = &'a Sentence>) -> impl Iterator<Item = (Key, Vec<u8>)> {
    let mut counts = BTreeMap::<Key, ([u32; TAGS.len()], [u32; 2])>::new();
    for (at, word) in sentences.flat_map(|sentence| sentence.words.iter().enumerate()) {
        let (tags, cases) = counts.entry(Usage::key(&folded(&word.form))).or_default();
        tags[word.tag] += 1;
        cases[usize::from(word.form.starts_with(char::is_uppercase))] += u32::from(at > 0);
    }
    // No ending gives these away, so those that the corpus lacks count as seen once.
    for [tag, _, form] in irregular_forms() {
        counts.entry(Usage::key(form)).or_insert((TAGS.map(|it| u32::from(it == tag)), [1, 0]));
    }
    counts.into_iter().map(|(key, (tags, [lower, upper]))| {
        let total: u32 = tags.iter().sum();
        let often: u32 = (0..TAGS.len()).filter(|tag| 20 * tags[*tag] >= total).map(|tag| 1 << tag).sum();
        let usual = (0..TAGS.len()).max_by_key(|tag| tags[*tag]).unwrap_or(0);
        let capitalised = 1 + u8::from(4 * upper > lower) + u8::from(upper > 4 * lower);
        let [a, b, c, _] = often.to_le_bytes();
        (key, vec![a, b, c, usual as u8 + 1, capitalised])
    })
}

fn edit(form: &str, lemma: &str) -> Option<Vec<u8>> {
    let shared: usize =
        form.chars().zip(lemma.chars()).take_while(|(a, b)| a == b).map(|it| it.0.len_utf8()).sum();
    let edit = [&[u8::try_from(form.len() - shared).ok()?], &lemma.as_bytes()[shared..]].concat();
    (edit.len() <= u8::MAX.into()).then_some(edit)
}

/// The commonest edit of each form, that of each ending among the regular forms, and a mark for each lemma.
pub fn lemmas(sentences: &[Sentence]) -> impl Iterator<Item = (Key, Vec<u8>)> {
    let mut votes = BTreeMap::<Key, BTreeMap<Vec<u8>, u32>>::new();
    let mut vote =
        |key, edit: &[u8], count| *votes.entry(key).or_default().entry(edit.to_vec()).or_default() += count;
    let mut seen = BTreeSet::new();
    for word in sentences.iter().flat_map(|sentence| &sentence.words).filter(|word| word.lemma != "_") {
        let (form, lemma) = (folded(&word.form), folded(&word.lemma));
        let Some(edit) = edit(&form, &lemma) else { continue };
        vote(LemmaEntry::Form.key(&form, word.tag), &edit, 2);
        vote(LemmaEntry::Lemma.key(&lemma, word.tag), &[], 2);
        let is_regular = uninflected(&form, TAGS[word.tag]).any(|it| it == lemma);
        if is_regular && seen.insert((form.clone(), word.tag)) {
            let endings = (1..=LONGEST_ENDING).map(|length| suffix(&form, length));
            for ending in endings.filter(|it| it.len() >= edit[0].into() && it.len() < form.len()) {
                vote(LemmaEntry::Ending.key(ending, word.tag), &edit, 1);
            }
        }
    }
    // An ending needs two forms to vouch for it.
    votes.into_iter().filter_map(|(key, edits)| {
        let (edit, _) = edits.into_iter().filter(|it| it.1 >= 2).rev().max_by_key(|it| it.1)?;
        Some((key, edit))
    })
}

//! The stemmer of M. F. Porter, "An algorithm for suffix stripping" (1980), without its later amendments.

#[rustfmt::skip]
const STEP_2: [(&str, &str); 20] = [
    ("ational", "ate"), ("tional", "tion"), ("enci", "ence"), ("anci", "ance"), ("izer", "ize"), ("abli", "able"),
    ("alli", "al"), ("entli", "ent"), ("eli", "e"), ("ousli", "ous"), ("ization", "ize"), ("ation", "ate"),
    ("ator", "ate"), ("alism", "al"), ("iveness", "ive"), ("fulness", "ful"), ("ousness", "ous"), ("aliti", "al"),
    ("iviti", "ive"), ("biliti", "ble"),
];
const STEP_3: [(&str, &str); 7] = [
    ("icate", "ic"),
    ("ative", ""),
    ("alize", "al"),
    ("iciti", "ic"),
    ("ical", "ic"),
    ("ful", ""),
    ("ness", ""),
];
const STEP_4: [&str; 19] = [
    "al", "ance", "ence", "er", "ic", "able", "ible", "ant", "ement", "ment", "ent", "ion", "ou", "ism",
    "ate", "iti", "ous", "ive", "ize",
];

/// For each letter, whether it is a vowel. `y` is one after a consonant.
fn vowels(word: &str) -> impl Iterator<Item = bool> {
    word.chars().scan(true, |is_vowel, letter| {
        *is_vowel = matches!(letter, 'a' | 'e' | 'i' | 'o' | 'u') || (letter == 'y' && !*is_vowel);
        Some(*is_vowel)
    })
}

/// How often a consonant follows a vowel.
fn measure(word: &str) -> usize {
    vowels(word).zip(vowels(word).skip(1)).filter(|pair| *pair == (true, false)).count()
}

fn has_vowel(word: &str) -> bool {
    vowels(word).any(|is_vowel| is_vowel)
}

fn ends_in_short_syllable(word: &str) -> bool {
    Vec::from_iter(vowels(word)).ends_with(&[false, true, false]) && !word.ends_with(['w', 'x', 'y'])
}

fn ends_in_double_consonant(word: &str) -> bool {
    let mut letters = word.chars().rev();
    letters.next() == letters.next() && vowels(word).last() == Some(false)
}

/// Applies the first rule whose ending the word has, if what is left passes the test. Gives whether it did.
fn apply(word: &mut String, rules: &[(&str, &str)], test: impl Fn(&str, &str) -> bool) -> bool {
    let Some((ending, new)) = rules.iter().find(|rule| word.ends_with(rule.0)) else { return false };
    let kept = word.len() - ending.len();
    let passes = test(&word[..kept], ending);
    if passes {
        word.replace_range(kept.., new);
    }
    passes
}

/// The word must be in lower case.
pub fn stem(word: &str) -> String {
    let mut word = word.to_owned();
    apply(&mut word, &[("sses", "ss"), ("ies", "i"), ("ss", "ss"), ("s", "")], |_, _| true);
    if word.ends_with("eed") {
        apply(&mut word, &[("eed", "ee")], |stem, _| measure(stem) > 0);
    } else if apply(&mut word, &[("ed", ""), ("ing", "")], |stem, _| has_vowel(stem)) {
        if ends_in_double_consonant(&word) && !word.ends_with(['l', 's', 'z']) {
            word.pop();
        } else if ["at", "bl", "iz"].iter().any(|ending| word.ends_with(ending))
            || (measure(&word) == 1 && ends_in_short_syllable(&word))
        {
            word.push('e');
        }
    }
    apply(&mut word, &[("y", "i")], |stem, _| has_vowel(stem));
    apply(&mut word, &STEP_2, |stem, _| measure(stem) > 0);
    apply(&mut word, &STEP_3, |stem, _| measure(stem) > 0);
    apply(&mut word, &STEP_4.map(|ending| (ending, "")), |stem, ending| {
        measure(stem) > 1 && (ending != "ion" || stem.ends_with(['s', 't']))
    });
    apply(&mut word, &[("e", "")], |stem, _| measure(stem) > usize::from(ends_in_short_syllable(stem)));
    if word.ends_with("ll") && measure(&word) > 1 {
        word.pop();
    }
    word
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_step_applies() {
        let words = "classes flies is freed bleed sized hopping falling filing shy lazy generalizations oscillators \
            adoption onion cease rate controlling possibly éé yed";
        let stems = "class fli i freed bleed size hop fall file shy lazi gener oscil adopt onion ceas rate control \
            possibli éé yed";
        assert_eq!(Vec::from_iter(words.split(' ').map(super::stem)).join(" "), stems);
    }
}

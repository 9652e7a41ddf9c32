//! Cuts a sentence into tokens as English treebanks do: `don't` is `do` and `n't`, while `U.S.`, `10:30` and
//! addresses stay whole.

use std::ops::Range;

use super::word::folded;

const ABBREVIATIONS: &str = "adm al approx apr apt assn attn aug ave blvd bros capt cf cmdr co col corp dec dept dr \
    drs esp esq etc ext feb fig fri ft gen gov inc jan jr jul jun lt ltd maj messrs mr mrs ms mt nov oct pp pres prof \
    pvt rd rep rev sen sep sept sgt sr st tel thu thur thurs tue tues v vol vs";
/// A hyphen after one of these is inside a word.
const PREFIXES: &str = "a anti bi co counter cyber de e eco ex inter intra macro mega micro mid mini mis multi neo \
    non over pan post pre pro pseudo quasi re semi sub super trans tri ultra un vice";
const UNITS: &str = "am pm k m mm cm km kg g lb lbs oz ft mph gb mb min mins hr hrs yr yrs day days p a bn x";
const CLITICS: [&str; 7] = ["n't", "'s", "'m", "'d", "'ll", "'re", "'ve"];
/// Words that are two tokens, with a bar at the cut.
const FUSED: &str = "can|not gon|na wan|na got|ta out|ta a|lot do|nt does|nt did|nt ca|nt wo|nt is|nt are|nt was|nt \
    were|nt have|nt has|nt would|nt could|nt should|nt ai|nt i|m i|ve you|re they|re that|s what|s there|s";
const WHOLE: [&str; 14] =
    [":-)", ":-(", ";-)", ":-D", ":-P", ":)", ":(", ";)", ":D", ":P", "=)", "<3", "b/c", "w/o"];
const ENDINGS_OF_ADDRESSES: &str =
    "com org net edu gov io uk de htm html doc docx xls xlsx pdf txt jpg gif png ppt";

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether a full stop after the word belongs to it.
pub fn is_abbreviation(word: &str) -> bool {
    let is_short = |part: &str| (1..=2).contains(&part.len()) && part.chars().all(char::is_alphabetic);
    let is_initial = word.strip_prefix(char::is_uppercase) == Some("") && word != "I";
    is_initial || (word.contains('.') && word.split('.').all(is_short)) || lists(ABBREVIATIONS, word)
}

/// `is_word` tells the characters that words are made of.
pub fn tokens(sentence: &str, is_word: fn(char) -> bool) -> Vec<Range<usize>> {
    let (mut tokens, mut rest) = (Vec::new(), sentence.trim_start());
    while !rest.is_empty() {
        let start = sentence.len() - rest.len();
        let token = &rest[..token_length(rest, is_word)];
        let mut cuts = vec![token.len()];
        while let Some(cut) = last_cut(&token[..cuts[0]]).filter(|_| cuts.len() < 3) {
            cuts.insert(0, cut);
        }
        cuts.insert(0, 0);
        tokens.extend(cuts.windows(2).map(|cut| start + cut[0]..start + cut[1]));
        rest = rest[token.len()..].trim_start();
    }
    tokens
}

fn run(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.len() - text.trim_start_matches(test).len()
}

/// The length of the first token of a text that does not start with white space, clitics included.
fn token_length(text: &str, is_word: fn(char) -> bool) -> usize {
    let first = text.chars().next().unwrap_or(' ');
    let stands_alone =
        |token: &&str| text.strip_prefix(*token).is_some_and(|rest| !rest.starts_with(is_word));
    if let Some(token) = WHOLE.into_iter().chain(["w/", "'s", "’s"]).find(stands_alone) {
        return token.len();
    }
    if !is_word(first) {
        return match first {
            '.' | '!' | '?' => run(text, |it| matches!(it, '.' | '!' | '?')),
            '-' | '=' => run(text, |it| matches!(it, '-' | '=')),
            '*' | '_' | '+' | '~' | '#' | '$' | '<' | '>' | ',' | '/' | '\'' | '`' => {
                run(text, |it| it == first)
            }
            _ => first.len_utf8(),
        };
    }
    if let Some(length) = address_length(text, is_word) {
        return length;
    }
    let mut end = run(text, is_word);
    while let Some(joiner) = text[end..].chars().next() {
        let after = &text[end + joiner.len_utf8()..];
        let next = &after[..run(after, is_word)];
        if next.is_empty() || !joins(&text[..end], joiner, next, &after[next.len()..]) {
            break;
        }
        end += joiner.len_utf8() + next.len();
    }
    // The stop that ends the sentence is a token, and so is an ellipsis.
    let goes_on = |after: &str| !after.starts_with('.') && !after.trim_start().is_empty();
    end + usize::from(text[end..].strip_prefix('.').is_some_and(goes_on) && is_abbreviation(&text[..end]))
}

fn joins(before: &str, joiner: char, next: &str, rest: &str) -> bool {
    let is_digit = |it: char| it.is_ascii_digit();
    let between_digits = before.ends_with(is_digit) && next.starts_with(is_digit);
    match joiner {
        '\'' | '’' | '_' => true,
        '&' => before.len() <= 2 && next.len() <= 2,
        ',' => between_digits && run(next, is_digit) == 3,
        ':' => between_digits,
        '/' => between_digits,
        '.' => {
            between_digits || (next.len() == 1 && before.rsplit('.').next().is_some_and(|it| it.len() <= 2))
        }
        // A telephone number or a date, but not a range.
        '-' if between_digits => {
            let has_more = rest.strip_prefix('-').is_some_and(|it| it.starts_with(is_digit));
            has_more || before.contains('-') || (next.len() == 4 && before.len() != 4)
        }
        '-' => lists(PREFIXES, before),
        _ => false,
    }
}

/// The length of the URL, e-mail address or file name at the start of the text.
fn address_length(text: &str, is_word: fn(char) -> bool) -> Option<usize> {
    /// Looking no further keeps the time linear in a text without spaces.
    const LONGEST_NAME: usize = 256;
    let is_url = |start: &&str| text.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start));
    if ["http://", "https://", "ftp://", "mailto:", "www."].iter().any(is_url) {
        let url = &text[..run(text, |it| !it.is_whitespace() && !"<>\"“”[]".contains(it))];
        return Some(url.trim_end_matches(|it| !is_word(it) && !"/=".contains(it)).len());
    }
    let near = &text[..text.floor_char_boundary(LONGEST_NAME)];
    let name = &near[..run(near, |it| is_word(it) || "._-+@".contains(it))];
    let name = name.split("..").next()?.trim_end_matches(|it| !is_word(it));
    let has_ending = name.rsplit_once('.').is_some_and(|(_, ending)| lists(ENDINGS_OF_ADDRESSES, ending));
    (name.contains('@') || has_ending).then_some(name.len())
}

/// Where the last part of a contraction, or the unit of a number, starts.
fn last_cut(token: &str) -> Option<usize> {
    let lower = folded(token);
    let before =
        |tail: &str| token.char_indices().rev().nth(tail.len() - 1).map(|it| it.0).filter(|at| *at > 0);
    if let Some(clitic) = CLITICS.iter().find(|clitic| lower.ends_with(*clitic)) {
        return before(clitic);
    }
    let number = run(token, |it| it.is_ascii_digit() || ".,:".contains(it));
    if number > 0 {
        return lists(UNITS, &token[number..]).then_some(number);
    }
    let mut fused = FUSED.split(' ').filter_map(|word| word.split_once('|'));
    fused.find(|(head, tail)| lower.strip_prefix(head) == Some(tail)).and_then(|(_, tail)| before(tail))
}

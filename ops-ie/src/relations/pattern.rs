//! Regexes in which `{from}` and `{to}` match two given mentions.
//!
//! In the sentence, all of a mention but its first and last character gives way to a marker. Those two stay so that
//! `\b` sees what it saw before.

use freshet_ops_core::meteor::compile_regex;
use regex::Regex;

use super::Pair;

/// Unicode sets these aside for a program's own use.
const MARKERS: [char; 2] = ['\u{fdd0}', '\u{fdd1}'];
const PLACES: [(&str, &str); 2] = [("{from}", "freshet_from"), ("{to}", "freshet_to")];

pub struct Pattern(Regex);

impl Pattern {
    pub fn new(source: &str) -> Result<Pattern, String> {
        let mut regex = source.to_owned();
        for ((place, group), marker) in PLACES.into_iter().zip(MARKERS) {
            if source.matches(place).count() != 1 {
                return Err(format!("must hold `{place}` exactly once"));
            }
            regex = regex.replace(place, &format!("(?P<{group}>(?s:.{marker}.))"));
        }
        compile_regex(&regex, false).map(Pattern).map_err(|why| format!("is no valid regex: {why}"))
    }

    pub fn is_found_in(&self, marked: &str) -> bool {
        // A match must use both mentions, even if one stands in a part that can be left out.
        self.0.is_match(marked)
            && self.0.captures_iter(marked).any(|found| PLACES.iter().all(|it| found.name(it.1).is_some()))
    }
}

/// The pair's sentence, for [`Pattern::is_found_in`].
pub fn marked(text: &str, pair: &Pair) -> String {
    let mut mentions = [(pair.from, MARKERS[0]), (pair.to, MARKERS[1])];
    mentions.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
    let harmless = |it: char| if MARKERS.contains(&it) { char::REPLACEMENT_CHARACTER } else { it };
    let (mut marked, mut done) = (String::with_capacity(pair.sentence.len() + 16), pair.sentence.start);
    for (bytes, marker) in mentions {
        marked.extend(text[done..bytes.start].chars().map(harmless));
        let mention = || text[bytes.clone()].chars().map(harmless);
        marked.extend([mention().next().unwrap_or(' '), marker, mention().next_back().unwrap_or(' ')]);
        done = bytes.end;
    }
    marked.extend(text[done..pair.sentence.end].chars().map(harmless));
    marked
}

//! Labels for the anonymous nodes of Turtle, by their order in the text, in place of the parser's random ones.

use std::collections::{HashMap, HashSet};

const STEM: &str = "anon";

/// Every label of a blank node, up to its first sign, and whatever else looks like one.
fn labels(text: &str) -> impl Iterator<Item = &str> {
    let label = |at: usize| text[at + 2..].split(|it: char| !it.is_ascii_alphanumeric()).next();
    memchr::memmem::find_iter(text.as_bytes(), b"_:").filter_map(label)
}

/// The greatest number in labels of the text that look like ours.
pub fn last_written(text: &str) -> u64 {
    labels(text).filter_map(|label| label.strip_prefix(STEM)?.parse().ok()).max().unwrap_or(0)
}

pub struct Anonymous<'a> {
    written: HashSet<&'a str>,
    last: u128,
    ending: &'a str,
}

impl<'a> Anonymous<'a> {
    /// Numbers them from after `last`. The ending tells them from those of the file's other parts.
    pub fn of(text: &'a str, last: u64, ending: &'a str) -> Self {
        Anonymous { written: labels(text).collect(), last: last.into(), ending }
    }

    /// An anonymous node is known only within its statement.
    pub fn name(&mut self, statement: &mut [[String; 3]]) {
        let mut names = HashMap::new();
        for term in statement.as_flattened_mut() {
            if let Some(label) = term.strip_prefix("_:")
                && label.bytes().all(|byte| byte.is_ascii_hexdigit())
                && !self.written.contains(label)
            {
                *term = names.entry(std::mem::take(term)).or_insert_with(|| self.fresh()).clone();
            }
        }
    }

    fn fresh(&mut self) -> String {
        self.last += 1;
        format!("_:{STEM}{}{}", self.last, self.ending)
    }
}

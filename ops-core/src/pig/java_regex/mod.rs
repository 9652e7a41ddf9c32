//! Compiles Java's regular expressions. A pattern is parsed by Java's rules, and written again in terms whose meaning
//! depends on no flag.

mod classes;
mod properties;
mod reader;
mod rewrite;

use fancy_regex::{Regex, RegexBuilder};

/// The characters that end a line.
const LINE_ENDS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
/// Java sets no limit. This one takes seconds to reach, and so only ends a search that would hardly finish.
const MOST_BACKTRACKING: usize = 100_000_000;

/// A compiled pattern.
pub struct JavaRegex {
    /// For a text of one line, in which the anchors need not look around. That is far quicker.
    of_line: Regex,
    /// For any other text, if that makes a difference.
    of_lines: Option<Regex>,
}

impl JavaRegex {
    /// With `whole`, it matches only a text from its start to its end.
    pub fn new(pattern: &str, whole: bool) -> Result<JavaRegex, String> {
        let build = |rewritten: &str| {
            let pattern = if whole { format!(r"\A(?:{rewritten})\z") } else { rewritten.to_owned() };
            RegexBuilder::new(&pattern)
                .backtrack_limit(MOST_BACKTRACKING)
                // This lets a search say that `\G` is behind it, but slows the other anchors.
                .allow_input_assertion_overrides(rewritten.contains(r"\G"))
                .build()
                .map_err(|error| match error {
                    fancy_regex::Error::ParseError(_, cause) => cause.to_string(),
                    other => other.to_string(),
                })
        };
        let (of_line, of_lines) = (rewrite::rewritten(pattern, true)?, rewrite::rewritten(pattern, false)?);
        let of_lines = (of_lines != of_line).then(|| build(&of_lines)).transpose()?;
        Ok(JavaRegex { of_line: build(&of_line)?, of_lines })
    }

    /// The regex to run on this text.
    pub fn for_text(&self, text: &str) -> &Regex {
        self.of_lines
            .as_ref()
            .filter(|_| text.is_empty() || text.contains(LINE_ENDS))
            .unwrap_or(&self.of_line)
    }
}

#[cfg(test)]
mod tests {
    use super::JavaRegex;

    #[test]
    fn patterns_mean_what_they_do_in_java() {
        let cases = [
            (r"\w+", "a_1", "é"),
            (r"[\d-.]+", "1-.", "/"),
            (r"[^\s]\S", "ab", "a "),
            (r"\Qa.b\E+", "a.bb", "axb"),
            (r"(a)\1(?!b).", "aac", "aab"),
            (r"(a)\11", "aa1", "aa"),
            (r"\p{Alpha}\P{Digit}\p{IsLatin}", "abé", "éba"),
            (r"\<\h\0101", "< A", "<aA"),
            (r"[[:alpha:]]", ":", "b"),
            (r"a.(?s:.)", "ab\r", "a\rb"),
            (r"a|ab", "ab", "abc"),
            (r"[a\-z]", "-", "b"),
            (r"[\w-.]", "-", ","),
            (r"[+--]", ",", "."),
            (r"[a\&\&b\^\]\[]+", "a&^][", "c"),
            (r"[a~~b]+", "a~b", "c"),
            (r"[a-c&&[^b]]", "a", "b"),
            (r"[]a]", "]", "b"),
            ("(?x)[a b] c # d", "ac", " c"),
            (r"[\uD83D\uDE00-\uD83D\uDE4F]", "😀", "a"),
            (r"[^\uD800-\uDFFF]\uD83D\uDE00", "😀😀", "😀"),
            (r"\p{javaLowerCase}\p{InGreek}", "éλ", "Éλ"),
            (r"(?i)aé", "Aé", "aÉ"),
            (r"(?iu)[à-é]", "É", "e"),
            (r"(?U)\w\p{Alpha}", "éé", "é1"),
            (r"a$\s*", "a\r\n", "a\n\n"),
            (r"(?m)a$\s^b", "a\rb", "a b"),
            (r"(?d)a.", "a\r", "a\n"),
            (r"\X", "e\u{301}", "ee"),
        ];
        for (pattern, matching, other) in cases {
            let regex = JavaRegex::new(pattern, true).unwrap();
            let matches = |text: &str| regex.for_text(text).is_match(text).unwrap();
            assert!(matches(matching) && !matches(other), "{pattern}");
        }
        for pattern in ["a)(b", "[a", r"\y", "a\\", "a**", "a{", "[b-a]", "(?P<a>b)", r"\p{Latin}"] {
            assert!(JavaRegex::new(pattern, true).is_err(), "{pattern}");
        }
    }
}

//! Compiles Java's regular expressions, by rewriting what they spell or mean otherwise than Rust's.

use std::str::Chars;

use fancy_regex::Regex;

const LINE_ENDS: &str = r"\n\r\x{85}\x{2028}\x{2029}";
const POSIX_CLASSES: [&str; 13] = [
    "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank", "Cntrl",
    "XDigit", "Space",
];

/// With `whole`, it matches only a text from its start to its end.
pub fn compile(pattern: &str, whole: bool) -> Result<Regex, String> {
    let rewritten = rewrite(pattern)?;
    let build = |pattern: &str| {
        Regex::new(pattern).map_err(|error| match error {
            fancy_regex::Error::ParseError(_, cause) => cause.to_string(),
            other => other.to_string(),
        })
    };
    // By itself first: the wrapping would mend a pattern such as `a)(b`.
    let regex = build(&rewritten)?;
    if whole { build(&format!(r"\A(?:{rewritten})\z")) } else { Ok(regex) }
}

fn literal(character: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(character))
}

fn rewrite(pattern: &str) -> Result<String, String> {
    let (mut out, mut rest) = (String::new(), pattern.chars());
    let mut open_classes = 0;
    // For each open group, whether `.` matches line ends.
    let mut dot_all = vec![false];
    while let Some(character) = rest.next() {
        match character {
            '\\' => out += &escape(&mut rest)?,
            '[' => {
                open_classes += 1;
                out.push('[');
                for (sign, meaning) in [('^', "^"), (']', r"\]")] {
                    if let Some(after) = rest.as_str().strip_prefix(sign) {
                        out += meaning;
                        rest = after.chars();
                    }
                }
            }
            ']' if open_classes > 0 => {
                open_classes -= 1;
                out.push(']');
            }
            // In Rust, `[:` starts a named class, and `~~` and `--` are operations on sets.
            ':' if open_classes > 1 && out.ends_with('[') => out += "::",
            '~' if open_classes > 0 && out.ends_with('~') => {}
            '-' if open_classes > 0 && (out.ends_with(['-', ']']) || rest.as_str().starts_with('[')) => {
                out += &literal('-')
            }
            _ if open_classes > 0 => out.push(character),
            '(' => {
                let after = rest.as_str().strip_prefix('?').unwrap_or_default();
                let (flags, end) = after
                    .split_at(after.find(|it: char| !it.is_ascii_alphabetic() && it != '-').unwrap_or(0));
                if let Some(flag) = flags.chars().find(|flag| !"imsxu-".contains(*flag)) {
                    return Err(format!("the flag `{flag}` is not supported"));
                }
                let (on, off) = flags.split_once('-').unwrap_or((flags, ""));
                let within = (dot_all[dot_all.len() - 1] || on.contains('s')) && !off.contains('s');
                if !flags.is_empty() && end.starts_with(')') {
                    *dot_all.last_mut().expect("the pattern itself is open") = within;
                }
                dot_all.push(within);
                out.push('(');
            }
            ')' => {
                dot_all.truncate((dot_all.len() - 1).max(1));
                out.push(')');
            }
            '.' if !dot_all[dot_all.len() - 1] => out += &format!("[^{LINE_ENDS}]"),
            _ => out.push(character),
        }
    }
    Ok(out)
}

/// What the text after a backslash means.
fn escape(rest: &mut Chars) -> Result<String, String> {
    let letter = rest.next().ok_or("it ends in a backslash")?;
    let class = |members: &str| format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" });
    Ok(match letter {
        'w' | 'W' => class("0-9A-Za-z_"),
        'd' | 'D' => class("0-9"),
        's' | 'S' => class(r"\x20\t-\r"),
        'h' | 'H' => class(r"\x20\t\xA0\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}"),
        'v' | 'V' => class(&format!(r"\x0B\f{LINE_ENDS}")),
        'R' => format!(r"(?:\r\n|[\x0B\f{LINE_ENDS}])"),
        'Z' => format!(r"(?=(?:\r\n|[{LINE_ENDS}])?\z)"),
        'e' => literal('\u{1b}'),
        'c' => literal(
            rest.next()
                .filter(char::is_ascii)
                .map(|it| char::from(it as u8 ^ 64))
                .ok_or(r"`\c` needs a letter")?,
        ),
        'Q' => {
            let (quoted, after) = rest.as_str().split_once(r"\E").unwrap_or((rest.as_str(), ""));
            *rest = after.chars();
            quoted.chars().map(literal).collect()
        }
        '0' => {
            let digits = rest.as_str();
            let octal = |length| Some((u8::from_str_radix(digits.get(..length)?, 8).ok()?, length));
            let (code, length) = (1..=3).rev().find_map(octal).ok_or(r"`\0` needs octal digits")?;
            *rest = digits[length..].chars();
            literal(code.into())
        }
        'p' | 'P' => match rest.as_str().strip_prefix('{').and_then(|it| it.split_once('}')) {
            Some((name, _)) if name.starts_with("In") => {
                return Err(format!("the block `{name}` is not supported"));
            }
            Some((name, after)) => {
                *rest = after.chars();
                match POSIX_CLASSES.contains(&name) {
                    true => class(&format!("[:{}:]", name.to_lowercase())),
                    false => format!(r"\{letter}{{{}}}", name.strip_prefix("Is").unwrap_or(name)),
                }
            }
            None => format!(r"\{letter}"),
        },
        '1'..='9' | 'a' | 'f' | 'n' | 'r' | 't' | 'x' | 'u' | 'k' | 'b' | 'B' | 'A' | 'z' => {
            format!(r"\{letter}")
        }
        _ if letter.is_ascii_alphabetic() => return Err(format!(r"`\{letter}` is not supported")),
        _ => literal(letter),
    })
}

#[cfg(test)]
mod tests {
    use super::compile;

    #[test]
    fn patterns_mean_what_they_do_in_java() {
        let cases = [
            (r"\w+", "a_1", "é"),
            (r"[\d-.]+", "1-.", "/"),
            (r"[^\s]\S", "ab", "a "),
            (r"\Qa.b\E+", "a.bb", "axb"),
            (r"(a)\1(?!b).", "aac", "aab"),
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
        ];
        for (pattern, matching, other) in cases {
            let regex = compile(pattern, true).unwrap();
            assert!(regex.is_match(matching).unwrap() && !regex.is_match(other).unwrap(), "{pattern}");
        }
        for pattern in ["a)(b", "[a", r"\y", "(?U)a", "a\\"] {
            assert!(compile(pattern, true).is_err(), "{pattern}");
        }
    }
}

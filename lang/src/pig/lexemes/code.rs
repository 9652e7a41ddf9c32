//! Finds where code in another language starts and ends in a script.

use super::{line_length, quoted_length};

/// The length of the `<% %>`, the braces after `METEOR` or the R string that starts at the offset, if one does.
/// Code that is never closed takes all the rest.
pub fn code_length(text: &str, start: usize) -> Option<usize> {
    let (before, rest) = text.split_at(start);
    match rest.as_bytes() {
        [b'<', b'%', ..] => Some(rest[2..].find("%>").map_or(rest.len(), |end| end + 4)),
        [b'{', ..] => {
            without_last(without_last(before, "meteor")?, "=")?;
            Some(meteor_length(rest).unwrap_or(rest.len()))
        }
        [b'\'', ..] => {
            without_last(without_input(without_last(before, "using")?.trim_end())?, "rscript")?;
            quoted_length(rest)
        }
        _ => None,
    }
}

/// The text before its last token, if that is the given one.
pub fn without_last<'a>(text: &'a str, token: &str) -> Option<&'a str> {
    let text = text.trim_end();
    let (before, last) = text.split_at_checked(text.len().checked_sub(token.len())?)?;
    last.eq_ignore_ascii_case(token).then_some(before)
}

/// The text before the alias, the parameter or the operation in parentheses that it ends with.
pub fn without_input(text: &str) -> Option<&str> {
    if !text.ends_with(')') {
        return Some(text.trim_end_matches(|it: char| it.is_ascii_alphanumeric() || "_${}".contains(it)));
    }
    let mut depth = 0;
    let opening = text.bytes().rposition(|byte| {
        depth += i64::from(byte == b')') - i64::from(byte == b'(');
        depth == 0
    });
    Some(&text[..opening?])
}

/// Up to the matching brace, by Meteor's rules for strings and comments.
fn meteor_length(text: &str) -> Option<usize> {
    let (mut at, mut depth) = (0, 0);
    loop {
        let rest = &text[at..];
        let first = rest.chars().next()?;
        depth += i64::from(first == '{') - i64::from(first == '}');
        at += match first {
            '/' if rest.starts_with("//") => line_length(rest),
            '/' if rest.starts_with("/*") => rest[2..].find("*/")? + 4,
            '\'' | '"' => quoted_length(rest)?,
            '‘' | '’' => rest[first.len_utf8()..].find('’')? + 2 * first.len_utf8(),
            _ => first.len_utf8(),
        };
        if depth == 0 {
            return Some(at);
        }
    }
}

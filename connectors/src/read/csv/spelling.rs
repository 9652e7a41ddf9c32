//! Numbers as people spell them, and the marks that stand in for one.

use freshet_plan::json::scalar_of_text;

pub fn is_null_mark(text: &str) -> bool {
    matches!(text, "NA" | "N/A" | "NULL" | "\\N")
}

/// Whether it is a number under either convention.
pub fn is_number(text: &str) -> bool {
    [b'.', b','].into_iter().any(|point| respelled(text, point).is_some())
}

/// JSON's spelling of the number, if it is one with this decimal point. The other mark, or a space, may part its
/// thousands.
pub fn respelled(text: &str, point: u8) -> Option<String> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    if !digits.starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }
    let (whole, rest) = digits.split_at(digits.find([point.into(), 'e', 'E']).unwrap_or(digits.len()));
    let mut plain = String::from(&text[..text.len() - digits.len()]);
    match whole.chars().find(|it| !it.is_ascii_digit()) {
        None => plain += whole,
        Some(mark @ ('.' | ',' | ' ' | '\u{a0}' | '\u{202f}')) if !whole.starts_with('0') => {
            for (number, group) in whole.split(mark).enumerate() {
                let fits = group.len() == 3 || (number == 0 && group.len() < 3);
                plain += Some(group).filter(|_| fits && group.bytes().all(|it| it.is_ascii_digit()))?;
            }
        }
        Some(_) => return None,
    }
    match rest.strip_prefix(char::from(point)) {
        Some(fraction) => plain.extend([".", fraction]),
        None => plain += rest,
    }
    scalar_of_text(&plain).is_number().then_some(plain)
}

/// Whether a field that is text by JSON's grammar could still be something else. It rules most out at a glance.
#[inline(always)]
pub fn needs_a_closer_look(text: &str) -> bool {
    match *text.as_bytes() {
        [b' ', ..] | [.., b' '] => true,
        [b'N' | b'\\', ..] => is_null_mark(text),
        [b'-' | b'0'..=b'9', .., b'0'..=b'9'] => text.bytes().any(|byte| byte == b','),
        _ => false,
    }
}

/// Whether some column could make a number or null of this text, which is neither by JSON's grammar.
pub fn may_be_amended(text: &str) -> bool {
    if !needs_a_closer_look(text) {
        return false;
    }
    let bare = text.trim_matches(' ');
    let is_spaced_number = || bare.len() < text.len() && scalar_of_text(bare).is_number();
    bare.is_empty() || is_null_mark(bare) || is_spaced_number() || (bare.contains(',') && is_number(bare))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_convention_reads_only_its_own_numbers() {
        let cases = [
            ("1,5", None, Some("1.5")),
            ("-1.234,50", None, Some("-1234.50")),
            ("1\u{a0}234,5", None, Some("1234.5")),
            ("1,234.5", Some("1234.5"), None),
            ("1,234", Some("1234"), Some("1.234")),
            ("0,123", None, Some("0.123")),
            ("1234,567", None, Some("1234.567")),
            ("1,5E+03", None, Some("1.5E+03")),
            ("1,2,3", None, None),
            ("01,5", None, None),
            ("1,", None, None),
            ("01.06.2012", None, None),
            ("1.234 567,5", None, None),
        ];
        for (text, with_point, with_comma) in cases {
            assert_eq!(respelled(text, b'.').as_deref(), with_point, "{text}");
            assert_eq!(respelled(text, b',').as_deref(), with_comma, "{text}");
        }
    }
}

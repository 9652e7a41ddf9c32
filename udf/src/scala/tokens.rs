//! Scala's lexical rules.

use freshet_plan::{ScriptFault, Span, Value};

use super::{Result, Type, beyond_subset};

const OPERATOR_SIGNS: &str = "+-*/%<>=!&|^~:?#@\\";

#[derive(Clone)]
pub enum Kind {
    Word,
    /// Its text is read once its sign is known.
    Number,
    Text(String),
    Operator,
    Punctuation,
    End,
}

#[derive(Clone)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
    /// Whether a line break that can end a statement comes before it. None does within parentheses.
    pub starts_line: bool,
}

/// The tokens, of which the last is the end.
pub fn tokens(code: &Span) -> Result<Vec<Token>> {
    let text = code.text();
    let (mut tokens, mut open, mut at, mut broken) = (Vec::new(), Vec::new(), 0, false);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let here = |length: usize| code.part(at..at + length);
        let length_while = |test: fn(char) -> bool| rest.find(|it| !test(it)).unwrap_or(rest.len());
        let (kind, length) = match first {
            _ if first.is_whitespace() || first == '\u{feff}' => (None, first.len_utf8()),
            '/' if rest.starts_with("//") => (None, length_while(|it| it != '\n')),
            '/' if rest.starts_with("/*") => {
                let unclosed = || ScriptFault::new(&here(2), "the comment that starts with `/*` has no `*/`");
                (None, comment_length(rest).ok_or_else(unclosed)?)
            }
            '"' if text[..at].ends_with(is_letter) && tokens.last().is_some_and(is_interpolator) => {
                return Err(beyond_subset(&here(1), "string interpolation"));
            }
            '"' => string(&here(rest.len())).map(|(text, length)| (Some(Kind::Text(text)), length))?,
            '\'' => return Err(beyond_subset(&here(1), "a character literal")),
            _ if rest.strip_prefix('.').unwrap_or(rest).starts_with(|it: char| it.is_ascii_digit()) => {
                (Some(Kind::Number), number_length(rest))
            }
            _ if is_letter(first) => (Some(Kind::Word), length_while(is_letter)),
            _ if OPERATOR_SIGNS.contains(first) => {
                let signs = &rest[..length_while(|it| OPERATOR_SIGNS.contains(it))];
                let comment = ["//", "/*"].iter().filter_map(|it| signs.find(it)).min();
                (Some(Kind::Operator), comment.unwrap_or(signs.len()))
            }
            _ => (Some(Kind::Punctuation), first.len_utf8()),
        };
        if let Some(kind) = kind {
            let starts_line = std::mem::take(&mut broken) && open.last() != Some(&'(');
            tokens.push(Token { kind, span: here(length), starts_line });
            match first {
                '(' | '{' => open.push(first),
                ')' | '}' => drop(open.pop()),
                _ => {}
            }
        } else {
            broken |= rest[..length].contains(['\n', '\r']);
        }
        at += length;
    }
    tokens.push(Token { kind: Kind::End, span: code.part(at..at), starts_line: true });
    Ok(tokens)
}

fn is_letter(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

fn is_interpolator(token: &Token) -> bool {
    matches!(token.span.text(), "s" | "f" | "raw")
}

/// Comments nest.
fn comment_length(text: &str) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        let change = match text.as_bytes().get(at..at + 2)? {
            b"/*" => 1,
            b"*/" => -1,
            _ => 0,
        };
        depth += change;
        at += if change == 0 { 1 } else { 2 };
    }
    Some(at)
}

fn number_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while let Some(byte) = bytes.get(at) {
        let before_digit = bytes.get(at + 1).is_some_and(u8::is_ascii_digit);
        let in_exponent = text[..at].ends_with(['e', 'E']) && !text.starts_with("0x");
        match byte {
            b'.' if before_digit => {}
            b'+' | b'-' if before_digit && in_exponent => {}
            _ if byte.is_ascii_alphanumeric() || *byte == b'_' => {}
            _ => break,
        }
        at += 1;
    }
    at
}

pub fn number(span: &Span, negative: bool) -> Result<(Value, Type)> {
    let digits = span.text().replace('_', "").to_lowercase();
    let sign = if negative { -1 } else { 1 };
    let (whole, is_long) = digits.strip_suffix('l').map_or((&*digits, false), |it| (it, true));
    let real = || format!("{}{}", if negative { "-" } else { "" }, digits.trim_end_matches(['f', 'd']));
    let whole_type = if is_long { Type::Long } else { Type::Int };
    let number = if let Some(hex) = whole.strip_prefix("0x") {
        let bits = match is_long {
            true => u64::from_str_radix(hex, 16).map(|it| it.cast_signed().wrapping_mul(sign.into())),
            false => u32::from_str_radix(hex, 16).map(|it| it.cast_signed().wrapping_mul(sign).into()),
        };
        bits.ok().map(|it| (Value::Int(it), whole_type))
    } else if whole.bytes().all(|it| it.is_ascii_digit()) {
        let long = whole.parse::<i128>().ok().and_then(|it| i64::try_from(it * i128::from(sign)).ok());
        long.filter(|it| is_long || i32::try_from(*it).is_ok()).map(|it| (Value::Int(it), whole_type))
    } else if digits.ends_with('f') {
        real().parse().ok().filter(|it: &f32| it.is_finite()).map(|it| (Value::Float(it), Type::Float))
    } else {
        real().parse().ok().filter(|it: &f64| it.is_finite()).map(|it| (Value::double(it), Type::Double))
    };
    number.ok_or_else(|| {
        ScriptFault::new(span, format!("`{}` is no number, or too large for its type", span.text()))
            .with_help("a Long ends in `L`")
    })
}

/// The content and the length of the string that the code starts with.
fn string(code: &Span) -> Result<(String, usize)> {
    let unclosed = || ScriptFault::new(&code.part(0..1), "this string has no closing `\"`");
    if let Some(raw) = code.text().strip_prefix("\"\"\"") {
        let end = raw.find("\"\"\"").ok_or_else(unclosed)?;
        let end = raw.len() - raw[end..].trim_start_matches('"').len() - 3;
        return Ok((raw[..end].to_owned(), end + 6));
    }
    let (mut units, mut characters) = (Vec::new(), code.text().char_indices().skip(1));
    loop {
        match characters.next().filter(|it| it.1 != '\n').ok_or_else(unclosed)? {
            (at, '"') => return Ok((String::from_utf16_lossy(&units), at + 1)),
            (at, '\\') => {
                let unit = match characters.next().ok_or_else(unclosed)?.1 {
                    'u' => u16::from_str_radix(
                        &characters.by_ref().take(4).map(|it| it.1).collect::<String>(),
                        16,
                    )
                    .ok(),
                    letter => "btnfr\"'\\".find(letter).map(|it| b"\x08\t\n\x0c\r\"'\\"[it].into()),
                };
                let escape = code.part(at..at + 2);
                units.push(unit.ok_or_else(|| {
                    ScriptFault::new(&escape, format!("`{}` is no valid escape", escape.text()))
                        .with_help("write a backslash as `\\\\`")
                })?);
            }
            (_, plain) => units.extend_from_slice(plain.encode_utf16(&mut [0; 2])),
        }
    }
}

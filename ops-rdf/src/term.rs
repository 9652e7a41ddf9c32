//! Terms as text in N-Triples spelling. Each term has one spelling, so equal terms are equal strings.

use std::borrow::Cow;

use oxrdf::TermRef;
use oxrdf::vocab::{rdf, xsd};

/// The bytes that cannot stand between the brackets of an IRI.
pub static NOT_IN_IRI: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 128 {
        table[byte] =
            matches!(byte as u8, 0..=b' ' | b'<' | b'>' | b'"' | b'{' | b'}' | b'|' | b'^' | b'`' | b'\\');
        byte += 1;
    }
    table
};

pub fn iri(iri: &str) -> Result<String, String> {
    match iri.bytes().find(|&byte| NOT_IN_IRI[usize::from(byte)]) {
        Some(byte) => Err(format!("an IRI cannot hold {:?}; write it as %{byte:02X}", char::from(byte))),
        None => Ok(["<", iri, ">"].concat()),
    }
}

pub fn plain(value: &str) -> String {
    let mut text = String::with_capacity(value.len() + 2);
    text.push('"');
    for character in value.chars() {
        match character {
            '"' => text.push_str("\\\""),
            '\\' => text.push_str("\\\\"),
            '\n' => text.push_str("\\n"),
            '\r' => text.push_str("\\r"),
            '\t' => text.push_str("\\t"),
            _ => text.push(character),
        }
    }
    text + "\""
}

pub fn tagged(value: &str, language: &str) -> String {
    plain(value) + "@" + &language.to_ascii_lowercase()
}

pub fn typed(value: &str, datatype: &str) -> Result<String, String> {
    if datatype == rdf::LANG_STRING.as_str() {
        return Err("a literal of type rdf:langString needs a language tag".to_owned());
    }
    Ok(if datatype == xsd::STRING.as_str() { plain(value) } else { plain(value) + "^^" + &iri(datatype)? })
}

pub fn spelled(term: TermRef) -> Result<String, String> {
    match term {
        TermRef::NamedNode(node) => iri(node.as_str()),
        TermRef::BlankNode(node) => Ok(["_:", node.as_str()].concat()),
        TermRef::Literal(literal) => match literal.language() {
            Some(language) => Ok(tagged(literal.value(), language)),
            None => typed(literal.value(), literal.datatype().as_str()),
        },
    }
}

/// The text with the escapes of N-Triples decoded.
pub fn unescaped(text: &str) -> Result<Cow<'_, str>, String> {
    if !text.contains('\\') {
        return Ok(text.into());
    }
    let (mut decoded, mut rest) = (String::new(), text);
    while let Some((before, escape)) = rest.split_once('\\') {
        let coded = |digits: usize| {
            let hex = escape.get(1..=digits).filter(|hex| hex.bytes().all(|it| it.is_ascii_hexdigit()))?;
            Some((char::from_u32(u32::from_str_radix(hex, 16).ok()?)?, 1 + digits))
        };
        let meant = match escape.chars().next() {
            Some('t') => Some(('\t', 1)),
            Some('b') => Some(('\u{8}', 1)),
            Some('n') => Some(('\n', 1)),
            Some('r') => Some(('\r', 1)),
            Some('f') => Some(('\u{c}', 1)),
            Some(itself @ ('"' | '\'' | '\\')) => Some((itself, 1)),
            Some('u') => coded(4),
            Some('U') => coded(8),
            _ => None,
        };
        let shown = || escape.chars().take(5).take_while(char::is_ascii_alphanumeric).collect::<String>();
        let (character, length) = meant.ok_or_else(|| format!("`\\{}` is no escape", shown()))?;
        decoded.push_str(before);
        decoded.push(character);
        rest = &escape[length..];
    }
    Ok((decoded + rest).into())
}

/// The length of the string that starts the text, with the `quote` at both its ends.
pub fn quoted_length(text: &[u8], quote: &[u8]) -> Option<usize> {
    let mut at = quote.len();
    loop {
        at += memchr::memchr2(quote[0], b'\\', text.get(at..)?)?;
        if text[at..].starts_with(quote) {
            return Some(at + quote.len());
        }
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
}

/// The parts of a term, with their escapes.
pub enum TermParts<'a> {
    Iri(&'a str),
    Blank(&'a str),
    Literal { value: &'a str, language: Option<&'a str>, datatype: &'a str },
}

impl<'a> TermParts<'a> {
    /// None unless the text has the form of one term.
    pub fn of(text: &'a str) -> Option<Self> {
        let within_brackets =
            |text: &'a str| text.strip_prefix('<')?.strip_suffix('>').filter(|iri| !iri.contains('>'));
        if let Some(label) = text.strip_prefix("_:") {
            let is_part = |it: char| !it.is_ascii() || it.is_ascii_alphanumeric() || "_-.".contains(it);
            return (!label.is_empty() && label.chars().all(is_part)).then_some(TermParts::Blank(label));
        }
        if !text.starts_with('"') {
            return within_brackets(text).map(TermParts::Iri);
        }
        let (quoted, suffix) = text.split_at(quoted_length(text.as_bytes(), b"\"")?);
        let is_tag =
            |tag: &str| !tag.is_empty() && tag.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
        let (language, datatype) = match suffix.strip_prefix('@') {
            Some(tag) if is_tag(tag) => (Some(tag), rdf::LANG_STRING.as_str()),
            _ if suffix.is_empty() => (None, xsd::STRING.as_str()),
            _ => (None, within_brackets(suffix.strip_prefix("^^")?)?),
        };
        Some(TermParts::Literal { value: &quoted[1..quoted.len() - 1], language, datatype })
    }
}

//! Finds where the patterns and IRIs of the RDF extension start and end in a script.

use std::ops::Range;

use super::code::{without_input, without_last};
use super::{line_length, quoted_length};

/// The length of the braces of `BGP_FILTER` or the IRI of `PREFIX` that starts at the offset, if one does. Braces
/// that are never closed take all the rest.
pub fn rdf_length(text: &str, start: usize) -> Option<usize> {
    let (before, rest) = text.split_at(start);
    if rest.starts_with('<') {
        let before = without_last(before, ":")?
            .trim_end_matches(|it: char| it.is_alphanumeric() || "_-.".contains(it));
        return without_last(before, "prefix").and(iri_length(rest));
    }
    rest.strip_prefix('{')?;
    let before = without_comments(without_last(without_comments(before), "by")?);
    without_last(without_comments(without_input(before)?), "bgp_filter")?;
    let mut depth = 0;
    let closing = pieces(rest).map(|(piece, _)| piece).find(|piece| {
        depth += i64::from(&rest[piece.clone()] == "{") - i64::from(&rest[piece.clone()] == "}");
        depth == 0
    });
    Some(closing.map_or(rest.len(), |brace| brace.end))
}

/// The IRIs and comments of a pattern, to which parameters do not apply.
pub fn verbatim_parts(pattern: &str) -> impl Iterator<Item = Range<usize>> {
    pieces(pattern).filter(|(_, is_verbatim)| *is_verbatim).map(|(piece, _)| piece)
}

/// The text before the blanks and comments that it ends with.
fn without_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_end();
        let line = text.rfind('\n').unwrap_or(0);
        let block = text.strip_suffix("*/").and_then(|it| it.rfind("/*"));
        let is_outside_strings = |at: &usize| text[line..*at].matches('\'').count().is_multiple_of(2);
        let dashes = text[line..].match_indices("--").map(|(at, _)| line + at).find(is_outside_strings);
        let Some(start) = block.or(dashes) else { return text };
        text = &text[..start];
    }
}

fn iri_length(text: &str) -> Option<usize> {
    let end = text.strip_prefix('<')?.find(|it: char| it <= ' ' || "<>\"".contains(it))? + 1;
    text[end..].starts_with('>').then_some(end + 1)
}

/// A pattern by SPARQL's rules for strings and IRIs, each piece with whether it is an IRI or a comment.
fn pieces(text: &str) -> impl Iterator<Item = (Range<usize>, bool)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = &text[at..];
        let first = rest.chars().next()?;
        let long = ["\"\"\"", "'''"].into_iter().find(|quotes| rest.starts_with(quotes));
        let (length, is_verbatim) = match first {
            _ if first == '#' || rest.starts_with("--") => (line_length(rest), true),
            '/' if let Some(end) = rest.strip_prefix("/*").and_then(|it| it.find("*/")) => (end + 4, true),
            '<' if let Some(length) = iri_length(rest) => (length, true),
            _ if let Some(end) = long.and_then(|quotes| rest[3..].find(quotes)) => (end + 6, false),
            '"' | '\'' if let Some(length) = quoted_length(&rest[..line_length(rest)]) => {
                (length, first == '"' && iri_length(&rest[1..]) == Some(length - 2))
            }
            '\\' => (rest.chars().take(2).map(char::len_utf8).sum(), false),
            // The local part of a name may hold dashes.
            ':' => (
                rest.find(|it: char| !it.is_alphanumeric() && !":_-".contains(it)).unwrap_or(rest.len()),
                false,
            ),
            _ => (first.len_utf8(), false),
        };
        at += length;
        Some((at - length..at, is_verbatim))
    })
}

//! N-Triples and N-Quads. A line whose terms are spelled as ours are is only cut; `oxttl` parses any other.

use freshet_plan::records::BadRecord;
use freshet_plan::{RunError, Text};
use oxrdf::vocab::{rdf, xsd};
use oxrdf::{GraphName, Quad, Triple};
use oxttl::{NQuadsParser, NTriplesParser};

use super::statements::surrogate_escape;
use crate::term::{self, NOT_IN_IRI};

/// The terms of one line of N-Triples; none if it is blank or a comment. The error says what is wrong with it.
pub fn parse_line(line: &str) -> Result<Option<[Text; 3]>, String> {
    match cut(line, false) {
        Some(triple) => Ok(Some(triple.map(Text::from))),
        None => Ok(respell(line, false)?.map(|triple| triple.map(Text::from))),
    }
}

/// The name of a quad's graph is dropped.
pub(super) fn parse(
    text: &str,
    has_graphs: bool,
    emit: &mut impl FnMut([&str; 3]) -> Result<(), RunError>,
) -> Result<Vec<BadRecord>, RunError> {
    let (mut bad, mut start) = (Vec::new(), 0);
    for end in memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]) {
        let record = std::mem::replace(&mut start, end + 1)..end;
        let line = &text[record.clone()];
        if let Some(triple) = cut(line, has_graphs) {
            emit(triple)?;
        } else if !line.is_empty() {
            match respell(line, has_graphs) {
                Ok(triple) => triple.iter().try_for_each(|it| emit(it.each_ref().map(String::as_str)))?,
                Err(cause) => {
                    let cause = other_syntax(line).map_or(cause, str::to_owned);
                    bad.push(BadRecord { at: record.start, record, cause });
                }
            }
        }
    }
    Ok(bad)
}

fn other_syntax(line: &str) -> Option<&'static str> {
    let starts = |words: &[&str]| words.iter().any(|word| line.trim_start().starts_with(word));
    if starts(&["@prefix", "@base", "PREFIX ", "BASE "]) {
        Some("this is Turtle, which is read only from a file whose name ends in `.ttl`")
    } else if starts(&["<?xml", "<rdf:RDF", "<!DOCTYPE", "{", "["]) {
        Some("this is not N-Triples; convert RDF/XML, JSON-LD or the like to N-Triples or Turtle")
    } else {
        cut(line, true).map(|_| "this is a quad, which is read only from a file whose name ends in `.nq`")
    }
}

/// Only the lenient parsers take relative IRIs. What else they let through is checked here.
fn respell(line: &str, has_graphs: bool) -> Result<Option<[String; 3]>, String> {
    let quads: Result<Vec<Quad>, _> = if has_graphs {
        NQuadsParser::new().lenient().for_slice(line).collect()
    } else {
        let triples = NTriplesParser::new().lenient().for_slice(line);
        triples.map(|triple| triple.map(|it| it.in_graph(GraphName::DefaultGraph))).collect()
    };
    let mut quads = quads.map_err(|error| super::turtle::cause(&error))?;
    let Some(quad) = quads.pop() else { return Ok(None) };
    if !quads.is_empty() {
        return Err("there is more than one triple".to_owned());
    }
    if let Some((_, cause)) = surrogate_escape(line.as_bytes()) {
        return Err(cause.to_owned());
    }
    if let GraphName::NamedNode(name) = &quad.graph_name {
        term::iri(name.as_str())?;
    }
    super::turtle::spelled(&Triple::from(quad)).map(Some)
}

#[inline]
fn cut(line: &str, has_graphs: bool) -> Option<[&str; 3]> {
    let bytes = line.as_bytes();
    let subject = resource_end(bytes, 0)?;
    let second = after_blanks(bytes, subject);
    let predicate = iri_end(bytes, second)?;
    let third = after_blanks(bytes, predicate);
    let object = resource_end(bytes, third).or_else(|| literal_end(bytes, third))?;
    let mut dot = after_blanks(bytes, object);
    if has_graphs && let Some(graph) = iri_end(bytes, dot) {
        dot = after_blanks(bytes, graph);
    }
    (bytes.get(dot) == Some(&b'.') && after_blanks(bytes, dot + 1) == bytes.len())
        .then(|| [&line[..subject], &line[second..predicate], &line[third..object]])
}

#[inline]
fn after(bytes: &[u8], from: usize, is_skipped: impl Fn(u8) -> bool) -> usize {
    from + bytes[from..].iter().take_while(|&&byte| is_skipped(byte)).count()
}

#[inline]
fn after_blanks(bytes: &[u8], from: usize) -> usize {
    after(bytes, from, |byte| matches!(byte, b' ' | b'\t'))
}

#[inline]
fn iri_end(bytes: &[u8], from: usize) -> Option<usize> {
    let rest = bytes[from..].strip_prefix(b"<")?;
    let is_stop = |byte: &u8| NOT_IN_IRI[usize::from(*byte)];
    // One branch for eight bytes.
    let words = rest.as_chunks::<8>().0.iter();
    let passed = 8 * words.take_while(|word| !word.iter().fold(false, |any, it| any | is_stop(it))).count();
    let length = passed + rest[passed..].iter().position(is_stop)?;
    (rest[length] == b'>').then_some(from + length + 2)
}

#[inline]
fn resource_end(bytes: &[u8], from: usize) -> Option<usize> {
    match bytes[from..] {
        [b'_', b':', first, ..] if first != b'-' => {
            let end = after(bytes, from + 2, |it| it.is_ascii_alphanumeric() || matches!(it, b'_' | b'-'));
            (end > from + 2).then_some(end)
        }
        _ => iri_end(bytes, from),
    }
}

fn literal_end(bytes: &[u8], from: usize) -> Option<usize> {
    bytes[from..].strip_prefix(b"\"")?;
    let mut at = from + 1;
    loop {
        at = after(bytes, at, |byte| !matches!(byte, b'"' | b'\\' | b'\t' | b'\n' | b'\r'));
        match bytes[at..] {
            [b'\\', b'"' | b'\\' | b'n' | b'r' | b't', ..] => at += 2,
            [b'"', b'@', ..] => return tag_end(bytes, at + 2),
            [b'"', b'^', b'^', ..] => {
                let end = iri_end(bytes, at + 3)?;
                let is_datatype = |iri: &&str| iri.as_bytes() == &bytes[at + 4..end - 1];
                let implicit = [xsd::STRING.as_str(), rdf::LANG_STRING.as_str()];
                return (!implicit.iter().any(is_datatype)).then_some(end);
            }
            [b'"', ..] => return Some(at + 1),
            _ => return None,
        }
    }
}

fn tag_end(bytes: &[u8], from: usize) -> Option<usize> {
    let (mut start, mut end) = (from, after(bytes, from, |byte| byte.is_ascii_lowercase()));
    while end > start && bytes.get(end) == Some(&b'-') {
        start = end + 1;
        end = after(bytes, start, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    }
    (end > start).then_some(end)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const RESOURCE: &str = r#"<[a-c:/#é]{0,20}[ "\\]{0,1}[ab]?>|<[a-c:/]{0,20}>|_:[ab1_.-]{1,3}"#;
    const LITERAL: &str = r#""([ab .#<>é\t]|\\[tnrbu"\\]|\\u00e9){0,4}"(|@[a-bA1-]{1,5}|\^\^<a>|\^\^<http://www\.w3\.org/2001/XMLSchema#string>)"#;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_line_that_is_cut_reads_as_if_parsed(
            subject in RESOURCE,
            object in prop_oneof![RESOURCE, LITERAL],
            gap in "[ \t]{0,2}",
            end in prop_oneof!["\\. ?", "(<g>)?[ .]{0,2}"],
            has_graphs: bool,
        ) {
            let line = [&subject, "<p>", &object, &end].join(&gap);
            let parsed = respell(&line, has_graphs);
            if let Some(triple) = cut(&line, has_graphs) {
                prop_assert_eq!(&parsed, &Ok(Some(triple.map(str::to_owned))));
            }
            if let Ok(Some(triple)) = parsed {
                prop_assert_eq!(respell(&(triple.join(" ") + " ."), false), Ok(Some(triple)));
            }
        }
    }

    #[test]
    fn usual_lines_are_only_cut() {
        assert_eq!(cut(r#"_:b1 <p> "a\"b"@en-gb ."#, false), Some(["_:b1", "<p>", r#""a\"b"@en-gb"#]));
        assert_eq!(cut(r#"<s> <p> "007"^^<int> <g> ."#, true), Some(["<s>", "<p>", r#""007"^^<int>"#]));
    }
}

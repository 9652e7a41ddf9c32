//! From an endpoint's reply to rows of terms. Anything short of a whole answer is an error.

use freshet_plan::Value;
use sparesults::{QueryResultsFormat, QueryResultsParser, SliceQueryResultsParserOutput as Results};

use super::client::{Reply, is_html, last_words_of, words_of};
use super::mending;
use super::query::Shape;
use crate::read::{LabelSuffix, turtle};
use crate::term;

pub type Rows = Vec<Vec<Value>>;

/// The media types to ask for. CSV loses the kinds of terms, and neither it nor TSV shows that it is whole.
pub fn accepted(shape: &Shape) -> &'static str {
    match shape {
        Shape::Triples => "application/n-triples, text/turtle;q=0.9, text/plain;q=0.5",
        _ => "application/sparql-results+json, application/sparql-results+xml;q=0.8",
    }
}

pub fn rows(reply: &Reply, shape: &Shape, suffix: &LabelSuffix) -> Result<Rows, String> {
    let Reply { media_type, body } = reply;
    if media_type.contains("html") || is_html(body) {
        return Err(format!("answered with an HTML page: {}", words_of(body)));
    }
    let is = |ending: &str| media_type.ends_with(ending);
    let rows = match shape {
        Shape::Triples if ["triples", "turtle", "plain", "n3"].into_iter().any(is) => triples(body, suffix),
        Shape::Solutions(_) | Shape::Boolean if is("json") || is("xml") => results(
            body,
            if is("xml") { QueryResultsFormat::Xml } else { QueryResultsFormat::Json },
            shape,
            suffix,
        ),
        _ => {
            let media_type = words_of(media_type.as_bytes());
            return Err(format!("answered with {media_type}, which was not asked for: {}", words_of(body)));
        }
    };
    rows.map_err(|cause| {
        let cause = words_of(cause.as_bytes());
        format!("gave a truncated or malformed answer ({cause}), ending in: {}", last_words_of(body))
    })
}

fn triples(body: &[u8], suffix: &LabelSuffix) -> Result<Rows, String> {
    let (text, mut rows) = (str::from_utf8(body).map_err(|error| error.to_string())?, Vec::new());
    let mut emit = |triple: [&str; 3]| {
        rows.push(Vec::from(triple.map(|term| Value::from(&*suffix.added_to(term)))));
        Ok(())
    };
    let bad =
        turtle::parse(text.trim_start_matches('\u{feff}'), "", &mut emit).map_err(|error| error.message)?;
    bad.into_iter().next().map_or(Ok(rows), |bad| Err(bad.cause))
}

fn results(
    body: &[u8],
    format: QueryResultsFormat,
    shape: &Shape,
    suffix: &LabelSuffix,
) -> Result<Rows, String> {
    // The parsers stop at the last thing that they need, or at the end of the text.
    let body = &match format {
        QueryResultsFormat::Json => mending::json(body)?,
        _ if body.trim_ascii_end().ends_with(b"sparql>") => mending::xml(body)?,
        _ => return Err("it does not end with </sparql>".to_owned()),
    };
    let results =
        QueryResultsParser::from_format(format).for_slice(body).map_err(|error| error.to_string())?;
    match (results, shape) {
        (Results::Boolean(answer), Shape::Boolean) => Ok(vec![vec![answer.into()]]),
        (Results::Solutions(solutions), Shape::Solutions(names)) => {
            if let Some(other) =
                solutions.variables().iter().find(|it| !names.iter().any(|n| n == it.as_str()))
            {
                return Err(format!("it has {other}, which the query does not select"));
            }
            let row = |solution: sparesults::QuerySolution| {
                let value = |name: &String| match solution.get(name.as_str()) {
                    Some(term) => Ok(Value::from(&*suffix.added_to(&term::spelled(term.into())?))),
                    None => Ok(Value::Null),
                };
                names.iter().map(value).collect::<Result<_, String>>()
            };
            solutions.map(|solution| row(solution.map_err(|error| error.to_string())?)).collect()
        }
        _ => Err("it answers another kind of query".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(media_type: &str, text: String) -> Vec<Value> {
        let reply = Reply { media_type: media_type.to_owned(), body: text.into() };
        rows(&reply, &Shape::Solutions(vec!["x".to_owned()]), &LabelSuffix::default()).unwrap().concat()
    }

    fn terms_in_xml(elements: &[&str]) -> Vec<Value> {
        let results: String = elements
            .iter()
            .map(|it| format!("<result>\n <binding name='x'>{it}</binding></result>"))
            .collect();
        terms(
            "application/xml",
            format!("<sparql><head><variable name='x'/></head><results>{results}</results></sparql>"),
        )
    }

    #[test]
    fn literals_in_xml_keep_their_white_space() {
        let elements =
            ["<literal> a &amp; b\n</literal>", "<literal xml:lang='no'> </literal>", "<literal></literal>"];
        assert_eq!(terms_in_xml(&elements), ["\" a & b\\n\"", "\" \"@no", "\"\""].map(Value::from));
    }

    #[test]
    fn a_blank_node_may_have_any_label() {
        let expected = ["_:b1", "_:hex_6e3a2f31", "_:hex_6865785f"].map(Value::from);
        assert_eq!(
            terms_in_xml(&["<bnode>b1</bnode>", "<bnode>n:/1</bnode>", "<bnode>hex_</bnode>"]),
            expected
        );
        let bindings =
            ["b1", "n:/1", "hex_"].map(|label| format!(r#"{{"x":{{"type":"bnode","value":"{label}"}}}}"#));
        let json =
            format!(r#"{{"head":{{"vars":["x"]}},"results":{{"bindings":[{}]}}}}"#, bindings.join(","));
        assert_eq!(terms("application/json", json), expected);
    }

    #[test]
    fn no_start_of_an_answer_passes_for_the_whole() {
        let json =
            r#"{"head":{"vars":["x"]},"results":{"bindings":[{"x":{"type":"uri","value":"a:b"}},{}]}}"#;
        let xml = r#"<sparql xmlns="http://www.w3.org/2005/sparql-results#"><head><variable name="x"/></head><results><result><binding name="x"><uri>a:b</uri></binding></result><result></result></results></sparql>"#;
        for (media_type, text) in [("application/json", json), ("application/xml", xml)] {
            let read = |length: usize| {
                let reply = Reply { media_type: media_type.to_owned(), body: text[..length].into() };
                rows(&reply, &Shape::Solutions(vec!["x".to_owned()]), &LabelSuffix::default())
            };
            assert_eq!(read(text.len()), Ok(vec![vec!["<a:b>".into()], vec![Value::Null]]));
            (0..text.len()).for_each(|length| assert!(read(length).is_err(), "{}", &text[..length]));
        }
    }
}

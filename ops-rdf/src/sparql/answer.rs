//! From an endpoint's reply to rows of terms. Anything short of a whole answer is an error.

use std::borrow::Cow;
use std::collections::BTreeMap;

use freshet_plan::Value;
use oxrdf::vocab::rdf;

use super::client::{Reply, is_html, last_words_of, words_of};
use super::query::Shape;
use super::results::{self, Results, Solutions, Term};
use crate::pattern::tokens::tokens;
use crate::read::{LabelSuffix, turtle};

pub type Rows = Vec<Vec<Value>>;

/// The media types to ask for. CSV loses the kinds of terms, and neither it nor TSV shows that it is whole.
pub fn accepted(shape: &Shape) -> &'static str {
    match shape {
        Shape::Triples => "application/n-triples, text/turtle;q=0.9, text/plain;q=0.5",
        _ => "application/sparql-results+json, application/sparql-results+xml;q=0.8",
    }
}

pub fn rows(reply: &Reply, shape: &Shape, suffix: &LabelSuffix) -> Result<Rows, String> {
    let Reply { media_type, body, .. } = reply;
    if media_type.contains("html") || is_html(body) {
        return Err(format!("answered with an HTML page: {}", words_of(body)));
    }
    let is = |ending: &str| media_type.ends_with(ending);
    let text = || {
        str::from_utf8(body).map(|it| it.trim_start_matches('\u{feff}')).map_err(|error| error.to_string())
    };
    let rows = match shape {
        Shape::Triples if ["triples", "turtle", "plain", "n3"].into_iter().any(is) => {
            text().and_then(|text| triples(text, suffix))
        }
        Shape::Solutions(_) | Shape::Boolean if is("json") || is("xml") => {
            let parse = if is("xml") { results::of_xml } else { results::of_json };
            text().and_then(|text| solutions(parse(text).map_err(|error| error.to_string())?, shape, suffix))
        }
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

fn triples(text: &str, suffix: &LabelSuffix) -> Result<Rows, String> {
    let mut rows = Vec::new();
    let mut emit = |triple: [&str; 3]| {
        rows.push(Vec::from(triple.map(|term| Value::from(&*suffix.added_to(term)))));
        Ok(())
    };
    let bad = turtle::parse(&without_tagless_types(text), "", &mut emit).map_err(|error| error.message)?;
    bad.into_iter().next().map_or(Ok(rows), |bad| Err(bad.cause))
}

/// A literal that is given the type `rdf:langString` in place of a tag counts as plain text, as it does in results.
fn without_tagless_types(text: &str) -> Cow<'_, str> {
    if !text.contains("langString") {
        return text.into();
    }
    let (all, mut kept, mut done) = (tokens(text, false), String::new(), 0);
    for [sign, datatype] in all.array_windows() {
        if sign.is("^^") && ["rdf:langString", &rdf::LANG_STRING.to_string()].contains(&datatype.text) {
            kept += &text[done..sign.start];
            done = datatype.range().end;
        }
    }
    (kept + &text[done..]).into()
}

fn solutions(results: Results, shape: &Shape, suffix: &LabelSuffix) -> Result<Rows, String> {
    match (results.boolean, results.results, shape) {
        (Some(answer), _, Shape::Boolean) => Ok(vec![vec![answer.into()]]),
        (None, Some(Solutions { bindings }), Shape::Solutions(names)) => {
            let mut variables = results.head.vars.iter().chain(bindings.iter().flat_map(BTreeMap::keys));
            if let Some(other) = variables.find(|it| !names.contains(it)) {
                return Err(format!("it has ?{other}, which the query does not select"));
            }
            let value = |term: &Term| Ok(Value::from(&*suffix.added_to(&term.spelled()?)));
            let row = |solution: BTreeMap<_, _>| {
                names.iter().map(|name| solution.get(name).map_or(Ok(Value::Null), value)).collect()
            };
            bindings.into_iter().map(row).collect()
        }
        _ => Err("it answers another kind of query".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(media_type: &str, text: String) -> Vec<Value> {
        let reply = Reply { media_type: media_type.to_owned(), body: text.into(), ..Reply::default() };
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
    fn a_term_that_the_standard_forbids_becomes_the_nearest_valid_one() {
        let tagless = format!("<literal datatype='{}'>a</literal>", rdf::LANG_STRING.as_str());
        let elements = [
            &tagless,
            "<uri>#a b</uri>",
            "<literal xml:lang='en_US'><![CDATA[<]]></literal>",
            "<literal xml:lang=''/>",
        ];
        assert_eq!(terms_in_xml(&elements), ["\"a\"", "<#a%20b>", "\"<\"@en-us", "\"\""].map(Value::from));
        let graph = triples(&format!("<s> <p> \"a\"^^{} .", rdf::LANG_STRING), &LabelSuffix::default());
        assert_eq!(graph.unwrap()[0][2], "\"a\"".into());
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
                let reply = Reply {
                    media_type: media_type.to_owned(),
                    body: text[..length].into(),
                    ..Reply::default()
                };
                rows(&reply, &Shape::Solutions(vec!["x".to_owned()]), &LabelSuffix::default())
            };
            assert_eq!(read(text.len()), Ok(vec![vec!["<a:b>".into()], vec![Value::Null]]));
            (0..text.len()).for_each(|length| assert!(read(length).is_err(), "{}", &text[..length]));
        }
    }
}

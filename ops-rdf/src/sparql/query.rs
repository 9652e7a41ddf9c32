//! Completes the text of a query, and finds the shape of its answer.
//!
//! It goes by tokens and refuses little, because endpoints have prefixes and syntax of their own.

use std::collections::BTreeSet;
use std::ops::Range;

use spargebra::SparqlParser;
use spargebra::algebra::GraphPattern;

use crate::pattern::Prefixes;
use crate::pattern::tokens::{Kind, Token, tokens};
use crate::term;

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// With these variables.
    Solutions(Vec<String>),
    Triples,
    Boolean,
}

#[derive(Clone, Debug)]
pub struct Query {
    pub text: String,
    pub shape: Shape,
    /// Its own `LIMIT`, not that of a query within it.
    pub limit: Option<usize>,
}

impl Query {
    pub fn new(written: &str, prefixes: &Prefixes) -> Result<Query, String> {
        let all = tokens(written, false);
        let is_form = |token: &Token| token.kind == Kind::Word && !token.is("PREFIX") && !token.is("BASE");
        let (prologue, body) = all.split_at(all.iter().position(is_form).unwrap_or(all.len() - 1));
        let (declared, used) = (prefixes_in(prologue), prefixes_in(body));
        // On the first line, so that the endpoint's messages have the lines as written.
        let mut text = String::new();
        for (name, iri) in used.difference(&declared).filter_map(|name| prefixes.get_key_value(*name)) {
            text += &format!("PREFIX {name}: {} ", term::iri(iri)?);
        }
        let ends_template = |token: &Token| token.is("{") || token.is("WHERE") || token.is("FROM");
        match body.iter().position(ends_template).filter(|&end| end > 1 && body[0].is("CONSTRUCT")) {
            Some(end) => {
                let (start, end) = (body[1].start, body[end].start);
                text.extend([&written[..start], "{ ", &written[start..end], "} ", &written[end..]]);
            }
            None => text += written,
        }
        let shape = match body[0].text.to_ascii_uppercase().as_str() {
            "SELECT" => Shape::Solutions(selected(&body[1..], &text)?),
            "CONSTRUCT" | "DESCRIBE" => Shape::Triples,
            "ASK" => Shape::Boolean,
            _ => return Err("the query must be a SELECT, CONSTRUCT, DESCRIBE or ASK".to_owned()),
        };
        Ok(Query { limit: modifier(&text, "LIMIT").map(|it| it.1), text, shape })
    }

    /// The query for the one solution that follows its first `count`.
    pub fn one_after(&self, count: usize) -> String {
        let (mut text, mut skipped) = (self.text.clone(), count);
        for word in ["LIMIT", "OFFSET"] {
            if let Some((bytes, number)) = modifier(&text, word) {
                skipped = skipped.saturating_add(if word == "OFFSET" { number } else { 0 });
                text.replace_range(bytes, "");
            }
        }
        let end = outermost(&text).iter().find(|it| it.is("VALUES")).map_or(text.len(), |it| it.start);
        format!("{}\nLIMIT 1 OFFSET {skipped} {}", &text[..end], &text[end..])
    }
}

/// The tokens that are in no braces.
fn outermost(query: &str) -> Vec<Token<'_>> {
    let (mut all, mut depth) = (tokens(query, false), 0);
    all.retain(|token| {
        depth += i32::from(token.is("{")) - i32::from(token.is("}"));
        depth == 0
    });
    all
}

/// The bytes and the number of the query's `LIMIT` or `OFFSET`.
fn modifier(query: &str, word: &str) -> Option<(Range<usize>, usize)> {
    let all = outermost(query);
    let [keyword, number] = all.array_windows().find(|[keyword, _]| keyword.is(word))?;
    Some((keyword.start..number.range().end, number.text.parse().ok()?))
}

fn prefixes_in<'a>(tokens: &[Token<'a>]) -> BTreeSet<&'a str> {
    let names = tokens.iter().filter(|token| token.kind == Kind::Name);
    names.filter_map(|token| token.text.split(':').next()).collect()
}

/// The variables of a SELECT, from the tokens after that word. Those of `*` are in order of first appearance.
fn selected(tokens: &[Token], query: &str) -> Result<Vec<String>, String> {
    let (mut found, mut depth) = (Vec::new(), 0);
    for (place, token) in tokens.iter().enumerate() {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        match token.kind {
            Kind::Variable if depth == 0 || (place > 0 && tokens[place - 1].is("AS")) => found.push(token),
            _ if depth != 0 => {}
            _ if token.is("*") => {
                let in_scope = in_scope(query);
                let is_selected =
                    |it: &&Token| in_scope.as_ref().is_none_or(|all| all.contains(&it.text[1..]));
                found.extend(tokens.iter().filter(|it| it.kind == Kind::Variable).filter(is_selected));
                break;
            }
            _ if token.is("{") || token.is("WHERE") || token.is("FROM") => break,
            _ => {}
        }
    }
    let mut seen = BTreeSet::new();
    let names: Vec<_> = found.iter().map(|it| &it.text[1..]).filter(|it| seen.insert(*it)).collect();
    if names.is_empty() {
        return Err(
            "the query selects no variable; name what it computes, as in `(COUNT(*) AS ?n)`".to_owned()
        );
    }
    Ok(names.into_iter().map(str::to_owned).collect())
}

/// What `*` stands for, if the query is standard SPARQL.
fn in_scope(query: &str) -> Option<BTreeSet<String>> {
    /// The parser recurses, and goes back on what it has read.
    const MOST_BRACKETS: usize = 200;
    if query.matches(['(', '[', '{']).count() > MOST_BRACKETS {
        return None;
    }
    let parser = SparqlParser::new().with_base_iri("http://example.org/").ok()?;
    let spargebra::Query::Select { pattern, .. } = parser.parse_query(query).ok()? else { return None };
    let mut names = BTreeSet::new();
    GraphPattern::on_in_scope_variable(&pattern, |variable| _ = names.insert(variable.as_str().to_owned()));
    Some(names)
}

#[cfg(test)]
mod tests {
    use freshet_plan::Value;

    use super::*;
    use crate::pattern::prefixes;

    fn query(text: &str) -> Query {
        Query::new(text, &prefixes(&Value::Null)).unwrap()
    }

    #[test]
    fn only_known_prefixes_that_are_used_and_not_declared_are_added() {
        let written = "PREFIX dc: <x> ASK { ?s dc:a owl:b ; wdt:c 'foaf:d', <rdf:e> } # xsd:f";
        assert_eq!(query(written).text, format!("PREFIX owl: <http://www.w3.org/2002/07/owl#> {written}"));
    }

    #[test]
    fn a_bare_template_gets_braces() {
        assert_eq!(query("construct ?s <p> 'where' where {}").text, "construct { ?s <p> 'where' } where {}");
        for whole in ["CONSTRUCT { ?s ?p ?o } WHERE { ?s ?p ?o }", "CONSTRUCT WHERE { ?s ?p ?o }"] {
            assert_eq!(query(whole).text, whole);
        }
    }

    #[test]
    fn the_solution_after_an_answer_follows_its_offset() {
        let paged = query("SELECT ?s { { SELECT ?s {} LIMIT 9 } } OFFSET 5 LIMIT 70 VALUES ?s { 1 }");
        assert_eq!(paged.limit, Some(70));
        assert_eq!(
            paged.one_after(50),
            "SELECT ?s { { SELECT ?s {} LIMIT 9 } }   \nLIMIT 1 OFFSET 55 VALUES ?s { 1 }"
        );
    }

    #[test]
    fn variables_are_in_the_order_of_the_text() {
        let names = |text| if let Shape::Solutions(names) = query(text).shape { names } else { Vec::new() };
        assert_eq!(names("SELECT DISTINCT ?z (COUNT(*) * ?k AS ?n) $a { ?a ?b ?z }"), ["z", "n", "a"]);
        assert_eq!(names("SELECT * { ?z <p> ?a FILTER NOT EXISTS { ?a <q> ?hidden } }"), ["z", "a"]);
    }
}

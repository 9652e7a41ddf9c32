//! The package as Pig Latin uses it.
//!
//! A graph comes as three columns of terms, or as two: a key that is named after its place, and a bag of pairs.

use freshet_plan::table::{Request, Table, TableOperation};
use freshet_plan::{ScriptFault, Value};

use crate::graph::{self, Graph, PLACES};
use crate::sparql::Question;
use crate::{matching, pattern, read, sparql};

pub const OPERATIONS: [(&str, TableOperation); 5] =
    [("load", load), ("triples", triples), ("tuplify", tuplify), ("match", matches), ("query", query)];

fn text<'a>(request: &Request<'a>, position: usize) -> &'a str {
    request.arguments[position].as_str().expect("the front end passes a text here")
}

fn place(name: &str) -> usize {
    PLACES.iter().position(|place| *place == name).expect("the front end names a place")
}

fn graph(request: &Request) -> Graph {
    let Table { node, names } = &request.inputs[0];
    if node.width() == 2 { Graph::of_groups(node, place(&names[0])) } else { Graph::of_triples(node) }
}

/// Takes a location, and whether its blank nodes keep their labels.
fn load(request: &Request) -> Result<Table, ScriptFault> {
    let node = read::load(request.host, text(request, 0), request.arguments[1].holds(), request.span)?;
    Ok(Table { node, names: PLACES.map(str::to_owned).into() })
}

/// A graph's distinct triples.
fn triples(request: &Request) -> Result<Table, ScriptFault> {
    Ok(Table { node: graph(request).triples.distinct(), names: PLACES.map(str::to_owned).into() })
}

/// Takes the name of a place. Names the key and then the two parts of a pair.
fn tuplify(request: &Request) -> Result<Table, ScriptFault> {
    let on = place(text(request, 0));
    let names = [on].into_iter().chain(graph::other_places(on)).map(|it| PLACES[it].to_owned());
    Ok(Table { node: graph::tuplify(&graph(request).triples, on), names: names.collect() })
}

/// Takes a pattern and an object of prefixes.
fn matches(request: &Request) -> Result<Table, ScriptFault> {
    let wanted = pattern::parse(text(request, 0), pattern::prefixes(&request.arguments[1]), request.locate)?;
    let node = matching::solve(request.host, &graph(request), &wanted, request.span)?;
    Ok(Table { node, names: wanted.variables })
}

/// Takes a query, a URL, an object of prefixes, whether blank nodes keep their labels, and seconds or null.
fn query(request: &Request) -> Result<Table, ScriptFault> {
    let question = Question {
        client: request.host.http(),
        query: text(request, 0),
        url: text(request, 1),
        prefixes: pattern::prefixes(&request.arguments[2]),
        keeps_labels: request.arguments[3].holds(),
        timeout_seconds: if let Value::Double(seconds, _) = request.arguments[4] {
            Some(seconds)
        } else {
            None
        },
    };
    sparql::load(&question, request.span).map_err(|message| ScriptFault::new(request.span, message))
}

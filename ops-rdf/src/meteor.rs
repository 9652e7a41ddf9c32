//! The package as Meteor uses it: operators on records.

use std::ops::Range;

use freshet_plan::format::FormatSpec;
use freshet_plan::operator::{Application, Context, DataSet, Expansion, Form, Operator, Property};
use freshet_plan::types::FieldType;
use freshet_plan::{Expr, Fault, Function, Member, Node, Outcome, Output, ScriptFault, Span, Value};

use crate::graph::{self, Graph, PLACES};
use crate::pattern::{self, Prefixes};
use crate::sparql::Question;
use crate::{functions, matching, read, sparql, term};

/// The first file or answer that a script names keeps the labels of its blank nodes.
const LABELS: &str = "blank node labels";
const PAIRS: &str = "stmts";

pub fn operators() -> Vec<Operator> {
    let (optional, required) = (Property::expression, |name| Property::expression(name).required());
    vec![
        Operator::new("read rdf", "The distinct triples of N-Triples, Turtle or N-Quads", read_rdf)
            .inputs(0..=0)
            .with([required("from")]),
        Operator::new("write rdf", "Replaces a file by triples, as N-Triples", write_rdf)
            .outputs(0)
            .with([required("to")]),
        Operator::new("read sparql", "The answer of a SPARQL endpoint to a query", read_sparql)
            .inputs(0..=0)
            .with([required("from"), required("query"), optional("prefixes"), optional("timeout")]),
        Operator::new("match triples", "The solutions of a graph pattern", match_triples)
            .with([required("pattern"), optional("prefixes")]),
        Operator::new("tuplify", "Triples grouped on subject, predicate or object", tuplify)
            .with([required("on")]),
    ]
}

fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Expr)>) -> Expr {
    Expr::Object(fields.into_iter().map(|(name, value)| Member::Named(name.into(), value)).collect())
}

/// Every term is a string, wherever the triples come from.
fn term(value: Expr) -> Expr {
    freshet_plan::builtins::typed(value, FieldType::Text)
}

fn records(rows: &Node, names: &[impl AsRef<str>]) -> Node {
    rows.project(vec![object(names.iter().map(AsRef::as_ref).zip(rows.columns().into_iter().map(term)))])
}

fn grouped_records(groups: &Node, on: usize) -> Node {
    let names = graph::other_places(on).map(|place| PLACES[place]);
    let pairs = Expr::Column(1)
        .each(|pair| object(names.into_iter().zip([0, 1].map(|it| term(pair.clone().index(it))))));
    groups.project(vec![object([(PLACES[on], term(Expr::Column(0))), (PAIRS, pairs)])])
}

/// Records that this package has just made are not taken apart again.
fn graph_of(data: &DataSet, span: &Span) -> Graph {
    let is_data = |node: Node| node.fingerprint() == data.node.fingerprint();
    match data.node.inputs() {
        [rows] if rows.width() == 3 && is_data(records(rows, &PLACES)) => Graph::of_triples(rows),
        [rows]
            if rows.width() == 2
                && let Some(on) = (0..3).find(|&on| is_data(grouped_records(rows, on))) =>
        {
            Graph::of_groups(rows, on)
        }
        _ => {
            let split = Function::new("triples_of_record", 1..=1, "The triples in a record", text_triples);
            let triples = data.node.project(vec![Expr::Call(split, Expr::columns([0]), span.clone())]);
            Graph::of_triples(&triples.unnest(0, false).project(terms(&Expr::Column(0))))
        }
    }
}

fn terms(triple: &Expr) -> Vec<Expr> {
    (0..3).map(|place| triple.clone().index(place)).collect()
}

/// A record's one triple, or one for each of its `stmts`.
fn triples_in(record: &Value) -> impl Iterator<Item = Value> {
    let pairs = record.field(&PAIRS.into()).as_array().unwrap_or(std::slice::from_ref(record));
    pairs.iter().map(move |pair| {
        let term = |name: &str| match pair.field(&name.into()) {
            Value::Missing => record.field(&name.into()).clone(),
            term => term.clone(),
        };
        Value::tuple(PLACES.map(term))
    })
}

fn text_triples(arguments: &[&Value]) -> Outcome {
    let is_text = |triple: &Value| (0..3).all(|place| triple.element(place).as_str().is_some());
    let (good, bad): (Vec<_>, Vec<_>) = triples_in(arguments[0]).partition(is_text);
    if bad.is_empty() {
        return Ok(Value::array(good));
    }
    let fault = Fault::new("a record without strings for `subject`, `predicate` and `object` is no triple");
    Err(fault.with_example(arguments[0]).with_result(Value::array(good)))
}

fn prefixes(context: &mut dyn Context, application: &Application) -> Result<Prefixes, ScriptFault> {
    let Some(syntax) = application.settings.get("prefixes") else {
        return Ok(pattern::prefixes(&Value::Null));
    };
    let declared = context.constant(syntax)?;
    let is_iri = |iri: &Value| iri.as_str().is_some_and(|iri| term::iri(iri).is_ok());
    match &declared {
        Value::Object(fields) if fields.iter().all(|(_, iri)| is_iri(iri)) => {
            Ok(pattern::prefixes(&declared))
        }
        _ => Err(syntax.expected("IRIs without brackets, as in `{ex: 'http://example.org/'}`")),
    }
}

fn read_rdf(context: &mut dyn Context, application: &Application) -> Expansion {
    let location = context.text(application.settings.required("from"))?;
    let keeps_labels = context.is_first(LABELS, &location);
    let triples = read::load(context.host(), &location, keeps_labels, &application.span)?;
    Ok(vec![DataSet::new(records(&triples, &PLACES))])
}

fn write_rdf(context: &mut dyn Context, application: &Application) -> Expansion {
    let (to, span, data) =
        (application.settings.required("to"), &application.span, &application.inputs[0].data);
    let path = context.text(to)?;
    let sink = context.host().sink(Some(&path), FormatSpec::named("lines"));
    let sink = sink.map_err(|message| ScriptFault::new(&to.span, message))?;
    let split = Function::new("all_triples_of_record", 1..=1, "The triples in a record", |arguments| {
        Ok(Value::array(triples_in(arguments[0])))
    });
    let triples = Expr::call(&split, Expr::columns([0]), span)?;
    let line = Expr::call(&functions::statement(), terms(&Expr::Column(0)), span)?;
    let node = data.node.project([vec![triples], data.hidden_columns()].concat()).unnest(0, false);
    let node = node.project([vec![line], data.hidden_columns()].concat());
    let order = data.order.clone();
    context.write(Output::new(node, 1, order, sink, span.clone()))?;
    Ok(Vec::new())
}

fn read_sparql(context: &mut dyn Context, application: &Application) -> Expansion {
    let Application { settings, span, .. } = application;
    let (url, query) = (context.text(settings.required("from"))?, context.text(settings.required("query"))?);
    let seconds = settings.get("timeout").map(|syntax| match context.constant(syntax)? {
        Value::Int(seconds) => Ok(seconds as f64),
        Value::Double(seconds, _) => Ok(seconds),
        _ => Err(syntax.expected("a number of seconds")),
    });
    let question = Question {
        client: context.host().http(),
        url: &url,
        query: &query,
        timeout_seconds: seconds.transpose()?,
        prefixes: prefixes(context, application)?,
        keeps_labels: context.is_first(LABELS, &[&*url, &query].join(" ")),
    };
    let table = sparql::load(&question, span).map_err(|message| ScriptFault::new(span, message))?;
    Ok(vec![DataSet::new(if table.names.is_empty() {
        table.node
    } else {
        records(&table.node, &table.names)
    })])
}

fn match_triples(context: &mut dyn Context, application: &Application) -> Expansion {
    let (syntax, span) = (application.settings.required("pattern"), &application.span);
    let text = context.text(syntax)?;
    let start = syntax.span.text().find(&text);
    let locate = |part: Range<usize>| {
        start.map_or(syntax.span.clone(), |start| syntax.span.part(start + part.start..start + part.end))
    };
    let wanted = pattern::parse(&text, prefixes(context, application)?, &locate)?;
    let rows = matching::solve(context.host(), &graph_of(&application.inputs[0].data, span), &wanted, span)?;
    Ok(vec![DataSet::new(records(&rows, &wanted.variables))])
}

fn tuplify(_: &mut dyn Context, application: &Application) -> Expansion {
    let syntax = application.settings.required("on");
    let name = match &syntax.form {
        Form::Name(name) => name.as_str(),
        Form::Literal(Value::Text(name)) => name,
        _ => syntax.span.text().rsplit('.').next().unwrap_or_default(),
    };
    let on = PLACES.iter().position(|place| *place == name);
    let on =
        on.ok_or_else(|| syntax.expected("`subject`, `predicate` or `object`").suggesting(name, PLACES))?;
    let triples = graph_of(&application.inputs[0].data, &application.span).triples;
    Ok(vec![DataSet::new(grouped_records(&graph::tuplify(&triples, on), on))])
}

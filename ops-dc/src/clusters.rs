//! The operators on records that match directly or through others: `cluster records`, `remove duplicates` and
//! `cluster transitively`.

use freshet_plan::operator::{Application, Context, DataSet, Expansion, Meaning, Operator, Property, Scope};
use freshet_plan::{Expr, Fault, Grouped, Node, Value, builtins};

use crate::fusion::{self, Fusion};
use crate::matching::records::{INPUT, RECORD, WIDTH, has_id};
use crate::matching::{self, Graph};
use crate::steps::{call, step};

pub fn operators() -> Vec<Operator> {
    vec![
        Operator::new("cluster records", "The clusters of matching records", cluster_records)
            .inputs(1..)
            .with(matching::properties())
            .with([Property::expression("into")]),
        Operator::new(
            "remove duplicates",
            "One record for each cluster of matching records",
            remove_duplicates,
        )
        .with(matching::properties())
        .with(fusion::properties()),
        Operator::new(
            "cluster transitively",
            "The clusters of values that pairs connect",
            cluster_transitively,
        ),
    ]
}

/// The sorted array of `member` for each cluster with a match, and `member` for each record without one.
fn clusters(Graph { records, edges, .. }: Graph, member: Expr) -> (Node, Node) {
    let node = Node::join(&[records.clone(), edges.components()], has_id(0));
    // An id has at most one label.
    let unmatched = records.project(vec![member.clone()]).without(&node.project(vec![member.clone()]));
    let matched = Node::group(vec![Grouped { node, keys: vec![Expr::Column(WIDTH + 1)], item: member }]);
    (matched.project(vec![Expr::Column(1)]), unmatched)
}

fn as_arrays((matched, unmatched): (Node, Node)) -> Node {
    Node::concat(vec![matched, unmatched.project(vec![Expr::Array(vec![Expr::Column(0)])])])
}

fn cluster_records(context: &mut dyn Context, application: &Application) -> Expansion {
    let graph = Graph::of(context, application, false)?;
    let Some(into) = application.settings.get("into") else {
        return Ok(vec![DataSet::new(as_arrays(clusters(graph, Expr::Column(RECORD))))]);
    };
    let clusters = as_arrays(clusters(graph, Expr::Tuple(Expr::columns([INPUT, RECORD]))));
    let of_input = |input: usize| {
        Expr::Column(0)
            .keep(|it| builtins::equal(it.index(0), Expr::constant(input as i64)))
            .each(|it| it.index(1))
    };
    let members = clusters.project((0..application.inputs.len()).map(of_input).collect());
    let scope =
        application.inputs.iter().zip(members.columns()).fold(Scope::default(), |scope, (input, bag)| {
            scope.input(input, Meaning::Group { bag, keys: Vec::new() })
        });
    Ok(vec![DataSet::from_rows(&members, context.resolve(into, &scope)?)])
}

fn remove_duplicates(context: &mut dyn Context, application: &Application) -> Expansion {
    let (matched, unmatched) = clusters(Graph::of(context, application, false)?, Expr::Column(RECORD));
    let (scope, span) = (Scope::of(&application.inputs[0]), &application.span);
    let fusion = Fusion::resolve(context, &application.settings, &scope, span)?.or_most_complete();
    Ok(vec![DataSet::new(if fusion.keeps_members_whole() {
        Node::concat(vec![fusion.apply(context, &matched)?, unmatched])
    } else {
        fusion.apply(context, &as_arrays((matched, unmatched)))?
    })])
}

fn cluster_transitively(_: &mut dyn Context, application: &Application) -> Expansion {
    let checked = step("as_pair", |it| match it[0] {
        Value::Array(ends) if ends.len() == 2 => Ok(it[0].clone()),
        other => Err(Fault::new("`cluster transitively` needs arrays of two values").with_example(other)),
    });
    let pair = Expr::Column(0);
    let pairs =
        application.inputs[0].data.node.project(vec![call(checked, [pair.clone()], &application.span)]);
    let pairs = pairs.filter(builtins::not_null(pair.clone()));
    let id = |value| builtins::identity(vec![builtins::canonical(value)]);
    let labels = pairs.project(vec![id(pair.clone().index(0)), id(pair.index(1))]).components();
    let values = pairs.unnest(0, false).distinct();
    let node = Node::join(&[values, labels], builtins::equal(id(Expr::Column(0)), Expr::Column(1)));
    let clusters = Node::group(vec![Grouped { node, keys: vec![Expr::Column(2)], item: Expr::Column(0) }]);
    Ok(vec![DataSet::new(clusters.project(vec![Expr::Column(1)]))])
}

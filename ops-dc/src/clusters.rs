//! The operators on records that match directly or through others: `cluster records`, `remove duplicates` and
//! `cluster transitively`.

use freshet_plan::operator::{Application, Context, DataSet, Expansion, Meaning, Operator, Property, Scope};
use freshet_plan::types::Gives;
use freshet_plan::{Expr, Fault, Grouped, Node, Span, Value, builtins};

use crate::fusion::{self, Fusion};
use crate::graph::{self, Graph};
use crate::matching::records::{INPUT, RECORD, WIDTH, has_id};
use crate::steps::{call, checking_step};
use crate::verdicts::{Verdicts, carried};

pub fn operators() -> Vec<Operator> {
    vec![
        Operator::new("cluster records", "The clusters of matching records", cluster_records)
            .inputs(1..)
            .with(graph::properties())
            .with([Property::expression("into")]),
        Operator::new(
            "remove duplicates",
            "One record for each cluster of matching records",
            remove_duplicates,
        )
        .with(graph::properties())
        .with(fusion::properties()),
        Operator::new(
            "cluster transitively",
            "The clusters of values that pairs connect",
            cluster_transitively,
        )
        .with(carried::properties()),
    ]
}

/// The sorted array of `member` for each cluster with a match, and `member` for each record without one.
fn clusters(Graph { records, edges, verdicts, .. }: Graph, member: Expr, span: &Span) -> (Node, Node) {
    let node = Node::join(&[records.clone(), labels(&edges, verdicts, span)], has_id(0));
    // An id has at most one label.
    let unmatched = records.project(vec![member.clone()]).without(&node.project(vec![member.clone()]));
    let matched = Node::group(vec![Grouped { node, keys: vec![Expr::Column(WIDTH + 1)], item: member }]);
    (matched.project(vec![Expr::Column(1)]), unmatched)
}

fn labels(edges: &Node, verdicts: Option<Verdicts>, span: &Span) -> Node {
    verdicts.map_or_else(|| edges.components(), |verdicts| verdicts.components(edges, span))
}

fn as_arrays((matched, unmatched): (Node, Node)) -> Node {
    Node::concat(vec![matched, unmatched.project(vec![Expr::Array(vec![Expr::Column(0)])])])
}

fn cluster_records(context: &mut dyn Context, application: &Application) -> Expansion {
    let (graph, span) = (Graph::of(context, application, false)?, &application.span);
    let Some(into) = application.settings.get("into") else {
        return Ok(vec![DataSet::new(as_arrays(clusters(graph, Expr::Column(RECORD), span)))]);
    };
    let clusters = as_arrays(clusters(graph, Expr::Tuple(Expr::columns([INPUT, RECORD])), span));
    let of_input = |input: usize| {
        Expr::Column(0).keep(|it| builtins::equal(it.index(0), Expr::constant(input as i64))).each(|it| {
            builtins::typed(it.index(1), Gives::RecordOf(vec![application.inputs[input].data.records()]))
        })
    };
    let members = clusters.project((0..application.inputs.len()).map(of_input).collect());
    let scope =
        application.inputs.iter().zip(members.columns()).fold(Scope::default(), |scope, (input, bag)| {
            scope.input(input, Meaning::Group { bag, keys: Vec::new() })
        });
    Ok(vec![DataSet::from_rows(&members, context.resolve(into, &scope)?)])
}

fn remove_duplicates(context: &mut dyn Context, application: &Application) -> Expansion {
    let (scope, span) = (Scope::of(&application.inputs[0]), &application.span);
    let (matched, unmatched) = clusters(Graph::of(context, application, false)?, Expr::Column(RECORD), span);
    let fusion = Fusion::resolve(context, &application.settings, &scope, span)?.or_most_complete();
    Ok(vec![DataSet::new(if fusion.keeps_members_whole() {
        Node::concat(vec![fusion.apply(context, &matched)?, unmatched])
    } else {
        fusion.apply(context, &as_arrays((matched, unmatched)))?
    })])
}

fn cluster_transitively(context: &mut dyn Context, application: &Application) -> Expansion {
    let checked = checking_step("as_pair", |it| match it[0] {
        Value::Array(ends) if ends.len() == 2 => Ok(it[0].clone()),
        other => Err(Fault::new("`cluster transitively` needs arrays of two values").with_example(other)),
    });
    let pair = Expr::Column(0);
    let pairs =
        application.inputs[0].data.node.project(vec![call(checked, [pair.clone()], &application.span)]);
    let pairs = pairs.filter(builtins::not_null(pair.clone()));
    let id = |value| builtins::identity(vec![builtins::canonical(value)]);
    let edges = pairs.project(vec![id(pair.clone().index(0)), id(pair.index(1))]);
    let [first, second] = [0, 1].map(Expr::Column);
    let ids = |pairs: Node| pairs.project(vec![id(first.clone()), id(second.clone())]);
    let verdicts = Verdicts::on_pairs(context, application, &pairs)?.map(|it| Verdicts {
        same: ids(it.same),
        different: ids(it.different),
        names: it.names.project(vec![id(first.clone()), second.clone()]),
    });
    let labels = labels(&edges, verdicts, &application.span);
    let values = pairs.unnest(0, false).distinct();
    let node = Node::join(&[values, labels], builtins::equal(id(Expr::Column(0)), Expr::Column(1)));
    let clusters = Node::group(vec![Grouped { node, keys: vec![Expr::Column(2)], item: Expr::Column(0) }]);
    Ok(vec![DataSet::new(clusters.project(vec![Expr::Column(1)]))])
}

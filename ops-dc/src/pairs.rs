//! `detect duplicates` and `link records`: the pairs of records that match.

use freshet_plan::operator::{Application, Context, DataSet, Expansion, Operator, Property};
use freshet_plan::types::Gives;
use freshet_plan::{Expr, Grouped, Node, Span, Value, builtins};

use crate::graph::{self, Graph};
use crate::matching;
use crate::matching::records::{ID, Ids, RECORD, unpacked};
use crate::steps::{call, int, items, step};

pub fn operators() -> Vec<Operator> {
    let declare = |name, summary| {
        Operator::new(name, summary, expand).with(graph::properties()).with([Property::expression("into")])
    };
    vec![
        declare("detect duplicates", "The pairs of records that match"),
        declare("link records", "The pairs of records from different inputs that match").inputs(2..),
    ]
}

fn expand(context: &mut dyn Context, application: &Application) -> Expansion {
    let Graph { records, ids, edges, scope, verdicts } = Graph::of(context, application, true)?;
    let span = &application.span;
    let pairs_of = |edges: &Node| {
        if ids == Ids::Packed {
            edges.project(edges.columns().into_iter().map(|id| unpacked(id, span)).collect())
        } else if application.inputs.len() > 1 {
            with_records(&records, edges)
        } else {
            let is_loop = builtins::equal(Expr::Column(0), Expr::Column(1));
            let unequal = with_records(&records, &edges.filter(builtins::not(is_loop.clone())))
                .project(matching::in_order(Expr::Column(0), Expr::Column(1), span).into());
            Node::concat(vec![unequal, pairs_of_copies(&records, &edges.filter(is_loop), span)])
        }
    };
    let pairs = verdicts.iter().fold(pairs_of(&edges), |pairs, it| it.attach(pairs, pairs_of, span));
    // The left record comes from any input but the last, and the right one from any but the first.
    let inputs = Vec::from_iter(application.inputs.iter().map(|input| input.data.records()));
    let count = (inputs.len() - 1).max(1);
    let sides =
        [&inputs[..count], &inputs[inputs.len() - count..]].map(|from| Gives::RecordOf(from.to_vec()));
    let pairs = pairs
        .project(pairs.columns().into_iter().zip(sides).map(|(it, ty)| builtins::typed(it, ty)).collect());
    let record = match application.settings.get("into") {
        Some(into) => scope.resolve(context, into)?,
        None => Expr::Array(pairs.columns()),
    };
    Ok(vec![DataSet::from_rows(&pairs, record)])
}

/// The two records of each edge, for each copy of either.
fn with_records(records: &Node, edges: &Node) -> Node {
    with_record(records, &with_record(records, edges))
}

/// From rows of an id and a value, that value and the id's record.
fn with_record(records: &Node, rows: &Node) -> Node {
    let same_id = builtins::equal(Expr::Column(0), Expr::Column(2));
    Node::join(&[records.project(Expr::columns([ID, RECORD])), rows.clone()], same_id)
        .project(Expr::columns([3, 1]))
}

fn pairs_of_copies(records: &Node, loops: &Node, span: &Span) -> Node {
    let node = with_record(records, loops);
    let copies = Node::group(vec![Grouped { node, keys: vec![Expr::Column(0)], item: Expr::Column(1) }]);
    let earlier =
        step("earlier_copies", |it| Ok(Value::array(items(it[0])[..int(it[1]) as usize].iter().cloned())));
    copies
        .project(Expr::columns([1, 1]))
        .unnest(0, true)
        .project(vec![Expr::Column(0), call(earlier, Expr::columns([1, 2]), span)])
        .unnest(1, false)
}

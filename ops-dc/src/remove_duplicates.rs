//! `remove duplicates`: one record for each cluster of records that match, directly or through others.

use freshet_plan::operator::{Application, Context, DataSet, Expansion, Operator};
use freshet_plan::{Expr, Node};

use crate::matching::{self, Graph, RECORD, WIDTH};
use crate::retain::{self, Retain};

pub fn operator() -> Operator {
    Operator::new("remove duplicates", "Keeps one record of each cluster of matching records", expand)
        .with(matching::properties())
        .with(retain::properties())
}

fn expand(context: &mut dyn Context, application: &Application) -> Expansion {
    let graph = Graph::of(context, application)?;
    let retain = Retain::resolve(context, application)?;
    let clusters = graph.edges.components();
    let retained = retain.best(&matching::with_ids(&graph.vertices, &clusters), Expr::Column(WIDTH + 1));
    // Each copy of a record without a match is a cluster of its own.
    let unmatched = Node::anti_join(&[graph.records, clusters], 0, matching::same_id());
    Ok(vec![DataSet::new(Node::concat(vec![retained, unmatched.project(vec![Expr::Column(RECORD)])]))])
}

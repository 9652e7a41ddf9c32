//! `global match`: makes links one-to-one, best first. Any link can displace any other, so one worker sees them all.

use std::collections::BTreeSet;

use freshet_plan::operator::{Application, Context, DataSet, Expansion, Operator, Property, Scope};
use freshet_plan::{Expr, Fault, Node, Value, builtins};

use crate::steps::{call, items, step};

pub fn operator() -> Operator {
    Operator::new("global match", "The best pairs in which no left and no right is taken twice", expand)
        .with([Property::expression("with").required()])
}

fn expand(context: &mut dyn Context, application: &Application) -> Expansion {
    let (input, span, pair) = (&application.inputs[0], &application.span, Expr::Column(0));
    let score = context.resolve(application.settings.required("with"), &Scope::of(input))?;
    let checked =
        step("as_link", |it| match it[0] {
            Value::Array(link) if link.len() >= 2 => Ok(it[0].clone()),
            other => Err(Fault::new("`global match` needs arrays that start with a left and a right")
                .with_example(other)),
        });
    let pairs = input
        .data
        .node
        .project(vec![call(checked, [pair.clone()], span)])
        .filter(builtins::not_null(pair.clone()));
    let scored = Node::group_all(vec![(pairs, Expr::Tuple(vec![pair.clone(), score]))]);
    let kept = call(step("best_first", |it| Ok(best_first(items(it[0])))), [pair], span);
    Ok(vec![DataSet::new(scored.project(vec![kept]).unnest(0, false))])
}

/// From sorted tuples of a pair and its score.
fn best_first(scored: &[Value]) -> Value {
    let mut scored: Vec<_> = scored.iter().collect();
    scored.sort_by(|a, b| b.element(1).cmp(a.element(1)));
    let (mut lefts, mut rights) = (BTreeSet::new(), BTreeSet::new());
    let kept = scored.into_iter().map(|it| it.element(0)).filter(|pair| {
        let (left, right) = (pair.element(0), pair.element(1));
        !lefts.contains(left) && !rights.contains(right) && lefts.insert(left) && rights.insert(right)
    });
    Value::array(kept.cloned())
}

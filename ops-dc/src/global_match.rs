//! `global match`: makes links one-to-one, best first. Any link can displace any other, so one worker sees them all.

use std::collections::{BTreeMap, BTreeSet};

use freshet_plan::operator::{Application, Context, DataSet, Expansion, Operator, Property, Scope};
use freshet_plan::{Expr, Fault, Node, Outcome, Value, builtins};

use crate::steps::{call, checking_step, items, step};
use crate::verdicts::{Verdicts, carried};

pub fn operator() -> Operator {
    Operator::new("global match", "The best pairs in which no left and no right is taken twice", expand)
        .with([Property::expression("with").required()])
        .with(carried::properties())
}

fn expand(context: &mut dyn Context, application: &Application) -> Expansion {
    let (input, span, pair) = (&application.inputs[0], &application.span, Expr::Column(0));
    let score = context.resolve(application.settings.required("with"), &Scope::of(input))?;
    let checked =
        checking_step("as_link", |it| match it[0] {
            Value::Array(link) if link.len() >= 2 => Ok(it[0].clone()),
            other => Err(Fault::new("`global match` needs arrays that start with a left and a right")
                .with_example(other)),
        });
    let pairs = input
        .data
        .node
        .project(vec![call(checked, [pair.clone()], span)])
        .filter(builtins::not_null(pair.clone()));
    let ends = |pairs: Node| (pairs, Expr::Array(Expr::columns(0..2)));
    let judged =
        Verdicts::on_pairs(context, application, &pairs)?.map(|it| [ends(it.same), ends(it.different)]);
    let scored = (pairs, Expr::Tuple(vec![pair, score]));
    let all = Node::group_all([scored].into_iter().chain(judged.into_iter().flatten()).collect());
    let kept = step("best_first", |it| {
        let [same, different] = [1, 2].map(|at| it.get(at).map_or(&[][..], |pairs| items(pairs)));
        best_first(items(it[0]), same, different)
    });
    Ok(vec![DataSet::new(all.project(vec![call(kept.may_fail(), all.columns(), span)]).unnest(0, false))])
}

/// From sorted tuples of a pair and its score, and the sorted ends of the pairs with either verdict.
fn best_first(scored: &[Value], same: &[Value], different: &[Value]) -> Outcome {
    let is_among = |judged: &[Value], pair: &Value| {
        judged.binary_search_by(|ends| items(ends).cmp(&items(pair)[..2])).is_ok()
    };
    let mut scored: Vec<_> = scored.iter().filter(|it| !is_among(different, it.element(0))).collect();
    scored.sort_by(|a, b| b.element(1).cmp(a.element(1)));
    let (confirmed, others): (Vec<_>, Vec<_>) =
        scored.into_iter().map(|it| it.element(0)).partition(|pair| is_among(same, pair));
    let (mut partners, mut rights, mut kept) = (BTreeMap::new(), BTreeSet::new(), Vec::new());
    for (at, pair) in confirmed.iter().chain(&others).enumerate() {
        let (left, right) = (pair.element(0), pair.element(1));
        if !partners.contains_key(left) && rights.insert(right) {
            partners.insert(left, right);
            kept.push((*pair).clone());
        } else if at < confirmed.len() && partners.get(left) != Some(&right) {
            let cause = "the verdicts confirm two pairs with the same left or right, and `global match` can keep \
                         only one; change one of those verdicts";
            return Err(Fault::new(cause).with_example(pair).fatal());
        }
    }
    Ok(Value::array(kept))
}

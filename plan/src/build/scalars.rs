//! Turns references to other collections into broadcasts.

use crate::expr::Expr;
use crate::primitive::{Node, Primitive, Step};

/// Gives `input` with a further column for each part of `exprs` that reads another collection, and makes `exprs`
/// read those columns. As much as possible is computed once, before the broadcast.
pub(super) fn broadcast(input: &Node, exprs: &mut [Expr]) -> Node {
    let mut sides: Vec<Node> = Vec::new();
    for expr in exprs.iter_mut().filter(|expr| expr.contains(|part| matches!(part, Expr::Scalar(_)))) {
        *expr = std::mem::replace(expr, Expr::NULL).replace(&mut |part| {
            let side = side_computing(part)?;
            let known = sides.iter().position(|known| known.fingerprint() == side.fingerprint());
            let index = known.unwrap_or_else(|| {
                sides.push(side);
                sides.len() - 1
            });
            Some(Expr::Column(input.width() + index))
        });
    }
    sides.into_iter().fold(input.clone(), |input, side| Node::new(Primitive::Broadcast, vec![input, side]))
}

/// The collection whose one row is the value of `expr`, if that depends on one other collection and nothing else.
fn side_computing(expr: &Expr) -> Option<Node> {
    let mut read = Vec::new();
    expr.walk(&mut |part| read.extend(if let Expr::Scalar(node) = part { Some(node) } else { None }));
    let first = *read.first()?;
    if !expr.is_row_independent()
        || expr.may_fail()
        || read.iter().any(|it| it.fingerprint() != first.fingerprint())
    {
        return None;
    }
    let value = expr.clone().replace(&mut |part| matches!(part, Expr::Scalar(_)).then_some(Expr::Column(0)));
    if has_one_row(first) {
        return Some(first.project(vec![value]));
    }
    let all = Node::group_all(vec![(first.clone(), Expr::Column(0))]);
    Some(all.project(vec![Expr::Column(0).index(0).or_else(Expr::NULL)]).project(vec![value]))
}

fn has_one_row(node: &Node) -> bool {
    match node.primitive() {
        Primitive::Reduce(reduce) => reduce.always,
        Primitive::Rows { rows, .. } => rows.len() == 1,
        Primitive::Map(steps) => {
            steps.iter().all(|step| matches!(step, Step::Project(_))) && has_one_row(&node.inputs()[0])
        }
        _ => false,
    }
}

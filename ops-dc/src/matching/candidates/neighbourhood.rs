//! A sorted neighbourhood pairs the items that are near each other in the order of a key.

use freshet_plan::{Expr, Node, Value, builtins};

use super::Candidates;
use crate::matching::Pairing;
use crate::matching::items::ITEM_INPUT;
use crate::matching::keys::Key;
use crate::matching::records::{COPY, INPUT, RECORD};
use crate::steps::{call, int, step};

pub fn pairs(candidates: &Candidates, key: &Key, window: usize) -> Node {
    let (span, window) = (candidates.span, i64::try_from(window).unwrap_or(i64::MAX));
    let of_input = |(input, records): (usize, &Node)| {
        let parts = key.iter().map(|part| builtins::canonical(part[input.min(1)].clone()));
        records.project(
            parts.chain(Expr::columns([INPUT, RECORD, COPY])).chain([candidates.item(input)]).collect(),
        )
    };
    let rows = Node::concat(candidates.records.iter().enumerate().map(of_input).collect());
    let rows = (0..key.len()).fold(rows, |rows, part| rows.filter(builtins::not_null(Expr::Column(part))));
    let placed = rows.numbered(&[]).project(Expr::columns([rows.width() - 1, rows.width()]));

    // Two places less than a window apart lie in one stretch of that length, or in two that are neighbours.
    let in_stretches = |count: i64| {
        let stretches = step("stretches", move |it| {
            Ok(Value::array((0..count).map(|next| Value::Int(int(it[0]) / window + next))))
        });
        let stretches = call(stretches.depending_on((count, window)), [Expr::Column(1)], span);
        placed.extend(vec![stretches]).unnest(2, false)
    };
    let is_near =
        step("sorted_neighbourhood", move |it| Ok((1..window).contains(&(int(it[1]) - int(it[0]))).into()));
    let is_near = call(is_near.depending_on(window), Expr::columns([1, 4]), span);
    let same_stretch = builtins::equal(Expr::Column(2), Expr::Column(5));
    let near = Node::join(&[in_stretches(2), in_stretches(1)], same_stretch.and(is_near));

    let [forward, backward] = [[0, 3], [3, 0]].map(|columns| near.project(Expr::columns(columns)));
    if candidates.pairing == Pairing::Unordered {
        return forward;
    }
    let both = Node::concat(vec![forward, backward]);
    if candidates.pairing == Pairing::Ordered {
        return both;
    }
    let inputs = [0, 1].map(|side| Expr::Column(side).index(ITEM_INPUT));
    both.filter(call(step("is_earlier", |it| Ok((it[0] < it[1]).into())), inputs, span))
}

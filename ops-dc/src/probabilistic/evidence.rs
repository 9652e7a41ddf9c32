//! The candidate pairs of all passes with the levels of each, computed once for both learning and scoring.

use freshet_plan::{Expr, Node, Span, Value};

use crate::matching::candidates::Passes;
use crate::matching::items::{ITEM_ID, Items};
use crate::steps::{call, int, items, step};

/// The columns of [`Evidence::pairs`]. The ids of the two records come first.
pub const CODE: usize = 2;
const SHARES: usize = 3;
pub const PASSES: usize = 4;

/// Expressions on two items.
pub struct Evidence {
    pub code: Expr,
    pub shares: Expr,
    /// See [`shared_passes`].
    pub shared_passes: Option<Expr>,
}

impl Evidence {
    /// From the pairs of items of each pass, rows of these columns and of what else the condition reads. The condition
    /// comes back as one on those rows, with the weight in place of the shares.
    ///
    /// With `shared_passes`, a pair is there once and `PASSES` has those. Else it is there for each of its passes, and
    /// `PASSES` has that one's number.
    pub fn pairs(&self, of_each_pass: &[Node], condition: Expr, span: &Span) -> (Node, Expr) {
        let [left, right] = [0, 1].map(|side| Expr::Column(side).index(ITEM_ID));
        let mut columns = vec![left, right, self.code.clone(), self.shares.clone(), Expr::Column(2)];
        let condition = condition.replace(&mut |part| {
            part.as_path().filter(|path| path.column < 2)?;
            columns.push(part.clone());
            Some(Expr::Column(columns.len() - 1))
        });
        let of_pass = |(pass, pairs): (u32, &Node)| {
            let Some(shared) = &self.shared_passes else {
                return pairs.extend(vec![Expr::constant(i64::from(pass))]).project(columns.clone());
            };
            let is_first = step("is_first_pass", move |it| Ok((int(it[0]).trailing_zeros() == pass).into()));
            let is_first = call(is_first.depending_on(pass.to_be_bytes()), [Expr::Column(2)], span);
            pairs.extend(vec![shared.clone()]).filter(is_first).project(columns.clone())
        };
        (Node::concat((0..).zip(of_each_pass).map(of_pass).collect()), condition)
    }
}

/// The rows of [`Evidence::pairs`] with the weight that this makes of the code and the shares.
pub fn weighed(pairs: &Node, weight: impl Fn(Expr, Expr) -> Expr) -> Node {
    let mut columns = pairs.columns();
    columns[SHARES] = weight(Expr::Column(CODE), Expr::Column(SHARES));
    pairs.project(columns)
}

/// On two items: a bit for each pass in whose key they agree. There is none if keys alone do not tell the passes.
pub fn shared_passes(passes: &Passes, of_items: &mut Items, span: &Span) -> Option<Expr> {
    if passes.has_neighbourhoods() || !(1..i64::BITS as usize).contains(&passes.keys().count()) {
        return None;
    }
    let places_of = |key: &Vec<[Expr; 2]>| {
        key.iter().map(|part| [0, 1].map(|side| of_items.add(&part[side], side))).collect()
    };
    let places: Vec<Vec<[usize; 2]>> = passes.keys().map(places_of).collect();
    let settings = format!("{places:?}");
    let shared = step("shared_passes", move |pair| {
        let (left, right) = (items(pair[0]), items(pair[1]));
        let agree = |[a, b]: &[usize; 2]| match (&left[*a], &right[*b]) {
            (Value::Text(a), Value::Text(b)) => a == b,
            (a, b) => !a.is_null() && a == b,
        };
        Ok(Value::Int(places.iter().rfold(0, |bits, key| bits << 1 | i64::from(key.iter().all(agree)))))
    });
    Some(call(shared.depending_on(settings), Expr::columns(0..2), span))
}

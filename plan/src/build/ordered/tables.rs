//! Tells each row what was decided for its key, where only a few keys have a decision.
//!
//! A run that reads its inputs once gives every row the whole table. With saved state, any change of the table would
//! then touch all rows. So there the keys are dealt into buckets, and each row is joined to its bucket's part.

use super::items::hash_of;
use super::{Cutting, int, step};
use crate::expr::Expr;
use crate::primitive::{Aggregate, Measure, Node, Primitive, Reduce};
use crate::value::{Value, items};

const BUCKETS: u64 = 512;
/// The rows of a bucket are spread over so many keys of the join, or a large key would meet on one worker.
const MOST_LANES: u64 = 64;

impl Cutting {
    /// Adds a last column to `rows`, in which [`entry`] finds what `table` has for the row's key. Both have the key
    /// as their first column. `table` has the entry as its second, and `rows` a value that tells rows apart.
    pub(super) fn with_table(self, rows: &Node, table: &Node) -> Node {
        let entry = Expr::Tuple(Expr::columns(0..2));
        if !self.incremental {
            let side = Node::group_all(vec![(table.clone(), entry)]);
            return Node::new(Primitive::Broadcast, vec![rows.clone(), side]);
        }
        let lanes = self.rows_per_sample.min(MOST_LANES);
        let place = |column: usize, places: u64| {
            // The low bits of the hash pick the samples.
            let place = move |it: &[&Value]| Value::Int(((hash_of(it[0]) >> 32) % places) as i64);
            step("place", places, Expr::columns([column]), place)
        };
        let cell = |bucket: Expr, lane: Expr| {
            step("cell", (), vec![bucket, lane], |it| Value::Int(int(it[0]) * MOST_LANES as i64 + int(it[1])))
        };
        // The rows make their buckets exist, also those without an entry.
        let inputs =
            vec![rows.project(vec![place(0, BUCKETS)]), table.project(vec![place(0, BUCKETS), entry])];
        let aggregates = vec![Aggregate { input: 1, measure: Measure::Bag(1) }];
        let parts = Node::new(Primitive::Reduce(Reduce { keys: 1, aggregates, always: false }), inputs)
            .extend(vec![Expr::Const(Value::array((0..lanes as i64).map(Value::Int)))])
            .unnest(2, false)
            .project(vec![cell(Expr::Column(0), Expr::Column(2)), Expr::Column(1)]);
        let rows = rows.project([vec![cell(place(0, BUCKETS), place(1, lanes))], rows.columns()].concat());
        Node::new(Primitive::Join { keys: 1 }, vec![rows, parts])
    }
}

/// The key's entry in the column that [`Cutting::with_table`] has added.
#[inline]
pub fn entry<'a>(table: &'a Value, key: &Value) -> Option<&'a Value> {
    let entries = items(table);
    Some(entries[entries.binary_search_by(|entry| entry.element(0).cmp(key)).ok()?].element(1))
}

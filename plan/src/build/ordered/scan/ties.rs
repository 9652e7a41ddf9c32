//! Ties go by the whole record, which costs more to read and to sort than all else in a scan. Many orders have no ties, so a
//! run first [guesses](crate::guess) that, and carries nothing to break them with.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use freshet_data::lock;

use super::super::items::{hash_of, take_end, take_length};
use super::super::{Cutting, bags, bytes, step};
use crate::expr::Expr;
use crate::guess;
use crate::primitive::Node;
use crate::row::Row;
use crate::value::{Value, items};

/// So many first rows are compared as they come, so that a run with many ties starts again at once.
const FIRST_ROWS: usize = 1 << 15;

/// From rows of a key and an item, the key, the name and the bag of each range. With the guess, two items of a key may tie only
/// if they have the same values.
pub fn ranges_without_ties(rows: &Node, cutting: Cutting) -> Node {
    let [key, item, bag] = [0, 1, 2].map(Expr::Column);
    let (seen, is_full) = (Mutex::new(HashMap::new()), AtomicBool::new(false));
    let among_first = step("no_early_tie", (), vec![key, item.clone()], move |it| {
        if !is_full.load(Relaxed) {
            let mut seen = lock(&seen);
            let (place, item) = ((hash_of(it[0]), Row::stable_hash_of(order_of(it[1]))), hash_of(it[1]));
            guess::check(*seen.entry(place).or_insert(item) == item);
            is_full.store(seen.len() >= FIRST_ROWS, Relaxed);
        }
        true.into()
    });
    let in_bag = step("no_tie", (), vec![bag], |it| {
        guess::check(items(it[0]).array_windows().all(|[a, b]| order_of(a) != order_of(b) || a == b));
        true.into()
    });
    // Items that tie must meet in one range.
    let place = step("order_of", (), vec![item.clone()], |it| Value::Bytes(Row::new(order_of(it[0]))));
    let rows = rows.filter(guess::either(among_first, Expr::TRUE));
    bags(cutting.ranged(&rows, &rows, guess::either(place, item)), 2)
        .filter(guess::either(in_bag, Expr::TRUE))
}

/// The bytes of an item that come before its values.
#[inline]
fn order_of(item: &Value) -> &[u8] {
    let mut item = bytes(item);
    let length = take_length(&mut item);
    take_end(&mut item, length);
    item
}

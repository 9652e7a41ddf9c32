//! Finds out whether an endpoint has cut an answer at a limit of its own. Many do so with status 200, and say nothing.

use std::collections::BTreeSet;

use super::answer::Rows;
use super::client::{Reply, truncated};
use super::query::{Query, Shape};

/// Refuses an answer that is only a part. `ask` gives the rows of another query of the same shape.
pub fn check(
    query: &Query,
    reply: &Reply,
    rows: &Rows,
    ask: impl Fn(&str) -> Result<Rows, String>,
) -> Result<(), String> {
    let (count, is_graph) = (rows.len(), query.shape == Shape::Triples);
    // The limit of a graph counts solutions, each of which may give several triples.
    if query.shape == Shape::Boolean || query.limit.is_some_and(|it| it == count || (it < count && !is_graph))
    {
        return Ok(());
    }
    let sign = if let Some(most) = &reply.most_rows {
        format!("X-SPARQL-MaxRows: {most}")
    } else if is_graph && reply.is_from_virtuoso && is_round(count.saturating_sub(1)) {
        // Virtuoso cuts a graph one triple above its limit, and then leaves its header out.
        format!("Virtuoso stops at {count} triples")
    } else if is_round(count) || (is_graph && is_round(count.saturating_sub(1))) {
        let further = ask(&query.one_after(count))?;
        if !has_more(rows, &further, is_graph) {
            return Ok(());
        }
        format!("it stops at {count} rows, but has more")
    } else {
        return Ok(());
    };
    Err(truncated(&sign))
}

/// Whether someone may have chosen the number as a limit: thousands with two leading digits, or a large power of two.
fn is_round(count: usize) -> bool {
    let unit = 10_usize.pow(count.checked_ilog10().unwrap_or(0).saturating_sub(1)).max(1000);
    count >= 1000 && (count.is_multiple_of(unit) || count.is_power_of_two())
}

fn has_more(rows: &Rows, further: &Rows, is_graph: bool) -> bool {
    if !is_graph {
        return further.len() == 1;
    }
    // Blank nodes get new labels in each answer.
    let is_named =
        |row: &&Vec<_>| !row.iter().filter_map(freshet_plan::Value::as_str).any(|it| it.starts_with("_:"));
    let known = BTreeSet::from_iter(rows);
    further.iter().filter(is_named).any(|triple| !known.contains(triple))
}

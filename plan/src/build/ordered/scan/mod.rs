//! A scan: for each row, values that are taken from the rows around it in its key's order.
//!
//! A key that is a single range is swept at once. For any other, the summaries of its ranges say what each range must
//! see of the others: the rows of those in which its frames start or end, and one summary for each run of ranges in
//! between. The range is then swept amid these surroundings.

mod frame;
mod surroundings;
mod sweep;
mod tally;
mod ties;

use std::sync::Arc;

pub use frame::{Base, Frame};

use super::items::{put_evenly, put_length, put_sorted, single_key, take_end, take_length, written};
use super::{Cutting, bags, bytes, parts, step};
use crate::builtins;
use crate::diagnostic::Span;
use crate::expr::{Expr, Summary};
use crate::primitive::{Node, Primitive};
use crate::value::{Value, items};
use crate::{Spelled, guess, row};
use sweep::Sequence;

/// What [`Node::scanned`] computes. All expressions are on the columns of its input.
#[derive(Clone, Default)]
pub struct Scan {
    pub keys: Vec<Expr>,
    /// Each descends if it is flagged. Spellings play no part. Ties go by `tie`, and then by `values`.
    pub order: Vec<(Expr, bool)>,
    pub tie: Option<Expr>,
    /// What the looks can take from a row. They name these by their places.
    pub values: Vec<Expr>,
    /// One for each column of the result.
    pub looks: Vec<Look>,
    /// A value that follows the order, and a distance above zero: frames keep to the rows that are nearer than that. For
    /// dates it is in seconds. Null is near only to null.
    pub within: Option<(usize, Value)>,
    /// If there is such a value, only the rows in which it holds give a result.
    pub only: Option<usize>,
}

/// One column of a scan's result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Look {
    /// A value of the row itself.
    Own(usize),
    /// The row's place in its key, from 0.
    Index,
    /// The place, from 1, at which the run of rows starts that have the same in this value.
    Rank(usize),
    /// The number of that run, from 1.
    DenseRank(usize),
    Over(Frame, Taken),
}

/// What is taken of a value over the rows of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Taken {
    /// As [`Summary::Count`].
    Count(usize),
    /// As [`Summary::OpenSum`], but null if a value is no number.
    Sum(usize),
    /// As [`Summary::Min`].
    Min(usize),
    /// As [`Summary::Max`].
    Max(usize),
    /// The value in the first row, or in the first in which `among` holds. It is missing if there is none.
    First { value: usize, among: Option<usize> },
    /// The same for the last row.
    Last { value: usize, among: Option<usize> },
    /// The array of the values that are not missing. This alone costs each row as much as its frame has rows.
    All(usize),
}

/// What the functions of one scan know of it.
struct Shape {
    width: usize,
    looks: Vec<Look>,
    within: Option<(usize, Value)>,
    only: Option<usize>,
}

impl Scan {
    /// The place of the value, which is added if it is new.
    pub fn value(&mut self, value: Expr) -> usize {
        let known = self.values.iter().position(|known| known.fingerprint() == value.fingerprint());
        known.unwrap_or_else(|| {
            self.values.push(value);
            self.values.len() - 1
        })
    }

    /// The look's column in the result. It is added if it is new.
    pub fn look(&mut self, look: Look) -> Expr {
        Expr::Column(self.looks.iter().position(|known| *known == look).unwrap_or_else(|| {
            self.looks.push(look);
            self.looks.len() - 1
        }))
    }

    /// A look for the rank by these expressions.
    pub fn rank_by(&mut self, order: Vec<Expr>, is_dense: bool) -> Look {
        let value = self.value(single_key(order));
        if is_dense { Look::DenseRank(value) } else { Look::Rank(value) }
    }
}

impl Node {
    /// A row for each of these, with a column for each look.
    pub fn scanned(&self, scan: Scan, cutting: Cutting) -> Node {
        let Scan { keys, order, tie, mut values, looks, within, only } = scan;
        // Packed rows without a value could not be counted.
        values.resize(values.len().max(1), Expr::NULL);
        let (width, directions) =
            (values.len(), Vec::from_iter(order.iter().map(|(_, descending)| *descending)));
        // A wrong guess is cheap only if the rows come straight from their files.
        let is_guessed =
            tie.is_some() && !order.is_empty() && !cutting.incremental && self.is_in_file_order();
        let sorting = Vec::from_iter(order.into_iter().map(|(key, _)| key).chain(tie));
        let (first_key, first_value) = (sorting.len() + width, sorting.len());
        // Only where rows can be appended must the cells stay as they are.
        let is_even = cutting.incremental && !directions.is_empty();
        let mut parts_of_item = Expr::columns(0..first_key);
        if is_guessed {
            parts_of_item[first_value - 1] = guess::either(Expr::NULL, Expr::Column(first_value - 1));
        }
        // The script's own expressions get a step to themselves, so that `--rejects` can guard it.
        let computed = self.project([sorting, values, keys].concat());
        let item = step("scan_item", (&directions.clone(), first_value, is_even), parts_of_item, move |it| {
            written(|out| {
                if is_even {
                    put_evenly(it[0], directions[0], out);
                }
                it.iter().zip(&directions).for_each(|(key, descending)| put_sorted(key, *descending, out));
                it[directions.len()..first_value].iter().for_each(|tie| row::pack(tie, out));
                let start = out.len();
                it[first_value..].iter().for_each(|value| row::pack(value, out));
                put_length(out.len() - start, out);
            })
        });
        let rows = computed.project(vec![single_key(Expr::columns(first_key..computed.width())), item]);
        let ranges = match is_guessed {
            true => ties::ranges_without_ties(&rows, cutting),
            false => bags(cutting.ranged(&rows, &rows, Expr::Column(1)), 2),
        };

        let shape = Arc::new(Shape { width, looks, within, only });
        let results = shape.step("sweep", 2, |shape, bag| {
            let mut sequence = Sequence::new(shape, items(bag).len());
            items(bag).iter().for_each(|item| sequence.push_rows(values_of(item)));
            sequence.results(0..items(bag).len())
        });
        let of_whole_keys = ranges.filter(builtins::is_null(Expr::Column(1))).project(vec![results]);
        let of_cut_keys = swept_amid_others(&ranges.filter(builtins::not_null(Expr::Column(1))), &shape);
        let described = |(column, look): (Expr, &Look)| {
            builtins::carried(column, computed.project(vec![look.likeness(first_value)]))
        };
        let columns = parts(0, shape.looks.len()).into_iter().zip(&shape.looks).map(described).collect();
        Node::concat(vec![of_whole_keys, of_cut_keys]).unnest(0, false).project(columns)
    }
}

/// From the key, the name and the bag of each range, the array of its results.
fn swept_amid_others(ranges: &Node, shape: &Arc<Shape>) -> Node {
    let [key, second, third] = [0, 1, 2].map(Expr::Column);
    let packed = step("values_of_items", (), vec![third.clone()], |it| {
        written(|out| items(it[0]).iter().for_each(|item| out.extend_from_slice(values_of(item))))
    });
    let ranges = ranges.project(vec![key.clone(), second.clone(), packed]);
    let summary = shape.step("summary", 2, |shape, packed| {
        let mut sequence = Sequence::new(shape, 0);
        sequence.push_rows(bytes(packed));
        sequence.summary()
    });
    // A need has the range that it is for, a number that puts it in order, and another range or else a summary.
    let needs = bags(ranges.project(vec![key.clone(), Expr::Tuple(vec![second.clone(), summary])]), 1)
        .project(vec![
            key.clone(),
            shape.step("surroundings", 1, |shape, all| surroundings::needs(shape, items(all))),
        ])
        .unnest(1, false)
        .project([vec![key.clone()], parts(1, 4)].concat());
    let is_summary = builtins::is_null(Expr::Column(3));
    let summaries = needs.filter(is_summary.clone()).project(Expr::columns([0, 1, 2, 4]));
    let requests = needs.filter(builtins::not(is_summary)).project(Expr::columns([0, 3, 0, 1, 2]));
    let pieces =
        Node::concat(vec![Node::new(Primitive::Join { keys: 2 }, vec![requests, ranges]), summaries]);

    let results = shape.step("sweep_amid", 2, |shape, pieces| {
        let (mut sequence, mut own) = (Sequence::new(shape, 0), 0..0);
        for piece in items(pieces) {
            let start = sequence.len();
            match piece.element(1) {
                Value::Bytes(packed) => sequence.push_rows(packed),
                summary => sequence.push_summary(summary),
            }
            if *piece.element(0) == Value::Int(0) {
                own = start..sequence.len();
            }
        }
        sequence.results(own)
    });
    bags(pieces.project(vec![key, second, Expr::Tuple(vec![third, Expr::Column(3)])]), 2)
        .project(vec![results])
}

/// The packed values of an item.
fn values_of(item: &Value) -> &[u8] {
    let mut item = bytes(item);
    let length = take_length(&mut item);
    take_end(&mut item, length)
}

impl Shape {
    /// A call that works on one column.
    fn step(self: &Arc<Self>, name: &str, column: usize, body: fn(&Shape, &Value) -> Value) -> Expr {
        let within = self.within.as_ref().map(|(at, reach)| (at, Spelled(reach)));
        let (settings, shape) = ((self.width, &self.looks, within, self.only), Arc::clone(self));
        step(name, settings, Expr::columns([column]), move |it| body(&shape, it[0]))
    }
}

impl Look {
    /// An expression of the same type and origin, on a row that has the values from that column on.
    fn likeness(&self, first: usize) -> Expr {
        let value = |at: &usize| Expr::Column(first + at);
        let all = |at: &usize| Expr::Array(vec![value(at)]).each(|element| element);
        match self {
            Look::Index | Look::Rank(_) | Look::DenseRank(_) | Look::Over(_, Taken::Count(_)) => {
                Expr::NULL.summarise(Summary::Count, &Span::nowhere())
            }
            Look::Own(at) | Look::Over(_, Taken::First { value: at, .. } | Taken::Last { value: at, .. }) => {
                value(at)
            }
            Look::Over(_, Taken::Sum(at)) => all(at).summarise(Summary::OpenSum, &Span::nowhere()),
            Look::Over(_, Taken::Min(at) | Taken::Max(at)) => {
                all(at).summarise(Summary::Min, &Span::nowhere())
            }
            Look::Over(_, Taken::All(at)) => all(at),
        }
    }
}

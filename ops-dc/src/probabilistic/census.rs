//! Counts the pairs of a whole cell by their levels, without making a row for each.

use std::sync::Arc;

use foldhash::HashMap;
use freshet_plan::bits::ones;
use freshet_plan::{Expr, Fault, Outcome, Row, Span, Value};

use super::levels::{Code, byte};
use super::sieve::{LANES, Sieve};
use super::thresholds::Thresholds;
use crate::matching::Pairing;
use crate::matching::blocks::Partners;
use crate::matching::items::ITEM_ID;
use crate::steps::{call, checking_step, items};

/// On a cell of pairs: a tuple of each code and its number of pairs, with each pair in one orientation. There is none
/// unless all comparisons are [`Thresholds`].
pub fn of_cell(code: &Code, pairing: Pairing, cell: Expr, span: &Span) -> Option<Expr> {
    let comparisons = Arc::clone(code.thresholds.as_ref()?);
    let census = checking_step("count_levels", move |it| count(&comparisons, pairing, it[0]));
    Some(call(census.depending_on((code.of_pair.fingerprint(), pairing)), [cell], span))
}

/// One comparison, made ready for the right items of a cell.
struct Panel<'a> {
    thresholds: &'a Thresholds,
    /// For each condition, the place of its value in a left item; none unless all have a sieve.
    sieves: Option<Vec<(usize, Sieve)>>,
}

impl<'a> Panel<'a> {
    fn new(thresholds: &'a Thresholds, rights: &[Value]) -> Self {
        let sieve = |(need, [left, right]): (_, [usize; 2])| {
            (left, Sieve::new(need, &Vec::from_iter(rights.iter().map(|item| &items(item)[right]))))
        };
        Panel { thresholds, sieves: thresholds.needs().map(|needs| needs.into_iter().map(sieve).collect()) }
    }

    /// As [`Sieve::sift`], for the items with which any condition may hold.
    fn sift(&self, left: &[Value], doubts: &mut [u32]) {
        doubts.fill(if self.sieves.is_some() { 0 } else { u32::MAX });
        self.sieves.iter().flatten().for_each(|(place, sieve)| sieve.sift(&left[*place], doubts));
    }
}

fn count(comparisons: &[Thresholds], pairing: Pairing, cell: &Value) -> Outcome {
    let Some(Partners { rights, .. }) = Partners::in_cell(cell).next() else { return Ok(Value::Null) };
    let panels = Vec::from_iter(comparisons.iter().map(|thresholds| Panel::new(thresholds, rights)));
    let last_levels =
        Vec::from_iter(comparisons.iter().map(|it| byte(Some(it.last_level())))).repeat(rights.len());
    let (mut counts, mut faults) = (HashMap::<Row, i64>::default(), Vec::<Fault>::new());
    let (mut codes, mut wanted) = (last_levels.clone(), vec![0_u32; rights.len().div_ceil(LANES)]);
    let mut doubts = wanted.clone();
    for partners in Partners::in_cell(cell) {
        let left = partners.left;
        let is_in_order =
            |at: &usize| pairing != Pairing::Ordered || left.element(ITEM_ID) <= rights[*at].element(ITEM_ID);
        wanted.fill(0);
        partners.places().filter(is_in_order).for_each(|at| wanted[at / LANES] |= 1 << (at % LANES));
        let first = wanted.iter().take_while(|word| **word == 0).count();
        codes.copy_from_slice(&last_levels);
        for (comparison, panel) in panels.iter().enumerate() {
            panel.sift(items(left), &mut doubts[first..]);
            for group in first..wanted.len() {
                for at in places(group, doubts[group] & wanted[group]) {
                    match panel.thresholds.level([items(left), items(&rights[at])]) {
                        Ok(level) => codes[at * panels.len() + comparison] = byte(level),
                        Err(fault) => {
                            wanted[group] &= !(1 << (at % LANES));
                            faults.push(fault);
                        }
                    }
                }
            }
        }
        for at in (first..wanted.len()).flat_map(|group| places(group, wanted[group])) {
            *counts.entry(Row::of_start(&codes[at * panels.len()..], panels.len())).or_default() += 1;
        }
    }
    // A pair with a fault has null for its code.
    let faulty = faults.len();
    let mut counts = Vec::from_iter(counts.into_iter().map(|(code, count)| (Value::Bytes(code), count)));
    counts.extend((faulty > 0).then_some((Value::Null, faulty as i64)));
    counts.sort();
    let counts = Value::array(counts.into_iter().map(|(code, count)| Value::tuple([code, count.into()])));
    match faults.into_iter().next() {
        Some(fault) => Err(fault.times(faulty).with_result(counts)),
        None => Ok(counts),
    }
}

/// The places of the items whose bits are set in the word of a group.
fn places(group: usize, word: u32) -> impl Iterator<Item = usize> {
    ones(word.into()).map(move |lane| group * LANES + lane)
}

//! One part of the table, which holds the keys of some hashes: their totals, their best values, and the rows last given out.

use std::cmp::Ordering::{Equal, Greater, Less};

use freshet_plan::primitive::{Measure, Reduce};
use freshet_plan::value::compare_directed;
use freshet_plan::{Batch, SortKey, Value, row};
use freshet_storage::{Layer, Reader};

use super::super::keys::KeyNumbers;
use super::super::slots;
use super::super::totals::{Emit, GroupTotals};
use super::runs::Runs;
use super::shown::Shown;
use super::touched::Touched;
use crate::parcel::unpacked_bytes;

pub struct Part {
    groups: KeyNumbers,
    totals: GroupTotals,
    aggregates: Vec<Standing>,
    /// Whether the row of each group has been given out.
    is_shown: Vec<bool>,
    /// The aggregates in the row that was last given out for each group, end to end.
    shown: Vec<Value>,
    touched: Touched,
    /// The packed bytes of the best values that are no numbers, of all rounds.
    value_bytes: usize,
}

struct Standing {
    measure: Measure,
    /// For a best value: the best that each group's updates have named, with its copies. Null stands for none, as does
    /// the end of the list.
    bests: Vec<(Value, i64)>,
}

impl Part {
    pub fn new(reduce: &Reduce) -> Part {
        let standing = |measure: &Measure| Standing { measure: measure.clone(), bests: Vec::new() };
        let (groups, is_shown, shown, touched, value_bytes) = Default::default();
        let aggregates = reduce.aggregates.iter().map(|it| standing(&it.measure)).collect();
        Part {
            groups,
            totals: GroupTotals::new(reduce, 0, false),
            aggregates,
            is_shown,
            shown,
            touched,
            value_bytes,
        }
    }

    pub fn memory(&self) -> usize {
        let bests =
            self.aggregates.iter().map(|it| it.bests.capacity() * size_of::<(Value, i64)>()).sum::<usize>();
        let shown = self.groups.keys.len() * (1 + self.aggregates.len() * size_of::<Value>());
        self.groups.memory() + self.totals.memory() + bests + shown + unpacked_bytes(self.value_bytes)
    }

    /// Adds the rows of the runs.
    pub fn add(&mut self, runs: &Runs, batch: &Batch) {
        let mut of_runs = Vec::new();
        self.groups.number(&runs.keys, &mut of_runs);
        let (numbers, count) =
            (Vec::from_iter(runs.runs.iter().map(|run| of_runs[*run])), self.groups.keys.len());
        self.totals.add(batch, &numbers, count);
        self.touched.extend(&of_runs, count);
        for standing in &mut self.aggregates {
            self.value_bytes += standing.compare(batch, &numbers, count);
        }
    }

    /// Takes back the rows that are shown, turns the totals into updates, and is then empty.
    pub fn give_way(&mut self, result: &mut Shown, emit: Emit) {
        self.show_all(result, -1);
        self.totals.flush(&self.groups.keys, emit);
        self.totals.free();
        self.aggregates.iter_mut().for_each(|it| it.bests = Vec::new());
        (self.groups, self.is_shown, self.shown, self.touched, self.value_bytes) = Default::default();
    }

    pub fn show_all(&self, result: &mut Shown, copies: i64) {
        let width = self.aggregates.len();
        for group in (0..self.is_shown.len()).filter(|group| self.is_shown[*group]) {
            result.push(self.groups.keys.key(group), &self.shown[group * width..][..width], copies);
        }
    }

    /// Shows the changes since the last call, and stops at a sum that has a fault. `values` gives the rivals of all rounds.
    pub fn show_changes(&mut self, result: &mut Shown, values: &mut dyn FnMut() -> Vec<Layer>) -> Option<()> {
        let touched = self.touched.take();
        self.find_next_bests(&touched, values);
        let Part { groups, totals, aggregates, is_shown, shown, .. } = self;
        let (width, mut now) = (aggregates.len(), Vec::new());
        is_shown.resize(groups.keys.len(), false);
        shown.resize(groups.keys.len() * width, Value::Null);
        for group in touched {
            let (key, exists) = (groups.keys.key(group), totals.rows[group] != 0);
            let shown = &mut shown[group * width..][..width];
            now.clear();
            for (slot, Standing { measure, bests }) in aggregates.iter().enumerate().filter(|_| exists) {
                match measure {
                    Measure::Best(_) => bests.get(group).map_or(Value::Null, |it| it.0.clone()),
                    _ => totals.value(slot, measure, group)?,
                }
                .push_to(&mut now);
            }
            if exists == is_shown[group] && now.iter().zip(&*shown).all(|(a, b)| a.cmp_spelled(b).is_eq()) {
                continue;
            }
            if std::mem::replace(&mut is_shown[group], exists) {
                result.push(key, shown, -1);
            }
            if exists {
                result.push(key, &now, 1);
                shown.swap_with_slice(&mut now);
            }
        }
        Some(())
    }

    /// Looks up the successor of each best value that has been taken back.
    fn find_next_bests(&mut self, touched: &[usize], values: &mut dyn FnMut() -> Vec<Layer>) {
        let keys = &self.groups.keys;
        for (slot, Standing { measure, bests }) in self.aggregates.iter_mut().enumerate() {
            let Measure::Best(SortKey { descending, .. }) = *measure else { continue };
            let is_gone = |group: &usize| {
                bests.get(*group).is_some_and(|(best, copies)| *copies <= 0 && !best.is_null())
            };
            let mut groups = Vec::from_iter(touched.iter().copied().filter(is_gone));
            if groups.is_empty() {
                continue;
            }
            groups.sort_unstable_by_key(|group| keys.key(*group));
            let (mut reader, mut start) = (Reader::new(&values(), &[]), Vec::new());
            slots::put_slot(slot, &mut start);
            for group in groups {
                reader.seek(keys.key(group));
                reader.skip_to(&start);
                let mut best = |value: &[u8], _, copies| match value.strip_prefix(&start[..]) {
                    None => Some((Value::Null, 0)),
                    Some(mut value) if copies > 0 => {
                        self.value_bytes += value.len();
                        Some((row::unpack_directed(&mut value, descending), copies))
                    }
                    Some(_) => None,
                };
                bests[group] =
                    std::iter::from_fn(|| reader.next_value(&mut best)).flatten().next().unwrap_or_default();
            }
        }
    }
}

impl Standing {
    /// Holds the batch against the best values so far. It gives the packed bytes of the new ones that are no numbers.
    fn compare(&mut self, batch: &Batch, numbers: &[usize], groups: usize) -> usize {
        let Measure::Best(SortKey { column, descending }) = self.measure else { return 0 };
        let (column, mut packed) = (&batch.columns[column], Vec::new());
        if column.is_constant() && column.get(0).is_null() {
            return 0;
        }
        let rows = numbers.iter().zip(&batch.copies).zip(column.values(batch.len()));
        for ((&group, &copies), value) in rows.filter(|(_, value)| !value.is_null()) {
            if group >= self.bests.len() {
                self.bests.resize(groups, (Value::Null, 0));
            }
            let (best, best_copies) = &mut self.bests[group];
            match if best.is_null() { Less } else { compare_directed(value, best, descending) } {
                Less => {
                    if !value.is_number() {
                        row::pack(value, &mut packed);
                    }
                    (*best, *best_copies) = (value.clone(), copies);
                }
                Equal => *best_copies += copies,
                Greater => {}
            }
        }
        packed.len()
    }
}

//! Keeps all values that compete to be the best of their key. They are needed only if a best one is taken back with none better in its
//! place, which many loops never do. So they stay as they came until then, or until the budget has no room for them.

use std::sync::Arc;

use freshet_plan::primitive::{Measure, Reduce};
use freshet_storage::{Budget, Reservation, Sorter, Stack, Updates};

use super::super::totals::GroupTotals;
use super::runs::{Runs, Streams};

pub struct Rivals {
    has_any: bool,
    kept: Vec<Streams>,
    reservation: Reservation,
    runs: Runs,
    /// It only lays values out in slots.
    totals: GroupTotals,
    unsorted: Sorter,
    sorted: Stack,
}

impl Rivals {
    pub fn new(reduce: &Reduce, budget: &Arc<Budget>) -> Rivals {
        Rivals {
            has_any: reduce.aggregates.iter().any(|it| matches!(it.measure, Measure::Best(_))),
            kept: Vec::new(),
            reservation: budget.reservation(),
            runs: Runs::new(reduce),
            totals: GroupTotals::new(reduce, 0, false),
            unsorted: Sorter::new(budget),
            sorted: Stack::default(),
        }
    }

    /// Takes those of the packed runs, which are then empty.
    pub fn take_from(&mut self, runs: &mut Streams) {
        if !self.has_any {
            return runs.clear();
        }
        let bytes = self.reservation.bytes() + runs.memory();
        self.kept.push(std::mem::take(runs));
        if !self.reservation.try_keep(bytes) {
            self.lay_out();
        }
    }

    fn lay_out(&mut self) {
        for kept in std::mem::take(&mut self.kept) {
            let mut unread = kept.unread();
            while let Some(batch) = self.runs.unpack(&mut unread) {
                self.totals.rank(&batch, &[], &|row| self.runs.key(row), &mut |mut values| {
                    self.unsorted.add(&mut values)
                });
            }
        }
        self.reservation.resize(0);
    }

    /// Adds other updates of the Reduce.
    pub fn add(&mut self, mut updates: Updates) {
        self.unsorted.add(&mut updates);
    }

    /// All so far, in slots.
    pub fn sorted(&mut self) -> &mut Stack {
        self.lay_out();
        self.sorted.extend(self.unsorted.take_layer(), self.reservation.budget());
        &mut self.sorted
    }
}

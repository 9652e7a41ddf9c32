//! Keeps the current row of each key of a Reduce in a hash table, for a loop that runs only once.
//!
//! Most of what a round costs in an index is sorting its updates and merging them with those before. Where no later epoch
//! needs the rounds, a row can change its key's totals in place. The table holds counts, sums and best values of keys that have one
//! spelling. If it meets anything else, or the budget has no room for it, it **gives way**: it takes its rows back, and from then on
//! only combines the updates of an ordinary Reduce.

mod part;
mod rivals;
mod runs;
mod shown;
mod touched;

use std::sync::Arc;

use freshet_plan::primitive::{Measure, Reduce};
use freshet_storage::{Budget, Layer, Reservation, Updates};
use part::Part;
use rivals::Rivals;
pub use runs::in_runs;
use runs::{PARTS, Runs, Streams};
use shown::Shown;

use super::backlog::Backlog;

/// Runs wait by their part and are added a part at a time, which then lies in the cache.
const MOST_WAITING_BYTES: usize = 16 << 20;

pub struct Standings {
    parts: Vec<Part>,
    /// By part.
    waiting: Vec<Streams>,
    waiting_bytes: usize,
    /// The parts that have been added to in this round.
    touched: [bool; PARTS],
    runs: Runs,
    rivals: Rivals,
    result: Shown,
    has_given_way: bool,
    /// For the parts.
    reservation: Reservation,
}

impl Standings {
    /// Whether a table can hold the aggregates of this Reduce.
    pub fn suit(reduce: &Reduce, inputs: usize) -> bool {
        let is_flat = |measure: &Measure| !matches!(measure, Measure::Top { .. } | Measure::Bag(_));
        inputs == 1
            && reduce.keys > 0
            && !reduce.always
            && reduce.aggregates.iter().all(|it| is_flat(&it.measure))
    }

    pub fn new(reduce: &Reduce, budget: &Arc<Budget>) -> Standings {
        Standings {
            parts: (0..PARTS).map(|_| Part::new(reduce)).collect(),
            waiting: vec![Streams::default(); PARTS],
            waiting_bytes: 0,
            touched: [false; PARTS],
            runs: Runs::new(reduce),
            rivals: Rivals::new(reduce, budget),
            result: Shown::new(reduce.keys, reduce.aggregates.len(), budget),
            has_given_way: false,
            reservation: budget.reservation(),
        }
    }

    /// Takes in what [`in_runs`] has packed.
    pub fn add(&mut self, updates: &Updates) {
        updates.iter().for_each(|update| Streams::receive(&mut self.waiting, update.key, update.value));
        self.waiting_bytes += updates.bytes().len();
        if self.waiting_bytes > MOST_WAITING_BYTES.min(self.reservation.budget().bytes() / 256) {
            self.add_waiting();
        }
    }

    fn add_waiting(&mut self) {
        self.waiting_bytes = 0;
        for number in 0..PARTS {
            if self.waiting[number].is_empty() {
                continue;
            }
            let mut waiting = std::mem::take(&mut self.waiting[number]);
            let mut unread = waiting.unread();
            while let Some(batch) = self.runs.unpack(&mut unread) {
                let part = &mut self.parts[number];
                let others = self.reservation.bytes().saturating_sub(part.memory());
                part.add(&self.runs, &batch);
                self.touched[number] = true;
                if self.runs.has_spellings || !self.reservation.try_keep(others + part.memory()) {
                    self.give_way();
                }
            }
            self.rivals.take_from(&mut waiting);
            self.waiting[number] = waiting;
        }
    }

    fn give_way(&mut self) {
        for (part, is_touched) in self.parts.iter_mut().zip(&mut self.touched) {
            if std::mem::take(is_touched) || !self.has_given_way {
                part.give_way(&mut self.result, &mut |updates| self.rivals.add(updates));
            }
        }
        self.has_given_way = true;
        self.reservation.resize(0);
    }

    /// Gives the changes of the rows in the table. Once that has given way, it also gives the round's updates for an ordinary Reduce.
    pub fn end_round(&mut self) -> (Backlog, Option<Layer>) {
        self.add_waiting();
        let (mut values, mut updates) = (|| self.rivals.sorted().layers().to_vec(), None);
        let mut touched = self.parts.iter_mut().zip(self.touched).filter(|(_, is_touched)| *is_touched);
        if self.has_given_way
            || !touched.all(|(part, _)| part.show_changes(&mut self.result, &mut values).is_some())
        {
            self.give_way();
            updates = std::mem::take(self.rivals.sorted()).into_layer(self.reservation.budget());
        }
        self.touched = [false; PARTS];
        (self.result.take(), updates)
    }

    /// Gives all rows of the table.
    pub fn rows(&mut self) -> Backlog {
        self.parts.iter().for_each(|part| part.show_all(&mut self.result, 1));
        self.result.take()
    }
}

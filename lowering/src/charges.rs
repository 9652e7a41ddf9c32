//! Counts faults by the node that raised them and, within a loop, by the round.
//!
//! A fault of a row that a later round takes back still counts, since the rounds mean what they would one by one. So the
//! rounds of a loop are never added up before each has been judged by itself.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use freshet_plan::{Faults, Fingerprint, Tally};

/// Faults that one part of the plan has raised.
pub struct Charge {
    pub part: Fingerprint,
    /// It is empty outside loops.
    pub round: Vec<u64>,
    pub tally: Tally,
}

/// The faults of one node on one worker, by round. Clones share them.
#[derive(Clone, Default)]
pub struct FaultLog(Rc<RefCell<BTreeMap<Vec<u64>, Faults>>>);

impl FaultLog {
    /// Lets the work raise faults in that round.
    pub fn during<R>(&self, round: Vec<u64>, work: impl FnOnce(&mut Faults) -> R) -> R {
        let mut faults = self.0.borrow_mut().remove(&round).unwrap_or_default();
        let result = work(&mut faults);
        if !faults.is_empty() {
            self.0.borrow_mut().insert(round, faults);
        }
        result
    }

    pub fn take(&self, part: Fingerprint) -> impl Iterator<Item = Charge> + use<> {
        let charges = move |(round, faults): (Vec<u64>, Faults)| {
            faults.into_tallies().map(move |tally| Charge { part, round: round.clone(), tally })
        };
        self.0.take().into_iter().flat_map(charges)
    }
}

/// Gives the tallies to be judged. Of a loop, those are the faults that some round has more of than the round before.
pub fn tallies(charges: impl IntoIterator<Item = Charge>) -> Vec<Tally> {
    let (mut all, mut by_round) = (Vec::new(), BTreeMap::<_, Faults>::new());
    for Charge { round, tally, .. } in charges {
        if round.is_empty() { all.push(tally) } else { by_round.entry(round).or_default().add(tally) }
    }
    all.extend(by_round.into_values().flat_map(Faults::into_tallies).filter(|tally| tally.count > 0));
    all
}

//! Gives a join or a Reduce within a loop what its keys hold in the current round.
//!
//! A *pass* is one run of the innermost loop: an epoch, and a round of each loop around that one. When a key first changes in a
//! pass, its past is read once, and each update that bears on the pass is put on an agenda for its own round. The updates
//! that have come up so far are added up without their rounds, so a key costs no more in a late round than in an early one.
//!
//! They are added up by their *age*, which has a bit for the epoch and for each outer loop, set if the update is from before.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use freshet_storage::{Budget, Layer, LayerBuilder, Reader, Stack, Update};

use super::agenda::{Agenda, Tag};
use super::past::Past;
use super::stage::Round;
use crate::time::Epoch;

pub type Age = Tag;

/// A tag is an age, with these bits for the second input and for an update of a round that is over.
const SECOND: Tag = 1 << 14;
const OVERDUE: Tag = 1 << 15;

/// The updates of one input that have one age.
pub struct Holding {
    pub input: usize,
    pub age: Age,
    /// Those of the rounds before.
    pub earlier: Vec<Layer>,
    /// Those of this round.
    pub fresh: Option<Layer>,
}

pub struct Recall {
    pasts: Vec<Rc<RefCell<Past>>>,
    pass: (Epoch, Round),
    /// By input and age.
    sums: BTreeMap<(usize, Age), Stack>,
    /// The keys whose past has been read in this pass.
    recalled: Stack,
    replays: Agenda,
    /// Keys that later passes must look at, since an update of theirs meets one from before there.
    revisits: Agenda,
    budget: Arc<Budget>,
}

impl Recall {
    pub fn new(pasts: Vec<Rc<RefCell<Past>>>, budget: &Arc<Budget>) -> Recall {
        let ((pass, sums, recalled), [replays, revisits]) =
            (Default::default(), [(); 2].map(|()| Agenda::new(budget)));
        Recall { pasts, pass, sums, recalled, replays, revisits, budget: Arc::clone(budget) }
    }

    /// Takes the new updates of each input, and gives all that the keys which change in this round hold.
    pub fn step(
        &mut self,
        epoch: Epoch,
        round: &[u64],
        fresh: Vec<Option<Layer>>,
        wanted: &mut Vec<Round>,
    ) -> Vec<Holding> {
        let outer = &round[..round.len() - 1];
        if (self.pass.0, &self.pass.1[..]) != (epoch, outer) {
            if self.pass.0 != epoch {
                self.replays.clear();
                self.revisits.clear();
            }
            (self.pass, self.sums, self.recalled) =
                ((epoch, outer.to_vec()), BTreeMap::new(), Stack::default());
            self.pasts.iter().for_each(|past| past.borrow_mut().end_pass());
        }
        let revisited = self.revisits.take(round, wanted).into_iter().map(|(_, keys)| keys);
        self.read_pasts(&Vec::from_iter(fresh.iter().flatten().cloned().chain(revisited)), round);
        // Reading may have found more to revisit, though none in this round.
        self.revisits.take(round, wanted);

        let mut now = BTreeMap::new();
        for (input, layer) in fresh.into_iter().enumerate().filter_map(|(input, layer)| Some((input, layer?)))
        {
            self.pasts[input].borrow_mut().add(round, &layer, !outer.is_empty());
            now.insert((input, 0), layer);
        }
        for (tag, layer) in self.replays.take(round, wanted) {
            let place = (usize::from(tag & SECOND != 0), tag & !(SECOND | OVERDUE));
            if tag & OVERDUE == 0 {
                _ = now.insert(place, layer)
            } else {
                self.sums.entry(place).or_default().extend([layer], &self.budget)
            }
        }
        now.keys().for_each(|place| _ = self.sums.entry(*place).or_default());
        let holding = |(&(input, age), sum): (&(usize, Age), &mut Stack)| {
            let (earlier, fresh) = (sum.layers().to_vec(), now.remove(&(input, age)));
            sum.extend(fresh.clone(), &self.budget);
            Holding { input, age, earlier, fresh }
        };
        self.sums.iter_mut().map(holding).collect()
    }

    /// Puts the past of those keys on the agendas that this pass has not met before.
    fn read_pasts(&mut self, changed: &[Layer], now: &[u64]) {
        let mut pasts = Vec::from_iter(self.pasts.iter().map(|past| past.borrow().reader()));
        if pasts.iter().all(Option::is_none) {
            return;
        }
        let (mut changed, mut known) = (Reader::new([], changed), Reader::new(self.recalled.layers(), &[]));
        let (mut recalled, innermost) = (LayerBuilder::new(&self.budget), now.len() - 1);
        while let Some(key) = changed.next_changed_key() {
            if known.seek(key) {
                continue;
            }
            let mark = Update { key, value: &[], copies: 1 };
            recalled.push(mark);
            for (past, side) in
                pasts.iter_mut().zip([0, SECOND]).filter_map(|(past, side)| Some((past.as_mut()?, side)))
            {
                past.visit(key, now.len(), |then, is_earlier_epoch, update| {
                    let outer = || then.iter().zip(now).take(innermost);
                    let is_ahead = outer().any(|(then, now)| then > now);
                    let age = outer().fold(Age::from(is_earlier_epoch), |age, (then, now)| {
                        age << 1 | Age::from(then < now)
                    });
                    let overdue = if then[innermost] < now[innermost] { OVERDUE } else { 0 };
                    // The update first bears on this key's change in the later of the two rounds of each loop.
                    then.iter_mut().zip(now).for_each(|(then, now)| *then = (*then).max(*now));
                    if is_ahead {
                        then[innermost] = now[innermost];
                        self.revisits.add(then, 0, mark);
                    } else {
                        self.replays.add(then, side | overdue | age, update);
                    }
                });
            }
        }
        self.recalled.extend(recalled.done(), &self.budget);
    }
}

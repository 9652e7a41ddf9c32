//! Numbers the nodes that an epoch visits, and keeps the sets of those that are known to be connected.

use std::sync::Arc;

use freshet_plan::{Row, Span};
use freshet_storage::{Budget, OrUnwind, Reservation};
use hashbrown::HashTable;

/// The number of a node.
pub type Id = u32;

pub struct Nodes<'a> {
    ids: HashTable<Id>,
    /// The packed nodes, end to end.
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Each node leads to another of its set, and one stands for the set by leading to itself.
    leads: Vec<Id>,
    /// For a node that stands for a set, the first node in it.
    firsts: Vec<Id>,
    /// The label that each node had before the epoch.
    pub old_labels: Vec<Option<Id>>,
    reservation: Reservation,
    statement: &'a Span,
}

#[inline]
fn name_in<'a>(bytes: &'a [u8], ends: &[usize], id: Id) -> &'a [u8] {
    &bytes[id.checked_sub(1).map_or(0, |before| ends[before as usize])..ends[id as usize]]
}

impl<'a> Nodes<'a> {
    pub fn new(budget: &Arc<Budget>, statement: &'a Span) -> Self {
        let (ids, bytes, ends, leads, firsts, old_labels) = Default::default();
        Nodes { ids, bytes, ends, leads, firsts, old_labels, reservation: budget.reservation(), statement }
    }

    pub fn count(&self) -> Id {
        self.ends.len() as Id
    }

    #[inline]
    pub fn name(&self, id: Id) -> &[u8] {
        name_in(&self.bytes, &self.ends, id)
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<Id> {
        self.ids.find(Row::stable_hash_of(name), |id| self.name(*id) == name).copied()
    }

    /// Adds a node that is not there yet, as a set of its own.
    pub fn add(&mut self, name: &[u8], old_label: Option<Id>) -> Id {
        const BYTES_PER_NODE: usize = 48;
        const STEP: usize = 1 << 18;
        let (id, Nodes { ids, bytes, ends, .. }) =
            (Id::try_from(self.ends.len()).expect("nodes are fewer than 2^32"), &mut *self);
        bytes.extend_from_slice(name);
        ends.push(bytes.len());
        ids.insert_unique(Row::stable_hash_of(name), id, |id| Row::stable_hash_of(name_in(bytes, ends, *id)));
        self.leads.push(id);
        self.firsts.push(id);
        self.old_labels.push(old_label);
        let memory = self.bytes.len() + self.ends.len() * BYTES_PER_NODE;
        if memory > self.reservation.bytes() + STEP {
            let admitted = self.reservation.budget().admit("the list of linked records", memory);
            admitted.map_err(|error| error.at(self.statement)).or_unwind();
            self.reservation.resize(memory);
        }
        id
    }

    /// The node that stands for the set of this one.
    #[inline]
    pub fn set_of(&mut self, mut id: Id) -> Id {
        while self.leads[id as usize] != id {
            let next = self.leads[self.leads[id as usize] as usize];
            (self.leads[id as usize], id) = (next, next);
        }
        id
    }

    /// Makes one set of two. What stood for the first stands for both.
    #[inline]
    pub fn unite(&mut self, kept: Id, added: Id) {
        let [kept, added] = [kept, added].map(|id| self.set_of(id) as usize);
        if kept != added {
            self.leads[added] = kept as Id;
            if self.name(self.firsts[added]) < self.name(self.firsts[kept]) {
                self.firsts[kept] = self.firsts[added];
            }
        }
    }

    /// The first node in the set of this one.
    pub fn first_with(&mut self, id: Id) -> Id {
        let set = self.set_of(id);
        self.firsts[set as usize]
    }
}

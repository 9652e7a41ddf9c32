//! The search from one anchor along one route, by backtracking over the rows so far.

use std::collections::{HashMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;

use freshet_plan::stream::Mode;
use freshet_plan::{Batch, Column, Expr, Faults, Row, row};

use super::program::{Gap, Lookup, Program, Route};

/// Stands for a row that is yet to come, and for an unassigned name, both of which compare last.
const NO_POSITION: u64 = u64::MAX;

#[derive(Clone)]
pub struct Event {
    pub position: u64,
    pub time: i64,
    pub row: Column,
}

/// The rows of an index by key, each list in the order of the sequence.
pub type Lists = HashMap<Row, VecDeque<Event>>;

/// A candidate, or the start of one that a row to come may continue.
pub struct Candidate {
    /// The positions in ascending order, and then by name.
    pub rank: (Vec<u64>, Vec<u64>),
    /// By name.
    pub rows: Vec<Column>,
    /// It is certain, or certain to fail, once this time has passed.
    pub deadline: i64,
    /// If it is only a start: the rows that would continue or end it.
    pub awaited: Vec<(Arc<Lookup>, Row)>,
}

pub struct Search<'a> {
    pub program: &'a Program,
    pub lists: &'a [Lists],
    pub faults: &'a mut Faults,
    /// All rows before this time are in.
    pub now: i64,
    /// No candidate starts before this position.
    pub floor: u64,
    pub found: Vec<Candidate>,
    /// One row, with a column for each name.
    pub assigned: Batch,
    /// The position and time of each name's row.
    pub places: Vec<(u64, i64)>,
}

/// None if a key is null, since that equals nothing.
pub fn key_of(keys: &[Expr], assigned: &Batch) -> Option<Row> {
    let mut bytes = Vec::new();
    for key in keys {
        // The test that the key stems from raises its faults.
        let value = key.eval_row(assigned, 0, &mut Faults::default());
        if value.is_null() {
            return None;
        }
        row::pack_key(&value, &mut bytes);
    }
    Some(Row::new(&bytes))
}

pub fn all_hold(tests: &[Expr], assigned: &Batch, faults: &mut Faults) -> bool {
    tests.iter().all(|test| test.eval_row(assigned, 0, faults).holds())
}

impl<'a> Search<'a> {
    /// Adds to `found` the route's best candidate, or all of them where the mode reports all.
    pub fn follow(&mut self, route: &Route, anchor: &Event) {
        self.assigned.columns.fill(self.program.no_row.clone());
        self.places.fill((NO_POSITION, 0));
        self.assign(route.anchor, anchor);
        if all_hold(&route.anchor_tests, &self.assigned, self.faults) {
            self.extend(route, 0);
        }
    }

    fn assign(&mut self, name: usize, event: &Event) {
        self.assigned.columns[name] = event.row.clone();
        self.places[name] = (event.position, event.time);
    }

    /// The times that are at most `WITHIN` from that of a name.
    fn reach_of(&self, name: usize) -> RangeInclusive<i64> {
        let time = self.places[name].1;
        self.program.within.map_or(i64::MIN..=i64::MAX, |within| time - within..=time + within)
    }

    /// The rows under a key from position `start` up to but excluding `end`, at these times.
    fn rows(
        &self,
        lookup: &Lookup,
        key: &Row,
        (start, end): (u64, u64),
        times: &RangeInclusive<i64>,
    ) -> impl DoubleEndedIterator<Item = &'a Event> + use<'a> {
        let within = |list: &'a VecDeque<Event>| {
            let first = list.partition_point(|it| it.position < start || it.time < *times.start());
            list.range(
                first..list.partition_point(|it| it.position < end && it.time <= *times.end()).max(first),
            )
        };
        self.lists[lookup.index].get(key).map(within).into_iter().flatten()
    }

    /// The position of the first row before `end` that the negation forbids.
    fn first_forbidden(&mut self, gap: &Gap, end: u64, times: &RangeInclusive<i64>) -> Option<u64> {
        let (lookup, start) = (&gap.lookup, gap.after.map_or(0, |name| self.places[name].0 + 1));
        let mut rows = self.rows(lookup, &key_of(&lookup.keys, &self.assigned)?, (start, end), times);
        let forbidden = rows.find(|event| {
            self.assigned.columns[lookup.name] = event.row.clone();
            all_hold(&lookup.tests, &self.assigned, self.faults)
        });
        forbidden.map(|event| event.position)
    }

    fn is_clear(&mut self, gap: &Gap, times: &RangeInclusive<i64>) -> bool {
        self.first_forbidden(gap, gap.before.map_or(NO_POSITION, |name| self.places[name].0), times).is_none()
    }

    /// Assigns the names from this step on, and tells whether that found anything.
    fn extend(&mut self, route: &Route, at: usize) -> bool {
        let Some(step) = route.steps.get(at) else { return self.complete(route) };
        let (mode, lookup, times) = (self.program.mode, &step.lookup, self.reach_of(route.anchor));
        let Some(key) = key_of(&lookup.keys, &self.assigned) else { return false };
        let start = step.after.map_or(self.floor, |name| self.places[name].0 + 1);
        let mut end = if mode == Mode::Next { NO_POSITION } else { self.places[route.anchor].0 };
        for gap in &step.caps {
            end = self.first_forbidden(gap, end, &times).map_or(end, |position| position + 1);
        }
        let (mut rows, mut has_found) = (self.rows(lookup, &key, (start, end), &times), false);
        while let Some(event) = if mode == Mode::Recent { rows.next_back() } else { rows.next() } {
            self.assign(lookup.name, event);
            if !all_hold(&lookup.tests, &self.assigned, self.faults)
                || !step.gaps.iter().all(|gap| self.is_clear(gap, &times))
            {
                continue;
            }
            match self.extend(route, at + 1) {
                true if mode == Mode::Any => has_found = true,
                true => return true,
                false if step.is_greedy => return has_found,
                false => {}
            }
        }
        if end != NO_POSITION || self.now == i64::MAX || self.now > *times.end() {
            return has_found;
        }
        let keyed = |gap: &Gap| Some((Arc::clone(&gap.lookup), key_of(&gap.lookup.keys, &self.assigned)?));
        let awaited = step.caps.iter().filter_map(keyed).chain([(Arc::clone(lookup), key)]).collect();
        self.places[lookup.name].0 = NO_POSITION;
        self.add(&route.order[..at + 2], *times.end(), awaited);
        true
    }

    fn complete(&mut self, route: &Route) -> bool {
        let (first, last) = (route.order[0], route.order[route.order.len() - 1]);
        let mut deadline = i64::MIN;
        for gap in &route.edges {
            let times = self.reach_of(if gap.after.is_some() { first } else { last });
            if !self.is_clear(gap, &times) {
                return false;
            }
            if gap.after.is_some() {
                deadline = *times.end();
            }
        }
        self.add(&route.order, deadline, Vec::new());
        true
    }

    fn add(&mut self, order: &[usize], deadline: i64, awaited: Vec<(Arc<Lookup>, Row)>) {
        let ascending = order.iter().map(|name| self.places[*name].0).collect();
        let rank = (ascending, self.places.iter().map(|(position, _)| *position).collect());
        self.found.push(Candidate { rank, rows: self.assigned.columns.clone(), deadline, awaited });
    }
}

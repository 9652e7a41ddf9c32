//! Goes once along a sequence of rows, in which a summary stands for each run of rows that no frame divides.

use std::ops::Range;

use super::super::int;
use super::frame::are_near;
use super::tally::{Tally, Unit};
use super::{Look, Shape};
use crate::row;
use crate::value::{Filling, Value};

// A summary is a tuple of these parts, and then one part for each look.
/// The number of its rows.
pub const SIZE: i64 = 0;
/// What its first row has in the value that `within` goes by.
pub const FIRST: i64 = 1;
/// The same for its last row.
pub const LAST: i64 = 2;
const LOOKS: i64 = 3;

/// Rows and summaries in order. Each is one unit.
pub struct Sequence<'a> {
    shape: &'a Shape,
    /// The values of all rows, end to end.
    values: Vec<Value>,
    units: Vec<Entry<'a>>,
    /// The number of rows that all units stand for.
    size: i64,
}

struct Entry<'a> {
    /// The number of rows before it.
    place: i64,
    /// Where its values start, unless it is a summary.
    start: usize,
    summary: Option<&'a Value>,
}

impl<'a> Sequence<'a> {
    /// An empty one, with room for so many rows.
    pub fn new(shape: &'a Shape, rows: usize) -> Self {
        Sequence {
            shape,
            values: Vec::with_capacity(rows * shape.width),
            units: Vec::with_capacity(rows),
            size: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.units.len()
    }

    /// Appends rows whose values are packed end to end.
    #[inline]
    pub fn push_rows(&mut self, mut packed: &[u8]) {
        while !packed.is_empty() {
            self.units.push(Entry { place: self.size, start: self.values.len(), summary: None });
            self.size += 1;
            (0..self.shape.width)
                .for_each(|_| row::unpack_to(&mut packed, |it| it.push_to(&mut self.values)));
        }
    }

    /// Appends what [`Sequence::summary`] gave.
    pub fn push_summary(&mut self, summary: &'a Value) {
        self.units.push(Entry { place: self.size, start: 0, summary: Some(summary) });
        self.size += int(summary.element(SIZE));
    }

    #[inline]
    fn row(&self, unit: usize) -> &[Value] {
        &self.values[self.units[unit].start..][..self.shape.width]
    }

    /// The unit as the look with that number sees it.
    #[inline]
    fn unit(&self, unit: usize, look: usize) -> Unit<'_> {
        match self.units[unit].summary {
            Some(summary) => Unit::Summary(summary.element(LOOKS + look as i64)),
            None => Unit::Row(self.row(unit)),
        }
    }

    #[inline]
    fn place(&self, unit: usize) -> i64 {
        self.units.get(unit).map_or(self.size, |entry| entry.place)
    }

    /// What the unit's row at that end has in the value that `within` goes by.
    fn measure(&self, unit: usize, end: i64) -> &Value {
        match (self.units[unit].summary, &self.shape.within) {
            (Some(summary), _) => summary.element(end),
            (None, Some((at, _))) => &self.row(unit)[*at],
            (None, None) => &Value::Null,
        }
    }

    /// One unit that stands for all of these, of which there is at least one.
    pub fn summary(&self) -> Value {
        let partial = |(number, look): (usize, &Look)| match look {
            Look::Own(_) | Look::Index => Value::Null,
            Look::Rank(at) | Look::DenseRank(at) => {
                let mut peers = Peers::default();
                (0..self.len()).for_each(|unit| peers.enter(self, unit, number, *at));
                peers.partial(self.size)
            }
            Look::Over(_, taken) => {
                let mut tally = Tally::new(*taken);
                (0..self.len()).for_each(|unit| tally.enter(self.unit(unit, number)));
                tally.partial()
            }
        };
        let ends = [self.measure(0, FIRST).clone(), self.measure(self.len() - 1, LAST).clone()];
        let partials = self.shape.looks.iter().enumerate().map(partial);
        Value::tuple([Value::Int(self.size)].into_iter().chain(ends).chain(partials))
    }

    /// For each of these units, which are rows, the tuple of its looks.
    pub fn results(&self, own: Range<usize>) -> Value {
        let Shape { looks, within, only, .. } = self.shape;
        let state = |look: &Look| match look {
            Look::Over(_, taken) => State::Tally(Tally::new(*taken)),
            _ => State::Peers(Peers::default()),
        };
        let (mut states, mut results) =
            (Vec::from_iter(looks.iter().map(state)), Vec::with_capacity(own.len()));
        // These are the units that are near enough to the current row.
        let mut near = 0..if within.is_some() { 0 } else { self.len() };
        for unit in own.filter(|unit| only.is_none_or(|at| self.row(*unit)[at].holds())) {
            let (row, place) = (self.row(unit), self.place(unit));
            if let Some((at, reach)) = within {
                let is_near = |other: usize| are_near(self.measure(other, FIRST), &row[*at], reach);
                near.start = (near.start..unit).find(|other| is_near(*other)).unwrap_or(unit);
                near.end =
                    (near.end.max(unit + 1)..self.len()).find(|other| !is_near(*other)).unwrap_or(self.len());
            }
            let mut result = Filling::with_room(looks.len());
            for (number, (look, state)) in looks.iter().zip(&mut states).enumerate() {
                result.push(match (look, state) {
                    (Look::Own(at), _) => row[*at].clone(),
                    (Look::Rank(at) | Look::DenseRank(at), State::Peers(peers)) => {
                        (peers.seen..=unit).for_each(|unit| peers.enter(self, unit, number, *at));
                        Value::Int(if matches!(look, Look::Rank(_)) { peers.place + 1 } else { peers.runs })
                    }
                    (Look::Over(frame, _), State::Tally(tally)) => {
                        let whole =
                            frame.whole(place, self.place(near.start)..self.place(near.end), self.size);
                        self.advance(tally, number, frame.within(whole));
                        tally.result()
                    }
                    _ => Value::Int(place),
                });
            }
            results.push(Value::Tuple(result.finish()));
        }
        Value::Array(results.into())
    }

    /// Moves the tally of the look with that number on to the rows in these places.
    #[inline]
    fn advance<'s>(&'s self, tally: &mut Tally<'s>, look: usize, places: Range<i64>) {
        while self.place(tally.held.end) < places.end {
            tally.enter(self.unit(tally.held.end, look));
        }
        while self.place(tally.held.start) < places.start {
            tally.leave(self.unit(tally.held.start, look));
        }
    }
}

enum State<'a> {
    Tally(Tally<'a>),
    Peers(Peers<'a>),
}

/// The runs of rows that share a rank.
#[derive(Default)]
struct Peers<'a> {
    /// The values of the first run and of the latest.
    ends: Option<[&'a Value; 2]>,
    runs: i64,
    /// Where the latest starts.
    place: i64,
    /// The number of units that have entered.
    seen: usize,
}

impl<'a> Peers<'a> {
    fn enter(&mut self, sequence: &'a Sequence, unit: usize, look: usize, at: usize) {
        let ([first, last], runs, in_last_run) = match sequence.unit(unit, look) {
            Unit::Row(row) => ([&row[at]; 2], 1, 1),
            Unit::Summary(it) => ([it.element(0), it.element(1)], int(it.element(2)), int(it.element(3))),
        };
        let new_runs = runs - i64::from(self.ends.is_some_and(|[_, latest]| latest == first));
        if new_runs > 0 {
            self.place = sequence.place(unit + 1) - in_last_run;
        }
        self.ends = Some([self.ends.map_or(first, |[known, _]| known), last]);
        (self.runs, self.seen) = (self.runs + new_runs, unit + 1);
    }

    /// Its part of the summary of so many rows.
    fn partial(&self, size: i64) -> Value {
        let numbers = [self.runs, size - self.place].map(Value::Int);
        Value::tuple(self.ends.into_iter().flatten().cloned().chain(numbers))
    }
}

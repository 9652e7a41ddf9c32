//! What one look keeps of its frame while that moves along a sequence. Each unit enters once and leaves once.

use std::collections::VecDeque;
use std::ops::Range;

use super::super::int;
use super::Taken;
use crate::expr::Summary;
use crate::primitive::compare_directed;
use crate::sum::{ExactSum, Term};
use crate::value::{Value, items};

/// One row, or the summary of many, as a look sees it.
#[derive(Clone, Copy)]
pub enum Unit<'a> {
    Row(&'a [Value]),
    /// What [`Tally::partial`] gave for the rows.
    Summary(&'a Value),
}

pub struct Tally<'a> {
    taken: Taken,
    /// The numbers of the units that are in the frame.
    pub held: Range<usize>,
    count: i64,
    sum: ExactSum,
    /// The values that are the result or may yet become it, each with the number of its unit.
    candidates: VecDeque<(usize, &'a Value)>,
}

impl<'a> Tally<'a> {
    pub fn new(taken: Taken) -> Self {
        Tally { taken, held: 0..0, count: 0, sum: ExactSum::default(), candidates: VecDeque::new() }
    }

    /// Takes in the unit behind those that it holds.
    #[inline]
    pub fn enter(&mut self, unit: Unit<'a>) {
        let number = self.held.end;
        self.held.end += 1;
        let candidate = match (self.taken, unit) {
            (Taken::Count(_) | Taken::Sum(_), _) => return self.add(unit, 1),
            (_, Unit::Summary(partial)) => items(partial).first(),
            (Taken::Min(at) | Taken::Max(at), Unit::Row(row)) => Some(&row[at]).filter(|it| !it.is_null()),
            (Taken::All(at), Unit::Row(row)) => Some(&row[at]).filter(|it| !it.is_missing()),
            (Taken::First { value, among } | Taken::Last { value, among }, Unit::Row(row)) => {
                among.is_none_or(|among| row[among].holds()).then(|| &row[value])
            }
        };
        let Some(candidate) = candidate else { return };
        match self.taken {
            Taken::Min(_) | Taken::Max(_) => {
                let descending = matches!(self.taken, Taken::Max(_));
                let is_beaten =
                    |it: &mut (usize, &Value)| compare_directed(candidate, it.1, descending).is_le();
                while self.candidates.pop_back_if(is_beaten).is_some() {}
            }
            Taken::Last { .. } => self.candidates.clear(),
            _ => {}
        }
        self.candidates.push_back((number, candidate));
    }

    /// Lets go of the first unit that it holds.
    #[inline]
    pub fn leave(&mut self, unit: Unit<'a>) {
        self.add(unit, -1);
        self.candidates.pop_front_if(|(number, _)| *number == self.held.start);
        self.held.start += 1;
    }

    #[inline]
    fn add(&mut self, unit: Unit, copies: i64) {
        match (self.taken, unit) {
            (Taken::Count(at), Unit::Row(row)) => self.count += copies * i64::from(!row[at].is_null()),
            (Taken::Count(_), Unit::Summary(count)) => self.count += copies * int(count),
            (Taken::Sum(at), Unit::Row(row)) => self.sum.add(&row[at], copies),
            (Taken::Sum(_), Unit::Summary(terms)) => {
                for [kind, position, amount] in items(terms).as_chunks().0 {
                    let term = Term { kind: int(kind), position: int(position) };
                    self.sum.add_term(term, int(amount).wrapping_mul(copies));
                }
            }
            _ => {}
        }
    }

    /// The look's value for the units that it holds.
    #[inline]
    pub fn result(&self) -> Value {
        let first = || self.candidates.front().map(|(_, value)| Value::clone(value));
        match self.taken {
            Taken::Count(_) => Value::Int(self.count),
            Taken::Sum(_) => self.sum.total(Summary::OpenSum).unwrap_or_default(),
            Taken::Min(_) | Taken::Max(_) => first().unwrap_or(Value::Null),
            Taken::First { .. } | Taken::Last { .. } => first().unwrap_or(Value::Missing),
            Taken::All(_) => Value::array(self.candidates.iter().map(|(_, value)| Value::clone(value))),
        }
    }

    /// What stands for those units in a frame that holds them all.
    pub fn partial(&self) -> Value {
        match self.taken {
            Taken::Count(_) => Value::Int(self.count),
            Taken::Sum(_) => {
                let terms = self.sum.terms().flat_map(|(term, amount)| [term.kind, term.position, amount]);
                Value::array(terms.map(Value::Int))
            }
            Taken::All(_) => Value::Null,
            _ => Value::tuple(self.candidates.front().map(|(_, value)| Value::clone(value))),
        }
    }
}

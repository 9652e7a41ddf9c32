//! Items: what travels in place of a record while pairs are formed.
//!
//! An item is a tuple of the record's id, its input's number, and each part of the condition that reads only one
//! record. So those parts are computed once for a record, not once for each of its pairs.

use freshet_plan::{Expr, Local};

use super::records::{ID, INPUT};
use crate::measures::{call_of_measure, prepared};

pub const ITEM_ID: i64 = 0;
pub const ITEM_INPUT: i64 = 1;
const FIRST_PART: usize = 2;

#[derive(Clone, Default)]
pub struct Items {
    /// Each an expression on a record, and whether the left and the right record of a pair need it.
    parts: Vec<(Expr, [bool; 2])>,
}

impl Items {
    /// From an expression on two records, the same on their items.
    pub fn rewrite(&mut self, mut expr: Expr) -> Expr {
        convert_arguments(&mut expr);
        self.take_parts(&mut expr, &mut Vec::new(), true);
        expr
    }

    /// The place in an item of an expression on its record.
    pub fn add(&mut self, part: &Expr, side: usize) -> usize {
        let known = self.parts.iter().position(|(known, _)| known.fingerprint() == part.fingerprint());
        let place = known.unwrap_or_else(|| {
            self.parts.push((part.clone(), [false; 2]));
            self.parts.len() - 1
        });
        self.parts[place].1[side] = true;
        FIRST_PART + place
    }

    /// `eager` is false in the branches of a conditional and within `try`, where only paths are sure to raise no needless fault.
    fn take_parts(&mut self, expr: &mut Expr, bound: &mut Vec<Local>, eager: bool) {
        let uses_local = expr.contains(|part| matches!(part, Expr::Local(local) if bound.contains(local)));
        let movable = expr.as_path().is_some() || (eager && !uses_local && !expr.may_fail_fatally());
        if let Some(side) = side_of(expr).filter(|_| movable) {
            let place = self.add(&expr.clone().map_columns(|_| Expr::Column(0)), side);
            *expr = Expr::Column(side).index(place as i64);
            return;
        }
        let (conditional, mut eager_here) = (matches!(expr, Expr::If(_)), eager && !expr.catches());
        expr.for_each_part_mut(|part, locals| {
            bound.extend(locals);
            self.take_parts(part, bound, eager_here);
            bound.truncate(bound.len() - locals.len());
            eager_here = eager && !conditional;
        });
    }

    /// The item of a row of records, for use on these sides of a pair.
    pub fn item(&self, sides: [bool; 2]) -> Expr {
        let parts = self.parts.iter().map(|(part, needed)| {
            if (sides[0] && needed[0]) || (sides[1] && needed[1]) { part.clone() } else { Expr::NULL }
        });
        Expr::Tuple([Expr::Column(ID), Expr::Column(INPUT)].into_iter().chain(parts).collect())
    }
}

/// The one record of the pair that the expression reads.
pub fn side_of(expr: &Expr) -> Option<usize> {
    (0..2).find(|side| expr.reads_only(|column| column == *side) && !expr.reads_only(|_| false))
}

/// Makes a step of its own of what a measure does to each of its values. Screens, signatures and sieves rely on it.
fn convert_arguments(expr: &mut Expr) {
    expr.for_each_part_mut(|part, _| convert_arguments(part));
    let Some(measure) = call_of_measure(expr).map(|(name, _)| name.to_owned()) else { return };
    if let Expr::Call(_, arguments, span) = expr {
        arguments.iter_mut().take(2).for_each(|value| *value = prepared(&measure, value.clone(), span));
    }
}

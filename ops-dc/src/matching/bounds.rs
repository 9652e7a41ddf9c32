//! What a condition on two items implies: values that are equal, and how far measures may fall short of 1.
//!
//! All that is derived here holds for every pair that meets the condition, so it can rule out pairs and lose none.

use std::hash::{Hash, Hasher};

use freshet_plan::value::date::DAY;
use freshet_plan::value::number;
use freshet_plan::{Expr, Key, Package};

use super::items::side_of;
use crate::comparable::SAME;
use crate::measures::{DEFAULT_DAYS, DEFAULT_NUMBER_RANGE, call_of_measure, tokens};
use crate::steps::call_of;

/// Far more than the rounding of measures can amount to.
const TOLERANCE: f64 = 1e-9;
/// Each `minimum` within a mean multiplies the bounds. Leaving some out costs only time.
const MOST_BOUNDS: usize = 16;

/// A kind of loss: 1 less a measure, or a number of edits.
#[derive(Clone, Debug, PartialEq)]
pub enum Loss {
    Exact,
    Levenshtein,
    Edits,
    /// The name of a measure on sets.
    Sets(String),
    /// The distance between two numbers or instants at which the measure reaches 0.
    Distance(f64),
}

#[derive(Clone, Debug)]
pub struct Term {
    pub weight: f64,
    pub loss: Loss,
    /// Where the two values are in the left and the right item.
    pub places: [i64; 2],
}

/// The weighted sum of the losses is at most the allowance.
#[derive(Clone, Debug)]
pub struct Budget {
    pub terms: Vec<Term>,
    pub allowance: f64,
}

impl Hash for Loss {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Loss::Exact | Loss::Levenshtein | Loss::Edits => {}
            Loss::Sets(measure) => measure.hash(state),
            Loss::Distance(range) => range.to_bits().hash(state),
        }
    }
}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Term { weight, loss, places } = self;
        (weight.to_bits(), loss, places).hash(state);
    }
}

impl Hash for Budget {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Budget { terms, allowance } = self;
        (terms, allowance.to_bits()).hash(state);
    }
}

pub fn budgets(condition: &Expr) -> Vec<Budget> {
    condition.clone().into_conjuncts().iter().flat_map(|it| of_comparison(it).unwrap_or_default()).collect()
}

/// Conditions of which one must hold, if the condition has an `or` at its top.
pub fn alternatives(condition: &Expr) -> Option<Vec<Expr>> {
    fn split(expr: Expr) -> Vec<Expr> {
        if let Expr::Or(parts) = expr { parts.into_iter().flat_map(split).collect() } else { vec![expr] }
    }
    condition.clone().into_conjuncts().into_iter().find(|it| matches!(it, Expr::Or(_))).map(split)
}

fn constant(expr: &Expr) -> Option<f64> {
    number::to_double(&expr.constant_value()?).filter(|it| it.is_finite())
}

fn of_comparison(comparison: &Expr) -> Option<Vec<Budget>> {
    if let Some((SAME, operands)) = call_of(crate::NAME, comparison) {
        let places = places(operands)?;
        return Some(vec![Budget {
            terms: vec![Term { weight: 1.0, loss: Loss::Exact, places }],
            allowance: 0.0,
        }]);
    }
    let (operator, [a, b]) = call_of(Package::CORE, comparison)? else { return None };
    let (larger, smaller) = match operator {
        ">" | ">=" => (a, b),
        "<" | "<=" => (b, a),
        "==" => {
            let (value, fixed) = if constant(a).is_some() { (b, a) } else { (a, b) };
            return at_most(value, fixed, false).or_else(|| at_least(value, fixed, false));
        }
        _ => return None,
    };
    let strict = operator.len() == 1;
    at_most(smaller, larger, strict).or_else(|| at_least(larger, smaller, strict))
}

fn at_most(distance: &Expr, most: &Expr, strict: bool) -> Option<Vec<Budget>> {
    let (("editDistance", values), most) = (call_of_measure(distance)?, constant(most)?) else { return None };
    let allowance = if strict { most.ceil() - 1.0 } else { most.floor() }.max(0.0);
    Some(vec![Budget {
        terms: vec![Term { weight: 1.0, loss: Loss::Edits, places: places(values)? }],
        allowance,
    }])
}

fn at_least(similarity: &Expr, least: &Expr, strict: bool) -> Option<Vec<Budget>> {
    let least = constant(least)?;
    let is_exact = matches!(call_of_measure(similarity), Some(("exact", _)));
    let allowance = if is_exact && strict && least >= 0.0 { 0.0 } else { (1.0 - least).max(0.0) + TOLERANCE };
    let sums = losses(similarity)?.into_iter().filter(|terms| !terms.is_empty());
    Some(sums.map(|terms| Budget { terms, allowance }).collect())
}

/// If the expression is null or from 0 to 1: sums that are each at most 1 less its value, with null as 0.
fn losses(similarity: &Expr) -> Option<Vec<Vec<Term>>> {
    let unknown = || vec![Vec::new()];
    let (name, arguments) = call_of(crate::NAME, similarity)?;
    let weighted: Vec<(f64, &Expr)> = match name {
        "editDistance" => return None,
        "minimum" => return Some(arguments.iter().map(losses).collect::<Option<Vec<_>>>()?.concat()),
        "maximum" | "averageKnown" => return arguments.iter().all(|it| losses(it).is_some()).then(unknown),
        "average" => arguments.iter().map(|it| (1.0, it)).collect(),
        "weighted" => {
            let pairs = arguments.as_chunks().0.iter();
            pairs
                .map(|[weight, score]| Some((constant(weight).filter(|it| *it >= 0.0)?, score)))
                .collect::<Option<_>>()?
        }
        _ => {
            call_of_measure(similarity)?;
            return Some(term(name, arguments).map_or_else(unknown, |term| vec![vec![term]]));
        }
    };
    mean_losses(&weighted)
}

fn mean_losses(scores: &[(f64, &Expr)]) -> Option<Vec<Vec<Term>>> {
    let total = Some(scores.iter().map(|it| it.0).sum::<f64>()).filter(|it| it.is_normal())?;
    let mut sums = vec![Vec::new()];
    for (weight, score) in scores {
        let choices = losses(score)?;
        let scaled = |term: &Term| Term { weight: term.weight * weight / total, ..term.clone() };
        let extended = sums.iter().flat_map(|sum: &Vec<Term>| {
            choices.iter().map(|more| {
                sum.iter().cloned().chain(more.iter().map(scaled).filter(|it| it.weight > 0.0)).collect()
            })
        });
        sums = extended.take(MOST_BOUNDS).collect();
    }
    Some(sums)
}

fn term(measure: &str, arguments: &[Expr]) -> Option<Term> {
    let range = |default| arguments.get(2).map_or(Some(default), constant).filter(|range| *range > 0.0);
    let loss = match measure {
        "exact" => Loss::Exact,
        "levenshtein" => Loss::Levenshtein,
        "numberSim" => Loss::Distance(range(DEFAULT_NUMBER_RANGE)?),
        "dateSim" => Loss::Distance(range(DEFAULT_DAYS)? * DAY as f64),
        _ => tokens::of_sets(measure).map(|_| Loss::Sets(measure.to_owned()))?,
    };
    Some(Term { weight: 1.0, loss, places: places(arguments)? })
}

/// If one of the first two arguments is a part of the left item and the other of the right: their places.
fn places(arguments: &[Expr]) -> Option<[i64; 2]> {
    let place = |side| {
        let path = arguments[..2].iter().find(|it| side_of(it) == Some(side))?.as_path()?;
        if let [Key::Index(place)] = path.keys[..] { Some(place) } else { None }
    };
    Some([place(0)?, place(1)?])
}

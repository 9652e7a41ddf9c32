//! A comparison whose conditions are all equalities or thresholds on measures, ready to judge many pairs of items.

use std::ops::RangeInclusive;

use freshet_plan::value::number;
use freshet_plan::{Expr, Fault, Fingerprint, Function, Key, Package, Value};

use super::sieve::{Need, ascii};
use crate::comparable::{SAME, same};
use crate::measures::{OfAscii, call_of_measure, of_ascii};
use crate::steps::call_of;

/// The parts of a left and a right item.
type Pair<'a> = [&'a [Value]; 2];

pub struct Thresholds {
    /// The values of each measure. If each has a null, the level is null.
    measured: Vec<[Operand; 2]>,
    tests: Vec<Test>,
}

/// A part of one of the two items, or a constant.
#[derive(Clone)]
enum Operand {
    Part(usize, usize),
    Constant(Value),
}

enum Test {
    Equal([Operand; 2]),
    /// A level for each range of scores.
    Scores(Measure, Vec<RangeInclusive<f64>>),
}

struct Measure {
    call: Fingerprint,
    function: Function,
    of_ascii: Option<OfAscii>,
    /// No range starts below this.
    floor: f64,
    values: [Operand; 2],
    parameter: Option<Value>,
}

impl Thresholds {
    pub fn of(conditions: &[Expr]) -> Option<Thresholds> {
        let mut all = Thresholds { measured: Vec::new(), tests: Vec::new() };
        conditions.iter().try_for_each(|condition| all.add(condition))?;
        Some(all)
    }

    fn add(&mut self, condition: &Expr) -> Option<()> {
        if let Some((SAME, operands)) = call_of(crate::NAME, condition) {
            self.tests.push(Test::Equal(Operand::first_two(operands)?));
            return Some(());
        }
        let (operator, operands) = call_of(Package::CORE, condition)?;
        let [measure @ Expr::Call(function, arguments, _), Expr::Const(threshold)] = operands else {
            return None;
        };
        let (name, values) = (call_of_measure(measure)?.0, Operand::first_two(arguments)?);
        let threshold = number::to_double(threshold)?;
        let scores = match operator {
            "==" => threshold..=threshold,
            "<" => f64::NEG_INFINITY..=threshold.next_down(),
            "<=" => f64::NEG_INFINITY..=threshold,
            ">" => threshold.next_up()..=f64::INFINITY,
            ">=" => threshold..=f64::INFINITY,
            _ => return None,
        };
        self.measured.push(values.clone());
        match self.tests.last_mut() {
            _ if name == "exact" && scores == (1.0..=1.0) => self.tests.push(Test::Equal(values)),
            Some(Test::Scores(last, ranges)) if last.call == measure.fingerprint() => {
                last.floor = last.floor.min(*scores.start());
                ranges.push(scores);
            }
            _ => {
                // A parameter from the data could raise a fault, which must spoil only its own condition.
                let parameter = arguments.get(2).map_or(Some(None), |it| it.constant_value().map(Some))?;
                let (call, function) = (measure.fingerprint(), function.clone());
                let measure = Measure {
                    call,
                    function,
                    of_ascii: of_ascii(name),
                    floor: *scores.start(),
                    values,
                    parameter,
                };
                self.tests.push(Test::Scores(measure, vec![scores]));
            }
        }
        Some(())
    }

    /// The level of a pair without nulls for which no condition holds.
    pub fn last_level(&self) -> usize {
        self.tests.iter().map(|test| if let Test::Scores(_, ranges) = test { ranges.len() } else { 1 }).sum()
    }

    /// For each test, what it needs of a left and a right part, and their places; none unless that is known of all.
    pub fn needs(&self) -> Option<Vec<(Need, [usize; 2])>> {
        let need = |test: &Test| {
            let (need, operands) = match test {
                Test::Equal(operands) => (Need::Equality, operands),
                Test::Scores(measure, ranges) => {
                    let most = ranges.iter().map(|range| *range.end()).fold(f64::NEG_INFINITY, f64::max);
                    (Need::of_measure(measure.function.name(), measure.floor, most)?, &measure.values)
                }
            };
            match *operands {
                [Operand::Part(0, left), Operand::Part(1, right)]
                | [Operand::Part(1, right), Operand::Part(0, left)] => Some((need, [left, right])),
                _ => None,
            }
        };
        self.tests.iter().map(need).collect()
    }

    /// The index of the first condition that holds.
    #[inline(always)]
    pub fn level(&self, pair: Pair) -> Result<Option<usize>, Fault> {
        let has_null = |[a, b]: &[Operand; 2]| a.of(pair).is_null() | b.of(pair).is_null();
        if !self.measured.is_empty() && self.measured.iter().all(has_null) {
            return Ok(None);
        }
        let mut level = 0;
        for test in &self.tests {
            match test {
                Test::Equal([a, b]) if same(a.of(pair), b.of(pair)) => break,
                Test::Equal(_) => level += 1,
                Test::Scores(measure, ranges) => {
                    let score = measure.score(pair)?;
                    let missed = ranges.iter().take_while(|range| !range.contains(&score)).count();
                    level += missed;
                    if missed < ranges.len() {
                        break;
                    }
                }
            }
        }
        Ok(Some(level))
    }
}

impl Measure {
    /// NaN for null.
    #[inline(always)]
    fn score(&self, pair: Pair) -> Result<f64, Fault> {
        let (a, b) = (self.values[0].of(pair), self.values[1].of(pair));
        if let (Some(of_ascii), Some(a), Some(b)) = (self.of_ascii, ascii(a), ascii(b)) {
            return Ok(of_ascii(a, b, self.floor));
        }
        let score = match &self.parameter {
            Some(parameter) => self.function.body().call(&[a, b, parameter]),
            None => self.function.body().call(&[a, b]),
        };
        Ok(number::to_double(&score?).unwrap_or(f64::NAN))
    }
}

impl Operand {
    fn first_two(exprs: &[Expr]) -> Option<[Operand; 2]> {
        let operand = |expr: &Expr| match expr.as_path() {
            Some(path) if let [Key::Index(place)] = path.keys[..] => {
                Some(Operand::Part(path.column, place.try_into().ok()?))
            }
            _ => expr.constant_value().map(Operand::Constant),
        };
        Some([operand(exprs.first()?)?, operand(exprs.get(1)?)?])
    }

    #[inline(always)]
    fn of<'a>(&'a self, pair: Pair<'a>) -> &'a Value {
        match self {
            Operand::Part(side, place) => &pair[*side & 1][*place],
            Operand::Constant(value) => value,
        }
    }
}

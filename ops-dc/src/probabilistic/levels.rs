//! The level of a pair in one comparison.

use std::cmp::Ordering;

use freshet_ops_core::meteor::equal;
use freshet_plan::value::number;
use freshet_plan::{Expr, Fault, Fingerprint, Function, Key, Package, Row, Span, Value, builtins};
use smallvec::SmallVec;

use crate::measures::{call_of_measure, tokens};
use crate::steps::{call, call_of, int, items, step};

/// The index of the first condition that holds. Each measure is computed once, however many conditions test it.
pub fn level(conditions: &[Expr]) -> Expr {
    let mut measures: Vec<Expr> = Vec::new();
    conditions.iter().for_each(|condition| find_measures(condition, &mut measures));
    let none = Expr::constant(conditions.len() as i64);
    let choose = |rest, (at, condition): (usize, &Expr)| {
        Expr::choose(condition.clone(), Expr::constant(at as i64), rest)
    };
    let level = conditions.iter().enumerate().rfold(none, choose);
    let Some(unknown) = measures.iter().cloned().map(builtins::is_null).reduce(Expr::and) else {
        return level;
    };
    measures.into_iter().fold(Expr::choose(unknown, Expr::NULL, level), |body, measure| {
        let print = measure.fingerprint();
        measure.bind(|value| body.replace(&mut |part| (part.fingerprint() == print).then(|| value.clone())))
    })
}

/// The distinct measures in the expression, but for those that use a variable of a function around them.
fn find_measures(expr: &Expr, found: &mut Vec<Expr>) {
    let is_measure = call_of_measure(expr).is_some()
        || matches!(call_of(crate::NAME, expr), Some((tokens::MEAN_OF_BEST, _)));
    if !is_measure || !expr.clone().map_columns(|_| Expr::NULL).is_row_independent() {
        expr.for_each_part(|part, _| find_measures(part, found));
    } else if found.iter().all(|known| known.fingerprint() != expr.fingerprint()) {
        found.push(expr.clone());
    }
}

/// A part of one of the two items, or a constant.
enum Operand {
    Part(usize, usize),
    Constant(Value),
}

enum Test {
    Equal(Vec<Operand>),
    /// `exact(a, b) == 1`.
    Exact(Vec<Operand>),
    Threshold {
        /// None if the measure is that of the threshold before.
        measure: Option<(Function, Vec<Operand>)>,
        /// For a score below the threshold, at it and above it.
        holds: [bool; 3],
        threshold: f64,
    },
}

/// The byte for a level that is null. Those below it would take two bytes in a packed row.
const UNKNOWN: u8 = 2;

/// The levels of two items as a *code*, with a byte for each comparison. Training computes it for so many pairs that a
/// column for each step of each condition would cost more than the measures do, so one function tests all conditions
/// that are thresholds on a measure or equalities.
pub fn code(comparisons: &[Vec<Expr>], span: &Span) -> Expr {
    let mut arguments = Expr::columns(0..2);
    let tests_of = |conditions: &Vec<Expr>| {
        let mut last_measure = None;
        let tests = conditions.iter().map(|it| Test::of(it, &mut last_measure)).collect::<Option<Vec<_>>>();
        tests.ok_or_else(|| {
            arguments.push(level(conditions));
            arguments.len() - 1
        })
    };
    let tests: Vec<Result<Vec<Test>, usize>> = comparisons.iter().map(tests_of).collect();
    let code = step("levels", move |arguments| {
        let mut code = SmallVec::<[u8; 16]>::new();
        for tests in &tests {
            let level = match tests {
                Ok(tests) => first_that_holds(tests, [items(arguments[0]), items(arguments[1])])?,
                Err(argument) => in_value(arguments[*argument]),
            };
            code.push(byte(level));
        }
        Ok(Value::Bytes(Row::new(&code)))
    });
    let settings = Expr::Tuple(comparisons.iter().cloned().map(Expr::Tuple).collect()).fingerprint();
    call(code.depending_on(settings.0.to_be_bytes()), arguments, span)
}

/// The [`code`] of levels that are given.
pub fn encoded(levels: Vec<Expr>, span: &Span) -> Expr {
    let encode =
        |it: &[&Value]| Ok(Value::Bytes(Row::new(&Vec::from_iter(it.iter().map(|it| byte(in_value(it)))))));
    call(step("encoded_levels", encode), levels, span)
}

fn in_value(level: &Value) -> Option<usize> {
    (!level.is_null()).then(|| int(level) as usize)
}

fn byte(level: Option<usize>) -> u8 {
    level.map_or(UNKNOWN, |level| UNKNOWN + 1 + level as u8)
}

/// The level of each comparison in a [`code`].
pub fn in_code(code: &Value) -> impl Iterator<Item = Option<usize>> + Clone {
    let bytes: &[u8] = if let Value::Bytes(bytes) = code { bytes } else { &[] };
    bytes.iter().map(|byte| byte.checked_sub(UNKNOWN + 1).map(usize::from))
}

/// The tuple of the levels in a [`code`].
pub fn decoded(code: Expr, span: &Span) -> Expr {
    let value = |level: Option<usize>| level.map_or(Value::Null, |level| Value::Int(level as i64));
    call(step("decoded_levels", move |it| Ok(Value::tuple(in_code(it[0]).map(value)))), [code], span)
}

#[inline(always)]
fn first_that_holds(tests: &[Test], items: [&[Value]; 2]) -> Result<Option<usize>, Fault> {
    let mut measured = tests.iter().filter_map(Test::measured).peekable();
    if measured.peek().is_some() && measured.all(|values| values[..2].iter().any(|it| it.of(items).is_null()))
    {
        return Ok(None);
    }
    let mut score = None;
    for (level, test) in tests.iter().enumerate() {
        let holds = match test {
            Test::Equal(values) => are_equal(values[0].of(items), values[1].of(items)),
            Test::Exact(values) => {
                let (a, b) = (values[0].of(items), values[1].of(items));
                !a.is_null() && are_equal(a, b)
            }
            Test::Threshold { measure, holds, threshold } => {
                if let Some((measure, operands)) = measure {
                    let values = [
                        operands[0].of(items),
                        operands[1].of(items),
                        operands[operands.len() - 1].of(items),
                    ];
                    score = number::to_double(&measure.body().call(&values[..operands.len()])?);
                }
                score
                    .and_then(|score| score.partial_cmp(threshold))
                    .is_some_and(|order| holds[(order as i8 + 1) as usize])
            }
        };
        if holds {
            return Ok(Some(level));
        }
    }
    Ok(Some(tests.len()))
}

#[inline(always)]
fn are_equal(a: &Value, b: &Value) -> bool {
    if let (Value::Text(a), Value::Text(b)) = (a, b) { a == b } else { equal(a, b) }
}

impl Test {
    fn of(condition: &Expr, last_measure: &mut Option<Fingerprint>) -> Option<Test> {
        let (operator, operands) = call_of(Package::CORE, condition)?;
        let holds: fn(Ordering) -> bool = match operator {
            "==" if let Some(values) = Operand::all(operands) => return Some(Test::Equal(values)),
            "==" => Ordering::is_eq,
            "<" => Ordering::is_lt,
            "<=" => Ordering::is_le,
            ">" => Ordering::is_gt,
            ">=" => Ordering::is_ge,
            _ => return None,
        };
        let [measure @ Expr::Call(function, arguments, _), Expr::Const(threshold)] = operands else {
            return None;
        };
        if call_of_measure(measure)?.0 == "exact" && operator == "==" && *threshold == Value::Int(1) {
            return Some(Test::Exact(Operand::all(arguments)?));
        }
        let holds = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(holds);
        let is_new = last_measure.replace(measure.fingerprint()) != Some(measure.fingerprint());
        // A parameter from the data could raise a fault, which must spoil only its own condition.
        let operands =
            Operand::all(arguments).filter(|all| !matches!(all.get(2), Some(Operand::Part(..))))?;
        let measure = is_new.then(|| (function.clone(), operands));
        Some(Test::Threshold { measure, holds, threshold: number::to_double(threshold)? })
    }

    fn measured(&self) -> Option<&[Operand]> {
        match self {
            Test::Exact(operands) | Test::Threshold { measure: Some((_, operands)), .. } => Some(operands),
            _ => None,
        }
    }
}

impl Operand {
    fn all(exprs: &[Expr]) -> Option<Vec<Operand>> {
        let operand = |expr: &Expr| match expr.as_path() {
            Some(path) if let [Key::Index(place)] = path.keys[..] => {
                Some(Operand::Part(path.column, place.try_into().ok()?))
            }
            _ => expr.constant_value().map(Operand::Constant),
        };
        exprs.iter().map(operand).collect()
    }

    #[inline]
    fn of<'a>(&'a self, items: [&'a [Value]; 2]) -> &'a Value {
        match self {
            Operand::Part(side, place) => &items[*side][*place],
            Operand::Constant(value) => value,
        }
    }
}

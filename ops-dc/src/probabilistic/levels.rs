//! The level of a pair in one comparison.

use std::cmp::Ordering;

use freshet_ops_core::meteor::equal;
use freshet_plan::value::number;
use freshet_plan::{Expr, Fingerprint, Function, Key, Package, Span, Value, builtins};

use crate::measures::{call_of_measure, tokens};
use crate::steps::{call, call_of, step};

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
    Part(usize, i64),
    Constant(Value),
}

enum Test {
    Equal(Vec<Operand>),
    Threshold {
        /// None if the measure is that of the threshold before.
        measure: Option<(Function, Vec<Operand>)>,
        holds: fn(Ordering) -> bool,
        threshold: f64,
    },
}

/// [`level`] on two items as one function, if each condition is a threshold on a measure or an equality. Training
/// computes it for so many pairs that a column for each step of each condition would cost more than the measures do.
pub fn of_thresholds(conditions: &[Expr], span: &Span) -> Option<Expr> {
    let mut last_measure = None;
    let tests: Vec<_> = conditions.iter().map(|it| Test::of(it, &mut last_measure)).collect::<Option<_>>()?;
    let level = step("level", move |items| {
        let mut measured = tests.iter().filter_map(Test::measured).peekable();
        if measured.peek().is_some()
            && measured.all(|values| values[..2].iter().any(|it| it.of(items).is_null()))
        {
            return Ok(Value::Null);
        }
        let mut score = None;
        for (level, test) in (0..).zip(&tests) {
            let holds = match test {
                Test::Equal(values) => equal(values[0].of(items), values[1].of(items)),
                Test::Threshold { measure, holds, threshold } => {
                    if let Some((measure, operands)) = measure {
                        let values = [0, 1, operands.len() - 1].map(|at| operands[at].of(items));
                        score = number::to_double(&measure.body().call(&values[..operands.len()])?);
                    }
                    score.and_then(|score| score.partial_cmp(threshold)).is_some_and(holds)
                }
            };
            if holds {
                return Ok(Value::Int(level));
            }
        }
        Ok(Value::Int(tests.len() as i64))
    });
    let settings = Expr::Tuple(conditions.to_vec()).fingerprint().0.to_be_bytes();
    Some(call(level.depending_on(settings), Expr::columns(0..2), span))
}

impl Test {
    fn of(condition: &Expr, last_measure: &mut Option<Fingerprint>) -> Option<Test> {
        let (operator, operands) = call_of(Package::CORE, condition)?;
        let holds = match operator {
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
        call_of_measure(measure)?;
        let is_new = last_measure.replace(measure.fingerprint()) != Some(measure.fingerprint());
        // A parameter from the data could raise a fault, which must spoil only its own condition.
        let operands =
            Operand::all(arguments).filter(|all| !matches!(all.get(2), Some(Operand::Part(..))))?;
        let measure = is_new.then(|| (function.clone(), operands));
        Some(Test::Threshold { measure, holds, threshold: number::to_double(threshold)? })
    }

    fn measured(&self) -> Option<&[Operand]> {
        if let Test::Threshold { measure: Some((_, operands)), .. } = self { Some(operands) } else { None }
    }
}

impl Operand {
    fn all(exprs: &[Expr]) -> Option<Vec<Operand>> {
        let operand = |expr: &Expr| match expr.as_path() {
            Some(path) if let [Key::Index(place)] = path.keys[..] => Some(Operand::Part(path.column, place)),
            _ => expr.constant_value().map(Operand::Constant),
        };
        exprs.iter().map(operand).collect()
    }

    #[inline]
    fn of<'a>(&'a self, items: &[&'a Value]) -> &'a Value {
        match self {
            Operand::Part(side, place) => items[*side].element(*place),
            Operand::Constant(value) => value,
        }
    }
}

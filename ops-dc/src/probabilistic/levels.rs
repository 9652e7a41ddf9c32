//! The level of a pair in one comparison.

use std::sync::Arc;

use freshet_plan::{Expr, Row, Span, Value, builtins};
use smallvec::SmallVec;

use super::thresholds::Thresholds;
use crate::measures::{call_of_measure, tokens};
use crate::steps::{call, call_of, checking_step, int, items, step};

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

/// The byte for a level that is null. Those below it would take two bytes in a packed row.
const UNKNOWN: u8 = 2;

/// The levels of two items, with a byte for each comparison.
pub struct Code {
    pub of_pair: Expr,
    /// If all comparisons are such.
    pub thresholds: Option<Arc<[Thresholds]>>,
}

/// Training computes it for so many pairs that a column for each step of each condition would cost more than the
/// measures do, so one function tests all conditions that are thresholds on a measure or equalities.
pub fn code(comparisons: &[Vec<Expr>], span: &Span) -> Code {
    let mut arguments = Expr::columns(0..2);
    let tests_of = |conditions: &Vec<Expr>| {
        Thresholds::of(conditions).ok_or_else(|| {
            arguments.push(level(conditions));
            arguments.len() - 1
        })
    };
    let tests: Vec<Result<Thresholds, usize>> = comparisons.iter().map(tests_of).collect();
    let code = checking_step("levels", move |arguments| {
        let (mut code, pair) = (SmallVec::<[u8; 16]>::new(), [items(arguments[0]), items(arguments[1])]);
        for tests in &tests {
            let level = match tests {
                Ok(tests) => tests.level(pair)?,
                Err(argument) => in_value(arguments[*argument]),
            };
            code.push(byte(level));
        }
        Ok(Value::Bytes(Row::new(&code)))
    });
    let settings = Expr::Tuple(comparisons.iter().cloned().map(Expr::Tuple).collect()).fingerprint();
    Code {
        of_pair: call(code.depending_on(settings), arguments, span),
        thresholds: comparisons.iter().map(|conditions| Thresholds::of(conditions)).collect(),
    }
}

/// The [`code`] of a tuple of levels.
pub fn encoded(levels: Expr, span: &Span) -> Expr {
    let encode = |it: &[&Value]| {
        Ok(Value::Bytes(Row::new(&Vec::from_iter(items(it[0]).iter().map(|it| byte(in_value(it)))))))
    };
    call(step("encoded_levels", encode), [levels], span)
}

fn in_value(level: &Value) -> Option<usize> {
    (!level.is_null()).then(|| int(level) as usize)
}

pub fn byte(level: Option<usize>) -> u8 {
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

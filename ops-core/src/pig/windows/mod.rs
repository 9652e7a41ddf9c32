//! Piggybank's `Over` and `Stitch`: SQL's window functions on an ordered bag.

mod scans;

use std::collections::VecDeque;
use std::ops::Range;

use freshet_plan::primitive::compare_directed;
use freshet_plan::sum::ExactSum;
use freshet_plan::{Fault, Function, Outcome, Value};

use super::operators::real;
use super::{casts, int, items, strict, text};

const AGGREGATES: [&str; 4] = ["sum", "avg", "min", "max"];
const TYPES: [&str; 7] = ["int", "long", "float", "double", "bigdecimal", "bytearray", "chararray"];
const OTHERS: [&str; 11] = [
    "count",
    "row_number",
    "first_value",
    "last_value",
    "lead",
    "lag",
    "rank",
    "dense_rank",
    "ntile",
    "percent_rank",
    "cume_dist",
];

pub fn functions() -> Vec<Function> {
    let summary =
        "Over(bag, function [, rows before, rows after [, arguments]]) has a tuple for each of the bag's";
    vec![
        Function::new("Over", 2.., summary, over).bringing(scans::RULE).may_fail().prepared_by(|constants| {
            match constants[1] {
                Some(Value::Text(name)) => check(&name.to_lowercase(), constants.len()).map(|()| None),
                _ => Err("the second argument of `Over` must be a constant, such as 'sum(int)'".to_owned()),
            }
        }),
        strict(
            "Stitch",
            1..,
            "Joins the first tuples of all bags, then the second ones, and so on",
            |bags| {
                let fields = |at: usize| {
                    bags.iter().filter_map(move |bag| items(bag).get(at)).flat_map(items).cloned()
                };
                Ok(Value::array((0..items(bags[0]).len()).map(|at| Value::tuple(fields(at)))))
            },
        ),
    ]
}

/// `sum` and `int` for `sum(int)`.
fn aggregate(name: &str) -> Option<(&str, &str)> {
    let (function, ty) = name.strip_suffix(')')?.split_once('(')?;
    let fits = TYPES.contains(&ty) && (ty != "chararray" || function.starts_with('m'));
    (AGGREGATES.contains(&function) && fits).then_some((function, ty))
}

fn check(name: &str, arguments: usize) -> Result<(), String> {
    if aggregate(name).is_none() && !OTHERS.contains(&name) {
        return Err(format!(
            "`Over` has no function `{name}`; it has sum(type), avg(type), min(type), max(type), {}",
            OTHERS.join(", ")
        ));
    }
    match name {
        "ntile" if arguments != 5 => {
            Err("`ntile` needs the number of buckets: Over(bag, 'ntile', -1, -1, 4)".to_owned())
        }
        _ if name.ends_with("rank") && arguments < 5 => Err(format!(
            "`{name}` needs the positions of the fields to rank by: Over(bag, '{name}', -1, -1, 0)"
        )),
        _ => Ok(()),
    }
}

fn over(arguments: &[&Value]) -> Outcome {
    let Value::Array(tuples) = arguments[0] else { return Ok(Value::Null) };
    let (name, count) = (text(arguments[1]).to_lowercase(), tuples.len() as i64);
    let number = |at: usize, default: i64| arguments.get(at).map_or(default, |it| int(it));
    let (before, after) = (number(2, -1), number(3, 0));
    let first = |row: i64| {
        usize::try_from(row).ok().and_then(|row| tuples.get(row)).map(|it| it.element(0).clone().or_null())
    };
    let start = |row: i64| if before == -1 { 0 } else { row.saturating_sub(before) };
    let end = |row: i64| if after == -1 { count } else { row.saturating_add(after).saturating_add(1) };
    let frames = (0..count).map(|row| start(row).clamp(0, count) as usize..end(row).clamp(0, count) as usize);
    let each = |result: &dyn Fn(i64) -> Option<Value>| {
        (0..count).map(|row| result(row).unwrap_or_default()).collect()
    };
    let shifted = |by: i64| each(&|row| first(row.saturating_add(by)).or(arguments.get(5).copied().cloned()));
    let mut failed = Vec::new();
    let results: Vec<Value> = match name.as_str() {
        "row_number" => each(&|row| Some((row + 1).into())),
        "first_value" => each(&|row| first(start(row))),
        "last_value" => each(&|row| first(end(row).min(count) - 1)),
        "lead" => shifted(number(4, 1)),
        "lag" => shifted(number(4, 1).saturating_neg()),
        "ntile" => each(&|row| Some(bucket(row, count, number(4, 1)))),
        "cume_dist" => each(&|row| Some(((row + 1) as f64 / count as f64).into())),
        "rank" | "dense_rank" | "percent_rank" => ranks(&name, tuples, &arguments[4..]),
        _ => {
            let (function, ty) = aggregate(&name).unwrap_or(("count", ""));
            let convert = |tuple: &Value| casts::convert(tuple.element(0), type_of_operands(function, ty));
            let or_null = |tuple| convert(tuple).map_err(|fault| failed.push(fault)).unwrap_or_default();
            let values = Vec::from_iter(tuples.iter().map(or_null));
            if function.starts_with('m') {
                extremes(&values, frames, function == "max")
            } else {
                sums(function, &values, frames)?
            }
        }
    };
    let results = Value::array(results.into_iter().map(|result| Value::tuple([result])));
    // A value that does not convert counts as null, with a warning.
    match (failed.len(), failed.into_iter().next()) {
        (times, Some(fault)) => Err(fault.times(times).with_result(results)),
        _ => Ok(results),
    }
}

/// The type to which an aggregate converts the values of that type.
fn type_of_operands<'a>(function: &str, ty: &'a str) -> &'a str {
    if ty == "bytearray" || (function, ty) == ("sum", "float") { "double" } else { ty }
}

/// The bucket of `ntile` for a row among so many.
fn bucket(row: i64, rows: i64, buckets: i64) -> Value {
    Value::Int(row * buckets.clamp(0, rows) / rows.max(1) + 1)
}

/// The sum or the mean of so many values, given their open sum.
fn summed(total: &Value, count: i64, is_mean: bool) -> Outcome {
    match (count, is_mean) {
        (0, _) => Ok(Value::Null),
        (_, false) => casts::fitting(total),
        (_, true) => Ok((real(freshet_plan::sum::overflow_in(total).unwrap_or(total)) / count as f64).into()),
    }
}

fn ranks(name: &str, tuples: &[Value], keys: &[&Value]) -> Vec<Value> {
    let mut rank = 1;
    let rank_of = |row: usize| {
        if row > 0
            && keys.iter().any(|key| tuples[row].element(int(key)) != tuples[row - 1].element(int(key)))
        {
            rank = if name == "dense_rank" { rank + 1 } else { row as i64 + 1 };
        }
        if name == "percent_rank" {
            ((rank - 1) as f64 / (tuples.len() - 1) as f64).into()
        } else {
            Value::Int(rank)
        }
    };
    (0..tuples.len()).map(rank_of).collect()
}

/// Frames only move forward, so each value enters the sum once and leaves it once.
fn sums(
    function: &str,
    values: &[Value],
    frames: impl Iterator<Item = Range<usize>>,
) -> Result<Vec<Value>, Fault> {
    let (mut sum, mut count, mut held) = (ExactSum::default(), 0, 0..0);
    let result = |frame: Range<usize>| {
        let frame = frame.start.min(frame.end)..frame.end;
        for (rows, copies) in [(held.end..frame.end, 1), (held.start..frame.start, -1)] {
            for value in values[rows].iter().filter(|value| !value.is_null()) {
                sum.add(value, copies);
                count += copies;
            }
        }
        held = frame;
        match function {
            "count" => Ok(Value::Int(count)),
            _ => summed(&sum.total(freshet_plan::Summary::OpenSum)?, count, function == "avg"),
        }
    };
    frames.map(result).collect()
}

/// Keeps the rows that no later one beats; the first of them that is in the frame is its best.
fn extremes(values: &[Value], frames: impl Iterator<Item = Range<usize>>, largest: bool) -> Vec<Value> {
    let (mut unbeaten, mut seen) = (VecDeque::<usize>::new(), 0);
    let best = |frame: Range<usize>| {
        for row in (seen..frame.end).filter(|&row| !values[row].is_null()) {
            while unbeaten
                .pop_back_if(|last| compare_directed(&values[row], &values[*last], largest).is_le())
                .is_some()
            {}
            unbeaten.push_back(row);
        }
        seen = frame.end;
        while unbeaten.pop_front_if(|first| *first < frame.start).is_some() {}
        unbeaten.front().map_or(Value::Null, |&row| values[row].clone())
    };
    frames.map(best).collect()
}

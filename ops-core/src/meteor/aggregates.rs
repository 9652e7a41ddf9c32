//! The aggregates that need a whole array. They ignore null elements, and take null as the empty array.

use freshet_plan::sum::ExactSum;
use freshet_plan::{Fault, Function, Outcome, Value};

use super::argument::{array_or_empty, double, finite, text};
use super::cast;

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("last", 1..=1, "last(a) gives the last element that is not null", |it| {
            Ok(present("last", it[0])?.next_back().cloned().unwrap_or_default())
        }),
        Function::new("variance", 1..=1, "variance(a) gives the sample variance", |it| {
            variance("variance", it[0])?.map_or(Ok(Value::Null), |variance| finite("variance", variance))
        }),
        Function::new("stddev", 1..=1, "stddev(a) gives the sample standard deviation", |it| {
            variance("stddev", it[0])?.map_or(Ok(Value::Null), |variance| finite("stddev", variance.sqrt()))
        }),
        Function::new("concat", 1.., "concat(a) or concat(x, y, ...) joins the values as text", |it| {
            Ok(match it {
                [Value::Array(items)] => join(items.iter(), ""),
                _ => join(it.iter().copied(), ""),
            })
        })
        .total(true),
        Function::new(
            "joinText",
            2..=2,
            "joinText(a, sep) joins the elements as text, with sep between",
            |it| Ok(join(present("joinText", it[0])?, text("joinText", it[1])?)),
        ),
        Function::new("array_concat", 1..=1, "array_concat(a) gives the arrays in a, end to end", |it| {
            end_to_end("array_concat", present("array_concat", it[0])?)
        }),
        Function::new("unionAll", 1.., "unionAll(a, b, ...) gives the arrays end to end", |it| {
            end_to_end("unionAll", it.iter().copied())
        }),
    ]
}

fn present<'a>(
    function: &str,
    array: &'a Value,
) -> Result<impl DoubleEndedIterator<Item = &'a Value>, Fault> {
    Ok(array_or_empty(function, array)?.iter().filter(|item| !item.is_null()))
}

fn variance(function: &str, array: &Value) -> Result<Option<f64>, Fault> {
    let numbers =
        present(function, array)?.map(|item| double(function, item)).collect::<Result<Vec<_>, _>>()?;
    if numbers.len() < 2 {
        return Ok(None);
    }
    let sum_of = |term: &dyn Fn(f64) -> f64| {
        let mut sum = ExactSum::default();
        numbers.iter().for_each(|number| sum.add(&Value::double(term(*number)), 1));
        double(function, &sum.total(freshet_plan::Summary::OpenSum)?)
    };
    let count = numbers.len() as f64;
    let mean = sum_of(&|number| number)? / count;
    // The second term takes out what rounding the mean has added.
    let squares =
        sum_of(&|number| (number - mean).powi(2))? - sum_of(&|number| number - mean)?.powi(2) / count;
    Ok(Some(if squares < 0.0 { 0.0 } else { squares / (count - 1.0) }))
}

fn join<'a>(items: impl Iterator<Item = &'a Value>, separator: &str) -> Value {
    let mut joined = String::new();
    for (index, item) in items.filter(|item| !item.is_null()).enumerate() {
        if index > 0 {
            joined += separator;
        }
        joined += &cast::to_text(item);
    }
    joined.into()
}

fn end_to_end<'a>(function: &str, arrays: impl Iterator<Item = &'a Value>) -> Outcome {
    let mut items = Vec::new();
    for array in arrays {
        items.extend_from_slice(array_or_empty(function, array)?);
    }
    Ok(Value::Array(items.into()))
}

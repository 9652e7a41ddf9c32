//! `median` and `quantile`. Each is worked out from the two elements around it, which a group finds without its bag.

use freshet_plan::build::around_in_array;
use freshet_plan::value::number::to_double;
use freshet_plan::{Function, Outcome, Value};

use super::argument::{array_or_empty, double, finite, needs, null_for_null};
use super::summaries::orderable;

const SHARE: &str = "a share from 0 to 1";

pub(super) fn functions() -> Vec<Function> {
    let summary = "quantile(a, p) gives the number below which the share p of a lies, interpolated linearly";
    vec![
        Function::new(
            "median",
            1..=1,
            "median(a) gives the middle value, or the mean of the middle two",
            |it| median(&around_in_array(array_or_empty("median", &orderable(it[0])?)?, 0.5)),
        ),
        Function::new("quantile", 2..=2, summary, |it| {
            let elements = array_or_empty("quantile", it[0])?;
            elements.iter().filter(|it| !it.is_null()).try_for_each(|it| double("quantile", it).map(drop))?;
            let share = share(it[1]).ok_or_else(|| needs("quantile", SHARE, it[1]))?;
            quantile(&around_in_array(elements, share))
        })
        .prepared_by(|constants| match constants[1] {
            Some(given) if !given.is_null() && share(given).is_none() => {
                Err(format!("`quantile` needs {SHARE}, but is given {given}"))
            }
            _ => Ok(None),
        }),
        Function::new("(median)", 1..=1, "The median, given the elements around it", |it| median(it[0])),
        Function::new("(quantile)", 1..=1, "A quantile, given the elements around it", |it| quantile(it[0])),
        null_for_null("(quantile of)", 1..=1, "Checks that the value is a number or null", |it| {
            double("quantile", it[0]).map(|_| it[0].clone())
        })
        .passing_first(),
    ]
}

fn share(value: &Value) -> Option<f64> {
    to_double(value).filter(|share| (0.0..=1.0).contains(share))
}

fn median(around: &Value) -> Outcome {
    let Value::Tuple(around) = around else { return Ok(Value::Null) };
    if around[2] == Value::Int(0) {
        return Ok(around[0].clone());
    }
    finite("median", double("median", &around[0])?.midpoint(double("median", &around[1])?))
}

fn quantile(around: &Value) -> Outcome {
    let Value::Tuple(around) = around else { return Ok(Value::Null) };
    let [lower, upper, part] = [0, 1, 2].map(|at| double("quantile", &around[at]));
    let (lower, upper, part) = (lower?, upper?, part?);
    let step = upper - lower;
    finite(
        "quantile",
        if step.is_finite() { lower + part * step } else { lower * (1.0 - part) + upper * part },
    )
}

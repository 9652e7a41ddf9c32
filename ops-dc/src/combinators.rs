//! Functions that make one score of several. Null counts as 0 unless a function says otherwise.

use freshet_ops_core::meteor::argument::{double, finite};
use freshet_plan::{Fault, Function, Outcome, Value};

use crate::measures::score;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("average", 1.., "average(s, ...) gives the mean, with null as 0", |scores| {
            result("average", fold("average", scores, 0.0, |sum, next| sum + next)? / scores.len() as f64)
        }),
        Function::new(
            "averageKnown",
            1..,
            "averageKnown(s, ...) gives the mean of those not null",
            |scores| match scores.iter().filter(|score| !score.is_null()).count() {
                0 => Ok(Value::Null),
                known => result(
                    "averageKnown",
                    fold("averageKnown", scores, 0.0, |sum, next| sum + next)? / known as f64,
                ),
            },
        ),
        Function::new("minimum", 1.., "minimum(s, ...) gives the lowest, with null as 0", |scores| {
            result("minimum", fold("minimum", scores, f64::INFINITY, f64::min)?)
        }),
        Function::new("maximum", 1.., "maximum(s, ...) gives the highest, with null as 0", |scores| {
            result("maximum", fold("maximum", scores, f64::NEG_INFINITY, f64::max)?)
        }),
        Function::new(
            "weighted",
            2..,
            "weighted(w1, s1, w2, s2, ...) gives the weighted mean, with null as 0",
            weighted,
        )
        .prepared_by(|arguments| match arguments.len() {
            count if count % 2 == 0 => Ok(None),
            count => {
                Err(format!("`weighted` takes pairs of a weight and a score, but is given {count} arguments"))
            }
        }),
    ]
}

fn or_zero(function: &str, score: &Value) -> Result<f64, Fault> {
    if score.is_null() { Ok(0.0) } else { double(function, score) }
}

fn fold(function: &str, scores: &[&Value], start: f64, step: fn(f64, f64) -> f64) -> Result<f64, Fault> {
    scores.iter().try_fold(start, |so_far, score| Ok(step(so_far, or_zero(function, score)?)))
}

fn result(function: &str, combined: f64) -> Outcome {
    finite(function, combined).map(|_| score(combined))
}

fn weighted(arguments: &[&Value]) -> Outcome {
    let (mut sum, mut weights) = (0.0, 0.0);
    for [weight, score] in arguments.as_chunks().0 {
        let weight = or_zero("weighted", weight)?;
        sum += weight * or_zero("weighted", score)?;
        weights += weight;
    }
    result("weighted", sum / weights)
}

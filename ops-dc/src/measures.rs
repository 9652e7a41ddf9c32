//! Measures of how alike two values are. Each is symmetric, gives null if a value is null, and takes any
//! parameters after the two values.

use freshet_ops_core::meteor::argument::{double, needs};
use freshet_ops_core::meteor::{cast, date, equal};
use freshet_plan::value::number;
use freshet_plan::{Fault, Function, Outcome, Value};

pub fn functions() -> Vec<Function> {
    vec![
        measure("levenshtein", "levenshtein(a, b) gives 1 less the edits per character", |a, b| {
            let (a, b) = (cast::to_text(a), cast::to_text(b));
            Ok(score(strsim::normalized_levenshtein(&a, &b)))
        })
        .costly(),
        measure("editDistance", "editDistance(a, b) gives the fewest edits that turn a into b", |a, b| {
            Ok(Value::Int(strsim::levenshtein(&cast::to_text(a), &cast::to_text(b)) as i64))
        })
        .costly(),
        measure("exact", "exact(a, b) gives 1 if a == b, else 0", |a, b| Ok(Value::Int(equal(a, b).into()))),
        fading("numberSim", "numberSim(a, b[, r]) falls from 1 to 0 over a distance of r", 1.0, |a, b| {
            Ok(double("numberSim", a)? - double("numberSim", b)?)
        }),
        fading("dateSim", "dateSim(a, b[, r]) falls from 1 to 0 over r days", 365.0, |a, b| {
            Ok((date::argument("dateSim", a)? - date::argument("dateSim", b)?) as f64 / date::DAY as f64)
        }),
    ]
}

/// The similarity rounded to 12 places, so that thresholds behave as written.
pub fn score(similarity: f64) -> Value {
    const SCALE: f64 = 1e12;
    let scaled = (similarity * SCALE).round();
    Value::Double(if scaled.is_finite() { scaled / SCALE } else { similarity })
}

fn measure(name: &'static str, summary: &'static str, compare: fn(&Value, &Value) -> Outcome) -> Function {
    Function::new(name, 2..=2, summary, move |it| {
        if it[0].is_null() || it[1].is_null() { Ok(Value::Null) } else { compare(it[0], it[1]) }
    })
}

/// A measure that falls evenly to 0 as the difference grows to a range, which a third argument may set.
fn fading(
    name: &'static str,
    summary: &'static str,
    default_range: f64,
    difference: fn(&Value, &Value) -> Result<f64, Fault>,
) -> Function {
    let positive = |range: &Value| number::to_double(range).filter(|range| *range > 0.0);
    Function::new(name, 2..=3, summary, move |it| {
        if it[0].is_null() || it[1].is_null() {
            return Ok(Value::Null);
        }
        let range = match it.get(2) {
            Some(range) => positive(range).ok_or_else(|| needs(name, "a range above 0", range))?,
            None => default_range,
        };
        Ok(score((1.0 - difference(it[0], it[1])?.abs() / range).max(0.0)))
    })
    .prepared_by(move |constants| match constants.get(2) {
        Some(Some(range)) if positive(range).is_none() => {
            Err(format!("`{name}` needs a range above 0, but is given {}", range.excerpt()))
        }
        _ => Ok(None),
    })
}

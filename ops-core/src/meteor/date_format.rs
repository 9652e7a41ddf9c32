//! Reads and writes dates by a format such as `%d/%m/%Y`.

use freshet_plan::value::date::Format;
use freshet_plan::{Function, Outcome, Value};

use super::argument::needs;
use super::pattern::Pattern;
use super::{cast, date};

pub(super) fn functions() -> Vec<Function> {
    let format = || Pattern {
        position: 1,
        wanted: "a valid date format",
        compile: |format, _| Format::new(format),
        omitted: Some(cast::cast_to_date),
    };
    let summary = "date(x[, f]) casts x to a date, or reads it by the format f, such as '%d/%m/%Y'";
    vec![
        format().function("date", 1..=2, summary, |format, it| read(format, it[0])).makes_dates(),
        format().function(
            "formatDate",
            2..=2,
            "formatDate(d, f) writes d by a format such as '%d/%m/%Y'",
            |format, it| Ok(format.print(date::argument("formatDate", it[0])?).into()),
        ),
    ]
}

fn read(format: &Format, value: &Value) -> Outcome {
    let date = match value {
        Value::Date(_) => Some(value.clone()),
        // A CSV field such as 20120601 arrives as an int.
        Value::Text(_) | Value::Int(_) => format.parse(&cast::to_text(value)),
        _ => None,
    };
    date.ok_or_else(|| needs("date", "a date in the given format", value))
}

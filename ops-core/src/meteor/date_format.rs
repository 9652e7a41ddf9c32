//! Reads and writes dates by a format such as `%d/%m/%Y`.

use freshet_plan::value::date::Format;
use freshet_plan::{Function, Outcome, Value};

use super::argument::needs;
use super::pattern::Pattern;
use super::zones::Zone;
use super::{cast, date};

pub(super) fn functions() -> Vec<Function> {
    let format = || Pattern {
        position: 1,
        wanted: "a valid date format",
        compile: |format, _| Format::new(format),
        omitted: Some(cast::cast_to_date),
    };
    let reads = "date(x[, f[, zone]]) casts x to a date, or reads it by the format f, such as '%d/%m/%Y'";
    let writes = "formatDate(d, f[, zone]) writes d by a format such as '%d/%m/%Y'";
    vec![
        format().checked_function("date", 1..=3, reads, Zone::check, read).makes_dates(),
        format().checked_function("formatDate", 2..=3, writes, Zone::check, |format, it| {
            let (moment, zone) = (date::argument("formatDate", it[0])?, Zone::of("formatDate", it.get(2))?);
            Ok(format.print_local(zone.local(moment), zone.offset(moment)).into())
        }),
    ]
}

fn read(format: &Format, arguments: &[&Value]) -> Outcome {
    let (value, zone) = (arguments[0], Zone::of("date", arguments.get(2))?);
    let date = match value {
        Value::Date(_) => Some(value.clone()),
        // A CSV field such as 20120601 arrives as an int.
        Value::Text(_) | Value::Int(_) => match format.parse(&cast::to_text(value)) {
            Some(Value::Date(local)) if arguments.len() > 2 && !format.has_offset() => {
                zone.moment(local).map(Value::Date)
            }
            date => date,
        },
        _ => None,
    };
    date.ok_or_else(|| needs("date", "a date in the given format", value))
}

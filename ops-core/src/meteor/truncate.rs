//! `truncate`: the start of the second, day, year or other unit that a date lies in.

use freshet_plan::Value;
use freshet_plan::value::Moment;
use freshet_plan::value::date::{DAY, HOUR, MINUTE, SECOND};

use super::argument::needs;
use super::date;
use super::pattern::Pattern;
use super::zones::Zone;

#[derive(Clone, Copy)]
enum Unit {
    /// So many microseconds, less than a day.
    Time(i64),
    Day,
    /// It starts on Monday.
    Week,
    Months(i64),
}

impl Unit {
    fn named(name: &str) -> Result<Unit, String> {
        Ok(match name {
            "second" => Unit::Time(SECOND),
            "minute" => Unit::Time(MINUTE),
            "hour" => Unit::Time(HOUR),
            "day" => Unit::Day,
            "week" => Unit::Week,
            "month" => Unit::Months(1),
            "quarter" => Unit::Months(3),
            "year" => Unit::Months(12),
            _ => {
                return Err(
                    "the units are second, minute, hour, day, week, month, quarter and year".to_owned()
                );
            }
        })
    }

    fn start(self, moment: Moment, zone: &Zone) -> Option<Moment> {
        let local = zone.local(moment);
        let midnight = || local.plus(-local.micros().rem_euclid(DAY));
        zone.first_at(match self {
            // An hour that the clocks repeat stays two hours.
            Unit::Time(length) => return moment.plus(-local.micros().rem_euclid(length)),
            Unit::Day => midnight()?,
            Unit::Week => {
                midnight()?.plus(-DAY * i64::from(local.civil().weekday().to_monday_zero_offset()))?
            }
            Unit::Months(months) => {
                let (year, month) = (local.civil().year(), i64::from(local.civil().month()));
                Moment::midnight(year.into(), month - (month - 1) % months, 1)?
            }
        })
    }
}

/// Whether the unit of that name is made of whole days.
pub fn is_of_days(unit: &str) -> bool {
    !matches!(Unit::named(unit), Ok(Unit::Time(_)) | Err(_))
}

pub(super) fn functions() -> Vec<freshet_plan::Function> {
    let unit = Pattern { position: 1, wanted: "a unit", compile: |name, _| Unit::named(name), omitted: None };
    let summary = "truncate(d, unit[, zone]) gives the start of the 'hour', 'day', 'week' or other unit of d";
    let truncate = unit.checked_function("truncate", 2..=3, summary, Zone::check, |unit, it| {
        let start = unit.start(date::argument("truncate", it[0])?, &Zone::of("truncate", it.get(2))?);
        start.map(Value::Date).ok_or_else(|| needs("truncate", "a result in the years 0 to 9999", it[0]))
    });
    vec![truncate.makes_dates()]
}

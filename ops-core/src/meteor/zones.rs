//! Time zones, by their IANA names. The rules are built into the program, so every machine gives the same results.
//!
//! Where clocks jump, a local time is read with the offset from before the jump. So one that exists twice is the first
//! of the two, and one that is skipped lies as much later as the jump is long.

use std::cell::RefCell;

use freshet_plan::value::Moment;
use freshet_plan::value::date::{self, SECOND};
use freshet_plan::{Fault, Text, Value};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::argument::needs;

const WANTED: &str = "the name of a time zone, such as 'Europe/Berlin'";

pub(super) struct Zone(TimeZone);

impl Zone {
    /// The zone that an argument of `function` names; UTC if there is no such argument.
    pub fn of(function: &str, name: Option<&&Value>) -> Result<Zone, Fault> {
        thread_local!(static LAST: RefCell<Option<(Text, TimeZone)>> = const { RefCell::new(None) });
        let Some(name) = name else { return Ok(Zone(TimeZone::UTC)) };
        let zone = LAST.with_borrow_mut(|last| {
            let Value::Text(name) = name else { return None };
            if last.as_ref().is_none_or(|(known, _)| known != name) {
                *last = Some((name.clone(), TimeZone::get(name).ok().filter(|zone| !zone.is_unknown())?));
            }
            last.as_ref().map(|(_, zone)| Zone(zone.clone()))
        });
        zone.ok_or_else(|| needs(function, WANTED, name))
    }

    /// Refuses a script whose third argument to `function` is a constant that names no zone.
    pub fn check(function: &str, constants: &[Option<&Value>]) -> Result<(), String> {
        match constants.get(2) {
            Some(Some(name)) if !name.is_null() && Zone::of(function, Some(name)).is_err() => {
                Err(format!("`{function}` needs {WANTED}, but is given {name}"))
            }
            _ => Ok(()),
        }
    }

    /// How far its clocks are ahead of UTC at that moment.
    pub fn offset(&self, moment: Moment) -> Offset {
        date::offset(moment, &self.0)
    }

    /// The moment at which clocks in UTC show what those in this zone show at the given one.
    pub fn local(&self, moment: Moment) -> Moment {
        Moment::from_micros(moment.micros().saturating_add(micros(self.offset(moment))))
    }

    /// The reverse of [`Zone::local`].
    pub fn moment(&self, local: Moment) -> Option<Moment> {
        let (AmbiguousOffset::Unambiguous { offset }
        | AmbiguousOffset::Gap { before: offset, .. }
        | AmbiguousOffset::Fold { before: offset, .. }) =
            self.0.to_ambiguous_timestamp(local.civil()).offset();
        local.plus(-micros(offset))
    }

    /// The first moment at which its clocks show that time or a later one.
    pub fn first_at(&self, local: Moment) -> Option<Moment> {
        let AmbiguousOffset::Gap { after, .. } = self.0.to_ambiguous_timestamp(local.civil()).offset() else {
            return self.moment(local);
        };
        let jump = self.0.following(date::nearest_timestamp(local.plus(-micros(after))?)).next()?;
        Some(Moment::from_micros(jump.timestamp().as_microsecond()))
    }
}

fn micros(offset: Offset) -> i64 {
    i64::from(offset.seconds()) * SECOND
}

//! One input of a gate: its watermark, and the rows that it turns away for their time.

use freshet_plan::source::Reject;
use freshet_plan::stream::{MICROS_PER_SECOND, NO_TIME, Sequence};
use freshet_plan::{Batch, Column, Value, json};

use super::current::Current;

/// A time that is further ahead of the clock than this, in microseconds, is a mistake.
const MOST_AHEAD: i64 = 24 * 3600 * MICROS_PER_SECOND;

#[inline]
pub fn int_at(column: &Column, row: usize) -> i64 {
    if let Value::Int(int) = column.get(row) { *int } else { 0 }
}

/// What an inlet's rows stem from, which decides how its watermark moves.
pub enum Provenance {
    /// Nothing is late in files.
    Files,
    /// The rows of one socket come in its order, each after the number of its line. Each moves the watermark for the next.
    Socket { name: String, station: usize },
    /// Either the rows go by arrival, or they are the matches of one pattern, which tells how far it has come.
    Sequence,
    /// Rows that several sockets make together come in an order that only their timing decides. So none counts as
    /// late, and the watermark stays where it is until all have ended.
    Several,
}

pub struct Inlet {
    pub station: usize,
    pub provenance: Provenance,
    /// The greatest time so far, less the lateness.
    pub reached: i64,
    pub watermark: i64,
}

impl Inlet {
    /// Makes one that has had no row yet.
    pub fn new(station: usize, provenance: Provenance) -> Inlet {
        Inlet { station, provenance, reached: i64::MIN, watermark: i64::MIN }
    }

    /// Gives the rows that are in time, without their numbers, and hands the others to `reject`.
    pub fn admit(
        &mut self,
        mut batch: Batch,
        lateness: i64,
        now: i64,
        currents: &[Current],
        reject: &mut dyn FnMut(Reject),
    ) -> Batch {
        let numbers = matches!(self.provenance, Provenance::Socket { .. }).then(|| batch.columns.remove(0));
        let (latest, advances) = match self.provenance {
            Provenance::Files => (i64::MAX, false),
            Provenance::Several => (now + MOST_AHEAD, false),
            _ => (now + MOST_AHEAD, currents[self.station].horizon.is_none()),
        };
        let mut kept = Vec::with_capacity(batch.len());
        for row in 0..batch.len() {
            let reason = match *batch.columns[0].get(row) {
                Value::Int(time) if time > latest => {
                    "the row's time is more than a day ahead of the clock; check its unit".to_owned()
                }
                Value::Int(time) if time < self.watermark => {
                    let seconds = self.watermark.abs_diff(time) as f64 / MICROS_PER_SECOND as f64;
                    format!("the row is late by {seconds} s; allow for that with `lateness`")
                }
                Value::Int(time) => {
                    self.reached = self.reached.max(time - lateness);
                    self.watermark = if advances { self.reached } else { self.watermark };
                    kept.push(row);
                    continue;
                }
                _ => NO_TIME.to_owned(),
            };
            let line = numbers.as_ref().map_or(0, |numbers| int_at(numbers, row) as usize);
            reject(self.as_line(line, currents, &reason).unwrap_or_else(|| as_row(&batch, row, reason)));
        }
        if kept.len() < batch.len() { batch.gather(&kept) } else { batch }
    }

    fn as_line(&self, line: usize, currents: &[Current], reason: &str) -> Option<Reject> {
        let Provenance::Socket { name, station } = &self.provenance else { return None };
        let text = currents[*station].lines.iter().find_map(|lines| lines.text(line))?;
        let text = String::from_utf8_lossy(text).into_owned();
        Some(Reject { file: name.clone(), line, reason: reason.to_owned(), text })
    }
}

/// A row that stems from no single line is listed by its values.
fn as_row(batch: &Batch, row: usize, reason: String) -> Reject {
    let mut text = Vec::new();
    json::write(&Value::array(batch.row(row).skip(Sequence::LEADING).cloned()), &mut text);
    Reject { file: String::new(), line: 0, reason, text: String::from_utf8_lossy(&text).into_owned() }
}

//! The file of `--rejects`: a line of JSON for each row that could not be read.

use std::collections::BTreeSet;
use std::sync::Arc;

use freshet_plan::RunError;
use freshet_plan::format::WriteFormat;
use freshet_plan::sink::Sink;
use freshet_plan::source::Reject;
use serde::Serialize;

use super::Error;

#[derive(Serialize)]
struct Line<'a> {
    file: &'a str,
    line: usize,
    reason: &'a str,
    text: &'a str,
}

pub struct RejectList(Option<Arc<dyn Sink>>);

impl RejectList {
    /// Fails before any work if the file cannot be written.
    pub fn new(location: Option<&str>) -> Result<Self, Error> {
        let sink = location.map(|location| freshet_connectors::sink(Some(location), WriteFormat::Lines));
        let sink = sink.transpose().map_err(Error::usage)?;
        sink.iter().try_for_each(|sink| sink.create().map(drop))?;
        Ok(RejectList(sink))
    }

    /// Replaces the file, also by an empty one.
    pub fn write(&self, rejects: &BTreeSet<Reject>) -> Result<(), RunError> {
        let Some(sink) = &self.0 else { return Ok(()) };
        let mut draft = sink.create()?;
        for Reject { file, line, reason, text } in rejects {
            let json = serde_json::to_string(&Line { file, line: *line, reason, text })
                .expect("these types are JSON");
            draft.write((json + "\n").as_bytes())?;
        }
        draft.commit()
    }
}

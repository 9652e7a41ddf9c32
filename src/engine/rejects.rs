//! The file of `--rejects`: a line of JSON for each row that could not be read.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;

use freshet_plan::RunError;
use freshet_plan::format::FormatSpec;
use freshet_plan::sink::{Draft, Sink};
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

pub struct RejectList {
    sink: Option<Arc<dyn Sink>>,
    /// The rows of files that the list holds.
    listed: RefCell<BTreeSet<Reject>>,
    /// The number of rows of streams that it holds.
    appended: Cell<usize>,
    /// Once a stream has started, the file stays open and grows.
    growing: RefCell<Option<Box<dyn Draft>>>,
}

impl RejectList {
    /// Fails before any work if the file cannot be written.
    pub fn new(location: Option<&str>) -> Result<Self, Error> {
        let sink = location.map(|location| {
            freshet_connectors::Connectors::default().sink(Some(location), FormatSpec::named("lines"))
        });
        let sink = sink.transpose().map_err(Error::usage)?;
        sink.iter().try_for_each(|sink| sink.create().map(drop))?;
        Ok(RejectList {
            sink,
            listed: RefCell::default(),
            appended: Cell::new(0),
            growing: RefCell::default(),
        })
    }

    /// Replaces the file, also by an empty one.
    pub fn write(&self, rejects: &BTreeSet<Reject>) -> Result<(), RunError> {
        let Some(sink) = &self.sink else { return Ok(()) };
        let listed = self.listed.replace(rejects.clone());
        if let Some(draft) = &mut *self.growing.borrow_mut() {
            return write_lines(rejects.difference(&listed), &mut **draft);
        }
        let mut draft = sink.create()?;
        write_lines(rejects, &mut *draft)?;
        draft.commit()
    }

    /// Adds rows of a stream, and shows them at once.
    pub fn append(&self, rejects: &[Reject]) -> Result<(), RunError> {
        let (Some(sink), mut growing) = (&self.sink, self.growing.borrow_mut()) else { return Ok(()) };
        let draft = match &mut *growing {
            Some(draft) => draft,
            None => {
                let draft = growing.insert(sink.create()?);
                write_lines(&*self.listed.borrow(), &mut **draft)?;
                draft
            }
        };
        write_lines(rejects, &mut **draft)?;
        self.appended.update(|rows| rows + rejects.len());
        draft.publish().map(drop)
    }

    /// The number of rows that this run has listed.
    pub fn count(&self) -> usize {
        self.listed.borrow().len() + self.appended.get()
    }

    /// Ends a file that has grown, whether the run has failed or not.
    pub fn close(self) -> Result<(), RunError> {
        self.growing.into_inner().map_or(Ok(()), Draft::commit)
    }
}

fn write_lines<'a>(
    rejects: impl IntoIterator<Item = &'a Reject>,
    draft: &mut dyn Draft,
) -> Result<(), RunError> {
    for Reject { file, line, reason, text } in rejects {
        let json =
            serde_json::to_string(&Line { file, line: *line, reason, text }).expect("these types are JSON");
        draft.write((json + "\n").as_bytes())?;
    }
    Ok(())
}

//! What a job has to say while it runs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use freshet_lowering::{Report, Reuse};
use freshet_plan::{Tally, counted, without_passwords};

use super::Error;

/// What [`super::Job::on_event`] is told. The texts are for people, and their wording may change.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// Something is odd about the script or the data, but the run goes on.
    Warning(String),
    /// What was done, such as how much saved state was reused.
    Note(String),
    /// How far the reading is. It comes now and then in a long run, and once when each dataflow is over.
    Progress(Progress),
    /// The run starts to follow sockets. It goes on until they end, or until [`super::Job::stop_with`] ends it.
    Streaming,
    /// An update of a watch failed. The outputs stay as they were, and the watch goes on.
    Failure(Error),
}

/// How far a dataflow is with the files that it parses.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The bytes that have been read.
    pub bytes: u64,
    /// The bytes that are to be read in all.
    pub all_bytes: u64,
    /// The rows that have been read.
    pub rows: u64,
    /// The round that a loop has reached, from 1. It is 0 if none has begun.
    pub round: u64,
    /// How long the dataflow has run.
    pub time: Duration,
    /// Whether it has ended.
    pub is_over: bool,
}

#[derive(Clone)]
pub(super) struct Listener(pub Arc<dyn Fn(Event) + Send + Sync>);

impl Default for Listener {
    fn default() -> Self {
        Listener(Arc::new(drop))
    }
}

impl Listener {
    pub fn tell(&self, event: Event) {
        (self.0)(match event {
            Event::Warning(message) => Event::Warning(without_passwords(&message)),
            Event::Note(message) => Event::Note(without_passwords(&message)),
            other => other,
        });
    }

    pub fn warn(&self, message: impl Into<String>) {
        self.tell(Event::Warning(message.into()));
    }

    pub fn report(&self, report: Report) {
        if let Some(damage) = report.reuse.as_ref().and_then(|reuse| reuse.damage.as_ref()) {
            self.warn(format!("the saved state was damaged ({damage}) and has been rebuilt"));
        }
        self.warn_of(report.warnings);
        report.reuse.iter().for_each(|reuse| self.tell(Event::Note(summary(reuse))));
    }

    /// One line for each cause on each line of a script.
    fn warn_of(&self, mut warnings: Vec<Tally>) {
        let place = |tally: &Tally| (tally.span.file().to_owned(), tally.span.line(), tally.cause.clone());
        warnings.sort_by_cached_key(place);
        for alike in warnings.chunk_by(|a, b| place(a) == place(b)) {
            let total = Tally { count: alike.iter().map(|tally| tally.count).sum(), ..alike[0].clone() };
            let message = format!("{}: {}", total.span, total.message());
            self.tell(if total.is_note() {
                Event::Note(format!("note: {message}"))
            } else {
                Event::Warning(message)
            });
        }
    }
}

fn summary(reuse: &Reuse) -> String {
    let files = |(paths, verb): (&BTreeSet<String>, &str)| match paths.len() {
        0 => None,
        1 => paths.first().map(|path| format!("{path} {verb}")),
        count => Some(format!("{count} files {verb}")),
    };
    let kinds =
        [(&reuse.files_added, "added"), (&reuse.files_changed, "changed"), (&reuse.files_removed, "removed")];
    let changes = Vec::from_iter(kinds.into_iter().filter_map(files)).join(", ");
    format!(
        "state: {}; parsed {}, reused {}; resumed {} of {}; wrote {}",
        if changes.is_empty() { "no input changed" } else { &changes },
        counted(reuse.rows_parsed, "row"),
        reuse.rows_reused,
        reuse.steps_resumed,
        counted(reuse.steps, "step"),
        counted(reuse.outputs_written, "output"),
    )
}

pub(super) fn size(bytes: u64) -> String {
    let units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let unit = units.into_iter().find(|(factor, _)| bytes as f64 >= *factor);
    unit.map_or_else(
        || counted(bytes, "byte"),
        |(factor, name)| format!("{:.1} {name}", bytes as f64 / factor),
    )
}

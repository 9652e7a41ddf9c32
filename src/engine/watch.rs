//! `--watch`: updates the outputs whenever an input, a script or a file of user code changes, until it is stopped.
//!
//! It polls the files' stamps, which also works on network file systems and for files that do not exist yet. It
//! looks often just after a change and ever less often while nothing happens.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use freshet_lowering::{Job as SavedJob, Placement};
use freshet_plan::source::Source;
use freshet_plan::{Fingerprint, Plan};

use super::changes::ChangeList;
use super::host::LocalHost;
use super::opened::OpenedFiles;
use super::rejects::RejectList;
use super::{Error, Event, Stop};

const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
const RETRY_PAUSE: Duration = Duration::from_secs(2);

pub fn watch(
    mut job: SavedJob,
    plan: &Plan,
    host: &LocalHost,
    compile: &dyn Fn() -> Result<(Plan, Placement), Error>,
    mut changes: ChangeList,
    rejects: &RejectList,
    stop: &Stop,
) -> Result<(), Error> {
    let (mut sources, mut scripts) = (plan.sources(), BTreeSet::from_iter(host.files_read.take()));
    // The scripts may have changed since they were compiled, so the first round compiles them again.
    let (mut compiled, mut script_is_good) = (None, true);
    let (mut updated, mut last_error, mut retry) = (None::<Inputs>, None, None::<Instant>);
    let (mut pause, mut opened) = (SHORTEST_PAUSE, OpenedFiles::default());
    loop {
        let start = Instant::now();
        let texts = Some(content_of(&scripts));
        // The plan holds what user code gave for constants, so it depends on the files of that code too.
        if texts != compiled || opened.have_changed() {
            let outcome = compile();
            let read = BTreeSet::from_iter(host.files_read.take());
            if !read.is_subset(&scripts) {
                scripts.extend(read);
                continue;
            }
            (compiled, script_is_good, updated) = (texts, outcome.is_ok(), None);
            match outcome {
                Ok((plan, placement)) => {
                    sources = plan.sources();
                    job.replace_outputs(plan.outputs, placement);
                }
                Err(error) => {
                    opened.follow(host.findings());
                    host.listener.tell(Event::Failure(error));
                }
            }
        }
        let inputs = Inputs::look_at(&sources);
        // A big folder is listed less often, so that an idle watch stays cheap.
        pause = (pause * 3 / 2).min(LONGEST_PAUSE).max(start.elapsed() * 10).min(LONGEST_PAUSE * 8);

        let is_new = updated.is_none_or(|known| known.stamps != inputs.stamps);
        // What failed may have been the disk or an output's folder, which no input tells of.
        let is_due = retry.map_or_else(|| !job.are_outputs_as_written(), |time| time <= start);
        if script_is_good
            && (is_new || is_due || updated.is_some_and(|known| !known.are_settled && inputs.are_settled))
        {
            let outcome = job.update(&|| changes.start());
            opened.follow(host.findings().into_iter().chain(job.findings()));
            changes.appends = job.has_written();
            match outcome.and_then(|report| rejects.write(&report.rejects).map(|()| report)) {
                Ok(report) => {
                    if last_error.take().is_some()
                        || is_new
                        || report.reuse.as_ref().is_some_and(|it| it.outputs_written > 0)
                    {
                        host.listener.report(report);
                    }
                }
                Err(error) => {
                    job.check_processes()?;
                    if last_error.replace(error.message.clone()).is_none_or(|last| last != error.message)
                        || is_new
                    {
                        host.listener.tell(Event::Failure(error.into()));
                    }
                }
            }
            retry = last_error.is_some().then(|| Instant::now() + RETRY_PAUSE.max(start.elapsed() * 10));
            (updated, pause) = (Some(inputs), SHORTEST_PAUSE);
        }
        job.check_processes()?;
        if stop.comes_within(pause) {
            return Ok(());
        }
    }
}

/// Changes when a script or resource file does. Small files are read, since an edit can keep their times.
fn content_of(files: &BTreeSet<PathBuf>) -> Fingerprint {
    const SMALL_BYTES: u64 = 1 << 20;
    files.iter().fold(Fingerprint::default(), |so_far, path| match path.metadata() {
        Ok(file) if file.is_file() && file.size() <= SMALL_BYTES => {
            so_far.then_bytes(std::fs::read(path).unwrap_or_default())
        }
        Ok(file) => so_far.then_value(&(file.ino(), file.size(), file.ctime(), file.ctime_nsec())),
        Err(_) => so_far.then_number(0),
    })
}

#[derive(Clone, Copy)]
struct Inputs {
    stamps: Fingerprint,
    /// If not, a file may change again and keep its stamp, so the inputs are looked at once more when they are.
    are_settled: bool,
}

impl Inputs {
    fn look_at(sources: &[Arc<dyn Source>]) -> Inputs {
        let (time, mut inputs) =
            (SystemTime::now(), Inputs { stamps: Fingerprint::default(), are_settled: true });
        for source in sources {
            match source.files() {
                Ok(files) => files.iter().for_each(|file| {
                    inputs.stamps =
                        inputs.stamps.then_bytes(file.path.as_os_str().as_encoded_bytes()).then(file.stamp);
                    inputs.are_settled &= file.is_settled(time);
                }),
                Err(error) => inputs.stamps = inputs.stamps.then_bytes(error.message),
            }
        }
        inputs
    }
}

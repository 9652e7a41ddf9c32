//! Runs the stages that read sockets.

use freshet_lowering::{Placement, Report, live};
use freshet_plan::primitive::Primitive;
use freshet_plan::source::Reject;
use freshet_plan::stream::Pace;
use freshet_plan::{Node, Output, RunError, ScriptFault, Span};

use super::rejects::RejectList;
use super::{Event, Job};

/// Where the outputs first read a socket.
pub fn first_socket<'a>(outputs: impl IntoIterator<Item = &'a Output>) -> Option<Span> {
    let socket = |node: Node| match node.primitive() {
        Primitive::Source(_, span) if node.pace() != Pace::Fixed => Some(span.clone()),
        _ => None,
    };
    Node::all_under(outputs.into_iter().map(|output| &output.node)).into_iter().find_map(socket)
}

/// The first setting that needs inputs which can be read again. A session's cell has state, but can do without.
fn replaying_flag(job: &Job, is_watch: bool) -> Option<&'static str> {
    let has_state = job.state.is_some() && !job.settings.is_cell;
    let flags = [(is_watch, "--watch"), (has_state, "--state"), (job.changes.is_some(), "--changes")];
    flags.into_iter().find(|(is_given, _)| *is_given).map(|(_, flag)| flag)
}

pub fn refuse_replay<'a>(
    job: &Job,
    outputs: impl IntoIterator<Item = &'a Output>,
    is_watch: bool,
) -> Result<(), ScriptFault> {
    let (Some(flag), Some(span)) = (replaying_flag(job, is_watch), first_socket(outputs)) else {
        return Ok(());
    };
    Err(ScriptFault::new(&span, format!("a socket cannot be read again, so it does not go with {flag}"))
        .with_help("leave the flag out: a run follows its sockets by itself"))
}

/// Whether the stage's rows are to be taken as they come.
pub fn is_live(job: &Job, outputs: &[Output]) -> bool {
    let judges_files = job.is_strict || job.settings.rejects.is_some();
    let is_plain = replaying_flag(job, false).is_none() && job.members.is_none() && !judges_files;
    first_socket(outputs).is_some() || (is_plain && live::passes_lines_through(outputs))
}

pub fn run(
    job: &Job,
    outputs: &[Output],
    placement: &Placement,
    rejects: &RejectList,
) -> Result<Report, RunError> {
    let begin = || first_socket(outputs).iter().for_each(|_| job.listener.tell(Event::Streaming));
    let (tell, list) = (|report| job.listener.report(report), |rows: &[Reject]| rejects.append(rows));
    // The list of an earlier run must not pass for this one's while the stream goes on.
    list(&[])?;
    let rejects = job.settings.rejects.is_some().then_some(&list as _);
    live::run(outputs, placement, &job.stop.signal, live::Audience { begin: &begin, tell: &tell, rejects })
}

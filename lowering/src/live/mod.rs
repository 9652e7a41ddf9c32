//! Runs a plan that reads sockets.
//!
//! A thread for each socket parses lines into a bounded queue. This thread takes what has come, passes it through
//! the [`network`] of gates and dataflows, and writes the results before it takes more, so a slow consumer holds up
//! the readers, and through them their peers.

mod courier;
mod current;
mod inlet;
mod intake;
mod network;
mod numbering;
mod outlet;
mod readers;
mod rejects;
mod segment;
mod windows;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use freshet_plan::primitive::Primitive;
use freshet_plan::sink::Delivery;
use freshet_plan::source::Cut;
use freshet_plan::stream::{Pace, Stop};
use freshet_plan::{Faults, Node, Output, RunError, Tally};

use self::current::Current;
use self::network::Network;
use self::outlet::Outlet;
use self::readers::Readers;
use self::rejects::{List, Rejects};
use crate::culprits::Reading;
use crate::job::{self, Report};
use crate::output::{replaced_path, with_columns};
use crate::pool::Placement;
use crate::settle::Means;
use crate::verdict::{self, judge};

/// A run that goes on tells of new warnings at most this often, in microseconds.
const WARNING_INTERVAL: i64 = 10_000_000;

/// Whether the one output only passes the lines of standard input on to a pipe, which it can do as they come.
pub fn passes_lines_through(outputs: &[Output]) -> bool {
    let [Output { node, order, sink, .. }] = outputs else { return false };
    node.is_in_file_order()
        && has_feed(node.source_in_order())
        && order.is_empty()
        && replaced_path(&**sink).is_none()
        && sink.delivery() == Delivery::AsTheyCome
        && !sink.needs_field_names()
}

fn has_feed(node: &Node) -> bool {
    matches!(node.primitive(), Primitive::Source(source, _) if source.feed().is_some())
}

/// Parts the outputs that follow a socket from those that only read files.
fn live_and_fixed(outputs: &[Output], is_pipe: bool) -> (Vec<Output>, Vec<Output>) {
    outputs.iter().cloned().partition(|output| is_pipe || output.node.pace() != Pace::Fixed)
}

/// The outputs of each dataflow that a run of these outputs starts, on files or on sockets.
pub fn dataflows(outputs: &[Output]) -> Vec<Vec<Output>> {
    let (live, fixed) = live_and_fixed(outputs, false);
    let mut network = Network::new(&live, false, &Placement::threads(1));
    network
        .segments()
        .map(|segment| segment.dataflow.outputs.clone())
        .chain(Output::all_guessed(&fixed))
        .chain([fixed])
        .collect()
}

/// What a run has to say while it goes on.
pub struct Audience<'a> {
    /// It is called when the sockets are about to be read. From then on the run heeds the stop.
    pub begin: &'a dyn Fn(),
    /// It is given the warnings so far now and then, and all of them if the run fails.
    pub tell: &'a dyn Fn(Report),
    /// Without a list for them, a late or malformed row fails the run.
    pub rejects: Option<List<'a>>,
}

/// Goes on until all sockets have ended or the stop is triggered.
///
/// What a socket has brought cannot be read again, so a failure keeps what was written until then.
pub fn run(
    outputs: &[Output],
    placement: &Placement,
    stop: &Stop,
    Audience { begin, tell, rejects }: Audience,
) -> Result<Report, RunError> {
    let is_pipe = passes_lines_through(outputs);
    let (live, fixed) = live_and_fixed(outputs, is_pipe);
    let (threads, notes) = (placement.local_threads(), Default::default());
    let means = Means {
        threads,
        may_guess: false,
        wants_types: true,
        cut: Cut::ByRange,
        old: Vec::new(),
        new: &notes,
    };
    let mut outlets = with_columns(&live, &[], &means)?
        .iter()
        .map(|output| Outlet::open(output, stop, &placement.budget))
        .collect::<Result<Vec<_>, _>>()?;
    let mut report = if fixed.is_empty() { Report::default() } else { job::run(&fixed, placement)? };
    // A round is over long before anybody could want to know how far it is.
    let mut network =
        Network::new(&live, is_pipe, &Placement { progress: Arc::new(drop), ..placement.clone() });
    let segments = network.segments().count();
    for segment in network.segments() {
        // Each has processes of its own.
        segment.dataflow.placement.allowance.memory.iter_mut().for_each(|bytes| *bytes /= segments);
        segment.open(outputs)?;
    }
    begin();
    let mut session = Session {
        readers: Readers::start(network.sockets(), rejects.is_some(), stop)?,
        rejects: Rejects::new(rejects),
        network,
        warnings: std::mem::take(&mut report.warnings),
        is_strict: placement.is_strict,
        clock: (SystemTime::now(), Instant::now()),
    };
    let mut outcome = session.follow(&mut outlets, tell);
    if outcome.is_ok() || session.readers.has_read {
        for outlet in outlets {
            outcome = outcome.and(outlet.finish(threads, &placement.budget));
        }
    }
    report.warnings = session.warnings();
    match outcome {
        Ok(()) => Ok(report),
        Err(error) => {
            tell(report);
            Err(error)
        }
    }
}

struct Session<'a> {
    rejects: Rejects<'a>,
    readers: Readers,
    network: Network,
    warnings: Vec<Tally>,
    is_strict: bool,
    /// The start. Counted from it, time never runs backwards.
    clock: (SystemTime, Instant),
}

impl Session<'_> {
    fn warnings(&self) -> Vec<Tally> {
        self.warnings.iter().cloned().chain(self.rejects.warning()).collect()
    }

    /// In microseconds since the epoch.
    fn now(&self) -> i64 {
        let start = self.clock.0.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        (start + self.clock.1.elapsed()).as_micros() as i64
    }

    fn follow(&mut self, outlets: &mut [Outlet], tell: &dyn Fn(Report)) -> Result<(), RunError> {
        outlets.iter_mut().try_for_each(Outlet::begin)?;
        // The first round is that of the files alone.
        let mut arrivals = Vec::from_iter(self.network.sockets().iter().map(|_| Current::default()));
        let (mut faults, mut rejected, mut tell_at) = (Faults::default(), Vec::new(), None);
        loop {
            let now = self.now();
            let results = self.network.advance(arrivals, now, &mut faults)?;
            rejected.extend(self.network.take_rejected());
            if !faults.is_empty() || !rejected.is_empty() {
                let mut tallies = Vec::from_iter(std::mem::take(&mut faults).into_tallies());
                rejected.extend(rejects::of_data_faults(&mut tallies));
                // As when a socket fails, the rows that have come are still written.
                if let Err(error) = self.rejects.add(std::mem::take(&mut rejected)) {
                    self.readers.failure = Some(error);
                }
                self.warnings = judge(self.warnings.iter().cloned().chain(tallies), &Reading::default())?;
                if self.is_strict {
                    verdict::refuse_warnings(&self.warnings())?;
                }
                tell_at = tell_at.or(Some(now + WARNING_INTERVAL));
            }
            outlets.iter_mut().zip(results).try_for_each(|(outlet, rows)| outlet.write(&rows))?;
            if self.readers.have_ended() || outlets.iter().all(Outlet::is_unheard) {
                break;
            }
            if tell_at.take_if(|time| *time <= now).is_some() {
                tell(Report { warnings: self.warnings(), ..Report::default() });
            }
            self.network.prepare()?;
            self.readers.hold_back(&self.network.too_far_ahead());
            let next = self.network.deadline(now).into_iter().chain(tell_at).min();
            let wait = next.map(|time| Duration::from_micros(time.saturating_sub(self.now()).max(0) as u64));
            arrivals = self.readers.take(wait, &mut faults, &mut rejected);
        }
        self.readers.failure.take().map_or(Ok(()), Err)
    }
}

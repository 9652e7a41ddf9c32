//! Bounds the rows that are on their way between workers.
//!
//! Timely's queues have no limit, and a worker that is busy spilling takes nothing from them. So after every so many bytes a
//! worker sends a mark to all others, which they answer once they have taken in what came before it. While too many marks are
//! unanswered, the worker is *congested*: it makes no new rows, but goes on taking those of the others.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use freshet_storage::Budget;
use timely::communication::{Pull, Push};
use timely::dataflow::Scope;
use timely::progress::Timestamp;
use timely::worker::Worker;
use timely::{Bincode, WorkerConfig};

const CONTEXT: &str = "freshet/context";
const MOST_UNANSWERED: u64 = 4;
const CONGESTED_PAUSE: Duration = Duration::from_micros(500);

/// What the operators of one worker share.
pub struct Context {
    pub budget: Arc<Budget>,
    /// Since the last mark.
    sent_bytes: AtomicUsize,
    is_congested: AtomicBool,
    /// The round that a loop has reached, for all workers of the process.
    round: Arc<AtomicU64>,
}

impl Context {
    /// Gives the settings of a worker that has a new context.
    pub fn configure(budget: &Arc<Budget>, round: Arc<AtomicU64>) -> WorkerConfig {
        let (mut config, (sent_bytes, is_congested)) = (WorkerConfig::default(), Default::default());
        config.set(
            CONTEXT.to_owned(),
            Arc::new(Context { budget: Arc::clone(budget), sent_bytes, is_congested, round }),
        );
        config
    }

    pub fn of<T: Timestamp>(scope: Scope<'_, T>) -> Arc<Context> {
        Arc::clone(scope.worker().config().get(CONTEXT).expect("each worker is configured"))
    }

    pub fn is_congested(&self) -> bool {
        self.is_congested.load(Relaxed)
    }

    pub fn reach_round(&self, round: u64) {
        self.round.store(round, Relaxed);
    }

    pub(super) fn count_sent(&self, bytes: usize) {
        self.sent_bytes.fetch_add(bytes, Relaxed);
    }
}

/// The sender, the number of a mark, and whether this is the answer to it.
type Signal = Bincode<(usize, u64, bool)>;

/// One worker's end of the marks and their answers.
pub struct Flow {
    context: Arc<Context>,
    to: Vec<Box<dyn Push<Signal>>>,
    from: Box<dyn Pull<Signal>>,
    marks: u64,
    /// The last mark that each worker has answered.
    answered: Vec<u64>,
    bytes_per_mark: usize,
}

impl Flow {
    pub fn new<T: Timestamp>(scope: Scope<'_, T>) -> Flow {
        let (worker, context) = (scope.worker(), Context::of(scope));
        let (to, from) = worker.allocate(worker.new_identifier(), scope.addr());
        let window = context.budget.for_rows_in_transit() / to.len();
        let (answered, bytes_per_mark) = (vec![0; to.len()], window / MOST_UNANSWERED as usize);
        Flow { context, to, from, marks: 0, answered, bytes_per_mark }
    }

    pub fn is_congested(&self) -> bool {
        self.context.is_congested()
    }

    /// Steps the worker once. If it has nothing to do, it waits for work up to `patience`.
    pub fn step(&mut self, worker: &mut Worker, patience: Duration) {
        let mut marks = Vec::new();
        while let Some(Bincode { payload: (peer, mark, is_answer) }) = self.from.recv() {
            if is_answer { self.answered[peer] = mark } else { marks.push((peer, mark)) }
        }
        let was_congested = self.is_congested();
        self.judge();
        if self.is_congested() {
            // Operators that are held up ask for their next turn at once, so the worker would spin.
            std::thread::sleep(CONGESTED_PAUSE.min(patience));
        }
        let may_wait = marks.is_empty() && !was_congested;
        worker.step_or_park(Some(if may_wait { patience } else { Duration::ZERO }));
        marks.into_iter().for_each(|(peer, mark)| self.signal(peer, (worker.index(), mark, true)));
        let sent = self.context.sent_bytes.load(Relaxed);
        if sent >= self.bytes_per_mark {
            self.context.sent_bytes.store(sent % self.bytes_per_mark, Relaxed);
            self.marks += (sent / self.bytes_per_mark) as u64;
            (0..self.to.len()).for_each(|peer| self.signal(peer, (worker.index(), self.marks, false)));
            self.judge();
        }
    }

    fn judge(&self) {
        let is_behind = |answered: &u64| self.marks - answered > MOST_UNANSWERED;
        self.context.is_congested.store(self.answered.iter().any(is_behind), Relaxed);
    }

    fn signal(&mut self, peer: usize, signal: (usize, u64, bool)) {
        self.to[peer].send(signal.into());
        self.to[peer].done();
    }
}

//! The worker threads: each builds the dataflow once, then runs epoch after epoch on it.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use freshet_plan::primitive::Primitive;
use freshet_plan::source::Receiver;
use freshet_plan::{Batch, Fault, Fingerprint, RunError, Tally};
use timely::communication::{Allocator, AllocatorBuilder};
use timely::worker::Worker;
use timely::{CommunicationConfig, WorkerConfig};

use crate::failure::{Failure, guarded};
use crate::feed::SourceFeed;
use crate::graph::{Blueprint, Graph};
use crate::output::SortedRows;
use crate::parallel::deep_thread;
use crate::parcel::{Epoch, Origin, Parcel};

/// How long a waiting worker sleeps before it looks whether another has failed.
const NAP: Duration = Duration::from_millis(10);

/// What one worker did in one epoch.
#[derive(Default)]
pub struct Yield {
    /// By node.
    pub faults: Vec<(Fingerprint, Tally)>,
    /// By output.
    pub gathered: Vec<SortedRows>,
    pub rows_read: u64,
}

/// Dropping this lets the threads end, without waiting for them.
pub struct Workers {
    feeds: Vec<mpsc::Sender<Arc<Vec<SourceFeed>>>>,
    yields: Vec<mpsc::Receiver<Yield>>,
    failure: Arc<Failure>,
}

impl Workers {
    pub fn start(count: usize, blueprint: Blueprint) -> Result<Workers, RunError> {
        let cannot_start = |cause: String| RunError::new(format!("cannot start {count} workers: {cause}"));
        let (allocators, _) = CommunicationConfig::Process(count).try_build().map_err(cannot_start)?;
        let mut workers =
            Workers { feeds: Vec::new(), yields: Vec::new(), failure: Arc::clone(&blueprint.failure) };
        let blueprint = Arc::new(blueprint);
        // Timely would start the threads itself, but with small stacks and no way to outlive a panic.
        for allocator in allocators {
            let AllocatorBuilder::Process(allocator) = allocator else {
                unreachable!("one process was asked for")
            };
            let ((feed_sender, feeds), (yields, yield_receiver)) = (mpsc::channel(), mpsc::channel());
            let blueprint = Arc::clone(&blueprint);
            let thread = move || {
                let mut worker = None;
                let outcome = guarded(|| {
                    let worker = worker.insert(Worker::new(
                        WorkerConfig::default(),
                        Allocator::Process(allocator.build()),
                        None,
                    ));
                    serve(worker, &blueprint, &feeds, &yields)
                });
                if let Err(error) = outcome {
                    blueprint.failure.record_for(usize::MAX - 1, error);
                }
                drop(yields);
                // After a panic, operators may be in no state to be dropped.
                let _ = guarded(|| {
                    drop(worker);
                    Ok(())
                });
            };
            deep_thread().spawn(thread).map_err(|error| cannot_start(error.to_string()))?;
            workers.feeds.push(feed_sender);
            workers.yields.push(yield_receiver);
        }
        Ok(workers)
    }

    /// Runs one epoch. After an error the workers are of no further use.
    pub fn run_epoch(&self, feeds: &Arc<Vec<SourceFeed>>) -> Result<Vec<Yield>, RunError> {
        // A worker that is gone has recorded why.
        self.feeds.iter().for_each(|worker| _ = worker.send(Arc::clone(feeds)));
        let yields = self.yields.iter().filter_map(|worker| worker.recv().ok()).collect();
        self.failure.check().map(|()| yields)
    }
}

fn serve(
    worker: &mut Worker,
    blueprint: &Blueprint,
    epochs: &mpsc::Receiver<Arc<Vec<SourceFeed>>>,
    yields: &mpsc::Sender<Yield>,
) -> Result<(), RunError> {
    let mut graph = worker.dataflow(|scope| Graph::build(scope, blueprint));
    for (epoch, feeds) in (0..).zip(epochs) {
        let _ = yields.send(run_epoch(worker, &mut graph, epoch, &feeds, &blueprint.failure)?);
    }
    Ok(())
}

fn run_epoch(
    worker: &mut Worker,
    graph: &mut Graph,
    epoch: Epoch,
    feeds: &[SourceFeed],
    failure: &Failure,
) -> Result<Yield, RunError> {
    let (mut result, mut earlier_tasks) = (Yield::default(), 0);
    for feed in feeds {
        while let Some(number) = feed.take_task() {
            failure.check()?;
            let (task, rank) = (&feed.tasks[number], 1 + earlier_tasks + number);
            let mut intake = Intake { worker, graph, feed, origin: task.origin, rank, failure, rows: 0 };
            if let Err(error) = task.chunk.read(&mut intake) {
                let Primitive::Source(_, span) = feed.node.primitive() else { return Err(error) };
                failure.record_for(rank, error.at(span));
                failure.check()?;
            }
            intake.send(Parcel { ends_origin: true, origin: task.origin, ..Parcel::default() });
            result.rows_read += intake.rows;
        }
        earlier_tasks += feed.tasks.len();
        graph
            .inputs
            .get_mut(&feed.node.fingerprint())
            .expect("each source has an input")
            .advance_to(epoch + 1);
    }
    while graph.probe.less_equal(&epoch) {
        failure.check()?;
        worker.step_or_park(Some(NAP));
    }

    for (node, faults) in &graph.faults {
        result.faults.extend(faults.take().into_tallies().map(|tally| (*node, tally)));
    }
    for sorter in &graph.gathered {
        let mut rows = SortedRows::new();
        sorter.borrow_mut().drain(|update| rows.push((update.key, update.copies)));
        result.gathered.push(rows);
    }
    Ok(result)
}

/// Takes the rows of one task into the dataflow.
struct Intake<'a> {
    worker: &'a mut Worker,
    graph: &'a mut Graph,
    feed: &'a SourceFeed,
    origin: Origin,
    rank: usize,
    failure: &'a Failure,
    rows: u64,
}

impl Intake<'_> {
    fn send(&mut self, mut parcel: Parcel) {
        self.graph
            .inputs
            .get_mut(&self.feed.node.fingerprint())
            .expect("each source has an input")
            .send_batch(&mut parcel);
    }
}

impl Receiver for Intake<'_> {
    fn rows(&mut self, batch: Batch) -> Result<(), RunError> {
        self.rows += batch.len() as u64;
        self.send(Parcel { origin: self.origin, ..batch.into() });
        // Stepping after each batch keeps what is in flight small.
        self.worker.step();
        while self.feed.writers.iter().any(|writer| writer.is_too_far_ahead(self.origin.place)) {
            self.failure.check()?;
            self.worker.step_or_park(Some(Duration::from_millis(1)));
        }
        self.failure.check_for(self.rank)
    }

    fn warn(&mut self, fault: Fault) {
        if let Primitive::Source(_, span) = self.feed.node.primitive() {
            self.graph.faults[&self.feed.node.fingerprint()].borrow_mut().raise(span, fault, 1);
        }
    }
}

//! The worker threads: each builds the dataflow once, then runs epoch after epoch on it.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use freshet_plan::primitive::Primitive;
use freshet_plan::source::Receiver;
use freshet_plan::{BATCH_ROWS, Batch, Fault, Fingerprint, RunError, Tally};
use timely::communication::{Allocator, AllocatorBuilder};
use timely::worker::Worker;
use timely::{CommunicationConfig, WorkerConfig};

use crate::failure::{Failure, guarded};
use crate::feed::{Progress, SourceFeed, Task};
use crate::graph::{Blueprint, Graph, View};
use crate::index::{Layer, Share, Updates};
use crate::parallel::deep_thread;
use crate::parcel::{Epoch, Origin, Parcel};
use crate::store::{RunFile, Store};

/// How long a waiting worker sleeps before it looks whether another has failed.
const NAP: Duration = Duration::from_millis(10);

pub const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

const WAITING_ORDERS: usize = 16;

/// What one worker did in one epoch.
#[derive(Default)]
pub struct Yield {
    /// By node.
    pub faults: Vec<(Fingerprint, Tally)>,
    /// By output.
    pub gathered: Vec<Layer>,
    /// The change of each index.
    pub runs: Vec<(Fingerprint, RunFile)>,
}

enum Order {
    /// Rows for an input, in an epoch that goes on.
    Rows(Fingerprint, Parcel),
    /// Read these, and end the epoch.
    Epoch(Arc<Vec<SourceFeed>>),
}

/// Dropping this lets the threads end, without waiting for them.
pub struct Workers {
    orders: Vec<mpsc::SyncSender<Order>>,
    yields: Vec<mpsc::Receiver<Yield>>,
    failure: Arc<Failure>,
}

impl Workers {
    pub fn start(count: usize, blueprint: Blueprint) -> Result<Workers, RunError> {
        let (allocators, _) = CommunicationConfig::Process(count).try_build().map_err(cannot_start)?;
        Workers::start_on(allocators, blueprint)
    }

    pub fn start_on(allocators: Vec<AllocatorBuilder>, blueprint: Blueprint) -> Result<Workers, RunError> {
        let mut workers = Workers { orders: Vec::new(), yields: Vec::new(), failure: Arc::default() };
        let blueprint = Arc::new(blueprint);
        // Timely would start the threads itself, but with small stacks and no way to outlive a panic.
        for allocator in allocators {
            let ((order_sender, orders), (yields, yield_receiver)) =
                (mpsc::sync_channel(WAITING_ORDERS), mpsc::channel());
            let (blueprint, failure) = (Arc::clone(&blueprint), Arc::clone(&workers.failure));
            let thread = move || {
                let mut worker = None;
                let outcome = guarded(|| {
                    // Without a timer, a worker that waits spins instead of sleeping.
                    let timer = Some(Instant::now());
                    let worker = worker.insert(Worker::new(WorkerConfig::default(), build(allocator), timer));
                    serve(worker, &blueprint, &failure, &orders, &yields)
                });
                if let Err(error) = outcome {
                    failure.record_outside_tasks(error);
                }
                drop(yields);
                // After a panic, operators may be in no state to be dropped.
                let _ = guarded(|| {
                    drop(worker);
                    Ok(())
                });
            };
            deep_thread()
                .name("worker".to_owned())
                .spawn(thread)
                .map_err(|error| cannot_start(error.to_string()))?;
            workers.orders.push(order_sender);
            workers.yields.push(yield_receiver);
        }
        Ok(workers)
    }

    /// Adds rows to the coming epoch, on the worker whose `turn` it is. This waits while that worker is behind.
    pub fn offer(&self, turn: usize, input: Fingerprint, parcel: Parcel) -> Result<(), RunError> {
        let _ = self.orders[turn % self.orders.len()].send(Order::Rows(input, parcel));
        self.failure.check()
    }

    /// Runs one epoch, and tells `progress` now and then how far the reading is. After an error the workers are of
    /// no further use.
    pub fn run_epoch(
        &self,
        feeds: &Arc<Vec<SourceFeed>>,
        progress: &dyn Fn(Progress),
    ) -> Result<Vec<Yield>, RunError> {
        // A worker that is gone has recorded why.
        self.orders.iter().for_each(|worker| _ = worker.send(Order::Epoch(Arc::clone(feeds))));
        let wait_for = |worker: &mpsc::Receiver<Yield>| loop {
            match worker.recv_timeout(PROGRESS_INTERVAL) {
                Err(mpsc::RecvTimeoutError::Timeout) => progress(SourceFeed::progress(feeds)),
                outcome => return outcome.ok(),
            }
        };
        let yields = self.yields.iter().filter_map(wait_for).collect();
        self.failure.check().map(|()| yields)
    }
}

fn cannot_start(cause: String) -> RunError {
    RunError::new(format!("cannot start the workers: {cause}"))
}

fn build(allocator: AllocatorBuilder) -> Allocator {
    match allocator {
        AllocatorBuilder::Process(threads) => Allocator::Process(threads.build()),
        AllocatorBuilder::Tcp(processes) => Allocator::Tcp(processes.build()),
        AllocatorBuilder::Thread(_) => unreachable!("even one worker is set up as a process"),
    }
}

fn serve(
    worker: &mut Worker,
    blueprint: &Blueprint,
    failure: &Failure,
    orders: &mpsc::Receiver<Order>,
    yields: &mpsc::Sender<Yield>,
) -> Result<(), RunError> {
    let graph = worker.dataflow(|scope| Graph::build(scope, blueprint));
    let mut driver =
        Driver { worker, graph, failure, store: blueprint.state.as_ref().map(|state| &*state.store) };
    driver.scan_bases()?;
    let mut epoch = 0;
    for order in orders {
        match order {
            Order::Rows(input, mut parcel) => {
                let input = driver.graph.inputs.get_mut(&(input, View::Whole));
                input.expect("rows are offered to an input").send_batch(&mut parcel);
                driver.worker.step();
            }
            Order::Epoch(feeds) => {
                let _ = yields.send(driver.run_epoch(epoch, &feeds)?);
                epoch += 1;
            }
        }
    }
    Ok(())
}

struct Driver<'a> {
    worker: &'a mut Worker,
    graph: Graph,
    failure: &'a Failure,
    store: Option<&'a Store>,
}

impl Driver<'_> {
    /// Feeds this worker's share of the bases that new operators need in full.
    fn scan_bases(&mut self) -> Result<(), RunError> {
        let share = Share { index: self.worker.index(), of: self.worker.peers() };
        for (base, mut input) in self.graph.scans.drain(..) {
            let (mut entries, mut updates) = (base.for_share(share).scan(), Updates::default());
            while let Some((key, value, copies)) = entries.next() {
                if share.holds(key) {
                    updates.push(key, value, copies);
                }
                if updates.len() == BATCH_ROWS {
                    input.send_batch(&mut std::mem::take(&mut updates));
                    self.worker.step();
                    self.failure.check()?;
                }
            }
            input.send_batch(&mut updates);
        }
        Ok(())
    }

    fn run_epoch(&mut self, epoch: Epoch, feeds: &[SourceFeed]) -> Result<Yield, RunError> {
        let mut earlier_tasks = 0;
        for feed in feeds {
            while self.graph.inputs_of(feed).next().is_some()
                && let Some(number) = feed.take_task()
            {
                self.read(feed, number, earlier_tasks + number)?;
            }
            earlier_tasks += feed.tasks.len();
            // A broadcast need not wait for the later sources.
            self.graph.inputs_of(feed).for_each(|input| input.advance_to(epoch + 1));
        }
        self.graph.inputs.values_mut().for_each(|input| input.advance_to(epoch + 1));
        while self.graph.probe.less_equal(&epoch) {
            self.failure.check()?;
            self.worker.step_or_park(Some(NAP));
        }

        let mut result = Yield { runs: self.graph.runs.take(), ..Yield::default() };
        for (node, faults) in &self.graph.faults {
            result.faults.extend(faults.take().into_tallies().map(|tally| (*node, tally)));
        }
        result.gathered.extend(
            self.graph.gathered.iter().map(|sorter| sorter.borrow_mut().take_layer().unwrap_or_default()),
        );
        Ok(result)
    }

    /// `rank` is the task's place among those of all feeds.
    fn read(&mut self, feed: &SourceFeed, number: usize, rank: usize) -> Result<(), RunError> {
        self.failure.check_for(rank)?;
        let (Task { origin, work }, store) = (&feed.tasks[number], self.store);
        let mut intake = Intake { driver: self, feed, origin: *origin, rank };
        let Err(error) = feed.read(work, store, &mut intake) else {
            intake.send(Parcel { ends_origin: true, origin: *origin, ..Parcel::default() });
            return Ok(());
        };
        let error =
            if let Primitive::Source(_, span) = feed.node.primitive() { error.at(span) } else { error };
        if self.failure.check_for(rank).is_ok() {
            self.failure.record_for(rank, error);
        }
        self.failure.check()
    }
}

/// Takes the rows of one task into the dataflow.
struct Intake<'a, 'b> {
    driver: &'a mut Driver<'b>,
    feed: &'a SourceFeed,
    origin: Origin,
    rank: usize,
}

impl Intake<'_, '_> {
    fn send(&mut self, parcel: Parcel) {
        let inputs = Vec::from_iter(self.driver.graph.inputs_of(self.feed));
        let parcels = std::iter::repeat_n(parcel, inputs.len());
        inputs.into_iter().zip(parcels).for_each(|(input, mut parcel)| input.send_batch(&mut parcel));
    }
}

impl Receiver for Intake<'_, '_> {
    fn rows(&mut self, batch: Batch) -> Result<(), RunError> {
        self.feed.count_rows(batch.len());
        self.send(Parcel { origin: self.origin, ..batch.into() });
        // Stepping after each batch keeps what is in flight small.
        let Driver { worker, failure, .. } = self.driver;
        worker.step();
        while self.feed.writers.iter().any(|writer| writer.is_too_far_ahead(self.origin.place)) {
            failure.check()?;
            worker.step_or_park(Some(Duration::from_millis(1)));
        }
        failure.check_for(self.rank)
    }

    fn warn(&mut self, fault: Fault) {
        if let Primitive::Source(_, span) = self.feed.node.primitive() {
            let mut faults = self.driver.graph.faults[&self.feed.node.fingerprint()].borrow_mut();
            faults.place = Some(self.origin.place);
            faults.raise(span, fault, 1);
        }
    }
}

//! Where a job's workers run: on threads of this process, or in other processes.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Instant;

use freshet_plan::RunError;

use crate::cluster::{Cluster, Crew};
use crate::feed::{Progress, SourceFeed};
use crate::graph::Blueprint;
use crate::store::Generations;
use crate::workers::{PROGRESS_INTERVAL, Workers, Yield};

#[derive(Clone)]
pub struct Placement {
    /// In each process. By default, enough to fill the cores.
    pub workers: Option<usize>,
    pub cluster: Option<Arc<Cluster>>,
    /// Is told now and then how far the reading is, and once more when the epoch is over.
    pub progress: Arc<dyn Fn(Progress) + Send + Sync>,
    /// Whether a warning fails the run.
    pub is_strict: bool,
}

impl Placement {
    pub fn threads(workers: usize) -> Self {
        Placement { workers: Some(workers), cluster: None, progress: Arc::new(drop), is_strict: false }
    }

    /// For the work that this process does before and after an epoch.
    pub(crate) fn local_threads(&self) -> usize {
        self.workers.filter(|_| self.cluster.is_none()).unwrap_or_else(cores)
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// A dataflow that is ready for its next epoch.
pub struct Pool {
    workers: Place,
    progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

enum Place {
    Here(Workers),
    Elsewhere(Crew),
}

impl Pool {
    pub fn start(placement: &Placement, blueprint: Blueprint) -> Result<Pool, RunError> {
        let workers = match &placement.cluster {
            None => Place::Here(Workers::start(placement.local_threads(), blueprint)?),
            Some(cluster) => Place::Elsewhere(Crew::start(cluster, placement.workers, blueprint)?),
        };
        Ok(Pool { workers, progress: Arc::clone(&placement.progress) })
    }

    /// `memos` are those of the last commit. After an error the pool is of no further use.
    pub fn run_epoch(
        &self,
        feeds: &Arc<Vec<SourceFeed>>,
        memos: &BTreeMap<u128, Generations>,
    ) -> Result<Vec<Yield>, RunError> {
        let (start, last) = (Instant::now(), Cell::new(Progress::default()));
        let tell = |progress| {
            last.set(progress);
            if start.elapsed() >= PROGRESS_INTERVAL {
                (self.progress)(Progress { time: start.elapsed(), ..progress });
            }
        };
        let (yields, read) = match &self.workers {
            Place::Here(workers) => (workers.run_epoch(feeds, &tell), SourceFeed::progress(feeds)),
            Place::Elsewhere(crew) => (crew.run_epoch(feeds, memos, &tell), last.get()),
        };
        (self.progress)(Progress { time: start.elapsed(), is_over: true, ..read });
        yields
    }
}

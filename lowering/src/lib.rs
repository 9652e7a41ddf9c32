//! Primitives as differential collections, on timely workers.
//!
//! This crate is internal to freshet and makes no promise of stability.

pub mod cluster;
mod culprits;
mod failure;
mod feed;
mod graph;
mod index;
mod job;
pub mod live;
mod lookups;
mod operators;
mod output;
mod parallel;
mod parcel;
mod pool;
mod settle;
mod state;
mod store;
mod varint;
mod verdict;
mod workers;

pub use failure::guarded;
pub use feed::Progress;
pub use job::{Report, run};
pub use parallel::deep_thread;
pub use pool::Placement;
pub use state::{Folder, JobSummary, Reuse, SavedJob};

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

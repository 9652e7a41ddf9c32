//! The times of updates. Outside loops a time is an epoch. Within one it also has a round for each loop around it.
//!
//! Times run in lock step. An epoch is finished everywhere before the next begins, and the cycle of a loop does the same
//! for its rounds. So the updates that wait at an index or within a loop's step all have one time.

use differential_dataflow::dynamic::pointstamp::PointStamp;
use timely::dataflow::operators::{Capability, InputCapability};
use timely::order::Product;
use timely::progress::Timestamp;

/// One round of changes to the inputs.
pub type Epoch = u64;

/// The epoch, and the round of each loop, outermost first.
pub type LoopTime = Product<Epoch, PointStamp<u64>>;

pub trait Time: Timestamp {
    /// Tells the rounds of an epoch apart. It is empty only outside loops.
    fn round(&self) -> Vec<u64>;
}

impl Time for Epoch {
    fn round(&self) -> Vec<u64> {
        Vec::new()
    }
}

impl Time for LoopTime {
    fn round(&self) -> Vec<u64> {
        rounds_of(self, self.inner.len().max(1))
    }
}

/// The rounds of the outermost `depth` loops.
pub fn rounds_of(time: &LoopTime, depth: usize) -> Vec<u64> {
    (0..depth).map(|place| time.inner.get(place).copied().unwrap_or(0)).collect()
}

pub fn loop_time(epoch: Epoch, rounds: &[u64]) -> LoopTime {
    Product::new(epoch, PointStamp::new(rounds.into()))
}

/// The one time of a message.
pub fn time_of<T: Timestamp>(message: &InputCapability<T>) -> &T {
    message.stamp().iter().next().expect("a message has a time")
}

/// Gives the right to send at the time of the message.
pub fn retain<T: Timestamp>(message: &InputCapability<T>) -> Capability<T> {
    message.delayed(time_of(message), 0)
}

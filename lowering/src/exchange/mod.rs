//! Carries packed updates from one worker to another, and keeps a fast worker from flooding a slow one.

mod flow;
mod route;
mod wire;

use std::ops::{Deref, DerefMut};

use differential_dataflow::Collection;
pub use flow::{Context, Flow};
use freshet_storage::Updates;
pub use route::{as_addressed, by_key, own_share, to_all, to_holder};
use timely::Accountable;

use crate::time::Epoch;

/// A collection of packed keys and values. Each update has the time of the message that it is in.
pub type Packed<'scope, T = Epoch> = Collection<'scope, T, Packet>;

/// The one type that crosses between workers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Packet(pub Updates);

impl Packet {
    /// Adds an update for [`as_addressed`], whose key is the worker and then the label. All of a packet are for one worker.
    pub fn push_addressed(&mut self, worker: usize, label: u8, value: &[u8]) {
        let [a, b, c, d] = (worker as u32).to_le_bytes();
        self.push(&[a, b, c, d, label], value, 1);
    }

    fn addressee(&self) -> Option<usize> {
        Some(u32::from_le_bytes(*self.iter().next()?.key.first_chunk()?) as usize)
    }
}

impl Deref for Packet {
    type Target = Updates;

    fn deref(&self) -> &Updates {
        &self.0
    }
}

impl DerefMut for Packet {
    fn deref_mut(&mut self) -> &mut Updates {
        &mut self.0
    }
}

impl Accountable for Packet {
    fn record_count(&self) -> i64 {
        self.len() as i64
    }
}

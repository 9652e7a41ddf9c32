//! Decides which workers get an update.

use std::sync::Arc;

use freshet_storage::Share;
use timely::communication::Push;
use timely::dataflow::Scope;
use timely::dataflow::channels::Message;
use timely::dataflow::channels::pact::{DistributorPact, ParallelizationContract};
use timely::dataflow::channels::pushers::exchange::Distributor;
use timely::progress::{Stamp, Timestamp};

use super::Packet;
use super::flow::Context;

/// The keys that this worker holds.
pub fn own_share<T: Timestamp>(scope: Scope<'_, T>) -> Share {
    Share { index: scope.index(), of: scope.peers() }
}

/// Sends each update to the worker whose share holds its key.
pub fn by_key<T: Timestamp>(scope: Scope<'_, T>) -> impl ParallelizationContract<T, Packet> + use<T> {
    to_holder(scope, scope.peers())
}

/// The same, where only so many of the first workers have a share.
pub fn to_holder<T: Timestamp>(
    scope: Scope<'_, T>,
    holders: usize,
) -> impl ParallelizationContract<T, Packet> + use<T> {
    let context = Context::of(scope);
    DistributorPact(move |_| Route { context, way: Way::Holders(holders) })
}

pub fn to_all<T: Timestamp>(scope: Scope<'_, T>) -> impl ParallelizationContract<T, Packet> + use<T> {
    let context = Context::of(scope);
    DistributorPact(|_| Route { context, way: Way::All })
}

/// Sends each packet whole, to the worker that [`Packet::push_addressed`] has named.
pub fn as_addressed<T: Timestamp>(scope: Scope<'_, T>) -> impl ParallelizationContract<T, Packet> + use<T> {
    let context = Context::of(scope);
    DistributorPact(|_| Route { context, way: Way::Addressed })
}

struct Route {
    context: Arc<Context>,
    way: Way,
}

enum Way {
    Holders(usize),
    All,
    Addressed,
}

impl Distributor<Packet> for Route {
    fn partition<T: Clone, P: Push<Message<T, Packet>>>(
        &mut self,
        packet: &mut Packet,
        stamp: &Stamp<T>,
        to: &mut [P],
    ) {
        let first = if let Way::Addressed = self.way { packet.addressee().unwrap_or(0) } else { 0 };
        let Packet(updates) = std::mem::take(packet);
        self.context.count_sent(updates.bytes().len());
        let parts = match self.way {
            Way::Holders(1) | Way::Addressed => vec![updates],
            Way::Holders(holders) => updates.dealt(holders),
            Way::All => vec![updates; to.len()],
        };
        for (part, pusher) in parts.into_iter().zip(&mut to[first..]).filter(|(part, _)| !part.is_empty()) {
            Message::push_at(&mut Packet(part), stamp.clone(), pusher);
        }
    }

    fn flush<T: Clone, P: Push<Message<T, Packet>>>(&mut self, _: &Stamp<T>, _: &mut [P]) {}
}

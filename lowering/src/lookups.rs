//! Picks the side of each join that streams past the arrangement of the other, in a run that reads its inputs once.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};

use freshet_plan::primitive::Primitive;
use freshet_plan::{Fingerprint, Node, Output, lock};
use serde::{Deserialize, Serialize};

use crate::feed::SourceFeed;
use crate::operators::Directories;

/// A guess at how many times a Reduce's input is larger than its result.
const GROUP_SIZE: u64 = 4;

/// By default no side streams. The choice alters only the cost.
#[derive(Default, Serialize, Deserialize)]
pub struct Lookups {
    /// By join.
    sides: Vec<(u128, usize)>,
    /// Whether all workers are threads of one process, and so can read each other's shares.
    pub in_one_process: bool,
    /// By index.
    #[serde(skip)]
    directories: Mutex<HashMap<Fingerprint, Directories>>,
}

impl Lookups {
    /// Streams the side that comes from more bytes, and puts the smaller feeds first, so that the other is ready for it.
    pub fn plan(outputs: &[Output], feeds: &mut [SourceFeed]) -> Lookups {
        let bytes_of = |feed: &SourceFeed| feed.files.iter().map(|file| file.size).sum::<u64>();
        let mut sizes: HashMap<_, _> =
            feeds.iter().map(|feed| (feed.node.fingerprint(), bytes_of(feed))).collect();
        let mut sides = Vec::new();
        for node in Node::all_under(outputs.iter().map(|output| &output.node)) {
            let inputs = Vec::from_iter(node.inputs().iter().map(|input| sizes[&input.fingerprint()]));
            let all = inputs.iter().copied().fold(0, u64::saturating_add);
            let size = match node.primitive() {
                Primitive::Reduce(reduce) if reduce.keys == 0 => 0,
                Primitive::Reduce(_) => all / GROUP_SIZE,
                _ => all,
            };
            if let Primitive::Join { .. } = node.primitive() {
                let side = usize::from(inputs[1] > inputs[0]);
                // Rows that cancel should do so in an arrangement, before anything is computed of them.
                sides.extend(node.inputs()[side].is_append_only().then_some((node.fingerprint().0, side)));
            }
            sizes.entry(node.fingerprint()).or_insert(size);
        }
        if !sides.is_empty() {
            feeds.sort_by_key(bytes_of);
        }
        Lookups { sides, in_one_process: true, ..Lookups::default() }
    }

    /// The same choices, for one of several processes.
    pub fn for_member(&self) -> Lookups {
        Lookups { sides: self.sides.clone(), ..Lookups::default() }
    }

    pub fn streamed_side(&self, join: &Node) -> Option<usize> {
        self.sides.iter().find(|(known, _)| *known == join.fingerprint().0).map(|(_, side)| *side)
    }

    pub fn directories(&self, index: Fingerprint, workers: usize) -> Directories {
        let mut all = lock(&self.directories);
        all.entry(index).or_insert_with(|| (0..workers).map(|_| OnceLock::new()).collect()).clone()
    }
}

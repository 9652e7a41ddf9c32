//! Builds one worker's dataflow from the primitive plan.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use freshet_plan::primitive::{Primitive, Reduce};
use freshet_plan::{Faults, Fingerprint, Node, Output, Row};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::operators::core::input::Handle;
use timely::dataflow::operators::generic::source;
use timely::dataflow::operators::{Concatenate, Probe};
use timely::dataflow::{ProbeHandle, Scope, Stream};

use crate::failure::Failure;
use crate::index::{Index, Sorter, Updates};
use crate::operators;
use crate::output::{self, Layout, OrderedWriter};
use crate::parcel::{Changes, Epoch, Parcel};

pub type Input = Handle<Epoch, CapacityContainerBuilder<Parcel>>;

/// What every worker builds its dataflow from.
pub struct Blueprint {
    pub outputs: Vec<Output>,
    /// For each output, its writer if it is streamed.
    pub writers: Vec<Option<Arc<OrderedWriter>>>,
    pub failure: Arc<Failure>,
}

/// The ends of one worker's dataflow.
#[derive(Default)]
pub struct Graph {
    pub inputs: HashMap<Fingerprint, Input>,
    pub faults: HashMap<Fingerprint, Rc<RefCell<Faults>>>,
    /// The rows of each output that is not streamed.
    pub gathered: Vec<Rc<RefCell<Sorter>>>,
    pub probe: ProbeHandle<Epoch>,
}

impl Graph {
    pub fn build(scope: Scope<'_, Epoch>, blueprint: &Blueprint) -> Graph {
        let mut builder =
            Builder { scope, graph: Graph::default(), collections: HashMap::new(), indexes: HashMap::new() };
        for (output, writer) in blueprint.outputs.iter().zip(&blueprint.writers) {
            let (rows, sorter) = (builder.collection(&output.node), Rc::default());
            let done = match writer {
                Some(writer) => {
                    output::stream(rows, output, Arc::clone(writer), Arc::clone(&blueprint.failure))
                }
                None => output::gather(rows, Layout::of(output), Rc::clone(&sorter)),
            };
            done.probe_with(&builder.graph.probe);
            builder.graph.gathered.push(sorter);
        }
        builder.graph
    }
}

struct Builder<'scope> {
    scope: Scope<'scope, Epoch>,
    graph: Graph,
    collections: HashMap<Fingerprint, Changes<'scope>>,
    indexes: HashMap<Fingerprint, Index<'scope>>,
}

impl<'scope> Builder<'scope> {
    fn collection(&mut self, node: &Node) -> Changes<'scope> {
        if let Some(known) = self.collections.get(&node.fingerprint()) {
            return known.clone();
        }
        let faults = Rc::clone(self.graph.faults.entry(node.fingerprint()).or_default());
        let inputs = node.inputs();
        let changes = match node.primitive() {
            Primitive::Source(..) | Primitive::Rows { .. } => {
                self.graph.inputs.entry(node.fingerprint()).or_default().to_stream(self.scope)
            }
            Primitive::Map(steps) => operators::map(self.collection(&inputs[0]), steps.clone(), faults),
            Primitive::Concat => {
                let parts: Vec<_> = inputs.iter().map(|input| self.collection(input)).collect();
                self.scope.concatenate(parts)
            }
            Primitive::Negate => operators::negate(self.collection(&inputs[0])),
            Primitive::Join { keys } => {
                let [left, right] = [0, 1].map(|side| self.join_index(&inputs[side], *keys));
                operators::join(left, right, [0, 1].map(|side| inputs[side].width() - keys))
            }
            Primitive::Reduce(reduce) => {
                operators::reduce(Index::new(self.combined(reduce, inputs)), reduce, faults)
            }
            Primitive::Broadcast => {
                operators::broadcast(self.collection(&inputs[0]), self.collection(&inputs[1]))
            }
            Primitive::Components => {
                operators::components(Index::new(operators::both_directions(self.collection(&inputs[0]))))
            }
            Primitive::Barrier => self.collection(&inputs[0]),
        };
        self.collections.insert(node.fingerprint(), changes.clone());
        changes
    }

    /// Joins that key one collection alike share its index.
    fn join_index(&mut self, input: &Node, keys: usize) -> Index<'scope> {
        let name = input.fingerprint().then_number(keys as u64);
        if !self.indexes.contains_key(&name) {
            let index = Index::new(operators::keyed(self.collection(input), keys));
            self.indexes.insert(name, index);
        }
        self.indexes[&name].clone()
    }

    fn combined(&mut self, reduce: &Reduce, inputs: &[Node]) -> Stream<'scope, Epoch, Updates> {
        let mut parts: Vec<_> = inputs
            .iter()
            .enumerate()
            .map(|(number, input)| {
                operators::combine(self.collection(input), reduce, number, input.is_append_only())
            })
            .collect();
        if reduce.always {
            parts.push(self.seed());
        }
        self.scope.concatenate(parts)
    }

    /// One row for the empty key, so that it exists without any input.
    fn seed(&self) -> Stream<'scope, Epoch, Updates> {
        let is_first_worker = self.scope.index() == 0;
        source::<_, CapacityContainerBuilder<Updates>, _, _>(self.scope, "Seed", |time, _| {
            let mut time = Some(time);
            move |output| {
                if let Some(time) = time.take().filter(|_| is_first_worker) {
                    let mut seed = Updates::default();
                    seed.push(Row::default(), Row::default(), 1);
                    output.session(&time).give_container(&mut seed);
                }
            }
        })
    }
}

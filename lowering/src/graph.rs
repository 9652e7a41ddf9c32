//! Builds one worker's dataflow from the primitive plan.
//!
//! A node that is resumed from saved state computes only its change. A new node needs the whole of its inputs, so
//! where one reads a resumed node, that node is built a second time, to replay its base.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use freshet_plan::primitive::{Primitive, Reduce, Step};
use freshet_plan::{Faults, Fingerprint, Node, Output, Span};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::operators::Concatenate;
use timely::dataflow::operators::core::input::Handle;
use timely::dataflow::operators::generic::source;
use timely::dataflow::{ProbeHandle, Scope};

use crate::exchange::{Packed, Packet};
use crate::feed::{SourceFeed, View};
use crate::index::Index;
use crate::lookups::Lookups;
use crate::memo::{MemoUser, user_functions};
use crate::operators::{self, barrier, forget};
use crate::output::{self, OrderedWriter};
use crate::packer::{layout, layout_of};
use crate::parcel::{Changes, Epoch, Parcel};
use crate::resume::{Resumption, join_index_name, own_index_name};
use freshet_storage::{Budget, Layer, RunFile, Sorter};

pub type Input<C> = Handle<Epoch, CapacityContainerBuilder<C>>;

/// What every worker builds its dataflow from.
pub struct Blueprint {
    pub outputs: Vec<Output>,
    /// The writers of those outputs that are streamed, by their number. It may end early.
    pub writers: Vec<Option<Arc<OrderedWriter>>>,
    pub state: Option<Arc<Resumption>>,
    pub lookups: Lookups,
    pub budget: Arc<Budget>,
}

/// The ends of one worker's dataflow.
#[derive(Default)]
pub struct Graph {
    pub inputs: HashMap<(Fingerprint, View), Input<Parcel>>,
    /// Bases to replay in the first epoch.
    pub scans: Vec<(Vec<Layer>, Input<Packet>)>,
    pub faults: HashMap<Fingerprint, Rc<RefCell<Faults>>>,
    /// The rows of each output that is not streamed.
    pub gathered: Vec<Rc<RefCell<Sorter>>>,
    /// The runs written in this epoch, by index.
    pub runs: Rc<RefCell<Vec<(Fingerprint, RunFile)>>>,
    pub probe: ProbeHandle<Epoch>,
}

impl Graph {
    pub fn build(scope: Scope<'_, Epoch>, blueprint: &Blueprint) -> Graph {
        let state = blueprint.state.as_deref();
        let mut builder = Builder {
            scope,
            state,
            lookups: &blueprint.lookups,
            outputs: &blueprint.outputs,
            graph: Graph::default(),
            collections: HashMap::new(),
            indexes: HashMap::new(),
        };
        for (number, output) in blueprint.outputs.iter().enumerate() {
            let view = state.map_or(View::Whole, |state| builder.view_of(state.output_names[number]));
            let (rows, sorter) = (
                builder.collection(&output.node, view),
                Rc::new(RefCell::new(Sorter::new(&blueprint.budget))),
            );
            let done = match blueprint.writers.get(number).and_then(Option::as_ref) {
                Some(writer) => output::stream(rows, output, Arc::clone(writer)),
                None => output::gather(rows, layout_of(output), Rc::clone(&sorter)),
            };
            done.probe_with(&builder.graph.probe);
            builder.graph.gathered.push(sorter);
        }
        // A resumed node keeps its state and its warnings up to date even if only its replay is read.
        for node in Node::all_under(blueprint.outputs.iter().map(|output| &output.node)).iter().rev() {
            let view = builder.view_of(node.fingerprint());
            if state.is_some() && !builder.collections.contains_key(&(node.fingerprint(), view)) {
                builder.collection(node, view).probe_with(&builder.graph.probe);
            }
        }
        builder.graph
    }

    pub fn inputs_of(&mut self, feed: &SourceFeed) -> impl Iterator<Item = &mut Input<Parcel>> {
        let is_fed = |(node, view): &(Fingerprint, View)| {
            *node == feed.node.fingerprint() && feed.views.contains(view)
        };
        self.inputs.iter_mut().filter(move |(key, _)| is_fed(key)).map(|(_, input)| input)
    }
}

struct Builder<'scope, 'a> {
    scope: Scope<'scope, Epoch>,
    state: Option<&'a Resumption>,
    lookups: &'a Lookups,
    outputs: &'a [Output],
    graph: Graph,
    collections: HashMap<(Fingerprint, View), Changes<'scope>>,
    /// Each with the updates that go into it.
    indexes: HashMap<Fingerprint, (Index<'scope>, Packed<'scope>)>,
}

impl<'scope, 'a> Builder<'scope, 'a> {
    fn base(&self, name: Fingerprint) -> Option<&'a [Layer]> {
        self.state?.bases.get(&name).map(Vec::as_slice)
    }

    /// The place in the script to blame if the node runs out of memory.
    fn statement(&self, node: &Node) -> Span {
        node.statement().unwrap_or(&self.outputs[0].span).clone()
    }

    /// What a node, an index or an output needs to bring its own state up to date.
    fn view_of(&self, name: Fingerprint) -> View {
        if self.base(name).is_some() { View::Change } else { View::Whole }
    }

    fn collection(&mut self, node: &Node, view: View) -> Changes<'scope> {
        let (name, inputs) = (node.fingerprint(), node.inputs());
        if let Some(known) = self.collections.get(&(name, view)) {
            return known.clone();
        }
        let is_replay = view != self.view_of(name);
        let faults =
            if is_replay { Rc::default() } else { Rc::clone(self.graph.faults.entry(name).or_default()) };
        let changes = match node.primitive() {
            Primitive::Source(..) | Primitive::Rows { .. } | Primitive::Chunks | Primitive::Gate(_) => {
                Changes::new(self.graph.inputs.entry((name, view)).or_default().to_stream(self.scope))
            }
            Primitive::Map(steps) => {
                let (steps, memos) = self.with_memos(steps);
                operators::map(self.input_of_map(node, view), steps, memos, faults, node.is_in_file_order())
            }
            Primitive::Concat => {
                let parts: Vec<_> = inputs.iter().map(|input| self.collection(input, view).inner).collect();
                Changes::new(self.scope.concatenate(parts))
            }
            Primitive::Position => operators::position(self.collection(&inputs[0], view)),
            Primitive::Negate => self.collection(&inputs[0], view).negate(),
            Primitive::Broadcast => {
                operators::broadcast(self.collection(&inputs[0], view), self.collection(&inputs[1], view))
            }
            Primitive::Join { keys } => match self.lookups.streamed_side(node) {
                Some(side) => self.streamed_join(inputs, *keys, side),
                None => self.join(node, *keys, view),
            },
            Primitive::Reduce(reduce) => {
                let index = self.index(own_index_name(node), is_replay, &mut |it, view| {
                    forget::after_each_epoch(node, 0, it.combined(reduce, inputs, view))
                });
                operators::reduce(index, reduce, faults, self.statement(node))
            }
            Primitive::Components => {
                let mut edges = |it: &mut Self, view| {
                    forget::after_each_epoch(
                        node,
                        0,
                        operators::both_directions(it.collection(&inputs[0], view)),
                    )
                };
                operators::components(
                    self.index(own_index_name(node), is_replay, &mut edges),
                    self.statement(node),
                )
            }
            Primitive::Barrier => self.barrier(node, is_replay),
            Primitive::Window(_) => unreachable!("windows are expanded"),
        };
        let changes = forget::muted(node, changes);
        self.collections.insert((name, view), changes.clone());
        changes
    }

    /// User code gets no row that is taken back in the same epoch. Rows in file order never are.
    fn input_of_map(&mut self, node: &Node, view: View) -> Changes<'scope> {
        let input = &node.inputs()[0];
        let may_cancel = !input.is_in_file_order() && (self.state.is_some() || !input.is_append_only());
        let rows = self.collection(input, view);
        if may_cancel && user_functions(node).next().is_some() {
            operators::consolidate(rows, input.width())
        } else {
            rows
        }
    }

    /// The index of that name, which is saved if there is state. To `replay` it gives instead one without a base,
    /// into which the base is fed.
    fn index(
        &mut self,
        name: Fingerprint,
        replay: bool,
        updates: &mut dyn FnMut(&mut Self, View) -> Packed<'scope>,
    ) -> Index<'scope> {
        if !self.indexes.contains_key(&name) {
            let updates = updates(self, self.view_of(name));
            let index = Index::new(updates.clone(), self.base(name).unwrap_or_default());
            if let Some(state) = self.state {
                let runs = Rc::clone(&self.graph.runs);
                index
                    .save(Arc::clone(&state.data), move |run| runs.borrow_mut().push((name, run)))
                    .probe_with(&self.graph.probe);
            }
            self.indexes.insert(name, (index, updates));
        }
        let (index, updates) = self.indexes[&name].clone();
        if replay { Index::new(self.scan(name).concat(updates), &[]) } else { index }
    }

    fn scan(&mut self, name: Fingerprint) -> Packed<'scope> {
        let mut input = Input::new();
        let updates = Packed::new(input.to_stream(self.scope));
        self.graph.scans.push((self.base(name).unwrap_or_default().to_vec(), input));
        updates
    }

    fn join(&mut self, node: &Node, keys: usize, view: View) -> Changes<'scope> {
        let inputs = node.inputs();
        let names = [0, 1].map(|side| forget::index_name(node, side, join_index_name(&inputs[side], keys)));
        // The change of a join lacks only the pairs of one base with the other. With one base replayed, it is whole.
        let replay_left = view == View::Whole && names.iter().all(|name| self.base(*name).is_some());
        let [left, right] = [0, 1].map(|side| {
            let mut updates = |it: &mut Self, view| {
                forget::after_each_epoch(
                    node,
                    side,
                    operators::keyed(it.collection(&inputs[side], view), keys),
                )
            };
            self.index(names[side], replay_left && side == 0, &mut updates)
        });
        operators::join(left, right, [0, 1].map(|side| inputs[side].width() - keys))
    }

    fn streamed_join(&mut self, inputs: &[Node], keys: usize, side: usize) -> Changes<'scope> {
        let (other, widths) = (&inputs[1 - side], [0, 1].map(|side| inputs[side].width() - keys));
        let name = join_index_name(other, keys);
        let index =
            self.index(name, false, &mut |it, view| operators::keyed(it.collection(other, view), keys));
        let directories = self.lookups.directories(name, self.scope.peers());
        operators::publish(&index, directories.clone()).probe_with(&self.graph.probe);
        let mut rows = self.collection(&inputs[side], View::Whole);
        if !self.lookups.in_one_process {
            rows = operators::to_owners(rows, keys, inputs[side].width());
        }
        let [pairs, rest] = operators::look_up(rows, directories, keys, side, widths[1 - side]);
        let rest = Index::new(operators::keyed(rest, keys), &[]);
        let (left, right) = if side == 0 { (rest, index) } else { (index, rest) };
        pairs.concat(operators::join(left, right, widths))
    }

    fn barrier(&mut self, node: &Node, is_replay: bool) -> Changes<'scope> {
        let (name, layout) = (own_index_name(node), layout(node, &[], node.width()));
        let rows = self.collection(&node.inputs()[0], self.view_of(name));
        if self.state.is_some() {
            self.index(name, false, &mut |_, _| barrier::pack(rows.clone(), layout.clone()));
        }
        if is_replay { barrier::unpack(self.scan(name), layout).concat(rows) } else { rows }
    }

    fn with_memos(&self, steps: &[Step]) -> (Vec<Step>, MemoUser) {
        let mut user = MemoUser::default();
        let mut attached = |mut expr| {
            user.attach(&mut expr, &|function| self.state?.memos.get(&function).cloned());
            expr
        };
        (steps.iter().map(|step| step.clone().map_exprs(&mut attached)).collect(), user)
    }

    fn combined(&mut self, reduce: &Reduce, inputs: &[Node], view: View) -> Packed<'scope> {
        let mut parts = Vec::new();
        for (number, input) in inputs.iter().enumerate() {
            let append_only = self.state.is_none() && input.is_append_only();
            parts.push(operators::combine(self.collection(input, view), reduce, number, append_only));
        }
        if reduce.always && view == View::Whole {
            parts.push(self.seed());
        }
        Packed::new(self.scope.concatenate(parts.into_iter().map(|part| part.inner)))
    }

    /// One row for the empty key, so that it exists without any input.
    fn seed(&self) -> Packed<'scope> {
        let is_first_worker = self.scope.index() == 0;
        Packed::new(source::<_, CapacityContainerBuilder<Packet>, _, _>(self.scope, "Seed", |time, _| {
            let mut time = Some(time);
            move |output| {
                if let Some(time) = time.take().filter(|_| is_first_worker) {
                    let mut seed = Packet::default();
                    seed.push(&[], &[], 1);
                    output.session(&time).give_container(&mut seed);
                }
            }
        }))
    }
}

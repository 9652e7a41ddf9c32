//! Components labels each node with the first node that it is connected to.
//!
//! Labels flood outwards from the ends of the edges that changed, once over the graph as it was and once as it is.
//! So the work is that of the touched components, removing an edge is no harder than adding one, and the edges are
//! the only state. The components that an epoch touches must fit in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use differential_dataflow::trace::TraceReader;
use foldhash::HashMap;
use freshet_plan::{BatchBuilder, Row, Span, row};
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::{ConnectLoop, Enter, Feedback, Leave, Operator};
use timely::order::Product;
use timely::progress::Antichain;

use super::stateless::each_parcel;
use crate::exchange::{Context, Packed, Packet, by_key, own_share};
use crate::index::{Index, layers_of};
use crate::parcel::{Changes, Epoch, Parcel};
use freshet_storage::{OrUnwind, Reader, Reservation, Share, Updates};

/// Offers of labels travel as updates from a node to a label, whose copies tell the two floods apart.
const BEFORE: i64 = -1;
const AFTER: i64 = 1;

/// Each edge as a key for either end, with the other end as its value.
pub fn both_directions(edges: Changes<'_>) -> Packed<'_> {
    let logic = |Parcel { batch, .. }, emit: &mut dyn FnMut(Packet)| {
        let mut updates = Updates::default();
        for (index, &copies) in batch.copies.iter().enumerate() {
            let [a, b] = [0, 1].map(|end| {
                let mut bytes = Vec::new();
                row::pack(batch.columns[end].get(index), &mut bytes);
                // Without an end mark, a value would be a prefix of its other spellings.
                bytes.push(0);
                bytes
            });
            updates.push(&a, &b, copies);
            updates.push(&b, &a, copies);
        }
        emit(Packet(updates));
    };
    each_parcel(edges, "Edges", Box::new(logic))
}

struct Visit {
    label: Row,
    neighbours: Vec<Row>,
}

/// This worker's nodes that a flood has reached in this epoch.
struct Visits {
    nodes: HashMap<(Row, i64), Visit>,
    bytes: usize,
    reservation: Reservation,
    statement: Span,
}

impl Visits {
    /// Counts the memory of a first visit, and fails the run if there is too little.
    fn count(&mut self, node: &Row, neighbours: &[Row]) {
        const STEP: usize = 1 << 18;
        let rows = neighbours.iter().chain([node]).map(|row| size_of::<Row>() + row.len());
        self.bytes += 2 * size_of::<((Row, i64), Visit)>() + rows.sum::<usize>();
        if self.bytes > self.reservation.bytes() + STEP {
            let admitted = self.reservation.budget().admit("the graph of linked records", self.bytes);
            admitted.map_err(|error| error.at(&self.statement)).or_unwind();
            self.reservation.resize(self.bytes);
        }
    }

    fn take(&mut self) -> HashMap<(Row, i64), Visit> {
        self.bytes = 0;
        self.reservation.resize(0);
        std::mem::take(&mut self.nodes)
    }
}

/// `statement` is blamed for a graph that does not fit in memory.
pub fn components(edges: Index<'_>, statement: Span) -> Changes<'_> {
    let reservation = Context::of(edges.arranged.stream.scope()).budget.reservation();
    let visits =
        Rc::new(RefCell::new(Visits { nodes: HashMap::default(), bytes: 0, reservation, statement }));
    let offers = flood(edges, Rc::clone(&visits));
    // Every worker that visits a node has sent an offer from it, and so holds the epoch open here.
    Changes::new(offers.unary_frontier(Pipeline, "Labels", |_, _| {
        let mut held = None;
        move |(offers, frontier), output| {
            offers.for_each(|time, _| held = time.retain_least(0));
            let Some(time) = held.take_if(|time| !frontier.less_equal(time.time())) else { return };
            let (visits, mut session, mut builder) =
                (visits.borrow_mut().take(), output.session(&time), BatchBuilder::new(2));
            for ((node, side), Visit { label, .. }) in &visits {
                if visits.get(&(node.clone(), -side)).is_none_or(|other| other.label != *label) {
                    builder.push([node, label].map(|packed| row::unpack(&mut &packed[..])), *side);
                }
                if builder.is_full() {
                    session.give_container(&mut Parcel::from(builder.take()));
                }
            }
            session.give_container(&mut Parcel::from(builder.take()));
        }
    }))
}

fn flood(edges: Index<'_>, visits: Rc<RefCell<Visits>>) -> Stream<'_, Epoch, Packet> {
    let outer = edges.arranged.stream.scope();
    let share = own_share(outer);
    let mut trace = edges.arranged.trace;
    outer.iterative::<u64, _, _>(|inner| {
        let (loop_end, loop_start) = inner.feedback(Product::new(0, 1));
        let spans = edges.arranged.stream.enter(inner);
        let offers = spans.binary_frontier(loop_start, Pipeline, by_key(inner), "Flood", |_, _| {
            let (mut fresh, mut waiting, mut held) = (Vec::new(), Updates::default(), None);
            let mut graph: Option<(Epoch, Reader)> = None;
            move |(spans, edge_frontier), (offers, _), output| {
                spans.for_each(|time, spans| {
                    fresh.extend(layers_of(spans.drain(..).filter_map(|span| span.inner)));
                    held = Some(time.retain_stamp(0));
                });
                offers.for_each(|time, offers: &mut Packet| {
                    waiting.append(offers);
                    held = Some(time.retain_stamp(0));
                });
                let Some(time) = held.take_if(|time| !edge_frontier.less_equal(&time[0])) else { return };
                let epoch = time[0].outer;
                if graph.as_ref().is_none_or(|(known, _)| *known != epoch) {
                    let mut touched = Reader::new([], &fresh);
                    let earlier = trace.batches_through(Antichain::from_elem(epoch).borrow());
                    let earlier = layers_of(earlier.expect("compaction waits for this"));
                    let had_edges = !(edges.base.is_empty() && earlier.is_empty());
                    while let Some(node) = touched.next_changed_key() {
                        let sides = had_edges.then_some(BEFORE).into_iter().chain([AFTER]);
                        sides.for_each(|side| waiting.push(node, node, side));
                    }
                    graph = Some((
                        epoch,
                        Reader::new(edges.base.iter().chain(&earlier), &std::mem::take(&mut fresh)),
                    ));
                    trace.set_logical_compaction(Antichain::from_elem(epoch + 1).borrow());
                    trace.set_physical_compaction(Antichain::from_elem(epoch + 1).borrow());
                }
                let (_, reader) = graph.as_mut().expect("the graph was just read");
                let onward = spread(std::mem::take(&mut waiting), &mut visits.borrow_mut(), reader, share);
                output.session(&time).give_container(&mut Packet(onward));
            }
        });
        offers.clone().connect_loop(loop_end);
        offers.leave(outer)
    })
}

/// Takes the offers, smallest label first, as far as they go on this worker. Gives the offers to other workers.
fn spread(offers: Updates, visits: &mut Visits, graph: &mut Reader, share: Share) -> Updates {
    let mut by_label = BTreeMap::<Row, Vec<(Row, i64)>>::new();
    for offer in offers.iter() {
        by_label.entry(Row::new(offer.value)).or_default().push((Row::new(offer.key), offer.copies));
    }
    let (mut onward, was_idle) = (Updates::default(), visits.nodes.is_empty());
    while let Some((offered, nodes)) = by_label.pop_first() {
        for (node, side) in nodes {
            let label = offered.clone().min(node.clone());
            let neighbours = match visits.nodes.remove(&(node.clone(), side)) {
                Some(visit) if visit.label <= label => {
                    visits.nodes.insert((node, side), visit);
                    continue;
                }
                Some(visit) => visit.neighbours,
                None => {
                    let found = neighbours(graph, &node, side);
                    visits.count(&node, &found);
                    found
                }
            };
            for neighbour in &neighbours {
                if share.holds(neighbour) {
                    by_label.entry(label.clone()).or_default().push((neighbour.clone(), side));
                } else {
                    onward.push(neighbour, &label, side);
                }
            }
            if !neighbours.is_empty() {
                visits.nodes.insert((node, side), Visit { label, neighbours });
            }
        }
    }
    if was_idle && let Some(((node, side), visit)) = visits.nodes.iter().next() {
        // A harmless offer, in case all neighbours are on this worker.
        onward.push(node, &visit.label, *side);
    }
    onward
}

fn neighbours(graph: &mut Reader, node: &Row, side: i64) -> Vec<Row> {
    graph.rewind();
    graph.seek(node);
    let linked = |neighbour: &[u8], before, after| {
        (if side == BEFORE { before } else { after } > 0).then(|| Row::new(neighbour))
    };
    std::iter::from_fn(|| graph.next_value(linked)).flatten().collect()
}

//! The closed set of primitives that every operator expands into. Each is a collection: a bag of rows.

mod explain;
mod reduce;
mod step;

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

pub use explain::explain;
pub use reduce::{Aggregate, Measure, Reduce};
pub use step::{Step, run_steps};

use crate::diagnostic::Span;
use crate::expr::Expr;
use crate::fingerprint::Fingerprint;
use crate::source::Source;
use crate::stream::{Gate, Pace, Sequence, Timing, Window};
use crate::value::Value;

#[derive(Clone)]
pub enum Primitive {
    Source(Arc<dyn Source>, Span),
    /// Rows that the script spells out.
    Rows {
        width: usize,
        rows: Arc<Vec<Vec<Value>>>,
    },
    /// The steps in turn, on each row by itself.
    Map(Vec<Step>),
    /// The sum of all inputs.
    Concat,
    /// The input with every count negated. Only a sum in which it cancels may be read.
    Negate,
    /// For each pair of rows whose first `keys` columns are equal (null too), the other columns of both.
    Join {
        keys: usize,
    },
    Reduce(Reduce),
    /// Each row of the first input followed by the one row of the second.
    Broadcast,
    /// From undirected edges of two columns: each value in an edge, and the first value of its component. Values
    /// are told apart by their spelling.
    Components,
    /// The input as it is. No rule looks across it, so what lies above is saved and found again by itself.
    Barrier,
    /// An input in file order, with two more columns: the id of each row's chunk, and its number in that chunk.
    /// How files are cut differs from run to run, so only the order that these give may reach an output.
    Position,
    /// For an input in file order, the id of each chunk of its source, and that chunk's place.
    Chunks,
    /// The input of a [`Sequence`], on each window of which all that follows runs by itself. It is expanded before
    /// the rules run.
    Window(Arc<Window>),
    Gate(Gate),
}

impl Primitive {
    /// Visits the places where it can raise faults, in an order that its fingerprint fixes.
    pub fn for_each_site(&mut self, visit: &mut dyn FnMut(&mut Span)) {
        match self {
            Primitive::Source(_, span) => visit(span),
            Primitive::Map(steps) => {
                steps.iter_mut().flat_map(Step::exprs_mut).for_each(|expr| expr.for_each_site(visit))
            }
            Primitive::Reduce(reduce) => reduce.aggregates.iter_mut().for_each(|aggregate| {
                if let Measure::Sum { span, .. } = &mut aggregate.measure {
                    visit(span);
                }
            }),
            _ => {}
        }
    }
}

/// A column to order by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SortKey {
    pub column: usize,
    pub descending: bool,
}

impl SortKey {
    pub fn ascending(column: usize) -> Self {
        SortKey { column, descending: false }
    }

    /// The order, followed by those of the first `width` columns that it leaves out, so that no ties remain.
    pub fn completed(order: &[SortKey], width: usize) -> Vec<SortKey> {
        let mut seen = HashSet::new();
        order
            .iter()
            .copied()
            .chain((0..width).map(SortKey::ascending))
            .filter(|key| seen.insert(key.column))
            .collect()
    }
}

/// How every primitive orders a column: by value in the given direction, then by spelling.
pub fn compare_directed(a: &Value, b: &Value, descending: bool) -> Ordering {
    if descending { b.cmp(a) } else { a.cmp(b) }.then_with(|| a.cmp_spelled(b))
}

/// A primitive with its inputs. Cloning it is cheap, and nodes with equal fingerprints hold the same rows.
#[derive(Clone)]
pub struct Node(Arc<Inner>);

struct Inner {
    primitive: Primitive,
    inputs: Vec<Node>,
    width: usize,
    fingerprint: Fingerprint,
    append_only: bool,
    in_file_order: bool,
    may_hold_dates: bool,
    timing: Timing,
}

impl Node {
    pub fn new(mut primitive: Primitive, inputs: Vec<Node>) -> Node {
        let mut sites = 0..;
        primitive.for_each_site(&mut |span| span.site = sites.next().unwrap_or_default());
        let all_columns = inputs.iter().map(Node::width).sum::<usize>();
        let (width, fingerprint) = match &primitive {
            Primitive::Source(source, _) => {
                (source.width(), Fingerprint::of("source").then(source.fingerprint()))
            }
            Primitive::Rows { width, rows } => {
                let start = Fingerprint::of("rows").then_number(*width as u64).then_number(rows.len() as u64);
                (*width, rows.iter().flatten().fold(start, Fingerprint::then_packed))
            }
            Primitive::Map(steps) => (
                steps.iter().fold(all_columns, |width, step| step.width_after(width)),
                steps.iter().map(Step::fingerprint).fold(Fingerprint::of("map"), Fingerprint::then),
            ),
            Primitive::Concat => (inputs[0].width(), Fingerprint::of("concat")),
            Primitive::Negate => (all_columns, Fingerprint::of("negate")),
            Primitive::Join { keys } => {
                (all_columns - 2 * keys, Fingerprint::of("join").then_number(*keys as u64))
            }
            Primitive::Reduce(reduce) => (reduce.keys + reduce.aggregates.len(), reduce.fingerprint()),
            Primitive::Broadcast => (all_columns, Fingerprint::of("broadcast")),
            Primitive::Components => (2, Fingerprint::of("components")),
            Primitive::Position => (all_columns + 2, Fingerprint::of("position")),
            Primitive::Chunks => (2, Fingerprint::of("chunks")),
            Primitive::Barrier => (all_columns, Fingerprint::of("barrier")),
            Primitive::Window(window) => (all_columns - Sequence::LEADING - 1, window.fingerprint()),
            Primitive::Gate(gate) => (gate.width(&inputs), gate.fingerprint()),
        };
        let fingerprint = inputs.iter().map(Node::fingerprint).fold(fingerprint, Fingerprint::then);
        let timing = Timing::of(&primitive, &inputs);
        let append_only = match primitive {
            Primitive::Negate => false,
            Primitive::Reduce(_) | Primitive::Components => timing.pace != Pace::Stream,
            _ => inputs.iter().all(Node::is_append_only),
        };
        let in_file_order = match primitive {
            Primitive::Source(..) | Primitive::Rows { .. } => true,
            Primitive::Map(_) | Primitive::Barrier => inputs[0].is_in_file_order(),
            _ => false,
        };
        let may_hold_dates = inputs.iter().any(Node::may_hold_dates)
            || match &primitive {
                Primitive::Source(source, _) => source.may_hold_dates(),
                Primitive::Rows { rows, .. } => rows.iter().flatten().any(Value::contains_date),
                Primitive::Map(steps) => steps.iter().flat_map(Step::exprs).any(Expr::may_make_dates),
                _ => false,
            };
        Node(Arc::new(Inner {
            primitive,
            inputs,
            width,
            fingerprint,
            append_only,
            in_file_order,
            may_hold_dates,
            timing,
        }))
    }

    pub fn primitive(&self) -> &Primitive {
        &self.0.primitive
    }

    pub fn inputs(&self) -> &[Node] {
        &self.0.inputs
    }

    pub fn with_inputs(&self, inputs: Vec<Node>) -> Node {
        let unchanged = inputs.iter().map(Node::fingerprint).eq(self.inputs().iter().map(Node::fingerprint));
        if unchanged { self.clone() } else { Node::new(self.primitive().clone(), inputs) }
    }

    pub fn width(&self) -> usize {
        self.0.width
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.0.fingerprint
    }

    /// Whether no row is ever taken back when the inputs are read once, from nothing.
    pub fn is_append_only(&self) -> bool {
        self.0.append_only
    }

    /// Whether the rows come from one source through Maps alone, and so have its order.
    pub fn is_in_file_order(&self) -> bool {
        self.0.in_file_order
    }

    /// The source whose order a node in file order has.
    pub fn source_in_order(&self) -> &Node {
        self.inputs().first().map_or(self, Node::source_in_order)
    }

    pub fn may_hold_dates(&self) -> bool {
        self.0.may_hold_dates
    }

    pub fn pace(&self) -> Pace {
        self.0.timing.pace
    }

    /// The first of the windows that it lies below, until they are expanded.
    pub fn window(&self) -> Option<&Arc<Window>> {
        self.0.timing.window.as_ref()
    }

    pub(crate) fn has_sequence(&self) -> bool {
        self.0.timing.has_sequence
    }

    /// The distinct nodes that the roots are made of, each after its inputs.
    pub fn all_under<'a>(roots: impl IntoIterator<Item = &'a Node>) -> Vec<Node> {
        Node::all_reached(roots, Node::inputs)
    }

    /// As [`Node::all_under`], but going only where `inputs` leads.
    pub fn all_reached<'a>(roots: impl IntoIterator<Item = &'a Node>, inputs: Inputs) -> Vec<Node> {
        fn visit(node: &Node, inputs: Inputs, seen: &mut HashSet<Fingerprint>, sorted: &mut Vec<Node>) {
            if seen.insert(node.fingerprint()) {
                inputs(node).iter().for_each(|input| visit(input, inputs, seen, sorted));
                sorted.push(node.clone());
            }
        }
        let (mut seen, mut sorted) = (HashSet::new(), Vec::new());
        roots.into_iter().for_each(|root| visit(root, inputs, &mut seen, &mut sorted));
        sorted
    }
}

pub type Inputs = fn(&Node) -> &[Node];

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {:?}", self.primitive(), self.inputs())
    }
}

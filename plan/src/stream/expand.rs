//! Makes every primitive below a window work per window: rows get the window's number as a first column, and so
//! does every key.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::bounds::{int, is_number, is_place};
use super::{Bound, Gate, Pace, Sequence, Window};
use crate::builtins;
use crate::diagnostic::{ScriptFault, Span};
use crate::expr::Expr;
use crate::fingerprint::Fingerprint;
use crate::function::Function;
use crate::output::Output;
use crate::primitive::{Aggregate, Measure, Node, Primitive, Reduce, SortKey, Step};
use crate::value::Value;

type Checked<T> = Result<T, ScriptFault>;

/// Nodes that are [`Primitive::Window`].
type Windows = BTreeMap<Fingerprint, Node>;

const NUMBER: Expr = Expr::Column(0);

/// Leaves no [`Primitive::Window`]. A windowed output gets its window's number as a last column, and goes by that
/// first.
pub fn expand(outputs: &mut [Output]) -> Checked<()> {
    for node in Node::all_under(outputs.iter().map(|output| &output.node)) {
        if node.window().is_none() {
            let mut misplaced = None;
            exprs_of(&node).for_each(|expr| {
                expr.walk(&mut |part| match part {
                    Expr::Call(.., span) if Bound::of(part).is_some() => misplaced = Some(span),
                    _ => {}
                })
            });
            misplaced.map_or(Ok(()), |span| Err(Bound::outside_windows(span)))?;
        }
    }
    let mut expansions = [false, true].map(|is_live| Expander { is_live, done: HashMap::new() });
    for output in outputs.iter_mut().filter(|output| output.node.window().is_some()) {
        let (expansion, width) =
            (&mut expansions[usize::from(output.node.pace() != Pace::Fixed)], output.node.width());
        let rows = expansion.rows(&output.node, &Windows::new(), false)?;
        output.node = rows.project(Expr::columns((1..=width).chain([0])));
        output.order.insert(0, SortKey::ascending(width));
    }
    let mut joined = HashMap::new();
    outputs.iter_mut().for_each(|output| output.node = with_changing_sides_joined(&output.node, &mut joined));
    Ok(())
}

/// When the side of a broadcast changes, every row must be found again, which is what a join's index is for.
fn with_changing_sides_joined(node: &Node, done: &mut HashMap<Fingerprint, Node>) -> Node {
    if node.pace() == Pace::Fixed {
        return node.clone();
    }
    if let Some(known) = done.get(&node.fingerprint()) {
        return known.clone();
    }
    let inputs = Vec::from_iter(node.inputs().iter().map(|input| with_changing_sides_joined(input, done)));
    let new = match (node.primitive(), &inputs[..]) {
        (Primitive::Broadcast, [rows, side]) if side.pace() != Pace::Fixed => {
            join(0, rows.clone(), side.clone())
        }
        _ => node.with_inputs(inputs),
    };
    done.insert(node.fingerprint(), new.clone());
    new
}

/// Refuses inputs that one operator cannot take together.
pub fn check_pairing<'a>(inputs: impl Iterator<Item = &'a Node> + Clone, span: &Span) -> Checked<()> {
    let mut windows = inputs.clone().filter_map(Node::window);
    let Some(first) = windows.next() else { return Ok(()) };
    if let Some(other) = windows.find(|other| other.extent != first.extent) {
        let message =
            format!("windows of {} cannot be paired with windows of {}", first.extent, other.extent);
        let help = format!("give the windows at {} and {} one kind, size and slide", first.span, other.span);
        return Err(ScriptFault::new(span, message).with_help(help));
    }
    if inputs.into_iter().any(|input| input.window().is_none() && input.pace() != Pace::Fixed) {
        return Err(ScriptFault::new(span, "a window cannot be paired with rows of a socket that have none")
            .with_help(format!("give both the window at {}", first.span)));
    }
    Ok(())
}

fn exprs_of(node: &Node) -> impl Iterator<Item = &Expr> {
    let steps = if let Primitive::Map(steps) = node.primitive() { &steps[..] } else { &[] };
    steps.iter().flat_map(Step::exprs)
}

fn windows_under(node: &Node, others: &Windows) -> Windows {
    let own = Node::all_under([node]).into_iter().filter(|it| matches!(it.primitive(), Primitive::Window(_)));
    others.clone().into_iter().chain(own.map(|it| (it.fingerprint(), it))).collect()
}

fn window_of(node: &Node) -> &Arc<Window> {
    node.window().expect("the node is windowed")
}

fn join(keys: usize, left: Node, right: Node) -> Node {
    Node::new(Primitive::Join { keys }, vec![left, right])
}

struct Expander {
    /// Whether windows wait for sockets. Those of a file then do too, as they are paired with them.
    is_live: bool,
    done: HashMap<(Fingerprint, Vec<Fingerprint>, bool), Node>,
}

impl Expander {
    /// The window's number, if `placed` the row's place in the sequence, and then the columns of a windowed node.
    /// It is computed for the windows under it, and for the `others` as if they were empty there.
    fn rows(&mut self, node: &Node, others: &Windows, placed: bool) -> Checked<Node> {
        let key = (node.fingerprint(), others.keys().copied().collect(), placed);
        if let Some(known) = self.done.get(&key) {
            return Ok(known.clone());
        }
        let inputs = node.inputs();
        check_pairing(inputs.iter(), &window_of(node).span)?;
        let rows = match node.primitive() {
            Primitive::Window(_) => {
                let rows = self.numbered(node)?;
                let place = placed.then(|| Expr::Tuple(Expr::columns(1..rows.width())));
                let columns = Expr::columns((1 + Sequence::LEADING..).take(node.width()));
                rows.project([NUMBER].into_iter().chain(place).chain(columns).collect())
            }
            Primitive::Map(steps) => self.map(node, steps, others, placed)?,
            Primitive::Concat | Primitive::Negate | Primitive::Barrier => {
                node.with_inputs(self.inputs(node, others, placed)?)
            }
            Primitive::Round { .. } | Primitive::Loop { .. } => {
                node.with_inputs(self.inputs(node, others, false)?)
            }
            Primitive::Join { keys } => self.join(inputs, *keys, [others, others], placed)?,
            Primitive::Broadcast if inputs[1].window().is_none() => {
                node.with_inputs(vec![self.rows(&inputs[0], others, placed)?, inputs[1].clone()])
            }
            // The side needs its one row in every window that has rows to add it to.
            Primitive::Broadcast => {
                self.join(inputs, 0, [others, &windows_under(&inputs[0], others)], placed)?
            }
            // Only distinct rows have a place: that of their first copy.
            Primitive::Reduce(reduce) if placed => {
                let keys = reduce.keys + 1;
                let rows = self.rows(&inputs[0], others, true)?;
                let rows = rows.project(Expr::columns([0].into_iter().chain(2..=keys).chain([1])));
                let first = Aggregate { input: 0, measure: Measure::Best(SortKey::ascending(keys)) };
                Node::new(
                    Primitive::Reduce(Reduce { keys, aggregates: vec![first], always: false }),
                    vec![rows],
                )
                .project(Expr::columns([0, keys].into_iter().chain(1..keys)))
            }
            Primitive::Reduce(reduce) => {
                let (mut inputs, mut aggregates) =
                    (self.inputs(node, others, false)?, reduce.aggregates.clone());
                aggregates.iter_mut().for_each(|it| it.measure.for_each_column(|column| *column += 1));
                if reduce.always {
                    inputs.push(self.numbers(node, others)?);
                }
                Node::new(
                    Primitive::Reduce(Reduce { keys: reduce.keys + 1, aggregates, always: false }),
                    inputs,
                )
                .in_place_of(node)
            }
            Primitive::Components => {
                let ends = [1, 2].map(|end| Expr::Tuple(Expr::columns([0, end])));
                let parts = [(0, 0), (0, 1), (1, 1)].map(|(column, part)| Expr::Column(column).index(part));
                self.rows(&inputs[0], others, false)?.project(ends.into()).components().project(parts.into())
            }
            other => unreachable!("{other} is never below a window"),
        };
        self.done.insert(key, rows.clone());
        Ok(rows)
    }

    /// An input that has no window takes part whole in each.
    fn inputs(&mut self, node: &Node, others: &Windows, placed: bool) -> Checked<Vec<Node>> {
        let expanded = |input: &Node| match input.window() {
            Some(_) => self.rows(input, others, placed),
            None => Ok(join(0, self.numbers(node, others)?, input.clone())),
        };
        node.inputs().iter().map(expanded).collect()
    }

    /// The rows of a window's sequence, each after the number of each of its windows.
    fn numbered(&self, node: &Node) -> Checked<Node> {
        let (window, sequence) = (window_of(node), &node.inputs()[0]);
        if self.is_live {
            return Gate::Windows(Arc::clone(window)).over(sequence, &window.span);
        }
        let extent = window.extent;
        let (rows, at) = if extent.counts_rows {
            (sequence.numbered(&[]), sequence.width())
        } else {
            (sequence.clone(), 0)
        };
        let tumbles = extent.size == extent.slide;
        let numbers = Function::new("windows_of", 1..=1, "The numbers of a row's windows", move |it| {
            Ok(match tumbles {
                true => Value::Int(int(it[0]).div_euclid(extent.slide)),
                false => Value::array(extent.windows_of(int(it[0])).map(Value::Int)),
            })
        });
        let numbers = builtins::call(&numbers.depending_on(extent), Expr::columns([at]));
        let rows = rows.project([vec![numbers], sequence.columns()].concat());
        Ok(if tumbles { rows } else { rows.unnest(0, false) })
    }

    fn all_numbered(&self, node: &Node, others: &Windows) -> Checked<Vec<Node>> {
        windows_under(node, others).values().map(|window| self.numbered(window)).collect()
    }

    /// The numbers of the windows that exist.
    fn numbers(&self, node: &Node, others: &Windows) -> Checked<Node> {
        let numbers = self.all_numbered(node, others)?.into_iter().map(|rows| rows.project(vec![NUMBER]));
        Ok(Node::concat(numbers.collect()).distinct())
    }

    /// The number of each window, and whether any of its times is a date.
    fn notations(&self, node: &Node, others: &Windows) -> Checked<Node> {
        let marks = |rows: Node| rows.project(Expr::columns([0, rows.width() - 1]));
        let marks = Node::concat(self.all_numbered(node, others)?.into_iter().map(marks).collect());
        let measure = Measure::Best(SortKey { column: 1, descending: true });
        let reduce = Reduce { keys: 1, aggregates: vec![Aggregate { input: 0, measure }], always: false };
        Ok(Node::new(Primitive::Reduce(reduce), vec![marks]))
    }

    fn map(&mut self, node: &Node, steps: &[Step], others: &Windows, placed: bool) -> Checked<Node> {
        let (window, input) = (window_of(node), &node.inputs()[0]);
        let uses = |test: fn(&Expr) -> bool| exprs_of(node).any(|expr| expr.contains(test));
        let mut rows = self.rows(input, others, placed || uses(is_place))?;
        let (mut hidden, mut has_dates) = (rows.width() - input.width(), Expr::NULL);
        if window.may_have_dates() && uses(|part| Bound::of(part).is_some()) {
            let last = rows.width();
            let keyed = rows.project([vec![NUMBER], rows.columns()].concat());
            rows = join(1, keyed, self.notations(node, others)?)
                .project(Expr::columns((0..hidden).chain([last]).chain(hidden..last)));
            (has_dates, hidden) = (Expr::Column(hidden), hidden + 1);
        }
        let shifted = |expr: Expr| {
            expr.replace(&mut |part| match part {
                Expr::Column(column) => Some(Expr::Column(column + hidden)),
                _ if is_number(part) => Some(NUMBER),
                _ if is_place(part) => Some(Expr::Column(1)),
                _ => Some(window.bound(Bound::of(part)?, NUMBER, has_dates.clone())),
            })
        };
        let steps = steps.iter().map(|step| match step.clone().map_exprs(shifted) {
            Step::Project(exprs) => Step::Project([Expr::columns(0..hidden), exprs].concat()),
            Step::Unnest { column, numbered } => Step::Unnest { column: column + hidden, numbered },
            filter => filter,
        });
        let (rows, kept) = (rows.map(steps.collect()), 1 + usize::from(placed));
        Ok(if kept == hidden {
            rows
        } else {
            rows.project(Expr::columns((0..kept).chain(hidden..rows.width())))
        })
    }

    /// The first windowed side brings the hidden columns. A side without a window is indexed once for all windows.
    fn join(&mut self, inputs: &[Node], keys: usize, others: [&Windows; 2], placed: bool) -> Checked<Node> {
        let is_windowed = [0, 1].map(|side| inputs[side].window().is_some());
        let (bearer, paired) = (usize::from(!is_windowed[0]), usize::from(is_windowed == [true; 2]));
        let mut keyed = |side: usize| -> Checked<Node> {
            if !is_windowed[side] {
                return Ok(inputs[side].clone());
            }
            let rows = self.rows(&inputs[side], others[side], placed && side == bearer)?;
            let hidden = rows.width() - inputs[side].width();
            let (key, borne) =
                ((0..paired).chain(hidden..hidden + keys), if side == bearer { hidden } else { 0 });
            Ok(rows.project(Expr::columns(key.chain(0..borne).chain(hidden + keys..rows.width()))))
        };
        let joined = join(keys + paired, keyed(0)?, keyed(1)?);
        let start = bearer * (inputs[0].width() - keys);
        let end = start + 1 + usize::from(placed);
        Ok(joined.project(Expr::columns((start..end).chain(0..start).chain(end..joined.width()))))
    }
}

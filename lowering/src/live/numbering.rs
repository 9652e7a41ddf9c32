//! Has each row carry the number of the socket's line that brought it about.
//!
//! A gate takes rows in the order of those numbers. So which rows are late follows from the lines alone, and not from
//! how many of them happened to pass a join or a union together. The number also names the line of a rejected row.

use std::sync::Arc;

use freshet_plan::primitive::{Aggregate, Measure, Primitive, Reduce, Step};
use freshet_plan::source::{Chunk, Cut, InputFile, Source};
use freshet_plan::stream::{Feed, Pace};
use freshet_plan::{ColumnPath, Expr, Fingerprint, Function, Node, RunError, SortKey, Span};

/// Stands for a socket's rows, each after the number of its line. The network supplies them.
pub fn numbered_socket(socket: &Node) -> Node {
    let Primitive::Source(source, span) = socket.primitive() else { unreachable!("a socket is a source") };
    Node::source(Arc::new(Numbered(Arc::clone(source))), span)
}

/// The rows of a node that follows one socket, each after the number of the last line that it needs. Rows of files
/// need none, and have 0.
pub fn numbered(node: &Node) -> Node {
    let new = Node::new;
    match (node.primitive(), node.inputs()) {
        _ if node.pace() == Pace::Fixed => unnumbered(node),
        (Primitive::Source(..), _) => numbered_socket(node),
        (Primitive::Map(steps), [input]) => {
            new(Primitive::Map(steps.iter().map(behind_a_number).collect()), vec![numbered(input)])
        }
        (Primitive::Concat | Primitive::Negate | Primitive::Barrier, inputs) => {
            node.with_inputs(inputs.iter().map(numbered).collect())
        }
        (Primitive::Broadcast, [rows, side]) => node.with_inputs(vec![numbered(rows), side.clone()]),
        (Primitive::Join { keys }, [left, right]) => {
            let joined = node.with_inputs([left, right].map(|side| keys_first(side, *keys)).into());
            let second = 1 + left.width() - keys;
            let later = Function::new("later_line", 2..=2, "The greater of two line numbers", |it| {
                Ok(it[0].max(it[1]).clone())
            });
            let number = Expr::Call(later, Expr::columns([0, second]), Span::nowhere());
            joined.project(
                [vec![number], Expr::columns((1..second).chain(second + 1..joined.width()))].concat(),
            )
        }
        // A distinct row comes with its first copy.
        (Primitive::Reduce(Reduce { keys, aggregates, always: false }), inputs) if aggregates.is_empty() => {
            let copies =
                inputs.iter().map(|input| keys_first(input, *keys).project(Expr::columns(0..=*keys)));
            let first = Aggregate { input: 0, measure: Measure::Best(SortKey::ascending(*keys)) };
            let reduce = Reduce { keys: *keys, aggregates: vec![first], always: false };
            new(Primitive::Reduce(reduce), vec![Node::concat(copies.collect())])
                .project(Expr::columns([*keys].into_iter().chain(0..*keys)))
        }
        _ => unnumbered(node),
    }
}

fn unnumbered(node: &Node) -> Node {
    node.project([vec![Expr::constant(0)], node.columns()].concat())
}

/// Gives the keys, then the number, and then the other columns.
fn keys_first(node: &Node, keys: usize) -> Node {
    numbered(node).project(Expr::columns((1..=keys).chain([0]).chain(keys + 1..=node.width())))
}

fn behind_a_number(step: &Step) -> Step {
    match step.clone().map_exprs(|expr| expr.map_columns(|column| Expr::Column(column + 1))) {
        Step::Project(exprs) => Step::Project([Expr::columns([0]), exprs].concat()),
        Step::Unnest { column, numbered } => Step::Unnest { column: column + 1, numbered },
        filter => filter,
    }
}

struct Numbered(Arc<dyn Source>);

impl Source for Numbered {
    fn describe(&self) -> String {
        self.0.describe()
    }

    fn fingerprint(&self) -> Fingerprint {
        self.0.fingerprint().then_bytes("numbered")
    }

    fn width(&self) -> usize {
        1 + self.0.width()
    }

    fn select(&self, _: &[ColumnPath]) -> Option<Arc<dyn Source>> {
        None
    }

    fn feed(&self) -> Option<&dyn Feed> {
        self.0.feed()
    }

    fn files(&self) -> Result<Vec<InputFile>, RunError> {
        Ok(Vec::new())
    }

    fn cut(&self, _: &InputFile, _: Cut) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        Ok(Vec::new())
    }
}

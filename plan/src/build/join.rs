//! Joins on any condition. Its equalities become keys, so only a condition without one costs a cross product.

use crate::builtins;
use crate::expr::Expr;
use crate::function::Function;
use crate::primitive::{Node, Primitive, Step};
use crate::row::{self, Row};
use crate::value::Value;

/// The keys that a condition on two inputs' columns gives each of them.
#[derive(Default)]
pub(crate) struct JoinKeys {
    pub left: Vec<Expr>,
    pub right: Vec<Expr>,
}

impl JoinKeys {
    /// Takes the equalities out of `conjuncts`, unless their keys also match values that are not equal.
    pub fn take(conjuncts: &mut Vec<Expr>, left_width: usize, inputs: [&Node; 2]) -> JoinKeys {
        let mut keys = JoinKeys::default();
        conjuncts.retain(|conjunct| {
            let Some((left, right, key_among_dates)) = sides(conjunct, |column| column < left_width) else {
                return true;
            };
            let dates = inputs.iter().any(|input| input.may_hold_dates()) || conjunct.may_make_dates();
            let loose = key_among_dates.filter(|_| dates);
            let key =
                |side: Expr| loose.map_or(side.clone(), |function| builtins::call(function, vec![side]));
            keys.left.push(key(left.clone()));
            keys.right.push(key(right.clone().map_columns(|column| Expr::Column(column - left_width))));
            loose.is_some()
        });
        keys
    }

    /// The input with the keys in front, less the rows in which one is null.
    pub fn in_front(keys: Vec<Expr>, input: &Node, others: Vec<Expr>) -> Node {
        let present =
            (0..keys.len()).map(|key| Step::Filter(builtins::not_null(Expr::Column(key)))).collect();
        input.project([keys, others].concat()).map(present)
    }

    fn join(self, left: &Node, right: &Node) -> Node {
        let keys = self.left.len();
        let inputs = [(self.left, left), (self.right, right)]
            .map(|(keys, it)| JoinKeys::in_front(keys, it, it.columns()));
        Node::new(Primitive::Join { keys }, inputs.into())
    }
}

/// If the conjunct equates something of the left columns with something of the others: those two.
fn sides(conjunct: &Expr, is_left: impl Fn(usize) -> bool) -> Option<(&Expr, &Expr, Option<&Function>)> {
    let Expr::Call(function, arguments, _) = conjunct else { return None };
    let (equality, [a, b]) = (function.traits().equality.as_ref()?, &arguments[..]) else { return None };
    let only = |expr: &Expr, left: bool| {
        !expr.is_row_independent() && expr.reads_only(|column| is_left(column) == left)
    };
    let (left, right) =
        [(a, b), (b, a)].into_iter().find(|(left, right)| only(left, true) && only(right, false))?;
    Some((left, right, equality.key_among_dates.as_ref()))
}

fn filtered(node: Node, conjuncts: Vec<Expr>) -> Node {
    conjuncts.into_iter().reduce(Expr::and).map_or(node.clone(), |condition| node.filter(condition))
}

impl Node {
    /// The columns of all inputs, for each combination of their rows in which `condition` on those columns holds.
    pub fn join(inputs: &[Node], condition: Expr) -> Node {
        let owners: Vec<usize> =
            inputs.iter().enumerate().flat_map(|(index, it)| vec![index; it.width()]).collect();
        let mut conjuncts = condition.simplify().into_conjuncts();
        let (mut joined, mut order) = (inputs[0].clone(), vec![0]);
        let places = |order: &[usize]| -> Vec<usize> {
            let owners = &owners;
            order
                .iter()
                .flat_map(|&input| (0..owners.len()).filter(move |&column| owners[column] == input))
                .collect()
        };
        while order.len() < inputs.len() {
            let within = |expr: &Expr, next: usize| {
                expr.reads_only(|it| owners[it] == next || order.contains(&owners[it]))
            };
            let linked = |next: &usize| {
                conjuncts
                    .iter()
                    .any(|it| within(it, *next) && sides(it, |column| owners[column] != *next).is_some())
            };
            let waiting = (0..inputs.len()).filter(|input| !order.contains(input));
            let next = waiting.clone().find(linked).or(waiting.min()).expect("an input is waiting");
            let ready: Vec<Expr> = conjuncts.extract_if(.., |conjunct| within(conjunct, next)).collect();
            order.push(next);
            let places = places(&order);
            let mut ready =
                ready.into_iter().map(|it| it.map_columns(|column| place_of(&places, column))).collect();
            let keys = JoinKeys::take(&mut ready, joined.width(), [&joined, &inputs[next]]);
            joined = filtered(keys.join(&joined, &inputs[next]), ready);
        }
        let places = places(&order);
        filtered(
            joined.project((0..owners.len()).map(|column| place_of(&places, column)).collect()),
            conjuncts,
        )
    }

    /// The rows of `inputs[kept]`, each as often as it is there, that take part in [`Node::join`].
    pub fn semi_join(inputs: &[Node], kept: usize, condition: Expr) -> Node {
        if let Some(matched) = semi_join_by_keys(inputs, kept, condition.clone()) {
            return matched;
        }
        let first: usize = inputs[..kept].iter().map(Node::width).sum();
        let rows = &inputs[kept];
        let identity = |first: usize| vec![builtins::identity(Expr::columns(first..first + rows.width()))];
        let matched = Node::join(inputs, condition).project(identity(first)).distinct();
        Node::new(
            Primitive::Join { keys: 1 },
            vec![rows.project([identity(0), rows.columns()].concat()), matched],
        )
    }

    /// The rows of `inputs[kept]` that take no part in [`Node::join`].
    pub fn anti_join(inputs: &[Node], kept: usize, condition: Expr) -> Node {
        inputs[kept].without(&Node::semi_join(inputs, kept, condition))
    }

    /// [`Node::join`], and the rows of each preserved input that take no part in it, with `filler` in the columns
    /// of the other inputs.
    pub fn outer_join(inputs: &[Node], preserved: &[usize], condition: Expr, filler: Value) -> Node {
        let unmatched = preserved.iter().map(|&kept| {
            let columns = inputs.iter().enumerate().flat_map(|(index, input)| {
                if index == kept { input.columns() } else { vec![Expr::Const(filler.clone()); input.width()] }
            });
            Node::anti_join(inputs, kept, condition.clone()).project(columns.collect())
        });
        Node::concat([Node::join(inputs, condition.clone())].into_iter().chain(unmatched).collect())
    }
}

fn place_of(places: &[usize], column: usize) -> Expr {
    Expr::Column(places.iter().position(|&it| it == column).expect("the column's input is joined"))
}

/// If only equalities link two inputs, the distinct keys of the other say which rows match, and no pair is formed.
fn semi_join_by_keys(inputs: &[Node], kept: usize, condition: Expr) -> Option<Node> {
    let [left, right] = inputs else { return None };
    let mut conjuncts = condition.simplify().into_conjuncts();
    let keys = JoinKeys::take(&mut conjuncts, left.width(), [left, right]);
    let (on_left, on_right): (Vec<_>, Vec<_>) =
        conjuncts.into_iter().partition(|it| it.reads_only(|it| it < left.width()));
    if !on_right.iter().all(|conjunct| conjunct.reads_only(|column| column >= left.width())) {
        return None;
    }
    let on_right =
        on_right.into_iter().map(|it| it.map_columns(|column| Expr::Column(column - left.width()))).collect();
    let count = keys.left.len();
    let mut sides =
        [(keys.left, filtered(left.clone(), on_left)), (keys.right, filtered(right.clone(), on_right))];
    sides.swap(0, kept);
    let [(row_keys, rows), (other_keys, others)] = sides;
    let present = JoinKeys::in_front(other_keys, &others, Vec::new()).distinct();
    Some(Node::new(
        Primitive::Join { keys: count },
        vec![JoinKeys::in_front(row_keys, &rows, rows.columns()), present],
    ))
}

/// A join without keys would run on one worker. This lays it over a grid: each row of one input goes to a line of
/// cells, each of the other to a column, so each pair meets in exactly one cell.
pub(crate) fn join_on_grid(left: &Node, right: &Node, lines: u64, columns: u64) -> Node {
    let spread = |input: &Node, own: (u64, u64), other: (u64, u64)| {
        let cells =
            Function::new("grid_cells", .., "The cells of a cross join that a row goes to", move |row| {
                let mut bytes = Vec::new();
                row.iter().for_each(|value| row::pack(value, &mut bytes));
                let first = Row::stable_hash_of(&bytes) % own.0 * own.1;
                Ok(Value::array((0..other.0).map(|step| Value::Int((first + step * other.1) as i64))))
            });
        let cells = builtins::call(&cells.depending_on(format!("{own:?}{other:?}")), input.columns());
        input.map(vec![
            Step::Project([vec![cells], input.columns()].concat()),
            Step::Unnest { column: 0, numbered: false },
        ])
    };
    // Each side as its number of parts, and how far apart its parts are in the numbering of the cells.
    let (lines, columns) = ((lines, columns), (columns, 1));
    Node::new(Primitive::Join { keys: 1 }, vec![spread(left, lines, columns), spread(right, columns, lines)])
}

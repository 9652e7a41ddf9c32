//! A union whose parts only map one stream. Its rows reach a gate in the order of that stream, so which of them are
//! late does not depend on how the stream was cut into batches.

use freshet_plan::primitive::{Primitive, Step, run_steps};
use freshet_plan::{Batch, BatchBuilder, Expr, Faults, Node, Value};

use super::intake::int_at;

pub struct Branches {
    /// Each works on the rows of the trunk, with their number in front.
    steps: Vec<Vec<Step>>,
    width: usize,
}

impl Branches {
    /// With the last node that all parts have in common.
    pub fn of(union: &Node) -> Option<(Node, Branches)> {
        let paths = paths_to(union);
        let [first, _, ..] = &paths[..] else { return None };
        let is_shared = |at: &usize| {
            paths
                .iter()
                .all(|path| path.get(*at).is_some_and(|it| it.fingerprint() == first[*at].fingerprint()))
        };
        // A Map of a union is more than the one part that leads to it.
        let is_one_part = |at: &usize| paths_to(&first[*at]).len() == 1;
        let trunk = (0..first.len()).take_while(is_shared).take_while(is_one_part).last()?;
        let steps = paths
            .iter()
            .map(|path| path[trunk + 1..].iter().flat_map(steps_of).map(behind_a_number).collect());
        Some((first[trunk].clone(), Branches { steps: steps.collect(), width: union.width() }))
    }

    /// What comes of one row is ordered by time, so none of it makes the rest late.
    pub fn run(&self, mut batch: Batch, faults: &mut Faults, rows: &mut Vec<Batch>) {
        batch.columns.insert(0, (0..batch.len() as i64).map(Value::Int).collect());
        let (mut parts, mut places) = (Vec::new(), Vec::new());
        for steps in &self.steps {
            run_steps(steps, batch.clone(), faults, &mut |part| parts.push(part));
        }
        for (at, part) in parts.iter().enumerate() {
            let place = |row| (int_at(&part.columns[0], row), int_at(&part.columns[1], row), at, row);
            places.extend((0..part.len()).map(place));
        }
        places.sort();
        let mut builder = BatchBuilder::new(self.width);
        for (_, _, at, row) in places {
            builder.push(parts[at].row(row).skip(1).cloned(), parts[at].copies[row]);
            rows.extend(builder.is_full().then(|| builder.take()));
        }
        rows.extend((!builder.is_empty()).then(|| builder.take()));
    }
}

/// For each part of a union, the node that it starts from, and then its Maps.
fn paths_to(node: &Node) -> Vec<Vec<Node>> {
    let above = || node.inputs().iter().flat_map(paths_to);
    match node.primitive() {
        Primitive::Concat | Primitive::Barrier => above().collect(),
        Primitive::Map(_) => above().map(|path| [path, vec![node.clone()]].concat()).collect(),
        _ => vec![vec![node.clone()]],
    }
}

fn steps_of(node: &Node) -> &[Step] {
    if let Primitive::Map(steps) = node.primitive() { steps } else { &[] }
}

fn behind_a_number(step: &Step) -> Step {
    match step.clone().map_exprs(|expr| expr.map_columns(|column| Expr::Column(column + 1))) {
        Step::Project(exprs) => Step::Project([Expr::columns([0]), exprs].concat()),
        Step::Unnest { column, numbered } => Step::Unnest { column: column + 1, numbered },
        filter => filter,
    }
}

//! Makes a row that raises a data fault leave the run, as `--rejects` asks.
//!
//! This works on the plan as it was written and adds calls that no rule moves, so the optimiser has no say in which
//! records are rejected or in what is listed of them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use freshet_plan::build::has_one_row;
use freshet_plan::primitive::{Aggregate, Measure, Node, Primitive, Step};
use freshet_plan::{ArrayOp, Expr, Fault, Function, Output, builtins};

use super::rewrite;

/// Each step of a Map that raises a data fault for a row then drops the row and raises a [`Fault::rejection`].
pub fn reject_faulty_rows(outputs: &mut [Output]) {
    let roots = Vec::from_iter(outputs.iter().map(|output| output.node.clone()));
    let roots = rewrite(&roots, Node::inputs, |node, _| {
        let (Primitive::Map(steps), [input]) = (node.primitive(), node.inputs()) else { return node };
        if !steps.iter().flat_map(Step::exprs).any(Expr::may_fault) {
            return node;
        }
        let mut steps = Vec::from_iter(steps.iter().map(|step| step.clone().map_exprs(Expr::simplify)));
        let input = without_faulty_elements(input, &mut steps[0]);
        // A total, or a list that the script spells out, is no record that could be left out.
        let is_listed = matches!(input.source_in_order().primitive(),
            Primitive::Rows { rows, .. } if rows.iter().flatten().any(|it| !it.is_null()));
        if has_one_row(&input) && !is_listed {
            return input.map(steps);
        }
        steps.into_iter().fold(input, guarded)
    });
    outputs.iter_mut().zip(roots).for_each(|(output, root)| output.node = root);
}

/// The value, or else null and a rejection of the record.
fn guard(value: Expr, record: Expr) -> Expr {
    static GUARD: LazyLock<Function> = LazyLock::new(|| {
        let reject = Function::new("or_reject", 2..=2, "The value, unless it has a data fault", |it| {
            Err(Fault::rejection(it[0].as_str().unwrap_or_default(), it[1]))
        });
        reject.catching().passing_first().may_fail()
    });
    builtins::call(&GUARD, vec![value, record])
}

fn guarded(input: Node, step: Step) -> Node {
    let failing = Vec::from_iter(step.exprs().iter().filter(|expr| expr.may_fault()).cloned());
    if failing.is_empty() {
        return input.map(vec![step]);
    }
    let record = listed_of(&input, &failing);
    let Step::Project(exprs) = step else {
        return input.map(vec![step.map_exprs(|test| guard(test, record.clone()))]);
    };
    let (results, mut places) = (Expr::Column(input.width()), 0..);
    let taken = |expr: Expr| match expr.may_fault() {
        true => results.clone().index(places.next().unwrap_or_default()),
        false => expr,
    };
    let exprs = exprs.into_iter().map(taken).collect();
    input.extend(vec![guard(Expr::Tuple(failing), record)]).filter(builtins::not_null(results)).project(exprs)
}

/// What is listed for a row: the key of a group, or else the records that the expressions read.
fn listed_of(input: &Node, exprs: &[Expr]) -> Expr {
    let own = without_broadcasts(input);
    let read = BTreeSet::from_iter(exprs.iter().flat_map(Expr::paths).map(|path| path.column));
    let mut columns = match own.primitive() {
        Primitive::Reduce(reduce) => Expr::columns(0..reduce.keys),
        _ if own.width() == 1 => own.columns(),
        _ => Expr::columns(read.into_iter().filter(|column| *column < own.width())),
    };
    if columns.len() == 1 { columns.remove(0) } else { Expr::Array(columns) }
}

fn without_broadcasts(node: &Node) -> &Node {
    if let Primitive::Broadcast = node.primitive() { without_broadcasts(&node.inputs()[0]) } else { node }
}

/// If the input is a grouping, what the step is sure to compute of each record of a group is tried on the records
/// before they are grouped. So one bad record does not cost its whole group.
fn without_faulty_elements(input: &Node, step: &mut Step) -> Node {
    let reduce = match (input.primitive(), input.inputs()) {
        (Primitive::Broadcast, [rows, side]) => {
            return input.with_inputs(vec![without_faulty_elements(rows, step), side.clone()]);
        }
        (Primitive::Reduce(reduce), _) => reduce,
        _ => return input.clone(),
    };
    let mut trials = vec![(Vec::new(), Expr::NULL); input.inputs().len()];
    let mut take = |part: &Expr, is_certain: bool| {
        let (column, tried) = elementwise(part).filter(|_| is_certain && part.may_fault())?;
        let aggregate = reduce.aggregates.get(column.checked_sub(reduce.keys)?)?;
        let Aggregate { input, measure: Measure::Bag(item) } = *aggregate else { return None };
        if part.count(|it| matches!(it, Expr::Column(_))) > 1 || part.has_free_locals(&mut Vec::new()) {
            return None;
        }
        trials[input].0.push(part.clone().map_columns(|_| Expr::Array(vec![Expr::Column(item)])));
        trials[input].1 = Expr::Column(item);
        Some(tried)
    };
    *step = step.clone().map_exprs(|expr| expr.replace_knowing_certainty(true, &mut take));
    let sound = |(rows, (trials, record)): (&Node, (Vec<Expr>, Expr))| match trials.is_empty() {
        true => rows.clone(),
        false => rows.filter(guard(Expr::Tuple(trials), record)),
    };
    input.with_inputs(input.inputs().iter().zip(trials).map(sound).collect())
}

/// If the expression treats each element of a column by itself: that column, and the same without data faults.
fn elementwise(expr: &Expr) -> Option<(usize, Expr)> {
    let (array, mut operation) = match expr {
        Expr::Column(column) => return Some((*column, expr.clone())),
        Expr::Over(array, operation) => (array, (**operation).clone()),
        _ => return None,
    };
    let (ArrayOp::Each(lambda) | ArrayOp::Keep(lambda)) = &mut operation else { return None };
    lambda.body = builtins::tried(lambda.body.clone());
    elementwise(array).map(|(column, array)| (column, array.over(operation)))
}

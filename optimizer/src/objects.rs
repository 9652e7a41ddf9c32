//! Where there may be dates, `.year` and `.day` are calls, since a date has such fields too. On a record that is
//! surely an object they become plain fields again, so that its source can leave the other columns unread.

use std::collections::HashMap;

use freshet_plan::primitive::{Node, Primitive, Step};
use freshet_plan::{Expr, Fingerprint, Value};

use super::rewrite;

/// For a plan as it was written, in which a source with dates gives whole records.
pub(super) fn read_plain_fields(roots: &[Node]) -> Vec<Node> {
    // For each column, whether it holds only such records.
    let mut objects = HashMap::<Fingerprint, Vec<bool>>::new();
    rewrite(roots, Node::inputs, |node, _| {
        let of = |input: &Node| match input.primitive() {
            Primitive::Source(source, _) => vec![source.may_hold_dates(); input.width()],
            _ => objects.get(&input.fingerprint()).cloned().unwrap_or_else(|| vec![false; input.width()]),
        };
        let inputs = Vec::from_iter(node.inputs().iter().map(of));
        if !inputs.iter().flatten().any(|is_object| *is_object) {
            return node;
        }
        let mut columns = match node.primitive() {
            Primitive::Map(_) | Primitive::Barrier | Primitive::Negate | Primitive::Broadcast => {
                inputs.concat()
            }
            Primitive::Join { keys } => inputs.iter().flat_map(|side| &side[*keys..]).copied().collect(),
            Primitive::Concat => (0..node.width()).map(|at| inputs.iter().all(|input| input[at])).collect(),
            _ => return node,
        };
        let node = match node.primitive() {
            Primitive::Map(steps) => {
                let steps = steps.iter().map(|step| plain_step(step, &mut columns)).collect();
                Node::new(Primitive::Map(steps), node.inputs().to_vec())
            }
            _ => node,
        };
        objects.insert(node.fingerprint(), columns);
        node
    })
}

/// `objects` becomes that of the step's result.
fn plain_step(step: &Step, objects: &mut Vec<bool>) -> Step {
    let is_object = |expr: &Expr| matches!(expr, Expr::Column(column) if objects[*column]);
    let mut plain = |part: &Expr| match part {
        Expr::Call(function, arguments, _) if function.name() == "[]" => match &arguments[..] {
            [base, Expr::Const(Value::Text(name))] if is_object(base) => {
                Some(base.clone().field(name.clone()))
            }
            _ => None,
        },
        _ => None,
    };
    let step = step.clone().map_exprs(|expr| expr.replace(&mut plain));
    match &step {
        Step::Filter(_) => {}
        Step::Project(exprs) => *objects = exprs.iter().map(is_object).collect(),
        Step::Unnest { column, numbered } => {
            objects[*column] = false;
            objects.extend(numbered.then_some(false));
        }
    }
    step
}

//! Keeps steps that may fail from holding up the other rules. Such a step must see the same rows in every plan.

use freshet_plan::primitive::{Node, Primitive, Step};
use freshet_plan::{Expr, builtins};

use super::{push_filters_and_fuse, rewrite};

fn with_steps(roots: &[Node], change: impl Fn(&[Step], usize) -> Vec<Step>) -> Vec<Node> {
    rewrite(roots, Node::inputs_within_barriers, |node, _| match (node.primitive(), node.inputs()) {
        (Primitive::Map(steps), [input]) if steps.iter().any(Step::may_fail) => {
            input.map(change(steps, input.width()))
        }
        _ => node,
    })
}

/// Computes the parts of a constructor that may fail in a step of their own. They stay, while the constructor can be
/// taken apart: `{#0.*, b: #0.a + 1}` becomes `#0, #0.a + 1` and then `{#0.*, b: #1}`.
pub(super) fn compute_parts_first(roots: &[Node]) -> Vec<Node> {
    fn is_transparent(expr: &Expr) -> bool {
        matches!(expr, Expr::Object(_) | Expr::Array(_) | Expr::Tuple(_) | Expr::Get(..))
    }
    fn take_parts(expr: &mut Expr, columns: &mut Vec<Expr>) {
        if is_transparent(expr) {
            expr.for_each_part_mut(|part, _| take_parts(part, columns));
        } else if !expr.is_free_to_repeat() {
            columns.push(std::mem::replace(expr, Expr::Column(columns.len())));
        }
    }
    with_steps(roots, |steps, mut width| {
        let mut new = Vec::new();
        for mut step in steps.iter().cloned() {
            if let Step::Project(exprs) = &mut step
                && exprs.iter().any(|expr| is_transparent(expr) && expr.may_fail())
            {
                let mut columns = Expr::columns(0..width);
                exprs.iter_mut().for_each(|expr| take_parts(expr, &mut columns));
                new.push(Step::Project(columns));
            }
            width = step.width_after(width);
            new.push(step);
        }
        new
    })
}

/// Pushes filters and fuses Maps. A cheap filter that may fail sends a copy ahead, which keeps the rows that it
/// cannot judge. The copy is dropped again if it gets nowhere.
pub(super) fn push_filters_and_copies(roots: Vec<Node>) -> Vec<Node> {
    let with_copies = with_steps(&push_filters_and_fuse(roots), |steps, _| {
        let with_copy = |step: &Step| match step {
            Step::Filter(test) if test.may_fault() && test.is_cheap() => {
                vec![Step::Filter(builtins::may_hold(test.clone())), step.clone()]
            }
            _ => vec![step.clone()],
        };
        steps.iter().flat_map(with_copy).collect()
    });
    with_steps(&push_filters_and_fuse(with_copies), |steps, _| {
        let is_idle = |at: usize| {
            let Step::Filter(copy) = &steps[at] else { return false };
            let Some(original) = builtins::within_may_hold(copy).map(Expr::fingerprint) else { return false };
            let next = steps[at + 1..]
                .iter()
                .take_while(|step| matches!(step, Step::Filter(_)))
                .find(|it| it.may_fail());
            next.is_some_and(|step| step.exprs()[0].fingerprint() == original)
        };
        (0..steps.len()).filter(|at| !is_idle(*at)).map(|at| steps[at].clone()).collect()
    })
}

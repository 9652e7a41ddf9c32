//! Tidies the steps of one Map, so that filters run as early as they can and no projection is superfluous.
//!
//! Nothing is ever computed twice, and no step moves past one that may fail the run.

use freshet_plan::Expr;
use freshet_plan::primitive::Step;

/// `width` is that of the Map's input.
pub(super) fn tidy(steps: Vec<Step>, width: usize) -> Vec<Step> {
    let mut tidied = Vec::new();
    for step in steps {
        match step.map_exprs(Expr::simplify) {
            Step::Filter(condition) => {
                condition
                    .into_conjuncts()
                    .into_iter()
                    .for_each(|conjunct| add_filter(&mut tidied, conjunct, width));
            }
            Step::Project(exprs) => add_projection(&mut tidied, exprs, width),
            other => tidied.push(other),
        }
    }
    tidied
}

fn width_after(steps: &[Step], width: usize) -> usize {
    steps.iter().fold(width, |width, step| step.width_after(width))
}

fn add_filter(steps: &mut Vec<Step>, condition: Expr, width: usize) {
    let may_fail = condition.may_fail();
    let (mut place, mut moving) = ((steps.len(), condition.clone()), condition);
    for (index, step) in steps.iter().enumerate().rev() {
        match step {
            _ if step.may_fail() => break,
            // It must see the same rows as before.
            Step::Filter(_) | Step::Unnest { .. } if may_fail => break,
            // Filters keep their order among themselves, since one may guard the next against faults.
            Step::Filter(_) => continue,
            Step::Project(exprs) if reads_for_free(&moving, exprs) => moving = inlined(moving, exprs),
            Step::Unnest { column, .. }
                if moving.reads_only(|it| it != *column && it < width_after(&steps[..index], width)) => {}
            _ => break,
        }
        place = (index, moving.clone());
    }
    steps.insert(place.0, Step::Filter(place.1));
}

fn add_projection(steps: &mut Vec<Step>, exprs: Vec<Expr>, width: usize) {
    let exprs = match steps.last() {
        Some(last @ Step::Project(earlier)) if !last.may_fail() && can_merge(earlier, &exprs) => {
            let merged = exprs.into_iter().map(|expr| inlined(expr, earlier)).collect();
            steps.pop();
            merged
        }
        _ => exprs,
    };
    let in_place = exprs
        .iter()
        .enumerate()
        .all(|(index, expr)| matches!(expr, Expr::Column(column) if *column == index));
    if !in_place || exprs.len() != width_after(steps, width) {
        steps.push(Step::Project(exprs));
    }
}

/// `expr` on the input of a projection, instead of on its output.
pub(super) fn inlined(expr: Expr, projection: &[Expr]) -> Expr {
    expr.map_columns(|column| projection[column].clone()).simplify()
}

fn reads_for_free(expr: &Expr, projection: &[Expr]) -> bool {
    expr.paths().iter().all(|path| inlined(path.to_expr(), projection).is_free_to_repeat())
}

fn can_merge(earlier: &[Expr], later: &[Expr]) -> bool {
    /// Expressions are walked by recursion, so a long chain of steps must not become one deep expression.
    const MOST_PARTS: usize = 200;
    earlier.iter().enumerate().all(|(column, expr)| {
        let is_use = |part: &Expr| matches!(part, Expr::Column(it) if *it == column);
        let uses =
            later.iter().fold(0_usize, |uses, later| uses.saturating_add(later.evaluations_of(&is_use)));
        uses == 0 || ((uses == 1 || expr.is_free_to_repeat()) && expr.count(|_| true) <= MOST_PARTS)
    })
}

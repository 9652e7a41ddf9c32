//! Computes a pass over an array once for its row, and not again for each element that is unnested beside it.
//!
//! ```text
//! unnest #1                               project #0, #1, try(tuple(sum(#0)))
//! project #1 / sum(#0)       becomes      unnest #1
//!                                         project #1 / (not_null(#2) ? #2[0] : sum(#0))
//! ```
//!
//! The pass may not have been reached, so it raises no fault early. If it has one, it is made again where the script asks for it.

use freshet_plan::primitive::{Node, Primitive, Step};
use freshet_plan::{Expr, builtins};

pub(super) fn compute_before_unnesting(map: &Node) -> Option<Node> {
    let (Primitive::Map(steps), [input]) = (map.primitive(), map.inputs()) else { return None };
    let (mut rest, mut width, mut new) = (&steps[..], input.width(), Vec::new());
    while let Some(step) = rest.split_off_first() {
        let hoisted = hoisted(step, width, &mut rest).unwrap_or_else(|| vec![step.clone()]);
        width = hoisted.iter().fold(width, |width, step| step.width_after(width));
        new.extend(hoisted);
    }
    (new.len() > steps.len()).then(|| input.map(new).in_place_of(map))
}

/// The steps in place of an unnesting and of the `later` ones up to the next projection, which it takes off. `width` is that of its input.
fn hoisted(unnest: &Step, width: usize, later: &mut &[Step]) -> Option<Vec<Step>> {
    let Step::Unnest { column, .. } = unnest else { return None };
    let filters = later.iter().take_while(|step| matches!(step, Step::Filter(_))).count();
    let count = filters + usize::from(matches!(later.get(filters), Some(Step::Project(_))));
    let (unnested, mut passes) = (unnest.width_after(width), Vec::new());
    let mut computed_early = |part: &Expr| {
        let is_invariant =
            part.reads_only(|it| it != *column && it < width) && !part.has_free_locals(&mut Vec::new());
        // Only Meteor's faults can be caught. Pig computes such a value before it flattens anyway.
        let is_pass =
            || part.contains(|it| matches!(it, Expr::Over(..))) && part.may_fault() && part.is_cheap();
        (is_invariant && is_pass()).then(|| {
            let early = Expr::Column(unnested + passes.len());
            passes.push(builtins::tried(Expr::Tuple(vec![part.clone()])));
            Expr::choose(builtins::not_null(early.clone()), early.index(0), part.clone())
        })
    };
    let mut changed = Vec::from_iter(
        later[..count].iter().map(|step| step.clone().map_exprs(|it| it.replace(&mut computed_early))),
    );
    if passes.is_empty() {
        return None;
    }
    *later = &later[count..];
    changed.extend((count == filters).then(|| Step::Project(Expr::columns(0..unnested))));
    // An element's position is added last, and must come before the passes.
    let end = width + passes.len();
    let in_order =
        Step::Project(Expr::columns((0..width).chain(end..end + unnested - width).chain(width..end)));
    let early = Step::Project([Expr::columns(0..width), passes].concat());
    Some([vec![early, unnest.clone(), in_order], changed].concat())
}

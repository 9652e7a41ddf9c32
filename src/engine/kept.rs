//! A session keeps the relations that it has shown or stored, so that later cells find them in its saved state.

use std::collections::HashMap;

use freshet_plan::primitive::{Measure, Primitive, Step};
use freshet_plan::stream::Pace;
use freshet_plan::{Expr, Fingerprint, Node, Plan, Variable};

/// The relations that a session has computed, each behind a barrier. Without one, the optimiser would merge it
/// with whatever reads it next, and saved state would not know it again.
#[derive(Default)]
pub struct Kept(HashMap<Fingerprint, Node>);

impl Kept {
    pub fn note(&mut self, plan: &Plan, variables: &[Variable]) {
        for output in plan.all_outputs() {
            for place in Variable::read_by(&output.node, variables) {
                let node = &variables[place].node;
                // Reading the files again costs no more than reading a saved copy, and streams cannot be saved.
                let is_worth_it =
                    !node.is_in_file_order() && node.pace() == Pace::Fixed && node.window().is_none();
                if is_worth_it && !holds_a_bag(node) && !self.0.contains_key(&node.fingerprint()) {
                    self.0.insert(node.fingerprint(), self.within(node).barrier());
                }
            }
        }
    }

    pub fn use_in(&self, plan: &mut Plan) {
        let earlier = plan.earlier_stages.iter_mut().flat_map(|stage| &mut stage.outputs);
        earlier.chain(&mut plan.outputs).for_each(|output| output.node = self.within(&output.node));
    }

    fn within(&self, root: &Node) -> Node {
        substituted(root, |node| self.0.get(&node.fingerprint()).cloned())
    }
}

/// Whether its rows carry the bag of a group as it is. Keeping those would build bags of which a script needs only sums.
fn holds_a_bag(mut node: &Node) -> bool {
    let mut columns = Vec::from_iter(0..node.width());
    while let Primitive::Map(steps) = node.primitive() {
        for step in steps.iter().rev() {
            match step {
                Step::Filter(_) => {}
                Step::Unnest { .. } => return false,
                Step::Project(exprs) => {
                    let passed =
                        |it: &usize| if let Expr::Column(column) = exprs[*it] { Some(column) } else { None };
                    columns = columns.iter().filter_map(passed).collect();
                }
            }
        }
        node = &node.inputs()[0];
    }
    let Primitive::Reduce(reduce) = node.primitive() else { return false };
    let mut aggregates =
        columns.iter().filter_map(|column| reduce.aggregates.get(column.checked_sub(reduce.keys)?));
    aggregates.any(|aggregate| matches!(aggregate.measure, Measure::Bag(_)))
}

/// The node, with what `replacement` gives in place of those that it is made of.
pub fn substituted(root: &Node, mut replacement: impl FnMut(&Node) -> Option<Node>) -> Node {
    let mut done = HashMap::<Fingerprint, Node>::new();
    for node in Node::all_under([root]) {
        let inputs = || node.inputs().iter().map(|input| done[&input.fingerprint()].clone()).collect();
        let new = replacement(&node).unwrap_or_else(|| node.with_inputs(inputs()));
        done.insert(node.fingerprint(), new);
    }
    done[&root.fingerprint()].clone()
}

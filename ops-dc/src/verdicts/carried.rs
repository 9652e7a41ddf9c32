//! Carries verdicts from the operator that finds pairs to `global match` and `cluster transitively`.
//!
//! A script shapes its pairs freely, so they have no room for a verdict. The first operator therefore adds the judged
//! pairs to its plan behind a filter that lets nothing through. The later one finds them there, and takes them through
//! the same steps as its input.

use freshet_plan::operator::{Application, Context, Property, Scope};
use freshet_plan::primitive::{Primitive, Step};
use freshet_plan::{Expr, Node, ScriptFault, Span};

use super::{Verdicts, judged};
use crate::steps::{call, call_of, check_needs, step};

/// The names of the two filters.
const SAME: &str = "judged_same";
const DIFFERENT: &str = "judged_different";

/// The properties by which a script gives an operator on pairs its verdicts itself.
pub fn properties() -> [Property; 2] {
    ["verdicts", "identified by"].map(Property::expression)
}

impl Verdicts {
    /// The rows of `pairs`, in a plan that holds these verdicts too. `shaped` makes such rows of edges.
    pub fn attach(&self, pairs: Node, shaped: impl Fn(&Node) -> Node, span: &Span) -> Node {
        let hidden = |edges, name| shaped(edges).filter(call(step(name, |_| Ok(false.into())), [], span));
        Node::concat(vec![hidden(&self.same, SAME), hidden(&self.different, DIFFERENT), pairs])
    }

    /// The verdicts on the `pairs` that an operator has made of its input, with the values of their first two elements
    /// as ends: those that the script gives it, or else those that came with the input.
    pub fn on_pairs(
        context: &mut dyn Context,
        application: &Application,
        pairs: &Node,
    ) -> Result<Option<Verdicts>, ScriptFault> {
        check_needs(application, "identified by", "verdicts")?;
        let (input, settings) = (&application.inputs[0].data.node, &application.settings);
        let ends = || Vec::from([0, 1].map(|end| Expr::Column(0).index(end)));
        let name = match settings.get("identified by") {
            Some(name) => context.resolve(name, &Scope::default().fields(Expr::Column(0)))?,
            None => Expr::Column(0),
        };
        let values = pairs.project(vec![Expr::Array(ends())]).unnest(0, false).distinct();
        let names = values.extend(vec![name]);
        if let Some(verdicts) = settings.get("verdicts") {
            let judged = judged(context, verdicts, &names)?;
            return Ok(Some(Verdicts::of(&judged, |rows| rows.project(Expr::columns([1, 3])), names)));
        }
        let lost = |Lost| {
            let message = "the verdicts on these pairs cannot be followed through the steps before this one";
            ScriptFault::new(&application.span, message)
                .with_help("add `verdicts $v`, and `identified by e` if the pairs hold whole records")
        };
        let traced =
            |filter| Ok(followed(input, filter).map_err(lost)?.map(|it| it.project(ends()).distinct()));
        let both: [Result<_, ScriptFault>; 2] = [SAME, DIFFERENT].map(traced);
        let [same, different] = both;
        Ok(same?.zip(different?).map(|(same, different)| Verdicts { same, different, names }))
    }
}

/// Verdicts lie behind a step that does not treat each pair by itself.
struct Lost;

fn is_hidden_by(node: &Node, filter: &str) -> bool {
    let Primitive::Map(steps) = node.primitive() else { return false };
    matches!(&steps[..], [Step::Filter(test)] if call_of(crate::NAME, test).is_some_and(|it| it.0 == filter))
}

/// What the node would give if only the pairs behind that filter had been found; none if it depends on no verdicts.
fn followed(node: &Node, filter: &str) -> Result<Option<Node>, Lost> {
    let inputs = node.inputs_without_checks();
    if let Some(hidden) = inputs.iter().find(|input| is_hidden_by(input, filter)) {
        return Ok(Some(hidden.inputs()[0].clone()));
    }
    if !Node::all_under([node]).iter().any(|it| is_hidden_by(it, filter)) {
        return Ok(None);
    }
    let first = || followed(&inputs[0], filter);
    Ok(match node.primitive() {
        // Two records stay different though a filter on their score would drop the pair.
        Primitive::Map(steps) if filter == DIFFERENT && matches!(steps[..], [Step::Filter(_)]) => first()?,
        Primitive::Map(_) | Primitive::Barrier | Primitive::Broadcast => {
            first()?.map(|it| node.with_inputs([&[it], &inputs[1..]].concat()))
        }
        Primitive::Reduce(reduce) if reduce.aggregates.is_empty() && inputs.len() == 1 => {
            first()?.map(|it| node.with_inputs(vec![it]))
        }
        Primitive::Concat => {
            let parts = inputs.iter().filter_map(|input| followed(input, filter).transpose());
            Some(parts.collect::<Result<Vec<_>, _>>()?).filter(|it| !it.is_empty()).map(Node::concat)
        }
        _ => return Err(Lost),
    })
}

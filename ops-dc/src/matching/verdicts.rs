//! `verdicts`: decisions on single pairs, which overrule the condition.

use freshet_plan::operator::{Application, Context, Scope};
use freshet_plan::{Expr, Fault, Node, Outcome, ScriptFault, Value, builtins};

use super::records::{ID, INPUT, RECORD};
use super::{Pairing, check_needs, edges};
use crate::steps::{call, step};

/// The matches, with each pair that is said to be the same, and without any that is said to differ.
pub fn apply(
    context: &mut dyn Context,
    application: &Application,
    records: &Node,
    matched: Node,
    pairing: Pairing,
) -> Result<Node, ScriptFault> {
    check_needs(application, "identified by", "verdicts")?;
    check_needs(application, "verdicts", "identified by")?;
    let settings = &application.settings;
    let (Some(verdicts), Some(name)) = (settings.get("verdicts"), settings.get("identified by")) else {
        return Ok(matched);
    };
    let span = &verdicts.span;
    let aliases =
        application.inputs.iter().fold(Scope::default(), |scope, it| scope.input(it, Expr::Column(RECORD)));
    let name = context.resolve(name, &aliases.fields(Expr::Column(RECORD)))?;
    let named = records.project(vec![name, Expr::Column(ID), Expr::Column(INPUT)]);
    let verdicts = context.data_set(verdicts)?.node.project(vec![call(
        step("verdict", |it| verdict(it[0])),
        [Expr::Column(0)],
        span,
    )]);

    let verdict = |part| Expr::Column(0).index(part);
    let [left, left_id, left_input, right, right_id, right_input] = [1, 2, 3, 4, 5, 6].map(Expr::Column);
    let mut about = builtins::equal(verdict(0), left).and(builtins::equal(verdict(1), right));
    if pairing == Pairing::Across {
        about = about.and(context.call("<", vec![left_input, right_input], span)?);
    }
    let judged = Node::join(&[verdicts, named.clone(), named], about);
    let [same, different] = [verdict(2), builtins::not(verdict(2))]
        .map(|which| edges(&judged.filter(which), [left_id.clone(), right_id.clone()], pairing, span));
    let same_end = |end| builtins::equal(Expr::Column(end), Expr::Column(2 + end));
    Ok(Node::anti_join(
        &[Node::concat(vec![matched, same]).distinct(), different],
        0,
        same_end(0).and(same_end(1)),
    ))
}

fn verdict(record: &Value) -> Outcome {
    match ["left", "right", "same"].map(|name| record.field(&name.into()).clone()) {
        [left, right, same @ Value::Bool(_)] if !left.is_null() && !right.is_null() => {
            Ok(Value::tuple([left, right, same]))
        }
        _ => Err(Fault::new("a verdict needs `{left: , right: , same: true or false}`").with_example(record)),
    }
}

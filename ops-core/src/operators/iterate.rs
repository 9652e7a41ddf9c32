//! `iterate` applies a function of data sets to its own result, round after round.

use freshet_plan::operator::{Application, Context, DataSet, Expansion, Operator, Property};
use freshet_plan::primitive::Rounds;

pub(super) fn operators() -> Vec<Operator> {
    let summary = "Applies a function of data sets to its own result, until that stays the same";
    vec![
        Operator::new("iterate", summary, iterate)
            .inputs(1..)
            .with([Property::expression("with").required(), Property::expression("rounds")]),
    ]
}

fn iterate(context: &mut dyn Context, application: &Application) -> Expansion {
    let rounds = match application.settings.get("rounds") {
        Some(count) => Rounds::Exactly(context.count(count)? as u64),
        None => Rounds::AtMost(context.host().max_rounds()),
    };
    let inputs = Vec::from_iter(application.inputs.iter().map(|input| input.data.clone()));
    let result = context.iterate(application.settings.required("with"), inputs, rounds, &application.span)?;
    Ok(vec![DataSet::new(result)])
}

//! Runs a plan's stages one after another: each one's dataflow, and then its commands.

use freshet_lowering::Report;
use freshet_plan::{Output, Plan, RunError};

use super::changes::ChangeList;
use super::event::Listener;

/// `dataflow` runs the outputs of the stage that has that number in [`Plan::stages`].
pub fn run(
    plan: &Plan,
    listener: &Listener,
    mut changes: ChangeList,
    mut dataflow: impl FnMut(usize, &[Output], &ChangeList) -> Result<Report, RunError>,
) -> Result<(), RunError> {
    refuse_taken_paths(plan)?;
    for (number, (outputs, commands)) in plan.stages().enumerate() {
        let is_only_stage = plan.earlier_stages.is_empty();
        if is_only_stage || !outputs.is_empty() {
            listener.report(dataflow(number, outputs, &changes)?);
            changes.appends = true;
        }
        commands.iter().try_for_each(freshet_connectors::perform)?;
    }
    Ok(())
}

/// A path that a later stage cannot write is refused before any work, unless a command may free it first.
fn refuse_taken_paths(plan: &Plan) -> Result<(), RunError> {
    let later = plan.stages().zip(plan.stages().skip(1)).take_while(|((_, commands), _)| commands.is_empty());
    later
        .flat_map(|(_, (outputs, _))| outputs)
        .try_for_each(|output| output.sink.create().map(drop).map_err(|error| error.at(&output.span)))
}

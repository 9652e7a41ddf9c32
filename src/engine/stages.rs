//! Runs a plan's stages one after another: each one's dataflow, and then its commands.

use freshet_lowering::Report;
use freshet_plan::primitive::Primitive;
use freshet_plan::{Node, Output, Plan, RunError};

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
        refuse_missing_inputs(plan, number)?;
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

/// An input of a later stage is looked for before this one starts, unless a command or an output may yet make it.
fn refuse_missing_inputs(plan: &Plan, stage: usize) -> Result<(), RunError> {
    let stages = Vec::from_iter(plan.stages().skip(stage));
    let mut written = Vec::new();
    for pair in stages.windows(2).take_while(|pair| pair[0].1.is_empty()) {
        written.extend(pair[0].0.iter().filter_map(|output| output.sink.path()));
        for node in Node::all_under(pair[1].0.iter().map(|output| &output.node)) {
            let Primitive::Source(source, span) = node.primitive() else { continue };
            let Err(error) = source.files() else { continue };
            let names = |path: &&std::path::Path| {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                error.message.contains(&*name) || source.inspector().would_read(path)
            };
            if !error.message.contains(['*', '?', '[', '{']) && !written.iter().any(names) {
                return Err(error.at(span));
            }
        }
    }
    Ok(())
}

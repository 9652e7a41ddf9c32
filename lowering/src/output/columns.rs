//! Tells each sink the type of its records. The types of inputs are data, so this is done at the start of each epoch.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use freshet_plan::primitive::Primitive;
use freshet_plan::types::{FieldType, InputTypes, type_of_records};
use freshet_plan::{Node, Output, RunError};

use crate::settle::{Input, Means};

/// The outputs, with sinks that know what the script and the epoch's `settled` inputs tell of their columns.
pub fn with_columns(outputs: &[Output], settled: &[Input], means: &Means) -> Result<Vec<Output>, RunError> {
    let mut known = HashMap::new();
    let mut inputs = |source: &Node| match known.entry(source.fingerprint()) {
        Entry::Occupied(entry) => Ok(FieldType::clone(entry.get())),
        Entry::Vacant(entry) => Ok(entry.insert(input_type(source, settled, means)?).clone()),
    };
    let typed = |output: &Output| {
        // The script alone often names all columns, and then no input is looked at.
        let by_script = typed(output, &mut |_| Ok(FieldType::Any))?;
        if by_script.sink.lacks_types() { typed(output, &mut inputs) } else { Ok(by_script) }
    };
    outputs.iter().map(typed).collect()
}

fn typed(output: &Output, inputs: InputTypes) -> Result<Output, RunError> {
    let records = output.as_written.as_ref().map(|node| type_of_records(node, inputs)).transpose()?;
    let sink = records.and_then(|records| output.sink.typed(&records));
    Ok(Output { sink: sink.unwrap_or_else(|| output.sink.clone()), ..output.clone() })
}

/// The type of the records of a source node as it was written.
fn input_type(node: &Node, settled: &[Input], means: &Means) -> Result<FieldType, RunError> {
    let Primitive::Source(source, span) = node.primitive() else {
        unreachable!("only sources are asked for")
    };
    let stems_from_it = |input: &&Input| {
        let Primitive::Source(rewritten, _) = input.node.primitive() else { return false };
        rewritten.expected().map_or(input.node.fingerprint(), |it| it.source) == node.fingerprint()
    };
    let files = match settled.iter().find(stems_from_it) {
        Some(input) if input.settled.record != FieldType::Any => return Ok(input.settled.record.clone()),
        Some(input) => input.files.clone(),
        // Rows that are still to come have no type yet.
        None if source.feed().is_some() => return Ok(FieldType::Any),
        None => source.files().map_err(|error| error.at(span))?,
    };
    let means = Means { may_guess: false, wants_types: true, old: means.old.clone(), ..*means };
    Ok(Input::settle(node, files, &means)?.settled.record)
}

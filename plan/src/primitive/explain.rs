//! The primitive plan as text.

use std::collections::HashMap;
use std::fmt::{self, Write};

use super::{Measure, Node, Primitive, SortKey, Step};
use crate::counted;
use crate::plan::Output;

/// One numbered line for each node, after those of its inputs, then one for each output.
pub fn explain(outputs: &[Output]) -> String {
    let mut numbers = HashMap::new();
    let mut text = String::new();
    for node in Node::all_under(outputs.iter().map(|output| &output.node)) {
        let number = numbers.len() + 1;
        let inputs = list(node.inputs().iter().map(|input| format!("[{}]", numbers[&input.fingerprint()])));
        let from = if inputs.is_empty() { "" } else { " of " };
        let _ = writeln!(text, "[{number}] {}{from}{inputs}", node.primitive());
        match node.primitive() {
            Primitive::Map(steps) => steps.iter().for_each(|step| _ = writeln!(text, "      {step}")),
            Primitive::Reduce(reduce) => reduce.aggregates.iter().for_each(|aggregate| {
                let input = numbers[&node.inputs()[aggregate.input].fingerprint()];
                let _ = writeln!(text, "      {} of [{input}]", aggregate.measure);
            }),
            _ => {}
        }
        numbers.insert(node.fingerprint(), number);
    }
    for output in outputs {
        let order = match &output.order[..] {
            [] if output.node.is_in_file_order() => ", in file order".to_owned(),
            [] => String::new(),
            order => format!(", ordered by {}", list(order)),
        };
        let _ = writeln!(
            text,
            "Sink {} of [{}]{order}",
            output.sink.describe(),
            numbers[&output.node.fingerprint()]
        );
    }
    text
}

fn list(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Primitive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Primitive::Source(source, _) => write!(f, "Source {}", source.describe()),
            Primitive::Rows { rows, .. } => {
                write!(f, "Source of {} from the script", counted(rows.len(), "row"))
            }
            Primitive::Map(_) => f.write_str("Map"),
            Primitive::Concat => f.write_str("Concat"),
            Primitive::Negate => f.write_str("Negate"),
            Primitive::Join { keys } => write!(f, "Join on {}", counted(*keys, "key")),
            Primitive::Broadcast => f.write_str("Broadcast"),
            Primitive::Components => f.write_str("Components"),
            Primitive::Position => f.write_str("Position"),
            Primitive::Chunks => f.write_str("Chunks"),
            Primitive::Window(window) => write!(f, "Window, {window},"),
            Primitive::Gate(gate) => gate.fmt(f),
            Primitive::Barrier => f.write_str("Barrier"),
            Primitive::Reduce(reduce) => {
                let has = |test: fn(&Measure) -> bool| reduce.aggregates.iter().any(|it| test(&it.measure));
                let name = if has(|it| matches!(it, Measure::Bag(_))) {
                    "Reduce"
                } else if has(|it| matches!(it, Measure::Top { .. })) {
                    "Top"
                } else {
                    "Accumulate"
                };
                write!(f, "{name} by {}", counted(reduce.keys, "key"))
            }
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::Filter(condition) => write!(f, "filter {condition}"),
            Step::Project(exprs) => write!(f, "project {}", list(exprs)),
            Step::Unnest { column, numbered } => {
                write!(f, "unnest #{column}{}", if *numbered { " with positions" } else { "" })
            }
        }
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Measure::Count(column) => write!(f, "count #{column}"),
            Measure::Sum { column, kind, .. } => write!(f, "{} #{column}", kind.name().replace('_', " ")),
            Measure::Best(key) => write!(f, "{} #{}", if key.descending { "max" } else { "min" }, key.column),
            Measure::Top { order, limit } => write!(f, "first {limit} by {}", list(order)),
            Measure::Bag(column) => write!(f, "bag #{column}"),
        }
    }
}

impl fmt::Display for SortKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}{}", self.column, if self.descending { " desc" } else { "" })
    }
}

//! Counts the rows of each input and output, for a report.
//!
//! Each count is a small addition to the plan, which raises a note as many times as it has counted. So it reaches the
//! submitter as any warning does, from other processes and from saved state too.

use std::collections::BTreeMap;

use freshet_plan::primitive::{Aggregate, Measure, Primitive, Reduce};
use freshet_plan::source::Source;
use freshet_plan::stream::Pace;
use freshet_plan::{Expr, Fault, Function, Node, Output, Span, Tally, Value, operator, without_passwords};

const INPUT: &str = "the rows of the input ";
const OUTPUT: &str = "the rows of the output ";

/// What a report calls the input.
pub fn name_of_input(source: &dyn Source) -> String {
    without_passwords(&source.inspector().location().map_or_else(|| source.describe(), str::to_owned))
}

/// What a report calls the output, unless it writes nothing.
pub fn name_of_output(output: &Output) -> Option<String> {
    let name = output.sink.path().map_or("-".to_owned(), |path| path.display().to_string());
    output.sink.takes_rows().then(|| without_passwords(&name))
}

/// Whether the rows of this stage are counted. Those of sockets have no end to be counted at.
pub fn are_counted(outputs: &[Output]) -> bool {
    outputs.iter().all(|output| output.node.pace() == Pace::Fixed)
}

/// The outputs that count the rows of these and of their inputs.
pub fn counters(outputs: &[Output]) -> Vec<Output> {
    let mut counted = BTreeMap::new();
    for node in Node::all_under(outputs.iter().map(|output| &output.node)) {
        let Primitive::Source(source, span) = node.primitive() else { continue };
        let cause = format!("{INPUT}{}", name_of_input(&**source));
        counted.insert(cause, (vec![node.project(vec![Expr::TRUE])], span.clone()));
    }
    for (output, name) in outputs.iter().filter_map(|output| Some((output, name_of_output(output)?))) {
        let (rows, _) = counted.entry(format!("{OUTPUT}{name}")).or_insert((Vec::new(), output.span.clone()));
        rows.push(output.node.project(vec![Expr::TRUE]));
    }
    counted.into_iter().map(|(cause, (rows, span))| counter(Node::concat(rows), cause, span)).collect()
}

fn counter(rows: Node, cause: String, span: Span) -> Output {
    let aggregates = vec![Aggregate { input: 0, measure: Measure::Count(0) }];
    let count = Node::new(Primitive::Reduce(Reduce { keys: 0, aggregates, always: false }), vec![rows]);
    let note = Fault::note(&cause);
    let tell = Function::new("tell_count", 1..=1, "Raises a note so many times", move |it| {
        Err(note.clone().times(if let Value::Int(rows) = *it[0] { rows as usize } else { 0 }))
    });
    let told = operator::call(tell.total(true).depending_on(cause), count.columns(), &span);
    Output::for_faults(count.filter(told), span)
}

/// The rows that were counted, by name. Whatever is not here has none.
#[derive(Default)]
pub struct Counts {
    pub inputs: BTreeMap<String, i64>,
    pub outputs: BTreeMap<String, i64>,
}

impl Counts {
    /// Takes the counts out of the warnings of a stage.
    pub fn take(warnings: &mut Vec<Tally>) -> Counts {
        let (mut counts, notes) = (Counts::default(), [INPUT, OUTPUT].map(Fault::note));
        warnings.retain(|tally| {
            let mut kinds = notes.iter().zip([&mut counts.inputs, &mut counts.outputs]);
            let found =
                kinds.find_map(|(note, counts)| Some((tally.cause.strip_prefix(note.cause())?, counts)));
            found.map(|(name, counts)| counts.insert(name.to_owned(), tally.count)).is_none()
        });
        counts
    }
}

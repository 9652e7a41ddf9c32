//! ILLUSTRATE: a few input rows that show what each step does.
//!
//! It takes ever more of the first rows of each input until the last step has a result, and then leaves out all rows
//! that it can without any step showing less.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use freshet_lowering::Placement;
use freshet_plan::display::Display;
use freshet_plan::primitive::Primitive;
use freshet_plan::sink::Sink;
use freshet_plan::{Fingerprint, Node, Output, RunError, Variable, lock};

use super::{first_rows, prepared};
use crate::engine::kept::substituted;
use crate::engine::memory::{Row, RowSink};
use crate::engine::table::{Table, Viewer, print};

const SAMPLE_SIZES: [usize; 4] = [100, 1000, 10_000, 100_000];
const MOST_TRIES: usize = 200;
const MOST_ROWS_SHOWN: usize = 10;

/// By source.
type Samples = BTreeMap<Fingerprint, Vec<Row>>;

/// The tables take the ids from `first_id` on.
pub fn illustration(steps: Vec<Variable>, first_id: usize, viewer: Option<Viewer>) -> Arc<dyn Sink> {
    RowSink::new("illustration".to_owned(), move |_| {
        for (place, (step, rows)) in steps.iter().zip(examples(&steps)?).enumerate() {
            let columns = step.columns.clone().unwrap_or_else(|| vec!["tuple".to_owned()]);
            let display = Display { name: step.name.clone(), columns: Some(columns), chart: None };
            let table = Table::new(first_id + place, &display, rows).head(MOST_ROWS_SHOWN);
            match &viewer {
                Some(viewer) => viewer(table),
                None => print(&format!("{}\n{table}\n", step.name))?,
            }
        }
        Ok(())
    })
}

/// The rows of each step.
fn examples(steps: &[Variable]) -> Result<Vec<Vec<Row>>, RunError> {
    let (mut samples, mut results) = (Samples::new(), Vec::new());
    for size in SAMPLE_SIZES {
        for node in Node::all_under(steps.iter().map(|step| &step.node)) {
            if let Primitive::Source(source, span) = node.primitive() {
                samples
                    .insert(node.fingerprint(), first_rows(&**source, size).map_err(|error| error.at(span))?);
            }
        }
        results = evaluated(steps, &samples)?;
        if results.last().is_some_and(|rows| !rows.is_empty())
            || samples.values().all(|rows| rows.len() < size)
        {
            break;
        }
    }
    let (wanted, mut tries) = (shown_by(steps, &results), 0);
    let mut length = samples.values().map(Vec::len).max().unwrap_or(0).next_power_of_two();
    while length > 0 {
        for source in Vec::from_iter(samples.keys().copied()) {
            // From the end, so that the first rows of a file are the ones that stay.
            for start in (0..samples[&source].len()).step_by(length).rev().take(MOST_TRIES - tries) {
                tries += 1;
                let mut fewer = samples.clone();
                fewer
                    .entry(source)
                    .and_modify(|rows| drop(rows.drain(start..rows.len().min(start + length))));
                let shows_all =
                    |rows: &Vec<_>| shown_by(steps, rows).iter().zip(&wanted).all(|(is, was)| is >= was);
                if let Some(rows) = evaluated(steps, &fewer).ok().filter(shows_all) {
                    (samples, results) = (fewer, rows);
                }
            }
        }
        length /= 2;
    }
    Ok(results)
}

/// For each step: whether it has a row, whether it has two, and whether it drops or merges some.
fn shown_by(steps: &[Variable], results: &[Vec<Row>]) -> Vec<bool> {
    let shown = |(place, rows): (usize, &Vec<Row>)| {
        let inputs = Variable::read_by(&steps[place].node, &steps[..place]);
        [!rows.is_empty(), rows.len() > 1, inputs.iter().any(|input| results[*input].len() > rows.len())]
    };
    results.iter().enumerate().flat_map(shown).collect()
}

fn evaluated(steps: &[Variable], samples: &Samples) -> Result<Vec<Vec<Row>>, RunError> {
    let results = Arc::new(Mutex::new(vec![Vec::new(); steps.len()]));
    let nodes = Node::all_under(steps.iter().map(|step| &step.node)).into_iter();
    let sampled = |node: Node| {
        Some((node.fingerprint(), Node::rows(node.width(), samples.get(&node.fingerprint())?.clone())))
    };
    let sampled = BTreeMap::from_iter(nodes.filter_map(sampled));
    let output = |(place, step): (usize, &Variable)| {
        let results = Arc::clone(&results);
        let sink = RowSink::new(String::new(), move |rows| {
            lock(&results)[place] = rows;
            Ok(())
        });
        Output {
            node: substituted(&step.node, |node| sampled.get(&node.fingerprint()).cloned()),
            ..step.output(sink)
        }
    };
    let outputs = prepared(steps.iter().enumerate().map(output).collect(), true, false)?;
    freshet_lowering::run(&outputs, &Placement::threads(1))?;
    Ok(std::mem::take(&mut lock(&results)))
}

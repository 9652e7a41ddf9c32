//! Measures each statement by itself.
//!
//! The optimiser merges statements, so they cannot be told apart in a real run. Here each is added in turn to a job
//! with saved state, in which the results of those before it are already there.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use freshet_lowering::{Placement, Progress};
use freshet_plan::primitive::Primitive;
use freshet_plan::{Expr, Node, Output, Plan, Variable};
use serde::Serialize;

use super::{prepared, scratch_job, threads_of};
use crate::engine::kept::substituted;
use crate::engine::memory::{ChangeSink, changes_of};
use crate::engine::{Error, Job};

#[derive(Clone, Copy, Serialize)]
pub struct Figures {
    /// None for a statement that reads no variable.
    pub rows_in: Option<u64>,
    pub rows_out: u64,
    /// For a loop, how often its step ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounds: Option<u64>,
    pub seconds: f64,
    pub state_bytes: u64,
}

/// For each variable; none if it reads an input that no output needs.
pub fn measure(job: &Job, plan: &Plan) -> Result<Vec<Option<Figures>>, Error> {
    let sources = |nodes: Vec<Node>| {
        let sources = nodes.iter().filter(|node| matches!(node.primitive(), Primitive::Source(..)));
        HashSet::<_>::from_iter(sources.map(Node::fingerprint))
    };
    let needed = sources(Node::all_under(plan.all_outputs().map(|output| &output.node)));
    let (mut dataflow, folder) = scratch_job(job, Vec::new())?;
    let (mut saved, mut outputs, mut all) = (HashMap::new(), Vec::new(), Vec::<Option<Figures>>::new());
    let mut warnings = None;
    for (place, variable) in plan.variables.iter().enumerate() {
        if !needed.is_empty() && !sources(Node::all_under([&variable.node])).is_subset(&needed) {
            all.push(None);
            continue;
        }
        let node = substituted(&variable.node, |node| saved.get(&node.fingerprint()).cloned());
        let mut update = |counted: &Node| {
            let outputs = [&outputs[..], &[counting(variable, place, counted)]].concat();
            let round = Arc::new(AtomicU64::new(0));
            let reached = Arc::clone(&round);
            let progress = Arc::new(move |it: Progress| reached.store(it.round, Ordering::Relaxed));
            dataflow.replace_outputs(
                prepared(super::as_the_job_runs(job, outputs.clone()), false, true)?,
                Placement { progress, ..threads_of(job) },
            );
            let (bytes, start) = (data_bytes(folder.path()), Instant::now());
            let (changes, report) = changes_of(&mut dataflow)?;
            warnings = Some(report);
            let inputs = Variable::read_by(&variable.node, &plan.variables[..place]).into_iter();
            let figures = Figures {
                rounds: matches!(node.primitive(), Primitive::Loop { .. })
                    .then(|| round.load(Ordering::Relaxed).max(1)),
                seconds: start.elapsed().as_secs_f64(),
                rows_in: inputs.filter_map(|input| Some(all[input]?.rows_out)).reduce(|a, b| a + b),
                rows_out: changes.iter().filter(|it| it.0 == place).map(|it| it.2.unsigned_abs()).sum(),
                state_bytes: data_bytes(folder.path()).saturating_sub(bytes),
            };
            Ok::<_, Error>((figures, outputs))
        };
        let (figures, _) = update(&node)?;
        // Saving the result for the next statements is no part of the figures.
        outputs = update(&node.barrier())?.1;
        saved.insert(variable.node.fingerprint(), node.barrier());
        all.push(Some(figures));
    }
    warnings.into_iter().for_each(|mut report| {
        report.reuse = None;
        job.listener.report(report);
    });
    Ok(all)
}

/// Of the files in a state folder, less its manifest, which grows with every step.
fn data_bytes(folder: &Path) -> u64 {
    let files = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|file| !file.file_name().to_string_lossy().contains("manifest"));
    let bytes = |file: std::fs::DirEntry| {
        if file.path().is_dir() { data_bytes(&file.path()) } else { file.metadata().map_or(0, |it| it.len()) }
    };
    files.map(bytes).sum()
}

/// An output whose one row gains a copy for each row of the node.
fn counting(variable: &Variable, number: usize, node: &Node) -> Output {
    // A sum has no file order, which would keep the rows apart.
    let node = Node::concat(vec![node.project(vec![Expr::NULL]), Node::rows(1, Vec::new())]);
    let sink = ChangeSink::new(number, |_| freshet_plan::Value::Null);
    Output { node, width: 1, order: Vec::new(), ..variable.output(sink) }
}

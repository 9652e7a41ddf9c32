//! What an epoch reads: tasks that the workers take one after another.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use freshet_plan::primitive::Primitive;
use freshet_plan::source::{Chunk, Cut, InputFile, Receiver, Source};
use freshet_plan::{BatchBuilder, Fingerprint, Node, Output, RunError, Value};

use crate::output::OrderedWriter;
use crate::parallel;
use crate::parcel::Origin;

/// Rows for one source.
pub struct Task {
    pub origin: Origin,
    pub chunk: Box<dyn Chunk>,
}

pub struct SourceFeed {
    pub node: Node,
    pub tasks: Vec<Task>,
    /// The streamed outputs whose parts are these tasks.
    pub writers: Vec<Arc<OrderedWriter>>,
    next: AtomicUsize,
}

impl SourceFeed {
    /// All rows of a source.
    pub fn whole(node: &Node, outputs: &[Output], threads: usize) -> Result<SourceFeed, RunError> {
        let chunks: Vec<Box<dyn Chunk>> = match node.primitive() {
            Primitive::Source(source, span) => {
                let cut = |files: Vec<_>| {
                    parallel::map(threads, &files, |_, file, _| source.cut(file, Cut::ByRange))
                };
                files_of(&**source, outputs)
                    .and_then(cut)
                    .map_err(|error| error.at(span))?
                    .into_iter()
                    .flatten()
                    .collect()
            }
            Primitive::Rows { width, rows } => {
                vec![Box::new(Literal { width: *width, rows: Arc::clone(rows) })]
            }
            _ => unreachable!("only sources are fed"),
        };
        let task = |(place, chunk)| Task { origin: Origin { place, id: Fingerprint(place as u128) }, chunk };
        let tasks = chunks.into_iter().enumerate().map(task).collect();
        Ok(SourceFeed { node: node.clone(), tasks, writers: Vec::new(), next: AtomicUsize::new(0) })
    }

    /// The number of a task that no worker has taken yet.
    pub fn take_task(&self) -> Option<usize> {
        Some(self.next.fetch_add(1, Ordering::Relaxed)).filter(|&number| number < self.tasks.len())
    }
}

/// A source's files, none of which may be an output: its content would depend on the runs before.
pub fn files_of(source: &dyn Source, outputs: &[Output]) -> Result<Vec<InputFile>, RunError> {
    let files = source.files()?;
    for output in outputs {
        let Some(written) = output.sink.path().and_then(|path| path.canonicalize().ok()) else { continue };
        let is_written = |file: &&InputFile| {
            file.path.canonicalize().is_ok_and(|path| path.starts_with(&written) && path.is_file())
        };
        if let Some(file) = files.iter().find(is_written) {
            let message =
                format!("{} is both an input and an output; write to another path", file.path.display());
            return Err(RunError::new(message).at(&output.span));
        }
    }
    Ok(files)
}

/// The sources of the outputs. Those that a broadcast waits for come first, so that little is held back for them.
pub fn sources(outputs: &[Output]) -> Vec<Node> {
    let roots = || outputs.iter().map(|output| &output.node);
    let nodes = Node::all_under(roots());
    let sides = nodes
        .iter()
        .filter(|node| matches!(node.primitive(), Primitive::Broadcast))
        .map(|node| &node.inputs()[1]);
    Node::all_under(sides.chain(roots())).into_iter().filter(|node| node.inputs().is_empty()).collect()
}

/// The source whose order a node in file order has.
pub fn source_of(node: &Node) -> &Node {
    node.inputs().first().map_or(node, source_of)
}

struct Literal {
    width: usize,
    rows: Arc<Vec<Vec<Value>>>,
}

impl Chunk for Literal {
    fn name(&self) -> Option<Fingerprint> {
        None
    }

    fn read(&self, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        let mut builder = BatchBuilder::new(self.width);
        for row in self.rows.iter() {
            builder.push(row.iter().cloned(), 1);
            if builder.is_full() {
                receiver.rows(builder.take())?;
            }
        }
        receiver.rows(builder.take())
    }
}

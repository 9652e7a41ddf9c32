//! What an epoch reads: tasks that the workers take one after another.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use freshet_plan::primitive::Primitive;
use freshet_plan::source::{Chunk, Cut, InputFile, Receiver, Source};
use freshet_plan::{BatchBuilder, Fingerprint, Node, Output, RunError, Value};

use crate::graph::View;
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
    /// Which of the source's collections take these rows.
    pub views: &'static [View],
    pub tasks: Vec<Task>,
    /// The streamed outputs whose parts are these tasks.
    pub writers: Vec<Arc<OrderedWriter>>,
    next: AtomicUsize,
}

impl SourceFeed {
    /// Takes each chunk with its id.
    pub fn new(
        node: &Node,
        views: &'static [View],
        chunks: Vec<(Fingerprint, Box<dyn Chunk>)>,
    ) -> SourceFeed {
        let tasks = chunks
            .into_iter()
            .enumerate()
            .map(|(place, (id, chunk))| Task { origin: Origin { place, id }, chunk });
        SourceFeed {
            node: node.clone(),
            views,
            tasks: tasks.collect(),
            writers: Vec::new(),
            next: AtomicUsize::new(0),
        }
    }

    /// All rows of a source. The id of each chunk is its place.
    pub fn whole(node: &Node, outputs: &[Output], threads: usize) -> Result<SourceFeed, RunError> {
        let chunks: Vec<Box<dyn Chunk>> = match node.primitive() {
            Primitive::Source(source, span) => {
                let cut = |files: Vec<_>| {
                    parallel::map(threads, &files, |_, file, _| source.cut(file, Cut::ByRange))
                };
                let chunks =
                    files_of(&**source, outputs, None).and_then(cut).map_err(|error| error.at(span))?;
                chunks.into_iter().flatten().collect()
            }
            Primitive::Rows { width, rows } => {
                vec![Box::new(Literal { width: *width, rows: Arc::clone(rows), copies: 1 })]
            }
            _ => unreachable!("only sources are fed"),
        };
        Ok(SourceFeed::new(node, &[View::Whole], (0..).map(Fingerprint).zip(chunks).collect()))
    }

    /// For a node that lists chunks, the change from one sequence of ids to another.
    pub fn of_chunk_list(
        node: &Node,
        views: &'static [View],
        old: &[Fingerprint],
        new: &[Fingerprint],
    ) -> SourceFeed {
        let changed = |ids: &[Fingerprint], others: &[Fingerprint], copies: i64| {
            let moved = ids.iter().enumerate().filter(|(place, id)| others.get(*place) != Some(id));
            let rows =
                moved.map(|(place, id)| vec![Origin::id_value(*id), Value::Int(place as i64)]).collect();
            (Fingerprint::default(), Box::new(Literal { width: 2, rows: Arc::new(rows), copies }) as _)
        };
        SourceFeed::new(node, views, vec![changed(old, new, -1), changed(new, old, 1)])
    }

    pub fn ids(&self) -> Vec<Fingerprint> {
        self.tasks.iter().map(|task| task.origin.id).collect()
    }

    /// The number of a task that no worker has taken yet.
    pub fn take_task(&self) -> Option<usize> {
        Some(self.next.fetch_add(1, Ordering::Relaxed)).filter(|&number| number < self.tasks.len())
    }
}

/// A source's files. None may be an output or saved state, or its content would depend on the runs before.
pub fn files_of(
    source: &dyn Source,
    outputs: &[Output],
    state: Option<&Path>,
) -> Result<Vec<InputFile>, RunError> {
    let files = source.files()?;
    let real_paths: Vec<_> =
        files.iter().map(|file| file.path.canonicalize().ok().filter(|it| it.is_file())).collect();
    let input_at = |written: Option<&Path>| {
        let written = written?.canonicalize().ok()?;
        let place = real_paths
            .iter()
            .position(|path| path.as_ref().is_some_and(|path| path.starts_with(&written)))?;
        Some(files[place].path.display())
    };
    if let Some(input) = input_at(state) {
        return Err(RunError::new(format!(
            "the input {input} is in the state folder; keep state somewhere else"
        )));
    }
    for output in outputs {
        if let Some(input) = input_at(output.sink.path()) {
            return Err(RunError::new(format!(
                "{input} is both an input and an output; write to another path"
            ))
            .at(&output.span));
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

/// The nodes that list the chunks of `source`.
pub fn chunk_lists(outputs: &[Output], source: &Node) -> Vec<Node> {
    let lists = |node: &Node| {
        matches!(node.primitive(), Primitive::Chunks)
            && node.source_in_order().fingerprint() == source.fingerprint()
    };
    Node::all_under(outputs.iter().map(|output| &output.node)).into_iter().filter(lists).collect()
}

struct Literal {
    width: usize,
    rows: Arc<Vec<Vec<Value>>>,
    copies: i64,
}

impl Chunk for Literal {
    fn name(&self) -> Option<Fingerprint> {
        None
    }

    fn read(&self, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        let mut builder = BatchBuilder::new(self.width);
        for row in self.rows.iter() {
            builder.push(row.iter().cloned(), self.copies);
            if builder.is_full() {
                receiver.rows(builder.take())?;
            }
        }
        receiver.rows(builder.take())
    }
}

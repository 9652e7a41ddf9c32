//! Runs a plan: reads, computes, judges the faults, and replaces the outputs.

use std::collections::BTreeSet;
use std::sync::Arc;

use freshet_plan::sink::Draft;
use freshet_plan::{Faults, Output, RunError, Tally};

use crate::feed::{self, SourceFeed};
use crate::graph::Blueprint;
use crate::output::{self, Layout, OrderedWriter};
use crate::parallel;
use crate::workers::Workers;

#[derive(Debug, Default)]
pub struct Report {
    pub warnings: Vec<Tally>,
    pub rows_read: u64,
}

/// How an output's rows get into its draft.
enum Destination {
    Streamed(Streamed),
    Gathered(Box<dyn Draft>),
}

struct Streamed(Arc<OrderedWriter>);

impl Drop for Streamed {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

impl Destination {
    fn open(output: &Output) -> Result<Destination, RunError> {
        let draft = output.sink.create()?;
        if !Layout::of(output).in_file_order || output.sink.needs_field_names() {
            return Ok(Destination::Gathered(draft));
        }
        let writer = OrderedWriter::new(draft, output.sink.encoder(&BTreeSet::new()))?;
        Ok(Destination::Streamed(Streamed(Arc::new(writer))))
    }

    fn writer(&self) -> Option<Arc<OrderedWriter>> {
        if let Destination::Streamed(Streamed(writer)) = self { Some(Arc::clone(writer)) } else { None }
    }
}

/// If this fails, the outputs are as they were.
pub fn run(outputs: &[Output], workers: usize) -> Result<Report, RunError> {
    let mut feeds = feed::sources(outputs)
        .iter()
        .map(|node| SourceFeed::whole(node, outputs, workers))
        .collect::<Result<Vec<_>, _>>()?;
    let destinations =
        outputs.iter().map(|output| Destination::open(output).map_err(|error| error.at(&output.span)));
    let destinations = destinations.collect::<Result<Vec<_>, _>>()?;
    let writers: Vec<_> = destinations.iter().map(Destination::writer).collect();
    let feeds_output = |feed: &SourceFeed, output: &Output| {
        feed.node.fingerprint() == feed::source_of(&output.node).fingerprint()
    };
    for feed in &mut feeds {
        feed.writers = outputs
            .iter()
            .zip(&writers)
            .filter(|(output, _)| feeds_output(feed, output))
            .filter_map(|(_, it)| it.clone())
            .collect();
    }

    let feeds = Arc::new(feeds);
    let pool =
        Workers::start(workers, Blueprint { outputs: outputs.to_vec(), writers, failure: Arc::default() })?;
    let mut yields = pool.run_epoch(&feeds)?;

    let mut faults = Faults::default();
    yields.iter_mut().flat_map(|it| it.faults.drain(..)).for_each(|(_, tally)| faults.add(tally));
    let warnings: Vec<Tally> = faults.into_tallies().collect();
    if let Some(fatal) = warnings.iter().find(|tally| tally.fatal) {
        return Err(RunError::new(fatal.message()).at(&fatal.span));
    }

    let mut drafts = Vec::new();
    for (number, (output, destination)) in outputs.iter().zip(destinations).enumerate() {
        let finished = match destination {
            Destination::Streamed(streamed) => streamed.0.finish(),
            Destination::Gathered(draft) => {
                let parts: Vec<_> =
                    yields.iter_mut().map(|it| std::mem::take(&mut it.gathered[number])).collect();
                let tasks =
                    feeds.iter().filter(|feed| feeds_output(feed, output)).flat_map(|feed| &feed.tasks);
                let chunks: Vec<_> = tasks.map(|task| task.origin.id).collect();
                let finished =
                    output::render(&*output.sink, draft, &Layout::of(output), &parts, &chunks, workers);
                parallel::drop_in_background(parts);
                finished
            }
        };
        drafts.push(finished.map_err(|error| error.at(&output.span))?);
    }
    for (draft, output) in drafts.into_iter().zip(outputs) {
        draft.commit().map_err(|error| error.at(&output.span))?;
    }
    Ok(Report { warnings, rows_read: yields.iter().map(|it| it.rows_read).sum() })
}

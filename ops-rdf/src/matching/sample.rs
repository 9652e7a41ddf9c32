//! Some rows of a collection, read while the plan is built.

use freshet_plan::primitive::{Primitive, run_steps};
use freshet_plan::source::{Cut, InputFile, Receiver, Source};
use freshet_plan::{Batch, Fault, Faults, Node, RunError};

use crate::graph::{SEARCH_DEPTH, are_cheap};

/// Places in the input, evenly spread, since files are often sorted.
const PLACES: u64 = 8;
/// A chunk of N-Triples has fewer rows. A packed file or one of Turtle is a single chunk, of which this is read.
const MOST_ROWS: usize = 32 << 10;
/// What a row of a chunk that is not read to its end is taken to fill.
const BYTES_PER_ROW: u64 = 50;

/// Batches, with the number of rows that each row stands for.
pub type Sample = Vec<(Batch, u64)>;

/// None unless the rows come from files that are there, through cheap steps on single rows.
pub fn sample(node: &Node) -> Option<Sample> {
    within(node, SEARCH_DEPTH)
}

fn within(node: &Node, depth: usize) -> Option<Sample> {
    let input = |input| within(input, depth.checked_sub(1)?);
    match node.primitive() {
        Primitive::Source(source, _) => of_source(&**source),
        Primitive::Concat => Some(node.inputs().iter().map(input).collect::<Option<Vec<_>>>()?.concat()),
        Primitive::Map(steps) if are_cheap(steps) => {
            let mut mapped = Vec::new();
            for (batch, weight) in input(&node.inputs()[0])? {
                run_steps(steps, batch, &mut Faults::default(), &mut |rows| mapped.push((rows, weight)));
            }
            Some(mapped)
        }
        _ => None,
    }
}

fn of_source(source: &dyn Source) -> Option<Sample> {
    let files = source.files().ok()?;
    // To read anything but a file, such as an endpoint or a socket, could be observed.
    let total: u64 = files.iter().map(|it| it.path.is_file().then_some(it.size)).sum::<Option<_>>()?;
    let (mut rows, mut bytes_read) = (Rows::default(), 0);
    let mut places = (0..PLACES).map(|place| total / PLACES * place + total / (2 * PLACES)).peekable();
    let mut start = 0;
    for file in &files {
        let own = std::iter::from_fn(|| Some(places.next_if(|&place| place < start + file.size)? - start));
        bytes_read += rows.read(source, file, &Vec::from_iter(own));
        start += file.size;
    }
    let weight = (total + bytes_read / 2).checked_div(bytes_read)?.max(1);
    Some(rows.batches.into_iter().map(|batch| (batch, weight)).collect())
}

#[derive(Default)]
struct Rows {
    batches: Vec<Batch>,
    in_chunk: usize,
}

impl Rows {
    /// Reads the chunks at about these offsets, and says how many bytes that was. The run reports any fault.
    fn read(&mut self, source: &dyn Source, file: &InputFile, offsets: &[u64]) -> u64 {
        let chunks = if offsets.is_empty() { None } else { source.cut(file, Cut::ByRange).ok() };
        let Some(chunks) = chunks.filter(|chunks| !chunks.is_empty()) else { return 0 };
        let chunk_size = file.size.div_ceil(chunks.len() as u64);
        let mut numbers: Vec<_> = offsets.iter().map(|offset| (offset / chunk_size) as usize).collect();
        numbers.dedup();
        let read = |number: usize| {
            self.in_chunk = 0;
            match chunks[number].read(self) {
                Ok(()) => chunk_size,
                Err(_) => chunk_size.min(self.in_chunk as u64 * BYTES_PER_ROW),
            }
        };
        numbers.into_iter().map(read).sum()
    }
}

impl Receiver for Rows {
    fn rows(&mut self, batch: Batch) -> Result<(), RunError> {
        self.in_chunk += batch.len();
        self.batches.push(batch);
        if self.in_chunk < MOST_ROWS { Ok(()) } else { Err(RunError::new("the sample is complete")) }
    }

    fn warn(&mut self, _: Fault) {}
}

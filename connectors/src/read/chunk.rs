//! Cuts a file into chunks, and reads one.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use freshet_plan::records::Part;
use freshet_plan::source::{Chunk, Cut, Receiver};
use freshet_plan::{Fault, Fingerprint, RunError, lock};

use super::Reading;
use super::flaw::Stop;
use super::framing::Framing;
use super::grid::Grid;
use super::layout::Layout;
use super::pieces::{Buffer, Piece, Rule};
use super::scan::{Found, scan};
use super::stream::changed;

pub struct FileChunk {
    pub layout: Arc<Layout>,
    extent: Extent,
    /// The first chunk carries the file's notes.
    is_first: bool,
    /// Of its bytes, if it was cut by content.
    hash: Option<Fingerprint>,
    /// How many of its bytes have been read, or more.
    position: Arc<AtomicU64>,
}

#[derive(Clone)]
pub enum Extent {
    /// A file that can only be read from its start.
    Whole,
    /// The lines that start in this range of a text of length `len`.
    Lines { range: Range<u64>, len: u64 },
    /// Whole records, found by a scan.
    Records { range: Range<u64>, is_last: bool },
    /// What a supplied format cut.
    Part { range: Range<u64>, context: String },
}

/// The chunks of a file, each with the hash of its bytes if it was cut by content.
pub type Extents = Vec<(Extent, Option<Fingerprint>)>;

pub fn cut(layout: &Arc<Layout>, cut: Cut, threads: usize) -> Result<Vec<FileChunk>, RunError> {
    let extents = match layout.cuts.take(layout.end, cut) {
        Some(known) => known,
        None => extents(layout, cut, threads)?,
    };
    layout.cuts.keep(layout.end, cut, &extents);
    let chunk = |(index, (extent, hash))| FileChunk {
        layout: layout.clone(),
        extent,
        is_first: index == 0,
        hash,
        position: Arc::default(),
    };
    Ok(extents.into_iter().enumerate().map(chunk).collect())
}

/// How an opened file was last cut. The pass that types its columns and the one that reads them share that.
#[derive(Default)]
pub struct LastCut(Mutex<Option<(Option<u64>, Cut, Extents)>>);

impl LastCut {
    fn take(&self, end: Option<u64>, cut: Cut) -> Option<Extents> {
        lock(&self.0).take().filter(|last| (last.0, last.1) == (end, cut)).map(|last| last.2)
    }

    fn keep(&self, end: Option<u64>, cut: Cut, extents: &Extents) {
        *lock(&self.0) = Some((end, cut, extents.clone()));
    }
}

fn extents(layout: &Layout, cut: Cut, threads: usize) -> Result<Extents, RunError> {
    let sizes = layout.reading.sizes;
    let scanned = |len, rule| {
        let extent = |Found { range, is_last, hash }| (Extent::Records { range, is_last }, hash);
        let found = scan(layout, len, rule, threads)?;
        // A file that has grown meanwhile may also have been rewritten, which a second look would show.
        if layout.stream.verify().is_err()
            && (cut == Cut::ByRange || scan(layout, len, rule, threads)? != found)
        {
            return Err(layout.unreadable(&changed()).into());
        }
        Ok(Vec::from_iter(found.into_iter().map(extent)))
    };
    let extents = match (layout.seekable_end().filter(|_| !layout.is_one_piece()), cut) {
        _ if let Some(parts) = layout.parts()? => {
            let extent = |Part { range, context }| Extent::Part {
                range: range.start as u64..range.end as u64,
                context,
            };
            Ok(parts.into_iter().map(|(part, hash)| (extent(part), Some(hash))).collect())
        }
        (None, Cut::ByRange) => Ok(vec![(Extent::Whole, None)]),
        (None, Cut::ByContent) => Ok(vec![(Extent::Whole, Some(layout.stream.hash()?))]),
        (Some(len), Cut::ByRange) if layout.framing == Framing::Lines => {
            let starts = (layout.start..len.max(layout.start + 1)).step_by(sizes.range_in(len));
            let ranges = starts.map(|start| start..len.min(start + sizes.range_in(len) as u64));
            Ok(ranges.map(|range| (Extent::Lines { range, len }, None)).collect())
        }
        (Some(len), Cut::ByRange) => scanned(len, Rule::AtLeast(sizes.range_in(len))),
        (Some(len), Cut::ByContent) => scanned(len, Rule::Content(sizes.content)),
    };
    extents.map_err(|stop| layout.explain(stop))
}

/// The reverse of [`Chunk::address`].
pub fn at_address(layout: &Arc<Layout>, number: usize, address: &[u64]) -> Box<dyn Chunk> {
    let (extent, hash) = match *address {
        [0, start, end, len, ref hash @ ..] => (Extent::Lines { range: start..end, len }, hash),
        [1, start, end, is_last, ref hash @ ..] => {
            (Extent::Records { range: start..end, is_last: is_last == 1 }, hash)
        }
        [3, start, end, len, ref rest @ ..] => {
            let (context, hash) = rest.split_at(len as usize);
            let context = context.iter().filter_map(|&code| char::from_u32(code as u32)).collect();
            (Extent::Part { range: start..end, context }, hash)
        }
        _ => (Extent::Whole, address.get(4..).unwrap_or_default()),
    };
    let hash = if let [high, low] = *hash {
        Some(Fingerprint(u128::from(high) << 64 | u128::from(low)))
    } else {
        None
    };
    Box::new(FileChunk {
        layout: layout.clone(),
        extent,
        is_first: number == 0,
        hash,
        position: Arc::default(),
    })
}

impl Chunk for FileChunk {
    fn name(&self) -> Option<Fingerprint> {
        let notes = if self.is_first { self.layout.notes.concat() } else { String::new() };
        // Only in an array does the end of the file mean something: the bracket must close.
        let must_close = self.layout.framing == Framing::JsonElements
            && matches!(self.extent, Extent::Records { is_last: true, .. });
        // The hash of a whole file does not tell where its records end.
        let end = self.layout.end.filter(|_| matches!(self.extent, Extent::Whole)).unwrap_or(u64::MAX);
        let name = self.hash?.then(self.layout.context()).then_bytes(self.part_context()).then_bytes(notes);
        Some(name.then_number(must_close.into()).then_number(end))
    }

    fn progress(&self) -> (u64, u64) {
        let all = match &self.extent {
            Extent::Whole => self.layout.stream.size(),
            Extent::Lines { range, .. } | Extent::Records { range, .. } | Extent::Part { range, .. } => {
                range.end.saturating_sub(range.start)
            }
        };
        (self.position.load(Ordering::Relaxed).min(all), all)
    }

    fn address(&self) -> Vec<u64> {
        let extent = match &self.extent {
            Extent::Lines { range, len } => [0, range.start, range.end, *len],
            Extent::Records { range, is_last } => [1, range.start, range.end, (*is_last).into()],
            Extent::Whole => [2, 0, 0, 0],
            Extent::Part { range, context } => [3, range.start, range.end, context.chars().count() as u64],
        };
        extent
            .into_iter()
            .chain(self.part_context().chars().map(u64::from))
            .chain(self.hash.into_iter().flat_map(|hash| [(hash.0 >> 64) as u64, hash.0 as u64]))
            .collect()
    }

    fn read(&self, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        if self.is_first {
            self.layout.notes.iter().for_each(|note| receiver.warn(Fault::note(note)));
        }
        let mut grid = Grid::default();
        self.each_piece(&mut |piece| self.layout.read_piece(piece, &mut grid, receiver).map(drop))?;
        if let (Extent::Whole, Some(typed)) = (&self.extent, &self.layout.typed) {
            typed.check_ending()?;
        }
        self.position.store(u64::MAX, Ordering::Relaxed);
        Ok(())
    }
}

impl FileChunk {
    fn part_context(&self) -> &str {
        if let Extent::Part { context, .. } = &self.extent { context } else { "" }
    }

    pub fn reading(&self) -> &Reading {
        &self.layout.reading
    }

    /// Gives its text to `take`, a piece at a time, and fails if the file has changed under it.
    pub fn each_piece(&self, take: &mut dyn FnMut(&Piece) -> Result<(), Stop>) -> Result<(), RunError> {
        let outcome = self.read_extent(take);
        // A hash vouches for the bytes even while the file grows.
        if self.hash.is_none() {
            self.layout.stream.verify()?;
        }
        outcome.map_err(|stop| self.layout.explain(stop))
    }

    fn read_extent(&self, take: &mut dyn FnMut(&Piece) -> Result<(), Stop>) -> Result<(), Stop> {
        let layout = &*self.layout;
        let failed = |error| layout.unreadable(&error);
        match &self.extent {
            Extent::Whole => {
                layout.each_piece(layout.records_from(layout.start, Some(self.position.clone()))?, take)?;
                if self.hash.is_some() && self.hash != Some(layout.stream.hash()?) {
                    return Err(failed(changed()).into());
                }
                Ok(())
            }
            Extent::Lines { range, len } => {
                let start = self.line_start(range.clone(), *len).map_err(failed)?;
                if start >= range.end {
                    return Ok(());
                }
                // A line that goes on beyond this is refused anyway.
                let far = (range.end + layout.reading.sizes.max_record as u64 + 1).min(*len);
                let end = self.line_start(range.end..far, *len).map_err(failed)?;
                layout.each_piece(layout.stream.section(start..end).map_err(failed)?, take)
            }
            Extent::Records { range, .. } | Extent::Part { range, .. } => {
                let is_last = matches!(self.extent, Extent::Records { is_last: true, .. });
                let mut buffer = Buffer::borrow();
                let bytes = buffer.first((range.end - range.start) as usize);
                layout
                    .stream
                    .section(range.clone())
                    .and_then(|mut part| part.read_exact(bytes))
                    .map_err(failed)?;
                if self.hash.is_some_and(|hash| hash != Fingerprint::of(&bytes)) {
                    return Err(failed(changed()).into());
                }
                let mut rest = &*bytes;
                let (is_divisible, least) =
                    (matches!(self.extent, Extent::Records { .. }), layout.reading.sizes.piece);
                loop {
                    let end = is_divisible.then(|| layout.framing.next_end(rest, 0, least)).flatten();
                    let (bytes, after) = rest.split_at(end.unwrap_or(rest.len()));
                    let piece =
                        Piece { bytes, is_last: is_last && after.is_empty(), context: self.part_context() };
                    take(&piece)?;
                    if after.is_empty() {
                        return Ok(());
                    }
                    rest = after;
                }
            }
        }
    }

    /// The first start of a line in the range, or else the range's end.
    fn line_start(&self, range: Range<u64>, len: u64) -> io::Result<u64> {
        const PROBE: usize = 4096;
        if range.start == self.layout.start {
            return Ok(range.start);
        }
        let mut probe = [0; PROBE + 1];
        let mut section = self.layout.stream.section(0..len)?;
        let bom = section.range.start;
        // Probes overlap by a byte, to see both halves of a CRLF.
        for at in (range.start - 1..range.end).step_by(PROBE) {
            let text = &mut probe[..(len - at).min(PROBE as u64 + 1) as usize];
            section.range.start = bom + at;
            section.read_exact(text)?;
            if let Some(end) = Framing::Lines.next_end(text, 0, 1) {
                return Ok(range.end.min(at + end as u64));
            }
        }
        Ok(range.end)
    }
}

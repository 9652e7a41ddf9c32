//! What holds for all pieces of one file, how a piece becomes rows, and the file's first flaw.

use std::io::Read;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use freshet_plan::format::{CsvOptions, ReadFormat};
use freshet_plan::records::RecordParser;
use freshet_plan::source::Receiver;
use freshet_plan::{Batch, Fault, Fingerprint, RunError};

use super::csv::{self, Table};
use super::flaw::{Stop, line_ends};
use super::framing::{self, Framing};
use super::grid::Grid;
use super::pieces::{Piece, Pieces, Rule};
use super::stream::{self, Stream};
use super::{Reading, delimited, json, quoted};
use crate::listing::unreadable;

pub struct Layout {
    pub reading: Arc<Reading>,
    pub stream: Stream,
    pub framing: Framing,
    /// Where the records start in the text.
    pub start: u64,
    header_lines: usize,
    pub header_warnings: Vec<Fault>,
    /// The columns of CSV.
    table: Table,
    /// For a format that a package supplies.
    parser: Option<Box<dyn RecordParser>>,
    /// Covers all but its bytes that a piece's rows depend on, within one source.
    pub context: Fingerprint,
    first_error: OnceLock<RunError>,
}

impl Layout {
    pub fn of(path: &Path, reading: Arc<Reading>) -> Result<Self, RunError> {
        let stream = Stream::of(path, reading.encoding)?;
        let framing = match &reading.format {
            ReadFormat::Csv(csv) if csv.quote => Framing::Quoted { delimiter: csv.delimiter },
            &ReadFormat::Quoted { delimiter, multiline: true, .. } => Framing::Quoted { delimiter },
            ReadFormat::Json => {
                let text = stream.text(0).map_err(|error| unreadable(path, &error))?;
                let is_array = framing::is_one_array(text, reading.sizes.max_record);
                if is_array { Framing::JsonElements } else { Framing::JsonValues }
            }
            _ => Framing::Lines,
        };
        let mut layout = Layout {
            reading: reading.clone(),
            stream,
            framing,
            start: 0,
            header_lines: 0,
            header_warnings: Vec::new(),
            table: Table::default(),
            parser: None,
            context: Fingerprint::default(),
            first_error: OnceLock::new(),
        };
        if let ReadFormat::Csv(csv) = &reading.format {
            layout.read_header(csv).map_err(|stop| layout.error(stop, layout.header_lines))?;
        }
        if let ReadFormat::Quoted { skips_header: true, .. } = reading.format {
            layout.skip_record().map_err(|stop| layout.error(stop, 0))?;
        }
        layout.context =
            Fingerprint::of(format!("{:?}", (layout.stream.recipe(), framing, &layout.table.names)));
        if let ReadFormat::Supplied(format) = &reading.format {
            let parser = layout.parser.insert(format.parser(path));
            layout.context = layout.context.then(parser.context());
        }
        Ok(layout)
    }

    /// Whether the file has no place at which it can be cut.
    pub fn is_one_piece(&self) -> bool {
        self.parser.as_ref().is_some_and(|parser| !parser.is_by_line())
    }

    fn read_header(&mut self, options: &CsvOptions) -> Result<(), Stop> {
        let mut pieces = self.pieces(std::io::BufReader::new(self.records()?), Rule::AtLeast(1));
        let mut names = Vec::new();
        while options.header
            && names.is_empty()
            && let Some(Piece { bytes, .. }) = pieces.next()?
        {
            let text = self.stream.decoding.text(bytes, &mut |fault| self.header_warnings.push(fault))?;
            names = csv::header(&text, options)?;
            self.start += bytes.len() as u64;
            self.header_lines += line_ends(bytes);
        }
        let names = match &options.columns {
            Some(columns) => columns.clone(),
            None => csv::distinct_names(names, &mut self.header_warnings),
        };
        self.table = Table::new(names, options);
        Ok(())
    }

    fn skip_record(&mut self) -> Result<(), Stop> {
        let mut pieces = self.pieces(std::io::BufReader::new(self.records()?), Rule::AtLeast(1));
        if let Some(Piece { bytes, .. }) = pieces.next()? {
            (self.start, self.header_lines) = (bytes.len() as u64, line_ends(bytes));
        }
        Ok(())
    }

    /// The text after the header.
    pub fn records(&self) -> Result<Box<dyn Read>, RunError> {
        self.stream.text(self.start).map_err(|error| self.unreadable(&error))
    }

    pub fn unreadable(&self, error: &std::io::Error) -> RunError {
        unreadable(&self.stream.path, error)
    }

    pub fn pieces<R: Read>(&self, input: R, rule: Rule) -> Pieces<R> {
        Pieces::new(input, self.framing, rule, self.reading.sizes.max_record)
    }

    /// Gives the rows of whole records, a piece at a time.
    pub fn read_all(
        &self,
        mut input: impl Read,
        receiver: &mut dyn Receiver,
        mut after_piece: impl FnMut(&[u8]),
    ) -> Result<(), Stop> {
        let mut grid = Grid::default();
        if self.is_one_piece() {
            let mut bytes = Vec::new();
            input.read_to_end(&mut bytes).map_err(|error| super::flaw::Flaw::unreadable(&bytes, &error))?;
            return self.read_piece(&Piece { bytes: &bytes, is_last: true }, &mut grid, receiver);
        }
        let mut pieces = self.pieces(input, Rule::AtLeast(self.reading.sizes.piece));
        while let Some(piece) = pieces.next()? {
            self.read_piece(&piece, &mut grid, receiver)?;
            after_piece(piece.bytes);
        }
        Ok(())
    }

    pub fn read_piece(
        &self,
        piece: &Piece,
        grid: &mut Grid,
        receiver: &mut dyn Receiver,
    ) -> Result<(), Stop> {
        let Reading { format, paths, .. } = &*self.reading;
        if let ReadFormat::Delimited { delimiter, width } = *format {
            return Ok(delimited::read(piece.bytes, delimiter, width, paths, grid, receiver)?);
        }
        if let ReadFormat::TabsOrCommas { width } = *format {
            let (text, delimiter) = delimited::with_one_delimiter(piece.bytes);
            return Ok(delimited::read(&text, delimiter, Some(width), paths, grid, receiver)?);
        }
        if let ReadFormat::Quoted { delimiter, multiline, .. } = *format {
            return quoted::read(piece.bytes, delimiter, multiline, paths.len(), receiver);
        }
        let text = self.stream.decoding.text(piece.bytes, &mut |fault| receiver.warn(fault))?;
        if let Some(parser) = &self.parser {
            return super::supplied::read(&text, &**parser, receiver);
        }
        match (format, self.framing) {
            (ReadFormat::Csv(options), _) => self.table.read(&text, options, paths, grid, receiver),
            (ReadFormat::JsonLines, _) => json::read_lines(&text, &self.reading, receiver),
            (_, Framing::JsonValues) => json::read_values(&text, &self.reading, receiver),
            (_, Framing::JsonElements) => json::read_elements(&text, piece.is_last, &self.reading, receiver),
            _ => Ok(delimited::read_lines(&text, paths.len(), grid, receiver)?),
        }
    }

    /// The error for a chunk that stopped. For a flaw, the file is read again from its start: that counts the
    /// lines, and gives the same error whichever chunk of whichever cut failed first.
    pub fn explain(&self, stop: Stop) -> RunError {
        if let Stop::Run(error) = stop {
            return error;
        }
        let find = || {
            let mut lines = self.header_lines;
            let count = |piece: &[u8]| lines += line_ends(piece);
            match self.records().map_err(Stop::Run).and_then(|text| self.read_all(text, &mut Discard, count))
            {
                Ok(()) => self.unreadable(&stream::changed()),
                Err(stop) => self.error(stop, lines),
            }
        };
        self.first_error.get_or_init(find).clone()
    }

    fn error(&self, stop: Stop, lines_before: usize) -> RunError {
        match stop {
            Stop::Flaw(flaw) => flaw.in_file(&self.stream.path, lines_before),
            Stop::Run(error) => error,
        }
    }
}

struct Discard;

impl Receiver for Discard {
    fn rows(&mut self, _: Batch) -> Result<(), RunError> {
        Ok(())
    }

    fn warn(&mut self, _: Fault) {}
}

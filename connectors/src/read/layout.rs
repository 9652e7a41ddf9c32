//! What holds for all pieces of one file, how a piece becomes rows, and the file's first flaw.

use std::io::{BufReader, Read};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use freshet_plan::format::{CsvOptions, ReadFormat};
use freshet_plan::limits::size_text;
use freshet_plan::records::{Part, RecordParser};
use freshet_plan::source::{Receiver, Reject};
use freshet_plan::{Batch, Fault, Fingerprint, RunError};

use super::csv::{self, Heading, Table};
use super::flaw::{Flaw, Flaws, Stop, line_ends};
use super::framing::{self, Framing};
use super::grid::Grid;
use super::pieces::{Piece, Pieces, Rule};
use super::stream::{self, Stream};
use super::{Reading, delimited, json, mend, names, quoted, supplied};
use crate::listing::unreadable;

/// JSON that must be mended is held in memory, up to so many times the longest record.
const MOST_MENDED_RECORDS: usize = 16;

pub struct Layout {
    pub reading: Arc<Reading>,
    pub stream: Arc<Stream>,
    pub framing: Framing,
    /// Where the records start in the text.
    pub start: u64,
    /// Above the header.
    pub skipped_lines: usize,
    header_lines: usize,
    pub header_warnings: Vec<Fault>,
    /// The columns of CSV.
    pub table: Option<Table>,
    /// For a format that a package supplies.
    parser: Option<Box<dyn RecordParser>>,
    /// Whether it is JSON with broken records to be rejected. A scan cannot tell where those end.
    must_be_mended: bool,
    context: OnceLock<Result<Fingerprint, RunError>>,
    first_error: OnceLock<RunError>,
}

impl Layout {
    pub fn of(path: &Path, reading: Arc<Reading>) -> Result<Self, RunError> {
        let stream = Arc::new(Stream::of(path, reading.encoding)?);
        let framing = match &reading.format {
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
            skipped_lines: 0,
            header_lines: 0,
            header_warnings: Vec::new(),
            table: None,
            parser: None,
            must_be_mended: false,
            context: OnceLock::new(),
            first_error: OnceLock::new(),
        };
        match &reading.format {
            ReadFormat::Csv(csv) => {
                layout.read_header(csv).map_err(|stop| layout.error(stop, layout.header_lines))?
            }
            ReadFormat::Quoted { skips_header: true, .. } => {
                layout.skip_record().map_err(|stop| layout.error(stop, 0))?
            }
            ReadFormat::Supplied(format) => layout.parser = Some(format.parser(path)),
            ReadFormat::Json if reading.is_lenient => {
                layout.must_be_mended = layout.read_all(layout.records()?, &mut Discard, |_, _| {}).is_err();
            }
            _ => {}
        }
        Ok(layout)
    }

    /// Covers all but its bytes that a piece's rows depend on, within one source.
    pub fn context(&self) -> Result<Fingerprint, RunError> {
        let find = || {
            let table = self.table.as_ref().map(|table| {
                let causes = Vec::from_iter(self.header_warnings.iter().map(Fault::cause));
                Ok(Fingerprint::of(table.recipe()?).then_bytes(causes.concat()))
            });
            let parser = self.parser.as_ref().map(|parser| parser.context());
            let more = [table.transpose()?, parser, self.reading.flags()];
            Ok(more.into_iter().flatten().fold(self.plain_context(), Fingerprint::then))
        };
        self.context.get_or_init(find).clone()
    }

    /// The context that the first release gave CSV, unless that release would have cut or named the fields otherwise.
    pub fn former_context(&self) -> Option<Fingerprint> {
        let (Table { dialect, heading, .. }, ReadFormat::Csv(options)) =
            (self.table.as_ref()?, &self.reading.format)
        else {
            return None;
        };
        let is_plain = dialect.syntax.delimiter == options.delimiter
            && !(dialect.syntax.is_padded || dialect.is_all_quoted)
            && heading.named == heading.names.len();
        (is_plain && self.reading.flags().is_none()).then(|| self.plain_context())
    }

    fn plain_context(&self) -> Fingerprint {
        let names = self.table.as_ref().map_or(&[][..], |table| &table.heading.names);
        Fingerprint::of(format!("{:?}", (self.stream.recipe(), self.framing, names)))
    }

    /// Whether the file has no place at which it can be cut.
    pub fn is_one_piece(&self) -> bool {
        self.must_be_mended || self.parser.as_ref().is_some_and(|parser| !parser.is_by_line())
    }

    /// For a plain UTF-8 file that only its format can cut: the parts, each with the hash of its bytes.
    pub fn parts(&self) -> Result<Option<Vec<(Part, Fingerprint)>>, RunError> {
        let parser =
            self.parser.as_ref().filter(|it| !it.is_by_line() && self.stream.seekable_len().is_some());
        let Some(parser) = parser else { return Ok(None) };
        let bytes = self.whole(self.records()?).map_err(|flaw| self.error(flaw.into(), 0))?;
        let hashed = |part: Part| {
            let hash = Fingerprint::of(&bytes[part.range.clone()]);
            (part, hash)
        };
        Ok(simdutf8::basic::from_utf8(&bytes)
            .ok()
            .map(|text| parser.parts(text).into_iter().map(hashed).collect()))
    }

    fn read_header(&mut self, options: &CsvOptions) -> Result<(), Stop> {
        let expected = self.reading.expected_names();
        let folded = expected.iter().map(|name| names::folded(name)).collect();
        let found = csv::detect(&self.stream, options, &folded).map_err(|error| self.unreadable(&error))?;
        let syntax = found.dialect.syntax;
        (self.start, self.skipped_lines, self.header_lines) = (found.start, found.lines, found.lines);
        self.header_warnings = found.faults;
        self.framing = match syntax.quote {
            true if syntax.is_padded || self.reading.is_lenient => Framing::Careful(syntax),
            true => Framing::Quoted { delimiter: syntax.delimiter },
            false => Framing::Lines,
        };
        let mut pieces = self.pieces(BufReader::new(self.records()?), Rule::AtLeast(1));
        let mut cells = Vec::new();
        while options.header
            && cells.is_empty()
            && let Some(Piece { bytes, .. }) = pieces.next()?
        {
            let text = self.stream.decoding.text(bytes, &mut |fault| self.header_warnings.push(fault))?;
            cells = csv::header(&text, syntax)?;
            self.start += bytes.len() as u64;
            self.header_lines += line_ends(bytes);
        }
        let mut dialect = found.dialect;
        let (names, named) = match &options.columns {
            Some(columns) => {
                let unnamed = cells.iter().skip(columns.len()).rev().take_while(|(name, _)| name.is_empty());
                dialect.spare += unnamed.count();
                (columns.clone(), columns.len())
            }
            None => names::of_header(cells, &expected, &mut self.header_warnings),
        };
        let heading = Heading { names, named, stream: self.stream.clone(), start: self.start };
        self.table =
            Some(Table::new(heading, dialect, options, &self.reading).map_err(|it| self.unreadable(&it))?);
        Ok(())
    }

    fn skip_record(&mut self) -> Result<(), Stop> {
        let mut pieces = self.pieces(BufReader::new(self.records()?), Rule::AtLeast(1));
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

    /// Gives the rows of whole records, a piece at a time. `after_piece` gets its bytes and its rejects.
    pub fn read_all(
        &self,
        input: impl Read,
        receiver: &mut dyn Receiver,
        mut after_piece: impl FnMut(&[u8], Vec<Reject>),
    ) -> Result<(), Stop> {
        let mut read = {
            let mut grid = Grid::default();
            move |piece: Piece| {
                self.read_piece(&piece, &mut grid, receiver).map(|it| after_piece(piece.bytes, it))
            }
        };
        if self.is_one_piece() {
            return read(Piece { bytes: &self.whole(input)?, is_last: true, context: "" });
        }
        let mut pieces = self.pieces(input, Rule::AtLeast(self.reading.sizes.piece));
        while let Some(piece) = pieces.next()? {
            read(piece)?;
        }
        Ok(())
    }

    fn whole(&self, input: impl Read) -> Result<Vec<u8>, Flaw> {
        let most = if self.must_be_mended {
            MOST_MENDED_RECORDS * self.reading.sizes.max_record
        } else {
            usize::MAX - 1
        };
        let mut bytes = Vec::new();
        input
            .take(most as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| Flaw::unreadable(&bytes, &error))?;
        if bytes.len() > most {
            let limit = size_text(most);
            let cause = format!(
                "broken JSON is mended only in a file of up to {limit}; if it has a record a line, read it as `jsonl`"
            );
            return Err(Flaw::after(&[], cause));
        }
        Ok(bytes)
    }

    /// Gives the rows, and returns those that it rejects.
    pub fn read_piece(
        &self,
        piece: &Piece,
        grid: &mut Grid,
        receiver: &mut dyn Receiver,
    ) -> Result<Vec<Reject>, Stop> {
        let mut flaws = Flaws::new(self.reading.is_lenient);
        self.parse(piece, grid, &mut flaws, receiver)?;
        if !flaws.rejects.is_empty() {
            receiver.warn(Fault::new(Fault::REJECTED).times(flaws.rejects.len()));
        }
        Ok(flaws.rejects)
    }

    fn parse(
        &self,
        piece: &Piece,
        grid: &mut Grid,
        flaws: &mut Flaws,
        receiver: &mut dyn Receiver,
    ) -> Result<(), Stop> {
        let reading @ Reading { format, paths, .. } = &*self.reading;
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
        match (format, self.framing) {
            _ if let Some(parser) = &self.parser => {
                supplied::read(&text, piece.context, &**parser, flaws, receiver)
            }
            _ if let Some(table) = &self.table => table.read(&text, paths, grid, flaws, receiver),
            _ if self.must_be_mended => mend::read(&text, self.framing, reading, flaws, receiver),
            (ReadFormat::JsonLines, _) => json::read_lines(&text, reading, flaws, receiver),
            (_, Framing::JsonValues) => json::read_values(&text, reading, receiver),
            (_, Framing::JsonElements) => json::read_elements(&text, piece.is_last, reading, receiver),
            _ => Ok(delimited::read_lines(&text, paths.len(), grid, receiver)?),
        }
    }

    /// Reads the file from its start, which counts the lines, and gives the same whatever its cut was.
    pub fn rejects(&self) -> Result<Vec<Reject>, RunError> {
        let (mut lines, mut all, file) =
            (self.header_lines, Vec::new(), self.stream.path.display().to_string());
        let add = |piece: &[u8], rejects: Vec<Reject>| {
            all.extend(rejects.into_iter().map(|it| Reject {
                file: file.clone(),
                line: lines + it.line,
                ..it
            }));
            lines += line_ends(piece);
        };
        self.read_all(self.records()?, &mut Discard, add).map_err(|stop| self.error(stop, lines))?;
        Ok(all)
    }

    /// The error for a chunk that stopped. For a flaw, it is that of the file's first.
    pub fn explain(&self, stop: Stop) -> RunError {
        if let Stop::Run(error) = stop {
            return error;
        }
        let find = || self.rejects().err().unwrap_or_else(|| self.unreadable(&stream::changed()));
        self.first_error.get_or_init(find).clone()
    }

    fn error(&self, stop: Stop, lines_before: usize) -> RunError {
        match stop {
            Stop::Flaw(flaw) => flaw.in_file(&self.stream.path, lines_before),
            Stop::Run(error) => error,
        }
    }
}

pub struct Discard;

impl Receiver for Discard {
    fn rows(&mut self, _: Batch) -> Result<(), RunError> {
        Ok(())
    }

    fn warn(&mut self, _: Fault) {}
}

//! What holds for all pieces of one file, how a piece becomes rows, and the file's first flaw.

use std::io::{BufReader, Read};
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use freshet_plan::format::{CsvOptions, ReadFormat};
use freshet_plan::limits::size_text;
use freshet_plan::records::{Part, RecordParser};
use freshet_plan::source::{Receiver, Reject};
use freshet_plan::{Batch, Fault, Fingerprint, RunError, Text};

use super::chunk::LastCut;
use super::columns::terms::Terms;
use super::csv::typed::Typed;
use super::csv::{self, Cell, Table};
use super::flaw::{Flaw, Flaws, Stop, line_ends};
use super::framing::{self, Framing};
use super::grid::Grid;
use super::pieces::{Piece, Pieces, Rule};
use super::stream::{self, Stream};
use super::workbook::Sheet;
use super::{Reading, decode, delimited, json, mend, names, quoted, supplied};
use crate::listing::unreadable;

/// JSON that must be mended is held in memory, up to so many times the longest record.
const MOST_MENDED_RECORDS: usize = 16;

/// A file that has been opened, as the text that its format reads.
#[derive(Clone)]
pub struct Opened {
    pub stream: Arc<Stream>,
    /// If the text was made from a workbook.
    pub sheet: Option<Arc<Sheet>>,
    cuts: Arc<LastCut>,
}

impl Opened {
    pub fn of(path: &Path, reading: &Reading) -> Result<Opened, RunError> {
        let (stream, sheet) = match &reading.format {
            ReadFormat::Workbook { sheet, options } => {
                let (stream, sheet) = Sheet::open(path, sheet.as_deref(), options, reading.sizes)?;
                (stream, Some(Arc::new(sheet)))
            }
            ReadFormat::Delimited { .. } | ReadFormat::TabsOrCommas { .. } => {
                (Stream::of(path, reading.encoding)?.transcoding(), None)
            }
            _ => (Stream::of(path, reading.encoding)?, None),
        };
        Ok(Opened { stream: Arc::new(stream), sheet, cuts: Arc::default() })
    }
}

/// A row of CSV with its place in the file.
pub struct Row<'a> {
    pub cells: Vec<Cell<'a>>,
    pub line: usize,
    pub start: u64,
    /// Whether a line that is no record stands between it and the row above.
    pub follows_gap: bool,
    pub has_line_end: bool,
}

pub struct Layout {
    pub reading: Arc<Reading>,
    pub stream: Arc<Stream>,
    pub cuts: Arc<LastCut>,
    pub framing: Framing,
    /// Where the records start in the text.
    pub start: u64,
    /// Where they end, if something else follows them.
    pub end: Option<u64>,
    /// Above the header.
    pub skipped_lines: usize,
    pub header_lines: usize,
    /// What was left out of the file.
    pub notes: Vec<String>,
    /// The header of CSV, and its columns once they have their types.
    pub table: Option<Table>,
    pub typed: Option<Typed>,
    /// For a format that a package supplies.
    parser: Option<Box<dyn RecordParser>>,
    /// Whether it is JSON with broken records to be rejected. A scan cannot tell where those end.
    must_be_mended: bool,
    context: OnceLock<Fingerprint>,
    first_error: OnceLock<RunError>,
}

impl Layout {
    /// Without terms, it can tell of the rows of CSV but not make records of them.
    pub fn of(opened: &Opened, reading: Arc<Reading>, terms: Option<&Terms>) -> Result<Self, RunError> {
        let (stream, path) = (opened.stream.clone(), &opened.stream.path);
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
            cuts: opened.cuts.clone(),
            framing,
            start: 0,
            end: terms.and_then(|terms| terms.end),
            skipped_lines: 0,
            header_lines: 0,
            notes: terms.map(|terms| terms.notes.clone()).unwrap_or_default(),
            table: None,
            typed: None,
            parser: None,
            must_be_mended: false,
            context: OnceLock::new(),
            first_error: OnceLock::new(),
        };
        match &reading.format {
            ReadFormat::Csv(options) | ReadFormat::Workbook { options, .. } => {
                let header = layout.read_header(options, opened.sheet.as_deref());
                let table = header.map_err(|stop| layout.error(stop, layout.header_lines))?;
                layout.typed = terms.map(|terms| Typed::new(&table, terms, &reading));
                layout.table = Some(table);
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
    pub fn context(&self) -> Fingerprint {
        let find = || {
            let table = self.table.as_ref().map(|table| (&table.names, &table.dialect));
            let own = Fingerprint::of(format!("{:?}", (self.stream.recipe(), self.framing, table)));
            let more =
                [self.typed.as_ref().map(|it| it.fingerprint), self.parser.as_ref().map(|it| it.context())];
            more.into_iter().flatten().fold(own.then(self.reading.manner()), Fingerprint::then)
        };
        *self.context.get_or_init(find)
    }

    /// Where the records end, if any part of the text can be read without what comes before.
    pub fn seekable_end(&self) -> Option<u64> {
        self.stream.seekable_len().map(|len| len.min(self.end.unwrap_or(len)))
    }

    /// Whether the file has no place at which it can be cut.
    pub fn is_one_piece(&self) -> bool {
        self.must_be_mended || self.parser.as_ref().is_some_and(|parser| !parser.is_by_line())
    }

    /// For a plain UTF-8 file that only its format can cut: the parts, each with the hash of its bytes.
    pub fn parts(&self) -> Result<Option<Vec<(Part, Fingerprint)>>, RunError> {
        let parser = self.parser.as_ref().filter(|it| {
            !it.is_by_line()
                && self.stream.seekable_len().is_some()
                && self.stream.encoding == encoding_rs::UTF_8
        });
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

    fn read_header(&mut self, options: &CsvOptions, sheet: Option<&Sheet>) -> Result<Table, Stop> {
        let expected = self.reading.expected_names();
        let folded = expected.iter().map(|name| names::folded(name)).collect();
        let found = csv::detect(&self.stream, options, &folded).map_err(|error| self.unreadable(&error))?;
        if let Some((lines, cause)) = found.doubt {
            return Err(Flaw::after(&[], cause).in_file(&self.stream.path, lines).into());
        }
        let syntax = found.dialect.syntax;
        (self.start, self.skipped_lines, self.header_lines) = (found.start, found.lines, found.lines);
        if found.has_title {
            let lines = if found.lines == 1 {
                "line 1 was".to_owned()
            } else {
                format!("lines 1 to {} were", found.lines)
            };
            self.notes.push(format!(
                "{lines} skipped as a title above the header; {} overrides this",
                options.words("skip", "0")
            ));
        }
        self.notes.extend(sheet.and_then(|sheet| sheet.note.clone()));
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
            cells = csv::header(&decode::text(bytes, self.stream.encoding)?, syntax)?;
            self.start += bytes.len() as u64;
            self.header_lines += line_ends(bytes);
        }
        let mut dialect = found.dialect;
        if let Some(sheet) = sheet {
            sheet.name_columns(&mut cells);
            (dialect.is_sheet, dialect.may_be_all_quoted) = (true, true);
        }
        let written = Vec::from_iter(cells.iter().map(|(name, _)| name.clone()));
        let (names, named): (Vec<Text>, _) = match &options.columns {
            Some(columns) => {
                dialect.spare +=
                    written.iter().skip(columns.len()).rev().take_while(|name| name.is_empty()).count();
                (columns.clone(), columns.len())
            }
            None => {
                let above = self.skipped_lines;
                names::of_header(cells, &expected)
                    .map_err(|cause| Flaw::after(&[], cause).in_file(&self.stream.path, above))?
            }
        };
        let header = if options.header { written } else { names.clone() };
        Ok(Table::new(names, named, &header, dialect, options))
    }

    fn skip_record(&mut self) -> Result<(), Stop> {
        let mut pieces = self.pieces(BufReader::new(self.records()?), Rule::AtLeast(1));
        if let Some(Piece { bytes, .. }) = pieces.next()? {
            (self.start, self.header_lines) = (bytes.len() as u64, line_ends(bytes));
        }
        Ok(())
    }

    /// The text of the records.
    pub fn records(&self) -> Result<Box<dyn Read>, RunError> {
        self.records_from(self.start, None)
    }

    /// The same from `start` on, with `position` told how far the file's own bytes have been read.
    pub fn records_from(
        &self,
        start: u64,
        position: Option<Arc<AtomicU64>>,
    ) -> Result<Box<dyn Read>, RunError> {
        let text = self.stream.watched_text(start, position).map_err(|error| self.unreadable(&error))?;
        Ok(Box::new(text.take(self.end.unwrap_or(u64::MAX).saturating_sub(start))))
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
        let mut grid = Grid::default();
        self.each_piece(input, &mut |piece| {
            self.read_piece(piece, &mut grid, receiver).map(|it| after_piece(piece.bytes, it))
        })
    }

    /// Gives a text of whole records to `take`, a piece at a time.
    pub fn each_piece(
        &self,
        input: impl Read,
        take: &mut dyn FnMut(&Piece) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        if self.is_one_piece() {
            return take(&Piece { bytes: &self.whole(input)?, is_last: true, context: "" });
        }
        let mut pieces = self.pieces(input, Rule::AtLeast(self.reading.sizes.piece));
        while let Some(piece) = pieces.next()? {
            take(&piece)?;
        }
        Ok(())
    }

    /// Gives `take` every row of CSV that may be a record, in order.
    pub fn each_row(
        &self,
        table: &Table,
        take: &mut dyn FnMut(&Row) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let (mut grid, mut start, mut lines, mut last_line) =
            (Grid::default(), self.start, self.header_lines, None);
        let outcome = self.each_piece(self.records()?, &mut |piece| {
            let text = decode::text(piece.bytes, self.stream.encoding)?;
            // In any other encoding than UTF-8, a character is one byte of the file.
            let length = |part: &str| if text.len() == piece.bytes.len() { part.len() } else { part.chars().count() } as u64;
            let mut done = 0;
            table.split(&text, &mut grid);
            for &row in &grid.rows {
                let place = grid.line(row);
                (start, lines) = (start + length(&text[done..place.start]), lines + line_ends(text[done..place.start].as_bytes()));
                let follows_gap = last_line.is_some_and(|last| last + 1 < lines);
                let (cells, has_line_end) = (table.cells(&text, &grid, row).collect(), place.end < text.len());
                take(&Row { cells, line: lines + 1, start, follows_gap, has_line_end })?;
                (done, last_line) = (place.start, Some(lines + line_ends(text[place].as_bytes())));
            }
            (start, lines) = (start + length(&text[done..]), lines + line_ends(text[done..].as_bytes()));
            Ok(())
        });
        outcome.map_err(|stop| self.error(stop, lines))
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
        let text = decode::text(piece.bytes, self.stream.encoding)?;
        match (format, self.framing) {
            _ if let Some(parser) = &self.parser => {
                supplied::read(&text, piece.context, &**parser, flaws, receiver)
            }
            _ if let Some(table) = &self.table => match &self.typed {
                Some(typed) => typed.read(table, &text, reading, grid, flaws, receiver),
                None => {
                    Ok(table.split(&text, grid).bad.into_iter().try_for_each(|bad| flaws.add(&text, bad))?)
                }
            },
            (&ReadFormat::Quoted { delimiter, multiline, .. }, _) => {
                quoted::read(&text, delimiter, multiline, paths.len(), flaws, receiver)
            }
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

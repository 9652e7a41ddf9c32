//! Finds what each file of CSV says of its own columns, from its first rows or from all of them.

use std::collections::VecDeque;

use freshet_plan::source::{InputFile, Inquiry};
use freshet_plan::{RunError, Text};

use super::ending;
use super::file::TableFile;
use super::findings::TableFindings;
use super::table::CsvTable;
use crate::columns::agreement::{Offer, Offered};
use crate::columns::marks::Marks;
use crate::format::on_threads;
use crate::request::ReadRequest;
use crate::text::chunk::TextChunk;
use crate::text::decode;
use crate::text::flaw::Halt;
use crate::text::framing::Framing;
use crate::text::grid::Grid;
use crate::text::pieces::{Border, Pieces};
use crate::text::sweep::{self, Swept};

/// A guess looks at the rows of so many files.
const GLANCED_FILES: usize = 8;

/// Opens a file without terms, given where its rows end.
pub type Open<'a> = &'a (dyn Fn(&InputFile, Option<u64>) -> Result<TableFile, RunError> + Sync);

fn offer(table: &CsvTable, findings: &TableFindings, end: Option<(u64, Option<String>)>) -> Offer {
    let column = |(field, name): (usize, &Text)| {
        let marks = findings.marks(table, field);
        (field < table.named || marks != Marks::NONE).then(|| Offered {
            name: name.to_string(),
            field,
            marks,
            ty: None,
        })
    };
    Offer {
        columns: table.names.iter().enumerate().filter_map(column).collect(),
        end,
        is_all_quoted: findings.is_all_quoted(table),
        is_comma_separated: table.dialect.syntax.delimiter == b',' && !table.dialect.is_sheet,
    }
}

/// Offers from the first rows of the first files. None if the files show anything that only all their rows can settle.
pub fn glance(
    files: &[InputFile],
    open: Open,
    inquiry: &dyn Inquiry,
) -> Result<Option<Vec<Offer>>, RunError> {
    let glance = |&(number, file): &(usize, &InputFile)| {
        let TableFile { text, table, .. } = open(file, None)?;
        let (piece, encoding) = (text.request.sizes.piece, text.stream.encoding);
        let (mut first, mut last) = (TableFindings::default(), TableFindings::default());
        if number < GLANCED_FILES || table.dialect.may_be_all_quoted {
            let mut pieces = text.pieces(text.records()?, Border::AtLeast(piece));
            let Ok(Some(start)) = pieces.next() else { return Ok(None) };
            let Ok(start) = decode::text(start.bytes, encoding) else { return Ok(None) };
            first.add(&table, &start, &mut Grid::default());
        }
        if let Some(len) = text.seekable_end() {
            let from = len.saturating_sub(piece as u64 / 4).max(text.start);
            let end = text.stream.head(from, piece).map_err(|error| text.unreadable(&error))?.bytes;
            let lines = if from == text.start { Some(0) } else { Framing::Lines.next_end(&end, 0, 1) };
            let Some(Ok(end)) = lines.map(|start| decode::text(&end[start..], encoding)) else {
                return Ok(None);
            };
            last.add(&table, &end, &mut Grid::default());
            if last.tail.is_odd() || !(last.tail.is_enough() || from == text.start) {
                return Ok(None);
            }
        }
        let is_plain =
            !first.has_suspect() && !first.is_all_quoted(&table) && table.named == table.names.len();
        Ok(is_plain.then(|| offer(&table, &first, None)))
    };
    Ok(on_threads(inquiry, &Vec::from_iter(files.iter().enumerate()), glance)?.into_iter().collect())
}

/// Offers from all rows.
pub fn survey(
    request: &ReadRequest,
    files: &[InputFile],
    open: Open,
    inquiry: &dyn Inquiry,
) -> Result<Vec<Offer>, RunError> {
    let conclude = |&((file, opened), all): &((&&InputFile, &TableFile), &Swept<TableFindings>)| {
        let Some((end, note)) = all.finding.needs_care().then(|| ending::find(opened)).transpose()?.flatten()
        else {
            let finding = offer(&opened.table, &all.finding, opened.text.end.map(|end| (end, None)));
            return Ok(Swept { finding, notes: all.notes.clone() });
        };
        let records = findings(&[open(file, Some(end))?], inquiry)?.remove(0);
        let finding = offer(&opened.table, &records.finding, Some((end, Some(note))));
        Ok(Swept { finding, notes: [&all.notes[..], &records.notes].concat() })
    };
    sweep::by_file(request, files, inquiry, |files| {
        let opened = on_threads(inquiry, files, |file| {
            let whole = open(file, None)?;
            footer_start(&whole)?.map_or(Ok(whole), |end| open(file, Some(end)))
        })?;
        let swept = findings(&opened, inquiry)?;
        on_threads(inquiry, &Vec::from_iter(files.iter().zip(&opened).zip(&swept)), conclude)
    })
}

fn findings(files: &[TableFile], inquiry: &dyn Inquiry) -> Result<Vec<Swept<TableFindings>>, RunError> {
    sweep::sweep(&Vec::from_iter(files.iter().map(|it| it.text.clone())), inquiry, |at, chunk: &TextChunk| {
        let (mut findings, mut grid, file) = (TableFindings::default(), Grid::default(), &files[at]);
        chunk.each_piece(&mut |piece| {
            findings.add(&file.table, &decode::text(piece.bytes, file.text.stream.encoding)?, &mut grid);
            Ok(())
        })?;
        Ok(findings)
    })
}

/// Where the last lines start that `footer` names. Lines with nothing but separators are not counted.
fn footer_start(TableFile { text, table, .. }: &TableFile) -> Result<Option<u64>, RunError> {
    let Some(wanted) = table.options.footer.filter(|lines| *lines > 0) else { return Ok(None) };
    let sizes = text.request.sizes;
    let mut lines =
        Pieces::new(text.records()?, Framing::Lines, Border::AtLeast(sizes.piece), sizes.max_record);
    let (mut starts, mut start) = (VecDeque::new(), text.start);
    while let Some(piece) = lines.next().map_err(|flaw| text.explain(Halt::Flaw(flaw)))? {
        for line in piece.bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            if line.iter().any(|byte| !byte.is_ascii_whitespace() && *byte != table.dialect.syntax.delimiter)
            {
                starts.push_back(start);
                starts.drain(..starts.len().saturating_sub(wanted));
            }
            start += line.len() as u64;
        }
    }
    Ok(starts.pop_front())
}

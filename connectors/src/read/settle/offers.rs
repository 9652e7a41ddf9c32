//! What each file says of its own columns.

use std::collections::VecDeque;
use std::sync::Arc;

use freshet_plan::source::InputFile;
use freshet_plan::types::FieldType;
use freshet_plan::{RunError, Text};
use serde::{Deserialize, Serialize};

use super::Settling;
use crate::read::chunk::FileChunk;
use crate::read::columns::marks::Marks;
use crate::read::csv::findings::Findings;
use crate::read::csv::{Table, ending};
use crate::read::decode;
use crate::read::flaw::Stop;
use crate::read::framing::Framing;
use crate::read::grid::Grid;
use crate::read::layout::Layout;
use crate::read::parquet::ParquetFile;
use crate::read::pieces::{Pieces, Rule};
use crate::read::sweep::{self, Swept};

/// A guess looks at the rows of so many files.
const GLANCED_FILES: usize = 8;

#[derive(Default, Serialize, Deserialize)]
pub struct Offer {
    pub columns: Vec<Offered>,
    /// Where the records end, and a note on what follows them.
    pub end: Option<(u64, Option<String>)>,
    pub is_all_quoted: bool,
    pub is_comma_separated: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Offered {
    pub name: String,
    pub field: usize,
    pub marks: Marks,
    /// In a format that has types. Such offers are never saved.
    #[serde(skip)]
    pub ty: Option<FieldType>,
}

impl Offer {
    fn of(table: &Table, findings: &Findings) -> Offer {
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
            end: None,
            is_all_quoted: findings.is_all_quoted(table),
            is_comma_separated: table.dialect.syntax.delimiter == b',' && !table.dialect.is_sheet,
        }
    }
}

pub fn table_of(layout: &Layout) -> &Table {
    layout.table.as_ref().expect("CSV and workbooks have a table")
}

impl Settling<'_> {
    pub(super) fn layout(&self, file: &InputFile, end: Option<u64>) -> Result<Arc<Layout>, RunError> {
        let mut layout = Layout::of(&self.open_files.open(file, self.reading)?, self.reading.clone(), None)?;
        layout.end = end;
        Ok(Arc::new(layout))
    }

    /// Offers from the first rows of the first files. None if the files show anything that only all their rows can settle.
    pub(super) fn glance_at_tables(&self, files: &[InputFile]) -> Result<Option<Vec<Offer>>, RunError> {
        if self.reading.table().is_some_and(|options| options.footer.is_some_and(|rows| rows > 0)) {
            return Ok(None);
        }
        let glance = |&(number, file): &(usize, &InputFile)| {
            let layout = self.layout(file, None)?;
            let (table, piece) = (table_of(&layout), self.reading.sizes.piece);
            let (mut first, mut last) = (Findings::default(), Findings::default());
            if number < GLANCED_FILES || table.dialect.may_be_all_quoted {
                let Ok(Some(start)) = layout
                    .pieces(layout.records()?, Rule::AtLeast(piece))
                    .next()
                    .map(|it| it.map(|piece| piece.bytes.to_vec()))
                else {
                    return Ok(None);
                };
                let Ok(text) = decode::text(&start, layout.stream.encoding) else { return Ok(None) };
                first.add(table, &text, &mut Grid::default());
            }
            if let Some(len) = layout.seekable_end() {
                let from = len.saturating_sub(piece as u64 / 4).max(layout.start);
                let end = layout.stream.head(from, piece).map_err(|error| layout.unreadable(&error))?.bytes;
                let lines = if from == layout.start { Some(0) } else { Framing::Lines.next_end(&end, 0, 1) };
                let Some(Ok(text)) = lines.map(|start| decode::text(&end[start..], layout.stream.encoding))
                else {
                    return Ok(None);
                };
                last.add(table, &text, &mut Grid::default());
                if last.tail.is_odd() || !(last.tail.is_enough() || from == layout.start) {
                    return Ok(None);
                }
            }
            let is_plain =
                !first.has_suspect() && !first.is_all_quoted(table) && table.named == table.names.len();
            Ok(is_plain.then(|| Offer::of(table, &first)))
        };
        Ok(sweep::map(self.inquiry, &Vec::from_iter(files.iter().enumerate()), glance)?.into_iter().collect())
    }

    /// Offers from all rows.
    pub(super) fn survey_tables(&self, files: &[InputFile]) -> Result<Vec<Offer>, RunError> {
        let look = |chunk: &FileChunk| {
            let (mut findings, mut grid, layout) = (Findings::default(), Grid::default(), &chunk.layout);
            chunk.each_piece(&mut |piece| {
                findings.add(
                    table_of(layout),
                    &decode::text(piece.bytes, layout.stream.encoding)?,
                    &mut grid,
                );
                Ok(())
            })?;
            Ok(findings)
        };
        sweep::by_file(self.reading, files, self.inquiry, |files| {
            let layouts = sweep::map(self.inquiry, files, |file| {
                let layout = self.layout(file, None)?;
                footer_start(&layout)?.map_or(Ok(layout), |end| self.layout(file, Some(end)))
            })?;
            let swept = sweep::sweep(&layouts, self.inquiry, look)?;
            sweep::map(
                self.inquiry,
                &Vec::from_iter(files.iter().zip(&layouts).zip(&swept)),
                |&((file, layout), all)| {
                    let table = table_of(layout);
                    let ending =
                        all.finding.needs_care().then(|| ending::find(layout, table)).transpose()?.flatten();
                    let Some((end, note)) = ending else {
                        let offer = Offer {
                            end: layout.end.map(|end| (end, None)),
                            ..Offer::of(table, &all.finding)
                        };
                        return Ok(Swept { finding: offer, notes: all.notes.clone() });
                    };
                    let records =
                        sweep::sweep(&[self.layout(file, Some(end))?], self.inquiry, look)?.remove(0);
                    let offer = Offer { end: Some((end, Some(note))), ..Offer::of(table, &records.finding) };
                    Ok(Swept { finding: offer, notes: [&all.notes[..], &records.notes].concat() })
                },
            )
        })
    }

    pub(super) fn parquet_footers(&self, files: &[InputFile]) -> Result<Vec<Offer>, RunError> {
        sweep::map(self.inquiry, files, |file| {
            let columns =
                ParquetFile::open(&file.path, self.reading.clone(), None)?.columns().into_iter().enumerate();
            let column = |(field, (name, ty)): (usize, (Text, _))| Offered {
                name: name.to_string(),
                field,
                marks: Marks::NONE,
                ty: Some(ty),
            };
            Ok(Offer { columns: columns.map(column).collect(), ..Offer::default() })
        })
    }
}

/// Where the last lines start that `footer` names. Lines with nothing but separators are not counted.
fn footer_start(layout: &Layout) -> Result<Option<u64>, RunError> {
    let table = table_of(layout);
    let Some(wanted) = table.options.footer.filter(|lines| *lines > 0) else { return Ok(None) };
    let mut lines = Pieces::new(
        layout.records()?,
        Framing::Lines,
        Rule::AtLeast(layout.reading.sizes.piece),
        layout.reading.sizes.max_record,
    );
    let (mut starts, mut start) = (VecDeque::new(), layout.start);
    while let Some(piece) = lines.next().map_err(|flaw| layout.explain(Stop::Flaw(flaw)))? {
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

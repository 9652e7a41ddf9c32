//! A file of CSV or TSV has a header, and below it the rows that are records. Each column has one type, which is inferred from
//! all its values.

mod dialect;
mod ending;
pub mod file;
mod findings;
pub mod formulas;
mod names;
mod offers;
mod options;
pub mod read;
pub mod table;
mod tail;
mod title;
mod typed;
mod write;

use std::sync::Arc;

use freshet_plan::format::{FormatInfo, FormatSpec, Takes, Typing};

use self::read::TableReader;
use crate::format::{Format, Reader, Writer};
use crate::request::ReadRequest;
use crate::text::stream::TextStream;

/// The two differ only in the delimiter that is written, and that is tried first.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Csv {
    Commas = b',',
    Tabs = b'\t',
}

/// What a sheet of a workbook takes too.
pub const TABLE_PROPERTIES: &[(&str, Takes)] = &[
    ("columns", Takes::Names),
    ("header", Takes::Flag),
    ("skip", Takes::Count),
    ("footer", Takes::Count),
    ("totals", Takes::Flag),
    ("decimal", Takes::DecimalPoint),
    ("nulls", Takes::NullMarks),
    ("union", Takes::Flag),
];

const SYNTAX_PROPERTIES: &[(&str, Takes)] = &[
    ("delimiter", Takes::Delimiter),
    ("quote", Takes::Flag),
    ("encoding", Takes::Text),
    ("formulas", Takes::Flag),
];

impl Format for Csv {
    fn info(&self) -> FormatInfo {
        let names: &[&str] = if let Csv::Commas = self { &["csv"] } else { &["tsv"] };
        let written = [("columns", Takes::Names), ("header", Takes::Flag), ("excel", Takes::Flag)];
        FormatInfo::new(names[0], names, Typing::Inferred)
            .read_with([SYNTAX_PROPERTIES, TABLE_PROPERTIES].concat())
            .written_with([SYNTAX_PROPERTIES, &written].concat())
    }

    fn reader(&self, request: Arc<ReadRequest>) -> Result<Box<dyn Reader>, String> {
        TableReader::boxed(request, *self as u8, false, |request, _, path| {
            Ok((TextStream::open(request, path)?, None))
        })
    }

    fn writer(&self, spec: &FormatSpec) -> Result<Arc<dyn Writer>, String> {
        write::writer(spec, *self as u8)
    }
}

//! Registers the formats, each of which has a folder of its own.

pub mod csv;
mod json;
mod lines;
mod parquet;
pub mod pig;
mod supplied;
mod workbook;

use crate::format::Format;

/// Every format that a script can name.
pub const ALL: &[&dyn Format] = &[
    &json::Json::Values,
    &json::Json::Lines,
    &csv::Csv::Commas,
    &csv::Csv::Tabs,
    &lines::Lines,
    &parquet::Parquet,
    &workbook::Workbook,
    &pig::delimited::Delimited,
    &pig::quoted::Quoted,
    &pig::Tuples,
    &supplied::Supplied,
];

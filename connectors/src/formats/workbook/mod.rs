//! Reads Excel workbooks. A sheet is turned into CSV, and from there on is read as any table is.

mod sheet;

use std::sync::Arc;

use freshet_plan::format::{FormatInfo, FormatSpec, Takes, Typing};

use super::csv::TABLE_PROPERTIES;
use super::csv::read::TableReader;
use crate::format::{Format, Reader, Writer};
use crate::kinds::WORKBOOK_IS_ONLY_READ;
use crate::request::ReadRequest;

/// The format of `.xlsx` files.
pub struct Workbook;

impl Format for Workbook {
    fn info(&self) -> FormatInfo {
        FormatInfo::new("xlsx", &["xlsx"], Typing::Inferred)
            .read_with([TABLE_PROPERTIES, &[("sheet", Takes::Text)]].concat())
    }

    fn reader(&self, request: Arc<ReadRequest>) -> Result<Box<dyn Reader>, String> {
        TableReader::boxed(request, b',', true, sheet::open)
    }

    fn writer(&self, _: &FormatSpec) -> Result<Arc<dyn Writer>, String> {
        Err(WORKBOOK_IS_ONLY_READ.to_owned())
    }
}

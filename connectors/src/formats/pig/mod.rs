//! Reads and writes text as Apache Pig does. Fields are bytes, and an output is a folder of parts.

pub mod delimited;
pub mod quoted;
mod split;
mod write;

use std::sync::Arc;

use freshet_plan::format::{FormatInfo, FormatSpec, Typing};

use crate::format::{Format, Writer};

/// Any columns, printed as one tuple a line. `DUMP` writes this.
pub struct Tuples;

impl Format for Tuples {
    fn info(&self) -> FormatInfo {
        FormatInfo::new("tuples", &[], Typing::NoFields)
    }

    fn writer(&self, _: &FormatSpec) -> Result<Arc<dyn Writer>, String> {
        Ok(Arc::new(write::TupleWriter))
    }
}

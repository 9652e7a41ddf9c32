//! Prints rows as Pig does.

use freshet_plan::format::FormatSpec;
use freshet_plan::sink::{Draft, Encoder};
use freshet_plan::types::FieldType;
use freshet_plan::{Batch, RunError, Value, pig_text};

use super::split;
use crate::destination::Destination;
use crate::encode::row_by_row;
use crate::format::Writer;
use crate::packing::Packing;
use crate::store::FolderPlan;

/// Writes each row in parentheses.
pub struct TupleWriter;

impl Writer for TupleWriter {
    fn encoder(&self, _: &FieldType, blame: String) -> Box<dyn Encoder> {
        row_by_row(Vec::new(), blame, |batch, row, out| {
            out.push(b'(');
            write_fields(batch, row, b',', out);
            out.extend_from_slice(b")\n");
            Ok(())
        })
    }

    fn record(&self, row: Vec<Value>) -> Value {
        Value::array(row)
    }
}

/// Writes a folder with `part-00000` and `_SUCCESS`, by the properties of [`super::delimited::Delimited`].
pub struct FolderWriter(pub FormatSpec);

impl Writer for FolderWriter {
    fn encoder(&self, _: &FieldType, blame: String) -> Box<dyn Encoder> {
        if let Some(ending) = self.0.text("split").map(String::from) {
            return row_by_row(Vec::new(), blame, move |batch, row, out| {
                split::encode(&ending, batch, row, out)
            });
        }
        let delimiter = self.0.byte("delimiter").unwrap_or(b'\t');
        row_by_row(self.0.text("header").unwrap_or_default().into(), blame, move |batch, row, out| {
            write_fields(batch, row, delimiter, out);
            out.push(b'\n');
            Ok(())
        })
    }

    fn create(&self, _: &FieldType, destination: &Destination) -> Result<Box<dyn Draft>, RunError> {
        let folder =
            FolderPlan { overwrite: self.0.flag("overwrite") == Some(true), ..FolderPlan::default() };
        if self.0.has("split") {
            return split::create(destination, folder);
        }
        let texts: Vec<String> = self.0.texts("companions").unwrap_or_default();
        let companions =
            texts.as_chunks().0.iter().map(|[name, text]| (name.clone(), text.clone())).collect();
        let part_ending = Some(Packing::of_name(&destination.path).map_or("", Packing::ending));
        destination.draft(Some(FolderPlan { part_ending, companions, ..folder }))
    }

    fn is_folder(&self) -> bool {
        true
    }

    fn record(&self, row: Vec<Value>) -> Value {
        Value::array(row)
    }
}

#[inline]
fn write_fields(batch: &Batch, row: usize, delimiter: u8, out: &mut Vec<u8>) {
    for (index, value) in batch.row(row).enumerate() {
        if index > 0 {
            out.push(delimiter);
        }
        pig_text::write(value, out);
    }
}

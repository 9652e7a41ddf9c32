//! The one part of a folder of Parquet.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use freshet_plan::RunError;
use freshet_plan::format::Parts;
use freshet_plan::sink::Draft;

use crate::write::draft::{self, failure};
use crate::write::place::{self, PART, Replacement};

pub fn create(path: Option<&Path>, overwrite: bool, blame: String) -> Result<Box<dyn Draft>, RunError> {
    let failed = |error| failure(&blame, &error);
    let Some(folder) = path.map(place::replaceable).transpose().map_err(failed)?.flatten() else {
        return draft::verbatim(path, blame);
    };
    let parts = Parts { overwrite, ..Parts::default() };
    let (file, replacement) =
        Replacement::of_folder(folder, &format!("{PART}.parquet"), &parts).map_err(failed)?;
    Ok(Box::new(Part { file, replacement, blame }))
}

struct Part {
    file: File,
    replacement: Replacement,
    blame: String,
}

impl Draft for Part {
    fn write(&mut self, bytes: &[u8]) -> Result<(), RunError> {
        self.file.write_all(bytes).map_err(|error| failure(&self.blame, &error))
    }

    fn finish(&mut self) -> Result<(), RunError> {
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<(), RunError> {
        self.replacement.commit().map_err(|error| failure(&self.blame, &error))
    }
}

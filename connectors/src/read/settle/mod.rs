//! Decides the names and types of a read's columns from all of its files, before any of them is read for its rows.

mod agreement;
mod json;
mod offers;
mod refusals;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use freshet_plan::format::ReadFormat;
use freshet_plan::source::{InputFile, Inquiry, Settled};
use freshet_plan::types::FieldType;
use freshet_plan::{RunError, lock};

use self::agreement::Agreement;
use super::Reading;
use super::layout::Opened;

/// The files that were opened to be settled, until they are cut. Both then see the same version of each.
#[derive(Default)]
pub struct OpenFiles(Mutex<HashMap<PathBuf, Opened>>);

impl OpenFiles {
    fn open(&self, file: &InputFile, reading: &Reading) -> Result<Opened, RunError> {
        let opened = self.take(file, reading)?;
        lock(&self.0).insert(file.path.clone(), opened.clone());
        Ok(opened)
    }

    pub fn take(&self, file: &InputFile, reading: &Reading) -> Result<Opened, RunError> {
        let known = lock(&self.0).remove(&file.path);
        known.map_or_else(|| Opened::of(&file.path, reading), Ok)
    }
}

/// One read on its way to being settled.
pub struct Settling<'a> {
    pub reading: &'a Arc<Reading>,
    pub open_files: &'a OpenFiles,
    pub inquiry: &'a dyn Inquiry,
}

impl Settling<'_> {
    /// Gives each file its terms.
    pub fn settle(&self, files: &mut [InputFile]) -> Result<Settled, RunError> {
        lock(&self.open_files.0).clear();
        if files.is_empty() {
            return Ok(Settled { record: FieldType::Null, is_guess: false });
        }
        let is_big = files.iter().map(|file| file.size).sum::<u64>() > self.reading.sizes.range as u64;
        if matches!(self.reading.format, ReadFormat::Csv(_))
            && is_big
            && self.inquiry.may_guess()
            && let Some(offers) = self.glance_at_tables(files)?
            && let Some(settled) = Agreement::of(self, files, offers, true)?.conclude(files)?
        {
            return Ok(settled);
        }
        let offers = match self.reading.format {
            ReadFormat::Parquet => self.parquet_footers(files)?,
            _ if self.reading.is_json() => Vec::from_iter(files.iter().map(|_| offers::Offer::default())),
            _ => self.survey_tables(files)?,
        };
        let settled = Agreement::of(self, files, offers, false)?.conclude(files)?;
        let mut settled = settled.expect("only a guess can be left open");
        if self.reading.is_json() {
            self.refuse_shadowed_fields(files)?;
            self.refuse_ordering_of_spelled_dates(files)?;
            let folders = FieldType::Open(settled.record.fields().to_vec());
            settled.record =
                if self.inquiry.wants_types() { self.observe_json(files, &folders)? } else { FieldType::Any };
        }
        Ok(settled)
    }
}

//! Surveys in saved state, so that a field which no record has is looked for in each file only once.

use std::collections::BTreeMap;
use std::time::SystemTime;

use freshet_plan::fields::{FieldPath, Survey};
use freshet_plan::source::{InputFile, Source};
use freshet_plan::{RunError, Text};

use super::manifest::{Manifest, Name, SavedSurvey};

pub struct Surveys<'a> {
    pub old: &'a Manifest,
    pub new: &'a mut BTreeMap<Name, SavedSurvey>,
    /// No later than when the files were listed.
    pub time: SystemTime,
}

impl Surveys<'_> {
    pub fn of(&mut self, source: &dyn Source, file: &InputFile) -> Result<Survey, RunError> {
        let needed = source.expected().map(|expected| expected.needed_paths());
        let name = source.fingerprint().then(file.stamp).then_bytes(format!("{needed:?}")).0;
        let saved = match self.old.jobs.iter().find_map(|job| job.surveys.get(&name)) {
            Some(saved) => saved.clone(),
            None => {
                let Survey { lacks, has, is_empty } = source.survey(file)?;
                SavedSurvey { lacks: saved_paths(&lacks), has: saved_paths(&has), is_empty }
            }
        };
        let survey = Survey { lacks: paths(&saved.lacks), has: paths(&saved.has), is_empty: saved.is_empty };
        self.new.extend(file.is_settled(self.time).then_some((name, saved)));
        Ok(survey)
    }
}

fn saved_paths(paths: &[FieldPath]) -> Vec<Vec<String>> {
    paths.iter().map(|path| path.iter().map(Text::to_string).collect()).collect()
}

fn paths(saved: &[Vec<String>]) -> Vec<FieldPath> {
    saved.iter().map(|path| path.iter().map(|name| name.as_str().into()).collect()).collect()
}

//! Keeps surveys in saved state, so that a field which no record has is looked for in each file only once.

use std::collections::BTreeMap;
use std::time::SystemTime;

use freshet_plan::fields::{FieldPath, Survey};
use freshet_plan::source::{InputFile, Source};
use freshet_plan::{Fingerprint, RunError, Text};

use freshet_storage::state::{Manifest, Name, SavedSurvey};

pub struct Surveys<'a> {
    pub old: &'a Manifest,
    pub new: &'a mut BTreeMap<Name, SavedSurvey>,
    /// No later than when the files were listed.
    pub time: SystemTime,
}

impl Surveys<'_> {
    pub fn of(&mut self, source: &dyn Source, file: &InputFile) -> Result<Survey, RunError> {
        let needed = source.expected().map(|expected| (expected.needed_paths(), expected.key_paths()));
        let name = source.fingerprint().then(file.stamp).then(Fingerprint::of_value(&needed)).0;
        let saved = match self.old.jobs.iter().find_map(|job| job.surveys.get(&name)) {
            Some(saved) => saved.clone(),
            None => saved(source.survey(file)?),
        };
        let survey = restored(&saved);
        self.new.extend(file.is_settled(self.time).then_some((name, saved)));
        Ok(survey)
    }
}

fn saved(Survey { lacks, has, is_empty, lookalikes }: Survey) -> SavedSurvey {
    let path = |path: &FieldPath| path.iter().map(Text::to_string).collect();
    let pairs = lookalikes.iter().map(|(key, pair)| (path(key), pair.each_ref().map(Text::to_string)));
    SavedSurvey {
        lacks: lacks.iter().map(path).collect(),
        has: has.iter().map(path).collect(),
        is_empty,
        lookalikes: pairs.collect(),
    }
}

fn restored(SavedSurvey { lacks, has, is_empty, lookalikes }: &SavedSurvey) -> Survey {
    let text = |text: &String| Text::from(text.as_str());
    let path = |path: &Vec<String>| path.iter().map(text).collect();
    let pairs = lookalikes.iter().map(|(key, pair)| (path(key), pair.each_ref().map(text)));
    Survey {
        lacks: lacks.iter().map(path).collect(),
        has: has.iter().map(path).collect(),
        is_empty: *is_empty,
        lookalikes: pairs.collect(),
    }
}

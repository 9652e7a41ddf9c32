//! Keeps the choices that plans made from statistics, so that a rerun builds the plan that was saved.
//!
//! None changes a result, so a file that cannot be read counts as empty.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use freshet_data::RunError;

use super::folder::{CHOICES, Folder};
use crate::data_folder::write_file;

/// A line of JSON follows.
const HEADER: &str = "freshet-choices 1\n";
/// Beyond this, the choices of other scripts and of earlier edits are dropped.
const MOST_KEPT: usize = 1024;

/// Answers by question.
pub type Choices = BTreeMap<String, String>;

impl Folder {
    /// It takes no lock, since plans are built before their folder is opened.
    pub fn saved_choices(path: &Path) -> Choices {
        let text = fs::read_to_string(path.join(CHOICES)).unwrap_or_default();
        text.strip_prefix(HEADER).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    pub fn save_choices(&self, choices: &Choices) -> Result<(), RunError> {
        let mut all = Folder::saved_choices(self.path());
        if choices.iter().all(|(question, answer)| all.get(question) == Some(answer)) {
            return Ok(());
        }
        if all.len() >= MOST_KEPT {
            all.clear();
        }
        all.extend(choices.clone());
        let (path, json) =
            (self.path().join(CHOICES), serde_json::to_string(&all).expect("strings are JSON"));
        write_file(&path, format!("{HEADER}{json}\n").as_bytes())
    }
}

//! A script, as a job is given it.

use std::path::PathBuf;
use std::sync::Arc;

use freshet_plan::Host;
use serde::{Deserialize, Serialize};

use super::Error;

/// What a script is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Language {
    /// Meteor.
    Meteor,
    /// Pig Latin.
    Pig,
}

/// A script in a file or in memory.
#[derive(Clone, Debug)]
pub struct Script(pub(super) Written);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Written {
    /// The file, or what messages call the text.
    pub name: PathBuf,
    pub text: Option<String>,
    pub language: Option<Language>,
    pub parameters: Vec<(String, String)>,
}

impl Script {
    /// A file whose name ends in `.meteor` or `.pig`. It is read whenever the job is compiled.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Script(Written { name: path.into(), text: None, language: None, parameters: Vec::new() })
    }

    /// A file in this language, whatever its name ends in.
    pub fn file_in(language: Language, path: impl Into<PathBuf>) -> Self {
        Script(Written { name: path.into(), text: None, language: Some(language), parameters: Vec::new() })
    }

    /// Statements, and the name that messages call them by.
    pub fn text(language: Language, name: impl Into<String>, text: impl Into<String>) -> Self {
        Script(Written {
            name: name.into().into(),
            text: Some(text.into()),
            language: Some(language),
            parameters: Vec::new(),
        })
    }

    /// Meteor statements.
    pub fn meteor(text: impl Into<String>) -> Self {
        Script::text(Language::Meteor, "<statements>", text)
    }

    /// Pig Latin statements.
    pub fn pig(text: impl Into<String>) -> Self {
        Script::text(Language::Pig, "<statements>", text)
    }

    /// Sets a Meteor constant or a Pig parameter in this script alone.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.parameters.push((name.into(), value.into()));
        self
    }
}

impl Written {
    pub fn read(&self, host: &dyn Host) -> Result<(Language, Arc<freshet_plan::Script>), Error> {
        let text =
            self.text.clone().map_or_else(|| host.read_script(&self.name), Ok).map_err(Error::usage)?;
        let name = self.name.display().to_string();
        let ending = self.name.extension().unwrap_or_default();
        let language = match self.language {
            Some(language) => language,
            None if ending.eq_ignore_ascii_case("meteor") => Language::Meteor,
            None if ending.eq_ignore_ascii_case("pig") => Language::Pig,
            None => return Err(Error::usage(format!("{name}: a script's name must end in .meteor or .pig"))),
        };
        Ok((language, Arc::new(freshet_plan::Script { name, text })))
    }
}

//! What the shell and the notebook kernel share: cells that build on each other.
//!
//! Each cell runs in a process of its own, which is given the earlier cells and a folder of saved state. So cancelling
//! works whatever the cell is doing, even in user code, and costs none of the earlier work.

mod cell_process;
mod completion;
mod statements;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::SystemTime;

pub use cell_process::{Canceller, Output, serve_cell};
use cell_process::{Cell, Request};
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use statements::is_complete;
use tempfile::TempDir;

use super::Failure;
use super::flag_values::{instant, parameter};
use crate::{Engine, Language};

const HELP: &str = "\
Statements end with `;`. These stand alone:
  NAME                         show a relation or variable as a table
  describe NAME, explain NAME  its fields; its plan
  help NAME                    the reference of an operator, function or package
  %pig, %meteor                change the language
  %reuse                       what the last run took from earlier ones
";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Lang {
    Pig,
    Meteor,
}

impl Lang {
    pub fn name(self) -> &'static str {
        if self == Lang::Pig { "pig" } else { "meteor" }
    }

    fn language(self) -> Language {
        if self == Lang::Pig { Language::Pig } else { Language::Meteor }
    }
}

#[derive(Args, Clone, Default, Serialize, Deserialize)]
pub struct Options {
    /// Set a Meteor constant or a Pig parameter
    #[arg(short = 'p', long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    parameters: Vec<(String, String)>,

    /// The time that statements see [default: the start of the session]
    #[arg(long, value_name = "TIME", value_parser = instant)]
    #[serde(skip)]
    now: Option<SystemTime>,

    /// What all randomness derives from
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// The number of worker threads [default: enough for all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    workers: Option<u16>,

    /// Keep computed relations in this folder, for later sessions too [default: a temporary one]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,

    /// Let STORE replace a folder that freshet did not write
    #[arg(long)]
    overwrite: bool,
}

pub enum Ending {
    Done,
    Cancelled,
    Failed(Failure),
}

pub struct Session {
    engine: Engine,
    pub lang: Lang,
    options: Options,
    now: jiff::Timestamp,
    earlier: Vec<Cell>,
    /// Each with its fields.
    variables: BTreeMap<String, Vec<String>>,
    last_reuse: String,
    pub canceller: Canceller,
    pub scratch: TempDir,
}

impl Session {
    pub fn new(engine: &Engine, lang: Lang, mut options: Options) -> Result<Session, Failure> {
        let scratch = tempfile::Builder::new()
            .prefix("freshet-session-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir();
        let scratch =
            scratch.map_err(|error| Failure::run(format!("cannot make a temporary folder: {error}")))?;
        options.state.get_or_insert_with(|| scratch.path().join("state"));
        let now = options.now.and_then(|now| now.try_into().ok()).unwrap_or_else(jiff::Timestamp::now);
        let (earlier, variables, canceller) = Default::default();
        let last_reuse = "nothing has run yet".to_owned();
        Ok(Session {
            engine: engine.clone(),
            lang,
            options,
            now,
            earlier,
            variables,
            last_reuse,
            canceller,
            scratch,
        })
    }

    /// The language of a cell, and its text with blanks in place of a first line that names it.
    pub fn language_of(&self, text: &str) -> (Lang, String) {
        let first = text.split_whitespace().next().unwrap_or_default();
        match first.strip_prefix("%%").and_then(|name| Lang::from_str(name, true).ok()) {
            Some(lang) => (lang, text.replacen(first, &" ".repeat(first.len()), 1)),
            None => (self.lang, text.to_owned()),
        }
    }

    /// Meteor sees the Pig relation `a` as `$a`.
    fn fields_of(&self, variable: &str) -> Option<&Vec<String>> {
        self.variables.get(variable).or_else(|| self.variables.get(variable.strip_prefix('$')?))
    }

    /// The words of a text that is no statement but an order to the session, less any `;`.
    fn order<'a>(&self, lang: Lang, text: &'a str) -> Option<(&'static str, &'a str)> {
        let text = text.trim().trim_end_matches(';').trim_end();
        let (first, rest) = text.split_once(' ').map_or((text, ""), |(first, rest)| (first, rest.trim()));
        let is_variable = |name: &str| self.fields_of(name).is_some();
        match first.to_lowercase().as_str() {
            _ if is_variable(text) => Some(("display", text)),
            "%pig" | "%meteor" | "%reuse" if rest.is_empty() => Some(("%", &first[1..])),
            "help" if !rest.contains(['=', ';', '(']) => Some(("help", rest)),
            "describe" if (lang == Lang::Meteor || rest.starts_with('$')) && is_variable(rest) => {
                Some(("describe", rest))
            }
            "explain" if (lang == Lang::Meteor || rest.starts_with('$')) && is_variable(rest) => {
                Some(("explain", rest))
            }
            _ => None,
        }
    }

    /// Whether the text can run as it is, or more lines must follow.
    pub fn is_ready(&self, text: &str) -> bool {
        let (lang, text) = self.language_of(text);
        self.order(lang, &text).is_some() || is_complete(lang, &text)
    }

    /// The fields of a variable, or the reference of a package's name.
    pub fn describe(&self, name: &str) -> Result<String, Failure> {
        match self.fields_of(name) {
            Some(fields) => Ok(format!("{name}: {{{}}}\n", fields.join(", "))),
            None => Ok(self.engine.reference(Some(name))?),
        }
    }

    /// `name` is what messages call the cell. Its definitions last unless it has a fault or is cancelled.
    pub fn run(&mut self, name: String, text: &str, show: &mut dyn FnMut(Output)) -> Ending {
        let (lang, text) = self.language_of(text);
        let said = match self.order(lang, &text) {
            None => return self.start(Cell { name, language: lang.language(), text }, false, show),
            Some((order @ ("display" | "explain"), variable)) => {
                let language = if variable.starts_with('$') { Language::Meteor } else { Language::Pig };
                let cell = Cell { name, language, text: format!("display {variable};") };
                return self.start(cell, order == "explain", show);
            }
            Some(("%", name)) => match Lang::from_str(name, true) {
                Ok(lang) => {
                    self.lang = lang;
                    return Ending::Done;
                }
                Err(_) => Ok(format!("{}\n", self.last_reuse)),
            },
            Some((_, "")) => Ok(HELP.to_owned()),
            Some((_, name)) => self.describe(name),
        };
        said.map(|text| show(Output::Said(text))).map_or_else(Ending::Failed, |()| Ending::Done)
    }

    fn start(&mut self, cell: Cell, explains: bool, show: &mut dyn FnMut(Output)) -> Ending {
        let request = Request {
            options: self.options.clone(),
            now: self.now.as_millisecond(),
            earlier: self.earlier.clone(),
            cell: cell.clone(),
            explains,
        };
        let result = match cell_process::run(&request, &self.canceller, show) {
            Ok(Some(result)) => result,
            Ok(None) => return Ending::Cancelled,
            Err(failure) => return Ending::Failed(failure),
        };
        if !explains && result.failure.as_ref().is_none_or(|failure| !failure.is_usage()) {
            self.earlier.push(cell);
        }
        result.variables.into_iter().for_each(|variables| self.variables = variables);
        result.reuse.into_iter().for_each(|reuse| self.last_reuse = reuse);
        result.failure.map_or(Ending::Done, Ending::Failed)
    }
}

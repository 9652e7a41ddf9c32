//! `freshet shell`.

use std::io::{self, IsTerminal};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor};

use super::Failure;
use super::messages::{harmless, tell, write_out};
use super::session::{Ending, Output, Session};

const HISTORY_ENTRIES: usize = 2000;

pub fn shell(mut session: Session) -> Result<(), Failure> {
    let is_typed = io::stdin().is_terminal();
    let (canceller, scratch) = (session.canceller.clone(), session.scratch.path().to_owned());
    // At the prompt, Ctrl-C is a key and no signal.
    let on_signal = move || {
        if !canceller.cancel() && !is_typed {
            let _ = std::fs::remove_dir_all(&scratch);
            std::process::exit(130);
        }
    };
    ctrlc::set_handler(on_signal)
        .map_err(|error| Failure::run(format!("cannot catch interrupts: {error}")))?;
    if is_typed { converse(session) } else { follow(&mut session) }
}

fn is_farewell(text: &str) -> bool {
    ["quit", "exit"].iter().any(|word| text.trim().trim_end_matches(';').eq_ignore_ascii_case(word))
}

/// Statements from a pipe or a file. The first that fails ends the shell.
fn follow(session: &mut Session) -> Result<(), Failure> {
    let (mut text, mut lines_before) = (String::new(), 0);
    loop {
        let read = io::stdin().read_line(&mut text);
        let is_over =
            read.map_err(|error| Failure::run(format!("cannot read standard input: {error}")))? == 0;
        if is_farewell(&text) {
            return Ok(());
        }
        if (is_over || session.is_ready(&text)) && !text.trim().is_empty() {
            match session.run("<stdin>".to_owned(), &("\n".repeat(lines_before) + &text), &mut show) {
                Ending::Done => lines_before += std::mem::take(&mut text).lines().count(),
                Ending::Cancelled => return Err(Failure::run("cancelled")),
                Ending::Failed(failure) => return Err(failure),
            }
        }
        if is_over {
            return Ok(());
        }
    }
}

fn converse(session: Session) -> Result<(), Failure> {
    let failed = |error: ReadlineError| Failure::run(format!("cannot use the terminal: {error}"));
    let config = Config::builder().completion_type(CompletionType::List).max_history_size(HISTORY_ENTRIES);
    let mut editor =
        Editor::<Prompt, FileHistory>::with_config(config.map_err(failed)?.build()).map_err(failed)?;
    editor.set_helper(Some(Prompt(session)));
    // A shell is of use without a history too.
    let history = history_file();
    history.iter().for_each(|file| _ = editor.load_history(file));
    tell(&format!("freshet {}. Type `help`, or Ctrl-D to leave.", env!("CARGO_PKG_VERSION")));
    for number in 1.. {
        let lang = editor.helper().expect("it was set").0.lang;
        let text = match editor.readline(&format!("{}> ", lang.name())) {
            Ok(text) if text.trim().is_empty() => continue,
            Ok(text) if !is_farewell(&text) => text,
            Err(ReadlineError::Interrupted | ReadlineError::Signal(_)) => continue,
            Ok(_) | Err(ReadlineError::Eof) => break,
            Err(error) => return Err(failed(error)),
        };
        // The history is kept in a file.
        let _ = editor.add_history_entry(crate::shown::without_passwords(&text));
        history.iter().for_each(|file| _ = editor.append_history(file));
        match editor.helper_mut().expect("it was set").0.run(format!("<{number}>"), &text, &mut show) {
            Ending::Done => {}
            Ending::Cancelled => tell("\ncancelled"),
            Ending::Failed(failure) => tell(&format!("error: {}", failure.message)),
        }
    }
    Ok(())
}

fn history_file() -> Option<PathBuf> {
    let given = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = given.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("freshet");
    std::fs::create_dir_all(&folder).ok()?;
    std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o700)).ok().map(|()| folder.join("history"))
}

fn show(output: Output) {
    let bytes = match output {
        Output::Data(bytes) => bytes,
        Output::Said(text) => harmless(&text).into_bytes(),
        Output::Table { name, text, svg, .. } => {
            let note =
                if svg.is_some() { "A notebook or `freshet run --html` draws the chart.\n" } else { "" };
            format!("{}\n{text}{note}\n", harmless(&name)).into_bytes()
        }
        Output::Message(message) => return tell(&message),
        Output::Finished(_) => return,
    };
    let _ = write_out(&bytes);
}

struct Prompt(Session);

impl Completer for Prompt {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.0.complete(line, cursor))
    }
}

impl Validator for Prompt {
    /// Two empty lines hand over whatever there is, so that an open quote gets its error.
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let text = context.input();
        let is_ready = is_farewell(text) || self.0.is_ready(text) || text.ends_with("\n\n");
        Ok(if is_ready { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl rustyline::hint::Hinter for Prompt {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Prompt {}

impl rustyline::Helper for Prompt {}

//! User code: a subset of Scala that runs in the engine, and Python, Java, R and the shell as child processes.
//!
//! This crate is internal to freshet and makes no promise of stability.

mod helper;
mod java;
mod pickle;
mod process;
mod python;
mod r;
mod returned;
mod scala;
mod shell;

use std::path::Path;

use freshet_plan::user_code::{Code, Program, UserFunction};
use freshet_plan::{Fingerprint, Function, RunError, ScriptFault, Span};

/// Is told of each file that the code turns out to depend on.
pub type NoteFile<'a> = &'a dyn Fn(&Path);

/// See [`freshet_plan::Host::functions`].
pub fn functions(code: Code, at: &Span, note: NoteFile) -> Result<Vec<UserFunction>, ScriptFault> {
    match code {
        Code::Python(code, dialect) => python::functions(code, dialect, at, note),
        Code::Scala(texts) => scala::functions(texts),
        Code::Java { method, class_path, dialect } => java::functions(method, class_path, dialect, at, note),
    }
}

/// See [`freshet_plan::Host::program`].
pub fn program(program: Program, at: &Span, note: NoteFile) -> Result<Function, ScriptFault> {
    match program {
        Program::Shell(command) => shell::function(command, at, note),
        Program::R { code, fields } => Ok(r::function(code, fields, at)),
    }
}

/// Fails the run from inside a function.
fn fail(message: String, at: &Span) -> ! {
    std::panic::resume_unwind(Box::new(RunError::new(message).at(at)))
}

/// Changes when the file does, or any file in the folder. Links to folders inside it are not followed.
fn content_of(path: &Path, note: NoteFile) -> Result<Fingerprint, String> {
    let unreadable = |error| format!("cannot read `{}`: {error}", path.display());
    if !path.is_dir() {
        note(path);
        let is_file = path.metadata().map_err(unreadable)?.is_file();
        return Ok(Fingerprint::of(if is_file {
            std::fs::read(path).map_err(unreadable)?
        } else {
            Vec::new()
        }));
    }
    let entries = path.read_dir().map_err(unreadable)?.flatten().map(|entry| entry.path());
    let mut entries: Vec<_> = entries.filter(|it| it.is_file() || !it.is_symlink()).collect();
    entries.sort();
    entries.iter().try_fold(Fingerprint::default(), |so_far, entry| {
        let name = entry.file_name().unwrap_or_default().as_encoded_bytes();
        Ok(so_far.then_bytes(name).then(content_of(entry, note)?))
    })
}

//! User code: a subset of Scala that runs in the engine, and Python, Java, R and the shell as child processes.
//!
//! This crate is internal to freshet and makes no promise of stability.

mod files;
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
use freshet_plan::{Function, RunError, ScriptFault, Span};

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

//! The `freshet` command.

mod changes;
mod cli;
mod commands;
mod compile;
mod host;
mod messages;
mod pig_command;
mod processes;
mod run;
mod stages;
mod watch;

use std::fmt;
use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;
use freshet_lowering::{deep_thread, guarded};
use freshet_plan::{RunError, ScriptFault};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Why a command did not succeed.
enum Error {
    /// A fault in the script or the arguments. Nothing was read or written.
    Usage(String),
    Run(RunError),
}

impl From<ScriptFault> for Error {
    fn from(fault: ScriptFault) -> Self {
        Error::Usage(fault.to_string())
    }
}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        Error::Run(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Usage(message) => write!(f, "error: {message}"),
            Error::Run(error) => write!(f, "error: {error}"),
        }
    }
}

fn main() -> ExitCode {
    let arguments = pig_command::translate(std::env::args_os().collect());
    let arguments =
        arguments.unwrap_or_else(|message| clap::Error::raw(ErrorKind::InvalidValue, message + "\n").exit());
    let command = cli::Cli::parse_from(arguments).command;
    // Every thread turns its panics into errors, so the default report would only say it twice.
    if std::env::var_os("FRESHET_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let outcome = match deep_thread().spawn(|| guarded(|| Ok(commands::execute(command)))) {
        Ok(thread) => thread.join().expect("panics are caught").unwrap_or_else(|error| Err(error.into())),
        Err(error) => Err(RunError::new(format!("cannot start a thread: {error}")).into()),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    messages::tell(&error.to_string());
    ExitCode::from(if let Error::Usage(_) = error { 2 } else { 1 })
}

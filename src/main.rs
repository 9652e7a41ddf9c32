//! The `freshet` command.

mod cli;
mod commands;
mod compile;
mod host;

use std::process::ExitCode;

use clap::Parser;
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

impl Error {
    fn report(&self) -> ExitCode {
        let (message, code) = match self {
            Error::Usage(message) => (message.clone(), 2),
            Error::Run(error) => (error.to_string(), 1),
        };
        commands::tell(&format!("error: {message}"));
        ExitCode::from(code)
    }
}

fn main() -> ExitCode {
    let command = cli::Cli::parse().command;
    // Every thread turns its panics into errors, so the default report would only say it twice.
    if std::env::var_os("FRESHET_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let outcome = match deep_thread().spawn(|| guarded(|| Ok(commands::execute(command)))) {
        Ok(thread) => thread.join().expect("panics are caught").unwrap_or_else(|error| Err(error.into())),
        Err(error) => Err(RunError::new(format!("cannot start a thread: {error}")).into()),
    };
    outcome.map_or_else(|error| error.report(), |()| ExitCode::SUCCESS)
}

//! The whole `freshet` command, with one more package.

mod geo;

use std::process::ExitCode;

fn main() -> Result<ExitCode, freshet::Error> {
    Ok(freshet::command_line(freshet::Engine::new().with(geo::package())?))
}

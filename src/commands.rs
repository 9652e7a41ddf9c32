//! What each subcommand does. Data goes to standard output, all else to standard error.

use std::io::{self, Write};
use std::num::NonZero;

use freshet_plan::{Plan, RunError, Tally, primitive};

use crate::Error;
use crate::cli::{Command, Run};
use crate::compile::compile;

pub fn execute(command: Command) -> Result<(), Error> {
    match command {
        Command::Run(run) => self::run(&run),
        Command::Check(scripts) => compile(&scripts).map(|plan| warn_if_idle(&plan)),
        Command::Explain(scripts) => explain(&compile(&scripts)?),
    }
}

fn run(run: &Run) -> Result<(), Error> {
    let plan = compile(&run.scripts)?;
    warn_if_idle(&plan);
    let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
    let report = freshet_lowering::run(&plan.outputs, run.workers.map_or_else(cores, usize::from))?;
    warn(report.warnings);
    Ok(())
}

fn explain(plan: &Plan) -> Result<(), Error> {
    let operators: String = plan.operators.iter().map(|operator| format!("{operator}\n")).collect();
    print(&format!("Operator plan\n{operators}\nPrimitive plan\n{}", primitive::explain(&plan.outputs)))
}

fn warn_if_idle(plan: &Plan) {
    if plan.outputs.is_empty() {
        tell("warning: the script has no write, STORE or DUMP, so it does nothing");
    }
}

/// One line for each cause on each line of a script.
fn warn(mut warnings: Vec<Tally>) {
    let place = |tally: &Tally| (tally.span.file().to_owned(), tally.span.line(), tally.cause.clone());
    warnings.sort_by_cached_key(place);
    for alike in warnings.chunk_by(|a, b| place(a) == place(b)) {
        let total = Tally { count: alike.iter().map(|tally| tally.count).sum(), ..alike[0].clone() };
        tell(&format!("warning: {}: {}", total.span, total.message()));
    }
}

/// A reader that has seen enough, such as `head`, is no failure.
fn print(text: &str) -> Result<(), Error> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(RunError::new(format!("cannot write to standard output: {error}")).into())
        }
        _ => Ok(()),
    }
}

/// Messages quote users' files, so control characters are shown as escapes and never reach the terminal.
pub fn tell(message: &str) {
    let shown = |it: char| {
        if it.is_control() && it != '\n' { it.escape_default().to_string() } else { it.to_string() }
    };
    let _ = writeln!(io::stderr(), "{}", message.chars().map(shown).collect::<String>());
}

//! What each subcommand does.

use std::fmt::Write;

use freshet_lowering::Folder;
use freshet_plan::{Plan, RunError, counted, primitive};

use crate::cli::{Command, State};
use crate::compile::plan_of;
use crate::host::LocalHost;
use crate::messages::{print, size, tell};
use crate::{Error, processes, run};

pub fn execute(command: Command) -> Result<(), Error> {
    match command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Check(scripts) => plan_of(&scripts, &LocalHost::looking_at(&scripts), false).map(drop),
        Command::Explain(scripts) => explain(&plan_of(&scripts, &LocalHost::looking_at(&scripts), false)?),
        Command::Worker(worker) => processes::serve(&worker),
        Command::Member { address } => processes::take_part(address),
        Command::State(State::Show { dir }) => show_state(&Folder::open(&dir)?),
        Command::State(State::Clean { dir }) => clean_state(Folder::open(&dir)?),
    }
}

fn explain(plan: &Plan) -> Result<(), Error> {
    let operators: String = plan.operators.iter().map(|operator| format!("{operator}\n")).collect();
    let mut text = format!("Operator plan\n{operators}");
    for (number, (outputs, commands)) in plan.stages().enumerate() {
        let stage =
            if plan.earlier_stages.is_empty() { String::new() } else { format!(", stage {}", number + 1) };
        let _ = write!(text, "\nPrimitive plan{stage}\n{}", primitive::explain(outputs));
        commands
            .iter()
            .for_each(|command| _ = writeln!(text, "then `{}` at {}", command.span.text(), command.span));
    }
    print(&text)
}

fn show_state(folder: &Folder) -> Result<(), Error> {
    if let Some(damage) = folder.damage() {
        return Err(
            RunError::new(format!("the state is damaged ({damage}); the next run will rebuild it")).into()
        );
    }
    let jobs = folder.jobs();
    let (path, version) = (folder.path().display(), Folder::FORMAT_VERSION);
    let mut text = format!(
        "{path}: format version {version}, {}, {}\n",
        size(folder.bytes()),
        counted(jobs.len(), "job")
    );
    for job in jobs {
        let _ = writeln!(text, "\n{} ({})", job.name, size(job.bytes));
        for (source, files, rows) in job.sources {
            let _ = writeln!(text, "  reads {source}: {}, {}", counted(files, "file"), counted(rows, "row"));
        }
        job.outputs.iter().for_each(|output| _ = writeln!(text, "  writes {output}"));
    }
    print(&text)
}

fn clean_state(folder: Folder) -> Result<(), Error> {
    let message = format!("removed the state in {}", folder.path().display());
    folder.clean()?;
    tell(&message);
    Ok(())
}

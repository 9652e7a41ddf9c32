//! What each subcommand does.

use std::fmt::Write;
use std::path::Path;

use freshet_lowering::{Folder, SavedJob};
use freshet_plan::{Output, Plan, RunError, ScriptFault, primitive};

use crate::changes::ChangeList;
use crate::cli::{Command, Run, Scripts, State};
use crate::compile::{compile, overlap};
use crate::host::LocalHost;
use crate::messages::{counted, print, size, tell};
use crate::{Error, processes, stages, watch};

pub fn execute(command: Command) -> Result<(), Error> {
    match command {
        Command::Run(run) => self::run(&run),
        Command::Check(scripts) => plan_of(&scripts, &LocalHost::looking_at(&scripts), false).map(drop),
        Command::Explain(scripts) => explain(&plan_of(&scripts, &LocalHost::looking_at(&scripts), false)?),
        Command::Worker(worker) => processes::serve(&worker),
        Command::Member { address } => processes::take_part(address),
        Command::State(State::Show { dir }) => show_state(&Folder::open(&dir)?),
        Command::State(State::Clean { dir }) => clean_state(Folder::open(&dir)?),
    }
}

fn plan_of(scripts: &Scripts, host: &LocalHost, incremental: bool) -> Result<Plan, Error> {
    host.forget_texts();
    let plan = compile(scripts, host, incremental)?;
    if plan.outputs.is_empty() && plan.earlier_stages.is_empty() {
        tell("warning: the script has no write, STORE or DUMP, so it does nothing");
    }
    for (outputs, _) in plan.stages() {
        let sources = Plan::sources_of(outputs);
        for (path, span) in outputs.iter().filter_map(|output| Some((output.sink.path()?, &output.span))) {
            if path.is_file() && host.files_read.borrow().iter().any(|read| overlap(read, path)) {
                let fault = ScriptFault::new(
                    span,
                    format!("`{}` is a script or a resource of this job", path.display()),
                );
                return Err(fault.with_help("write to another path").into());
            }
            // Apache Pig allows it, so it is refused only once it would be read.
            if !path.exists() && sources.iter().any(|source| source.would_read(path)) {
                tell(&format!(
                    "warning: {span}: `{}` lies among the inputs, so the next run will be refused",
                    path.display()
                ));
            }
        }
    }
    Ok(plan)
}

fn run(run: &Run) -> Result<(), Error> {
    let (host, members) = (LocalHost::new(&run.scripts), processes::members(run)?);
    let plan_of_run = || {
        let plan = plan_of(&run.scripts, &host, run.is_incremental())?;
        if let Some(first) = plan.earlier_stages.first().filter(|_| run.watch) {
            let span = first.commands.first().map_or_else(|| &first.outputs[0].span, |command| &command.span);
            let message =
                format!("--watch keeps one dataflow running, but the script must wait for `{}`", span.text());
            let help = "leave out commands (freshet replaces its own outputs) and use aliases in place of \
                        stored paths; or rerun with --state";
            return Err(ScriptFault::new(span, message).with_help(help).into());
        }
        refuse_clashes(run, &plan, &host).map(|()| plan)
    };
    let plan = plan_of_run()?;
    let changes = ChangeList::new(run.changes.as_deref())?;
    let placement = |stage| processes::placement(run, members.as_ref(), &host, stage);
    let saved_job = |folder: &Path, stage: usize, outputs: &[Output]| -> Result<SavedJob, RunError> {
        let name =
            run.scripts.paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
        let name = if stage == 0 { name } else { format!("{name}, stage {}", stage + 1) };
        Ok(SavedJob::new(Folder::open_or_create(folder)?, name, outputs.to_vec(), placement(stage)))
    };
    if run.watch {
        let temporary =
            run.state.is_none().then(|| tempfile::Builder::new().prefix("freshet-watch-").tempdir());
        let temporary = temporary
            .transpose()
            .map_err(|error| RunError::new(format!("cannot make a temporary folder: {error}")))?;
        let folder =
            run.state.as_deref().or(temporary.as_ref().map(|it| it.path())).expect("one of them is there");
        let compile = || plan_of_run().map(|plan| (plan, placement(0)));
        return watch::watch(saved_job(folder, 0, &plan.outputs)?, &plan, &host, &compile, changes);
    }
    Ok(stages::run(&plan, changes, |stage, outputs, changes| match &run.state {
        None => freshet_lowering::run(outputs, &placement(stage), changes.start()?),
        Some(folder) => saved_job(folder, stage, outputs)?.update(&|| changes.start()),
    })?)
}

/// The paths that the flags write to must be free of what the scripts read and write.
fn refuse_clashes(run: &Run, plan: &Plan, host: &LocalHost) -> Result<(), Error> {
    let mut taken: Vec<_> =
        plan.all_outputs().filter_map(|output| Some(output.sink.path()?.to_owned())).collect();
    let refuse = |flag: &str, path: &Path, taken: &[std::path::PathBuf]| match taken
        .iter()
        .find(|it| overlap(path, it))
    {
        Some(other) => Err(Error::Usage(format!(
            "{flag} {} clashes with {}, which the job uses",
            path.display(),
            other.display()
        ))),
        None => Ok(()),
    };
    run.state.iter().try_for_each(|folder| refuse("--state", folder, &taken))?;
    let Some(changes) = &run.changes else { return Ok(()) };
    taken.extend(host.files_read.borrow().iter().cloned());
    taken.extend(plan.sources().iter().flat_map(|source| source.files()).flatten().map(|file| file.path));
    refuse("--changes", Path::new(changes), &taken)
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

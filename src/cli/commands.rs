//! What each subcommand does.

use std::path::Path;
use std::time::{Duration, Instant};

use super::arguments::{Command, Run, Scripts, State};
use super::messages::{print, show, show_quietly, tell};
use super::{Failure, progress};
use crate::{Engine, Job, Language, Script, StateFolder, Stop};

const SECRET_VARIABLE: &str = "FRESHET_SECRET";

pub fn execute(engine: &Engine, command: Command) -> Result<(), Failure> {
    match command {
        Command::Run(arguments) => run(engine, &arguments)?,
        Command::Check(scripts) => job_of(engine, &scripts).check()?,
        Command::Explain(scripts) => print(&job_of(engine, &scripts).explain()?)?,
        Command::Worker(worker) => {
            engine.serve(&worker.listen, &secret(worker.secret_file.as_deref())?, show)?
        }
        Command::State(State::Show { dir }) => print(&StateFolder::open(dir)?.describe()?)?,
        Command::State(State::Clean { dir }) => {
            StateFolder::open(&dir)?.clean()?;
            tell(&format!("removed the state in {}", dir.display()));
        }
    }
    Ok(())
}

fn job_of(engine: &Engine, scripts: &Scripts) -> Job {
    let mut job = engine.job();
    for path in &scripts.paths {
        job.script(if scripts.pig { Script::file_in(Language::Pig, path) } else { Script::file(path) });
    }
    if let Some(statements) = &scripts.execute {
        job.script(Script::pig(statements));
    }
    for (name, value) in &scripts.parameters {
        job.parameter(name, value);
    }
    for path in &scripts.parameter_files {
        job.parameter_file(path);
    }
    if let Some(now) = scripts.now {
        job.now(now);
    }
    job.seed(scripts.seed).max_pairs(scripts.max_pairs).overwrite(scripts.overwrite);
    job.strict(scripts.strict);
    job.optimize(!scripts.no_optimize).on_event(show);
    job
}

fn run(engine: &Engine, run: &Run) -> Result<(), Failure> {
    let mut job = job_of(engine, &run.scripts);
    job.timeout(Duration::from_secs(run.timeout.into()));
    if let Some(count) = run.workers {
        job.workers(count.into());
    }
    if let Some(count) = run.processes {
        job.processes(count.into());
    }
    if !run.cluster.is_empty() {
        job.cluster(&run.cluster, &secret(run.secret_file.as_deref())?)?;
    }
    if let Some(folder) = &run.state {
        job.state(folder);
    }
    if let Some(location) = &run.changes {
        job.changes(location);
    }
    if run.quiet {
        job.on_event(show_quietly);
    }
    if run.watch {
        return Ok(job.watch(&stop_on_interrupt()?)?);
    }
    let start = Instant::now();
    job.run()?;
    progress::summary(start).filter(|_| !run.quiet).inspect(|summary| tell(summary));
    Ok(())
}

/// The first interrupt lets the current update finish. A second one ends the process at once.
fn stop_on_interrupt() -> Result<Stop, Failure> {
    let stop = Stop::new();
    let asked = stop.clone();
    ctrlc::set_handler(move || if asked.is_requested() { std::process::exit(130) } else { asked.request() })
        .map_err(|error| Failure::run(format!("cannot catch interrupts: {error}")))?;
    Ok(stop)
}

fn secret(file: Option<&Path>) -> Result<Vec<u8>, Failure> {
    let bytes = match file {
        Some(file) => std::fs::read(file)
            .map_err(|error| Failure::usage(format!("cannot read {}: {error}", file.display())))?,
        None => std::env::var_os(SECRET_VARIABLE).unwrap_or_default().into_encoded_bytes(),
    };
    if bytes.trim_ascii().is_empty() {
        return Err(Failure::usage(format!(
            "a cluster needs a secret: give --secret-file a file that holds one, or set {SECRET_VARIABLE}"
        )));
    }
    Ok(bytes)
}

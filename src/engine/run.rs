//! Runs a job: once, from saved state, or as a watch.

use std::collections::BTreeSet;
use std::path::Path;

use freshet_lowering::Job as SavedJob;
use freshet_plan::{Output, Plan, RunError, ScriptFault};
use freshet_storage::state::Folder;

use super::changes::ChangeList;
use super::compile::{overlap, plan_of};
use super::host::LocalHost;
use super::rejects::RejectList;
use super::state_folder::scratch_folder;
use super::{Error, Job, Stop, processes, stages, streams, watch};

/// With `watch`, it goes on until that is requested.
pub fn run(job: &Job, watch: Option<&Stop>) -> Result<(), Error> {
    let (host, incremental) = (LocalHost::new(job), watch.is_some() || job.state.is_some());
    let plan_of_run = || {
        let plan = plan_of(job, &host, incremental)?;
        streams::refuse_replay(job, plan.all_outputs(), watch.is_some())?;
        if let Some(first) = plan.earlier_stages.first().filter(|_| watch.is_some()) {
            let span = first.commands.first().map_or_else(|| &first.outputs[0].span, |command| &command.span);
            let message =
                format!("--watch keeps one dataflow running, but the script must wait for `{}`", span.text());
            let help = "leave out commands (freshet replaces its own outputs) and use aliases in place of \
                        stored paths; or rerun with --state";
            return Err(ScriptFault::new(span, message).with_help(help).into());
        }
        refuse_clashes(job, &plan, &host).map(|()| plan)
    };
    let plan = plan_of_run()?;
    job.temp.as_deref().map(refuse_unusable).transpose()?;
    // Mere definitions must not push the results of other cells out of the state.
    if job.settings.is_cell && watch.is_none() && plan.outputs.is_empty() && plan.earlier_stages.is_empty() {
        return Ok(());
    }
    let changes = ChangeList::new(job.changes.as_deref())?;
    let rejects = RejectList::new(job.settings.rejects.as_deref())?;
    let placement = |stage| processes::placement(job, &host, incremental, stage);
    let saved_job = |folder: &Path, stage: usize, outputs: &[Output]| -> Result<SavedJob, RunError> {
        let files =
            job.settings.scripts.iter().filter(|script| script.text.is_none() || job.settings.is_cell);
        let name = Vec::from_iter(files.map(|script| script.name.display().to_string())).join(", ");
        // Cells may share a name, and each must keep its state.
        let name = if job.settings.is_cell {
            format!("{name}, step {}", job.settings.earlier.len() + 1)
        } else {
            name
        };
        let name = if stage == 0 { name } else { format!("{name}, stage {}", stage + 1) };
        let (placement, open) =
            (placement(stage), if job.state.is_some() { Folder::open_or_create } else { Folder::temporary });
        let folder = open(folder, &placement.budget)?;
        folder.save_choices(&host.answers.borrow().choices)?;
        Ok(SavedJob::saved(folder, name, outputs.to_vec(), placement))
    };
    if let Some(stop) = watch {
        let temporary = job.state.is_none().then(|| scratch_folder(job.budget().temp())).transpose()?;
        let folder =
            job.state.as_deref().or(temporary.as_ref().map(|it| it.path())).expect("one of them is there");
        let compile = || plan_of_run().map(|plan| (plan, placement(0)));
        return watch::watch(
            saved_job(folder, 0, &plan.outputs)?,
            &plan,
            &host,
            &compile,
            changes,
            &rejects,
            stop,
        );
    }
    let mut rejected = BTreeSet::new();
    let outcome = stages::run(&plan, &job.listener, changes, |stage, outputs, changes| {
        let mut report = match &job.state {
            _ if streams::is_live(job, outputs) => streams::run(job, outputs, &placement(stage), &rejects),
            None => {
                freshet_lowering::Job::new(outputs.to_vec(), placement(stage)).update(&|| changes.start())
            }
            Some(folder) => saved_job(folder, stage, outputs)?.update(&|| changes.start()),
        }?;
        rejected.append(&mut report.rejects);
        rejects.write(&rejected).map(|()| report)
    });
    Ok(outcome.and(rejects.close())?)
}

/// A folder for temporary files that takes none must not show that only hours into a run.
fn refuse_unusable(temp: &Path) -> Result<(), Error> {
    let refusal = |error| Error::usage(format!("--temp {} takes no files: {error}", temp.display()));
    freshet_plan::private::nameless_file(temp).map(drop).map_err(refusal)
}

/// The paths that the flags write to must be free of what the scripts read and write.
fn refuse_clashes(job: &Job, plan: &Plan, host: &LocalHost) -> Result<(), Error> {
    let mut taken: Vec<_> =
        plan.all_outputs().filter_map(|output| Some(output.sink.path()?.to_owned())).collect();
    let refuse = |flag: &str, path: &Path, taken: &[std::path::PathBuf]| match taken
        .iter()
        .find(|it| overlap(path, it))
    {
        Some(other) => Err(Error::usage(format!(
            "{flag} {} clashes with {}, which the job uses",
            path.display(),
            other.display()
        ))),
        None => Ok(()),
    };
    job.state.iter().try_for_each(|folder| refuse("--state", folder, &taken))?;
    let lists = [("--changes", &job.changes), ("--rejects", &job.settings.rejects)];
    if lists.iter().all(|(_, location)| location.is_none()) {
        return Ok(());
    }
    taken.extend(host.files_read.borrow().iter().cloned());
    taken.extend(plan.sources().iter().flat_map(|source| source.files()).flatten().map(|file| file.path));
    for (flag, path) in
        lists.into_iter().filter_map(|(flag, location)| Some((flag, Path::new(location.as_ref()?))))
    {
        refuse(flag, path, &taken)?;
        if flag == "--rejects" && plan.sources().iter().any(|source| source.inspector().would_read(path)) {
            return Err(Error::usage(format!("{flag} {} would lie among the inputs", path.display())));
        }
        taken.push(path.to_owned());
    }
    Ok(())
}

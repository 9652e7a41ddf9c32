//! `--processes`, `--cluster` and `freshet worker`: from the flags to a placement, and the other end of each.

use std::net::{IpAddr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use freshet_lowering::Placement;
use freshet_lowering::cluster::{self, Cluster, Members, Secret};
use freshet_plan::RunError;

use crate::Error;
use crate::cli::{Run, Scripts, Worker};
use crate::compile::compile;
use crate::host::{Answers, LocalHost};
use crate::messages::{self, tell};

pub fn members(run: &Run) -> Result<Option<Members>, Error> {
    if run.cluster.is_empty() {
        return Ok(run.processes.map(|count| Members::Local(count.into())));
    }
    Ok(Some(Members::Hosts(run.cluster.clone(), secret(run.secret_file.as_deref())?)))
}

/// For one stage of the plan that `host` has just helped to build.
pub fn placement(run: &Run, members: Option<&Members>, host: &LocalHost, stage: usize) -> Placement {
    let cluster = members.map(|members| {
        let recipe =
            serde_json::to_string(&(&run.scripts, &*host.answers.borrow(), run.is_incremental(), stage));
        // Only a script's name that is not Unicode has no JSON. The members then report the recipe as unreadable.
        Arc::new(Cluster::new(
            members.clone(),
            Duration::from_secs(run.timeout.into()),
            recipe.unwrap_or_default(),
        ))
    });
    Placement { workers: run.workers.map(usize::from), cluster, progress: messages::progress }
}

pub fn take_part(address: IpAddr) -> Result<(), Error> {
    Ok(cluster::take_part(address, &|recipe| {
        let (scripts, answers, is_incremental, stage): (Scripts, Answers, bool, usize) =
            serde_json::from_str(recipe)
                .map_err(|_| RunError::new("cannot read the job; is each script's name Unicode?"))?;
        let plan =
            compile(&scripts, &LocalHost::repeating(&scripts, answers), is_incremental).map_err(|error| {
                match error {
                    Error::Usage(message) => RunError::new(message),
                    Error::Run(error) => error,
                }
            })?;
        Ok(plan.stages().nth(stage).map(|(outputs, _)| outputs.to_vec()).unwrap_or_default())
    })?)
}

pub fn serve(worker: &Worker) -> Result<(), Error> {
    let secret = secret(worker.secret_file.as_deref())?;
    let serve = |listener: TcpListener| {
        tell(&format!("listening on {}", listener.local_addr()?));
        cluster::serve(&listener, &secret, tell)
    };
    let Err(error) = TcpListener::bind(&worker.listen).and_then(serve);
    Err(RunError::new(format!("cannot serve on {}: {error}", worker.listen)).into())
}

/// White space around it is no part of it, so that a file and a variable can hold the same.
fn secret(file: Option<&Path>) -> Result<Secret, Error> {
    let bytes = match file {
        Some(file) => std::fs::read(file)
            .map_err(|error| Error::Usage(format!("cannot read {}: {error}", file.display())))?,
        None => std::env::var_os(Secret::VARIABLE).unwrap_or_default().into_encoded_bytes(),
    };
    match bytes.trim_ascii() {
        [] => Err(Error::Usage(format!(
            "a cluster needs a secret: give --secret-file a file that holds one, or set {}",
            Secret::VARIABLE
        ))),
        secret => Ok(Secret::new(secret.to_vec())),
    }
}

//! A program can check a job, run it once, or keep it running.

use super::compile::plan_of;
use super::error::sheltered;
use super::host::LocalHost;
use super::{Error, Job, Stop, run};

impl Job {
    /// Looks for faults in the scripts, without reading their data or running their commands.
    pub fn check(&self) -> Result<(), Error> {
        sheltered(|| plan_of(self, &LocalHost::looking_at(self), false).map(drop))
    }

    /// Runs the scripts and replaces their outputs.
    pub fn run(&self) -> Result<(), Error> {
        sheltered(|| run::run(self, None))
    }

    /// Runs the scripts, and updates the outputs whenever an input or a script changes, until it is stopped.
    pub fn watch(&self, stop: &Stop) -> Result<(), Error> {
        sheltered(|| run::run(self, Some(stop)))
    }
}

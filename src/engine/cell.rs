//! Scripts that build on earlier ones, as in a shell or a notebook.

use std::collections::{BTreeMap, HashMap};

use super::error::sheltered;
use super::front_ends::written_plan;
use super::host::LocalHost;
use super::inspect::field_names;
use super::{Error, Job, Script};

impl Job {
    /// Makes the job one step of a session. Its script sees the definitions of the earlier ones, whose outputs and
    /// commands are not run again. With [`Job::state`], each relation that is shown or stored is kept for later steps.
    pub fn after(&mut self, earlier: impl IntoIterator<Item = Script>) -> &mut Self {
        self.settings.earlier.extend(earlier.into_iter().map(|script| script.0));
        self.settings.is_cell = true;
        self
    }

    /// The variables that the scripts assign, each with the names of its fields. Meteor's records have no schema, so
    /// their fields are those that the script names or that the first records of an input have.
    pub fn variables(&self) -> Result<BTreeMap<String, Vec<String>>, Error> {
        sheltered(|| {
            let plan = written_plan(self, &LocalHost::looking_at(self))?;
            let latest = BTreeMap::from_iter(plan.variables.iter().map(|it| (it.name.clone(), it)));
            let mut known = HashMap::new();
            Ok(latest.into_iter().map(|(name, variable)| (name, field_names(variable, &mut known))).collect())
        })
    }
}

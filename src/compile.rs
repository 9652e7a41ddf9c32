//! From the script that the command line names to a plan that is ready to run.

use std::sync::Arc;

use freshet_plan::rules::{self, Preparation};
use freshet_plan::{Host, Plan, Registry, Script, ScriptFault};
use jiff::Timestamp;

use crate::Error;
use crate::cli::Scripts;
use crate::host::LocalHost;

type FrontEnd = fn(&Arc<Script>, &[(String, String)], &Registry, &dyn Host) -> Result<Plan, ScriptFault>;

/// By the ending of the script's name.
const FRONT_ENDS: &[(&str, FrontEnd)] =
    &[("meteor", freshet_lang::meteor::compile), ("pig", freshet_lang::pig::compile)];

fn packages() -> Registry {
    let mut registry = Registry::default();
    registry.add(freshet_ops_core::pig_package());
    registry.add(freshet_ops_core::core_package());
    registry.add(freshet_ops_dc::package());
    registry.add(freshet_ops_ie::package());
    registry
}

pub fn compile(scripts: &Scripts) -> Result<Plan, Error> {
    let host =
        LocalHost { now: scripts.now.unwrap_or_else(Timestamp::now).as_millisecond(), seed: scripts.seed };
    let name = scripts.path.display().to_string();
    let text = host.read_text(&scripts.path).map_err(Error::Usage)?;
    let ending = scripts.path.extension().unwrap_or_default();
    let Some((_, front_end)) = FRONT_ENDS.iter().find(|(known, _)| ending.eq_ignore_ascii_case(known)) else {
        return Err(Error::Usage(format!("{name}: a script's name must end in .meteor or .pig")));
    };
    let mut plan = front_end(&Arc::new(Script { name, text }), &scripts.parameters, &packages(), &host)?;
    rules::prepare(&mut plan.outputs, Preparation { optimize: !scripts.no_optimize, incremental: false });
    Ok(plan)
}

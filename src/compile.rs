//! From the scripts that the command line names to one plan that is ready to run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use freshet_plan::rules::{self, Preparation};
use freshet_plan::{Host, Output, Plan, Registry, Script, ScriptFault};

use crate::Error;
use crate::cli::Scripts;
use crate::host::LocalHost;
use crate::messages::tell;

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
    registry.add(freshet_ops_rdf::package());
    registry.add(freshet_ops_stream::package());
    registry
}

/// Compiles, and tells the user of what is odd about the outputs.
pub fn plan_of(scripts: &Scripts, host: &LocalHost, incremental: bool) -> Result<Plan, Error> {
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

/// `incremental` says whether the plan will be fed changes.
pub fn compile(scripts: &Scripts, host: &dyn Host, incremental: bool) -> Result<Plan, Error> {
    let (registry, mut job) = (packages(), Plan::default());
    let read = |path: &PathBuf| -> Result<_, Error> {
        let text = host.read_text(path).map_err(Error::Usage)?;
        Ok(Arc::new(Script { name: path.display().to_string(), text }))
    };
    let files = scripts.parameter_files.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let parameters = freshet_lang::pig::parameters(&files, &scripts.parameters, host)?;
    for path in &scripts.paths {
        let script = read(path)?;
        let ending = if scripts.pig { "pig".as_ref() } else { path.extension().unwrap_or_default() };
        let Some((_, front_end)) = FRONT_ENDS.iter().find(|(known, _)| ending.eq_ignore_ascii_case(known))
        else {
            return Err(Error::Usage(format!(
                "{}: a script's name must end in .meteor or .pig",
                script.name
            )));
        };
        job.merge(front_end(&script, &parameters, &registry, host)?);
    }
    if let Some(text) = scripts.execute.clone() {
        let script = Arc::new(Script { name: "<statements>".to_owned(), text });
        job.merge(freshet_lang::pig::compile(&script, &parameters, &registry, host)?);
    }
    for outputs in job.earlier_stages.iter_mut().map(|stage| &mut stage.outputs).chain([&mut job.outputs]) {
        refuse_clashing_outputs(outputs)?;
        rules::prepare(outputs, Preparation { optimize: !scripts.no_optimize, incremental });
    }
    Ok(job)
}

/// Whether writing to one of the paths would replace the other, however they are spelled.
pub fn overlap(a: &Path, b: &Path) -> bool {
    let [a, b] = [a, b].map(|path| {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let real = |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
        path.ancestors().find_map(real).unwrap_or(path)
    });
    a.starts_with(&b) || b.starts_with(&a)
}

fn refuse_clashing_outputs(outputs: &[Output]) -> Result<(), ScriptFault> {
    let written: Vec<_> =
        outputs.iter().filter_map(|output| Some((output.sink.path()?, &output.span))).collect();
    for (number, (path, span)) in written.iter().enumerate() {
        if let Some((_, earlier)) = written[..number].iter().find(|(other, _)| overlap(path, other)) {
            let fault =
                ScriptFault::new(span, format!("`{}` clashes with what {earlier} writes", path.display()));
            return Err(fault.with_help("give each output a path of its own"));
        }
    }
    Ok(())
}

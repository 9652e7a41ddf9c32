//! Public static Java methods, run by `java`.

use std::path::{Path, PathBuf};

use freshet_plan::user_code::{Dialect, UserFunction};
use freshet_plan::{Fingerprint, ScriptFault, Span, Value};

use crate::NoteFile;
use crate::helper::Recipe;

const HELPER: &str = include_str!("../helpers/Helper.java");

pub fn functions(
    method: &str,
    class_path: &[String],
    dialect: Dialect,
    at: &Span,
    note: NoteFile,
) -> Result<Vec<UserFunction>, ScriptFault> {
    let (mut entries, mut absent) = (Vec::new(), Vec::new());
    for written in class_path {
        let found = matches_of(written);
        absent.extend(found.is_empty().then_some(written.as_str()));
        entries.extend(found);
    }
    let entries = Value::array(entries.iter().map(|it| it.display().to_string().into()));
    let recipe = Recipe {
        program: "java",
        prepare: |command, folder| {
            let source = folder.join("Helper.java");
            command.args(["-XX:+UseSerialGC", "-XX:-UsePerfData"]).arg(&source);
            std::fs::write(source, HELPER)
        },
        load: Value::tuple([method.into(), entries, (dialect == Dialect::Pig).into()]),
        dialect,
        at: at.clone(),
    };
    recipe.functions(Fingerprint::of(method), note).map_err(|refusal| {
        let (message, help) = refusal.message.split_once("\nhelp: ").unwrap_or((&refusal.message, ""));
        let fault = ScriptFault::new(at, message);
        match (&absent[..], help) {
            ([], "") => fault,
            (_, "") => fault.with_help(format!("there is no `{}`", absent.join("`, `"))),
            _ => fault.with_help(help),
        }
    })
}

/// The jars and folders that a path or a glob stands for.
fn matches_of(written: &str) -> Vec<PathBuf> {
    let path = Path::new(if written.is_empty() { "." } else { written });
    if path.exists() {
        return vec![path.to_owned()];
    }
    glob::glob(written).into_iter().flatten().flatten().collect()
}

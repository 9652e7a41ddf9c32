//! Public static Java methods, run by `java`.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use freshet_plan::user_code::{Dialect, UserFunction};
use freshet_plan::{Fingerprint, ScriptFault, Span, Value};

use crate::Notes;
use crate::files::Files;
use crate::helper::{Loaded, Pool, Runtime};

const JAVA: Runtime = Runtime {
    program: "java",
    prepare: |command, folder| {
        let source = folder.join("Helper.java");
        command.args(["-XX:+UseSerialGC", "-XX:-UsePerfData"]).arg(&source);
        std::fs::write(source, include_str!("../helpers/Helper.java"))
    },
};

/// Java is slow to start and large, so the methods of one class path share their helpers.
struct Shared {
    key: (Vec<PathBuf>, Dialect),
    files: Files,
    pool: Weak<Pool>,
}

thread_local!(static SHARED: RefCell<Vec<Shared>> = const { RefCell::new(Vec::new()) });

pub fn functions(
    method: &str,
    class_path: &[String],
    dialect: Dialect,
    at: &Span,
    notes: &dyn Notes,
) -> Result<Vec<UserFunction>, ScriptFault> {
    if is_named_like_a_class(method) {
        let message =
            format!("`{method}` is a class, and classes that extend Pig's Java API are not supported");
        return Err(ScriptFault::new(at, message).with_help(format!(
            "name a public static method, as in `{method}.apply`, or write the function in Python"
        )));
    }
    let (mut entries, mut absent) = (Vec::new(), Vec::new());
    for written in class_path {
        let found = matches_of(written);
        absent.extend(found.is_empty().then_some(written.as_str()));
        entries.extend(found);
    }
    let paths = Value::array(entries.iter().map(|it| it.display().to_string().into()));
    let (request, key) =
        (Value::tuple([method.into(), paths, (dialect == Dialect::Pig).into()]), (entries, dialect));
    let known = SHARED.with_borrow_mut(|all| all.extract_if(.., |it| it.key == key).next());
    let pool = known.filter(|it| it.files.are_unchanged()).and_then(|it| it.pool.upgrade());
    let pool = pool.filter(|pool| !pool.footprint.findings().are_outdated());
    let pool = pool.unwrap_or_else(|| Pool::new(JAVA, dialect));
    let Loaded { functions, files } =
        pool.load(request, Fingerprint::of(method), at, notes).map_err(|refusal| {
            let (message, help) = refusal.message.split_once("\nhelp: ").unwrap_or((&refusal.message, ""));
            let fault = ScriptFault::new(at, message);
            match (&absent[..], help) {
                ([], "") => fault,
                (_, "") => fault.with_help(format!("there is no `{}`", absent.join("`, `"))),
                _ => fault.with_help(help),
            }
        })?;
    SHARED.with_borrow_mut(|all| all.push(Shared { key, files, pool: Arc::downgrade(&pool) }));
    Ok(functions)
}

/// Only its last part is capitalised. This needs neither Java nor the jar.
fn is_named_like_a_class(name: &str) -> bool {
    name.rsplit('.')
        .enumerate()
        .all(|(position, part)| part.starts_with(char::is_uppercase) == (position == 0))
}

/// The jars and folders that a path or a glob stands for.
fn matches_of(written: &str) -> Vec<PathBuf> {
    let path = Path::new(if written.is_empty() { "." } else { written });
    if path.exists() {
        return vec![path.to_owned()];
    }
    glob::glob(written).into_iter().flatten().flatten().collect()
}

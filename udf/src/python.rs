//! The top-level functions of Python code, run by `python3`.

use std::path::Path;

use freshet_plan::user_code::{Dialect, UserFunction};
use freshet_plan::{Fingerprint, ScriptFault, Span, Value};

use crate::Notes;
use crate::helper::{Pool, Refusal, Runtime};

const HELPER: &str = include_str!("../helpers/helper.py");
const FOOTPRINT: &str = include_str!("../helpers/freshet_footprint.py");
/// The working folder leaves the search path first, since a file there may be named like a standard module.
const START: &str = "import sys; sys.path[:] = filter(None, sys.path); import os, types
sys.modules['freshet_footprint'] = types.ModuleType('freshet_footprint')
exec(os.environ.pop('FRESHET_FOOTPRINT'), vars(sys.modules['freshet_footprint']))
exec(os.environ.pop('FRESHET_HELPER'))";

const PYTHON: Runtime = Runtime {
    program: "python3",
    prepare: |command, _| {
        command.args(["-B", "-c", START]).env("FRESHET_HELPER", HELPER).env("FRESHET_FOOTPRINT", FOOTPRINT);
        // With a fixed seed, sets have the same order in every child.
        command.env("PYTHONHASHSEED", "0");
        Ok(())
    },
};

pub fn functions(
    code: &Span,
    dialect: Dialect,
    at: &Span,
    notes: &dyn Notes,
) -> Result<Vec<UserFunction>, ScriptFault> {
    let is_embedded = code.start() > 0;
    let request = Value::tuple([code.text().into(), code.file().into(), is_embedded.into()]);
    // The same text in another folder finds other files beside it.
    let identity =
        Fingerprint::of_value(&(code.text(), Path::new(code.file()).parent().and_then(Path::to_str)));
    let loaded = Pool::new(PYTHON, dialect).load(request, identity, at, notes);
    loaded.map(|it| it.functions).map_err(|Refusal { message, line }| {
        let place = line.and_then(|line| line_of(code, line));
        let fault = ScriptFault::new(place.as_ref().unwrap_or(at), &message);
        if message.contains("SyntaxError") { fault.with_help("the code is run by Python 3") } else { fault }
    })
}

/// The line of that number, without its indentation.
fn line_of(code: &Span, number: usize) -> Option<Span> {
    let mut lines = code.text().split_inclusive('\n');
    let start: usize = lines.by_ref().take(number.checked_sub(1)?).map(str::len).sum();
    let line = lines.next()?.trim_end();
    Some(code.part(start + line.len() - line.trim_start().len()..start + line.len()))
}

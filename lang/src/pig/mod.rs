//! The Pig Latin front end.
//!
//! `parameters` substitutes into the text, `parse` makes a `syntax` tree of it, `typing` gives expressions their
//! types and picks the functions for them, and `compile` turns statements into a plan.

mod compile;
mod delimiter;
mod lexemes;
mod parameters;
mod parse;
mod relation;
mod source;
mod syntax;
mod types;
mod typing;
mod user_code;

use std::sync::Arc;

use freshet_plan::limits::max_nesting;
use freshet_plan::{Host, Script, ScriptFault, Span};

pub(crate) use compile::Compiler;
pub use compile::is_idle_setting;
pub use typing::offered;

type Result<T> = std::result::Result<T, ScriptFault>;

/// The parameters that the files set, of which a later one wins, and over all of them those that are given.
pub fn parameters(
    files: &[Arc<Script>],
    given: &[(String, String)],
    host: &dyn Host,
) -> std::result::Result<Vec<(String, String)>, ScriptFault> {
    let mut parameters = parameters::Parameters::new(given);
    files.iter().try_for_each(|file| parameters.read_file(&source::Source::of(file), given, host))?;
    let is_given = |name: &String| given.iter().any(|(known, _)| known == name);
    Ok(parameters.into_pairs().filter(|(name, _)| !is_given(name)).chain(given.iter().cloned()).collect())
}

/// Refuses a part of Pig Latin that is not built.
fn unsupported(span: &Span, what: impl std::fmt::Display) -> ScriptFault {
    ScriptFault::new(span, format!("{what} is not supported"))
}

fn too_deep(span: &Span) -> ScriptFault {
    ScriptFault::new(span, format!("this is nested more than {} levels deep", max_nesting()))
        .with_help("split it into several steps, or raise --max-nesting")
        .with_help("compute parts of it in statements of their own")
}

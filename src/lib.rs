//! Runs Meteor and Pig Latin scripts on differential dataflow.
//!
//! An [`Engine`] holds packages of operators and functions, and makes a [`Job`] of one or more [`Script`]s.

#![warn(missing_docs)]

mod cli;
mod engine;

pub use cli::command_line;
pub use engine::{Engine, Error, ErrorKind, Event, Job, Language, Progress, Script, StateFolder, Stop};

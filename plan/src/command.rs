//! What a script does to files, or has a shell do, between two dataflows.

use crate::diagnostic::Span;

#[derive(Clone, Debug)]
pub struct Command {
    pub action: Action,
    pub span: Span,
}

/// Paths that must exist may be globs.
#[derive(Clone, Debug)]
pub enum Action {
    Remove {
        paths: Vec<String>,
        must_exist: bool,
        with_folders: bool,
    },
    MakeFolders(Vec<String>),
    /// Makes empty files where there are none.
    Touch(Vec<String>),
    /// Into `to` if that is a folder, else to that name.
    Copy {
        from: Vec<String>,
        to: String,
        may_replace: bool,
    },
    Move {
        from: Vec<String>,
        to: String,
    },
    /// Joins the files that the paths stand for, into a file or else on standard output.
    Concatenate {
        from: Vec<String>,
        to: Option<String>,
    },
    List(Vec<String>),
    Print(String),
    Shell(String),
}

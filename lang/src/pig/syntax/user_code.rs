//! This is the syntax tree of the statements that bring in code of other languages.

use freshet_plan::Span;
use freshet_plan::user_code::ShellCommand;

use super::Word;
use crate::pig::types::Schema;

pub enum UserStatement {
    /// What stands between `<%` and `%>`.
    Embedded(Span),
    Register {
        path: Word,
        language: Option<Word>,
        namespace: Option<Word>,
    },
    DefineCommand(Word, ShellCommand),
    Meteor {
        outputs: Vec<Word>,
        keyword: Span,
        body: Span,
        schemas: Vec<Schema>,
    },
}

/// What STREAM or RSCRIPT sends a relation through.
pub enum Through {
    Command(ShellCommand, Span),
    Defined(Word),
    R(Word),
}

//! This is the syntax tree of the RDF extension.

use super::{Column, Input, Statement, Word};
use crate::pig::source::Source;

pub enum RdfStatement {
    Prefix {
        name: String,
        iri: String,
    },
    /// `a = RDFLOAD('path')` calls a macro, if the script has one of that name.
    CallOrLoad {
        name: String,
        call: Box<Statement>,
        load: Box<Statement>,
    },
}

pub enum RdfOperation {
    /// With the place that it is grouped on.
    Load(Word, Option<Column>),
    Tuplify(Input, Column),
    /// With the text between the braces.
    Match(Input, Source),
}

impl RdfOperation {
    pub fn inputs(&self) -> Vec<&Input> {
        match self {
            RdfOperation::Load(..) => Vec::new(),
            RdfOperation::Tuplify(input, _) | RdfOperation::Match(input, _) => vec![input],
        }
    }
}

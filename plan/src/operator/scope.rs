//! What the names in an operator's expressions stand for.

use crate::expr::{Expr, Key};

/// The variables and bare fields that an operator offers. The front end adds parameters, constants and data sets.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// The first of a name counts.
    variables: Vec<(String, Meaning)>,
    fields: Option<Meaning>,
}

#[derive(Clone, Debug)]
pub enum Meaning {
    Value(Expr),
    /// An array of records, none missing. A field step straight on it must start one of the `keys`: paths in a
    /// record, each with the value that the whole group has there.
    Group {
        bag: Expr,
        keys: Vec<(Vec<Key>, Expr)>,
    },
    /// An array of records, none missing, that the operator need not build, nor its slices by constants.
    Frame(Expr),
    /// Using it is a script fault, with this advice.
    Refused(String),
}

impl From<Expr> for Meaning {
    fn from(value: Expr) -> Self {
        Meaning::Value(value)
    }
}

impl Scope {
    /// Binds `$name`, hiding any other of that name.
    pub fn bind(mut self, name: &str, meaning: impl Into<Meaning>) -> Self {
        self.variables.insert(0, (name.to_owned(), meaning.into()));
        self
    }

    /// Gives a meaning to those of the names that have none yet.
    pub(super) fn names(mut self, names: &[String], meaning: impl Into<Meaning>) -> Self {
        let meaning = meaning.into();
        self.variables.extend(names.iter().map(|name| (name.clone(), meaning.clone())));
        self
    }

    /// Makes bare names the fields of a record, or refuses them.
    pub fn fields(self, record: impl Into<Meaning>) -> Self {
        Scope { fields: Some(record.into()), ..self }
    }

    pub fn variable(&self, name: &str) -> Option<&Meaning> {
        self.variables.iter().find(|(known, _)| known == name).map(|(_, meaning)| meaning)
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(|(name, _)| name.as_str())
    }

    /// What bare names are fields of.
    pub fn record(&self) -> Option<&Meaning> {
        self.fields.as_ref()
    }
}

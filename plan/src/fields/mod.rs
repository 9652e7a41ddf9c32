//! The fields that a script reads from the records of its sources.
//!
//! A source that knows them can match a header that spells them otherwise, and tell which of them no record has.
//! They are found in the plan as it was written, so the optimiser has no say in either.

mod absent;
mod lineage;
mod shape;
mod telling;

use std::collections::{BTreeMap, BTreeSet};

pub use absent::refuse_absent;
pub use lineage::Lineage;
pub use telling::tell_sources;

use crate::diagnostic::{ScriptFault, Span, nearest};
use crate::fingerprint::Fingerprint;
use crate::value::Text;

/// The names that lead from a record to one of its fields.
pub type FieldPath = Vec<Text>;

/// A field of the records of the source node that has this fingerprint.
pub type Origin = (Fingerprint, FieldPath);

#[derive(Clone, Debug)]
pub struct FieldRead {
    pub name: Text,
    /// Where the value can come from. With none, the script has built the record itself, without the field.
    pub origins: BTreeSet<Origin>,
    /// The fields that the script has put into the record.
    pub built: Vec<Text>,
    /// Where the script spells the name. None if it is no fault that no origin has the field.
    pub span: Option<Span>,
    /// Where the script groups by it, if it does.
    pub key: Option<Span>,
    /// Whether the script spells the name bare and gets a constant. The field is then not read, and must not exist.
    pub is_shadowed: bool,
}

impl FieldRead {
    /// The fault for a shadowed field that does exist.
    pub fn shadowing(&self) -> ScriptFault {
        let name = self.name.as_str();
        let span = self.span.clone().unwrap_or_else(Span::nowhere);
        ScriptFault::new(&span, format!("`{name}` is both a constant and a column"))
            .with_help(format!("give the constant another name, and write `$record.{name}` for the column"))
    }

    /// The warning for a field that no record has, given the names that they do have.
    pub fn absence<'a>(&'a self, known: impl IntoIterator<Item = &'a str>) -> String {
        format!("no record has the field `{}`{}", self.name.as_str(), self.help(known))
    }

    /// The nearest of the names that are there, or else some of them.
    fn help<'a>(&'a self, known: impl IntoIterator<Item = &'a str>) -> String {
        const LISTED: usize = 8;
        let known = BTreeSet::from_iter(known.into_iter().chain(self.built.iter().map(Text::as_str)));
        match nearest(&self.name, known.iter().copied()) {
            Some(near) => format!("; did you mean `{near}`?"),
            None if known.is_empty() => String::new(),
            None => {
                let listed = Vec::from_iter(known.iter().copied().take(LISTED)).join("`, `");
                format!("; the fields are `{listed}`{}", if known.len() > LISTED { ", …" } else { "" })
            }
        }
    }
}

/// The reads that reach one source.
#[derive(Default)]
pub struct Expected {
    /// The source's node before any rule rewrote it.
    pub source: Fingerprint,
    pub reads: Vec<FieldRead>,
    /// Whether whole records can reach an output, so that every column counts.
    pub is_copied: bool,
    /// The columns that the script orders by, each with a place where it does.
    pub ordered: BTreeMap<Text, Span>,
}

impl Expected {
    pub fn paths(&self) -> BTreeSet<&FieldPath> {
        self.paths_of(self.reads.iter())
    }

    /// Those that some record should have.
    pub fn needed_paths(&self) -> BTreeSet<&FieldPath> {
        self.paths_of(self.reads.iter().filter(|read| read.span.is_some()))
    }

    /// Those that records are grouped by.
    pub fn key_paths(&self) -> BTreeSet<&FieldPath> {
        self.paths_of(self.reads.iter().filter(|read| read.key.is_some()))
    }

    fn paths_of<'a>(&self, reads: impl Iterator<Item = &'a FieldRead>) -> BTreeSet<&'a FieldPath> {
        let origins = reads.filter(|read| !read.is_shadowed).flat_map(|read| &read.origins);
        origins.filter(|(source, _)| *source == self.source).map(|(_, path)| path).collect()
    }
}

/// What one file has of the fields that are needed.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub lacks: Vec<FieldPath>,
    /// Some of the fields that it has, if it lacks any.
    pub has: Vec<FieldPath>,
    /// Without records or a header, it says nothing of how a field is spelled.
    pub is_empty: bool,
    /// Two values of a key among its first records that differ only in spelling.
    pub lookalikes: Vec<(FieldPath, [Text; 2])>,
}

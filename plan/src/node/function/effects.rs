//! Operators and their functions declare which fields and annotations they touch, so that rules can move or skip them.

use std::sync::Arc;

use super::Function;

/// The field that holds a document's annotations: an array of objects, each with its [`Kind::FIELD`].
pub const ANNOTATIONS: &str = "annotations";

/// A kind of annotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub name: &'static str,
    /// All fields that a new annotation of the kind can have.
    pub fields: &'static [&'static str],
    /// Whether a step that needs the kind adds it to a document that has none.
    pub has_default: bool,
}

impl Kind {
    /// The field of an annotation that names its kind.
    pub const FIELD: &str = "kind";
}

/// What a step does to each record. The default touches nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effects {
    /// The fields that it reads.
    pub reads: &'static [&'static str],
    /// The fields that it may set or remove. All others pass through.
    pub writes: &'static [&'static str],
    /// The annotations that it reads.
    pub needs: &'static [Kind],
    /// The annotations that it adds, besides those that it needs and that have a default.
    pub gives: &'static [Kind],
}

impl Effects {
    pub const NONE: Effects = Effects { reads: &[], writes: &[], needs: &[], gives: &[] };

    /// Every kind that the step may add.
    pub fn adds(&self) -> impl Iterator<Item = &'static Kind> + use<> {
        self.needs.iter().filter(|kind| kind.has_default).chain(self.gives)
    }
}

/// Makes the function that adds only these kinds, and otherwise does the same. If it takes fewer arguments, the
/// last ones are not computed.
pub type AddingOnly = dyn Fn(&[Kind]) -> Function + Send + Sync;

/// How a function's result follows from the records or annotations among its arguments.
#[derive(Clone)]
pub enum Access {
    /// It gives its first argument, a record, with only the fields in `writes` changed. So a filter on other
    /// fields runs before it, and it is not called if only other fields are read. To write annotations without
    /// reading them is to replace them all.
    Changes { writes: Vec<String>, reads_annotations: bool },
    /// It gives an object as it is, and for any other argument has only this field.
    Wraps(&'static str),
    /// Given a text and its annotations, it gives the new annotations. It adds only the kinds that are read.
    Annotates(Effects, Arc<AddingOnly>),
    /// Of the annotations in its first two arguments, it reads only these kinds.
    Reads(&'static [Kind]),
    /// Of the annotations in its first argument, it reads only the kind that its second names.
    ReadsNamedKind,
}

impl From<Effects> for Access {
    /// For a function from a record to that record, changed.
    fn from(effects: Effects) -> Access {
        Access::Changes {
            writes: effects.writes.iter().map(|field| (*field).to_owned()).collect(),
            reads_annotations: effects.reads.contains(&ANNOTATIONS)
                || effects.writes.contains(&ANNOTATIONS)
                || !effects.needs.is_empty(),
        }
    }
}

//! Before an epoch: has each source decide the names and types of its columns, and holds the script against them.

use std::collections::BTreeMap;
use std::sync::Mutex;

use freshet_plan::fields::refuse_absent;
use freshet_plan::primitive::Primitive;
use freshet_plan::source::{Cut, InputFile, Inquiry, Settled};
use freshet_plan::{Fingerprint, Node, RunError, lock};

use crate::parallel;

/// What sources have found out about their files, by names of their choice.
pub type Notes = BTreeMap<u128, String>;

/// What a run lets its sources do to settle their columns.
pub struct Means<'a> {
    pub threads: usize,
    pub may_guess: bool,
    pub wants_types: bool,
    pub cut: Cut,
    /// The notes of earlier runs.
    pub old: Vec<&'a Notes>,
    /// Those that this run has used or taken.
    pub new: &'a Mutex<Notes>,
}

impl Inquiry for Means<'_> {
    fn may_guess(&self) -> bool {
        self.may_guess
    }

    fn wants_types(&self) -> bool {
        self.wants_types
    }

    fn cut(&self) -> Cut {
        self.cut
    }

    fn threads(&self) -> usize {
        self.threads
    }

    fn for_each(
        &self,
        count: usize,
        work: &(dyn Fn(usize) -> Result<(), RunError> + Sync),
    ) -> Result<(), RunError> {
        parallel::map(self.threads, &vec![(); count], |number, (), _| work(number)).map(drop)
    }

    fn recall(&self, name: Fingerprint) -> Option<&str> {
        let note = self.old.iter().find_map(|notes| notes.get(&name.0))?;
        self.remember(name, note.clone());
        Some(note)
    }

    fn remember(&self, name: Fingerprint, note: String) {
        lock(self.new).insert(name.0, note);
    }
}

/// A source as one epoch sees it.
#[derive(Clone)]
pub struct Input {
    pub node: Node,
    pub files: Vec<InputFile>,
    pub settled: Settled,
}

impl Input {
    pub fn settle(node: &Node, mut files: Vec<InputFile>, means: &Means) -> Result<Input, RunError> {
        let Primitive::Source(source, span) = node.primitive() else {
            unreachable!("only sources have files")
        };
        let settled = source.settle(&mut files, means).map_err(|error| error.at(span))?;
        Ok(Input { node: node.clone(), files, settled })
    }
}

/// Fails if the script reads a column that its input does not have.
pub fn refuse_absent_columns(inputs: &[Input]) -> Result<(), RunError> {
    let expected = Vec::from_iter(inputs.iter().filter_map(|input| {
        let Primitive::Source(source, _) = input.node.primitive() else { return None };
        let path = input.files.first()?.path.display().to_string();
        let path = if path == "-" { "standard input".to_owned() } else { path };
        Some((source.expected()?, path, &input.settled.record))
    }));
    let known = expected.iter().map(|(expected, path, record)| (expected.source, (path.clone(), *record)));
    refuse_absent(expected.iter().flat_map(|it| &it.0.reads), &known.collect())
}

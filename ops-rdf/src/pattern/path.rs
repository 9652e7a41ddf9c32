//! Property paths lead from one term to another along several triples.

#[derive(Clone, Debug)]
pub enum Path {
    /// One triple with this predicate.
    Link(String),
    /// One triple with any other predicate than these.
    Except(Vec<String>),
    /// The path, from its end to its start.
    Inverse(Box<Path>),
    Sequence(Vec<Path>),
    Either(Vec<Path>),
    /// `?`, `*` or `+`. Each pair of ends counts once, however many ways there are.
    Repeated {
        path: Box<Path>,
        may_skip: bool,
        may_go_on: bool,
    },
}

impl Path {
    /// Whether it can lead from a term to itself without any triple.
    pub fn may_be_empty(&self) -> bool {
        match self {
            Path::Link(_) | Path::Except(_) => false,
            Path::Inverse(path) => path.may_be_empty(),
            Path::Sequence(paths) => paths.iter().all(Path::may_be_empty),
            Path::Either(paths) => paths.iter().any(Path::may_be_empty),
            Path::Repeated { path, may_skip, .. } => *may_skip || path.may_be_empty(),
        }
    }
}

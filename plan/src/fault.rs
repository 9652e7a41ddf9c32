//! Data faults: what goes wrong with single values during a run.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::diagnostic::Span;
use crate::value::Value;

/// One value that an expression or a reader could not handle. The result there is null, unless the
/// fault brings another.
#[derive(Clone, Debug)]
pub struct Fault(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    cause: Cow<'static, str>,
    example: Option<Value>,
    fatal: bool,
    result: Value,
}

impl Fault {
    /// Faults are counted by cause, so the cause must not quote the data: that is the example's job.
    #[cold]
    pub fn new(cause: impl Into<Cow<'static, str>>) -> Self {
        Fault(Box::new(Details { cause: cause.into(), example: None, fatal: false, result: Value::Null }))
    }

    pub fn with_example(mut self, example: &Value) -> Self {
        self.0.example = Some(example.clone());
        self
    }

    /// Gives the call this result in place of null: an array in which only one element failed, say.
    pub fn with_result(mut self, result: Value) -> Self {
        self.0.result = result;
        self
    }

    pub fn take_result(&mut self) -> Value {
        std::mem::take(&mut self.0.result)
    }

    /// Makes it fail the run. Only a function declared [`crate::Function::may_fail`] may do this.
    pub fn fatal(mut self) -> Self {
        self.0.fatal = true;
        self
    }

    pub fn cause(&self) -> &str {
        &self.0.cause
    }
}

/// All faults of one cause at one place in a script.
#[derive(Clone, Debug)]
pub struct Tally {
    pub span: Span,
    pub cause: String,
    pub fatal: bool,
    /// Retracted rows count negatively, so a fault whose row is taken back amounts to nothing.
    pub count: i64,
    pub example: Option<String>,
    /// Whether a row was taken back, which may have been the example of an earlier tally.
    pub has_retractions: bool,
}

impl Tally {
    /// The cause, with how often it occurred and an example.
    pub fn message(&self) -> String {
        match (self.count, &self.example) {
            (1, None) => self.cause.clone(),
            (1, Some(example)) => format!("{}: {example}", self.cause),
            (count, None) => format!("{} ({count} times)", self.cause),
            (count, Some(example)) => format!("{} ({count} times, such as {example})", self.cause),
        }
    }
}

/// A collection of faults, to be judged once all changes are in.
#[derive(Debug, Default)]
pub struct Faults(BTreeMap<usize, Vec<Entry>>);

#[derive(Debug)]
struct Entry {
    tally: Tally,
    /// The value that is to be the example, and its copies.
    candidate: Option<(Value, i64)>,
}

impl Faults {
    /// Counts a fault in a row that has `copies` copies.
    #[cold]
    pub fn raise(&mut self, span: &Span, fault: Fault, copies: i64) {
        let Details { cause, example, fatal, .. } = *fault.0;
        let Entry { tally, candidate } = self.entry(span, &cause, fatal);
        tally.count += copies;
        tally.has_retractions |= copies < 0;
        match (&mut *candidate, example) {
            (Some((known, net)), Some(example)) if *known == example => *net += copies,
            (None | Some((_, ..=0)), Some(example)) => *candidate = Some((example, copies)),
            _ => {}
        }
    }

    pub fn add(&mut self, other: Tally) {
        let tally = &mut self.entry(&other.span, &other.cause, other.fatal).tally;
        tally.count += other.count;
        tally.has_retractions |= other.has_retractions;
        tally.example = tally.example.take().or(other.example);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In script order. Those that have cancelled have a count of zero.
    pub fn into_tallies(self) -> impl Iterator<Item = Tally> {
        self.0.into_values().flatten().map(|Entry { tally, candidate }| {
            let example = candidate.filter(|(_, copies)| *copies > 0).map(|(value, _)| value.excerpt());
            Tally { example: tally.example.or(example), ..tally }
        })
    }

    fn entry(&mut self, span: &Span, cause: &str, fatal: bool) -> &mut Entry {
        let here = self.0.entry(span.start()).or_default();
        let known = here.iter().position(|it| it.tally.cause == cause && it.tally.span.is_same_site(span));
        let index = known.unwrap_or_else(|| {
            let (span, cause) = (span.clone(), cause.to_owned());
            let tally = Tally { span, cause, fatal, count: 0, example: None, has_retractions: false };
            here.push(Entry { tally, candidate: None });
            here.len() - 1
        });
        &mut here[index]
    }
}

//! A fault is what goes wrong with a single value during a run. Faults are counted, and judged when all rows are in.
//!
//! The fault of a call at a strict [`Span`] is a *data fault*: it fails the run, unless a catching call around it
//! gives null or rejects the row. Anywhere else a fault is a warning, unless it is declared fatal.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::diagnostic::Span;
use crate::value::Value;

/// What a function gives for one row.
pub type Outcome = Result<Value, Fault>;

/// One value that an expression or a reader could not handle. The result there is null, unless the
/// fault brings another.
#[derive(Clone, Debug)]
pub struct Fault(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    cause: Cow<'static, str>,
    example: Option<Value>,
    weight: Weight,
    result: Value,
    times: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Weight {
    /// It is not reported at all.
    Silent,
    /// The place of the call decides.
    Open,
    Warning,
    /// It fails the run unless it is caught.
    Data,
    Fatal,
}

/// A note's cause starts with this, so that saved state and other processes keep it as they keep any fault.
const NOTE: &str = "note: ";
/// The same for a data fault.
const DATA: &str = "data: ";
/// The same for a record that is left out. The reason follows, and then on a last line the record.
const LEFT_OUT: &str = "left out: ";

impl Fault {
    /// The cause for a row that a reader has left out, as `--rejects` lets it.
    pub const REJECTED: &str = "a row was rejected";

    /// Faults are counted by cause, so the cause must not quote the data: that is the example's job.
    #[cold]
    pub fn new(cause: impl Into<Cow<'static, str>>) -> Self {
        let cause = cause.into();
        Fault(Box::new(Details { cause, example: None, weight: Weight::Open, result: Value::Null, times: 1 }))
    }

    /// Tells of what a reader did about something odd. Unlike a warning, it asks nothing of the user.
    pub fn note(cause: &str) -> Self {
        Fault::new(format!("{NOTE}{cause}"))
    }

    /// Ends a call with null and reports nothing, as for a null argument.
    #[cold]
    pub fn null() -> Self {
        Fault::new("").weighing(Weight::Silent)
    }

    /// Tells that a data fault has taken a record out of the run. Each record is counted by itself.
    pub fn rejection(reason: &str, record: &Value) -> Self {
        Fault::new(format!("{LEFT_OUT}{reason}\n{record}")).warning()
    }

    fn weighing(mut self, weight: Weight) -> Self {
        self.0.weight = weight;
        self
    }

    /// Keeps it a warning at a strict span too. That suits only what the script has asked for.
    pub fn warning(self) -> Self {
        self.weighing(Weight::Warning)
    }

    /// The fault as a call at the span raises it.
    pub fn of_call_at(mut self, span: &Span) -> Self {
        if span.is_strict && self.0.weight == Weight::Open && !self.0.cause.starts_with(NOTE) {
            (self.0.cause, self.0.weight) = (format!("{DATA}{}", self.0.cause).into(), Weight::Data);
        }
        self
    }

    pub fn is_data_fault(&self) -> bool {
        self.0.weight == Weight::Data
    }

    /// The cause, with the example.
    pub fn message(&self) -> String {
        described(&self.0.cause, 1, self.0.example.as_ref().map(Value::excerpt).as_deref())
    }

    /// Makes it stand for so many values.
    pub fn times(mut self, times: usize) -> Self {
        self.0.times = times as i64;
        self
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

    /// Makes it fail the run, whatever tries to catch it. Only a function declared `may_fail` may do this.
    pub fn fatal(self) -> Self {
        self.weighing(Weight::Fatal)
    }

    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// Its cause and its example, which are all that a fault of user code has, in a form that can be saved.
    pub fn to_value(&self) -> Value {
        Value::tuple([self.cause().into()].into_iter().chain(self.0.example.clone()))
    }

    /// The reverse of [`Fault::to_value`].
    pub fn of_value(value: &Value) -> Fault {
        let fault = Fault::new(value.element(0).as_str().unwrap_or_default().to_owned());
        if value.element(1).is_missing() { fault } else { fault.with_example(value.element(1)) }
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
    /// The place of the example's chunk, if the rows are in file order. The first example is then the one to show,
    /// and else the least, so that neither depends on the workers.
    pub place: Option<usize>,
}

impl Tally {
    pub fn once(span: &Span, cause: String) -> Self {
        let span = span.clone();
        Tally { span, cause, fatal: false, count: 1, example: None, has_retractions: false, place: None }
    }

    pub fn is_note(&self) -> bool {
        self.cause.starts_with(NOTE)
    }

    /// Whether `try` or `--rejects` would have let the run go on.
    pub fn is_data_fault(&self) -> bool {
        self.cause.starts_with(DATA)
    }

    /// The reason and the record's JSON text, if this counts a [`Fault::rejection`].
    pub fn rejection(&self) -> Option<(&str, &str)> {
        self.cause.strip_prefix(LEFT_OUT)?.rsplit_once('\n')
    }

    /// The cause, with how often it occurred and an example.
    pub fn message(&self) -> String {
        described(&self.cause, self.count, self.example.as_deref())
    }
}

fn described(cause: &str, count: i64, example: Option<&str>) -> String {
    let cause = cause.strip_prefix(NOTE).or(cause.strip_prefix(DATA)).unwrap_or(cause);
    match (count, example) {
        (1, None) => cause.to_owned(),
        (1, Some(example)) => format!("{cause}: {example}"),
        (count, None) => format!("{cause} ({count} times)"),
        (count, Some(example)) => format!("{cause} ({count} times, such as {example})"),
    }
}

/// One fault, as it was raised.
#[derive(Debug)]
pub struct Raised {
    pub span: Span,
    pub fault: Fault,
    /// Those of its row. A caller that puts each row's number in their place learns which row it was.
    pub copies: i64,
}

/// A collection of faults, to be judged once all changes are in.
#[derive(Debug, Default)]
pub struct Faults {
    entries: BTreeMap<usize, Vec<Entry>>,
    /// There can be many, so they are found by their cause as well as by their place.
    rejections: BTreeMap<(usize, String), Vec<Entry>>,
    /// If there is a list, faults go into it and are not counted.
    list: Option<Vec<Raised>>,
    /// See [`Tally::place`]. It is that of the rows that raise faults from now on.
    pub place: Option<usize>,
}

#[derive(Debug)]
struct Entry {
    tally: Tally,
    /// The value that is to be the example, its text, and its copies.
    candidate: Option<(Value, String, i64)>,
}

impl Faults {
    /// What `work` gives, and each fault that it raises.
    pub fn listed<T>(work: impl FnOnce(&mut Faults) -> T) -> (T, Vec<Raised>) {
        let mut faults = Faults { list: Some(Vec::new()), ..Faults::default() };
        (work(&mut faults), faults.list.unwrap_or_default())
    }

    /// Counts a fault in a row that has `copies` copies.
    #[cold]
    pub fn raise(&mut self, span: &Span, fault: Fault, copies: i64) {
        if fault.0.weight == Weight::Silent {
            return;
        }
        if let Some(list) = &mut self.list {
            return list.push(Raised { span: span.clone(), fault, copies });
        }
        let Details { cause, example, weight, times, .. } = *fault.0;
        let fatal = matches!(weight, Weight::Data | Weight::Fatal);
        let (place, copies) = (self.place, copies * times);
        let Entry { tally, candidate } = self.entry(span, &cause, fatal);
        tally.count += copies;
        tally.has_retractions |= copies < 0;
        let Some(example) = example else { return };
        let text = match candidate {
            Some((known, _, net)) if known.cmp_spelled(&example).is_eq() => return *net += copies,
            None | Some((_, _, ..=0)) => Some(example.excerpt()),
            Some((_, known, _)) if place.is_none() && copies > 0 => {
                Some(example.excerpt()).filter(|text| text < known)
            }
            Some(_) => None,
        };
        if let Some(text) = text {
            (*candidate, tally.place) = (Some((example, text, copies)), place);
        }
    }

    pub fn add(&mut self, other: Tally) {
        let tally = &mut self.entry(&other.span, &other.cause, other.fatal).tally;
        tally.count += other.count;
        tally.has_retractions |= other.has_retractions;
        let comes_first = match (other.place, tally.place) {
            (Some(new), Some(known)) => new < known,
            _ => other.example < tally.example,
        };
        if other.example.is_some() && (comes_first || tally.example.is_none()) {
            (tally.example, tally.place) = (other.example, other.place);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.rejections.is_empty()
    }

    /// In script order. Those that have cancelled have a count of zero.
    pub fn into_tallies(self) -> impl Iterator<Item = Tally> {
        self.entries.into_values().chain(self.rejections.into_values()).flatten().map(
            |Entry { tally, candidate }| {
                let example = candidate.filter(|(.., copies)| *copies > 0).map(|(_, text, _)| text);
                Tally { example: tally.example.or(example), ..tally }
            },
        )
    }

    fn entry(&mut self, span: &Span, cause: &str, fatal: bool) -> &mut Entry {
        let here = match cause.starts_with(LEFT_OUT) {
            true => self.rejections.entry((span.start(), cause.to_owned())).or_default(),
            false => self.entries.entry(span.start()).or_default(),
        };
        let known = here.iter().position(|it| it.tally.cause == cause && it.tally.span.is_same_site(span));
        let index = known.unwrap_or_else(|| {
            let tally = Tally { fatal, count: 0, ..Tally::once(span, cause.to_owned()) };
            here.push(Entry { tally, candidate: None });
            here.len() - 1
        });
        &mut here[index]
    }
}

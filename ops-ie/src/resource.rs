//! Word lists and models: read from a file when the script is planned, or made of a data set as that changes.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use freshet_ops_core::meteor::cast;
use freshet_ops_core::plain_form::plain_form;
use freshet_plan::operator::{Context, Form, Syntax};
use freshet_plan::{Expr, Fault, Fingerprint, Node, ScriptFault, Span, Text, Value};

use crate::annotation::field;
use crate::records::{call, items, step};

/// A line of a file, or a record of a data set.
pub struct Entry {
    pub key: Text,
    pub value: Option<Value>,
}

/// What the entries are, and so how lines are read and which are valid.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Lines {
    /// The whole line is the key.
    Regexes,
    /// The same, with `{from}` and `{to}`.
    Patterns,
    /// A key, then perhaps a tab and a value. White space around each is dropped.
    Keys,
    /// The same, with the value required.
    Pairs,
}

type Build<T> = dyn Fn(&Value) -> T + Send + Sync;

enum Content<T> {
    Fixed(Arc<T>),
    /// With the latest that were built, each under its stamp.
    Changing(Box<Build<T>>, Mutex<Vec<(Value, Arc<T>)>>),
}

pub struct Resource<T> {
    /// Of a file's content. A data set is known by the plan that leads to it.
    pub fingerprint: Fingerprint,
    /// What [`Resource::get`] must be given the value of.
    pub side: Option<Expr>,
    content: Content<T>,
}

impl<T: 'static> Resource<T> {
    pub fn fixed(content: T, fingerprint: Fingerprint) -> Self {
        Resource { fingerprint, side: None, content: Content::Fixed(Arc::new(content)) }
    }

    /// One that `build` makes of the one value of `node`, once in each process for each value that it takes.
    pub fn changing(node: &Node, span: &Span, build: impl Fn(&Value) -> T + Send + Sync + 'static) -> Self {
        let stamped = step("ie:stamped", |it| {
            Ok(Value::tuple([Fingerprint::default().then_packed(it[0]).to_string().into(), it[0].clone()]))
        });
        let side = call(stamped, [Expr::Scalar(node.clone())], span);
        let content = Content::Changing(Box::new(build), Mutex::default());
        Resource { fingerprint: Fingerprint::of("data set"), side: Some(side), content }
    }

    /// The entries of the file or data set that `name` stands for. An error of `parse` says what its entry is not,
    /// such as "is no valid regex".
    pub fn open<E: 'static>(
        context: &mut dyn Context,
        name: &Syntax,
        lines: Lines,
        parse: impl Fn(Entry) -> Result<E, String> + Clone + Send + Sync + 'static,
        build: impl Fn(Vec<E>) -> T + Send + Sync + 'static,
    ) -> Result<Self, ScriptFault> {
        let parse = move |entry: Entry| match entry.value {
            None if lines == Lines::Pairs => Err("has a key but no value".to_owned()),
            _ => parse(entry),
        };
        let path = match context.text(name) {
            Ok(path) => path,
            Err(_) if matches!(name.form, Form::Variable(_)) => {
                let valid =
                    valid_records(&context.data_set(name)?.records(), lines, parse.clone(), &name.span);
                return Ok(Resource::changing(&valid, &name.span, move |records| {
                    build(
                        items(records)
                            .iter()
                            .filter_map(|it| entry_of_record(it).and_then(&parse).ok())
                            .collect(),
                    )
                }));
            }
            Err(_) => return Err(name.expected("the name of a file in quotes")),
        };
        let content = read(context, &path, &name.span)?;
        let numbered = (1..).zip(content.split(['\n', '\r']));
        let entries = numbered.filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'));
        let entries = entries.map(|(number, line)| {
            let parsed = entry_of_line(line, lines).and_then(&parse);
            parsed.map_err(|why| ScriptFault::new(&name.span, format!("{path}:{number}: `{line}` {why}")))
        });
        Ok(Resource::fixed(build(entries.collect::<Result<_, _>>()?), Fingerprint::of(&content)))
    }

    pub fn get(&self, side: &Value) -> Arc<T> {
        /// A rerun takes rows back with the old value while it adds them with the new.
        const KEPT: usize = 2;
        let (build, built) = match &self.content {
            Content::Fixed(content) => return Arc::clone(content),
            Content::Changing(build, built) => (build, built),
        };
        let (stamp, mut built) = (side.element(0), built.lock().unwrap_or_else(PoisonError::into_inner));
        let known = built.iter().position(|it| it.0 == *stamp).map(|at| built.remove(at));
        built.insert(0, known.unwrap_or_else(|| (stamp.clone(), Arc::new(build(side.element(1))))));
        built.truncate(KEPT);
        Arc::clone(&built[0].1)
    }
}

/// The smallest value of each key. A key that has none is its own value.
pub struct Lookup(HashMap<Text, Value>);

impl Lookup {
    /// The form of accents and apostrophes plays no part.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(&Text::from(&*plain_form(key)))
    }
}

pub fn lookup(
    context: &mut dyn Context,
    name: &Syntax,
    lines: Lines,
) -> Result<Resource<Lookup>, ScriptFault> {
    Resource::open(context, name, lines, Ok, |entries: Vec<Entry>| {
        let mut lookup = HashMap::with_capacity(entries.len());
        for Entry { key, value } in entries {
            let value = value.unwrap_or_else(|| key.clone().into());
            keep_smaller(lookup.entry(Text::from(&*plain_form(&key))).or_insert(Value::Missing), value);
        }
        Lookup(lookup)
    })
}

pub fn keep_smaller(known: &mut Value, new: Value) {
    if known.is_missing() || new.cmp_spelled(known).is_lt() {
        *known = new;
    }
}

pub fn read(context: &dyn Context, path: &str, span: &Span) -> Result<String, ScriptFault> {
    let content = context.host().read_text(Path::new(path)).map_err(|why| ScriptFault::new(span, why))?;
    Ok(content.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

fn entry_of_line(line: &str, lines: Lines) -> Result<Entry, String> {
    if matches!(lines, Lines::Regexes | Lines::Patterns) {
        return Ok(Entry { key: line.into(), value: None });
    }
    let mut columns = line.split('\t').map(str::trim);
    let entry =
        Entry { key: columns.next().unwrap_or_default().into(), value: columns.next().map(Value::from) };
    if entry.key.is_empty() {
        return Err("has no key before its tab".to_owned());
    }
    if columns.all(str::is_empty) { Ok(entry) } else { Err("has more than two columns".to_owned()) }
}

fn key_and_value(record: &Value) -> (&Value, &Value) {
    match record {
        Value::Array(pair) if pair.len() == 2 => (&pair[0], &pair[1]),
        Value::Object(_) => (field(record, "key"), field(record, "value")),
        _ => (record, &Value::Null),
    }
}

fn entry_of_record(record: &Value) -> Result<Entry, String> {
    let (key, value) = key_and_value(record);
    // A column of codes may have been read as numbers or dates.
    if !key.is_number() && !matches!(key, Value::Text(_) | Value::Date(_)) {
        return Err("is neither a string nor `[string, value]`".to_owned());
    }
    Ok(Entry { key: cast::to_text(key), value: Some(value.clone()).filter(|it| !it.is_null()) })
}

/// One row: the sorted array of the records that parse. A null key, as an empty cell gives, lists nothing; any other
/// record is a data fault.
fn valid_records<E>(
    records: &Node,
    lines: Lines,
    parse: impl Fn(Entry) -> Result<E, String> + Send + Sync + 'static,
    span: &Span,
) -> Node {
    let is_entry = step("ie:is_entry", move |it| match entry_of_record(it[0]).and_then(&parse) {
        Err(_) if matches!(key_and_value(it[0]).0, Value::Null) => Ok(false.into()),
        Ok(_) => Ok(true.into()),
        Err(why) => Err(Fault::new(format!("a record of the resource {why}")).with_example(it[0])),
    });
    let is_entry = is_entry.total(false).depending_on(lines);
    Node::group_all(vec![(records.filter(call(is_entry, [Expr::Column(0)], span)), Expr::Column(0))])
}

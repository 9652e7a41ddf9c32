//! Declares `read` and `write`, which turn a format word, a path and properties into the host's sources and sinks.

mod read;
mod write;

use std::collections::BTreeSet;

use freshet_plan::format::{Declared, FormatInfo, FormatSpec, Takes, Typing, ending_of};
use freshet_plan::operator::syntax::Entry;
use freshet_plan::operator::{Context, Form, Operator, Property, Settings, Syntax, Word};
use freshet_plan::value::date;
use freshet_plan::{ScriptFault, Value};

use read::read;
use write::write;

/// The endings of the files that the package `rdf` reads. It writes only the first.
const RDF_ENDINGS: [&str; 3] = ["nt", "ttl", "nq"];

/// The properties that a format takes in one direction, if it has that direction.
type Direction = fn(&FormatInfo) -> Option<&[(&'static str, Takes)]>;

const READING: Direction = |format| format.reading.as_deref();
const WRITING: Direction = |format| format.writing.as_deref();

const TYPES: [(&str, Declared); 9] = [
    ("int", Declared::Int),
    ("long", Declared::Int),
    ("double", Declared::Double),
    ("decimal", Declared::Decimal),
    ("string", Declared::Text),
    ("text", Declared::Text),
    ("bool", Declared::Bool),
    ("boolean", Declared::Bool),
    ("date", Declared::Date(None)),
];

/// Each operator declares the properties of all formats, so that a misplaced one gets a message of its own.
pub(super) fn operators(formats: &[FormatInfo]) -> Vec<Operator> {
    let properties = |path, direction: Direction| {
        let names = BTreeSet::from_iter(
            formats.iter().filter_map(direction).flatten().map(|it| it.0).chain(["types"]),
        );
        [Property::expression(path).required()].into_iter().chain(names.into_iter().map(Property::expression))
    };
    let mut operators = Vec::new();
    for format in [None].into_iter().chain(formats.iter().map(Some)) {
        let named = format.map(|format| format.name);
        let word = named.map(|name| format!(" {name}")).unwrap_or_default();
        if format.is_none_or(|format| format.reading.is_some()) {
            let summary = "The records of a file, folder or glob";
            let reader =
                Operator::new(format!("read{word}"), summary, move |context, it| read(context, it, named));
            operators.push(reader.inputs(0..=0).with(properties("from", READING)));
        }
        if format.is_none_or(|format| format.writing.is_some()) {
            let summary = "Replaces a file by the records";
            let writer =
                Operator::new(format!("write{word}"), summary, move |context, it| write(context, it, named));
            operators.push(writer.outputs(0).with(properties("to", WRITING)));
        }
    }
    operators
}

/// The name of the format that the path's ending stands for. It is `rdf` for the files of that package.
fn format_of_name(context: &dyn Context, path: &str) -> Option<&'static str> {
    let is_rdf = RDF_ENDINGS.contains(&ending_of(path)?.as_str());
    FormatInfo::of_path(&context.host().formats(), path).map(|format| format.name).or(is_rdf.then_some("rdf"))
}

/// The format of this name, or else JSON, with the properties that the script gives. It must take them all.
fn format_of(
    context: &mut dyn Context,
    name: Option<&'static str>,
    direction: Direction,
    settings: &Settings,
) -> Result<(FormatSpec, Typing), ScriptFault> {
    let (formats, mut spec) = (context.host().formats(), FormatSpec::named(name.unwrap_or("json")));
    let format = formats.iter().find(|format| format.name == spec.name);
    let takes = |format: &FormatInfo, name: &str| {
        let is_typed = name == "types" && format.typing != Typing::NoFields && format.reading.is_some();
        is_typed || direction(format).is_some_and(|all| all.iter().any(|it| it.0 == name))
    };
    let fits = |name: &str| matches!(name, "from" | "to") || format.is_some_and(|format| takes(format, name));
    if let Some((name, _)) = settings.0.iter().find(|(name, _)| !fits(&name.text)) {
        let takers = Vec::from_iter(formats.iter().filter(|it| takes(it, &name.text)).map(|it| it.name));
        let message = format!("`{}` is a property of {} only", name.text, listed(&takers, "and"));
        let fault = ScriptFault::new(&name.span, message);
        let help = "if the file is CSV, say so: `read csv from ...`, `write csv $x to ...`";
        return Err(if takers.contains(&"csv") { fault.with_help(help) } else { fault });
    }
    for &(name, takes) in format.and_then(direction).unwrap_or_default() {
        spec = spec.with_some(name, settings.get(name).map(|it| value_of(context, it, takes)).transpose()?);
    }
    Ok((spec, format.map_or(Typing::NoFields, |format| format.typing)))
}

/// The words in backquotes, with the conjunction before the last.
fn listed(words: &[impl AsRef<str>], conjunction: &str) -> String {
    let mut words = Vec::from_iter(words.iter().map(|word| format!("`{}`", word.as_ref())));
    let last = words.pop().unwrap_or_default();
    if words.is_empty() { last } else { format!("{} {conjunction} {last}", words.join(", ")) }
}

fn value_of(context: &mut dyn Context, syntax: &Syntax, takes: Takes) -> Result<Value, ScriptFault> {
    match takes {
        Takes::Count => Ok(Value::Int(context.count(syntax)? as i64)),
        Takes::Text => Ok(context.text(syntax)?.into()),
        Takes::Flag => match context.constant(syntax)? {
            flag @ Value::Bool(_) => Ok(flag),
            _ => Err(syntax.expected("`true` or `false`")),
        },
        Takes::Delimiter => match *context.text(syntax)?.as_bytes() {
            [byte] if !matches!(byte, b'\n' | b'\r') => Ok(Value::Int(byte.into())),
            _ => Err(syntax.expected("one ASCII character that is no quote or line break")),
        },
        Takes::DecimalPoint => match *context.text(syntax)?.as_bytes() {
            [point @ (b'.' | b',')] => Ok(Value::Int(point.into())),
            _ => Err(syntax.expected("`'.'` or `','`")),
        },
        Takes::Names => names(context.constant(syntax)?, syntax),
        Takes::NullMarks => {
            let mark = |mark: &Value| {
                mark.as_str()
                    .map(|text| text.trim().into())
                    .or(mark.is_number().then(|| mark.to_string().into()))
            };
            let marks = context.constant(syntax)?.as_array().and_then(|all| all.iter().map(mark).collect());
            marks
                .map(|marks: Vec<Value>| Value::array(marks))
                .ok_or_else(|| syntax.expected("an array of the texts that stand for null"))
        }
    }
}

fn names(value: Value, syntax: &Syntax) -> Result<Value, ScriptFault> {
    let names = value.as_array().and_then(|all| all.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
    let names =
        names.filter(|all| !all.is_empty()).ok_or_else(|| syntax.expected("an array of column names"))?;
    let mut seen = BTreeSet::new();
    match names.into_iter().find(|name| !seen.insert(*name)) {
        Some(name) => Err(ScriptFault::new(&syntax.span, format!("the column `{name}` is listed twice"))),
        None => Ok(value.clone()),
    }
}

/// The columns of `types {zip: string}`, each with its type.
fn declared_types(context: &mut dyn Context, types: &Syntax) -> Result<Vec<(Word, Declared)>, ScriptFault> {
    let malformed = || types.expected("`{column: type, ...}`");
    let Form::Object(entries) = &types.form else { return Err(malformed()) };
    let mut all: Vec<(Word, _)> = Vec::new();
    for entry in entries {
        let Entry::Named(column, to) = entry else { return Err(malformed()) };
        if all.iter().any(|(earlier, _)| earlier.text == column.text) {
            return Err(ScriptFault::new(
                &column.span,
                format!("the column `{}` is given two types", column.text),
            ));
        }
        all.push((column.clone(), declared_type(context, to)?));
    }
    Ok(all)
}

fn declared_type(context: &mut dyn Context, syntax: &Syntax) -> Result<Declared, ScriptFault> {
    let name = match &syntax.form {
        Form::Call(function, arguments)
            if let ("date", [pattern]) = (function.word.text.as_str(), &arguments[..]) =>
        {
            let text = context.text(pattern)?;
            date::Format::new(&text).map_err(|message| ScriptFault::new(&pattern.span, message))?;
            return Ok(Declared::Date(Some(text)));
        }
        Form::Name(name) => name.as_str(),
        Form::Literal(Value::Text(name)) => name,
        _ => "",
    };
    let known = TYPES.into_iter().find(|(known, _)| *known == name).map(|(_, declared)| declared);
    known.ok_or_else(|| syntax.expected("a type").suggesting(name, TYPES.map(|it| it.0)))
}

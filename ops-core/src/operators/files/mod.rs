//! `read` and `write`: from a format word, a path and properties to the host's sources and sinks.

mod read;
mod write;

use freshet_plan::format::{CsvOptions, ending_of};
use freshet_plan::operator::syntax::Entry;
use freshet_plan::operator::{Context, Form, Operator, Property, Settings, Syntax, Word};
use freshet_plan::{ScriptFault, Text, Value};

use read::read;
use write::write;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Json,
    JsonLines,
    /// With its usual delimiter.
    Csv(u8),
    Lines,
    Parquet,
    Workbook,
    /// These two belong to the package `rdf`, which writes only the first.
    Triples,
    OtherRdf,
}

const FORMAT_WORDS: [(&str, Format); 7] = [
    ("json", Format::Json),
    ("jsonl", Format::JsonLines),
    ("csv", Format::Csv(b',')),
    ("tsv", Format::Csv(b'\t')),
    ("lines", Format::Lines),
    ("parquet", Format::Parquet),
    ("xlsx", Format::Workbook),
];

const CSV_PROPERTIES: [&str; 5] = ["delimiter", "quote", "encoding", "columns", "header"];

const WORKBOOK_PROPERTIES: [&str; 5] = ["sheet", "skip", "columns", "header", "types"];

/// The names of types, each with its cast.
const TYPES: [(&str, &str); 9] = [
    ("int", "(int)"),
    ("long", "(int)"),
    ("double", "(double)"),
    ("decimal", "(decimal)"),
    ("string", "(string)"),
    ("text", "(string)"),
    ("bool", "(bool)"),
    ("boolean", "(bool)"),
    ("date", "(date)"),
];

pub(super) fn operators() -> Vec<Operator> {
    let worded = FORMAT_WORDS.map(|(word, format)| (format!(" {word}"), Some(format)));
    let pair = |(word, format): (String, Option<Format>)| {
        let csv = CSV_PROPERTIES.map(Property::expression);
        let reader = Operator::new(
            format!("read{word}"),
            "The records of a file, folder or glob",
            move |context, it| read(context, it, format),
        );
        let writer =
            Operator::new(format!("write{word}"), "Replaces a file by the records", move |context, it| {
                write(context, it, format)
            });
        [
            reader
                .inputs(0..=0)
                .with([Property::expression("from").required()])
                .with(["types", "skip", "decimal", "sheet"].map(Property::expression))
                .with(csv.clone()),
            writer
                .outputs(0)
                .with([
                    Property::expression("to").required(),
                    Property::expression("excel"),
                    Property::expression("formulas"),
                ])
                .with(csv),
        ]
    };
    let all = [(String::new(), None)].into_iter().chain(worded).flat_map(pair);
    all.filter(|operator| operator.name() != "write xlsx").collect()
}

fn format_of_name(path: &str) -> Option<Format> {
    match ending_of(path)?.as_str() {
        "json" => Some(Format::Json),
        "jsonl" | "ndjson" => Some(Format::JsonLines),
        "csv" => Some(Format::Csv(b',')),
        "tsv" => Some(Format::Csv(b'\t')),
        "parquet" => Some(Format::Parquet),
        "xlsx" => Some(Format::Workbook),
        "txt" => Some(Format::Lines),
        "nt" => Some(Format::Triples),
        "ttl" | "nq" => Some(Format::OtherRdf),
        _ => None,
    }
}

/// The format that the script names, else that of the path's extension. Only CSV and workbooks have properties.
fn format_of(named: Option<Format>, path: &str, settings: &Settings) -> Result<Format, ScriptFault> {
    let format = named.or_else(|| format_of_name(path)).unwrap_or(Format::Json);
    let fits = |name: &str| match format {
        Format::Csv(_) => name != "sheet",
        Format::Workbook if WORKBOOK_PROPERTIES.contains(&name) => true,
        _ => matches!(name, "from" | "to"),
    };
    match settings.0.iter().find(|(name, _)| !fits(&name.text)) {
        Some((name, _)) if name.text == "sheet" => {
            Err(ScriptFault::new(&name.span, "`sheet` is a property of `xlsx` only"))
        }
        Some((name, _)) => {
            let fault = ScriptFault::new(
                &name.span,
                format!("`{}` is a property of `csv` and `tsv` only", name.text),
            );
            Err(fault.with_help("if the file is CSV, say so: `read csv from ...`, `write csv $x to ...`"))
        }
        None => Ok(format),
    }
}

fn flag(context: &mut dyn Context, setting: Option<&Syntax>, default: bool) -> Result<bool, ScriptFault> {
    let Some(syntax) = setting else { return Ok(default) };
    match context.constant(syntax)? {
        Value::Bool(flag) => Ok(flag),
        _ => Err(syntax.expected("`true` or `false`")),
    }
}

fn delimiter(context: &mut dyn Context, syntax: &Syntax, quote: bool) -> Result<u8, ScriptFault> {
    match *context.text(syntax)?.as_bytes() {
        [byte] if !(matches!(byte, b'\n' | b'\r') || (quote && byte == b'"')) => Ok(byte),
        _ => Err(syntax.expected("one ASCII character that is no quote or line break")),
    }
}

fn decimal_point(context: &mut dyn Context, syntax: &Syntax) -> Result<u8, ScriptFault> {
    match *context.text(syntax)?.as_bytes() {
        [point @ (b'.' | b',')] => Ok(point),
        _ => Err(syntax.expected("`'.'` or `','`")),
    }
}

fn columns(context: &mut dyn Context, syntax: &Syntax) -> Result<Vec<Text>, ScriptFault> {
    let value = context.constant(syntax)?;
    let names = value.as_array().and_then(|all| all.iter().map(|it| it.as_str().map(Text::from)).collect());
    let names: Vec<Text> = names
        .filter(|all: &Vec<_>| !all.is_empty())
        .ok_or_else(|| syntax.expected("an array of column names"))?;
    let mut seen = std::collections::HashSet::new();
    match names.iter().find(|name| !seen.insert(*name)) {
        Some(name) => {
            Err(ScriptFault::new(&syntax.span, format!("the column `{}` is listed twice", &**name)))
        }
        None => Ok(names),
    }
}

fn csv_options(
    context: &mut dyn Context,
    settings: &Settings,
    usual: u8,
    header: bool,
) -> Result<CsvOptions, ScriptFault> {
    let quote = flag(context, settings.get("quote"), true)?;
    Ok(CsvOptions {
        delimiter: settings.get("delimiter").map_or(Ok(usual), |it| delimiter(context, it, quote))?,
        quote,
        encoding: settings.get("encoding").map(|it| context.text(it)).transpose()?,
        columns: settings.get("columns").map(|it| columns(context, it)).transpose()?,
        header: flag(context, settings.get("header"), header)?,
        is_delimiter_given: settings.get("delimiter").is_some(),
        skip: settings.get("skip").map(|it| context.count(it)).transpose()?,
        decimal: settings.get("decimal").map(|it| decimal_point(context, it)).transpose()?,
        excel: flag(context, settings.get("excel"), false)?,
        formulas: flag(context, settings.get("formulas"), false)?,
        ..CsvOptions::usual(usual)
    })
}

/// The columns of `types {zip: string}`, each with its cast.
fn casts(types: &Syntax) -> Result<Vec<(&Word, &'static str)>, ScriptFault> {
    let malformed = || types.expected("`{column: type, ...}`");
    let Form::Object(entries) = &types.form else { return Err(malformed()) };
    let mut casts: Vec<(&Word, _)> = Vec::new();
    for entry in entries {
        let Entry::Named(column, to) = entry else { return Err(malformed()) };
        let name = match &to.form {
            Form::Name(name) => name.as_str(),
            Form::Literal(Value::Text(name)) => name,
            _ => "",
        };
        let known = TYPES.iter().find(|(known, _)| *known == name);
        let (_, cast) = known.ok_or_else(|| to.expected("a type").suggesting(name, TYPES.map(|it| it.0)))?;
        if casts.iter().any(|(earlier, _)| earlier.text == column.text) {
            return Err(ScriptFault::new(
                &column.span,
                format!("the column `{}` is given two types", column.text),
            ));
        }
        casts.push((column, *cast));
    }
    Ok(casts)
}

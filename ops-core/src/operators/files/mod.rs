//! `read` and `write`: from a format word, a path and properties to the host's sources and sinks.

mod read;
mod write;

use freshet_plan::format::{CsvOptions, Declared, ending_of};
use freshet_plan::operator::syntax::Entry;
use freshet_plan::operator::{Context, Form, Operator, Property, Settings, Syntax, Word};
use freshet_plan::value::date;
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

/// What `read` takes for CSV and workbooks alike, besides `columns` and `header`.
const TABLE_PROPERTIES: [&str; 5] = ["skip", "footer", "totals", "decimal", "nulls"];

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
                .with(["types", "sheet", "union", "formulas"].map(Property::expression))
                .with(TABLE_PROPERTIES.map(Property::expression))
                .with(csv.clone()),
            writer
                .outputs(0)
                .with([Property::expression("to").required()])
                .with(["types", "excel", "formulas"].map(Property::expression))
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

/// The format that the script names, else that of the path's extension. It must take all properties that are given.
fn format_of(named: Option<Format>, path: &str, settings: &Settings) -> Result<Format, ScriptFault> {
    let format = named.or_else(|| format_of_name(path)).unwrap_or(Format::Json);
    let fits = |name: &str| match format {
        Format::Csv(_) => name != "sheet",
        Format::Workbook
            if TABLE_PROPERTIES.contains(&name) || matches!(name, "sheet" | "columns" | "header") =>
        {
            true
        }
        Format::Workbook | Format::Parquet if name == "union" => true,
        Format::Workbook | Format::Parquet | Format::Json | Format::JsonLines if name == "types" => true,
        Format::Json | Format::JsonLines | Format::Lines if name == "encoding" => {
            settings.get("from").is_some()
        }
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

fn null_marks(context: &mut dyn Context, syntax: &Syntax) -> Result<Vec<String>, ScriptFault> {
    let mark = |mark: &Value| {
        mark.as_str().map(|text| text.trim().to_owned()).or(mark.is_number().then(|| mark.to_string()))
    };
    let marks = context.constant(syntax)?.as_array().and_then(|all| all.iter().map(mark).collect());
    marks.ok_or_else(|| syntax.expected("an array of the texts that stand for null"))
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
        is_quote_given: settings.get("quote").is_some(),
        is_header_given: settings.get("header").is_some(),
        footer: settings.get("footer").map(|it| context.count(it)).transpose()?,
        totals: settings.get("totals").map(|it| flag(context, Some(it), false)).transpose()?,
        nulls: settings.get("nulls").map(|it| null_marks(context, it)).transpose()?,
        skip: settings.get("skip").map(|it| context.count(it)).transpose()?,
        decimal: settings.get("decimal").map(|it| decimal_point(context, it)).transpose()?,
        excel: flag(context, settings.get("excel"), false)?,
        formulas: flag(context, settings.get("formulas"), false)?,
        ..CsvOptions::usual(usual)
    })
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

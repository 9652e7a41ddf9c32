//! `read` and `write`: from a format word, a path and properties to the host's sources and sinks.

use freshet_plan::format::{CsvOptions, ReadFormat, WriteFormat, ending_of};
use freshet_plan::operator::syntax::Entry;
use freshet_plan::operator::{
    Application, Context, DataSet, Expansion, Form, Operator, Property, Settings, Syntax, Word,
};
use freshet_plan::{
    Expr, Fault, Function, Member, Node, Output, ScriptFault, SortKey, Span, Text, Value, builtins,
};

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
                .with([Property::expression("to").required(), Property::expression("excel")])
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

/// For a folder or glob whose own name tells nothing: the format that the names of all its files agree on.
fn format_of_files(context: &dyn Context, path: &str) -> Option<Format> {
    let files = context.host().source(path, ReadFormat::Json).ok()?.files().ok()?;
    let mut formats = files.iter().map(|file| format_of_name(&file.path.to_string_lossy()));
    let first = formats.next()?;
    let is_rdf = |format| matches!(format, Some(Format::Triples | Format::OtherRdf));
    first.filter(|_| formats.all(|other| other == first || (is_rdf(other) && is_rdf(first))))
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

fn read(context: &mut dyn Context, application: &Application, named: Option<Format>) -> Expansion {
    let settings = &application.settings;
    let from = settings.required("from");
    let path = context.text(from)?;
    let casts = settings.get("types").map(casts).transpose()?.unwrap_or_default();
    let named = named.or_else(|| format_of_name(&path)).or_else(|| format_of_files(context, &path));
    let format = match format_of(named, &path, settings)? {
        Format::Json => ReadFormat::Json,
        Format::JsonLines => ReadFormat::JsonLines,
        Format::Lines => ReadFormat::Lines,
        Format::Parquet => ReadFormat::Parquet,
        Format::Workbook => ReadFormat::Workbook {
            sheet: settings.get("sheet").map(|it| context.text(it)).transpose()?,
            options: csv_options(context, settings, b',', settings.get("columns").is_none())?,
        },
        Format::Triples | Format::OtherRdf => return context.apply("rdf", "read rdf", application),
        Format::Csv(usual) => {
            let mut options = csv_options(context, settings, usual, settings.get("columns").is_none())?;
            for (column, cast) in &casts {
                let name = Text::from(column.text.as_str());
                if let Some(listed) = options.columns.as_ref().filter(|listed| !listed.contains(&name)) {
                    let fault = ScriptFault::new(
                        &column.span,
                        format!("`{}` is not among the `columns`", column.text),
                    );
                    return Err(fault.suggesting(&column.text, listed.iter().map(|it| &**it)));
                }
                let is_number = matches!(*cast, "(int)" | "(double)" | "(decimal)");
                options.number_columns.extend(is_number.then(|| name.clone()));
                options.text_columns.push(name);
            }
            ReadFormat::Csv(options)
        }
    };
    let is_text = matches!(format, ReadFormat::Csv(_));
    let source =
        context.host().source(&path, format).map_err(|message| ScriptFault::new(&from.span, message))?;
    let rows = DataSet::new(Node::source(source, &application.span));

    let mut members = vec![Member::Spread(Expr::Column(0))];
    for (column, cast) in casts.into_iter().filter(|(_, cast)| !is_text || *cast != "(string)") {
        let text = Expr::Column(0).field(column.text.as_str());
        let typed = context.call(cast, vec![text.clone()], &column.span)?;
        members.push(Member::Named(
            column.text.as_str().into(),
            Expr::choose(builtins::exists(text), typed, Expr::MISSING),
        ));
    }
    Ok(vec![if members.len() == 1 { rows } else { rows.transform(Expr::Object(members)) }])
}

fn write(context: &mut dyn Context, application: &Application, named: Option<Format>) -> Expansion {
    let (settings, span, data) = (&application.settings, &application.span, &application.inputs[0].data);
    let to = settings.required("to");
    let path = context.text(to)?;
    let mut data = data.clone();
    let (format, columns) = match format_of(named, &path, settings)? {
        // The host refuses the name of a workbook.
        Format::Json | Format::OtherRdf | Format::Workbook => (WriteFormat::Json, None),
        Format::Triples => return context.apply("rdf", "write rdf", application),
        Format::JsonLines => (WriteFormat::JsonLines, None),
        Format::Parquet => (WriteFormat::Parquet, None),
        Format::Lines => {
            (WriteFormat::Lines, Some(vec![context.call("(string)", vec![Expr::Column(0)], span)?]))
        }
        Format::Csv(usual) => {
            let options = csv_options(context, settings, usual, true)?;
            let field = |name: &Text| Expr::Column(0).field(name.clone()).or_else(Expr::NULL);
            if let Some(names) = &options.columns {
                data = warn_of_empty_rows(&data, names, span)?;
            }
            let fields = options.columns.as_ref().map(|names| names.iter().map(field).collect());
            (WriteFormat::Csv(options), fields)
        }
    };
    let sink =
        context.host().sink(Some(&path), format).map_err(|message| ScriptFault::new(&to.span, message))?;
    let width = columns.as_ref().map_or(1, Vec::len);
    let node = columns
        .map_or_else(|| data.node.clone(), |it| data.node.project([it, data.hidden_columns()].concat()));
    let order = data.order.iter().map(|key| SortKey { column: key.column + width - 1, ..*key }).collect();
    context.write(Output { node, width, order, sink, span: span.clone() })?;
    Ok(Vec::new())
}

/// A record that is no object, or has other fields, would become a row of nulls without a word.
fn warn_of_empty_rows(data: &DataSet, columns: &[Text], span: &Span) -> Result<DataSet, ScriptFault> {
    let check = Function::new("has_a_column", .., "True, with a warning if all are missing", |fields| {
        if fields.iter().all(|field| field.is_missing()) {
            return Err(Fault::new("a record has none of the `columns`, so its row is empty")
                .with_result(true.into()));
        }
        Ok(true.into())
    });
    let fields = columns.iter().map(|name| Expr::Column(0).field(name.clone())).collect();
    Ok(data.filter(Expr::call(&check, fields, span)?))
}

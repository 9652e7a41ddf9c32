//! What follows USING in LOAD and STORE.

use freshet_plan::ScriptFault;
use freshet_plan::counted;

use super::Compiler;
use crate::pig::delimiter::delimiter;
use crate::pig::syntax::{Using, Word};
use crate::pig::types::Schema;
use crate::pig::typing::short_name;
use crate::pig::{Result, parse, unsupported};

const KNOWN: [&str; 13] = [
    "PigStorage",
    "TextLoader",
    "JsonLoader",
    "JsonStorage",
    "CSVExcelStorage",
    "CSVLoader",
    "MultiStorage",
    "PigDump",
    "AutoLoader",
    "ParquetLoader",
    "ParquetStorer",
    "RDFStorage",
    "SPARQLLoader",
];
const BINARY: [&str; 4] = ["BinStorage", "AvroStorage", "OrcStorage", "TrevniStorage"];
const OPTIONS: [&str; 6] = ["-schema", "-noschema", "-tagFile", "-tagPath", "-tagsource", "-overwrite"];

pub(super) enum Storage {
    /// `PigStorage`.
    Delimited(Delimited),
    /// `TextLoader`.
    Lines,
    JsonLoader(Option<Schema>),
    JsonStorer,
    /// `PigDump`.
    Tuples,
    /// `CSVExcelStorage` and `CSVLoader`.
    Csv(Csv),
    /// `MultiStorage`.
    Split(Split),
    /// `AutoLoader`, perhaps with the name of a sheet.
    Auto(Option<Word>),
    ParquetLoader(Option<Schema>),
    ParquetStorer,
    /// `RDFStorage`.
    Triples,
    /// `SPARQLLoader`, with its arguments.
    Query(Vec<Word>),
}

#[derive(Default)]
pub(super) struct Delimited {
    pub delimiter: u8,
    /// Whether `-schema` or `-noschema` is given.
    pub schema_file: Option<bool>,
    /// If rows start with their file: whether with its whole path.
    pub tag: Option<bool>,
    pub overwrite: bool,
}

pub(super) struct Csv {
    pub delimiter: u8,
    pub multiline: bool,
    /// Empty if line ends within fields stay as they are.
    pub line_end: &'static str,
    pub skips_header: bool,
    pub writes_header: bool,
    /// Whether text that a spreadsheet could run is stored as it is.
    pub formulas: bool,
}

pub(super) struct Split {
    pub keys: Vec<usize>,
    pub ending: &'static str,
    pub delimiter: u8,
    pub removes_keys: bool,
}

/// The one of the choices that the argument spells in any case; without an argument, the first.
fn choice(argument: Option<&Word>, choices: &[&'static str]) -> Result<&'static str> {
    let Some(Word { text, span }) = argument else { return Ok(choices[0]) };
    choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(text)).ok_or_else(|| {
        ScriptFault::new(span, format!("`{text}` is no option here")).suggesting(text, choices)
    })
}

fn delimited(arguments: &[Word]) -> Result<Delimited> {
    let mut storage =
        Delimited { delimiter: arguments.first().map_or(Ok(b'\t'), delimiter)?, ..Delimited::default() };
    let Some(Word { text, span }) = arguments.get(1) else { return Ok(storage) };
    let mut options = text.split_whitespace().peekable();
    while let Some(option) = options.next() {
        let option = Word { text: format!("-{}", option.trim_start_matches('-')), span: span.clone() };
        match choice(Some(&option), &OPTIONS)? {
            "-schema" => storage.schema_file = storage.schema_file.or(Some(true)),
            "-noschema" => storage.schema_file = Some(false),
            "-tagPath" => storage.tag = storage.tag.or(Some(true)),
            "-overwrite" => {
                storage.overwrite = options.next_if(|it| matches!(*it, "true" | "false")) != Some("false")
            }
            _ => storage.tag = Some(false),
        }
    }
    Ok(storage)
}

fn csv(arguments: &[Word]) -> Result<Csv> {
    let headers =
        ["DEFAULT", "READ_INPUT_HEADER", "SKIP_INPUT_HEADER", "WRITE_OUTPUT_HEADER", "SKIP_OUTPUT_HEADER"];
    let header = choice(arguments.get(3), &headers)?;
    Ok(Csv {
        delimiter: arguments.first().map_or(Ok(b','), delimiter)?,
        multiline: choice(arguments.get(1), &["NO_MULTILINE", "YES_MULTILINE"])? == "YES_MULTILINE",
        line_end: match choice(arguments.get(2), &["NOCHANGE", "UNIX", "WINDOWS"])? {
            "UNIX" => "\n",
            "WINDOWS" => "\r\n",
            _ => "",
        },
        skips_header: header == "SKIP_INPUT_HEADER",
        writes_header: header == "WRITE_OUTPUT_HEADER",
        formulas: choice(arguments.get(4), &["NO_FORMULAS", "YES_FORMULAS"])? == "YES_FORMULAS",
    })
}

/// The first argument repeats the path of the STORE, which is the one that counts.
fn split(arguments: &[Word]) -> Result<Split> {
    let Word { text, span } = &arguments[1];
    let keys = text
        .split(',')
        .map(|key| key.trim().parse::<u16>().map(usize::from))
        .collect::<std::result::Result<_, _>>();
    Ok(Split {
        keys: keys.map_err(|_| {
            ScriptFault::new(span, format!("`{text}` is not the position of a field, such as '0'"))
        })?,
        ending: match choice(arguments.get(2), &["none", "gz", "bz2", "bz"])? {
            "none" => "",
            "gz" => ".gz",
            _ => ".bz2",
        },
        delimiter: arguments.get(3).map_or(Ok(b'\t'), delimiter)?,
        removes_keys: choice(arguments.get(4), &["false", "true"])? == "true",
    })
}

impl Compiler<'_> {
    /// The function that a name from DEFINE stands for, with the arguments that count.
    pub(super) fn defined(&self, using: Option<&Using>) -> Option<Using> {
        let written = using?;
        let defined = self.definitions.functions.get(&written.name.text).unwrap_or(written);
        let arguments = if written.arguments.is_empty() { &defined.arguments } else { &written.arguments };
        let name = Word { text: defined.name.text.clone(), span: written.name.span.clone() };
        Some(Using { name, arguments: arguments.clone() })
    }

    pub(super) fn storage(&self, using: Option<&Using>) -> Result<Storage> {
        let Some(Using { name, arguments }) = &self.defined(using) else {
            return delimited(&[]).map(Storage::Delimited);
        };
        let (name, span) = (short_name(&name.text), &name.span);
        let packages = ["org.apache.pig.piggybank.storage.", "org.apache.parquet.pig.", "parquet.pig."];
        let name = packages.iter().find_map(|package| name.strip_prefix(package)).unwrap_or(name);
        Ok(match (name, arguments.len()) {
            ("PigStorage" | "PigStream", 0..=2) => Storage::Delimited(delimited(arguments)?),
            ("TextLoader", 0) => Storage::Lines,
            ("JsonLoader", 0..=1) => {
                Storage::JsonLoader(arguments.first().map(parse::schema_in).transpose()?)
            }
            ("RDFStorage", 0) => Storage::Triples,
            ("SPARQLLoader", 1..=2) => Storage::Query(arguments.clone()),
            ("AutoLoader", 0..=1) => Storage::Auto(arguments.first().cloned()),
            ("ParquetLoader", 0..=1) => {
                Storage::ParquetLoader(arguments.first().map(parse::schema_in).transpose()?)
            }
            ("ParquetStorer", 0) => Storage::ParquetStorer,
            ("PigDump", 0) => Storage::Tuples,
            ("JsonStorage", 0) => Storage::JsonStorer,
            ("CSVExcelStorage", 0..=5) | ("CSVLoader", 0) => Storage::Csv(csv(arguments)?),
            ("MultiStorage", 2..=5) => Storage::Split(split(arguments)?),
            (_, count) if KNOWN.contains(&name) => {
                let given = counted(count, "argument");
                return Err(ScriptFault::new(span, format!("`{name}` cannot be given {given}")));
            }
            _ if name.contains('.')
                || name.contains("HBase")
                || name.contains("HCat")
                || BINARY.contains(&name) =>
            {
                return Err(unsupported(span, format!("`{name}`")).with_help(
                    "export the data as text, JSON or Parquet, and use PigStorage, AutoLoader, JsonStorage or ParquetStorer",
                ));
            }
            _ => {
                return Err(ScriptFault::new(span, format!("there is no storage function `{name}`"))
                    .suggesting(name, KNOWN));
            }
        })
    }
}

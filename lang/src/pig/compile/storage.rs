//! LOAD, STORE, DUMP and DESCRIBE.

use freshet_plan::format::{ReadFormat, WriteFormat};
use freshet_plan::{Expr, Node, Output, ScriptFault, Span};

use super::Compiler;
use super::paths::normalised;
use crate::pig::relation::Relation;
use crate::pig::syntax::{Using, Word};
use crate::pig::types::{self, Schema, Type};
use crate::pig::typing::{Typed, short_name, unzip};
use crate::pig::{Result, unsupported};

const UNSUPPORTED: [&str; 8] = [
    "JsonLoader",
    "JsonStorage",
    "BinStorage",
    "PigDump",
    "AvroStorage",
    "OrcStorage",
    "TrevniStorage",
    "ParquetLoader",
];

enum Storage {
    /// `PigStorage`.
    Delimited { delimiter: u8, ignores_schema_file: bool },
    /// `TextLoader`.
    Lines,
}

/// The byte that PigStorage's first argument stands for. It has escapes of its own.
pub fn delimiter(argument: &Word) -> Result<u8> {
    let text = argument.text.as_str();
    let byte = match text.as_bytes() {
        [byte] => Some(*byte),
        br"\t" => Some(b'\t'),
        [b'\\', b'x', ..] => u8::from_str_radix(&text[2..], 16).ok(),
        [b'\\', b'u', ..] => text[2..].parse().ok(),
        _ => None,
    };
    byte.filter(|byte| byte.is_ascii() && !b"\n\r".contains(byte)).ok_or_else(|| {
        ScriptFault::new(
            &argument.span,
            format!("the delimiter {} is not one ASCII character within a line", argument.span.text()),
        )
        .with_help("load whole lines with TextLoader, and cut them with STRSPLIT")
    })
}

impl Compiler<'_> {
    fn storage(&self, using: Option<&Using>) -> Result<Storage> {
        let Some(written) = using else {
            return Ok(Storage::Delimited { delimiter: b'\t', ignores_schema_file: false });
        };
        let defined = self.definitions.functions.get(&written.name.text).unwrap_or(written);
        let arguments = if written.arguments.is_empty() { &defined.arguments } else { &written.arguments };
        let (name, span) = (short_name(&defined.name.text), &written.name.span);
        match (name, &arguments[..]) {
            ("TextLoader", []) => Ok(Storage::Lines),
            ("PigStorage", []) => self.storage(None),
            ("PigStorage", [first, options @ ..]) if options.len() <= 1 => {
                let mut options = options
                    .iter()
                    .flat_map(|it| it.text.split_whitespace().map(move |option| (option, &it.span)));
                if let Some((option, span)) =
                    options.clone().find(|(option, _)| option.trim_start_matches('-') != "noschema")
                {
                    return Err(unsupported(span, format!("the option `{option}` of PigStorage")));
                }
                Ok(Storage::Delimited {
                    delimiter: delimiter(first)?,
                    ignores_schema_file: options.next().is_some(),
                })
            }
            ("TextLoader" | "PigStorage", _) => {
                Err(ScriptFault::new(span, format!("`{name}` is given too many arguments")))
            }
            _ if name.contains('.') || UNSUPPORTED.contains(&name) => {
                Err(unsupported(span, format!("`{name}`")).with_help("use PigStorage or TextLoader"))
            }
            _ => Err(ScriptFault::new(span, format!("there is no storage function `{name}`"))
                .suggesting(name, ["PigStorage", "TextLoader"])),
        }
    }

    pub(super) fn load(
        &mut self,
        path: &Word,
        using: Option<&Using>,
        schema: Option<&Schema>,
    ) -> Result<Relation> {
        let (storage, span) = (self.storage(using)?, &path.span);
        let path = &Word { text: self.paths.resolve(&path.text), span: span.clone() };
        let format = match storage {
            Storage::Lines => ReadFormat::Lines,
            Storage::Delimited { delimiter, ignores_schema_file } => {
                if !ignores_schema_file && schema.is_none() {
                    self.refuse_schema_file(path)?;
                }
                ReadFormat::Delimited { delimiter, width: schema.map(|fields| fields.len()) }
            }
        };
        let source =
            self.host.source(&path.text, format).map_err(|message| ScriptFault::new(span, message))?;
        let node = Node::source(source, span);
        self.paths.note_source(&node, path.clone());
        let library = self.library();
        let raw = |index: usize, ty: &Type| match (&storage, index, ty) {
            (Storage::Delimited { .. }, ..) => Ok(Typed::new(Expr::Column(index), Type::Bytearray)),
            (Storage::Lines, 0, Type::Chararray) => Ok(Typed::new(Expr::Column(0), Type::Chararray)),
            (Storage::Lines, 0, _) => {
                library.call("(bytearray)", node.columns(), span).map(|it| Typed::new(it, Type::Bytearray))
            }
            (Storage::Lines, ..) => Ok(Typed::new(Expr::NULL, Type::Unstated)),
        };
        let Some(schema) = schema else {
            let tuples = match storage {
                Storage::Lines => node.project(vec![Expr::Tuple(vec![raw(0, &Type::Bytearray)?.expr])]),
                Storage::Delimited { .. } => node,
            };
            return Ok(Relation::unordered(tuples, None));
        };
        let fields = schema.iter().enumerate().map(|(index, field)| {
            Ok(library.cast(raw(index, &field.ty)?, &field.ty, span)?.named(field.name.clone()))
        });
        let (columns, schema) = unzip(fields.collect::<Result<_>>()?);
        Ok(Relation::unordered(node.project(columns), Some(schema)))
    }

    /// Pig would take the types from such a file, so reading the data without them would give other answers.
    fn refuse_schema_file(&self, path: &Word) -> Result<()> {
        let data = normalised(&path.text);
        let mut files = data.ancestors().take(2).map(|folder| folder.join(".pig_schema"));
        match files.find(|file| self.host.read_text(file).is_ok()) {
            None => Ok(()),
            Some(file) => {
                Err(unsupported(&path.span, format!("reading the schema from `{}`", file.display()))
                    .with_help("declare the fields with AS, or pass PigStorage the option '-noschema'"))
            }
        }
    }

    pub(super) fn store(
        &mut self,
        relation: &Relation,
        path: &Word,
        using: Option<&Using>,
        span: &Span,
    ) -> Result<()> {
        let Storage::Delimited { delimiter, .. } = self.storage(using)? else {
            return Err(ScriptFault::new(span, "`TextLoader` cannot store").with_help("use PigStorage"));
        };
        if let Some(suffix) = [".gz", ".bz", ".bz2"].iter().find(|suffix| path.text.ends_with(**suffix)) {
            return Err(unsupported(
                &path.span,
                format!("compressing the output, which `{suffix}` asks for,"),
            ));
        }
        let path = Word { text: self.paths.resolve(&path.text), span: path.span.clone() };
        let written = self.printable(relation, delimiter, span)?;
        self.output(written, Some(&path), WriteFormat::Delimited { delimiter }, span)
    }

    pub(super) fn dump(&mut self, relation: &Relation, span: &Span) -> Result<()> {
        self.output(self.printable(relation, b',', span)?, None, WriteFormat::Tuples, span)
    }

    pub(super) fn describe(&mut self, name: &str, relation: &Relation, span: &Span) -> Result<()> {
        let line = match &relation.schema {
            Some(fields) => format!("{name}: {{{}}}", types::list(fields)),
            None => format!("Schema for {name} unknown."),
        };
        self.output(
            Relation::unordered(Node::rows(1, vec![vec![line.into()]]), None),
            None,
            WriteFormat::Lines,
            span,
        )
    }

    /// The relation with a column for each thing to print. Rows of unknown width are printed into one.
    fn printable(&self, relation: &Relation, delimiter: u8, span: &Span) -> Result<Relation> {
        if relation.schema.is_some() {
            return Ok(relation.clone());
        }
        let arguments = vec![relation.tuple(), Expr::constant(char::from(delimiter).to_string())];
        Ok(relation.project(vec![self.library().call("(line)", arguments, span)?], None))
    }

    fn output(
        &mut self,
        relation: Relation,
        location: Option<&Word>,
        format: WriteFormat,
        span: &Span,
    ) -> Result<()> {
        if self.paths.must_wait(&relation.node) {
            self.end_stage(None);
        }
        self.paths.note_output(&relation.node, location)?;
        let sink = self
            .host
            .sink(location.map(|it| it.text.as_str()), format)
            .map_err(|message| ScriptFault::new(span, message))?;
        let (width, Relation { node, order, .. }) = (relation.width(), relation);
        self.plan.outputs.push(Output { node, width, order, sink, span: span.clone() });
        Ok(())
    }
}

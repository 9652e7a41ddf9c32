//! `.pig_schema`: the schema that a STORE leaves beside its data, and that a LOAD takes from there.

use std::path::{Path, PathBuf};

use freshet_plan::command::Action;
use freshet_plan::format::FormatSpec;
use freshet_plan::{ScriptFault, Value, json};

use super::Compiler;
use super::paths::{may_overlap, normalised, parts};
use crate::pig::Result;
use crate::pig::syntax::Word;
use crate::pig::types::{Field, Schema, Type};

pub(super) const NAME: &str = ".pig_schema";

/// The folders that the script has written or removed so far. When a later stage runs, they hold these schemas,
/// whatever they hold now.
#[derive(Default)]
pub(super) struct Schemas(Vec<(PathBuf, Option<Schema>)>);

impl Schemas {
    pub fn note(&mut self, folder: &str, schema: Option<Schema>) {
        self.0.push((normalised(folder), schema));
    }

    /// None unless the script has written or removed the folder.
    pub fn of_path(&self, location: &str) -> Option<&Option<Schema>> {
        self.of(&normalised(parts(location).next()?))
    }

    fn of(&self, data: &Path) -> Option<&Option<Schema>> {
        let holds_data =
            |folder: &Path| may_overlap(data, folder) && folder.iter().count() <= data.iter().count();
        self.0.iter().rev().find(|(folder, _)| holds_data(folder)).map(|(_, schema)| schema)
    }

    pub fn follow(&mut self, action: &Action) {
        match action {
            Action::Remove { paths, .. } => paths.iter().for_each(|path| {
                let path = normalised(path);
                let folder = path.parent().filter(|_| path.ends_with(NAME)).unwrap_or(&path);
                self.0.push((folder.to_owned(), None));
            }),
            Action::Copy { from, to, .. } | Action::Move { from, to } => {
                for from in from.iter().map(|from| normalised(from)) {
                    let Some((_, schema)) = self.0.iter().rfind(|(folder, _)| *folder == from).cloned()
                    else {
                        continue;
                    };
                    // The folder takes the new name, or goes into a folder of that name.
                    self.note(to, schema);
                }
            }
            _ => {}
        }
    }
}

impl Compiler<'_> {
    /// The schema in the folder that the path names, or beside the file that it names.
    pub(super) fn stored_schema(&self, path: &Word) -> Result<Option<Schema>> {
        let first = parts(&path.text).next().unwrap_or_default();
        let mut data = normalised(first);
        if let Some(schema) = self.schemas.of(&data) {
            return Ok(schema.clone());
        }
        if first.contains(['*', '?', '[', '{']) {
            let files = self
                .host
                .source(first, FormatSpec::named("lines"))
                .ok()
                .and_then(|source| source.files().ok());
            data = files.and_then(|files| files.into_iter().next()).map_or(data, |file| file.path);
        }
        let mut files = data.ancestors().take(2).map(|folder| folder.join(NAME));
        let Some((text, file)) = files.find_map(|file| Some((self.host.read_text(&file).ok()?, file))) else {
            return Ok(None);
        };
        let schema = json::parse(&text).ok().as_ref().and_then(read).filter(|fields| !fields.is_empty());
        schema.map(Some).ok_or_else(|| {
            ScriptFault::new(&path.span, format!("`{}` holds no schema", file.display()))
                .with_help("remove it, or pass PigStorage the option '-noschema'")
        })
    }
}

/// The numbers of Pig's `DataType`.
fn code(ty: &Type) -> i64 {
    match ty {
        Type::Boolean => 5,
        Type::Int => 10,
        Type::Long => 15,
        Type::Float => 20,
        Type::Double => 25,
        Type::Datetime => 30,
        Type::Bytearray | Type::Unstated => 50,
        Type::Chararray => 55,
        Type::Biginteger => 65,
        Type::Bigdecimal => 70,
        Type::Map(_) => 100,
        Type::Tuple(_) => 110,
        Type::Bag(..) => 120,
    }
}

pub(super) fn written(fields: &[Field]) -> Value {
    let field = |field: &Field| {
        let inner = match &field.ty {
            Type::Tuple(Some(fields)) => written(fields),
            Type::Bag(fields @ Some(_), name) => written(&[Field {
                name: name.as_deref().map(str::to_owned),
                ..Field::unnamed(Type::Tuple(fields.clone()))
            }]),
            Type::Map(values) if !values.is_open() => written(&[Field::unnamed(Type::clone(values))]),
            _ => Value::Null,
        };
        let name = field.name.as_deref().map_or(Value::Null, Value::from);
        let members = [
            ("name", name),
            ("type", code(&field.ty).into()),
            ("description", Value::Null),
            ("schema", inner),
        ];
        Value::object(members.map(|(name, value)| (name.into(), value)))
    };
    let members = [
        ("fields", Value::array(fields.iter().map(field))),
        ("version", Value::Int(0)),
        ("sortKeys", Value::array([])),
        ("sortKeyOrders", Value::array([])),
    ];
    Value::object(members.map(|(name, value)| (name.into(), value)))
}

fn read(schema: &Value) -> Option<Schema> {
    let field = |field: &Value| {
        let member = |name: &str| field.field(&name.into());
        let inner = if member("schema").is_null() { None } else { Some(read(member("schema"))?) };
        let only = inner.as_ref().and_then(|fields| fields.first());
        let complex = [
            Type::map(only.map_or(Type::Bytearray, |it| it.ty.clone())),
            Type::Tuple(inner.clone().filter(|fields| !fields.is_empty())),
            Type::Bag(
                only.and_then(|it| it.ty.schema().cloned()),
                only.and_then(|it| it.name.as_deref()).map(Into::into),
            ),
        ];
        // 1 is the type of `null`.
        let number = if *member("type") == Value::Int(1) { &Value::Int(50) } else { member("type") };
        let ty = Type::SIMPLE.into_iter().chain(complex).find(|ty| Value::Int(code(ty)) == *number)?;
        Some(Field { name: member("name").as_str().map(str::to_owned), ..Field::unnamed(ty) })
    };
    schema.field(&"fields".into()).as_array()?.iter().map(field).collect()
}

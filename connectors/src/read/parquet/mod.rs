//! Parquet: a chunk for each row group, of which only the columns in use are read.

mod leaves;
mod schema;
mod values;

use std::fs::File;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use freshet_plan::source::{Chunk, Cut, FieldType, Receiver};
use freshet_plan::{BATCH_ROWS, Batch, Column, Fingerprint, Key, RunError, Text, Value};
use parquet::column::reader::get_column_reader;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::serialized_reader::SerializedPageReader;
use xxhash_rust::xxh3::Xxh3;

use self::leaves::Leaf;
use self::schema::Field;
use self::values::Meaning;
pub use self::values::{PLACES_KEY, widened};
use super::columns::terms::Terms;
use super::pieces::Buffer;
use super::stream::Stream;
use super::{Reading, names};
use crate::listing::unreadable;

pub struct ParquetFile {
    reading: Arc<Reading>,
    stream: Stream,
    metadata: ParquetMetaData,
    fields: Vec<Field>,
    meanings: Vec<Meaning>,
}

/// The library panics on some damaged files.
fn carefully<T>(path: &Path, work: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T, RunError> {
    let cause = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(result)) => return Ok(result),
        Ok(Err(error)) => error.to_string().replace("Parquet error: ", ""),
        Err(_) => "the file is damaged".to_owned(),
    };
    Err(RunError::new(format!("{}: cannot be read as Parquet: {cause}", path.display())))
}

impl ParquetFile {
    pub fn open(path: &Path, reading: Arc<Reading>, terms: Option<&Terms>) -> Result<Self, RunError> {
        let stream = Stream::of_bytes(path)?;
        let file = stream.file().map_err(|error| unreadable(path, &error))?;
        let (metadata, (mut fields, mut meanings)) = carefully(path, || {
            let metadata = ParquetMetaDataReader::new().parse_and_finish(&file)?;
            let schema = schema::fields(metadata.file_metadata());
            Ok((metadata, schema.map_err(parquet::errors::ParquetError::General)?))
        })?;
        let mut spelled = Vec::from_iter(fields.iter().map(|field| field.name.clone()));
        let agreed =
            terms.map(|terms| terms.columns.iter().map(|column| column.name.as_str().into()).collect());
        names::respell(&mut spelled, &agreed.unwrap_or_else(|| reading.expected_names()));
        fields.iter_mut().zip(spelled).for_each(|(field, name)| field.name = name);
        for (name, declared) in &reading.declared {
            let named = fields.iter_mut().filter(|field| field.name == *name);
            named.for_each(|field| field.declare(declared, &mut meanings));
        }
        Ok(ParquetFile { reading, stream, metadata, fields, meanings })
    }

    pub fn columns(&self) -> Vec<(Text, FieldType)> {
        self.fields.iter().map(|field| (field.name.clone(), field.ty())).collect()
    }

    pub fn describe(&self) -> String {
        let (rows, groups) = (self.metadata.file_metadata().num_rows(), self.metadata.num_row_groups());
        format!("{} in {}", freshet_plan::counted(rows, "row"), freshet_plan::counted(groups, "row group"))
    }

    /// The row groups of these numbers, or all.
    pub fn chunks(self, cut: Cut, wanted: Option<Vec<usize>>) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        let all = 0..self.metadata.num_row_groups();
        let (numbers, file) = (wanted.unwrap_or_else(|| all.clone().collect()), Arc::new(self));
        let chunk = |number| {
            let name = (cut == Cut::ByContent).then(|| file.name_of(number)).transpose()?;
            Ok(Box::new(RowGroup { file: Arc::clone(&file), number, name, rows_read: AtomicU64::new(0) })
                as _)
        };
        numbers.into_iter().filter(|number| all.contains(number)).map(chunk).collect()
    }

    fn used_fields(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| self.reading.reads(&field.name))
    }

    /// Covers the bytes of the columns in use, and what they mean.
    fn name_of(&self, number: usize) -> Result<Fingerprint, RunError> {
        let (group, mut hasher, mut buffer) =
            (self.metadata.row_group(number), Xxh3::new(), Buffer::borrow());
        let room = buffer.first(self.reading.sizes.piece);
        carefully(&self.stream.path, || {
            for column in
                self.used_fields().flat_map(|field| field.leaves.clone()).map(|leaf| group.column(leaf))
            {
                let (start, length) = column.byte_range();
                let mut bytes = self.stream.section(start..start.saturating_add(length))?;
                hasher.update(format!("{:?}", (length, column.compression())).as_bytes());
                while let count @ 1.. = bytes.read(room)? {
                    hasher.update(&room[..count]);
                }
            }
            Ok(())
        })?;
        let types = self.fields.iter().zip(self.metadata.file_metadata().schema().get_fields());
        let used =
            types.filter(|(field, _)| self.reading.reads(&field.name)).map(|(field, ty)| (&field.name, ty));
        let mut schema = Vec::new();
        for (name, ty) in used {
            schema.extend_from_slice(name.as_bytes());
            parquet::schema::printer::print_schema(&mut schema, ty);
        }
        let meanings = self.used_fields().flat_map(|field| &self.meanings[field.leaves.clone()]);
        schema.extend(format!("{:?}", Vec::from_iter(meanings)).bytes());
        Ok(Fingerprint(hasher.digest128()).then_bytes(schema).then_number(group.num_rows() as u64))
    }
}

struct RowGroup {
    file: Arc<ParquetFile>,
    number: usize,
    name: Option<Fingerprint>,
    rows_read: AtomicU64,
}

impl RowGroup {
    fn leaves(&self, field: &Field, input: &Arc<File>, rows: usize) -> parquet::errors::Result<Vec<Leaf>> {
        let leaf = |leaf: usize| {
            let column = self.file.metadata.row_group(self.number).column(leaf);
            let pages = SerializedPageReader::new(Arc::clone(input), column, rows, None)?;
            Ok(Leaf::new(
                get_column_reader(column.column_descr_ptr(), Box::new(pages)),
                self.file.meanings[leaf],
            ))
        };
        field.leaves.clone().map(leaf).collect()
    }
}

impl Chunk for RowGroup {
    fn name(&self) -> Option<Fingerprint> {
        self.name
    }

    fn progress(&self) -> (u64, u64) {
        let group = self.file.metadata.row_group(self.number);
        let bytes =
            group.columns().iter().fold(0_u64, |sum, it| sum.saturating_add(it.compressed_size() as u64));
        let bytes = bytes.min(self.file.stream.size());
        let share = self.rows_read.load(Ordering::Relaxed) as f64 / group.num_rows().max(1) as f64;
        ((bytes as f64 * share) as u64, bytes)
    }

    fn read(&self, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        let ParquetFile { reading, stream, metadata, .. } = &*self.file;
        let input = stream.file().map(Arc::new).map_err(|error| unreadable(&stream.path, &error))?;
        let fields = Vec::from_iter(self.file.used_fields());
        let (all, mut leaves) = carefully(&stream.path, || {
            let rows = usize::try_from(metadata.row_group(self.number).num_rows())?;
            let leaves = fields.iter().map(|field| self.leaves(field, &input, rows));
            Ok((rows, leaves.collect::<parquet::errors::Result<Vec<_>>>()?))
        })?;
        for start in (0..all).step_by(BATCH_ROWS) {
            let rows = BATCH_ROWS.min(all - start);
            let columns = fields
                .iter()
                .zip(&mut leaves)
                .map(|(field, own)| Ok((field.name.clone(), Column::from(leaves::read(field, own, rows)?))));
            let columns: Vec<_> = carefully(&stream.path, || columns.collect())?;
            let selected = reading.paths.iter().map(|path| select(&columns, &path.keys, rows));
            receiver.rows(Batch::new(selected.collect(), rows))?;
            self.rows_read.store((start + rows) as u64, Ordering::Relaxed);
        }
        stream.verify()
    }
}

fn select(columns: &[(Text, Column)], keys: &[Key], rows: usize) -> Column {
    let record =
        |row| Value::object(columns.iter().map(|(name, column)| (name.clone(), column.get(row).clone())));
    match keys {
        [] => (0..rows).map(record).collect(),
        [Key::Field(name), within @ ..]
            if let Some((_, column)) = columns.iter().rfind(|it| it.0 == *name) =>
        {
            let part = |row| within.iter().fold(column.get(row), |value, key| key.of(value)).clone();
            if within.is_empty() { column.clone() } else { (0..rows).map(part).collect() }
        }
        [Key::Presence, ..] => Column::constant(Value::Bool(true)),
        _ => Column::constant(Value::Missing),
    }
}

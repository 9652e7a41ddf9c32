//! Opens state of format 1. No other code knows of that format.
//!
//! Its dates count milliseconds, and its rows were read by other rules, so all that can be computed again is dropped.
//! Only the state knows the rows that each output was last written with, and those are carried over for `--changes`.

use std::collections::BTreeMap;
use std::sync::Arc;

use freshet_plan::value::Moment;
use freshet_plan::{Fingerprint, Row, RunError, Value, row};
use serde::Deserialize;

use super::manifest::{JobRecord, Manifest, Name, OutputRecord, Part};
use crate::index::{Share, Sorter, Updates};
use crate::output::{Gathered, Layout};
use crate::store::{Base, Generations, RunWriter, Store};

pub const FORMAT_VERSION: u32 = 1;

#[derive(Deserialize)]
struct OldManifest {
    next_file: u64,
    jobs: Vec<OldJob>,
}

#[derive(Deserialize)]
struct OldJob {
    name: String,
    parts: BTreeMap<Name, OldPart>,
}

#[derive(Deserialize)]
struct OldPart {
    base: Generations,
    output: Option<OldOutput>,
}

#[derive(Deserialize)]
struct OldOutput {
    label: String,
    layout: Layout,
}

/// The outputs in the body of a manifest. Their rows are of no use until [`convert_rows`] has seen them.
pub fn manifest(body: &str) -> serde_json::Result<Manifest> {
    let OldManifest { next_file, jobs } = serde_json::from_str(body)?;
    let part = |(name, OldPart { base, output }): (Name, OldPart)| {
        let OldOutput { label, layout } = output?;
        let output = Some(OutputRecord { label, layout, stamp: None, columns: None, is_carried_over: true });
        // No plan gives a part this name, so nothing resumes from it.
        Some((Fingerprint(name).then_bytes("carried over").0, Part { base, output, ..Part::default() }))
    };
    let job = |OldJob { name, parts }| JobRecord {
        name,
        parts: parts.into_iter().filter_map(part).collect(),
        ..JobRecord::default()
    };
    Ok(Manifest { next_file, jobs: jobs.into_iter().map(job).collect() })
}

/// Writes the rows of each output again, packed as they are today. The old files stay until the next commit.
pub fn convert_rows(manifest: &mut Manifest, store: &Arc<Store>) -> Result<(), RunError> {
    for part in manifest.jobs.iter_mut().flat_map(|job| job.parts.values_mut()) {
        let Some(OutputRecord { layout, .. }) = &mut part.output else { continue };
        let (mut sorter, mut bytes) = (Sorter::default(), Vec::new());
        let rows = Gathered { layout, base: &Base::open(store, &part.base), parts: &[] };
        rows.for_each_batch(&(Row::default(), None), &mut |batch| {
            let mut updates = Updates::default();
            for (index, copies) in batch.copies.iter().enumerate() {
                bytes.clear();
                batch.row(index).for_each(|value| row::pack(&with_micros(value), &mut bytes));
                updates.push(&bytes, &[], *copies);
            }
            sorter.add(&mut updates);
            Ok(())
        })?;
        let (mut writer, sorted) = (RunWriter::new(store), sorter.take_layer().unwrap_or_default());
        sorted.updates().try_for_each(|row| writer.push(row.key, &[], row.copies))?;
        (*layout, part.base) = (Layout::by_columns(layout.width), Generations::default());
        part.base.add(Vec::from_iter(writer.finish(Share::ALL)?), store)?;
    }
    Ok(())
}

/// The value that was meant. Today's unpacking reads all of format 1, but takes its milliseconds for microseconds.
fn with_micros(value: &Value) -> Value {
    let meant = |moment: &Moment| Moment::from_millis(moment.micros());
    match value {
        Value::Date(moment) => Value::Date(meant(moment)),
        Value::Zoned(moment, zone) => Value::Zoned(meant(moment), zone.clone()),
        Value::Array(items) => Value::array(items.iter().map(with_micros)),
        Value::Tuple(items) => Value::tuple(items.iter().map(with_micros)),
        Value::Object(fields) => {
            Value::object(fields.iter().map(|(name, it)| (name.clone(), with_micros(it))))
        }
        other => other.clone(),
    }
}

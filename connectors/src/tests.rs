//! Reading under every cut and selection, and writing that reads back.

mod bounded;
mod changing;
mod column_types;
mod compressed;
mod hostile;
mod parquet_rules;
mod round_trip;
mod seams;
mod workbooks;

use std::fs;
use std::path::Path;

use freshet_plan::format::FormatSpec;
use freshet_plan::source::{Cut, FieldType, InputFile, Receiver, Source};
use freshet_plan::{Batch, ColumnPath, Fault, Key, RunError, Value};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::Connectors;
use crate::request::Sizes;

struct Rows(Vec<Vec<Value>>);

impl Receiver for Rows {
    fn rows(&mut self, batch: Batch) -> Result<(), RunError> {
        self.0.extend((0..batch.len()).map(|row| batch.row(row).cloned().collect()));
        Ok(())
    }

    fn warn(&mut self, _: Fault) {}
}

fn settled(source: &dyn Source) -> Result<Vec<InputFile>, String> {
    let mut files = source.files().map_err(|error| error.message)?;
    source.settle(&mut files, &()).map(|_| files).map_err(|error| error.message)
}

fn rows(source: &dyn Source, cut: Cut) -> Result<Vec<Vec<Value>>, String> {
    let mut rows = Rows(Vec::new());
    for file in settled(source)? {
        let chunks = source.cut(&file, cut).map_err(|error| error.message)?;
        chunks.iter().try_for_each(|chunk| chunk.read(&mut rows)).map_err(|error| error.message)?;
    }
    Ok(rows.0)
}

fn csv(encoding: Option<&str>) -> FormatSpec {
    FormatSpec::named("csv").with_some("encoding", encoding)
}

fn parted_by(name: &'static str, delimiter: u8) -> FormatSpec {
    FormatSpec::named(name).with("delimiter", i64::from(delimiter))
}

fn with_sizes(sizes: Sizes, is_lenient: bool) -> Connectors {
    Connectors { sizes, is_lenient, ..Connectors::default() }
}

fn write(path: &Path, format: FormatSpec, records: &[Value]) -> Result<(), RunError> {
    write_to(Connectors::default().sink(path.to_str(), format).unwrap(), records)
}

fn write_to(sink: std::sync::Arc<dyn freshet_plan::sink::Sink>, records: &[Value]) -> Result<(), RunError> {
    let fields =
        records.iter().flat_map(|record| if let Value::Object(fields) = record { &fields[..] } else { &[] });
    let names = fields.map(|(name, _)| name.clone()).chain(records.is_empty().then(|| "a".into()));
    let names = std::collections::BTreeSet::from_iter(names).into_iter().map(|name| (name, FieldType::Any));
    let sink = sink.typed(&FieldType::Record(names.collect())).unwrap_or(sink);
    let encoder = sink.encoder();
    let batch = Batch::new(vec![records.to_vec().into()], records.len());
    let mut body = Vec::new();
    (0..records.len()).try_for_each(|row| encoder.encode(&batch, row, &mut body))?;
    let body = body.get(encoder.separator_len()..).unwrap_or_default();
    let mut draft = sink.create()?;
    draft.write(&[&encoder.head(), body, &encoder.tail(!records.is_empty())].concat())?;
    draft.commit()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_cut_and_selection_give_what_was_written(
        fields in prop::collection::vec(prop::option::of("[a1é\",\\\\\\]\r\n]{0,5}é|a{70}"), 0..30),
        kind in 0..5_usize,
        size in 1..90_usize,
        damage in prop::option::of((any::<prop::sample::Index>(), prop::sample::select(b"\",[]{}\r\n\\\xe9".to_vec()))),
    ) {
        let record = |field: Option<String>| Value::object([("a".into(), field.map_or(Value::Null, Value::from))]);
        let records: Vec<_> = fields.into_iter().map(record).collect();
        let (name, written, format) = match kind {
            0 => ("x", FormatSpec::named("json"), FormatSpec::named("json")),
            1 => ("x", FormatSpec::named("jsonl"), FormatSpec::named("json")),
            2 => ("x", FormatSpec::named("jsonl"), FormatSpec::named("jsonl")),
            3 => ("x", csv(None), csv(None)),
            _ => ("x.gz", csv(Some("utf-16")), csv(None)),
        };
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        write(&path, written, &records).unwrap();
        let open = |format, sizes| with_sizes(sizes, false).source(path.to_str().unwrap(), format).unwrap();
        let usual = Sizes::default();
        prop_assert_eq!(rows(&*open(format.clone(), usual), Cut::ByRange).unwrap().concat(), records);

        let mut bytes = fs::read(&path).unwrap();
        if let Some((place, byte)) = damage {
            bytes.insert(place.index(bytes.len() + 1), byte);
            fs::write(&path, bytes).unwrap();
        }
        let key = Key::Field("a".into());
        for format in [format, FormatSpec::named("lines"), parted_by("delimited", b',')] {
            let whole = rows(&*open(format.clone(), usual), Cut::ByRange);
            let source = open(format, Sizes { range: size, content: size, ..usual });
            prop_assert_eq!(&rows(&*source, Cut::ByRange), &whole);
            prop_assert_eq!(&rows(&*source, Cut::ByContent), &whole);
            if let Some(selected) = source.select(&[ColumnPath { column: 0, keys: vec![key.clone()] }]) {
                let parts = whole.map(|rows| rows.iter().map(|row| vec![key.of(&row[0]).clone()]).collect());
                prop_assert_eq!(rows(&*selected, Cut::ByRange), parts);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    /// Threads that start within quotes or brackets guess wrong, and some of them meet a record that is too long.
    #[test]
    fn threads_find_the_chunks_that_one_finds(
        text in "a,b\n([a-z]{0,9}(,|\n|\r\n|\r|,\"[a\n,]{0,9}\"\n)|\\{\"a\":\\[1,\n2\\]\\}\n){0,200}\"?x{0,90}",
        content in 1..30_usize,
        threads in 2..9_usize,
        max_record in prop::sample::select(vec![60, 1 << 20]),
        is_lenient: bool,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("x");
        fs::write(&path, text).unwrap();
        for format in [FormatSpec::named("lines"), csv(None), FormatSpec::named("json")] {
            let sources = with_sizes(Sizes { content, max_record, ..Sizes::default() }, is_lenient);
            let source = sources.source(path.to_str().unwrap(), format).unwrap();
            let [alone, together] = [1, threads].map(|threads| {
                let chunks = source.cut_by_threads(&source.files().unwrap()[0], Cut::ByContent, threads);
                chunks.map(|chunks| Vec::from_iter(chunks.iter().map(|it| it.address()))).map_err(|it| it.message)
            });
            prop_assert_eq!(together, alone);
        }
    }
}

#[test]
fn a_folder_is_replaced_only_while_it_is_ours() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/out");
    let store = |text: &str| write(&path, FormatSpec::named("delimited"), &[text.into()]);
    store("old").unwrap();
    store("a\t\r\nb\r").unwrap();
    let format = FormatSpec::named("delimited").with("width", 2);
    let read =
        rows(&*Connectors::default().source(path.to_str().unwrap(), format).unwrap(), Cut::ByRange).unwrap();
    assert_eq!(format!("{read:?}"), r#"[["a", null], ["b", null]]"#);
    fs::write(path.join("notes"), "").unwrap();
    assert!(store("lost").unwrap_err().message.contains("`notes`"));
}

/// The list gives user 4242 the right to read, and the file's own group none.
#[cfg(target_os = "linux")]
#[test]
fn a_draft_is_private_and_then_gets_the_acl_of_the_old_file() {
    use std::os::unix::fs::MetadataExt;

    use rustix::fs::{XattrFlags, getxattr, setxattr};
    let entry = |(tag, rights, id): (u16, u16, u32)| {
        [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
    };
    let entries = [(1, 6, u32::MAX), (2, 4, 4242), (4, 0, u32::MAX), (16, 4, u32::MAX), (32, 0, u32::MAX)];
    let list = [2_u32.to_le_bytes().to_vec(), entries.map(entry).concat()].concat();
    let folder = tempfile::tempdir().unwrap();
    let [listed, plain] = ["listed", "plain"].map(|name| folder.path().join(name));
    [&listed, &plain].iter().for_each(|path| fs::write(path, "old").unwrap());

    let draft =
        Connectors::default().sink(plain.to_str(), FormatSpec::named("lines")).unwrap().create().unwrap();
    let shelter = fs::read_dir(&folder).unwrap().map(|it| it.unwrap().path()).find(|path| path.is_dir());
    assert_eq!(shelter.unwrap().metadata().unwrap().mode() & 0o777, 0o700);
    drop(draft);

    if setxattr(&listed, "system.posix_acl_access", &list, XattrFlags::empty()).is_err() {
        return eprintln!("skipped the rest: the file system has no ACLs");
    }
    setxattr(folder.path(), "system.posix_acl_default", &list, XattrFlags::empty()).unwrap();
    let acl_after_writing = |path: &Path| {
        write(path, FormatSpec::named("lines"), &["new".into()]).unwrap();
        let mut room = [0; 200];
        getxattr(path, "system.posix_acl_access", &mut room[..]).ok().map(|length| room[..length].to_vec())
    };
    assert_eq!([acl_after_writing(&listed), acl_after_writing(&plain)], [Some(list), None]);
}

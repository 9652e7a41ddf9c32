//! No writer or reader holds all its data in memory. Each test runs in a process of its own, to measure that.
#![cfg(target_os = "linux")]

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use freshet_plan::sink::Sink;

use super::*;
use crate::StandardInput;
use crate::format::EachBatch;

const ROWS: usize = 4096;
const ROW_BYTES: usize = 16 << 10;

/// The peak may grow by so many KiB, which is three eighths of the data.
const MOST_GROWTH: usize = 24 << 10;

const IS_CHILD: &str = "FRESHET_TEST_MEASURES_ITSELF";

fn peak() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
}

/// Does the work of the calling test in a new process, which gets so many rows on standard input. Gives the number of
/// bytes on its standard output.
fn assert_bounded(piped_rows: usize, work: impl FnOnce(&Path)) -> u64 {
    if std::env::var_os(IS_CHILD).is_some() {
        let (folder, before) = (tempfile::tempdir().unwrap(), peak());
        work(folder.path());
        folder.close().unwrap();
        eprint!("{}", peak() - before);
        std::process::exit(0);
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]).env(IS_CHILD, "1");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    (0..piped_rows).for_each(|row| input.write_all((text(row) + "\n").as_bytes()).unwrap());
    drop(input);
    let printed = std::io::copy(&mut child.stdout.take().unwrap(), &mut std::io::sink()).unwrap();
    let said = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(said.parse().is_ok_and(|growth: usize| growth < MOST_GROWTH), "the peak grew by {said} KiB");
    printed
}

fn text(row: usize) -> String {
    format!("row {row:04}").repeat(ROW_BYTES / 8)
}

fn connectors() -> Connectors {
    with_sizes(Sizes { held: 1 << 20, ..Sizes::default() }, false)
}

fn write_all(sink: Arc<dyn Sink>, columns: impl Fn(usize) -> Vec<Value>) {
    let (encoder, mut draft) = (sink.encoder(), sink.create().unwrap());
    draft.write(&encoder.head()).unwrap();
    for row in 0..ROWS {
        let (batch, mut bytes) =
            (Batch::new(columns(row).into_iter().map(|it| vec![it].into()).collect(), 1), Vec::new());
        encoder.encode(&batch, 0, &mut bytes).and_then(|()| draft.write(&bytes)).unwrap();
    }
    draft.commit().unwrap();
}

fn assert_reads_all(source: Result<Arc<dyn Source>, String>) {
    let (source, mut rows) = (source.unwrap(), 0);
    let mut counter = EachBatch(|batch| {
        rows += batch.len();
        Ok(())
    });
    for file in settled(&*source).unwrap() {
        source.cut(&file, Cut::ByContent).unwrap().iter().for_each(|chunk| chunk.read(&mut counter).unwrap());
    }
    assert_eq!(rows, ROWS);
}

/// Writes the rows in one format, and reads them back in another.
fn round_trip(name: &str, written: FormatSpec, read: &'static str, columns: impl Fn(usize) -> Vec<Value>) {
    assert_bounded(0, |folder| {
        let path = folder.join(name).display().to_string();
        write_all(connectors().sink(Some(&path), written).unwrap(), columns);
        assert_reads_all(connectors().source(&path, FormatSpec::named(read)));
    });
}

#[test]
fn parquet() {
    let record = |row| vec![Value::object([("a".into(), text(row).into())])];
    round_trip("x.parquet", FormatSpec::named("parquet"), "parquet", record);
}

#[test]
fn a_folder_that_is_split_by_keys() {
    let keyed = |row| vec![Value::tuple([Value::Int(row as i64 % 5)]), text(row).into()];
    round_trip("out", FormatSpec::named("delimited").with("split", ""), "lines", keyed);
}

#[test]
fn a_compressed_file() {
    round_trip("x.gz", FormatSpec::named("lines"), "lines", |row| vec![text(row).into()]);
}

#[test]
fn standard_output() {
    let sink = connectors().sink(None, FormatSpec::named("lines")).unwrap();
    let printed = assert_bounded(0, |_| write_all(sink, |row| vec![text(row).into()]));
    assert!(printed > (ROWS * ROW_BYTES) as u64);
}

#[test]
fn standard_input() {
    let input = Arc::new(StandardInput::new().unwrap());
    assert_bounded(ROWS, |_| assert_reads_all(connectors().piped_source(input, FormatSpec::named("lines"))));
}

//! A file of CSV or of Pig's lines is read or refused, with the same rows however it is cut.
#![no_main]

use freshet_plan::format::{CsvOptions, ReadFormat};
use freshet_plan::source::{Cut, Receiver, Source};
use freshet_plan::{Batch, Fault, RunError, Value};

#[derive(Default)]
struct Rows(Vec<Value>);

impl Receiver for Rows {
    fn rows(&mut self, batch: Batch) -> Result<(), RunError> {
        self.0.extend((0..batch.len()).map(|row| Value::tuple(batch.row(row).cloned())));
        Ok(())
    }

    fn warn(&mut self, _: Fault) {}
}

fn read(source: &dyn Source, cut: Cut) -> Result<Vec<Value>, RunError> {
    let mut rows = Rows::default();
    for file in source.files()? {
        source.columns(&file)?;
        source.cut(&file, cut)?.iter().try_for_each(|chunk| chunk.read(&mut rows))?;
    }
    Ok(rows.0)
}

// The first byte picks the format.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (format, content) = match input {
        [b'q', rest @ ..] => {
            (ReadFormat::Quoted { delimiter: b',', multiline: true, skips_header: true }, rest)
        }
        [b'p', rest @ ..] => (ReadFormat::Delimited { delimiter: b'\t', width: Some(3) }, rest),
        [b't', rest @ ..] => (ReadFormat::Csv(CsvOptions::usual(b'\t')), rest),
        [_, rest @ ..] => (ReadFormat::Csv(CsvOptions::usual(b',')), rest),
        [] => return,
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    let source = freshet_connectors::source(file.path().to_str().unwrap(), format).unwrap();
    assert_eq!(read(&*source, Cut::ByRange).ok(), read(&*source, Cut::ByContent).ok());
});

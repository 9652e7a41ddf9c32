//! A file of CSV or of Pig's lines is read or refused, with the same rows however it is cut, and whether
//! or not its types are guessed from the start.
#![no_main]

use freshet_plan::format::FormatSpec;
use freshet_plan::source::{Cut, Inquiry, Receiver, Source, WRONG_GUESS};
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

struct Manner {
    cut: Cut,
    may_guess: bool,
}

impl Inquiry for Manner {
    fn may_guess(&self) -> bool {
        self.may_guess
    }

    fn cut(&self) -> Cut {
        self.cut
    }
}

fn read(source: &dyn Source, manner: Manner) -> Result<Vec<Value>, RunError> {
    let (mut files, mut rows) = (source.files()?, Rows::default());
    source.settle(&mut files, &manner)?;
    for file in &files {
        source.cut(file, manner.cut)?.iter().try_for_each(|chunk| chunk.read(&mut rows))?;
    }
    Ok(rows.0)
}

// The first byte picks the format.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (format, content) = match input {
        [b'q', rest @ ..] => (FormatSpec::named("quoted").with("multiline", true).with("header", true), rest),
        [b'p', rest @ ..] => (FormatSpec::named("delimited").with("width", 3), rest),
        [b't', rest @ ..] => (FormatSpec::named("tsv"), rest),
        [_, rest @ ..] => (FormatSpec::named("csv"), rest),
        [] => return,
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    let source = || {
        freshet_connectors::Connectors::default()
            .source(file.path().to_str().unwrap(), format.clone())
            .unwrap()
    };
    let surveyed = read(&*source(), Manner { cut: Cut::ByContent, may_guess: false });
    let guessed = read(&*source(), Manner { cut: Cut::ByRange, may_guess: true });
    if !guessed.as_ref().is_err_and(|error| error.message.contains(WRONG_GUESS)) {
        assert_eq!(guessed.ok(), surveyed.ok());
    }
});

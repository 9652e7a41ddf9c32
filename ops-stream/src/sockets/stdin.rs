//! Standard input as a file. It is copied to a file without a name, and so read with all that files get: detection,
//! decompression, many workers. Where lines only pass through, a run may take them as they come instead.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use freshet_plan::fields::{Expected, Survey};
use freshet_plan::format::ReadFormat;
use freshet_plan::primitive::{Step, run_steps};
use freshet_plan::source::{
    Chunk, Cut, FieldType, InputFile, Inquiry, Place, Receiver, Reject, Settled, Source,
};
use freshet_plan::stream::{Feed, Inbox, Stop, Transcript};
use freshet_plan::{Batch, ColumnPath, Fault, Faults, Fingerprint, RunError, Text};

use super::failure;
use super::lines::Lines;

pub const NAME: &str = "standard input";

/// Standard input, for the one reader that it can have.
pub fn claim() -> Result<File, RunError> {
    static IS_CLAIMED: AtomicBool = AtomicBool::new(false);
    if IS_CLAIMED.swap(true, Ordering::Relaxed) {
        return Err(RunError::new("standard input has been read as a stream, and cannot be read again"));
    }
    io::stdin().as_fd().try_clone_to_owned().map(File::from).map_err(|error| failure("read", NAME, &error))
}

/// The copy of standard input.
pub struct StandardInput {
    /// Where this and other processes of the machine find it.
    pub path: String,
    /// In the process that fills it.
    file: Option<File>,
    filled: OnceLock<Result<(), RunError>>,
}

impl StandardInput {
    /// It stays empty until a source is read.
    pub fn new() -> Result<StandardInput, String> {
        let file = tempfile::tempfile().map_err(|error| failure("make room for", NAME, &error).message)?;
        let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
        Ok(StandardInput { path, file: Some(file), filled: OnceLock::new() })
    }

    /// The copy that another process fills.
    pub fn at(path: String) -> StandardInput {
        StandardInput { path, file: None, filled: OnceLock::new() }
    }

    /// `copy` reads [`StandardInput::path`] in that format.
    pub fn source(
        self: Arc<Self>,
        copy: Arc<dyn Source>,
        format: ReadFormat,
        max_record: usize,
    ) -> Arc<dyn Source> {
        let fingerprint = Fingerprint::of(format!("{NAME}{format:?}"));
        Arc::new(Piped {
            input: self,
            copy,
            fingerprint,
            lines: Lines::new(format, max_record),
            selections: Vec::new(),
        })
    }

    fn fill<R: Read>(&self, input: impl FnOnce() -> Result<R, RunError>) -> Result<(), RunError> {
        let Some(mut file) = self.file.as_ref() else { return Ok(()) };
        let fill = || {
            let copied = io::copy(&mut input()?, &mut file).and_then(|_| file.flush());
            copied.map_err(|error| failure("keep a copy of", NAME, &error))
        };
        self.filled.get_or_init(fill).clone()
    }

    fn renamed(&self, error: RunError) -> RunError {
        RunError { message: error.message.replace(&self.path, NAME), ..error }
    }
}

#[derive(Clone)]
struct Piped {
    input: Arc<StandardInput>,
    copy: Arc<dyn Source>,
    fingerprint: Fingerprint,
    lines: Option<Lines>,
    /// From the columns of `lines` to those of `copy`.
    selections: Vec<Step>,
}

impl Piped {
    /// The answer for the filled copy, which is read on the terms of the `piped` file.
    fn ask<T>(
        &self,
        piped: Option<&InputFile>,
        question: impl FnOnce(InputFile) -> Result<T, RunError>,
    ) -> Result<T, RunError> {
        self.input.fill(claim)?;
        let terms = piped.and_then(|file| file.terms.clone());
        let answer = self.copy.files().and_then(|mut files| question(InputFile { terms, ..files.remove(0) }));
        answer.map_err(|error| self.input.renamed(error))
    }

    fn chunks(
        &self,
        piped: Option<&InputFile>,
        of: impl FnOnce(&InputFile) -> Result<Vec<Box<dyn Chunk>>, RunError>,
    ) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        let renamed = |chunk| Box::new(PipedChunk(chunk, Arc::clone(&self.input))) as Box<dyn Chunk>;
        Ok(self.ask(piped, |file| of(&file))?.into_iter().map(renamed).collect())
    }
}

impl Source for Piped {
    fn describe(&self) -> String {
        self.copy.describe().replace(&self.input.path, "-")
    }

    fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    fn width(&self) -> usize {
        self.copy.width()
    }

    fn select(&self, paths: &[ColumnPath]) -> Option<Arc<dyn Source>> {
        let mut selected = Piped { copy: self.copy.select(paths)?, ..self.clone() };
        selected.fingerprint = self.fingerprint.then_bytes(format!("{paths:?}"));
        selected.selections.push(Step::Project(paths.iter().map(ColumnPath::to_expr).collect()));
        Some(Arc::new(selected))
    }

    fn expecting(&self, expected: Arc<Expected>) -> Option<Arc<dyn Source>> {
        Some(Arc::new(Piped { copy: self.copy.expecting(expected)?, ..self.clone() }))
    }

    fn expected(&self) -> Option<&Expected> {
        self.copy.expected()
    }

    fn settle(&self, files: &mut [InputFile], inquiry: &dyn Inquiry) -> Result<Settled, RunError> {
        self.ask(None, |file| {
            let mut copy = [file];
            let settled = self.copy.settle(&mut copy, inquiry)?;
            files.iter_mut().for_each(|file| file.terms.clone_from(&copy[0].terms));
            Ok(settled)
        })
    }

    fn survey(&self, piped: &InputFile) -> Result<Survey, RunError> {
        self.ask(Some(piped), |file| self.copy.survey(&file))
    }

    fn columns(&self, _: &InputFile) -> Result<Vec<(Text, FieldType)>, RunError> {
        self.ask(None, |file| self.copy.columns(&file))
    }

    fn rejects(&self, piped: &InputFile) -> Result<Vec<Reject>, RunError> {
        let rejects = self.ask(Some(piped), |file| self.copy.rejects(&file))?;
        Ok(rejects.into_iter().map(|reject| Reject { file: "-".to_owned(), ..reject }).collect())
    }

    fn places(&self, piped: &InputFile, rows: &[usize]) -> Option<Vec<Place>> {
        self.ask(Some(piped), |file| Ok(self.copy.places(&file, rows))).ok()?
    }

    fn may_hold_dates(&self) -> bool {
        self.copy.may_hold_dates()
    }

    /// Listing it reads nothing. It never counts as settled, so saved state does not take it to be unchanged.
    fn files(&self) -> Result<Vec<InputFile>, RunError> {
        let changed = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1 << 36);
        Ok(vec![InputFile {
            path: "-".into(),
            size: 0,
            stamp: Fingerprint::of(&self.input.path),
            changed,
            terms: None,
        }])
    }

    fn cut(&self, piped: &InputFile, cut: Cut) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        self.chunks(Some(piped), |file| self.copy.cut(file, cut))
    }

    fn find_chunks(
        &self,
        piped: &InputFile,
        cut: Cut,
        wanted: &[(usize, Vec<u64>)],
    ) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        self.chunks(Some(piped), |file| self.copy.find_chunks(file, cut, wanted))
    }

    fn feed(&self) -> Option<&dyn Feed> {
        self.lines.as_ref().filter(|_| self.input.filled.get().is_none()).map(|_| self as _)
    }
}

impl Feed for Piped {
    fn is_live(&self) -> bool {
        false
    }

    fn read(&self, inbox: &mut dyn Inbox, stop: &Stop) -> Result<(), RunError> {
        let mut input = BufReader::with_capacity(1 << 16, claim()?);
        let head = input.fill_buf().map_err(|error| failure("read", NAME, &error))?;
        let is_utf8 = str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none());
        if let Some(lines) = self.lines.as_ref().filter(|_| is_utf8 && !head.contains(&0)) {
            return lines.reader(NAME.to_owned()).read(input, &mut Selecting(&self.selections, inbox), stop);
        }
        self.input.fill(|| Ok(input))?;
        self.chunks(None, |file| self.copy.cut(file, Cut::ByRange))?
            .iter()
            .try_for_each(|chunk| chunk.read(&mut Selecting(&[], inbox)))
    }
}

struct Selecting<'a>(&'a [Step], &'a mut dyn Inbox);

impl Inbox for Selecting<'_> {
    fn lines(&mut self, batch: Batch, mut lines: Transcript) -> Result<(), RunError> {
        let mut outcome = Ok(());
        run_steps(self.0, batch, &mut Faults::default(), &mut |batch| {
            outcome = self.1.lines(batch, lines.take())
        });
        outcome
    }

    fn warn(&mut self, fault: Fault) {
        self.1.warn(fault);
    }

    fn reject(&mut self, reject: Reject) -> Result<(), RunError> {
        self.1.reject(reject)
    }
}

impl Receiver for Selecting<'_> {
    fn rows(&mut self, batch: Batch) -> Result<(), RunError> {
        self.lines(batch, Transcript::default())
    }

    fn warn(&mut self, fault: Fault) {
        self.1.warn(fault);
    }
}

struct PipedChunk(Box<dyn Chunk>, Arc<StandardInput>);

impl Chunk for PipedChunk {
    fn name(&self) -> Option<Fingerprint> {
        self.0.name()
    }

    fn progress(&self) -> (u64, u64) {
        self.0.progress()
    }

    fn address(&self) -> Vec<u64> {
        self.0.address()
    }

    fn read(&self, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        self.0.read(receiver).map_err(|error| self.1.renamed(error))
    }
}

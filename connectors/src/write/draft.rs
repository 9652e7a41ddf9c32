//! An output being written: compressed if its name says so, and out of sight until it is committed.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use freshet_plan::RunError;
use freshet_plan::sink::Draft;
use tempfile::SpooledTempFile;

use super::place::{self, Replacement};
use crate::location::{is_gzip, reason};

/// What waits for a stream moves from memory to an unnamed file at this size.
const SPOOL_IN_MEMORY: usize = 8 << 20;

const WRITE_BUFFER: usize = 64 << 10;

pub fn create(path: Option<&Path>, is_folder: bool, blame: String) -> Result<Box<dyn Draft>, RunError> {
    let is_gzip = path.is_some_and(is_gzip);
    let store = Store::new(path, is_folder, is_gzip).map_err(|error| failure(&blame, &error))?;
    let gzip = is_gzip.then(|| GzEncoder::new(Vec::new(), Compression::default()));
    Ok(Box::new(Pending { store: BufWriter::with_capacity(WRITE_BUFFER, store), gzip, blame }))
}

pub fn verbatim(path: Option<&Path>, blame: String) -> Result<Box<dyn Draft>, RunError> {
    let store = Store::new(path, false, false).map_err(|error| failure(&blame, &error))?;
    Ok(Box::new(Pending { store: BufWriter::with_capacity(WRITE_BUFFER, store), gzip: None, blame }))
}

fn failure(blame: &str, error: &io::Error) -> RunError {
    RunError::new(format!("{blame}: {}", reason(error)))
}

struct Pending {
    store: BufWriter<Store>,
    gzip: Option<GzEncoder<Vec<u8>>>,
    blame: String,
}

impl Draft for Pending {
    fn write(&mut self, bytes: &[u8]) -> Result<(), RunError> {
        let outcome = match &mut self.gzip {
            None => self.store.write_all(bytes),
            Some(gzip) => {
                gzip.write_all(bytes).and_then(|()| self.store.write_all(gzip.get_mut().drain(..).as_slice()))
            }
        };
        outcome.map_err(|error| failure(&self.blame, &error))
    }

    fn finish(&mut self) -> Result<(), RunError> {
        let rest = self.gzip.take().map_or(Ok(Vec::new()), GzEncoder::finish);
        let outcome = rest.and_then(|rest| self.store.write_all(&rest)).and_then(|()| self.store.flush());
        outcome.map_err(|error| failure(&self.blame, &error))
    }

    fn commit(mut self: Box<Self>) -> Result<(), RunError> {
        self.finish()?;
        self.store.into_parts().0.commit().map_err(|error| failure(&self.blame, &error))
    }
}

enum Store {
    Replacement(File, Replacement),
    /// For a device or pipe; without one, for standard output.
    Spool(SpooledTempFile, Option<PathBuf>),
}

impl Store {
    fn new(path: Option<&Path>, is_folder: bool, is_gzip: bool) -> io::Result<Self> {
        let Some(target) = path.map(place::replaceable).transpose()?.flatten() else {
            return Ok(Store::Spool(SpooledTempFile::new(SPOOL_IN_MEMORY), path.map(Path::to_owned)));
        };
        let (file, replacement) =
            if is_folder { Replacement::of_folder(target, is_gzip) } else { Replacement::of_file(target) }?;
        Ok(Store::Replacement(file, replacement))
    }

    fn commit(self) -> io::Result<()> {
        let (mut spool, device) = match self {
            Store::Replacement(_, replacement) => return replacement.commit(),
            Store::Spool(spool, device) => (spool, device),
        };
        spool.rewind()?;
        let stream: Box<dyn Write> = match device {
            Some(path) => Box::new(OpenOptions::new().append(true).open(path)?),
            None => Box::new(io::stdout().lock()),
        };
        let mut stream = BufWriter::with_capacity(WRITE_BUFFER, stream);
        match io::copy(&mut spool, &mut stream).and_then(|_| stream.flush()) {
            // The reader has seen enough, as `head` does.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome,
        }
    }
}

impl Write for Store {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Store::Replacement(file, _) => file.write(bytes),
            Store::Spool(spool, _) => spool.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! An output being written: compressed if its name says so, and out of sight until it is committed.

use std::fs::OpenOptions;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use freshet_plan::RunError;
use freshet_plan::format::Parts;
use freshet_plan::sink::{Draft, Reception};
use tempfile::SpooledTempFile;

use super::disk::NewFile;
use super::place::{self, PART, Replacement};
use crate::location::reason;
use crate::packing::{Packer, Packing};

/// What waits for a stream moves from memory to an unnamed file at this size.
const SPOOL_IN_MEMORY: usize = 8 << 20;

const WRITE_BUFFER: usize = 64 << 10;

/// With `parts`, the path is that of a folder.
pub fn create(path: Option<&Path>, parts: Option<&Parts>, blame: String) -> Result<Box<dyn Draft>, RunError> {
    let packing = path.and_then(Packing::of_name);
    let store = Store::new(path, parts, packing.map_or("", Packing::ending))
        .map_err(|error| failure(&blame, &error))?;
    let packer = packing.map(Packing::packer);
    Ok(Box::new(Pending { store: BufWriter::with_capacity(WRITE_BUFFER, store), packer, blame }))
}

pub fn verbatim(path: Option<&Path>, blame: String) -> Result<Box<dyn Draft>, RunError> {
    unpacked(Store::new(path, None, ""), blame)
}

/// The one part of a folder of Parquet.
pub fn parquet_part(path: Option<&Path>, overwrite: bool, blame: String) -> Result<Box<dyn Draft>, RunError> {
    unpacked(Store::new(path, Some(&Parts { overwrite, ..Parts::default() }), ".parquet"), blame)
}

fn unpacked(store: io::Result<Store>, blame: String) -> Result<Box<dyn Draft>, RunError> {
    let store = store.map_err(|error| failure(&blame, &error))?;
    Ok(Box::new(Pending { store: BufWriter::with_capacity(WRITE_BUFFER, store), packer: None, blame }))
}

pub fn failure(blame: &str, error: &io::Error) -> RunError {
    RunError::new(format!("{blame}: {}", reason(error)))
}

struct Pending {
    store: BufWriter<Store>,
    packer: Option<Packer>,
    blame: String,
}

impl Draft for Pending {
    fn write(&mut self, bytes: &[u8]) -> Result<(), RunError> {
        let outcome = match &mut self.packer {
            None => self.store.write_all(bytes),
            Some(packer) => packer.pack(bytes).and_then(|packed| self.store.write_all(&packed)),
        };
        outcome.map_err(|error| failure(&self.blame, &error))
    }

    fn publish(&mut self) -> Result<Reception, RunError> {
        if self.packer.is_some() {
            return Ok(Reception::Open);
        }
        let outcome = self.store.flush().and_then(|()| self.store.get_mut().publish());
        outcome.map_err(|error| failure(&self.blame, &error))
    }

    fn finish(&mut self) -> Result<(), RunError> {
        let rest = self.packer.take().map_or(Ok(Vec::new()), Packer::finish);
        let outcome = rest.and_then(|rest| self.store.write_all(&rest)).and_then(|()| self.store.flush());
        let outcome = outcome.and_then(|()| self.store.get_mut().close());
        outcome.map_err(|error| failure(&self.blame, &error))
    }

    fn commit(mut self: Box<Self>) -> Result<(), RunError> {
        self.finish()?;
        self.store.get_mut().publish().map(drop).map_err(|error| failure(&self.blame, &error))
    }
}

enum Store {
    /// Without the file, it is finished. Without the replacement, it is in its place already.
    Replacement(Option<NewFile>, Option<Replacement>),
    Spool(SpooledTempFile, Stream),
}

enum Stream {
    /// A device or pipe; without one, standard output.
    Unopened(Option<PathBuf>),
    Open(Box<dyn Write + Send>),
}

impl Store {
    /// `ending` is that of the part in a folder.
    fn new(path: Option<&Path>, parts: Option<&Parts>, ending: &str) -> io::Result<Self> {
        let Some(target) = path.map(place::replaceable).transpose()?.flatten() else {
            return Ok(Store::Spool(
                SpooledTempFile::new(SPOOL_IN_MEMORY),
                Stream::Unopened(path.map(Path::to_owned)),
            ));
        };
        let (file, replacement) = match parts {
            Some(parts) => Replacement::of_folder(target, &format!("{PART}{ending}"), parts),
            None => Replacement::of_file(target),
        }?;
        Ok(Store::Replacement(Some(file), Some(replacement)))
    }

    /// Closes a file, and waits until it is on disk.
    fn close(&mut self) -> io::Result<()> {
        let Store::Replacement(file, replacement) = self else { return Ok(()) };
        match (file.take(), replacement) {
            (Some(file), Some(replacement)) => file.close().and_then(|()| replacement.seal()),
            (Some(file), None) => file.sync().and_then(|()| file.close()),
            (None, _) => Ok(()),
        }
    }

    /// Shows what has been written. More may follow.
    fn publish(&mut self) -> io::Result<Reception> {
        let (spool, stream) = match self {
            Store::Replacement(_, replacement) => {
                return replacement.take().map_or(Ok(()), Replacement::commit).map(|()| Reception::Open);
            }
            Store::Spool(spool, stream) => (spool, stream),
        };
        let mut spool = std::mem::replace(spool, SpooledTempFile::new(SPOOL_IN_MEMORY));
        spool.rewind()?;
        let mut stream = BufWriter::with_capacity(WRITE_BUFFER, stream.opened()?);
        match io::copy(&mut spool, &mut stream).and_then(|_| stream.flush()) {
            // The reader has seen enough, as `head` does.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Reception::Closed),
            outcome => outcome.map(|()| Reception::Open),
        }
    }
}

impl Stream {
    /// It stays open, since the reader of a named pipe takes its closing for the end.
    fn opened(&mut self) -> io::Result<&mut dyn Write> {
        match self {
            Stream::Open(stream) => return Ok(stream),
            Stream::Unopened(Some(path)) => {
                *self =
                    Stream::Open(freshet_plan::terminal::guarded(OpenOptions::new().append(true).open(path)?))
            }
            Stream::Unopened(None) => *self = Stream::Open(freshet_plan::terminal::guarded(io::stdout())),
        }
        self.opened()
    }
}

impl Write for Store {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Store::Replacement(file, _) => {
                file.as_mut().expect("a finished draft takes no more").write(bytes)
            }
            Store::Spool(spool, _) => spool.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

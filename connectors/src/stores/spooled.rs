//! Writes to a device, a pipe or standard output. None of them can be replaced, so the bytes wait until they are shown.

use std::fs::OpenOptions;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use freshet_plan::sink::Reception;
use freshet_plan::terminal::guarded;
use tempfile::SpooledTempFile;

use crate::spool::spool;
use crate::store::{FolderPlan, Upload};

/// Bytes that wait for a device.
pub struct Spooled {
    bytes: SpooledTempFile,
    /// It is none for standard output.
    device: Option<PathBuf>,
    /// It stays open, since the reader of a named pipe takes its closing for the end.
    opened: Option<Box<dyn Write + Send>>,
}

impl Spooled {
    /// Of a folder, a device gets the one part.
    pub fn towards(device: Option<&Path>, folder: Option<&FolderPlan>) -> io::Result<Box<dyn Upload>> {
        if folder.is_some_and(|folder| folder.part_ending.is_none()) {
            return Err(io::Error::other("it is no folder"));
        }
        Ok(Box::new(Spooled { bytes: spool(), device: device.map(Path::to_owned), opened: None }))
    }
}

impl Write for Spooled {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Spooled {
    fn publish(&mut self) -> io::Result<Reception> {
        let device = match (self.opened.take(), &self.device) {
            (Some(opened), _) => opened,
            (None, Some(path)) => guarded(OpenOptions::new().append(true).open(path)?),
            (None, None) => guarded(io::stdout()),
        };
        let mut device = BufWriter::with_capacity(64 << 10, self.opened.insert(device));
        let mut bytes = std::mem::replace(&mut self.bytes, spool());
        bytes.rewind()?;
        match io::copy(&mut bytes, &mut device).and_then(|_| device.flush()) {
            // The reader has seen enough, as `head` does.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Reception::Closed),
            outcome => outcome.map(|()| Reception::Open),
        }
    }

    fn commit(mut self: Box<Self>) -> io::Result<()> {
        self.publish().map(drop)
    }
}

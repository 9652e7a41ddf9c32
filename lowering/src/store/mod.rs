//! The data files of saved state: sorted runs and logs of rows. Each is written once, and checksummed in blocks.

mod base;
mod log;
mod merge;
mod run;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

pub use base::{Base, Generations};
use freshet_plan::{RunError, private};
pub use log::{Blocks, Extent, LogWriter};
pub use merge::{Merge, Strand};
pub use run::{RunCursor, RunFile, RunWriter};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const CHECKSUM_BYTES: usize = 8;

pub struct Store {
    folder: PathBuf,
    next_file: AtomicU64,
    /// What was first found to be wrong.
    damage: OnceLock<String>,
}

impl Store {
    pub fn new(folder: &Path, next_file: u64) -> Store {
        Store { folder: folder.to_owned(), next_file: AtomicU64::new(next_file), damage: OnceLock::new() }
    }

    pub fn path(&self, file: u64) -> PathBuf {
        self.folder.join(format!("freshet-{file:06}.data"))
    }

    /// The number of the data file with this name, if it is one.
    pub fn number_of(name: &str) -> Option<u64> {
        let digits = name.strip_prefix("freshet-")?.strip_suffix(".data")?;
        digits.parse().ok().filter(|number| format!("{number:06}") == digits)
    }

    pub fn next_file(&self) -> u64 {
        self.next_file.load(Ordering::Relaxed)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Sets numbers aside for the files that another process writes in one epoch, and gives the first.
    pub fn reserve_numbers(&self) -> u64 {
        self.next_file.fetch_add(1 << 20, Ordering::Relaxed)
    }

    pub fn number_from(&self, first: u64) {
        self.next_file.store(first, Ordering::Relaxed);
    }

    /// For what another process found.
    pub fn note_damage(&self, damage: String) {
        self.damage.get_or_init(|| damage);
    }

    pub fn damage(&self) -> Option<&str> {
        self.damage.get().map(String::as_str)
    }

    fn damaged(&self, file: u64, cause: impl std::fmt::Display) -> RunError {
        RunError::new(self.damage.get_or_init(|| format!("{} {cause}", self.path(file).display())).clone())
    }

    /// Finds a file that is gone or has another size, without reading it.
    pub fn check_size(&self, file: u64, bytes: u64) -> Result<(), RunError> {
        match self.path(file).metadata().map_err(|error| self.read_error(file, &error))?.len() {
            size if size == bytes => Ok(()),
            size => Err(self.damaged(file, format_args!("has {size} bytes instead of {bytes}"))),
        }
    }

    fn read_error(&self, file: u64, error: &io::Error) -> RunError {
        match error.kind() {
            io::ErrorKind::NotFound => self.damaged(file, "is missing"),
            io::ErrorKind::UnexpectedEof => self.damaged(file, "is cut short"),
            _ => RunError::new(format!("cannot read {}: {error}", self.path(file).display())),
        }
    }

    fn open(&self, file: u64) -> Result<BlockReader, RunError> {
        Ok(BlockReader {
            handle: File::open(self.path(file)).map_err(|error| self.read_error(file, &error))?,
            file,
        })
    }

    fn create(&self) -> Result<BlockWriter, RunError> {
        let file = self.next_file.fetch_add(1, Ordering::Relaxed);
        let path = self.path(file);
        let handle =
            private::file().create_new(true).open(&path).map_err(|error| write_error(&path, &error))?;
        Ok(BlockWriter { out: BufWriter::with_capacity(1 << 18, handle), path, file, bytes: 0 })
    }
}

pub fn write_error(path: &Path, error: &io::Error) -> RunError {
    RunError::new(format!("cannot save state in {}: {error}", path.display()))
}

/// A network file system may tell only now that it could not take the bytes, which dropping the file would hide.
pub fn close(file: File) -> io::Result<()> {
    Ok(nix::unistd::close(file)?)
}

/// Covers the block's place too, so that a block or a file in another's place does not pass.
fn checksum(block: &[u8], file: u64, offset: u64) -> [u8; CHECKSUM_BYTES] {
    xxh3_64_with_seed(block, file.rotate_left(44) ^ offset).to_le_bytes()
}

struct BlockWriter {
    out: BufWriter<File>,
    path: PathBuf,
    file: u64,
    bytes: u64,
}

impl BlockWriter {
    /// Gives the length that the block takes in the file.
    fn write(&mut self, block: &[u8]) -> Result<u64, RunError> {
        let written = self
            .out
            .write_all(block)
            .and_then(|()| self.out.write_all(&checksum(block, self.file, self.bytes)));
        written.map_err(|error| write_error(&self.path, &error))?;
        let len = (block.len() + CHECKSUM_BYTES) as u64;
        self.bytes += len;
        Ok(len)
    }

    /// Gives the file's number and size.
    fn finish(self) -> Result<(u64, u64), RunError> {
        let closed = self.out.into_inner().map_err(io::IntoInnerError::into_error).and_then(close);
        closed.map(|()| (self.file, self.bytes)).map_err(|error| write_error(&self.path, &error))
    }
}

struct BlockReader {
    handle: File,
    file: u64,
}

impl BlockReader {
    fn read(&self, store: &Store, offset: u64, len: u64, block: &mut Vec<u8>) -> Result<(), RunError> {
        block.resize(len as usize, 0);
        self.handle.read_exact_at(block, offset).map_err(|error| store.read_error(self.file, &error))?;
        let (content, stored) = block.split_at(block.len() - CHECKSUM_BYTES);
        if stored != checksum(content, self.file, offset) {
            return Err(store.damaged(self.file, format_args!("fails its checksum at byte {offset}")));
        }
        block.truncate(content.len());
        Ok(())
    }
}

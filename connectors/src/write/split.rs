//! A folder with a subfolder for each key: `key/key-0,000`, as Pig's MultiStorage names them.
//!
//! The encoder writes each row as the path of its file and its line, both after their length; the draft sorts them out.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use freshet_plan::sink::{Draft, Encoder};
use freshet_plan::{Batch, RunError, Value, pig_text};

use super::draft::failure;
use super::place::{self, Replacement};
use crate::packing::Packing;

/// There may be more keys than a process can have open files, so rows wait in memory until there is this much.
const MOST_HELD_BYTES: usize = 32 << 20;

/// For rows of a tuple of keys and a line.
pub struct SplitEncoder {
    pub ending: String,
    pub blame: String,
}

impl Encoder for SplitEncoder {
    fn head(&self) -> Vec<u8> {
        Vec::new()
    }

    fn encode(&self, batch: &Batch, row: usize, out: &mut Vec<u8>) -> Result<(), RunError> {
        let printed = |value: &Value| {
            let mut bytes = Vec::new();
            pig_text::write(value, &mut bytes);
            bytes
        };
        let name = |key: &Value| {
            if key.is_null() { "null".into() } else { String::from_utf8_lossy(&printed(key)).into_owned() }
        };
        let Value::Tuple(keys) = batch.columns[0].get(row) else { unreachable!("the keys are a tuple") };
        let names: Vec<String> = keys.iter().map(name).collect();
        let is_bad = |name: &&String| {
            matches!(name.as_str(), "" | "." | "..") || name.contains(['/', '\0', '\n', '\r'])
        };
        if let Some(name) = names.iter().find(is_bad) {
            return Err(RunError::new(format!("{}: the key `{name}` cannot name a folder", self.blame)));
        }
        let path = format!("{}/{}-0,000{}", names.join("/"), names.join("-"), self.ending);
        for part in [path.into_bytes(), printed(batch.columns[1].get(row))] {
            out.extend_from_slice(&(part.len() as u64).to_le_bytes());
            out.extend_from_slice(&part);
        }
        Ok(())
    }
}

pub fn create(path: &Path, overwrite: bool, blame: String) -> Result<Box<dyn Draft>, RunError> {
    let start = || {
        let target = place::replaceable(path)?.ok_or_else(|| io::Error::other("it is no folder"))?;
        Replacement::of_whole_folder(target, overwrite)
    };
    let folder = start().map_err(|error| failure(&blame, &error))?;
    Ok(Box::new(SplitDraft { folder, unread: Vec::new(), files: BTreeMap::new(), held_bytes: 0, blame }))
}

struct SplitDraft {
    folder: Replacement,
    /// The start of a row whose end is still to come.
    unread: Vec<u8>,
    /// Each file so far, with its lines that are not yet written.
    files: BTreeMap<String, Vec<u8>>,
    held_bytes: usize,
    blame: String,
}

/// The part that the bytes start with, and what follows it.
fn part(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(u64::from_le_bytes(*length) as usize)
}

impl SplitDraft {
    /// Compressed streams may follow one another in a file, so each call can append one.
    fn flush(&mut self) -> io::Result<()> {
        self.held_bytes = 0;
        for (name, lines) in self.files.iter_mut().filter(|(_, lines)| !lines.is_empty()) {
            let mut bytes = std::mem::take(lines);
            if let Some(mut packer) = Packing::of_name(Path::new(name)).map(Packing::packer) {
                bytes = [packer.pack(&bytes)?, packer.finish()?].concat();
            }
            self.folder.add(name, &bytes)?;
        }
        Ok(())
    }
}

impl Draft for SplitDraft {
    fn write(&mut self, bytes: &[u8]) -> Result<(), RunError> {
        self.unread.extend_from_slice(bytes);
        let mut rest = &self.unread[..];
        while let Some((name, after_name)) = part(rest)
            && let Some((line, after_line)) = part(after_name)
        {
            let lines = self.files.entry(String::from_utf8_lossy(name).into_owned()).or_default();
            lines.extend_from_slice(line);
            lines.push(b'\n');
            self.held_bytes += line.len() + 1;
            rest = after_line;
        }
        self.unread = rest.to_vec();
        if self.held_bytes > MOST_HELD_BYTES {
            self.flush().map_err(|error| failure(&self.blame, &error))?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(), RunError> {
        if self.folder.is_sealed() {
            return Ok(());
        }
        let marked = self.flush().and_then(|()| self.folder.mark(self.files.keys()));
        marked.and_then(|()| self.folder.seal()).map_err(|error| failure(&self.blame, &error))
    }

    fn commit(mut self: Box<Self>) -> Result<(), RunError> {
        self.finish()?;
        self.folder.commit().map_err(|error| failure(&self.blame, &error))
    }
}

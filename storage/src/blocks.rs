//! Writes and checks the blocks that all of freshet's own files consist of. Each is followed by its checksum.

use std::io::{self, BufWriter, Write};

use xxhash_rust::xxh3::xxh3_64_with_seed;

const CHECKSUM_BYTES: usize = 8;

/// It covers the block's place too, so that a block or a file in another's place does not pass.
fn checksum(block: &[u8], file: u64, offset: u64) -> [u8; CHECKSUM_BYTES] {
    xxh3_64_with_seed(block, file.rotate_left(44) ^ offset).to_le_bytes()
}

/// Takes the checksum off a block that was read at this place, and tells whether it was right.
pub fn verify(block: &mut Vec<u8>, file: u64, offset: u64) -> bool {
    let Some((content, stored)) = block.split_last_chunk() else { return false };
    let is_right = *stored == checksum(content, file, offset);
    block.truncate(block.len() - CHECKSUM_BYTES);
    is_right
}

pub struct BlockWriter<W: Write> {
    out: BufWriter<W>,
    pub file: u64,
    pub bytes: u64,
}

impl<W: Write> BlockWriter<W> {
    pub fn new(out: W, file: u64) -> Self {
        BlockWriter { out: BufWriter::with_capacity(1 << 18, out), file, bytes: 0 }
    }

    /// Gives the length that the block takes in the file.
    pub fn write(&mut self, block: &[u8]) -> io::Result<u64> {
        self.out.write_all(block)?;
        self.out.write_all(&checksum(block, self.file, self.bytes))?;
        let len = (block.len() + CHECKSUM_BYTES) as u64;
        self.bytes += len;
        Ok(len)
    }

    /// Gives the file, with all blocks in it.
    pub fn flushed(&mut self) -> io::Result<&W> {
        self.out.flush().map(|()| self.out.get_ref())
    }

    pub fn finish(self) -> io::Result<W> {
        self.out.into_inner().map_err(io::IntoInnerError::into_error)
    }
}

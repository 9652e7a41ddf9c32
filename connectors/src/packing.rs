//! Compresses and decompresses whole objects.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use bzip2::read::MultiBzDecoder;
use bzip2::write::BzEncoder;
use flate2::bufread::ZlibDecoder;
use flate2::read::MultiGzDecoder;
use flate2::write::{GzEncoder, ZlibEncoder};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Gzip,
    Bzip2,
    Zstd,
    /// A zlib stream, which Hadoop writes by default.
    Deflate,
}

impl Packing {
    pub fn of_name(path: &Path) -> Option<Packing> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" => Some(Packing::Gzip),
            "bz2" | "bz" => Some(Packing::Bzip2),
            "zst" => Some(Packing::Zstd),
            "deflate" => Some(Packing::Deflate),
            _ => None,
        }
    }

    pub fn of_content(head: &[u8]) -> Option<Packing> {
        match head {
            [0x1f, 0x8b, 8, ..] => Some(Packing::Gzip),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => Some(Packing::Bzip2),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Packing::Zstd),
            _ => None,
        }
    }

    pub fn ending(self) -> &'static str {
        match self {
            Packing::Gzip => ".gz",
            Packing::Bzip2 => ".bz2",
            Packing::Zstd => ".zst",
            Packing::Deflate => ".deflate",
        }
    }

    pub fn unpack(self, input: Box<dyn Read>) -> io::Result<Box<dyn Read>> {
        Ok(match self {
            Packing::Gzip => Box::new(MultiGzDecoder::new(input)),
            Packing::Bzip2 => Box::new(MultiBzDecoder::new(input)),
            Packing::Zstd => Box::new(zstd::Decoder::new(input)?),
            Packing::Deflate => Box::new(ZlibStreams(ZlibDecoder::new(BufReader::new(input)))),
        })
    }

    pub fn packer(self) -> Packer {
        let codec = match self {
            Packing::Gzip => Codec::Gzip(GzEncoder::new(Vec::new(), flate2::Compression::default())),
            Packing::Bzip2 => Codec::Bzip2(BzEncoder::new(Vec::new(), bzip2::Compression::default())),
            Packing::Deflate => Codec::Deflate(ZlibEncoder::new(Vec::new(), flate2::Compression::default())),
            Packing::Zstd => {
                let mut packer = zstd::Encoder::new(Vec::new(), 0).expect("the default level is valid");
                packer.include_checksum(true).expect("nothing has been written yet");
                Codec::Zstd(packer)
            }
        };
        Packer { codec, block: Vec::new() }
    }
}

/// Streams that stand end to end, as they do once the parts of a folder have been merged.
struct ZlibStreams(ZlibDecoder<BufReader<Box<dyn Read>>>);

impl Read for ZlibStreams {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(room)?;
            if count > 0 || room.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(count);
            }
            let rest =
                std::mem::replace(self.0.get_mut(), BufReader::with_capacity(0, Box::new(io::empty())));
            self.0.reset(rest);
        }
    }
}

/// What a codec makes of its input depends on how much it gets at once, so it always gets this much.
const BLOCK_BYTES: usize = 64 << 10;

/// Compresses bytes. The result is the same however they are cut into calls.
pub struct Packer {
    codec: Codec,
    block: Vec<u8>,
}

enum Codec {
    Deflate(ZlibEncoder<Vec<u8>>),
    Gzip(GzEncoder<Vec<u8>>),
    Bzip2(BzEncoder<Vec<u8>>),
    Zstd(zstd::Encoder<'static, Vec<u8>>),
}

impl Packer {
    /// Writes as much of the compressed form as is ready.
    pub fn pack(&mut self, mut bytes: &[u8], out: &mut impl Write) -> io::Result<()> {
        while let Some(filling) = bytes.split_off(..BLOCK_BYTES - self.block.len()) {
            self.block.extend_from_slice(filling);
            self.pack_block(out)?;
        }
        self.block.extend_from_slice(bytes);
        Ok(())
    }

    fn pack_block(&mut self, out: &mut impl Write) -> io::Result<()> {
        let ready = match &mut self.codec {
            Codec::Gzip(codec) => codec.write_all(&self.block).map(|()| codec.get_mut()),
            Codec::Deflate(codec) => codec.write_all(&self.block).map(|()| codec.get_mut()),
            Codec::Zstd(codec) => codec.write_all(&self.block).map(|()| codec.get_mut()),
            Codec::Bzip2(codec) => codec.write_all(&self.block).map(|()| codec.get_mut()),
        }?;
        self.block.clear();
        out.write_all(ready).map(|()| ready.clear())
    }

    /// Writes the rest.
    pub fn finish(mut self, out: &mut impl Write) -> io::Result<()> {
        self.pack_block(out)?;
        out.write_all(&match self.codec {
            Codec::Gzip(codec) => codec.finish(),
            Codec::Deflate(codec) => codec.finish(),
            Codec::Zstd(codec) => codec.finish(),
            Codec::Bzip2(codec) => codec.finish(),
        }?)
    }
}

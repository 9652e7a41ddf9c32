//! The ways a file can be compressed.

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
        match self {
            Packing::Gzip => Packer::Gzip(GzEncoder::new(Vec::new(), flate2::Compression::default())),
            Packing::Bzip2 => Packer::Bzip2(BzEncoder::new(Vec::new(), bzip2::Compression::default())),
            Packing::Deflate => Packer::Deflate(ZlibEncoder::new(Vec::new(), flate2::Compression::default())),
            Packing::Zstd => {
                let mut packer = zstd::Encoder::new(Vec::new(), 0).expect("the default level is valid");
                packer.include_checksum(true).expect("nothing has been written yet");
                Packer::Zstd(packer)
            }
        }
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

pub enum Packer {
    Deflate(ZlibEncoder<Vec<u8>>),
    Gzip(GzEncoder<Vec<u8>>),
    Bzip2(BzEncoder<Vec<u8>>),
    Zstd(zstd::Encoder<'static, Vec<u8>>),
}

impl Packer {
    /// Gives as much of the compressed form as is ready.
    pub fn pack(&mut self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Packer::Gzip(packer) => packer.write_all(bytes).map(|()| std::mem::take(packer.get_mut())),
            Packer::Deflate(packer) => packer.write_all(bytes).map(|()| std::mem::take(packer.get_mut())),
            Packer::Zstd(packer) => packer.write_all(bytes).map(|()| std::mem::take(packer.get_mut())),
            Packer::Bzip2(packer) => packer.write_all(bytes).map(|()| std::mem::take(packer.get_mut())),
        }
    }

    /// Gives the rest.
    pub fn finish(self) -> io::Result<Vec<u8>> {
        match self {
            Packer::Gzip(packer) => packer.finish(),
            Packer::Deflate(packer) => packer.finish(),
            Packer::Zstd(packer) => packer.finish(),
            Packer::Bzip2(packer) => packer.finish(),
        }
    }
}

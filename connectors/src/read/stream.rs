//! The bytes of a file's text: unpacked, without a BOM, and such that a byte below 128 is that character.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use freshet_plan::{Fingerprint, RunError};
use xxhash_rust::xxh3::Xxh3;

use super::decode;
use super::flaw::Flaw;
use super::pieces::Buffer;
use crate::listing::unreadable;
use crate::location;
use crate::packing::Packing;

/// The separator and the header of a file are looked for in so many of its bytes.
pub const HEAD: usize = 1 << 20;

/// So many bytes at each end of a file tell whether a longer one still starts with it.
const EDGE: u64 = 512;

/// Files that are read, but not as text.
const NOT_TEXT: [(&[u8], &str); 2] = [
    (b"PAR1\x15", "this is Parquet, not text; read it with `read parquet` or `ParquetLoader`"),
    (
        b"PK\x03\x04",
        "this is a Zip archive, not text; if it is a workbook, read it with `read xlsx` or `AutoLoader`",
    ),
];

const SIGNATURES: [(&[u8], &str); 8] = [
    (b"SEQ\x06", "Hadoop's sequence"),
    (b"Obj\x01", "Avro"),
    (b"SQLite format 3\0", "SQLite"),
    (b"\x04\x22\x4d\x18", "LZ4"),
    (b"\xd0\xcf\x11\xe0", "`.xls` and encrypted Excel"),
    (b"\xfd7zXZ\0", "xz"),
    (b"\xff\xfe\0\0", "UTF-32"),
    (b"\0\0\xfe\xff", "UTF-32"),
];

/// The text of a script or resource: UTF-8, or UTF-16 with a BOM.
pub fn read_text(path: &Path) -> Result<String, String> {
    let bytes = std::fs::read(path).map_err(|error| unreadable(path, &error).message)?;
    let (encoding, bom) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    let mut text = String::new();
    match Transcoder::new(&bytes[bom..], encoding).read_to_string(&mut text) {
        Ok(_) => Ok(text),
        Err(_) => {
            let cause = format!("the text is not {}; save the file as UTF-8", encoding.name());
            Err(Flaw::after(text.as_bytes(), cause).in_file(path, 0).message)
        }
    }
}

/// A file as it was when it was cut.
pub struct Stream {
    pub path: PathBuf,
    metadata: Metadata,
    packing: Option<Packing>,
    bom: u64,
    /// An encoding that can only be decoded from the start.
    transcoded: Option<&'static Encoding>,
    /// That of the bytes that it gives: UTF-8, or one of single bytes.
    pub encoding: &'static Encoding,
    edges: Fingerprint,
    /// A text that stands in for the file's own, as that of a workbook's sheet does.
    held: Option<Arc<[u8]>>,
}

/// The start of a text.
pub struct Head {
    pub bytes: Vec<u8>,
    /// Whether nothing follows.
    pub is_whole: bool,
}

impl Stream {
    /// For a file that is no text.
    pub fn of_bytes(path: &Path) -> Result<Self, RunError> {
        let metadata = path.metadata().map_err(|error| unreadable(path, &error))?;
        let (edges, encoding) = (Fingerprint::default(), UTF_8);
        Ok(Stream {
            path: path.into(),
            metadata,
            packing: None,
            bom: 0,
            transcoded: None,
            encoding,
            edges,
            held: None,
        })
    }

    /// The same file, seen as this text.
    pub fn holding(self, text: String) -> Self {
        Stream { held: Some(text.into_bytes().into()), ..self }
    }

    pub fn of(path: &Path, declared: Option<&'static Encoding>) -> Result<Self, RunError> {
        let failed = |error| unreadable(path, &error);
        let mut stream = Stream { packing: Packing::of_name(path), ..Stream::of_bytes(path)? };
        stream.edges = stream.edges().map_err(failed)?;
        let mut room = [0; 16];
        let mut head = read_head(stream.text(0).map_err(failed)?, &mut room);
        if stream.packing.is_none()
            && let Some(packing) = Packing::of_content(head)
        {
            stream.packing = Some(packing);
            head = read_head(stream.text(0).map_err(failed)?, &mut room);
        }
        let not_text = NOT_TEXT.iter().find(|(start, _)| head.starts_with(start)).map(|it| it.1.to_owned());
        if let Some(cause) = not_text.or_else(|| foreign_kind(head, declared).map(location::unsupported)) {
            return Err(RunError::new(format!("{}: {cause}", path.display())));
        }
        let bom = Encoding::for_bom(head);
        stream.bom = bom.map_or(0, |(_, len)| len as u64);
        match bom.map(|(encoding, _)| encoding).or(declared).unwrap_or(UTF_8) {
            encoding if encoding == UTF_8 || encoding.is_single_byte() => stream.encoding = encoding,
            encoding => stream.transcoded = Some(encoding),
        }
        Ok(stream)
    }

    /// Makes it give UTF-8, for a reader that takes the bytes as they come.
    pub fn transcoding(self) -> Self {
        let transcoded = self.transcoded.or(Some(self.encoding).filter(|it| *it != UTF_8));
        Stream { transcoded, encoding: UTF_8, ..self }
    }

    /// The length of the text, if any part of it can be read without what comes before.
    pub fn seekable_len(&self) -> Option<u64> {
        if let Some(text) = &self.held {
            return Some(text.len() as u64);
        }
        // Files that the kernel makes up claim to be empty.
        let is_seekable = self.packing.is_none() && self.transcoded.is_none() && self.metadata.len() > 0;
        is_seekable.then(|| self.metadata.len().saturating_sub(self.bom))
    }

    pub fn size(&self) -> u64 {
        self.metadata.len()
    }

    /// For `explain`.
    pub fn describe(&self) -> Vec<String> {
        let encoding = self.transcoded.unwrap_or(self.encoding);
        let packing = self.packing.map(|packing| format!("compressed as {}", packing.ending()));
        packing.into_iter().chain([format!("encoding '{}'", encoding.name().to_lowercase())]).collect()
    }

    /// Of the file's own bytes.
    pub fn hash(&self) -> Result<Fingerprint, RunError> {
        let hash = || {
            let (mut file, mut hasher, mut buffer) = (self.raw()?, Xxh3::new(), Buffer::borrow());
            let room = buffer.first(96 << 10);
            while let count @ 1.. = file.read(room)? {
                hasher.update(&room[..count]);
            }
            Ok(Fingerprint(hasher.digest128()))
        };
        hash().map_err(|error| unreadable(&self.path, &error))
    }

    /// At most so many bytes of the text from `start` on.
    pub fn head(&self, start: u64, most: usize) -> io::Result<Head> {
        let rest = self.seekable_len().map_or(most, |len| most.min(len.saturating_sub(start) as usize + 1));
        let mut bytes = vec![0; rest];
        let len = read_head(self.text(start)?, &mut bytes).len();
        bytes.truncate(len);
        Ok(Head { bytes, is_whole: len < most })
    }

    /// Fails unless the file is as it was, or seems only to have grown.
    pub fn file(&self) -> io::Result<File> {
        let file = File::open(&self.path)?;
        let (now, then) = (file.metadata()?, &self.metadata);
        let has_grown = now.ino() == then.ino() && now.len() > then.len();
        if self.is_as(&now) || (has_grown && self.edges_of(&file)? == self.edges) {
            Ok(file)
        } else {
            Err(changed())
        }
    }

    /// All that turns the file's bytes into text.
    pub fn recipe(&self) -> String {
        // The bytes themselves tell one packing from another.
        format!("{:?}", (self.packing.is_some(), self.transcoded, self.encoding))
    }

    fn is_as(&self, now: &Metadata) -> bool {
        let facts =
            |it: &Metadata| (it.ino(), it.len(), it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec());
        // Files that the kernel makes up claim to be empty, and to be new at every look.
        facts(now) == facts(&self.metadata) || now.len().max(self.metadata.len()) == 0
    }

    /// Fails if the file has changed in any way, so that what was read until now may be a mix of two versions.
    pub fn verify(&self) -> Result<(), RunError> {
        let is_untouched = self.held.is_some() || self.path.metadata().is_ok_and(|now| self.is_as(&now));
        if is_untouched { Ok(()) } else { Err(unreadable(&self.path, &changed())) }
    }

    fn edges(&self) -> io::Result<Fingerprint> {
        self.edges_of(&File::open(&self.path)?)
    }

    fn edges_of(&self, file: &File) -> io::Result<Fingerprint> {
        let len = EDGE.min(self.metadata.len());
        let mut bytes = vec![0; 2 * len as usize];
        let (first, last) = bytes.split_at_mut(len as usize);
        let read =
            file.read_exact_at(first, 0).and_then(|()| file.read_exact_at(last, self.metadata.len() - len));
        read.map(|()| Fingerprint::of(bytes))
            .map_err(|it| if it.kind() == io::ErrorKind::UnexpectedEof { changed() } else { it })
    }

    /// The file's own bytes, without any that were appended since it was opened.
    fn raw(&self) -> io::Result<Section> {
        let len = if self.metadata.len() == 0 { u64::MAX } else { self.metadata.len() };
        Ok(Section { bytes: Bytes::File(self.file()?), range: 0..len, position: None })
    }

    /// A part of a seekable text.
    pub fn section(&self, range: Range<u64>) -> io::Result<Section> {
        if let Some(text) = &self.held {
            return Ok(Section { bytes: Bytes::Held(Arc::clone(text)), range, position: None });
        }
        Ok(Section { range: range.start + self.bom..range.end + self.bom, ..self.raw()? })
    }

    /// The text from `start` on.
    pub fn text(&self, start: u64) -> io::Result<Box<dyn Read>> {
        self.watched_text(start, None)
    }

    /// The same, with `position` told how far the file's own bytes have been read.
    pub fn watched_text(&self, start: u64, position: Option<Arc<AtomicU64>>) -> io::Result<Box<dyn Read>> {
        if let Some(len) = self.seekable_len() {
            return Ok(Box::new(Section { position, ..self.section(start..len)? }));
        }
        let mut input: Box<dyn Read> = Box::new(Section { position, ..self.raw()? });
        if let Some(packing) = self.packing {
            input = packing.unpack(input)?;
        }
        io::copy(&mut input.by_ref().take(self.bom), &mut io::sink())?;
        if let Some(encoding) = self.transcoded {
            input = Box::new(Transcoder::new(BufReader::new(input), encoding));
        }
        io::copy(&mut input.by_ref().take(start), &mut io::sink())?;
        Ok(input)
    }
}

pub fn changed() -> io::Error {
    io::Error::other(freshet_plan::source::CHANGED)
}

/// As much as can be read. Whatever stops that is met again later, when its line is known.
fn read_head(mut input: impl Read, room: &mut [u8]) -> &[u8] {
    let mut len = 0;
    while let Ok(count @ 1..) = input.read(&mut room[len..]) {
        len += count;
    }
    &room[..len]
}

fn foreign_kind(head: &[u8], declared: Option<&'static Encoding>) -> Option<&'static str> {
    match head {
        [1..=255, 0, 1..=255, 0, 1..=255, 0, 1..=255, 0, ..]
        | [0, 1..=255, 0, 1..=255, 0, 1..=255, 0, 1..=255, ..]
            if declared.is_none() =>
        {
            Some("without a BOM or an `encoding`, UTF-16")
        }
        _ => SIGNATURES.iter().find(|(start, _)| head.starts_with(start)).map(|&(_, kind)| kind),
    }
}

/// A range of a file, read with `pread`. A mapped file that shrank would kill the process.
pub struct Section {
    bytes: Bytes,
    pub range: Range<u64>,
    position: Option<Arc<AtomicU64>>,
}

enum Bytes {
    File(File),
    Held(Arc<[u8]>),
}

impl Read for Section {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let len = self.range.end.saturating_sub(self.range.start).min(room.len() as u64) as usize;
        if len == 0 {
            return Ok(0);
        }
        let count = match &self.bytes {
            Bytes::File(file) => file.read_at(&mut room[..len], self.range.start)?,
            Bytes::Held(text) => {
                text.get(self.range.start as usize..).unwrap_or_default().read(&mut room[..len])?
            }
        };
        self.range.start += count as u64;
        self.position.iter().for_each(|position| position.store(self.range.start, Ordering::Relaxed));
        if count == 0 && self.range.end != u64::MAX { Err(changed()) } else { Ok(count) }
    }
}

/// Gives UTF-8. All text before a malformed sequence comes out before the error does.
struct Transcoder<R> {
    input: R,
    decoder: Decoder,
    output: Vec<u8>,
    unread: Range<usize>,
    is_malformed: bool,
    is_done: bool,
}

impl<R: BufRead> Transcoder<R> {
    fn new(input: R, encoding: &'static Encoding) -> Self {
        let (decoder, output) = (encoding.new_decoder_without_bom_handling(), vec![0; 16 << 10]);
        Transcoder { input, decoder, output, unread: 0..0, is_malformed: false, is_done: false }
    }
}

impl<R: BufRead> Read for Transcoder<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && !self.is_done {
            if self.is_malformed {
                return Err(io::Error::other(decode::not_in(self.decoder.encoding())));
            }
            let input = self.input.fill_buf()?;
            let is_last = input.is_empty();
            let (result, read, written) =
                self.decoder.decode_to_utf8_without_replacement(input, &mut self.output, is_last);
            self.input.consume(read);
            self.unread = 0..written;
            self.is_malformed = matches!(result, DecoderResult::Malformed(..));
            self.is_done = is_last && result == DecoderResult::InputEmpty;
        }
        let count = (&self.output[self.unread.clone()]).read(room)?;
        self.unread.start += count;
        Ok(count)
    }
}

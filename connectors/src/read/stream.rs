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

use super::decode::Decoding;
use super::flaw::Flaw;
use super::pieces::Buffer;
use crate::listing::unreadable;
use crate::location;
use crate::packing::Packing;

/// How much of a file decides how it is read.
pub const HEAD: usize = 1 << 20;

/// Files that are read, but not as text.
const NOT_TEXT: [(&[u8], &str); 2] = [
    (b"PAR1\x15", "this is Parquet, not text; read it with `read parquet` or `ParquetLoader`"),
    (
        b"PK\x03\x04",
        "this is a Zip archive, not text; if it is a workbook, read it with `read xlsx` or `AutoLoader`",
    ),
];

const SIGNATURES: [(&[u8], &str); 4] = [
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
        Err(error) => Err(Flaw::after(text.as_bytes(), error.to_string()).in_file(path, 0).message),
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
    pub decoding: Decoding,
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
        let decoding = Decoding::MostlyUtf8;
        Ok(Stream { path: path.into(), metadata, packing: None, bom: 0, transcoded: None, decoding })
    }

    pub fn of(path: &Path, declared: Option<&'static Encoding>) -> Result<Self, RunError> {
        let failed = |error| unreadable(path, &error);
        let mut stream = Stream { packing: Packing::of_name(path), ..Stream::of_bytes(path)? };
        let mut buffer = Buffer::borrow();
        let room = stream.seekable_len().map_or(HEAD, |len| len.min(HEAD as u64) as usize);
        let mut head = read_head(stream.text(0).map_err(failed)?, buffer.first(room));
        if stream.packing.is_none()
            && let Some(packing) = Packing::of_content(head)
        {
            stream.packing = Some(packing);
            head = read_head(stream.text(0).map_err(failed)?, buffer.first(HEAD));
        }
        let not_text = NOT_TEXT.iter().find(|(start, _)| head.starts_with(start)).map(|it| it.1.to_owned());
        if let Some(cause) = not_text.or_else(|| foreign_kind(head, declared).map(location::unsupported)) {
            return Err(RunError::new(format!("{}: {cause}", path.display())));
        }
        let bom = Encoding::for_bom(head);
        stream.bom = bom.map_or(0, |(_, len)| len as u64);
        stream.decoding = match bom.map(|(encoding, _)| encoding).or(declared) {
            None => Decoding::guess(head),
            Some(encoding) if encoding == UTF_8 && declared.is_none() => Decoding::MostlyUtf8,
            Some(encoding) if encoding == UTF_8 || encoding.is_single_byte() => Decoding::Declared(encoding),
            Some(encoding) => {
                stream.transcoded = Some(encoding);
                Decoding::Declared(UTF_8)
            }
        };
        Ok(stream)
    }

    /// The length of the text, if any part of it can be read without what comes before.
    pub fn seekable_len(&self) -> Option<u64> {
        // Files that the kernel makes up claim to be empty.
        let is_seekable = self.packing.is_none() && self.transcoded.is_none() && self.metadata.len() > 0;
        is_seekable.then(|| self.metadata.len().saturating_sub(self.bom))
    }

    pub fn size(&self) -> u64 {
        self.metadata.len()
    }

    /// For `explain`.
    pub fn describe(&self) -> Vec<String> {
        let encoding = match (self.transcoded, self.decoding) {
            (Some(encoding), _) | (_, Decoding::Declared(encoding)) => encoding,
            (_, Decoding::MostlyUtf8) => UTF_8,
            (_, Decoding::Windows1252) => encoding_rs::WINDOWS_1252,
        };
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

    pub fn file(&self) -> io::Result<File> {
        Ok(self.raw()?.file)
    }

    /// All that turns the file's bytes into text.
    pub fn recipe(&self) -> String {
        // The bytes themselves tell one packing from another.
        format!("{:?}", (self.packing.is_some(), self.transcoded, self.decoding))
    }

    /// The file's own bytes. What was appended since it was cut is left out; any other change is an error.
    fn raw(&self) -> io::Result<Section> {
        let file = File::open(&self.path)?;
        let (now, then) = (file.metadata()?, &self.metadata);
        let is_untouched = now.len() == then.len() && now.modified()? == then.modified()?;
        if now.ino() != then.ino() || !(is_untouched || now.len() > then.len()) {
            return Err(changed());
        }
        Ok(Section { file, range: 0..if then.len() == 0 { u64::MAX } else { then.len() }, position: None })
    }

    /// A part of a seekable text.
    pub fn section(&self, range: Range<u64>) -> io::Result<Section> {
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
    io::Error::other("the file changed while it was being read")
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
    file: File,
    pub range: Range<u64>,
    position: Option<Arc<AtomicU64>>,
}

impl Read for Section {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let len = self.range.end.saturating_sub(self.range.start).min(room.len() as u64) as usize;
        if len == 0 {
            return Ok(0);
        }
        let count = self.file.read_at(&mut room[..len], self.range.start)?;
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
                return Err(io::Error::other(format!("the text is not {}", self.decoder.encoding().name())));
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

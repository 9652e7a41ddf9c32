//! Decodes the bytes of a text.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};
use std::ops::Range;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use super::flaw::Flaw;

/// The encoding that has this WHATWG label.
pub fn encoding(label: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        format!("unknown encoding `{label}`; try `utf-8`, `utf-16`, `iso-8859-1` or `windows-1252`")
    })
}

/// The text of a file that is UTF-8, or UTF-16 with a BOM.
pub fn whole_file(bytes: &[u8]) -> Result<String, Flaw> {
    let (encoding, bom) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let (mut text, name) = (String::new(), encoding.name());
    match Transcoder::new(&bytes[bom..], encoding).read_to_string(&mut text) {
        Ok(_) => Ok(text),
        Err(_) => {
            Err(Flaw::after(text.as_bytes(), format!("the text is not {name}; save the file as UTF-8")))
        }
    }
}

/// The text of a piece. `encoding` is UTF-8 or one of single bytes, so that a text can be cut at any line end.
pub fn text<'a>(bytes: &'a [u8], encoding: &'static Encoding) -> Result<Cow<'a, str>, Flaw> {
    let decode = |bytes: &'a [u8]| match encoding == UTF_8 {
        true => simdutf8::basic::from_utf8(bytes).ok().map(Cow::from),
        false => encoding.decode_without_bom_handling_and_without_replacement(bytes),
    };
    decode(bytes).ok_or_else(|| {
        let lines = bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r'));
        let sound: usize = lines.take_while(|line| decode(line).is_some()).map(<[u8]>::len).sum();
        Flaw::after(&bytes[..sound], not_in(encoding))
    })
}

/// The cause for bytes that the encoding does not have.
fn not_in(encoding: &'static Encoding) -> String {
    format!(
        "the text is not {}; name its encoding, as in `encoding 'windows-1252'` (in Pig, give the loader \
         '-encoding windows-1252')",
        encoding.name()
    )
}

/// Gives UTF-8. All text before a malformed sequence comes out before the error does.
pub struct Transcoder<R> {
    input: R,
    decoder: Decoder,
    output: Vec<u8>,
    unread: Range<usize>,
    is_malformed: bool,
    is_done: bool,
}

impl<R: BufRead> Transcoder<R> {
    pub fn new(input: R, encoding: &'static Encoding) -> Self {
        let (decoder, output) = (encoding.new_decoder_without_bom_handling(), vec![0; 16 << 10]);
        Transcoder { input, decoder, output, unread: 0..0, is_malformed: false, is_done: false }
    }
}

impl<R: BufRead> Read for Transcoder<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && !self.is_done {
            if self.is_malformed {
                return Err(io::Error::other(not_in(self.decoder.encoding())));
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

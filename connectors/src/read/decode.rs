//! A piece's bytes as a string.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use super::flaw::Flaw;

/// `encoding` is UTF-8 or one of single bytes, so that a text can be cut at any line end.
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
pub fn not_in(encoding: &'static Encoding) -> String {
    format!(
        "the text is not {}; name its encoding, as in `encoding 'windows-1252'` (in Pig, give the loader \
         '-encoding windows-1252')",
        encoding.name()
    )
}

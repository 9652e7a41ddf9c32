//! Loaders, storers and streaming commands all take their delimiter in the same way.

use freshet_plan::ScriptFault;

use super::Result;
use super::syntax::Word;

/// The byte that an argument stands for. It has escapes of its own.
pub fn delimiter(argument: &Word) -> Result<u8> {
    let text = argument.text.as_str();
    let byte = match text.as_bytes() {
        [byte] => Some(*byte),
        br"\t" => Some(b'\t'),
        [b'\\', b'x', ..] => u8::from_str_radix(&text[2..], 16).ok(),
        [b'\\', b'u', ..] => text[2..].parse().ok(),
        _ => None,
    };
    byte.filter(|byte| byte.is_ascii() && !b"\n\r".contains(byte)).ok_or_else(|| {
        ScriptFault::new(
            &argument.span,
            format!("the delimiter {} is not one ASCII character within a line", argument.span.text()),
        )
        .with_help("load whole lines with TextLoader, and cut them with STRSPLIT")
    })
}

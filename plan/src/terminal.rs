//! Keeps data from giving orders to a terminal.

use std::io::{self, IsTerminal, Write};

/// A writer that shows control characters as escapes, all but tabs and the ends of lines.
pub struct Escaping<W> {
    inner: W,
    /// A last byte whose meaning depends on the next. `flush` writes it.
    held: Option<u8>,
}

/// The first byte of the control characters U+0080 to U+009F in UTF-8.
const WIDE_CONTROL: u8 = 0xc2;

/// The stream, with escapes if it is a terminal. A file or a pipe gets the bytes as they are.
pub fn guarded(stream: impl Write + IsTerminal + Send + 'static) -> Box<dyn Write + Send> {
    if stream.is_terminal() { Box::new(Escaping::new(stream)) } else { Box::new(stream) }
}

impl<W: Write> Escaping<W> {
    /// It escapes whether or not `inner` is a terminal.
    pub fn new(inner: W) -> Self {
        Escaping { inner, held: None }
    }
}

fn escape(code: u8) -> impl Iterator<Item = u8> {
    char::from(code).escape_default().map(|character| character as u8)
}

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut shown = Vec::with_capacity(bytes.len() + 1);
        for &byte in bytes {
            match (self.held.take(), byte) {
                (Some(WIDE_CONTROL), 0x80..=0x9f) => {
                    shown.extend(escape(byte));
                    continue;
                }
                (Some(b'\r'), next) if next != b'\n' => shown.extend(escape(b'\r')),
                (held, _) => shown.extend(held),
            }
            match byte {
                b'\r' | WIDE_CONTROL => self.held = Some(byte),
                b'\t' | b'\n' => shown.push(byte),
                _ if byte.is_ascii_control() => shown.extend(escape(byte)),
                _ => shown.push(byte),
            }
        }
        self.inner.write_all(&shown).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Some(byte) = self.held.take() {
            self.inner.write_all(&Vec::from_iter(escape(byte)))?;
        }
        self.inner.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_escaped_wherever_the_text_is_cut() {
        let text = "a\tb\r\n\x1b[8m\u{9b}©\r\r\x07\r".as_bytes();
        for cut in 0..text.len() {
            let mut writer = Escaping::new(Vec::new());
            [&text[..cut], &text[cut..]].iter().for_each(|part| writer.write_all(part).unwrap());
            writer.flush().unwrap();
            assert_eq!(String::from_utf8(writer.inner).unwrap(), "a\tb\r\n\\u{1b}[8m\\u{9b}©\\r\\r\\u{7}\\r");
        }
    }
}

//! For programs that show data or scripts to a person. Errors, events and plans are free of passwords already.

use std::io::{IsTerminal, Write};

use freshet_plan::terminal::{self, Escaping};

use super::table::inert;

/// The stream, with escapes in place of control characters if it is a terminal. Flush it after the last write.
pub fn guarded(stream: impl Write + IsTerminal + Send + 'static) -> impl Write {
    terminal::guarded(stream)
}

/// The bytes as text in which neither Jupyter nor Zeppelin finds an order.
pub fn for_notebook(bytes: &[u8]) -> String {
    let mut text = Vec::new();
    let mut writer = Escaping::new(&mut text);
    writer.write_all(bytes).and_then(|()| writer.flush()).expect("writing to memory cannot fail");
    String::from_utf8_lossy(&text).split_inclusive('\n').map(inert).collect()
}

/// The text with `***` for each password in a URL, and for the value of each name such as `password` or `api_key`.
pub fn without_passwords(text: &str) -> String {
    freshet_plan::without_passwords(text)
}

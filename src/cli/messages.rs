//! What the command says. Data goes to standard output, all else to standard error.

use std::io::{self, Write};

use super::{Failure, progress};
use crate::Event;
use crate::shown::{guarded, without_passwords};

pub fn show(event: Event) {
    match event {
        Event::Warning(message) => {
            progress::count_warning();
            tell(&format!("warning: {message}"));
        }
        Event::Note(message) => tell(&message),
        Event::Streaming => {}
        Event::Progress(read) => progress::show(read),
        Event::Failure(error) => {
            tell(&format!("error: {error}\nThe outputs stay as they were; still watching."))
        }
    }
}

/// Only what is wrong.
pub fn show_quietly(event: Event) {
    if matches!(event, Event::Warning(_) | Event::Failure(_)) {
        show(event);
    }
}

/// A terminal gets escapes in place of control characters, and a pipe the bytes as they are.
pub fn write_out(bytes: &[u8]) -> io::Result<()> {
    let mut output = guarded(io::stdout());
    output.write_all(bytes).and_then(|()| output.flush())
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    match write_out(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::run(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Messages quote users' files, so control characters are shown as escapes and never reach the terminal.
/// Passwords are left out.
pub fn harmless(message: &str) -> String {
    let shown = |it: char| {
        if it.is_control() && it != '\n' { it.escape_default().to_string() } else { it.to_string() }
    };
    without_passwords(message).chars().map(shown).collect()
}

pub fn tell(message: &str) {
    progress::wipe();
    let mut text = harmless(message) + "\n";
    let colours = [("error:", 31), ("warning:", 33), ("note:", 36)];
    if let Some((word, colour)) = colours.into_iter().find(|(word, _)| text.starts_with(word))
        && progress::has_colour()
    {
        text.replace_range(..word.len(), &format!("\x1b[1;{colour}m{word}\x1b[0m"));
    }
    let _ = io::stderr().write_all(text.as_bytes());
}

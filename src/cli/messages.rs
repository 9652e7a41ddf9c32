//! What the command says. Data goes to standard output, all else to standard error.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use super::Failure;
use crate::Event;

/// Whether the last line of the terminal shows progress, and must be wiped before anything else is said.
static SHOWS_PROGRESS: AtomicBool = AtomicBool::new(false);

pub fn show(event: Event) {
    match event {
        Event::Warning(message) => tell(&format!("warning: {message}")),
        Event::Note(message) => tell(&message),
        Event::Progress(share) => progress(share),
        Event::Failure(error) => {
            tell(&format!("error: {error}\nThe outputs stay as they were; still watching."))
        }
    }
}

/// Goes to a terminal only, on a line that is wiped again.
fn progress(share: f64) {
    if io::stderr().is_terminal() {
        let state =
            if share < 1.0 { format!("reading: {}%", (100.0 * share) as u8) } else { "computing".to_owned() };
        SHOWS_PROGRESS.store(true, Ordering::Relaxed);
        let _ = write!(io::stderr(), "\r{state:<16}\r");
    }
}

pub fn wipe_progress() {
    if SHOWS_PROGRESS.swap(false, Ordering::Relaxed) {
        let _ = write!(io::stderr(), "{:16}\r", "");
    }
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::run(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Messages quote users' files, so control characters are shown as escapes and never reach the terminal.
pub fn tell(message: &str) {
    wipe_progress();
    let shown = |it: char| {
        if it.is_control() && it != '\n' { it.escape_default().to_string() } else { it.to_string() }
    };
    let _ = io::stderr().write_all(message.chars().chain(['\n']).map(shown).collect::<String>().as_bytes());
}

//! What the command says. Data goes to standard output, all else to standard error.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use freshet_lowering::{Report, Reuse};
use freshet_plan::{RunError, Tally, counted};

use crate::Error;

/// Whether the last line of the terminal shows progress, and must be wiped before anything else is said.
static SHOWS_PROGRESS: AtomicBool = AtomicBool::new(false);

/// Goes to a terminal only, on a line that is wiped again.
pub fn progress(taken: usize, all: usize) {
    if io::stderr().is_terminal() && all > 0 {
        let state =
            if taken < all { format!("reading: {}%", 100 * taken / all) } else { "computing".to_owned() };
        SHOWS_PROGRESS.store(true, Ordering::Relaxed);
        let _ = write!(io::stderr(), "\r{state:<16}\r");
    }
}

fn wipe_progress() {
    if SHOWS_PROGRESS.swap(false, Ordering::Relaxed) {
        let _ = write!(io::stderr(), "{:16}\r", "");
    }
}

pub fn report(report: Report) {
    wipe_progress();
    if let Some(damage) = report.reuse.as_ref().and_then(|reuse| reuse.damage.as_ref()) {
        tell(&format!("warning: the saved state was damaged ({damage}) and has been rebuilt"));
    }
    warn(report.warnings);
    report.reuse.iter().for_each(|reuse| tell(&summary(reuse)));
}

/// One line for each cause on each line of a script.
fn warn(mut warnings: Vec<Tally>) {
    let place = |tally: &Tally| (tally.span.file().to_owned(), tally.span.line(), tally.cause.clone());
    warnings.sort_by_cached_key(place);
    for alike in warnings.chunk_by(|a, b| place(a) == place(b)) {
        let total = Tally { count: alike.iter().map(|tally| tally.count).sum(), ..alike[0].clone() };
        tell(&format!("warning: {}: {}", total.span, total.message()));
    }
}

fn summary(reuse: &Reuse) -> String {
    let files = |(paths, verb): (&BTreeSet<String>, &str)| match paths.len() {
        0 => None,
        1 => paths.first().map(|path| format!("{path} {verb}")),
        count => Some(format!("{count} files {verb}")),
    };
    let kinds =
        [(&reuse.files_added, "added"), (&reuse.files_changed, "changed"), (&reuse.files_removed, "removed")];
    let changes = Vec::from_iter(kinds.into_iter().filter_map(files)).join(", ");
    format!(
        "state: {}; parsed {}, reused {}; resumed {} of {}; wrote {}",
        if changes.is_empty() { "no input changed" } else { &changes },
        counted(reuse.rows_parsed, "row"),
        reuse.rows_reused,
        reuse.steps_resumed,
        counted(reuse.steps, "step"),
        counted(reuse.outputs_written, "output"),
    )
}

pub fn size(bytes: u64) -> String {
    let units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let unit = units.into_iter().find(|(factor, _)| bytes as f64 >= *factor);
    unit.map_or_else(
        || counted(bytes, "byte"),
        |(factor, name)| format!("{:.1} {name}", bytes as f64 / factor),
    )
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<(), Error> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(RunError::new(format!("cannot write to standard output: {error}")).into())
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

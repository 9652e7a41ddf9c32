//! What only a terminal is shown: a bar while a long run reads, and a summary at its end.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};

use crate::Progress;

struct Tracker {
    bar: Option<ProgressBar>,
    /// Of the dataflows that are over.
    rows: u64,
    bytes: u64,
    warnings: usize,
}

static TRACKER: Mutex<Tracker> = Mutex::new(Tracker { bar: None, rows: 0, bytes: 0, warnings: 0 });

fn tracker() -> MutexGuard<'static, Tracker> {
    TRACKER.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn has_colour() -> bool {
    io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_some_and(|name| name != "dumb")
}

pub fn show(progress: Progress) {
    if progress.is_over {
        wipe();
        let mut tracker = tracker();
        tracker.rows += progress.rows;
        tracker.bytes += progress.bytes;
        return;
    }
    if !io::stderr().is_terminal() || progress.all_bytes + progress.round == 0 {
        return;
    }
    let mut tracker = tracker();
    let bar = tracker.bar.get_or_insert_with(|| {
        let colour = if has_colour() { ".cyan" } else { "" };
        let template =
            format!("[{{bar:20{colour}}}] {{decimal_bytes}} of {{decimal_total_bytes}}, {{wide_msg}}");
        let style = ProgressStyle::with_template(&template).expect("the template is valid");
        ProgressBar::new(progress.all_bytes)
            .with_style(style.progress_chars("=> "))
            .with_position(progress.bytes)
    });
    let rest = match progress.bytes {
        _ if progress.round > 0 => format!("round {}", HumanCount(progress.round)),
        0 => "starting".to_owned(),
        done if done >= progress.all_bytes => "computing".to_owned(),
        done => {
            let left = progress.time.mul_f64((progress.all_bytes - done) as f64 / done as f64);
            format!("{:#} left", HumanDuration(left))
        }
    };
    bar.set_message(format!("{} rows, {rest}", HumanCount(progress.rows)));
    bar.set_position(progress.bytes);
}

/// Before anything else is said.
pub fn wipe() {
    tracker().bar.take().iter().for_each(ProgressBar::finish_and_clear);
}

pub fn count_warning() {
    tracker().warnings += 1;
}

/// None unless a terminal would show it.
pub fn summary(start: Instant) -> Option<String> {
    let Tracker { rows, bytes, warnings, .. } = *tracker();
    let plural = |is_one: bool| if is_one { "" } else { "s" };
    let mut text = format!("done in {:.2} s", start.elapsed().as_secs_f64());
    if bytes > 0 {
        let size = indicatif::DecimalBytes(bytes);
        text += &format!("; read {} row{} ({size})", HumanCount(rows), plural(rows == 1));
    }
    if warnings > 0 {
        text += &format!("; {warnings} warning{}", plural(warnings == 1));
    }
    io::stderr().is_terminal().then_some(text)
}

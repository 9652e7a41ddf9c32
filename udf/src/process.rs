//! Child processes that can neither outlive freshet, nor block it with what they print.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// How much of a child's messages is passed on to standard error.
const SHOWN_BYTES: usize = 1 << 20;
/// How much of their end an error quotes.
const QUOTED_BYTES: usize = 2000;
/// More messages than this for one request are a flood.
const FLOOD_BYTES: usize = 16 << 20;
/// How long a child may take to end by itself, and its last messages to arrive.
const GRACE: Duration = Duration::from_secs(2);

/// A child in a process group of its own, beside a shell that kills that group once its input ends. The system ends
/// that input however freshet ends, so the child's own children go too.
pub struct Process {
    /// What messages call it.
    name: String,
    child: Child,
    guard: Child,
    log: Arc<Log>,
    /// Is disconnected at the end of the messages.
    logging: Receiver<()>,
}

#[derive(Default)]
struct Log {
    end: Mutex<Vec<u8>>,
    recent_bytes: AtomicUsize,
}

impl Process {
    /// Without an `output`, standard output counts as messages, like standard error.
    pub fn start(name: &str, mut command: Command, output: Option<PipeWriter>) -> Result<Process, String> {
        let start = move || {
            let (messages, writer) = io::pipe()?;
            command.stdout(output.map_or_else(|| writer.try_clone(), Ok)?).stderr(writer);
            let (log, (logger, logging)) = (Arc::new(Log::default()), mpsc::channel());
            let shared = Arc::clone(&log);
            std::thread::Builder::new().spawn(move || {
                shared.record(messages);
                drop(logger);
            })?;
            let mut guard = Command::new("/bin/sh")
                .args(["-c", "trap '' HUP INT TERM; read line; kill -s KILL 0"])
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()?;
            let child = command.process_group(guard.id().cast_signed()).spawn();
            let child = child.inspect_err(|_| drop(guard.wait()))?;
            Ok(Process { name: name.to_owned(), child, guard, log, logging })
        };
        start().map_err(|error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => format!("cannot start {name}: it is not on the PATH"),
            _ => format!("cannot start {name}: {error}"),
        })
    }

    /// A new request begins, for which it may print as much again.
    pub fn forgive_messages(&self) {
        self.log.recent_bytes.store(0, Ordering::Relaxed);
    }

    pub fn is_flooding(&self) -> bool {
        self.log.recent_bytes.load(Ordering::Relaxed) > FLOOD_BYTES
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Waits until it ends, floods, or `give_up` says so.
    pub fn wait(&mut self, give_up: impl Fn() -> bool) -> Option<ExitStatus> {
        let mut pause = Duration::from_micros(200);
        while self.status().is_none() && !self.is_flooding() && !give_up() {
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(20));
        }
        self.status()
    }

    pub fn wait_briefly(&mut self) {
        let start = Instant::now();
        self.wait(|| start.elapsed() > GRACE);
    }

    /// Ends it, and says what went wrong: its flood, else its end, else `otherwise`.
    pub fn failure(&mut self, otherwise: &str) -> String {
        let problem = match self.status() {
            _ if self.is_flooding() => format!("printed more than {} MiB of messages", FLOOD_BYTES >> 20),
            Some(status) => format!("ended with {}", status.to_string().replace(':', "")),
            None => otherwise.to_owned(),
        };
        self.end();
        let end = self.log.end.lock().unwrap_or_else(PoisonError::into_inner);
        let end = String::from_utf8_lossy(&end);
        let lines: Vec<_> = end.trim().lines().collect();
        match &lines[lines.len().saturating_sub(10)..] {
            [] => format!("{} {problem}", self.name),
            last => format!("{} {problem}: {}", self.name, last.join("\n  ")),
        }
    }

    /// Kills whatever is left of the group.
    pub fn end(&mut self) {
        // Waiting closes the guard's input.
        let _ = (self.guard.wait(), self.child.kill(), self.child.wait());
        let _ = self.logging.recv_timeout(GRACE);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

impl Log {
    fn record(&self, mut messages: PipeReader) {
        let (mut buffer, mut total) = (vec![0; 1 << 16], 0);
        let mut shown = freshet_plan::terminal::guarded(io::stderr());
        loop {
            let text = match messages.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => return,
                Ok(length) => &buffer[..length],
            };
            if total < SHOWN_BYTES {
                let _ = shown.write_all(text);
                if total + text.len() >= SHOWN_BYTES {
                    let _ = writeln!(
                        io::stderr(),
                        "\nwarning: further messages of this child process are left out"
                    );
                }
            }
            total += text.len();
            self.recent_bytes.fetch_add(text.len(), Ordering::Relaxed);
            let mut end = self.end.lock().unwrap_or_else(PoisonError::into_inner);
            end.extend_from_slice(text);
            let surplus = end.len().saturating_sub(QUOTED_BYTES);
            end.drain(..surplus);
        }
    }
}

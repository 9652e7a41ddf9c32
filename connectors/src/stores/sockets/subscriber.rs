//! Subscribes to all topics of ZeroMQ. A publisher drops messages for a subscriber that lags, and hangs up on one that
//! leaves its heartbeats unanswered, so a thread of its own reads ahead of the run.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::ToSocketAddrs;
use std::sync::Arc;
use std::time::Duration;

use freshet_plan::RunError;
use freshet_plan::stream::{Inbox, Stop};
use tokio::sync::{Notify, mpsc};
use tokio::time::sleep;
use zmtp::Link;

use super::runtime;
use crate::line_feed::LineReader;
use crate::location::failure;

/// The socket is left unread while so many bytes wait for the run.
const MOST_AHEAD: usize = 16 << 20;

/// This is the time between tries to connect, and between signs of life while the socket is left unread.
const PAUSE: Duration = Duration::from_millis(20);

/// The rows of some messages, end to end.
#[derive(Default)]
struct Backlog {
    bytes: Vec<u8>,
    lengths: Vec<usize>,
}

/// Waits for the publisher however long it takes, and outlives it.
pub fn subscribe(
    address: &str,
    mut reader: LineReader,
    inbox: &mut dyn Inbox,
    stop: &Stop,
) -> Result<(), RunError> {
    let failed = |error: io::Error| failure("subscribe to", address, &error);
    // A misspelt host would be awaited for ever.
    address.strip_prefix("tcp://").map(str::to_socket_addrs).transpose().map_err(failed)?;
    let (runtime, stopped) = (runtime(address)?, Arc::new(Notify::new()));
    let notify = Arc::clone(&stopped);
    stop.then(move || notify.notify_one());
    std::thread::scope(|scope| {
        let (sender, mut backlogs) = mpsc::channel(1);
        let receiving = scope.spawn(move || {
            let mut backlog = Backlog::default();
            let outcome = runtime.block_on(async {
                tokio::select! {
                    outcome = follow(address, &mut backlog, &sender) => outcome,
                    () = stopped.notified() => Ok(()),
                    () = sender.closed() => Ok(()),
                }
            });
            let _ = sender.blocking_send(backlog);
            outcome
        });
        while let Some(Backlog { bytes, lengths }) = backlogs.blocking_recv() {
            let mut rest = &bytes[..];
            for length in lengths {
                reader.line(rest.split_off(..length).unwrap_or_default(), inbox)?;
            }
            reader.flush(inbox)?;
        }
        receiving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(failed)
    })
}

/// Connects again whenever the publisher has gone. It fails only if the peer is no publisher.
async fn follow(address: &str, backlog: &mut Backlog, run: &mpsc::Sender<Backlog>) -> io::Result<()> {
    let mut link = None;
    loop {
        let has_rows = !backlog.lengths.is_empty();
        let has_room = backlog.bytes.len() + size_of_val(&backlog.lengths[..]) < MOST_AHEAD;
        tokio::select! {
            biased;
            Ok(place) = run.reserve(), if has_rows => place.send(std::mem::take(backlog)),
            outcome = advance(address, &mut link, has_room) => {
                while let Some(message) = link.as_mut().and_then(Link::next_message) {
                    // Of a message in parts, the last is the row and the others are its topic.
                    let row = message.part_slice(message.len().saturating_sub(1)).unwrap_or_default();
                    let line = row.strip_suffix(b"\n").map_or(row, |line| line.strip_suffix(b"\r").unwrap_or(line));
                    backlog.bytes.extend_from_slice(line);
                    backlog.lengths.push(line.len());
                }
                match outcome {
                    Err(error) if error.kind() == ErrorKind::InvalidData => return Err(error),
                    Err(_) => link = None,
                    Ok(()) => {}
                }
            }
        }
    }
}

/// Takes one step: it connects, reads, or only keeps the connection alive.
async fn advance(address: &str, link: &mut Option<Link>, has_room: bool) -> io::Result<()> {
    if let Some(link) = link.as_mut().filter(|_| has_room) {
        return poll_fn(|context| link.poll_progress(context)).await;
    }
    sleep(PAUSE).await;
    match link {
        Some(link) => link.show_life().await,
        None => *link = Some(Link::subscribe(address).await?),
    }
    Ok(())
}

//! Serves a file as a stream, for trying scripts.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use super::Failure;
use super::arguments::Replay;
use super::messages::tell;

/// Sends the file to the first client, and ends. A client that leaves early is no failure.
pub fn replay(Replay { file, listen, rate }: &Replay) -> Result<(), Failure> {
    let unreadable = |error| Failure::run(format!("cannot replay {}: {error}", file.display()));
    let mut text = BufReader::with_capacity(1 << 16, File::open(file).map_err(unreadable)?);
    text.fill_buf().map_err(unreadable)?;
    let (place, listener) = TcpListener::bind(listen.strip_prefix("tcp://").unwrap_or(listen))
        .and_then(|listener| Ok((listener.local_addr()?, listener)))
        .map_err(|error| Failure::run(format!("cannot listen on {listen}: {error}")))?;
    tell(&format!("serving {} on {place}", file.display()));
    let sent = listener.accept().and_then(|(mut client, _)| match rate {
        Some(rate) => send_at(*rate, text, client),
        None => io::copy(&mut text, &mut client).map(drop),
    });
    match sent {
        Err(error) if !matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) => {
            Err(unreadable(error))
        }
        _ => Ok(()),
    }
}

fn send_at(rate: f64, mut text: impl BufRead, client: TcpStream) -> io::Result<()> {
    /// A longer line goes in pieces.
    const PIECE_BYTES: u64 = 1 << 16;
    client.set_nodelay(true)?;
    let (start, mut client, mut piece) = (Instant::now(), BufWriter::new(client), Vec::new());
    let mut lines = 0_u64;
    while text.by_ref().take(PIECE_BYTES).read_until(b'\n', &mut piece)? > 0 {
        let due = Duration::try_from_secs_f64(lines as f64 / rate).unwrap_or(Duration::MAX);
        if let Some(early) = due.checked_sub(start.elapsed()) {
            client.flush()?;
            std::thread::sleep(early);
        }
        client.write_all(&piece)?;
        lines += u64::from(piece.ends_with(b"\n"));
        piece.clear();
    }
    client.flush()
}

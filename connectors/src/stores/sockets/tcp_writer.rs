//! Sends rows to a TCP consumer.
//!
//! A socket that is closed while its peer's bytes are unread, or still coming, resets the connection and drops what it
//! has not delivered. So whatever the consumer says is read and ignored, and it is given time to close first.

use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::time::{Duration, Instant};

use freshet_plan::RunError;
use freshet_plan::sink::Draft;
use freshet_plan::stream::Stop;
use socket2::SockRef;
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio::time::{sleep, timeout};

use super::{runtime, tcp};
use crate::location::failure;

/// Once all is sent, a consumer that keeps the connection open is left after so long a silence.
const FAREWELL: Duration = Duration::from_secs(1);

/// One that has spoken may well speak again, so it gets longer.
const FAREWELL_TO_A_SPEAKER: Duration = Duration::from_secs(5);

/// The system holds no more unsent bytes than this, so a write returns as soon as the consumer has made some progress.
const MOST_UNSENT: u32 = 256 << 10;

/// Sends bytes as it gets them, so a slow peer holds the writer up. It connects at the first write, since a draft
/// is also made only to see whether it can be.
pub struct TcpWriter {
    address: String,
    consumer: Option<Consumer>,
    is_finished: bool,
    runtime: Runtime,
}

struct Consumer {
    stream: TcpStream,
    has_spoken: bool,
    has_ended: bool,
}

impl TcpWriter {
    /// Opens no connection yet.
    pub fn new(address: &str) -> Result<TcpWriter, RunError> {
        Ok(TcpWriter {
            address: address.to_owned(),
            consumer: None,
            is_finished: false,
            runtime: runtime(address)?,
        })
    }
}

impl Draft for TcpWriter {
    fn write(&mut self, bytes: &[u8]) -> Result<(), RunError> {
        let failed = |error: io::Error| failure("write to", &self.address, &error);
        if self.consumer.is_none() {
            let (stream, _inside) = (tcp::connect(&self.address, &Stop::default())?, self.runtime.enter());
            self.consumer = stream.map(Consumer::new).transpose().map_err(failed)?;
        }
        self.consumer.iter_mut().try_for_each(|it| self.runtime.block_on(it.send(bytes))).map_err(failed)
    }

    fn finish(&mut self) -> Result<(), RunError> {
        if std::mem::replace(&mut self.is_finished, true) {
            return Ok(());
        }
        self.write(&[])?;
        let closed = self.consumer.take().map_or(Ok(()), |it| self.runtime.block_on(it.close()));
        closed.map_err(|error| failure("deliver the last rows to", &self.address, &error))
    }

    fn commit(mut self: Box<Self>) -> Result<(), RunError> {
        self.finish()
    }
}

impl Consumer {
    fn new(stream: std::net::TcpStream) -> io::Result<Consumer> {
        stream.set_nodelay(true)?;
        stream.set_nonblocking(true)?;
        let stream = TcpStream::from_std(stream)?;
        limit_unsent(&stream, MOST_UNSENT)?;
        Ok(Consumer { stream, has_spoken: false, has_ended: false })
    }

    async fn send(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            self.writable().await?;
            match self.stream.try_write(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                written => bytes = &bytes[written?..],
            }
        }
        Ok(())
    }

    /// A consumer that answers each row would stop reading if its answers were left to pile up.
    async fn writable(&mut self) -> io::Result<()> {
        loop {
            tokio::select! {
                biased;
                ready = self.stream.writable() => return ready,
                ready = self.stream.readable(), if !self.has_ended => ready.and_then(|()| self.ignore_input())?,
            }
        }
    }

    fn ignore_input(&mut self) -> io::Result<()> {
        match self.stream.try_read(&mut [0; 16 << 10]) {
            Ok(0) => self.has_ended = true,
            Ok(_) => self.has_spoken = true,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Waits until the consumer has taken all bytes, however long that is. It fails if the consumer leaves any unread.
    async fn close(mut self) -> io::Result<()> {
        // The socket now counts as writable only when all is sent. Registering it again forgets that it was before.
        limit_unsent(&self.stream, 1)?;
        self.stream = TcpStream::from_std(self.stream.into_std()?)?;
        self.writable().await?;
        let shut = SockRef::from(&self.stream).shutdown(Shutdown::Write);
        while !self.has_ended {
            let patience = if self.has_spoken { FAREWELL_TO_A_SPEAKER } else { FAREWELL };
            let Ok(ready) = timeout(patience, self.stream.readable()).await else { break };
            ready.and_then(|()| self.ignore_input())?;
        }
        // One that closed before the last rows came answers them with a reset. The peer is gone when either that
        // or the acknowledgement of the end is back.
        let start = Instant::now();
        while self.has_ended && self.stream.peer_addr().is_ok() && start.elapsed() < FAREWELL {
            sleep(Duration::from_millis(1)).await;
        }
        self.stream.take_error()?.map_or(shut, Err)
    }
}

/// Has the socket count as writable only while fewer bytes than this are unsent.
#[cfg(target_os = "linux")]
fn limit_unsent(stream: &TcpStream, bytes: u32) -> io::Result<()> {
    SockRef::from(stream).set_tcp_notsent_lowat(bytes)
}

#[cfg(not(target_os = "linux"))]
fn limit_unsent(_: &TcpStream, _: u32) -> io::Result<()> {
    Ok(())
}

//! ZeroMQ: a subscriber to all topics, and a publisher. Each runs on a runtime of its own, on the caller's thread.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use freshet_plan::RunError;
use freshet_plan::sink::Draft;
use freshet_plan::source::Receiver;
use freshet_plan::stream::Stop;
use tokio::runtime::Runtime;
use tokio::sync::{Notify, mpsc};
use tokio::time::timeout;
use zeromq::{Socket, SocketOptions, SocketRecv, SocketSend, SubSocket, XPubSocket, ZmqError};

use super::failure;
use super::lines::Reader;

/// The crate backs off to half a minute between its tries to connect. Starting over keeps the pauses short.
const CONNECT_ROUND: Duration = Duration::from_secs(2);

/// What is published before anyone has subscribed is lost, so the first message waits this long after the bind.
const FIRST_SUBSCRIBER: Duration = Duration::from_secs(10);

/// When a Unix socket closes, a libzmq subscriber whose queue is full drops what it has not read from it. Nothing
/// tells when it has caught up, so the socket stays open this long after the last message.
const IPC_LINGER: Duration = Duration::from_secs(2);

fn runtime(address: &str) -> Result<Runtime, RunError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| failure("open", address, &error))
}

/// The future's result if it needs no waiting.
async fn if_ready<T>(future: impl Future<Output = T>) -> Option<T> {
    let mut future = pin!(future);
    let poll = |context: &mut std::task::Context| match future.as_mut().poll(context) {
        Poll::Ready(result) => Poll::Ready(Some(result)),
        Poll::Pending => Poll::Ready(None),
    };
    std::future::poll_fn(poll).await
}

/// Waits for the publisher however long it takes, and outlives it. Of a message in parts, the last is the row and
/// the others are its topic.
pub fn subscribe(
    address: &str,
    mut reader: Reader,
    receiver: &mut dyn Receiver,
    stop: &Stop,
) -> Result<(), RunError> {
    let stopped = Arc::new(Notify::new());
    let notify = Arc::clone(&stopped);
    stop.then(move || notify.notify_one());
    let read = async {
        let failed = |error: ZmqError| failure("subscribe to", address, &error);
        let mut options = SocketOptions::default();
        options.no_connect_timeout();
        let mut socket = SubSocket::with_options(options);
        socket.subscribe("").await.map_err(failed)?;
        loop {
            if let Ok(outcome) = timeout(CONNECT_ROUND, socket.connect(address)).await {
                break outcome.map_err(failed)?;
            }
        }
        loop {
            let message = match if_ready(socket.recv()).await {
                Some(message) => message,
                None => {
                    reader.flush(receiver)?;
                    socket.recv().await
                }
            };
            // An error is the loss of the publisher, to which the socket connects again by itself.
            let Some(row) = message.ok().and_then(|message| message.into_vec().pop()) else {
                tokio::time::sleep(Duration::from_millis(10)).await;
                continue;
            };
            let line =
                row.strip_suffix(b"\n").map_or(&row[..], |line| line.strip_suffix(b"\r").unwrap_or(line));
            reader.line(line, receiver)?;
        }
    };
    runtime(address)?.block_on(async {
        tokio::select! {
            outcome = read => outcome,
            () = stopped.notified() => Ok(()),
        }
    })
}

/// Sends each line as a message. To its peers it is a PUB socket; the XPUB variant shows when they subscribe, and
/// waits for one that is slow where the other would drop messages.
pub struct Publisher {
    address: String,
    texts: Option<mpsc::Sender<Vec<u8>>>,
    thread: Option<std::thread::JoinHandle<()>>,
}

impl Publisher {
    pub fn bind(address: &str) -> Result<Publisher, RunError> {
        let (runtime, mut socket) = (runtime(address)?, XPubSocket::new());
        let bound = runtime.block_on(socket.bind(&address.replace("://*:", "://0.0.0.0:")));
        bound.map_err(|error| failure("publish on", address, &error))?;
        let (sender, texts) = mpsc::channel(1);
        let linger = if address.starts_with("ipc://") { IPC_LINGER } else { Duration::ZERO };
        // Subscribers are accepted between writes too.
        let thread =
            std::thread::Builder::new().spawn(move || runtime.block_on(publish(socket, texts, linger)));
        let thread = thread.map_err(|error| failure("publish on", address, &error))?;
        Ok(Publisher { address: address.to_owned(), texts: Some(sender), thread: Some(thread) })
    }
}

async fn publish(mut socket: XPubSocket, mut texts: mpsc::Receiver<Vec<u8>>, linger: Duration) {
    let mut first_subscriber = Some(Instant::now() + FIRST_SUBSCRIBER);
    let mut close_at = Instant::now();
    loop {
        let text = tokio::select! {
            biased;
            subscription = socket.recv() => {
                first_subscriber.take_if(|_| subscription.is_ok());
                continue;
            }
            text = texts.recv() => text,
        };
        let Some(text) = text else { break };
        if let Some(deadline) = first_subscriber.take() {
            let subscribed = async { while socket.recv().await.is_err() {} };
            let _ = timeout(deadline.saturating_duration_since(Instant::now()), subscribed).await;
        }
        for line in text.strip_suffix(b"\n").unwrap_or(&text).split(|byte| *byte == b'\n') {
            if socket.send(line.to_vec().into()).await.is_err() {
                // A subscriber has gone, and reading has the socket forget it.
                if_ready(socket.recv()).await;
            }
        }
        close_at = Instant::now() + linger;
    }
    tokio::time::sleep_until(close_at.into()).await;
    socket.close().await;
}

impl Draft for Publisher {
    fn write(&mut self, bytes: &[u8]) -> Result<(), RunError> {
        let Some(texts) = self.texts.as_ref().filter(|_| !bytes.is_empty()) else { return Ok(()) };
        texts.blocking_send(bytes.to_vec()).map_err(|error| failure("publish on", &self.address, &error))
    }

    fn finish(&mut self) -> Result<(), RunError> {
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<(), RunError> {
        Ok(())
    }
}

impl Drop for Publisher {
    /// Waits until all is sent and the address is free again.
    fn drop(&mut self) {
        self.texts = None;
        let _ = self.thread.take().map(std::thread::JoinHandle::join);
    }
}

//! Publishes over ZeroMQ and drops no row. It waits for a slow subscriber, and fails if there is none.

use std::io;
use std::thread::JoinHandle;
use std::time::Duration;

use freshet_plan::RunError;
use freshet_plan::sink::Draft;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use zmtp::{Hub, SocketType};

use super::{PATIENCE, runtime};
use crate::location::failure;

/// Sends each line as a message. A thread of its own serves the subscribers between writes too.
pub struct Publisher {
    address: String,
    texts: Option<mpsc::Sender<Vec<u8>>>,
    /// Dropping it ends the thread at once.
    leash: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl Publisher {
    /// Starts to listen for subscribers.
    pub fn bind(address: &str) -> Result<Publisher, RunError> {
        let (runtime, failed) =
            (runtime(address)?, |error: io::Error| failure("publish on", address, &error));
        let hub = runtime.block_on(Hub::bind(address, SocketType::Pub)).map_err(failed)?;
        let ((sender, texts), (leash, dropped)) = (mpsc::channel(1), oneshot::channel());
        let work = async {
            tokio::select! {
                outcome = publish(hub, texts) => outcome,
                _ = dropped => Ok(()),
            }
        };
        let thread = std::thread::Builder::new().spawn(move || runtime.block_on(work)).map_err(failed)?;
        Ok(Publisher {
            address: address.to_owned(),
            texts: Some(sender),
            leash: Some(leash),
            thread: Some(thread),
        })
    }
}

async fn publish(mut hub: Hub, mut texts: mpsc::Receiver<Vec<u8>>) -> io::Result<()> {
    loop {
        let text = tokio::select! {
            biased;
            never = hub.serve() => match never {},
            text = texts.recv() => text,
        };
        let Some(text) = text else { break };
        timeout(PATIENCE, hub.serve_until(Hub::has_subscriber)).await.map_err(|_| unheard(PATIENCE))?;
        for line in text.strip_suffix(b"\n").unwrap_or(&text).split(|byte| *byte == b'\n') {
            hub.publish(vec![line.to_vec()]);
        }
        hub.serve_until(Hub::is_sent).await;
    }
    hub.close().await;
    Ok(())
}

fn unheard(time: Duration) -> io::Error {
    io::Error::other(format!("nobody has subscribed for {} s, so rows would be lost", time.as_secs()))
}

impl Draft for Publisher {
    fn write(&mut self, bytes: &[u8]) -> Result<(), RunError> {
        match &self.texts {
            // The thread has failed, and knows why.
            Some(texts) if !bytes.is_empty() && texts.blocking_send(bytes.to_vec()).is_err() => self.finish(),
            _ => Ok(()),
        }
    }

    fn finish(&mut self) -> Result<(), RunError> {
        self.texts = None;
        let Some(thread) = self.thread.take() else { return Ok(()) };
        let outcome = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        outcome.map_err(|error| failure("publish on", &self.address, &error))
    }

    fn commit(mut self: Box<Self>) -> Result<(), RunError> {
        self.finish()
    }
}

impl Drop for Publisher {
    /// Waits until the address is free again.
    fn drop(&mut self) {
        self.leash = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

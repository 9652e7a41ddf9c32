//! A socket that listens, with all its peers.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::task::{Context, Poll};
use std::time::Duration;

use omq_proto::proto::Role;
use omq_proto::{Message, SocketType};
use tokio::net::{TcpListener, UnixListener, UnixStream};

use super::Frames;
use super::link::{Link, Stream};

/// At the end, a silent TCP peer is given this long to close. The system goes on delivering to one that does not.
const TCP_FAREWELL: Duration = Duration::from_secs(5);

enum Listener {
    Tcp(TcpListener),
    Ipc(UnixListener, PathBuf),
}

impl Listener {
    async fn bind(address: &str) -> io::Result<Listener> {
        let Some(path) = address.strip_prefix("ipc://") else {
            let place = address.replace("://*:", "://0.0.0.0:");
            return TcpListener::bind(place.trim_start_matches("tcp://")).await.map(Listener::Tcp);
        };
        // A process that was killed leaves its socket's file, on which nobody listens.
        let is_socket = std::fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket());
        if is_socket
            && UnixStream::connect(path).await.is_err_and(|it| it.kind() == ErrorKind::ConnectionRefused)
        {
            std::fs::remove_file(path)?;
        }
        Ok(Listener::Ipc(UnixListener::bind(path)?, path.into()))
    }

    fn poll_accept(&self, context: &mut Context) -> Poll<io::Result<Box<dyn Stream>>> {
        match self {
            Listener::Tcp(listener) => listener.poll_accept(context).map_ok(|(stream, _)| {
                let _ = stream.set_nodelay(true);
                Box::new(stream) as _
            }),
            Listener::Ipc(listener, _) => {
                listener.poll_accept(context).map_ok(|(stream, _)| Box::new(stream) as _)
            }
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Listener::Ipc(_, path) = self {
            let _ = std::fs::remove_file(path);
        }
    }
}

/// Serves as a PUB, a ROUTER or a REP socket. All its futures but that of [`Hub::close`] may be dropped unfinished.
pub struct Hub {
    listener: Option<Listener>,
    kind: SocketType,
    /// Each has the name that it goes by if it gives itself none.
    peers: Vec<(Link, Vec<u8>)>,
    accepted: u64,
    received: VecDeque<Frames>,
}

impl Hub {
    /// Listens at `tcp://host:port` or `ipc://path`.
    pub async fn bind(address: &str, kind: SocketType) -> io::Result<Hub> {
        let listener = Some(Listener::bind(address).await?);
        Ok(Hub { listener, kind, peers: Vec::new(), accepted: 0, received: VecDeque::new() })
    }

    /// Waits until a peer has come or gone, or any bytes have moved.
    async fn progress(&mut self) {
        poll_fn(|context| {
            let mut outcome = Poll::Pending;
            if let Some(Poll::Ready(Ok(stream))) = self.listener.as_ref().map(|it| it.poll_accept(context)) {
                self.accepted += 1;
                // Names that start with a zero byte are kept for this use.
                let name = [&[0][..], &self.accepted.to_be_bytes()].concat();
                self.peers.push((Link::new(stream, Role::Server, self.kind), name));
                outcome = Poll::Ready(());
            }
            self.peers.retain_mut(|(link, name)| {
                let Poll::Ready(progress) = link.poll_progress(context) else { return true };
                while let Some(message) = link.next_message() {
                    let sender = link.identity.as_ref().unwrap_or(name).clone();
                    let parts = message.iter().map(|part| part.to_vec());
                    self.received.push_back([sender].into_iter().chain(parts).collect());
                }
                outcome = Poll::Ready(());
                progress.is_ok()
            });
            outcome
        })
        .await
    }

    /// Accepts peers, answers their heartbeats and sends what is queued, until the condition holds.
    pub async fn serve_until(&mut self, condition: impl Fn(&Hub) -> bool) {
        while !condition(self) {
            self.progress().await;
        }
    }

    /// Does the same for as long as it is awaited.
    pub async fn serve(&mut self) -> std::convert::Infallible {
        loop {
            self.progress().await;
        }
    }

    /// Gives the next message, with the name of its sender as a first part.
    pub async fn receive(&mut self) -> Frames {
        self.serve_until(|hub| !hub.received.is_empty()).await;
        self.received.pop_front().unwrap_or_default()
    }

    /// Queues a message for the peer that its first part names, if that is still there.
    pub fn reply(&mut self, mut frames: Frames) {
        let receiver = frames.remove(0);
        let peer =
            self.peers.iter_mut().rfind(|(link, name)| *link.identity.as_ref().unwrap_or(name) == receiver);
        if let Some((link, _)) = peer {
            link.send(&Message::multipart(frames));
        }
    }

    /// Queues a message for each peer that has subscribed to its start.
    pub fn publish(&mut self, frames: Frames) {
        let message = Message::multipart(frames);
        let topic = message.part_slice(0).unwrap_or_default();
        self.peers
            .iter_mut()
            .filter(|(link, _)| link.topics.matches(topic))
            .for_each(|(link, _)| link.send(&message));
    }

    /// Tells whether any peer has subscribed to anything.
    pub fn has_subscriber(&self) -> bool {
        self.peers.iter().any(|(link, _)| link.topics.iter().next().is_some())
    }

    /// Tells whether all that was queued has been handed to the system.
    pub fn is_sent(&self) -> bool {
        self.peers.iter().all(|(link, _)| link.is_sent())
    }

    /// Sends what is queued, and lets the subscribers close first, which they do once they have read it all. When
    /// a Unix socket closes under it, libzmq drops what it has not yet read.
    pub async fn close(mut self) {
        self.serve_until(Hub::is_sent).await;
        let is_ipc = matches!(self.listener.take(), Some(Listener::Ipc(..)));
        for (link, _) in &mut self.peers {
            link.shut_down().await;
        }
        while self.has_subscriber()
            && (tokio::time::timeout(TCP_FAREWELL, self.progress()).await.is_ok() || is_ipc)
        {}
    }
}

//! The connection with one peer.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use omq_proto::proto::{Command, Connection, ConnectionConfig, Event, Role};
use omq_proto::subscription::SubscriptionSet;
use omq_proto::{Message, SocketType};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpStream, UnixStream};

const READ_BYTES: usize = 64 << 10;

/// A TCP or a Unix socket.
pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// It answers heartbeats and keeps the subscriptions by itself.
pub struct Link {
    stream: Box<dyn Stream>,
    kind: SocketType,
    protocol: Connection,
    room: Vec<u8>,
    /// Encoded bytes, and how many of them have been sent.
    outgoing: (Vec<u8>, usize),
    /// The name that the peer gave itself, if any.
    pub identity: Option<Vec<u8>>,
    /// The prefixes that the peer has subscribed to.
    pub topics: SubscriptionSet,
    has_heartbeats: bool,
}

/// A peer that breaks the protocol gives this kind of error, and a connection that breaks gives any other.
fn violation(error: omq_proto::Error) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, error.to_string())
}

impl Link {
    /// Starts the greeting on a new connection.
    pub fn new(stream: Box<dyn Stream>, role: Role, kind: SocketType) -> Link {
        let mut link = Link {
            stream,
            kind,
            protocol: Connection::new(ConnectionConfig::new(role, kind)),
            room: vec![0; READ_BYTES],
            outgoing: Default::default(),
            identity: None,
            topics: SubscriptionSet::new(),
            has_heartbeats: false,
        };
        link.take_encoded();
        link
    }

    /// Subscribes to all topics of the publisher at `tcp://host:port` or `ipc://path`.
    pub async fn subscribe(address: &str) -> io::Result<Link> {
        let stream: Box<dyn Stream> = match address.strip_prefix("ipc://") {
            Some(path) => Box::new(UnixStream::connect(path).await?),
            None => {
                let stream = TcpStream::connect(address.trim_start_matches("tcp://")).await?;
                // Tried often enough, a free port of this machine is also picked as the source, and reaches itself.
                if stream.local_addr()? == stream.peer_addr()? {
                    return Err(ErrorKind::ConnectionRefused.into());
                }
                Box::new(stream)
            }
        };
        Ok(Link::new(stream, Role::Client, SocketType::Sub))
    }

    /// Queues a message. It goes out as the link is polled.
    pub fn send(&mut self, message: &Message) {
        if self.protocol.send_message(message).is_ok() {
            self.take_encoded();
        }
    }

    /// Gives the next message of those that have been read.
    pub fn next_message(&mut self) -> Option<Message> {
        self.protocol.poll_message()
    }

    /// Tells whether all that was queued has been handed to the system.
    pub fn is_sent(&self) -> bool {
        self.outgoing.0.is_empty()
    }

    /// While nothing is read, the peer's heartbeats go unanswered. It takes any other traffic as a sign of life too.
    pub async fn show_life(&mut self) {
        let ping = Command::Ping { ttl_deciseconds: 0, context: Default::default() };
        if self.has_heartbeats && self.is_sent() && self.protocol.send_command(&ping).is_ok() {
            self.take_encoded();
        }
        let _ = poll_fn(|context| Poll::Ready(self.poll_write(context))).await;
    }

    /// Tells the peer that no more will come.
    pub async fn shut_down(&mut self) {
        let _ = poll_fn(|context| Pin::new(&mut self.stream).poll_shutdown(context)).await;
    }

    /// Is ready once any bytes have moved, in either direction. The peer's end is an error.
    pub fn poll_progress(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        let written = self.poll_write(context);
        if self.poll_read(context)?.is_ready() { Poll::Ready(Ok(())) } else { written.map(Ok) }
    }

    fn poll_write(&mut self, context: &mut Context) -> Poll<()> {
        let (bytes, sent) = &mut self.outgoing;
        if bytes.is_empty() {
            return Poll::Pending;
        }
        // A peer that has closed may have left messages to read, so it is the reading that reports its end.
        *sent +=
            ready!(Pin::new(&mut self.stream).poll_write(context, &bytes[*sent..])).unwrap_or(bytes.len());
        if *sent >= bytes.len() {
            bytes.clear();
            *sent = 0;
        }
        Poll::Ready(())
    }

    fn poll_read(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        if self.protocol.accepts_input() {
            let mut room = ReadBuf::new(&mut self.room);
            ready!(Pin::new(&mut self.stream).poll_read(context, &mut room))?;
            if room.filled().is_empty() {
                return Poll::Ready(Err(ErrorKind::UnexpectedEof.into()));
            }
            self.protocol.handle_input(room.filled().to_vec().into()).map_err(violation)?;
        } else {
            self.protocol.resume_input().map_err(violation)?;
        }
        self.has_heartbeats |= self.protocol.pending_pong_size() > 0;
        self.follow_commands().map_err(violation)?;
        self.take_encoded();
        Poll::Ready(Ok(()))
    }

    fn follow_commands(&mut self) -> omq_proto::Result<()> {
        while let Some(event) = self.protocol.poll_event() {
            match event {
                Event::HandshakeSucceeded { .. } if self.kind == SocketType::Sub => {
                    self.protocol.send_command(&Command::Subscribe(Default::default()))?
                }
                Event::HandshakeSucceeded { peer_properties, .. } => {
                    let identity = peer_properties.identity.as_deref();
                    self.identity = identity.filter(|name| !name.is_empty()).map(Vec::from);
                }
                Event::Command(Command::Subscribe(topic)) => self.topics.add(&topic),
                Event::Command(Command::Cancel(topic)) => self.topics.remove(&topic),
                _ => {}
            }
        }
        // In ZMTP 3.0 a subscription is a message, whose first byte says whether it starts or ends.
        while self.kind == SocketType::Pub
            && let Some(message) = self.protocol.poll_message()
        {
            match message.part_slice(0) {
                Some([1, topic @ ..]) => self.topics.add(topic),
                Some([0, topic @ ..]) => self.topics.remove(topic),
                _ => {}
            }
        }
        Ok(())
    }

    /// Many small messages go out in one write this way.
    fn take_encoded(&mut self) {
        while self.protocol.has_pending_transmit() {
            let before = self.outgoing.0.len();
            self.protocol.transmit_chunks().iter().for_each(|chunk| self.outgoing.0.extend_from_slice(chunk));
            self.protocol.advance_transmit(self.outgoing.0.len() - before);
        }
    }
}

//! A TCP connection under TLS 1.3, which one thread can read while another writes.
//!
//! The end that calls takes the part of the TLS server, which proves itself first. So a stranger who calls a
//! listening port is shown nothing that depends on the secret, and has nothing to test guesses against.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use freshet_plan::lock;
use rustls::pki_types::ServerName;
use rustls::{ClientConnection, Connection, Error, ServerConnection};

use super::secret::Secret;

/// So many bytes are encrypted or fetched at once. That is many records, and still fits the cache.
pub const PIECE_BYTES: usize = 1 << 17;

/// Clones share the connection.
#[derive(Clone)]
pub struct Channel(Arc<Shared>);

struct Shared {
    socket: TcpStream,
    /// It is never held while the socket is waited for, since two ends that both write would then block each other.
    tls: Mutex<Connection>,
    /// The bytes from the socket, and which of them are still to be decrypted.
    incoming: Mutex<(Vec<u8>, Range<usize>)>,
    /// It is held until its records are sent, which keeps them in their order.
    outgoing: Mutex<Vec<u8>>,
}

/// Turns a peer away. The message follows the peer's name.
pub fn refusal(message: &str) -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, message)
}

impl Channel {
    /// Secures a connection that this end has made.
    pub fn call(socket: TcpStream, secret: &Secret, deadline: Instant) -> io::Result<Channel> {
        let tls = ServerConnection::new(Arc::clone(&secret.server)).map_err(io::Error::other)?;
        Channel::open(socket, tls.into(), deadline)
    }

    /// Secures a connection that this end has accepted.
    pub fn answer(socket: TcpStream, secret: &Secret, deadline: Instant) -> io::Result<Channel> {
        // A peer is known by its key alone, and an address in place of a name is not sent.
        let nobody = ServerName::from(Ipv4Addr::UNSPECIFIED);
        let tls = ClientConnection::new(Arc::clone(&secret.client), nobody).map_err(io::Error::other)?;
        Channel::open(socket, tls.into(), deadline)
    }

    /// Reads still time out after this, until the socket is told otherwise.
    fn open(socket: TcpStream, mut tls: Connection, deadline: Instant) -> io::Result<Channel> {
        socket.set_nodelay(true)?;
        while tls.is_handshaking() || tls.wants_write() {
            tls.complete_io(&mut Until { socket: &socket, deadline }).map_err(in_plain_words)?;
        }
        tls.set_buffer_limit(None);
        let (tls, incoming) = (Mutex::new(tls), Mutex::new((vec![0; PIECE_BYTES], 0..0)));
        Ok(Channel(Arc::new(Shared { socket, tls, incoming, outgoing: Mutex::default() })))
    }

    /// Gives the socket, for its addresses, its time-outs and its shutdown.
    pub fn socket(&self) -> &TcpStream {
        &self.0.socket
    }

    /// Fills the room with what can be decrypted without waiting, and tells how much that was.
    fn decrypt(&self, sealed: &mut &[u8], room: &mut [u8]) -> io::Result<usize> {
        let (mut tls, mut filled) = (lock(&self.0.tls), 0);
        while filled < room.len() {
            match tls.reader().read(&mut room[filled..]) {
                Ok(0) if filled == 0 => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(count @ 1..) => filled += count,
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                Err(_) if !sealed.is_empty() => {
                    tls.read_tls(sealed)?;
                    tls.process_new_packets()
                        .map_err(|_| refusal("sent bytes that were altered on the way"))?;
                }
                _ => break,
            }
        }
        Ok(filled)
    }
}

impl Read for Channel {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let (bytes, unread) = &mut *lock(&self.0.incoming);
        loop {
            let mut sealed = &bytes[unread.clone()];
            let filled = self.decrypt(&mut sealed, room)?;
            unread.start = unread.end - sealed.len();
            if filled > 0 || room.is_empty() {
                return Ok(filled);
            }
            *unread = 0..self.socket().read(bytes)?;
            // Every protocol on top has a last message, so a connection that is cut is never taken for a whole one.
            if unread.end == 0 {
                return Ok(0);
            }
        }
    }
}

impl Write for Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (piece, mut sealed) = (&bytes[..bytes.len().min(PIECE_BYTES)], lock(&self.0.outgoing));
        sealed.clear();
        let mut tls = lock(&self.0.tls);
        tls.writer().write_all(piece)?;
        while tls.wants_write() {
            tls.write_tls(&mut *sealed)?;
        }
        drop(tls);
        self.socket().write_all(&sealed).map(|()| piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Says what a failed handshake tells of the peer.
fn in_plain_words(error: io::Error) -> io::Error {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        None => error,
        Some(Error::InvalidCertificate(_) | Error::AlertReceived(rustls::AlertDescription::UnknownCA)) => {
            refusal("has another secret")
        }
        Some(_) => refusal("is not freshet"),
    }
}

/// A socket whose reads end at the deadline, however slowly the bytes trickle in.
struct Until<'a> {
    socket: &'a TcpStream,
    deadline: Instant,
}

impl Read for Until<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let left = self.deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
        self.socket.set_read_timeout(Some(left.max(Duration::from_millis(1))))?;
        // After `WouldBlock`, rustls would expect to be called again.
        self.socket.read(room).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => ErrorKind::TimedOut.into(),
            _ => error,
        })
    }
}

impl Write for Until<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.write(bytes)
    }

    /// A handshake that fails gets one last write, which must carry all records up to the alert.
    fn write_vectored(&mut self, records: &[io::IoSlice]) -> io::Result<usize> {
        self.socket.write_vectored(records)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! The connections among the members of a job.
//!
//! Each pair has two: one for timely's rows, which may rightly be silent for long, and one for heartbeats.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::allocator::zero_copy::stream::Stream;
use timely::communication::{AllocatorBuilder, Hooks};

use super::daemon::accept_each;
use super::handshake::{Handshake, Secret};
use super::heartbeat;

const ROWS: u8 = 0;
const BEATS: u8 = 1;

/// Is told which member is lost, and why. The job is then over, and this process is about to be ended.
pub type OnLoss = Arc<dyn Fn(usize, &io::Error) + Send + Sync>;

/// Takes the calls of the members with a higher index.
pub struct Door {
    pub port: u16,
    key: Secret,
    timeout: Duration,
    callers: mpsc::Receiver<(usize, u8, TcpStream)>,
}

/// Each daemon has compared its build with the submitter's, so the members need not.
fn handshake(key: &Secret, deadline: Instant) -> Handshake<'_> {
    Handshake { secret: key, build: Default::default(), deadline }
}

impl Door {
    pub fn open(address: SocketAddr, key: Secret, timeout: Duration) -> io::Result<Door> {
        let (listener, (admit, callers)) = (TcpListener::bind(address)?, mpsc::channel());
        let door = Door { port: listener.local_addr()?.port(), key: key.clone(), timeout, callers };
        thread::spawn(move || {
            accept_each(&listener, move |stream| {
                if let Ok([high, low, kind, ..]) = handshake(&key, Instant::now() + timeout).answer(&stream) {
                    let _ = admit.send((usize::from(u16::from_be_bytes([high, low])), kind, stream));
                }
            })
        });
        Ok(door)
    }

    /// Connects with all other members. Gives the allocators of this one's workers, or who could not be reached.
    pub fn connect(
        &self,
        index: usize,
        addresses: &[SocketAddr],
        workers: usize,
        on_loss: &OnLoss,
    ) -> Result<Vec<AllocatorBuilder>, (usize, io::Error)> {
        let deadline = Instant::now() + self.timeout;
        let mut pairs: Vec<[Option<TcpStream>; 2]> = addresses.iter().map(|_| [None, None]).collect();
        for (peer, kind) in (0..index).flat_map(|peer| [(peer, ROWS), (peer, BEATS)]) {
            let mut purpose = [kind; 32];
            purpose[..2].copy_from_slice(&(index as u16).to_be_bytes());
            let stream =
                TcpStream::connect_timeout(&addresses[peer], self.timeout).map_err(|error| (peer, error))?;
            handshake(&self.key, deadline).call(&stream, purpose).map_err(|error| (peer, error))?;
            pairs[peer][usize::from(kind)] = Some(stream);
        }
        while let Some(awaited) =
            (index + 1..pairs.len()).find(|&peer| pairs[peer].iter().any(Option::is_none))
        {
            let caller = self.callers.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            let (peer, kind, stream) = caller.map_err(|_| (awaited, io::ErrorKind::TimedOut.into()))?;
            pairs[peer][usize::from(kind)] = Some(stream);
        }

        let mut sockets = Vec::new();
        for (peer, [rows, beats]) in pairs.into_iter().enumerate() {
            let (on_loss, timeout) = (Arc::clone(on_loss), self.timeout);
            sockets.push(rows.map(|stream| Watched { stream, peer, on_loss: Arc::clone(&on_loss) }));
            if let Some(beats) = beats {
                thread::spawn(move || exchange_beats(beats, timeout).map_err(|error| on_loss(peer, &error)));
            }
        }
        let hooks = Hooks::default();
        let threads = ProcessBuilder::new_typed_vector(workers, hooks.refill.clone(), None);
        let (builders, guard) = initialize_networking_from_sockets(threads, sockets, index, workers, hooks)
            .map_err(|error| (index, error))?;
        // Dropping it would wait for a farewell. Members are simply ended.
        std::mem::forget(guard);
        Ok(builders.into_iter().map(AllocatorBuilder::Tcp).collect())
    }
}

/// Counts missed beats instead of time, so that members which were all suspended together do not blame each other.
fn exchange_beats(mut stream: TcpStream, timeout: Duration) -> io::Result<()> {
    let mut silent_for = Duration::ZERO;
    stream.set_nonblocking(true)?;
    while silent_for < timeout {
        stream.write_all(&[0])?;
        thread::sleep(heartbeat(timeout));
        match stream.read(&mut [0; 64]) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(_) => silent_for = Duration::ZERO,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => silent_for += heartbeat(timeout),
            Err(error) => return Err(error),
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}

/// Timely answers a broken connection with panics that can abort the process. So it never sees one: the thread
/// that finds it reports it, and waits to be ended.
struct Watched {
    stream: TcpStream,
    peer: usize,
    on_loss: OnLoss,
}

impl Watched {
    fn attempt(
        &mut self,
        mut transfer: impl FnMut(&mut TcpStream) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let error = loop {
            match transfer(&mut self.stream) {
                Ok(0) => break io::ErrorKind::UnexpectedEof.into(),
                Ok(count) => return Ok(count),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => break error,
            }
        };
        (self.on_loss)(self.peer, &error);
        loop {
            thread::park();
        }
    }
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.attempt(|stream| stream.read(buffer))
    }
}

impl Write for Watched {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Watched {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(Watched { stream: self.stream.try_clone()?, peer: self.peer, on_loss: Arc::clone(&self.on_loss) })
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.stream.set_nonblocking(nonblocking)
    }

    /// Workers only wind down after an error, which must reach the submitter before any news of a lost peer.
    fn shutdown(&self, _: Shutdown) -> io::Result<()> {
        Ok(())
    }
}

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

use super::channel::{Channel, refusal};
use super::daemon::accept_each;
use super::heartbeat;
use super::secret::Secret;

const ROWS: u16 = 0;
const BEATS: u16 = 1;

/// A caller first sends its own index, that of the member it means to reach, and the kind of the connection. All
/// members have one key, so without the second a relay could lead the connection to another.
type Purpose = [u16; 3];

/// Is told which member is lost, and why. The job is then over, and this process is about to be ended.
pub type OnLoss = Arc<dyn Fn(usize, &io::Error) + Send + Sync>;

/// Takes the calls of the members with a higher index.
pub struct Door {
    pub port: u16,
    key: Secret,
    timeout: Duration,
    callers: mpsc::Receiver<(Purpose, Channel)>,
}

impl Door {
    pub fn open(address: SocketAddr, key: Secret, timeout: Duration) -> io::Result<Door> {
        let (listener, (admit, callers)) = (TcpListener::bind(address)?, mpsc::channel());
        let door = Door { port: listener.local_addr()?.port(), key: key.clone(), timeout, callers };
        thread::spawn(move || {
            accept_each(&listener, move |socket| {
                let _ = answer(socket, &key, timeout).map(|caller| admit.send(caller).is_ok());
            })
        });
        Ok(door)
    }

    /// Gives the two connections with each other member, or who could not be reached.
    fn meet(
        &self,
        index: usize,
        addresses: &[SocketAddr],
    ) -> Result<Vec<[Option<Channel>; 2]>, (usize, io::Error)> {
        let deadline = Instant::now() + self.timeout;
        let mut pairs = vec![[None, None]; addresses.len()];
        for (peer, kind) in (0..index).flat_map(|peer| [(peer, ROWS), (peer, BEATS)]) {
            let channel = self.call(addresses[peer], [index as u16, peer as u16, kind], deadline);
            pairs[peer][usize::from(kind)] = Some(channel.map_err(|error| (peer, error))?);
        }
        while let Some(awaited) =
            (index + 1..pairs.len()).find(|&peer| pairs[peer].iter().any(Option::is_none))
        {
            let caller = self.callers.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            let (purpose, channel) = caller.map_err(|_| (awaited, io::ErrorKind::TimedOut.into()))?;
            let [peer, wanted, kind] = purpose.map(usize::from);
            if wanted != index {
                return Err((peer, refusal("was led to the wrong process")));
            }
            pairs[peer][kind] = Some(channel);
        }
        Ok(pairs)
    }

    fn call(&self, address: SocketAddr, purpose: Purpose, deadline: Instant) -> io::Result<Channel> {
        let mut channel =
            Channel::call(TcpStream::connect_timeout(&address, self.timeout)?, &self.key, deadline)?;
        channel.write_all(purpose.map(u16::to_le_bytes).as_flattened())?;
        channel.socket().set_read_timeout(None).map(|()| channel)
    }

    /// Connects with all other members. Gives the allocators of this one's workers, or who could not be reached.
    pub fn connect(
        &self,
        index: usize,
        addresses: &[SocketAddr],
        workers: usize,
        on_loss: &OnLoss,
    ) -> Result<Vec<AllocatorBuilder>, (usize, io::Error)> {
        let mut sockets = Vec::new();
        for (peer, [rows, beats]) in self.meet(index, addresses)?.into_iter().enumerate() {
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

fn answer(socket: TcpStream, key: &Secret, timeout: Duration) -> io::Result<(Purpose, Channel)> {
    let (mut channel, mut purpose) = (Channel::answer(socket, key, Instant::now() + timeout)?, [[0; 2]; 3]);
    channel.read_exact(purpose.as_flattened_mut())?;
    channel.socket().set_read_timeout(None)?;
    Ok((purpose.map(u16::from_le_bytes), channel))
}

/// Counts missed beats instead of time, so that members which were all suspended together do not blame each other.
fn exchange_beats(mut stream: Channel, timeout: Duration) -> io::Result<()> {
    let mut silent_for = Duration::ZERO;
    stream.socket().set_nonblocking(true)?;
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
    stream: Channel,
    peer: usize,
    on_loss: OnLoss,
}

impl Watched {
    fn attempt(&mut self, mut transfer: impl FnMut(&mut Channel) -> io::Result<usize>) -> io::Result<usize> {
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
        Ok(Watched { stream: self.stream.clone(), peer: self.peer, on_loss: Arc::clone(&self.on_loss) })
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.stream.socket().set_nonblocking(nonblocking)
    }

    /// Workers only wind down after an error, which must reach the submitter before any news of a lost peer.
    fn shutdown(&self, _: Shutdown) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    const ROW: &[u8] = b"a confidential row";
    const ROWS_SENT: usize = 50_000;

    fn door(key: &[u8]) -> (Door, SocketAddr) {
        let address = |port| SocketAddr::from(([127, 0, 0, 1], port));
        let door = Door::open(address(0), Secret::of_job(key), Duration::from_secs(60)).unwrap();
        let port = door.port;
        (door, address(port))
    }

    /// Passes two connections on and notes all their bytes. It flips the byte at `flipped` of what each end sends.
    fn relay(to: SocketAddr, flipped: usize) -> (SocketAddr, Arc<Mutex<Vec<u8>>>) {
        let (listener, seen) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
        let ends = (listener.local_addr().unwrap(), Arc::clone(&seen));
        let pump = move |mut from: TcpStream, mut to: TcpStream| {
            let (mut bytes, mut passed) = ([0; 4096], 0);
            while let Ok(count @ 1..) = from.read(&mut bytes) {
                seen.lock().unwrap().extend(&bytes[..count]);
                if (passed..passed + count).contains(&flipped) {
                    bytes[flipped - passed] ^= 1;
                }
                passed += count;
                let _ = to.write_all(&bytes[..count]);
            }
        };
        thread::spawn(move || {
            for near in listener.incoming().take(2).map(Result::unwrap) {
                let far = TcpStream::connect(to).unwrap();
                for (from, to) in [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)] {
                    let pump = pump.clone();
                    thread::spawn(move || pump(from, to));
                }
            }
        });
        ends
    }

    /// Has two members send rows to each other at once. Gives what each has read, and what the relay has seen.
    fn exchange(flipped: usize) -> ([io::Result<Vec<u8>>; 2], Vec<u8>) {
        let [(first, address), (second, _)] = [door(b"key"), door(b"key")];
        let (relayed, seen) = relay(address, flipped);
        let mut caller = second.meet(1, &[relayed; 2]).ok().unwrap();
        let mut callee = first.meet(0, &[relayed; 2]).ok().unwrap();
        let ends = [&mut caller[0], &mut callee[1]].map(|[rows, _]| rows.take().unwrap());
        for mut end in ends.clone() {
            thread::spawn(move || end.write_all(&ROW.repeat(ROWS_SENT)));
        }
        let read = |mut end: Channel| {
            let mut rows = vec![0; ROW.len() * ROWS_SENT];
            end.read_exact(&mut rows).map(|()| rows)
        };
        (ends.map(read), seen.lock().unwrap().clone())
    }

    #[test]
    fn a_relay_between_two_members_cannot_read_a_row() {
        let (read, seen) = exchange(usize::MAX);
        assert!(read.into_iter().all(|rows| rows.unwrap() == ROW.repeat(ROWS_SENT)));
        assert!(seen.len() > 2 * ROW.len() * ROWS_SENT && !seen.windows(ROW.len()).any(|bytes| bytes == ROW));
    }

    #[test]
    fn a_relay_between_two_members_cannot_alter_a_row() {
        for outcome in exchange(100_000).0 {
            assert_eq!(outcome.unwrap_err().to_string(), "sent bytes that were altered on the way");
        }
    }

    #[test]
    fn a_member_of_another_job_is_refused() {
        let [(_first, address), (stranger, _)] = [door(b"key"), door(b"another key")];
        assert_eq!(stranger.meet(1, &[address; 2]).err().unwrap().1.to_string(), "has another secret");
    }

    #[test]
    fn a_connection_that_is_led_to_another_member_is_refused() {
        let [(first, address), (third, _)] = [door(b"key"), door(b"key")];
        let deadline = Instant::now() + first.timeout;
        let _meant_for_the_second = third.call(address, [2, 1, ROWS], deadline).unwrap();
        assert_eq!(first.meet(0, &[address; 3]).err().unwrap().1.to_string(), "was led to the wrong process");
    }
}

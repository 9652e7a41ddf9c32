//! The daemon of a host: starts a member for each submitter that proves the secret, job after job.

use std::convert::Infallible;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use super::channel::{Channel, PIECE_BYTES};
use super::secret::{JobKey, Secret};
use super::summon::{Process, compare_builds, this_build};

/// How long a connection may take to prove itself.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

/// Tells `log` of each job, and of each connection that it turns away.
pub fn serve(
    listener: &TcpListener,
    secret: &Secret,
    log: impl Fn(&str) + Clone + Send + 'static,
) -> io::Result<Infallible> {
    this_build()?;
    let secret = secret.clone();
    accept_each(listener, move |link| {
        let peer = link.peer_addr().map_or("a peer".to_owned(), |address| address.to_string());
        match admit(link, &secret) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                log(&format!("refused {peer}, which {error}"))
            }
            Err(_) => log(&format!("dropped {peer}, which did not prove the secret")),
            Ok((link, job_key)) => match host_member(&link, &job_key) {
                Ok(()) => log(&format!("finished a job for {peer}")),
                Err(error) => log(&format!("cannot start a job for {peer}: {error}")),
            },
        }
    })
}

/// Gives the link to a submitter that has the secret and this build, and the key of its job.
fn admit(socket: TcpStream, secret: &Secret) -> io::Result<(Channel, JobKey)> {
    let (mut link, mut job_key) = (Channel::answer(socket, secret, Instant::now() + HANDSHAKE_TIME)?, [0; _]);
    compare_builds(&mut link)?;
    link.read_exact(&mut job_key)?;
    link.socket().set_read_timeout(None)?;
    Ok((link, job_key))
}

/// Each connection gets a thread, so that a silent one holds up no other.
pub fn accept_each(listener: &TcpListener, handle: impl Fn(TcpStream) + Clone + Send + 'static) -> ! {
    loop {
        let handle = handle.clone();
        let started =
            listener.accept().and_then(|(link, _)| thread::Builder::new().spawn(move || handle(link)));
        if started.is_err() {
            // Out of files or threads: the silent connections will time out.
            thread::sleep(Duration::from_millis(50));
        }
    }
}

/// Relays the control link, so that the submitter hears of the daemon's end as of the member's, and the member ends
/// with either of the other two.
fn host_member(submitter: &Channel, job_key: &JobKey) -> io::Result<()> {
    let (process, member) = Process::start(submitter.socket().local_addr()?.ip(), job_key)?;
    let hang_up = |_| {
        let _ = submitter.socket().shutdown(Shutdown::Both);
        let _ = member.shutdown(Shutdown::Both);
    };
    thread::scope(|scope| {
        scope.spawn(|| hang_up(relay(&member, submitter.clone())));
        hang_up(relay(submitter.clone(), &member));
    });
    drop(process);
    Ok(())
}

fn relay(from: impl Read, mut to: impl Write) -> io::Result<u64> {
    io::copy(&mut io::BufReader::with_capacity(PIECE_BYTES, from), &mut to)
}

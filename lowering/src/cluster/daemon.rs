//! The daemon of a host: starts a member for each submitter that proves the secret, job after job.

use std::convert::Infallible;
use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use super::handshake::{Handshake, Secret, this_build};
use super::summon::Process;

/// How long a connection may take to prove itself.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

/// Tells `log` of each job, and of each connection that it turns away.
pub fn serve(
    listener: &TcpListener,
    secret: &Secret,
    log: impl Fn(&str) + Clone + Send + 'static,
) -> io::Result<Infallible> {
    let build = this_build()?;
    let secret = secret.clone();
    accept_each(listener, move |link| {
        let peer = link.peer_addr().map_or("a peer".to_owned(), |address| address.to_string());
        match (Handshake { secret: &secret, build, deadline: Instant::now() + HANDSHAKE_TIME }).answer(&link)
        {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                log(&format!("refused {peer}, which {error}"))
            }
            Err(_) => log(&format!("dropped {peer}, which did not prove the secret")),
            Ok(job) => match host_member(&link, &secret.job_key(job)) {
                Ok(()) => log(&format!("finished a job for {peer}")),
                Err(error) => log(&format!("cannot start a job for {peer}: {error}")),
            },
        }
    })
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
fn host_member(submitter: &TcpStream, job_key: &str) -> io::Result<()> {
    let (process, member) = Process::start(submitter.local_addr()?.ip(), job_key)?;
    let hang_up = |_| {
        let _ = submitter.shutdown(Shutdown::Both);
        let _ = member.shutdown(Shutdown::Both);
    };
    thread::scope(|scope| {
        scope.spawn(|| hang_up(io::copy(&mut &member, &mut &*submitter)));
        hang_up(io::copy(&mut &*submitter, &mut &member));
    });
    drop(process);
    Ok(())
}

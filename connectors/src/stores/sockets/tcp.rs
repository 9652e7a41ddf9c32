//! Makes TCP connections. freshet is the client, whichever way the rows go.

use std::io::{self, ErrorKind};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use freshet_plan::RunError;
use freshet_plan::stream::Stop;

use super::PATIENCE;
use crate::location::failure;

const PAUSE: Duration = Duration::from_millis(50);

/// None if the stop comes first.
pub fn connect(address: &str, stop: &Stop) -> Result<Option<TcpStream>, RunError> {
    let (start, failed) = (Instant::now(), |error: io::Error| failure("connect to", address, &error));
    let places = Vec::from_iter(address.to_socket_addrs().map_err(failed)?);
    while !stop.is_triggered() {
        let mut errors = Vec::new();
        for place in &places {
            match TcpStream::connect_timeout(place, PATIENCE) {
                // Tried often enough, a free port of this machine is also picked as the source, and reaches itself.
                Ok(stream) if stream.local_addr().ok() == Some(*place) => {
                    errors.push(ErrorKind::ConnectionRefused.into())
                }
                Ok(stream) => return Ok(Some(stream)),
                Err(error) => errors.push(error),
            }
        }
        let is_refusal = |error: &io::Error| error.kind() == ErrorKind::ConnectionRefused;
        let error = errors.into_iter().max_by_key(is_refusal).unwrap_or(ErrorKind::NotFound.into());
        if !is_refusal(&error) || start.elapsed() >= PATIENCE {
            return Err(failed(error));
        }
        std::thread::sleep(PAUSE);
    }
    Ok(None)
}

/// A connection whose reads end with the stop.
pub fn connect_to_read(address: &str, stop: &Stop) -> Result<Option<TcpStream>, RunError> {
    let Some(stream) = connect(address, stop)? else { return Ok(None) };
    let handle = stream.try_clone().map_err(|error| failure("connect to", address, &error))?;
    stop.then(move || _ = handle.shutdown(Shutdown::Both));
    Ok(Some(stream))
}

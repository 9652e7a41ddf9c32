//! How a package speaks HTTP. The [`crate::Host`] has the client, with the machine's proxies and certificates.

use std::io::{self, Read};
use std::time::Duration;

pub use ::http::request::Builder as RequestBuilder;
pub use ::http::{Request, Uri};

/// An answer of any status, whose body is still to be read.
pub type Response = ::http::Response<Box<dyn Read + Send>>;

/// Sends a request, whose body may be empty. An error of the kind `TimedOut` means that a limit has passed, and one of
/// the kind `InvalidData` that trying again would not help. The body of the answer fails in the same ways.
pub type Client = fn(Request<Vec<u8>>, &Limits) -> io::Result<Response>;

/// How far a client goes for one request.
pub struct Limits {
    /// The time until a connection stands.
    pub connect: Duration,
    /// The time for which the server may be silent.
    pub silence: Option<Duration>,
    /// The time from the start to the end of the answer.
    pub whole: Option<Duration>,
    /// How many redirects are followed. Authorisation goes along only to the same host.
    pub redirects: u32,
}

/// The first header of this name, if it is text.
pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

//! Names the sockets that a script can ask its [`crate::Host`] for.

/// The protocol that a socket speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transport {
    Tcp,
    Zmq,
}

/// A socket as a script names it.
#[derive(Clone, Copy)]
pub struct Endpoint<'a> {
    pub address: &'a str,
    pub transport: Transport,
}

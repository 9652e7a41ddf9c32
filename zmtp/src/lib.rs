//! ZeroMQ sockets on tokio, for streams and for the Jupyter kernel. The crate `omq-proto` speaks the protocol, ZMTP,
//! and this moves its bytes. Nothing moves unless a socket is awaited, so a slow peer holds up the sender and no
//! message is ever dropped.
//!
//! This crate knows nothing of the engine. It is internal to freshet and makes no promise of stability.

mod hub;
mod link;

pub use hub::Hub;
pub use link::Link;
pub use omq_proto::SocketType;

/// The parts of a message.
pub type Frames = Vec<Vec<u8>>;

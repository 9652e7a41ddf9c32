//! Registers the places that bytes come from and go to, each of which has a folder of its own.

pub mod http;
pub mod local;
pub mod sockets;
mod spooled;
pub mod standard;

use std::sync::Arc;

use crate::store::Store;

/// The stores that URLs name, each after its scheme. Any other location is a local path, or `-`.
pub fn by_scheme() -> Vec<(&'static str, Arc<dyn Store>)> {
    vec![]
}

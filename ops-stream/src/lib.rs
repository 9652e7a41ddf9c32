//! The stream package: sockets, windows and event patterns.
//!
//! This crate is internal to freshet and makes no promise of stability.

use freshet_plan::Package;

pub fn package() -> Package {
    Package::new("stream")
}

//! The stream package: sockets, windows and event patterns.
//!
//! This crate is internal to freshet and makes no promise of stability.

mod events;
mod operators;
mod pattern_text;
mod sockets;

use freshet_plan::Package;
use freshet_plan::stream::{Bound, Operations};

pub use sockets::StandardInput;

pub fn package() -> Package {
    let mut package = Package::new("stream");
    operators::operators().into_iter().for_each(|operator| package.add_operator(operator));
    package
        .add_second_order("windowStart", |arguments, span| operators::bound(Bound::Start, arguments, span));
    package.add_second_order("windowEnd", |arguments, span| operators::bound(Bound::End, arguments, span));
    package.streams =
        Some(Operations { source: sockets::source, sink: sockets::sink, match_events: events::match_events });
    package
}

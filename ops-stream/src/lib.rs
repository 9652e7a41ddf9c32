//! The stream package: windows, event patterns, and the operators that name sockets.
//!
//! This crate is internal to freshet and makes no promise of stability.

mod events;
mod operators;
mod pattern_text;

use freshet_plan::Package;
use freshet_plan::stream::{Bound, Operations};

pub fn package() -> Package {
    let mut package = Package::new("stream");
    operators::operators().into_iter().for_each(|operator| package.add_operator(operator));
    package
        .add_second_order("windowStart", |arguments, span| operators::bound(Bound::Start, arguments, span));
    package.add_second_order("windowEnd", |arguments, span| operators::bound(Bound::End, arguments, span));
    package.streams = Some(Operations { match_events: events::match_events });
    package
}

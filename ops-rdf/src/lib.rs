//! The RDF package: graphs as triples of terms, and patterns over them.
//!
//! This crate is internal to freshet and makes no promise of stability.

use freshet_plan::Package;

pub fn package() -> Package {
    Package::new("rdf")
}

//! One timely or differential operator for each primitive.

pub mod barrier;
mod broadcast;
mod combine;
mod components;
mod consolidate;
mod join;
mod keys;
mod leaders;
mod lookup;
mod reduce;
mod slots;
mod stateless;

pub use broadcast::broadcast;
pub use combine::combine;
pub use components::{both_directions, components};
pub use consolidate::consolidate;
pub use join::join;
pub use lookup::{Directories, look_up, publish, to_owners};
pub use reduce::reduce;
pub use stateless::{each_parcel, keyed, map, negate, position};

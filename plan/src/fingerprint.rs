//! Names for things by their content.

use std::fmt;

/// A hash of what something computes. It is the same in every process, so it can name saved state.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint(pub u128);

impl Fingerprint {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Fingerprint(xxhash_rust::xxh3::xxh3_128(bytes.as_ref()))
    }

    /// The fingerprint of this followed by `next`.
    pub fn then(self, next: Fingerprint) -> Self {
        Fingerprint::of([self.0.to_le_bytes(), next.0.to_le_bytes()].as_flattened())
    }

    pub fn then_number(self, number: u64) -> Self {
        self.then(Fingerprint(number.into()))
    }

    pub fn then_bytes(self, bytes: impl AsRef<[u8]>) -> Self {
        self.then(Fingerprint::of(bytes))
    }

    pub fn then_value(self, value: &crate::Value) -> Self {
        let mut bytes = Vec::with_capacity(512);
        crate::row::pack(value, &mut bytes);
        self.then_bytes(bytes)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

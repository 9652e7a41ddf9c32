//! A fingerprint names a thing by its content, so that equal computations share their work and their saved state.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::row;
use crate::value::Value;

/// A hash of what something computes. It is the same in every process, so it can name saved state.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint(pub u128);

impl Fingerprint {
    /// The fingerprint of these bytes.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Fingerprint(xxhash_rust::xxh3::xxh3_128(bytes.as_ref()))
    }

    /// The fingerprint of a structure, which `#[derive(Hash)]` lays out.
    ///
    /// Names play no part in it, but the order of fields and of variants does: add a new variant last. Give a double as
    /// its bits, and a [`Value`] as [`Spelled`].
    pub fn of_value(value: &(impl Hash + ?Sized)) -> Self {
        let mut structure = Structure(Vec::with_capacity(128));
        value.hash(&mut structure);
        Fingerprint::of(structure.0)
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

    /// The fingerprint of this followed by a structure, as [`Fingerprint::of_value`] takes it.
    pub fn then_value(self, value: &(impl Hash + ?Sized)) -> Self {
        self.then(Fingerprint::of_value(value))
    }

    /// The fingerprint of this followed by a value with its spelling.
    pub fn then_packed(self, value: &Value) -> Self {
        self.then_bytes(packed(value))
    }
}

/// Hashes a value with its spelling, so that `1`, `1.0` and `1.00` differ.
///
/// [`Value`] itself has no `Hash`, since that would have to agree with its `==`, for which those three are the same.
pub struct Spelled<'a>(pub &'a Value);

impl Hash for Spelled<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&packed(self.0));
    }
}

fn packed(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(512);
    row::pack(value, &mut bytes);
    bytes
}

/// Collects what a structure feeds to a hasher. Numbers are little-endian and of a fixed width, and bytes follow their length.
///
/// A slice of numbers arrives as its bytes in memory, which are the same on all little-endian machines of 64 bits.
struct Structure(Vec<u8>);

macro_rules! write_numbers {
    ($($method:ident: $number:ty as $fixed:ty),*) => {$(
        fn $method(&mut self, number: $number) {
            self.0.extend((number as $fixed).to_le_bytes());
        }
    )*};
}

impl Hasher for Structure {
    fn write(&mut self, bytes: &[u8]) {
        self.write_usize(bytes.len());
        self.0.extend_from_slice(bytes);
    }

    // The signed methods that are left out pass their bits to these.
    write_numbers!(
        write_u8: u8 as u8, write_u16: u16 as u16, write_u32: u32 as u32, write_u64: u64 as u64,
        write_u128: u128 as u128, write_usize: usize as u64, write_isize: isize as i64
    );

    fn finish(&self) -> u64 {
        Fingerprint::of(&self.0).0 as u64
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Text, json};

    #[test]
    fn a_structure_is_laid_out_in_fixed_widths_with_its_lengths() {
        #[derive(Hash)]
        struct Settings {
            width: usize,
            shift: i16,
            name: Option<&'static str>,
        }
        let word = |number: u64| number.to_le_bytes();
        let expected = [&word(3)[..], &[0xfe, 0xff], &word(1), &word(2), b"ab\xff"].concat();
        let settings = Settings { width: 3, shift: -2, name: Some("ab") };
        assert_eq!(Fingerprint::of_value(&settings), Fingerprint::of(expected));
    }

    #[test]
    fn moving_a_border_changes_the_fingerprint() {
        let texts = |parts: [&str; 2]| Fingerprint::of_value(&parts.map(Text::from));
        assert_ne!(texts(["ab", "c"]), texts(["a", "bc"]));
        let lists = |parts: [&[bool]; 2]| Fingerprint::of_value(&parts);
        assert_ne!(lists([&[true], &[]]), lists([&[], &[true]]));
    }

    #[test]
    fn spellings_of_one_number_differ() {
        let [int, short, long] =
            ["1", "1.0", "1.00"].map(|text| Fingerprint::of_value(&Spelled(&json::parse(text).unwrap())));
        assert!(int != short && short != long && int != long);
    }
}

//! Bloom filters. A filter is one line of hexadecimal digits, so that STORE can write it as any other field.

use freshet_plan::{Fault, Fingerprint, Function, Value};

use super::{items, printed, strict, text};

/// Together these let about one other key in 1,700 pass.
const DIGITS_PER_KEY: usize = 4;
const BITS_SET_PER_KEY: u64 = 8;

const PREFIX: &str = "bloom:";

pub fn functions() -> Vec<Function> {
    vec![
        strict("BuildBloom", 1..=1, "A filter that holds the tuples of a bag", |it| {
            let mut digits = vec![0; (items(it[0]).len() + 64) * DIGITS_PER_KEY];
            for key in items(it[0]) {
                bits(key, digits.len()).for_each(|(at, bit)| digits[at] |= bit);
            }
            let digits = digits.into_iter().filter_map(|digit| char::from_digit(digit, 16));
            Ok(PREFIX.chars().chain(digits).collect::<String>().into())
        }),
        Function::new("Bloom", 2..=2, "Whether a filter may hold a tuple", |it| {
            // A STORE of no rows leaves no filter.
            if it[0].is_null() {
                return Ok(false.into());
            }
            let digits = text(it[0]).strip_prefix(PREFIX).filter(|digits| !digits.is_empty());
            let digits = digits.ok_or_else(|| {
                Fault::new("`Bloom` needs a filter that freshet's `BuildBloom` made").fatal()
            })?;
            let digit = |at: usize| char::from(digits.as_bytes()[at]).to_digit(16).unwrap_or_default();
            Ok(bits(it[1], digits.len()).all(|(at, bit)| digit(at) & bit != 0).into())
        })
        .may_fail(),
    ]
}

/// The digits and bits that stand for a key. They go by its text, so a bytearray finds the chararray it spells.
fn bits(key: &Value, digits: usize) -> impl Iterator<Item = (usize, u32)> + use<> {
    let hash = Fingerprint::of(printed(key)).0;
    (0..BITS_SET_PER_KEY).map(move |round| {
        let place = (hash as u64).wrapping_add(round.wrapping_mul((hash >> 64) as u64 | 1));
        (((place >> 2) % digits as u64) as usize, 1 << (place & 3))
    })
}

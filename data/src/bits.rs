//! The bits of a word can stand for a set of up to 64 places. These functions go through such a set.

/// The places of the bits that are set, from the lowest.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || (bits != 0).then(|| take_lowest(&mut bits)))
}

/// Clears the lowest bit that is set, and gives its place.
#[inline(always)]
pub fn take_lowest(bits: &mut u64) -> usize {
    let place = bits.trailing_zeros() as usize;
    *bits &= bits.wrapping_sub(1);
    place
}

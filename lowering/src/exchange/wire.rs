//! Turns a packet into bytes, for the way from one process to another. Threads hand it over as it is.
//!
//! A message is a checksum and then the `abomonation` encoding of one flat batch: the number of updates and of their
//! bytes, and those bytes.
//!
//! # Safety argument
//!
//! `abomonation::encode` copies memory, which is sound since `Flat` has no padding. `abomonation::decode` trusts
//! the two `Vec` headers at the start of its input, and that its input is aligned. So the input is copied into an
//! aligned buffer, the two lengths are checked against its size, and the headers are replaced by ones made here
//! from those lengths. All else is `u64` and `u8`, of which every bit pattern is valid. The headers that are sent
//! are made the same way, so no heap address leaves the process.
#![allow(unsafe_code)]

use std::sync::LazyLock;

use freshet_plan::RunError;
use timely::dataflow::channels::ContainerBytes;
use xxhash_rust::xxh3::xxh3_64;

use freshet_storage::{OrUnwind, Updates};

use super::Packet;

type Flat = (Vec<u64>, Vec<u8>);

const WORD: usize = size_of::<u64>();
const HEADER_WORDS: usize = size_of::<Flat>() / WORD;
type Header = [u64; HEADER_WORDS];

fn encode_flat(flat: &Flat, out: &mut Vec<u8>) {
    // SAFETY: see the top of the file.
    unsafe { abomonation::encode(flat, out) }.expect("a vector takes any bytes");
}

fn header_in(bytes: &[u8]) -> Option<Header> {
    Some(bytes.as_chunks().0.first_chunk()?.map(u64::from_ne_bytes))
}

/// The header of an empty batch, and for each of its two vectors the words that hold its length and capacity.
/// Rust does not promise their order, so it is found out.
static LAYOUT: LazyLock<(Header, [Vec<usize>; 2])> = LazyLock::new(|| {
    let header_of = |flat: Flat| {
        let mut bytes = Vec::new();
        encode_flat(&flat, &mut bytes);
        header_in(&bytes).expect("an encoding starts with its header")
    };
    let probe = header_of((vec![0; 3], vec![0; 5]));
    let holding = |len| (0..HEADER_WORDS).filter(|&word| probe[word] == len).collect::<Vec<_>>();
    assert_eq!(
        (holding(3).len(), holding(5).len()),
        (2, 2),
        "a vector is a pointer, a length and a capacity"
    );
    (header_of(Flat::default()), [holding(3), holding(5)])
});

fn header_for(lengths: [u64; 2]) -> Header {
    let (mut header, places) = (LAYOUT.0, &LAYOUT.1);
    places.iter().zip(lengths).for_each(|(words, len)| words.iter().for_each(|&word| header[word] = len));
    header
}

impl Packet {
    fn encode(&self) -> Vec<u8> {
        let mut flat: Flat = (vec![self.len() as u64, self.bytes().len() as u64], self.bytes().to_vec());
        flat.1.resize(flat.1.len().next_multiple_of(WORD), 0);
        let mut bytes = Vec::with_capacity(WORD + abomonation::measure(&flat));
        bytes.extend([0; WORD]);
        encode_flat(&flat, &mut bytes);
        let header = header_for([flat.0.len() as u64, flat.1.len() as u64]).map(u64::to_ne_bytes);
        bytes[WORD..][..size_of::<Flat>()].copy_from_slice(header.as_flattened());
        let checksum = xxh3_64(&bytes[WORD..]);
        bytes[..WORD].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }

    fn decode(bytes: &[u8]) -> Option<Packet> {
        let (checksum, bytes) = bytes.split_first_chunk()?;
        (u64::from_le_bytes(*checksum) == xxh3_64(bytes)).then(|| Packet::decode_checked(bytes))?
    }

    fn decode_checked(bytes: &[u8]) -> Option<Packet> {
        let lengths = header_in(bytes).map(|header| LAYOUT.1.each_ref().map(|words| header[words[0]]))?;
        let claimed = lengths[0]
            .checked_mul(WORD as u64)?
            .checked_add(lengths[1])?
            .checked_add(size_of::<Flat>() as u64)?;
        let (words, []) = bytes.as_chunks() else { return None };
        if claimed != bytes.len() as u64 {
            return None;
        }
        let mut aligned: Vec<u64> = words.iter().copied().map(u64::from_ne_bytes).collect();
        aligned[..HEADER_WORDS].copy_from_slice(&header_for(lengths));
        // SAFETY: the slice is exactly the memory of `aligned`; for the rest, see the top of the file.
        let ((numbers, content), _) = unsafe {
            abomonation::decode::<Flat>(std::slice::from_raw_parts_mut(
                aligned.as_mut_ptr().cast(),
                bytes.len(),
            ))
        }?;

        let [count, len] = numbers[..] else { return None };
        let bytes = content.get(..usize::try_from(len).ok()?)?;
        Updates::from_bytes(bytes.to_vec()).filter(|updates| updates.len() as u64 == count).map(Packet)
    }
}

#[cfg(feature = "fuzz")]
impl Packet {
    /// Decodes the bytes as a message behind its checksum, which no fuzzer could guess, and also as the content of one.
    pub fn decode_unsummed(bytes: &[u8]) {
        let framed = Updates::from_bytes(bytes.to_vec()).map(Packet);
        let decoded = [Packet::decode_checked(bytes), framed.and_then(|it| Packet::decode(&it.encode()))];
        decoded.iter().flatten().for_each(|updates| assert_eq!(updates.iter().count(), updates.len()));
    }
}

impl ContainerBytes for Packet {
    fn from_bytes(bytes: timely::bytes::arc::Bytes) -> Self {
        Packet::decode(&bytes)
            .ok_or_else(|| RunError::new("rows from another process arrived damaged"))
            .or_unwind()
    }

    fn length_in_bytes(&self) -> usize {
        WORD + size_of::<Flat>() + 2 * WORD + self.bytes().len().next_multiple_of(WORD)
    }

    fn into_bytes<W: std::io::Write>(&self, writer: &mut W) {
        writer.write_all(&self.encode()).expect("timely reserves the length that it was told");
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;

    fn batches() -> impl Strategy<Value = Packet> {
        let row = || prop::collection::vec(any::<u8>(), 0..40);
        prop::collection::vec((row(), row(), any::<i64>()), 0..6).prop_map(|all| {
            let mut updates = Packet::default();
            all.iter().for_each(|(key, value, copies)| updates.push(key, value, *copies));
            updates
        })
    }

    proptest! {
        #![proptest_config(crate::seeded(1000))]

        #[test]
        fn batches_arrive_whole_at_any_alignment(updates in batches(), shift in 0..8_usize) {
            let bytes = [vec![0; shift], updates.encode()].concat();
            prop_assert_eq!(bytes.len() - shift, updates.length_in_bytes());
            let has_no_address = header_in(&bytes[shift + WORD..]).unwrap().iter().all(|word| *word < 1000);
            prop_assert!(has_no_address);
            prop_assert_eq!(Packet::decode(&bytes[shift..]), Some(updates));
        }

        #[test]
        fn a_cut_or_altered_batch_is_an_error(updates in batches(), place: Index, flip in 1..=255_u8) {
            let mut bytes = updates.encode();
            let place = place.index(bytes.len());
            prop_assert_eq!(Packet::decode(&bytes[..place]), None);
            prop_assert_eq!(Packet::decode_checked(&bytes[WORD..place.max(WORD)]), None);
            bytes[place] ^= flip;
            prop_assert_eq!(Packet::decode(&bytes), None);
            // Even with a checksum that fits, nothing is read from outside the message.
            let read = Packet::decode_checked(&bytes[WORD..]).unwrap_or_default();
            prop_assert!(read.length_in_bytes() <= bytes.len());
            prop_assert_eq!(read.iter().count(), read.len());
        }
    }
}

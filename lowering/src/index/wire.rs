//! Updates as bytes, for the way from one process to another. Threads hand them over as they are.
//!
//! A message is a checksum and then the `abomonation` encoding of one flat batch: two words for each update, and
//! all keys and values end to end.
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

use freshet_plan::{Row, RunError};
use timely::dataflow::channels::ContainerBytes;
use xxhash_rust::xxh3::xxh3_64;

use super::Updates;
use crate::failure::OrUnwind;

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

impl Updates {
    fn content_len(&self) -> usize {
        self.0
            .iter()
            .map(|update| update.key.len() + update.value.len())
            .sum::<usize>()
            .next_multiple_of(WORD)
    }

    fn encode(&self) -> Vec<u8> {
        let mut flat: Flat = (Vec::with_capacity(2 * self.0.len()), Vec::with_capacity(self.content_len()));
        for update in &self.0 {
            let [key_len, value_len] =
                [&update.key, &update.value].map(|it| u32::try_from(it.len()).expect("a row is under 4 GiB"));
            flat.0.extend([u64::from(key_len) << 32 | u64::from(value_len), update.copies as u64]);
            flat.1.extend_from_slice(&update.key);
            flat.1.extend_from_slice(&update.value);
        }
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

    fn decode(bytes: &[u8]) -> Option<Updates> {
        let (checksum, bytes) = bytes.split_first_chunk()?;
        (u64::from_le_bytes(*checksum) == xxh3_64(bytes)).then(|| Updates::decode_checked(bytes))?
    }

    fn decode_checked(bytes: &[u8]) -> Option<Updates> {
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

        let (mut updates, mut content) = (Updates(Vec::with_capacity(numbers.len() / 2)), &content[..]);
        for &[lengths, copies] in numbers.as_chunks().0 {
            let key = content.split_off(..(lengths >> 32) as usize)?;
            let value = content.split_off(..lengths as u32 as usize)?;
            updates.push(Row::new(key), Row::new(value), copies as i64);
        }
        Some(updates)
    }
}

impl ContainerBytes for Updates {
    fn from_bytes(bytes: timely::bytes::arc::Bytes) -> Self {
        Updates::decode(&bytes)
            .ok_or_else(|| RunError::new("rows from another process arrived damaged"))
            .or_unwind()
    }

    fn length_in_bytes(&self) -> usize {
        WORD + size_of::<Flat>() + 2 * WORD * self.0.len() + self.content_len()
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

    fn batches() -> impl Strategy<Value = Updates> {
        let row = || prop::collection::vec(any::<u8>(), 0..40).prop_map(|bytes| Row::new(&bytes));
        let update = (row(), row(), any::<i64>()).prop_map(|(key, value, copies)| crate::index::Update {
            key,
            value,
            copies,
        });
        prop::collection::vec(update, 0..6).prop_map(Updates)
    }

    proptest! {
        #![proptest_config(crate::seeded(1000))]

        #[test]
        fn batches_arrive_whole_at_any_alignment(updates in batches(), shift in 0..8_usize) {
            let bytes = [vec![0; shift], updates.encode()].concat();
            prop_assert_eq!(bytes.len() - shift, updates.length_in_bytes());
            let has_no_address = header_in(&bytes[shift + WORD..]).unwrap().iter().all(|word| *word < 1000);
            prop_assert!(has_no_address);
            prop_assert_eq!(Updates::decode(&bytes[shift..]), Some(updates));
        }

        #[test]
        fn a_cut_or_altered_batch_is_an_error(updates in batches(), place: Index, flip in 1..=255_u8) {
            let mut bytes = updates.encode();
            let place = place.index(bytes.len());
            prop_assert_eq!(Updates::decode(&bytes[..place]), None);
            prop_assert_eq!(Updates::decode_checked(&bytes[WORD..place.max(WORD)]), None);
            bytes[place] ^= flip;
            prop_assert_eq!(Updates::decode(&bytes), None);
            // Even with a checksum that fits, nothing is read from outside the message.
            let read = Updates::decode_checked(&bytes[WORD..]).map_or(0, |updates| updates.length_in_bytes());
            prop_assert!(read <= bytes.len());
        }
    }
}

//! The format of the built-in weights: short byte strings, found by the hash of a word or a feature.

pub type Key = u32;

/// After it come entries: a key of four bytes, a length of one, and that many bytes.
pub const HEADER: &[u8] = b"freshet table 1\n";

/// The weights were saved under these hashes, so changing this or [`key`] means training again.
pub fn hash(text: &str) -> u64 {
    text.bytes()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// The key of some values in a role, such as the two words before this one.
pub fn key(role: usize, values: &[u64]) -> Key {
    let mix = |hash: u64, value: &u64| {
        let product = (hash ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        product ^ (product >> 29)
    };
    (values.iter().fold(mix(0x243f_6a88_85a3_08d3, &(role as u64)), mix) >> 32) as Key
}

pub struct Table<'a> {
    bytes: &'a [u8],
    /// Each key and the place of its length, by open addressing. Place 0 marks a free slot.
    slots: Vec<(Key, u32)>,
}

impl<'a> Table<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        assert!(bytes.starts_with(HEADER), "the weights are of this format");
        let (mut entries, mut at) = (Vec::new(), HEADER.len());
        while let Some(&[a, b, c, d, length]) = bytes[at..].first_chunk() {
            entries.push((Key::from_le_bytes([a, b, c, d]), at as u32 + 4));
            at += 5 + usize::from(length);
        }
        let mut table = Table { bytes, slots: vec![(0, 0); (2 * entries.len() + 1).next_power_of_two()] };
        for entry in entries {
            let slot = table.slot_of(entry.0);
            table.slots[slot] = entry;
        }
        table
    }

    fn slot_of(&self, key: Key) -> usize {
        let mask = self.slots.len() - 1;
        let mut slot = key as usize & mask;
        while self.slots[slot].1 != 0 && self.slots[slot].0 != key {
            slot = (slot + 1) & mask;
        }
        slot
    }

    pub fn get(&self, key: Key) -> Option<&'a [u8]> {
        let at = self.slots[self.slot_of(key)].1 as usize;
        (at != 0).then(|| &self.bytes[at + 1..][..self.bytes[at].into()])
    }

    /// The class with the highest sum of weights. An entry lists classes, each with a weight of two bytes.
    pub fn best_class<const CLASSES: usize>(&self, features: &[Key]) -> usize {
        let mut scores = [0_i32; CLASSES];
        for entry in features.iter().filter_map(|feature| self.get(*feature)) {
            for &[class, low, high] in entry.as_chunks().0 {
                scores[usize::from(class)] += i32::from(i16::from_le_bytes([low, high]));
            }
        }
        (0..CLASSES).rev().max_by_key(|class| scores[*class]).unwrap_or(0)
    }
}

//! A set of groups, which costs what it holds and not what it could hold.

#[derive(Default)]
pub struct Touched {
    bits: Vec<u64>,
    /// The places of the words that are not zero.
    words: Vec<usize>,
}

impl Touched {
    pub fn extend(&mut self, groups: &[usize], count: usize) {
        self.bits.resize(count.div_ceil(64), 0);
        for group in groups {
            let word = &mut self.bits[group / 64];
            if *word == 0 {
                self.words.push(group / 64);
            }
            *word |= 1 << (group % 64);
        }
    }

    /// Gives them in ascending order, in which they lie in memory.
    pub fn take(&mut self) -> Vec<usize> {
        self.words.sort_unstable();
        let mut groups = Vec::new();
        for place in self.words.drain(..) {
            let mut word = std::mem::take(&mut self.bits[place]);
            while word != 0 {
                groups.push(64 * place + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
        groups
    }
}

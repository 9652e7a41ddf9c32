//! Merges sorted updates from disk and from memory.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use freshet_plan::Row;

use super::RunCursor;

/// Updates in ascending order.
pub enum Strand<'a> {
    Run(RunCursor),
    /// Keys with empty values.
    Keys(&'a [(Row, i64)]),
}

impl Strand<'_> {
    #[inline]
    fn entry(&self) -> Option<(&[u8], &[u8])> {
        match self {
            Strand::Run(cursor) => cursor.entry(),
            Strand::Keys(keys) => keys.first().map(|(key, _)| (&**key, &[][..])),
        }
    }

    #[inline]
    fn take_copies(&mut self) -> i64 {
        match self {
            Strand::Run(cursor) => {
                let copies = cursor.copies();
                cursor.advance();
                copies
            }
            Strand::Keys(keys) => keys.split_off_first().map_or(0, |(_, copies)| *copies),
        }
    }
}

/// Reversed, so that a heap gives the least.
impl Ord for Strand<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.entry().cmp(&self.entry())
    }
}

impl PartialOrd for Strand<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Strand<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.entry() == other.entry()
    }
}

impl Eq for Strand<'_> {}

pub struct Merge<'a> {
    // Boxed, since the heap moves them for every entry.
    strands: BinaryHeap<Box<Strand<'a>>>,
    /// The key and the value that were given last.
    current: Vec<u8>,
}

impl<'a> Merge<'a> {
    pub fn new(strands: impl IntoIterator<Item = Strand<'a>>) -> Self {
        Merge {
            strands: strands.into_iter().filter(|it| it.entry().is_some()).map(Box::new).collect(),
            current: Vec::new(),
        }
    }

    /// The next key and value whose copies do not cancel.
    #[inline]
    pub fn next(&mut self) -> Option<(&[u8], &[u8], i64)> {
        loop {
            let (key, value) = self.strands.peek()?.entry()?;
            self.current.clear();
            self.current.extend_from_slice(key);
            self.current.extend_from_slice(value);
            let key_len = key.len();
            let mut copies = 0_i64;
            while let Some(mut least) =
                self.strands.peek_mut().filter(|it| it.entry() == Some(self.current.split_at(key_len)))
            {
                copies = copies.wrapping_add(least.take_copies());
                if least.entry().is_none() {
                    PeekMut::pop(least);
                }
            }
            if copies != 0 {
                let (key, value) = self.current.split_at(key_len);
                return Some((key, value, copies));
            }
        }
    }
}

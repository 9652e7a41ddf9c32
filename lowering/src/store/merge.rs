//! Merges sorted updates from disk and from memory.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::RunCursor;
use crate::index::LayerCursor;

/// Updates in ascending order.
pub enum Strand {
    Run(RunCursor),
    Layer(LayerCursor),
}

impl Strand {
    #[inline(always)]
    fn entry(&self) -> Option<(&[u8], &[u8])> {
        match self {
            Strand::Run(cursor) => cursor.entry(),
            Strand::Layer(cursor) => cursor.update().map(|update| (update.key, update.value)),
        }
    }

    #[inline]
    fn copies(&self) -> i64 {
        match self {
            Strand::Run(cursor) => cursor.copies(),
            Strand::Layer(cursor) => cursor.update().map_or(0, |update| update.copies),
        }
    }

    #[inline]
    fn advance(&mut self) {
        match self {
            Strand::Run(cursor) => cursor.advance(),
            Strand::Layer(cursor) => cursor.advance(),
        }
    }
}

/// Reversed, so that a heap gives the least.
impl Ord for Strand {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.entry().cmp(&self.entry())
    }
}

impl PartialOrd for Strand {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Strand {
    fn eq(&self, other: &Self) -> bool {
        self.entry() == other.entry()
    }
}

impl Eq for Strand {}

pub struct Merge {
    /// The strand whose entry was given last. It moves on only when the next is asked for, so nothing is copied.
    current: Option<Box<Strand>>,
    // Boxed, since the heap moves them.
    others: BinaryHeap<Box<Strand>>,
}

impl Merge {
    pub fn new(strands: impl IntoIterator<Item = Strand>) -> Self {
        Merge {
            current: None,
            others: strands.into_iter().filter(|it| it.entry().is_some()).map(Box::new).collect(),
        }
    }

    /// The next key and value whose copies do not cancel.
    #[inline]
    pub fn next(&mut self) -> Option<(&[u8], &[u8], i64)> {
        let copies = loop {
            let copies = self.move_on()?;
            if copies != 0 {
                break copies;
            }
        };
        let (key, value) = self.current.as_ref()?.entry()?;
        Some((key, value, copies))
    }

    /// Makes a strand with the least entry the current one, takes the others past that entry, and gives its copies.
    #[inline]
    fn move_on(&mut self) -> Option<i64> {
        self.current.iter_mut().for_each(|strand| strand.advance());
        let mut least =
            self.current.take().filter(|it| it.entry().is_some()).or_else(|| self.others.pop())?;
        let mut copies = least.copies();
        while let Some(mut other) = self.others.peek_mut() {
            match other.entry().cmp(&least.entry()) {
                Ordering::Greater => break,
                Ordering::Less => {
                    std::mem::swap(&mut least, &mut *other);
                    copies = least.copies();
                }
                Ordering::Equal => {
                    copies = copies.wrapping_add(other.copies());
                    other.advance();
                    if other.entry().is_none() {
                        PeekMut::pop(other);
                    }
                }
            }
        }
        self.current = Some(least);
        Some(copies)
    }
}

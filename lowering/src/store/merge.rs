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

    /// The head of the key, unless it is at its end.
    #[inline(always)]
    fn head(&self) -> Option<u128> {
        match self {
            Strand::Run(cursor) => cursor.head(),
            Strand::Layer(cursor) => cursor.head(),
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

/// A strand that has an entry. It is boxed, since the heap moves it, and its head settles most comparisons.
struct Contender {
    head: u128,
    strand: Box<Strand>,
}

impl Contender {
    /// False at the end of the strand.
    #[inline(always)]
    fn advance(&mut self) -> bool {
        self.strand.advance();
        self.strand.head().map(|head| self.head = head).is_some()
    }
}

/// Reversed, so that a heap gives the least.
impl Ord for Contender {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        other.head.cmp(&self.head).then_with(|| other.strand.entry().cmp(&self.strand.entry()))
    }
}

impl PartialOrd for Contender {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Contender {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Contender {}

pub struct Merge {
    /// The strand whose entry was given last. It moves on only when the next is asked for, so nothing is copied.
    current: Option<Contender>,
    others: BinaryHeap<Contender>,
}

impl Merge {
    pub fn new(strands: impl IntoIterator<Item = Strand>) -> Self {
        let contender = |strand: Strand| Some(Contender { head: strand.head()?, strand: Box::new(strand) });
        Merge { current: None, others: strands.into_iter().filter_map(contender).collect() }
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
        let (key, value) = self.current.as_ref()?.strand.entry()?;
        Some((key, value, copies))
    }

    /// Makes a strand with the least entry the current one, takes the others past that entry, and gives its copies.
    #[inline]
    fn move_on(&mut self) -> Option<i64> {
        if !self.current.as_mut().is_some_and(Contender::advance) {
            self.current = self.others.pop();
        }
        let least = self.current.as_mut()?;
        let mut copies = least.strand.copies();
        while let Some(mut other) = self.others.peek_mut() {
            match (*other).cmp(least) {
                Ordering::Less => break,
                Ordering::Greater => {
                    std::mem::swap(least, &mut *other);
                    copies = least.strand.copies();
                }
                Ordering::Equal => {
                    copies = copies.wrapping_add(other.strand.copies());
                    if !other.advance() {
                        PeekMut::pop(other);
                    }
                }
            }
        }
        Some(copies)
    }
}

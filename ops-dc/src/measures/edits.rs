//! Edit distance, 64 cells of the table at a time (Myers, 1999).

use smallvec::{SmallVec, smallvec};

/// A code point: a byte of ASCII text, or a character.
pub trait Unit: Copy + Eq + Into<u32> {}
impl Unit for u8 {}
impl Unit for char {}

pub const WORD: usize = u64::BITS as usize;

/// For each character of a text of at most [`WORD`] characters, a bit for each place that has it.
pub struct Places {
    ascii: [u64; 128],
    others: Vec<(u32, u64)>,
}

impl Places {
    pub const NONE: Places = Places { ascii: [0; 128], others: Vec::new() };

    #[inline]
    pub fn add<T: Unit>(&mut self, text: &[T]) {
        for (place, unit) in text.iter().enumerate() {
            let (code, bit) = ((*unit).into(), 1 << place);
            if let Some(places) = self.ascii.get_mut(code as usize) {
                *places |= bit;
            } else if let Some((_, places)) = self.others.iter_mut().find(|it| it.0 == code) {
                *places |= bit;
            } else {
                self.others.push((code, bit));
            }
        }
    }

    #[inline]
    pub fn of(&self, unit: impl Unit) -> u64 {
        let code = unit.into();
        let other = || self.others.iter().find(|it| it.0 == code).map_or(0, |it| it.1);
        self.ascii.get(code as usize).copied().unwrap_or_else(other)
    }
}

/// The fewest insertions, deletions and substitutions; if that is above `limit`, any number above `limit`.
pub fn distance<T: Unit>(a: &[T], b: &[T], limit: usize) -> usize {
    let prefix = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[prefix..], &b[prefix..]);
    let suffix = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[..a.len() - suffix], &b[..b.len() - suffix]);
    let (rows, columns) = if a.len() < b.len() { (b, a) } else { (a, b) };
    if columns.is_empty() || rows.len() - columns.len() > limit {
        return rows.len() - columns.len();
    }
    // How each cell of the last row so far differs from the one to its left.
    let mut slopes: SmallVec<[i8; WORD]> = smallvec![1; columns.len()];
    let (mut done, mut cell) = (0, 0);
    for strip in rows.chunks(WORD) {
        let mut places = Places::NONE;
        places.add(strip);
        done += strip.len();
        cell = done;
        let (mut rising, mut falling, last) = (u64::MAX, 0, strip.len() - 1);
        for (column, (unit, slope)) in columns.iter().zip(slopes.iter_mut()).enumerate() {
            let (equal, rises, falls) = (places.of(*unit), u64::from(*slope > 0), u64::from(*slope < 0));
            let (down, equal) = (equal | falling, equal | falls);
            let across = ((equal & rising).wrapping_add(rising) ^ rising) | equal;
            let (more, less) = (falling | !(across | rising), rising & across);
            *slope = (more >> last & 1) as i8 - (less >> last & 1) as i8;
            cell = cell.wrapping_add_signed((*slope).into());
            let at_best = cell.saturating_sub(columns.len() - 1 - column);
            if done == rows.len() && at_best > limit {
                return at_best;
            }
            let (more, less) = (more << 1 | rises, less << 1 | falls);
            (rising, falling) = (less | !(down | more), more & down);
        }
    }
    cell
}

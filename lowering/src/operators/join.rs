//! Join: for each key, every pair of a left and a right value, with the product of their copies.
//!
//! Differential's join decides which changes meet which parts of the other arrangement. The tactic here adds the
//! other's base, so that the change is `a ⋈ B0 + A0 ⋈ b + a ⋈ b`. It unpacks each
//! value once for all its pairs, and hands on a batch at a time however many pairs one key has.

use differential_dataflow::operators::join::{Fresh, JoinTactic, join_with_tactic};
use freshet_plan::{BatchBuilder, Value, row};

use crate::index::{Index, Layer, Reader};
use crate::parcel::{Changes, Epoch, Parcel};
use crate::store::Base;

/// `widths` are the numbers of columns in the values of each side.
pub fn join<'scope>(left: Index<'scope>, right: Index<'scope>, widths: [usize; 2]) -> Changes<'scope> {
    join_with_tactic(left.arranged, right.arranged, "Join", Tactic { widths, bases: [left.base, right.base] })
}

struct Tactic {
    widths: [usize; 2],
    bases: [Base; 2],
}

impl JoinTactic<Epoch, Layer, Layer, Parcel> for Tactic {
    fn prep(
        &mut self,
        left: Vec<Layer>,
        right: Vec<Layer>,
        fresh: Fresh,
        _: Epoch,
    ) -> Box<dyn Iterator<Item = Parcel>> {
        let side = |reader, index: usize| Side {
            reader,
            width: self.widths[index],
            first_column: self.widths[..index].iter().sum(),
            values: Vec::new(),
            copies: Vec::new(),
        };
        let (changed, fresh, earlier) =
            if let Fresh::Input0 = fresh { (0, left, right) } else { (1, right, left) };
        let other = side(Reader::new(&self.bases[1 - changed], earlier, Vec::new()), 1 - changed);
        let changed = side(Reader::of_change(fresh), changed);
        if other.reader.is_empty() {
            return Box::new(std::iter::empty());
        }
        Box::new(Pairs { changed, other, next: (0, 0), builder: BatchBuilder::new(self.widths.iter().sum()) })
    }
}

struct Side {
    reader: Reader,
    width: usize,
    first_column: usize,
    /// The current key's rows, end to end.
    values: Vec<Value>,
    copies: Vec<i64>,
}

impl Side {
    fn unpack_current_key(&mut self) {
        self.values.clear();
        self.copies.clear();
        let mut unpack = |mut bytes: &[u8], _, copies| {
            if copies != 0 {
                (0..self.width).for_each(|_| row::unpack_to(&mut bytes, |it| it.push_to(&mut self.values)));
                self.copies.push(copies);
            }
        };
        while self.reader.next_value(&mut unpack).is_some() {}
    }

    #[inline]
    fn set_columns(&self, row: usize, builder: &mut BatchBuilder) -> i64 {
        for (offset, value) in self.values[row * self.width..][..self.width].iter().enumerate() {
            builder.set(self.first_column + offset, value.clone());
        }
        self.copies[row]
    }
}

struct Pairs {
    changed: Side,
    other: Side,
    /// The next pair of the current key.
    next: (usize, usize),
    builder: BatchBuilder,
}

impl Pairs {
    fn advance_to_common_key(&mut self) -> Option<()> {
        loop {
            let key = self.changed.reader.next_changed_key()?;
            if self.other.reader.seek(key) {
                self.other.unpack_current_key();
                if !self.other.copies.is_empty() {
                    self.changed.unpack_current_key();
                    self.next = (0, 0);
                    return Some(());
                }
            }
        }
    }
}

impl Iterator for Pairs {
    type Item = Parcel;

    fn next(&mut self) -> Option<Parcel> {
        while !self.builder.is_full() {
            let (changed, other) = self.next;
            if changed == self.changed.copies.len() {
                match self.advance_to_common_key() {
                    Some(()) => continue,
                    None => break,
                }
            }
            let copies = self.changed.set_columns(changed, &mut self.builder);
            let other_copies = self.other.set_columns(other, &mut self.builder);
            self.builder.end_row(copies.checked_mul(other_copies).expect("a row has fewer than 2^63 copies"));
            self.next =
                if other + 1 == self.other.copies.len() { (changed + 1, 0) } else { (changed, other + 1) };
        }
        (!self.builder.is_empty()).then(|| self.builder.take().into())
    }
}

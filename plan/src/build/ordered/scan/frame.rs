//! Frames: the rows that a look sees from the current one. Both ends of a frame only ever move forward.

use std::ops::Range;

use crate::value::date::SECOND;
use crate::value::{Value, number};

/// Rows around the current one, which is always among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    /// Those up to it.
    Past,
    /// Those from it on.
    Future,
    /// At most so many on either side of it, however far away they are.
    Around { before: i64, after: i64 },
}

/// The rows of a base, or a slice of those.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub base: Base,
    /// Each gives the first and the last place within the slice before it. A negative place counts from the end.
    pub slices: Vec<[i64; 2]>,
}

impl Frame {
    /// The rows up to the current one.
    pub fn past() -> Frame {
        Frame { base: Base::Past, slices: Vec::new() }
    }

    /// The rows from the current one on.
    pub fn future() -> Frame {
        Frame { base: Base::Future, slices: Vec::new() }
    }

    /// The rows of this frame from one place to another, both included.
    pub fn slice(mut self, first: i64, last: i64) -> Frame {
        self.slices.push([first, last]);
        self
    }

    /// The places of the base's rows, given the current place, those that are near it, and the number of all rows.
    #[inline]
    pub(super) fn whole(&self, place: i64, near: Range<i64>, size: i64) -> Range<i64> {
        match self.base {
            Base::Past => near.start..place + 1,
            Base::Future => place..near.end,
            Base::Around { before, after } => {
                (place - before).max(0)..(place + 1).saturating_add(after).min(size)
            }
        }
    }

    /// Whether the number of rows in between decides if a row is in it.
    pub(super) fn counts_rows(&self) -> bool {
        let is_count = |rows: i64| !matches!(rows, 0 | i64::MAX);
        !self.slices.is_empty()
            || matches!(self.base, Base::Around { before, after } if is_count(before) || is_count(after))
    }

    /// The places of its rows, given those of its base.
    #[inline]
    pub(super) fn within(&self, whole: Range<i64>) -> Range<i64> {
        self.slices.iter().fold(whole, sliced)
    }

    /// The part of its base that decides which rows these are.
    pub(super) fn extent(&self, whole: Range<i64>) -> Range<i64> {
        let counts_from_current = |slice: &&[i64; 2]| {
            slice.iter().all(|place| self.base == if *place < 0 { Base::Past } else { Base::Future })
        };
        self.slices.first().filter(counts_from_current).into_iter().fold(whole, sliced)
    }
}

#[inline]
fn sliced(rows: Range<i64>, &[first, last]: &[i64; 2]) -> Range<i64> {
    let place = |index: i64| if index < 0 { rows.end } else { rows.start }.saturating_add(index);
    let start = place(first).clamp(rows.start, rows.end);
    start..place(last).saturating_add(1).clamp(start, rows.end)
}

/// Whether two values are less than `reach` apart.
#[inline]
pub(super) fn are_near(a: &Value, b: &Value, reach: &Value) -> bool {
    let double = |value: &Value| number::to_double(value).unwrap_or(f64::NAN);
    match (a, b, reach) {
        (Value::Int(a), Value::Int(b), Value::Int(reach)) => a.abs_diff(*b) < reach.unsigned_abs(),
        (Value::Date(a) | Value::Zoned(a, _), Value::Date(b) | Value::Zoned(b, _), _) => {
            a.micros().abs_diff(b.micros()) < ((double(reach) * SECOND as f64).round() as u64).max(1)
        }
        (Value::Decimal(_), Value::Decimal(_) | Value::Int(_), _) | (Value::Int(_), Value::Decimal(_), _) => {
            let apart = number::to_decimal(a).zip(number::to_decimal(b)).map(|(a, b)| (a - b).abs());
            apart.is_some_and(|apart| Value::from(apart) < *reach)
        }
        _ => a == b || (double(a) - double(b)).abs() < double(reach),
    }
}

//! A window divides time, or the positions of rows, into stretches. This says which of them a row is in.

use std::fmt;
use std::ops::RangeInclusive;

use super::{Clock, MICROS_PER_SECOND, Notation};
use crate::diagnostic::Span;
use crate::fingerprint::Fingerprint;
use crate::types::FieldType;

/// Window `k` holds the times, or positions, from `k * slide` up to but excluding `k * slide + size`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    pub counts_rows: bool,
    pub size: i64,
    pub slide: i64,
}

impl Extent {
    /// The first window that does not end at or before this time or position.
    #[inline]
    pub fn first_open(self, at: i64) -> i64 {
        let first = at.saturating_sub(self.size).div_euclid(self.slide) + 1;
        if self.counts_rows { first.max(0) } else { first }
    }

    #[inline]
    pub fn windows_of(self, at: i64) -> RangeInclusive<i64> {
        self.first_open(at)..=at.div_euclid(self.slide)
    }

    pub fn bound(self, window: i64, bound: Bound) -> i64 {
        window.saturating_mul(self.slide).saturating_add(if bound == Bound::End { self.size } else { 0 })
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = |length: i64| match self.counts_rows {
            true => crate::counted(length, "row"),
            false => format!("{} s", length as f64 / MICROS_PER_SECOND as f64),
        };
        write!(f, "{} every {}", length(self.size), length(self.slide))
    }
}

pub struct Window {
    pub extent: Extent,
    pub clock: Clock,
    pub notation: Notation,
    pub span: Span,
}

impl Window {
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        let Window { extent, clock, notation, span: _ } = self;
        Fingerprint::of("window").then_value(&(extent, clock, notation))
    }

    /// Whether the bounds are always dates.
    pub fn has_dates(&self) -> bool {
        !self.extent.counts_rows && self.notation == Notation::Date
    }

    /// Whether the rows decide if the bounds are dates.
    pub fn may_have_dates(&self) -> bool {
        !self.extent.counts_rows && self.notation == Notation::Either
    }

    /// The type of its bounds, given that of the rows' times.
    pub(crate) fn type_of_bounds(&self, times: &FieldType) -> FieldType {
        let is_whole = [self.extent.size, self.extent.slide].iter().all(|it| it % MICROS_PER_SECOND == 0);
        match (self.notation, times) {
            _ if self.extent.counts_rows => FieldType::Long,
            (Notation::Count(_), _) => FieldType::Long,
            (Notation::Date, _) | (_, FieldType::Text | FieldType::Day | FieldType::Date) => FieldType::Date,
            _ if !times.is_number() => FieldType::Any,
            _ if is_whole => FieldType::Long,
            _ => FieldType::Double,
        }
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clock = if self.clock == Clock::Arrival { "arrival" } else { "event time" };
        write!(f, "{} by {clock}", self.extent)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    Start,
    End,
}

//! Works out from the summaries of a key's ranges what each range must see of the others.
//!
//! A range needs the rows of every range that one of its frames starts or ends in. Of a run of ranges between those it
//! needs only the summary, and of what lies beyond all its frames nothing, so that a change there does not reach it.

use std::ops::Range;

use super::super::int;
use super::frame::are_near;
use super::sweep::{FIRST, LAST, SIZE, Sequence};
use super::{Base, Look, Shape, Taken};
use crate::value::{Value, items};

/// From the sorted tuples of a range's name and its summary, tuples of four: the name of a range; the place of what it
/// needs, which is 0 for its own rows; and either the name of the range whose rows those are, or a summary.
pub fn needs(shape: &Shape, ranges: &[Value]) -> Value {
    let (key, mut needs) = (Key::new(shape, ranges), Vec::new());
    for (target, range) in ranges.iter().enumerate() {
        let (extent, mut divided) = key.seen_from(target);
        divided.sort_by_key(|ranges| ranges.start);
        let (mut pieces, mut next, mut own) = (Vec::new(), extent.start, 0);
        for with_rows in divided.into_iter().chain(std::iter::once(extent.end..extent.end)) {
            let start = with_rows.start.clamp(next, extent.end);
            let end = with_rows.end.clamp(start, extent.end);
            pieces.extend((next < start).then(|| [Value::Null, key.seen_as(next..start)]));
            if (start..end).contains(&target) {
                own = pieces.len() + target - start;
            }
            pieces.extend(ranges[start..end].iter().map(|range| [range.element(0).clone(), Value::Null]));
            next = end;
        }
        needs.extend((-(own as i64)..).zip(pieces).map(|(place, [rows, summary])| {
            Value::tuple([range.element(0).clone(), Value::Int(place), rows, summary])
        }));
    }
    Value::array(needs)
}

/// The ranges of one key.
struct Key<'a> {
    shape: &'a Shape,
    /// The number of rows before each range, and last that of all rows.
    places: Vec<i64>,
    /// The summaries of the ranges, then of pairs of them, and so on.
    levels: Vec<Vec<Value>>,
}

impl<'a> Key<'a> {
    fn new(shape: &'a Shape, ranges: &[Value]) -> Self {
        let summaries = Vec::from_iter(ranges.iter().map(|range| range.element(1).clone()));
        let mut places = vec![0];
        summaries
            .iter()
            .for_each(|summary| places.push(places[places.len() - 1] + int(summary.element(SIZE))));
        let above = |level: &Vec<Value>| {
            (level.len() > 1).then(|| level.chunks(2).map(|pair| merged(shape, pair.iter())).collect())
        };
        Key { shape, places, levels: std::iter::successors(Some(summaries), above).collect() }
    }

    /// The summary of the ranges. Their size is left out if no look depends on it, so that fewer changes show in it.
    fn seen_as(&self, ranges: Range<usize>) -> Value {
        let counts_rows = |look: &Look| match look {
            Look::Own(_) => false,
            Look::Index | Look::Rank(_) | Look::DenseRank(_) => true,
            Look::Over(frame, _) => frame.counts_rows(),
        };
        let summary = self.summary_of(ranges);
        if self.shape.looks.iter().any(counts_rows) {
            return summary;
        }
        Value::tuple([Value::Int(1)].into_iter().chain(items(&summary)[FIRST as usize..].iter().cloned()))
    }

    fn summary_of(&self, ranges: Range<usize>) -> Value {
        let mut next = ranges.start;
        let largest = std::iter::from_fn(|| {
            let level = (ranges.end - next).checked_ilog2()?.min(next.trailing_zeros());
            let summary = &self.levels[level as usize][next >> level];
            next += 1 << level;
            Some(summary)
        });
        merged(self.shape, largest)
    }

    /// The ranges that have a row in these places, or that a border between two rows at an empty run of places divides.
    fn ranges_at(&self, places: Range<i64>) -> Range<usize> {
        let starts = &self.places[..self.places.len() - 1];
        self.places[1..].partition_point(|end| *end <= places.start)
            ..starts.partition_point(|start| *start < places.end)
    }

    /// The ranges that matter to the target, and runs of those whose rows it needs. An empty run stands where a
    /// frame ends between two ranges, which therefore cannot share a summary.
    fn seen_from(&self, target: usize) -> (Range<usize>, Vec<Range<usize>>) {
        let own = self.places[target]..self.places[target + 1];
        let (mut extent, mut divided) = (own.clone(), vec![own.clone()]);
        for look in &self.shape.looks {
            match look {
                Look::Own(_) => {}
                Look::Index | Look::Rank(_) | Look::DenseRank(_) => extent.start = 0,
                Look::Over(frame, taken) => {
                    // The whole past or future of each row lies between these two.
                    let far_end = self.far_end(target, frame.base);
                    let size = self.places[self.places.len() - 1];
                    let earliest = frame.whole(
                        own.start,
                        far_end.start.min(own.start)..far_end.start.max(own.start + 1),
                        size,
                    );
                    let latest = frame.whole(
                        own.end - 1,
                        far_end.end.min(own.end - 1)..far_end.end.max(own.end),
                        size,
                    );
                    extent.start = extent.start.min(frame.extent(earliest.clone()).start);
                    extent.end = extent.end.max(frame.extent(latest.clone()).end);
                    let (first, last) = (frame.within(earliest), frame.within(latest));
                    divided.extend([far_end, first.start..last.start, first.end..last.end]);
                    divided.extend(matches!(taken, Taken::All(_)).then_some(first.start..last.end));
                }
            }
        }
        (self.ranges_at(extent), divided.into_iter().map(|places| self.ranges_at(places)).collect())
    }

    /// The places between which the future ends, or the past starts, for the rows of the target.
    fn far_end(&self, target: usize, base: Base) -> Range<i64> {
        let is_future = base == Base::Future;
        let (summaries, places) = (&self.levels[0], &self.places);
        let Some((_, reach)) = &self.shape.within else {
            let end = if is_future { places[summaries.len()] } else { 0 };
            return end..end;
        };
        let [first, last] = [FIRST, LAST].map(|end| {
            let is_near =
                |other: &Value, at: i64| are_near(other.element(at), summaries[target].element(end), reach);
            match is_future {
                true => target + summaries[target + 1..].partition_point(|other| is_near(other, FIRST)),
                false => summaries[..target].partition_point(|other| !is_near(other, LAST)),
            }
        });
        places[first]..places[last + 1]
    }
}

fn merged<'a>(shape: &'a Shape, summaries: impl Iterator<Item = &'a Value>) -> Value {
    let mut sequence = Sequence::new(shape, 0);
    summaries.for_each(|summary| sequence.push_summary(summary));
    sequence.summary()
}

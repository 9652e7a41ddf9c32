//! Keeps the best rows of each group so far, where no row is ever taken back.

use freshet_plan::{Row, SortKey, Value, row};

pub struct Leaders {
    limit: usize,
    /// For each group, the [`estimate`] of its bar. Most rows lose to that, and are never packed.
    estimates: Vec<f64>,
    groups: Vec<Group>,
    /// The memory of all groups' rows.
    row_bytes: usize,
}

#[derive(Clone, Default)]
struct Group {
    /// Sorted as far as `limit`, once it has had more. Then the last of those is the bar that a row must pass.
    rows: Vec<(Row, i64)>,
    has_bar: bool,
}

/// A number that is larger only for a value that comes later; NaN if there is none.
#[inline(always)]
fn estimate(value: &Value, key: SortKey) -> f64 {
    let number = match value {
        Value::Int(int) => *int as f64,
        Value::Double(double, _) => *double,
        _ => f64::NAN,
    };
    if key.descending { -number } else { number }
}

/// The memory of a row, with the room that its vector keeps beside it.
fn memory_of(row: &[u8]) -> usize {
    2 * size_of::<(Row, i64)>() + row.len()
}

impl Leaders {
    pub fn new(limit: usize) -> Self {
        Leaders { limit, estimates: Vec::new(), groups: Vec::new(), row_bytes: 0 }
    }

    pub fn memory(&self) -> usize {
        self.row_bytes + self.groups.capacity() * (size_of::<Group>() + size_of::<f64>())
    }

    pub fn shrink_to_fit(&mut self) {
        self.estimates.shrink_to_fit();
        self.groups.shrink_to_fit();
    }

    /// It either grows or is emptied.
    pub fn resize(&mut self, groups: usize) {
        if groups == 0 {
            self.row_bytes = 0;
        }
        self.estimates.resize(groups, f64::NAN);
        self.groups.resize_with(groups, Group::default);
    }

    /// Whether the first value in the order rules its row out.
    #[inline(always)]
    pub fn rules_out(&self, group: usize, first: &Value, key: SortKey) -> bool {
        estimate(first, key) > self.estimates[group]
    }

    /// Brings the rows of these groups into the cache, in loops whose waits overlap.
    pub fn prefetch(&self, groups: impl Iterator<Item = usize> + Clone) {
        groups.clone().for_each(|group| _ = std::hint::black_box(self.groups[group].has_bar));
        groups.for_each(|group| _ = std::hint::black_box(self.groups[group].rows.last().map(|it| it.1)));
    }

    /// `key` is the first in the order in which the row is packed.
    #[inline]
    pub fn offer(&mut self, group: usize, row: &[u8], copies: i64, key: SortKey) {
        let (Group { rows, has_bar }, limit) = (&mut self.groups[group], self.limit);
        if limit == 0 || (*has_bar && *row >= *rows[limit - 1].0) {
            return;
        }
        rows.push((Row::new(row), copies));
        self.row_bytes += memory_of(row);
        if rows.len() > limit + limit / 2 {
            rows.sort_unstable();
            self.row_bytes -= rows.drain(limit..).map(|(row, _)| memory_of(&row)).sum::<usize>();
            *has_bar = true;
            let first = row::unpack_directed(&mut &rows[limit - 1].0[..], key.descending);
            self.estimates[group] = estimate(&first, key);
        }
    }

    pub fn take(&mut self, group: usize) -> Vec<(Row, i64)> {
        std::mem::take(&mut self.groups[group].rows)
    }
}

//! Gathers the rows that the table gives out in a round. They wait until it has given them all, so that it is free for the next.

use std::sync::Arc;

use freshet_plan::{BATCH_ROWS, Batch, ColumnBuilder, Value, row};
use freshet_storage::Budget;

use super::super::backlog::Backlog;
use crate::parcel::PARCEL_BYTES;

pub struct Shown {
    key_columns: usize,
    columns: Vec<ColumnBuilder>,
    copies: Vec<i64>,
    key_bytes: usize,
    backlog: Backlog,
    budget: Arc<Budget>,
}

impl Shown {
    pub fn new(key_columns: usize, aggregates: usize, budget: &Arc<Budget>) -> Shown {
        let columns = (0..key_columns + aggregates).map(|_| ColumnBuilder::with_room(0)).collect();
        Shown {
            key_columns,
            columns,
            copies: Vec::new(),
            key_bytes: 0,
            backlog: Backlog::new(budget),
            budget: Arc::clone(budget),
        }
    }

    /// Adds the row of a packed key.
    #[inline(always)]
    pub fn push(&mut self, mut key: &[u8], aggregates: &[Value], copies: i64) {
        self.key_bytes += key.len();
        let (keys, others) = self.columns.split_at_mut(self.key_columns);
        for column in keys {
            match row::take_plain_int(&mut key) {
                Some(int) => column.push_int(int),
                None => column.push(row::unpack(&mut key)),
            }
        }
        others.iter_mut().zip(aggregates).for_each(|(column, value)| column.push_clone(value));
        self.copies.push(copies);
        // An old row stays with the new one that follows it.
        if self.copies.len() >= BATCH_ROWS + usize::from(copies < 0) || self.key_bytes > PARCEL_BYTES {
            self.end_batch(BATCH_ROWS + 1);
        }
    }

    /// The next batch gets room for so many rows.
    #[inline(never)]
    fn end_batch(&mut self, room: usize) {
        let finished =
            |column: &mut ColumnBuilder| std::mem::replace(column, ColumnBuilder::with_room(room)).finish();
        let (columns, copies) = (self.columns.iter_mut().map(finished).collect(), Vec::with_capacity(room));
        self.backlog.push(Batch { columns, copies: std::mem::replace(&mut self.copies, copies) });
        self.key_bytes = 0;
    }

    pub fn take(&mut self) -> Backlog {
        if !self.copies.is_empty() {
            self.end_batch(0);
        }
        std::mem::replace(&mut self.backlog, Backlog::new(&self.budget))
    }
}

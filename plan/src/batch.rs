//! Rows by column, as they pass between the steps of one worker.

use std::sync::Arc;

use crate::value::Value;

/// The rows a batch should have: enough to spread the cost of interpreting, few enough to stay in cache.
pub const BATCH_ROWS: usize = 1024;

/// One value per row, or one value for all rows. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Column {
    values: Arc<Values>,
    /// Zero for a constant, so that reading needs no branch.
    index_mask: usize,
}

#[derive(Debug)]
struct Values {
    all: Vec<Value>,
    /// Whether it is known that none owns anything.
    are_plain: bool,
}

impl Drop for Values {
    /// Spares a call for each value where, as usual, none owns anything.
    fn drop(&mut self) {
        if self.are_plain || self.all.iter().all(Value::owns_nothing) {
            self.all.drain(..).for_each(std::mem::forget);
        }
    }
}

impl Column {
    pub fn constant(value: Value) -> Self {
        Column { index_mask: 0, ..vec![value].into() }
    }

    #[inline]
    pub fn get(&self, row: usize) -> &Value {
        &self.values.all[row & self.index_mask]
    }

    /// The values of the first `rows` rows.
    #[inline(always)]
    pub fn values(&self, rows: usize) -> impl ExactSizeIterator<Item = &Value> {
        let (all, mask) = (&self.values.all[..], self.index_mask);
        (0..rows).map(move |row| &all[row & mask])
    }

    /// The column of the given rows.
    pub fn gather(&self, rows: &[usize]) -> Column {
        if self.index_mask == 0 {
            self.clone()
        } else {
            let all = &self.values.all[..];
            rows.iter().map(|&row| all[row].clone()).collect()
        }
    }
}

impl From<Vec<Value>> for Column {
    fn from(values: Vec<Value>) -> Self {
        Column { values: Arc::new(Values { all: values, are_plain: false }), index_mask: usize::MAX }
    }
}

impl FromIterator<Value> for Column {
    #[inline(always)]
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        let mut are_plain = true;
        // Unlike `inspect`, `map` lets the vector trust the length.
        #[allow(clippy::manual_inspect)]
        let all = Vec::from_iter(values.into_iter().map(|value| {
            are_plain &= value.owns_nothing();
            value
        }));
        Column { values: Arc::new(Values { all, are_plain }), index_mask: usize::MAX }
    }
}

/// Changes to a collection: rows, each with the number of copies gained (or, if negative, lost).
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub columns: Vec<Column>,
    pub copies: Vec<i64>,
}

impl Batch {
    /// One copy of each of `rows` rows.
    pub fn new(columns: Vec<Column>, rows: usize) -> Self {
        Batch { columns, copies: vec![1; rows] }
    }

    pub fn len(&self) -> usize {
        self.copies.len()
    }

    pub fn is_empty(&self) -> bool {
        self.copies.is_empty()
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = &Value> {
        self.columns.iter().map(move |column| column.get(row))
    }

    pub fn gather(&self, rows: &[usize]) -> Batch {
        Batch {
            columns: self.columns.iter().map(|column| column.gather(rows)).collect(),
            copies: rows.iter().map(|&row| self.copies[row]).collect(),
        }
    }
}

/// Makes batches a row at a time.
#[derive(Debug)]
pub struct BatchBuilder {
    columns: Vec<Vec<Value>>,
    copies: Vec<i64>,
}

impl BatchBuilder {
    pub fn new(width: usize) -> Self {
        BatchBuilder { columns: vec![Vec::new(); width], copies: Vec::new() }
    }

    /// Sets a column of the row being built. Each column is set once before [`BatchBuilder::end_row`].
    #[inline]
    pub fn set(&mut self, column: usize, value: Value) {
        self.columns[column].push(value);
    }

    #[inline]
    pub fn end_row(&mut self, copies: i64) {
        self.copies.push(copies);
    }

    #[inline]
    pub fn push(&mut self, row: impl IntoIterator<Item = Value>, copies: i64) {
        self.columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        self.end_row(copies);
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.copies.len() >= BATCH_ROWS
    }

    pub fn is_empty(&self) -> bool {
        self.copies.is_empty()
    }

    /// The rows so far. The builder starts afresh.
    pub fn take(&mut self) -> Batch {
        let room = if self.is_full() { BATCH_ROWS } else { 0 };
        let columns =
            self.columns.iter_mut().map(|column| std::mem::replace(column, Vec::with_capacity(room)).into());
        Batch {
            columns: columns.collect(),
            copies: std::mem::replace(&mut self.copies, Vec::with_capacity(room)),
        }
    }
}

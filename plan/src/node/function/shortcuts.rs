//! A shortcut gives a function's results for a whole batch of a common kind, in a loop that is far tighter than the general one.
//!
//! It must give what the body would. Where it cannot, the body gets the batch.

use std::sync::Arc;

use super::{Body, Function};
use crate::batch::Column;
use crate::fault::{Fault, Outcome};
use crate::value::Value;

struct WithShortcut<F> {
    general: Arc<dyn Body>,
    shortcut: F,
}

impl<F: Fn(&[Column], usize) -> Option<Column> + Send + Sync> Body for WithShortcut<F> {
    fn call(&self, arguments: &[&Value]) -> Outcome {
        self.general.call(arguments)
    }

    fn call_batch(
        &self,
        arguments: &[Column],
        rows: usize,
        on_fault: &mut dyn FnMut(usize, Fault),
    ) -> Column {
        let quick = if rows > 0 { (self.shortcut)(arguments, rows) } else { None };
        quick.unwrap_or_else(|| self.general.call_batch(arguments, rows, on_fault))
    }
}

fn are_ints(column: &Column, rows: usize) -> bool {
    column.stored(rows).iter().all(|value| matches!(value, Value::Int(_)))
}

impl Function {
    fn with_shortcut(
        self,
        shortcut: impl Fn(&[Column], usize) -> Option<Column> + Send + Sync + 'static,
    ) -> Self {
        self.with_body(Arc::new(WithShortcut { general: Arc::clone(&self.0.body), shortcut }))
    }

    /// Declares its result for two ints. The kernel gives nothing where the body has more to say, such as a fault.
    pub fn on_ints<R: Default + Into<Value>>(
        self,
        kernel: impl Fn(i64, i64) -> Option<R> + Send + Sync + 'static,
    ) -> Self {
        self.with_shortcut(move |arguments, rows| {
            let [a, b] = arguments else { return None };
            let mut is_whole = matches!((a.get(0), b.get(0)), (Value::Int(_), Value::Int(_)));
            let results = is_whole.then(|| {
                Vec::from_iter(a.values(rows).zip(b.values(rows)).map(|pair| {
                    let result =
                        if let (Value::Int(a), Value::Int(b)) = pair { kernel(*a, *b) } else { None };
                    is_whole &= result.is_some();
                    result.unwrap_or_default().into()
                }))
            });
            results.filter(|_| is_whole).map(Column::from)
        })
    }

    /// Declares that it gives its one argument if that is an int.
    pub fn keeping_ints(self) -> Self {
        self.with_shortcut(|arguments, rows| are_ints(&arguments[0], rows).then(|| arguments[0].clone()))
    }

    /// Declares that it gives this result if its one argument is an int.
    pub fn giving_for_ints(self, result: Value) -> Self {
        self.with_shortcut(move |arguments, rows| {
            are_ints(&arguments[0], rows).then(|| Column::constant(result.clone()))
        })
    }
}

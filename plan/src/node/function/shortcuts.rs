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

/// The kernel's result for each row of two columns of ints, if it has them all.
#[inline(always)]
fn each_pair<R: Default>(
    arguments: &[Column],
    rows: usize,
    kernel: impl Fn(i64, i64) -> Option<R>,
) -> Option<Vec<R>> {
    let [a, b] = arguments else { return None };
    let (b, a, mut is_whole) = (b.to_ints(rows)?, a.to_ints(rows)?, true);
    let results = Vec::from_iter(a.iter().zip(b.iter()).map(|(a, b)| {
        kernel(*a, *b).unwrap_or_else(|| {
            is_whole = false;
            R::default()
        })
    }));
    is_whole.then_some(results)
}

impl Function {
    /// The shortcut gets the arguments and the number of rows, which is not zero.
    pub fn with_shortcut(
        self,
        shortcut: impl Fn(&[Column], usize) -> Option<Column> + Send + Sync + 'static,
    ) -> Self {
        self.with_body(Arc::new(WithShortcut { general: Arc::clone(&self.0.body), shortcut }))
    }

    /// Declares its result for two ints. The kernel gives nothing where the body has more to say, such as a fault.
    pub fn on_ints(self, kernel: impl Fn(i64, i64) -> Option<i64> + Send + Sync + 'static) -> Self {
        self.with_shortcut(move |arguments, rows| each_pair(arguments, rows, &kernel).map(Column::of_ints))
    }

    /// Declares for which two ints it holds.
    pub fn testing_ints(self, test: impl Fn(i64, i64) -> bool + Send + Sync + 'static) -> Self {
        self.with_shortcut(move |arguments, rows| {
            let truths = each_pair(arguments, rows, |a, b| Some(test(a, b)))?;
            Some(match truths.iter().all(|truth| *truth) {
                true => Column::constant(true.into()),
                false => truths.into_iter().map(Value::Bool).collect(),
            })
        })
    }

    /// Declares that it gives its one argument if that is an int.
    pub fn keeping_ints(self) -> Self {
        self.with_shortcut(|arguments, rows| arguments[0].has_only_ints(rows).then(|| arguments[0].clone()))
    }

    /// Declares that it gives this result if its one argument is an int.
    pub fn giving_for_ints(self, result: Value) -> Self {
        self.with_shortcut(move |arguments, rows| {
            arguments[0].has_only_ints(rows).then(|| Column::constant(result.clone()))
        })
    }
}

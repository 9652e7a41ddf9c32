//! Records that come from a program's memory, and results that go there.

mod collector;
mod input;
mod live;
mod sink;

use std::sync::{Arc, Mutex};

pub(super) use collector::Collector;
use freshet_plan::{Value, lock};
pub(super) use input::Input;
pub use live::{Change, Live};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub(super) use sink::{ChangeSink, Row, RowSink, changes_of};

use super::convert::{from_value, to_value};
use super::{Error, Job};

impl Job {
    /// Gives scripts these records, in this order, at the location `memory:NAME`. Pig's LOAD takes the fields of each
    /// by position.
    pub fn input<T: Serialize>(
        &mut self,
        name: impl Into<String>,
        records: impl IntoIterator<Item = T>,
    ) -> Result<&mut Self, Error> {
        let (name, input) = (name.into(), Input::default());
        for record in records {
            input.insert(record_of(&name, &record)?);
        }
        self.settings.inputs.insert(name, input);
        Ok(self)
    }

    /// Runs the job, and gives the records that a variable holds at the end of its script, in the order in which they
    /// would be written. A Pig tuple is an object of its fields, or an array if it has no schema.
    pub fn collect<T: DeserializeOwned>(&self, variable: &str) -> Result<Vec<T>, Error> {
        let [records] = self.collect_all([variable])?;
        Ok(records)
    }

    /// As [`Job::collect`], for several variables in one run.
    pub fn collect_all<T: DeserializeOwned, const N: usize>(
        &self,
        variables: [&str; N],
    ) -> Result<[Vec<T>; N], Error> {
        let all = Arc::new(Mutex::new(vec![Vec::new(); N]));
        let mut job = Job { collector: Collector::Records(Arc::clone(&all)), ..self.clone() };
        job.settings.collected = variables.map(str::to_owned).to_vec();
        job.run()?;
        let mut results = std::array::from_fn(|_| Vec::new());
        for ((name, rows), result) in variables.iter().zip(lock(&all).drain(..)).zip(&mut results) {
            *result = rows.iter().map(|row| typed(name, &row[0])).collect::<Result<_, _>>()?;
        }
        Ok(results)
    }
}

fn record_of(input: &str, record: &impl Serialize) -> Result<Value, Error> {
    to_value(record).map_err(|cause| Error::usage(format!("a record for `{input}` cannot be used: {cause}")))
}

fn typed<T: DeserializeOwned>(variable: &str, record: &Value) -> Result<T, Error> {
    from_value(record).map_err(|cause| {
        let (record, wanted) = (record.excerpt(), std::any::type_name::<T>());
        Error::run(format!("the record {record} of `{variable}` is no {wanted}: {cause}"))
    })
}

//! A job hands the records of some variables back to the program that runs it.

use std::sync::{Arc, Mutex};

use freshet_plan::lock;
use freshet_plan::sink::Sink;

use super::sink::{ChangeSink, Row, RowSink};

/// Where the records of the variables that a program asks for go.
#[derive(Clone)]
pub enum Collector {
    /// For each variable.
    Records(Arc<Mutex<Vec<Vec<Row>>>>),
    Changes,
}

impl Collector {
    pub fn sink(&self, place: usize, name: &str) -> Arc<dyn Sink> {
        match self.clone() {
            Collector::Changes => ChangeSink::new(place, |mut row| row.pop().unwrap_or_default()),
            Collector::Records(all) => RowSink::new(format!("the records of `{name}`"), move |rows| {
                lock(&all)[place] = rows;
                Ok(())
            }),
        }
    }
}

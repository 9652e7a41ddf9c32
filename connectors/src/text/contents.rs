//! Makes a text file the contents of an object, as the engine asks for them.

use std::sync::Arc;

use freshet_plan::RunError;
use freshet_plan::source::{Cut, Place, Receiver, Reject};

use super::file::TextFile;
use super::{chunk, places};
use crate::format::{Chunks, Contents};

impl Contents for TextFile {
    fn cut(self: Arc<Self>, cut: Cut, threads: usize) -> Chunks {
        Ok(chunk::cut(&self, cut, threads)?.into_iter().map(|it| Box::new(it) as _).collect())
    }

    fn find(self: Arc<Self>, _: Cut, wanted: &[(usize, Vec<u64>)]) -> Chunks {
        Ok(wanted.iter().map(|(number, address)| chunk::at_address(&self, *number, address)).collect())
    }

    fn glance(self: Arc<Self>, receiver: &mut dyn Receiver) {
        _ = self.read_all(receiver, |_, _| {});
    }

    fn rejects(&self) -> Result<Vec<Reject>, RunError> {
        self.list_rejects()
    }

    fn places(&self, rows: &[usize]) -> Option<Vec<Place>> {
        places::places(self, rows)
    }
}

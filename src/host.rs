//! The files and the clock of this machine, as plans see them.

use std::path::Path;
use std::sync::Arc;

use freshet_plan::Host;
use freshet_plan::format::{ReadFormat, WriteFormat};
use freshet_plan::sink::Sink;
use freshet_plan::source::Source;

pub struct LocalHost {
    pub now: i64,
    pub seed: u64,
}

impl Host for LocalHost {
    fn source(&self, location: &str, format: ReadFormat) -> Result<Arc<dyn Source>, String> {
        freshet_connectors::source(location, format)
    }

    fn sink(&self, location: Option<&str>, format: WriteFormat) -> Result<Arc<dyn Sink>, String> {
        freshet_connectors::sink(location, format)
    }

    fn read_text(&self, path: &Path) -> Result<String, String> {
        std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))
    }

    fn now(&self) -> i64 {
        self.now
    }

    fn seed(&self) -> u64 {
        self.seed
    }
}

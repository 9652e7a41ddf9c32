//! Compiles scripts for the fuzz targets of both grammars, against a host that touches nothing outside the process.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use freshet_connectors::Connectors;
use freshet_lang::Session;
use freshet_optimizer::Preparation;
use freshet_plan::format::{FormatInfo, FormatSpec};
use freshet_plan::sink::{Draft, Encoder, Sink};
use freshet_plan::source::{Chunk, Cut, InputFile, Source};
use freshet_plan::stream::Endpoint;
use freshet_plan::user_code::Dialect;
use freshet_plan::{
    ColumnPath, Fingerprint, Function, Host, Registry, RunError, Script, ScriptFault, Value, stream,
};

/// The engine compiles on a stack of this size too.
const STACK_BYTES: usize = 256 << 20;

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry::default();
    let mut pig = freshet_ops_core::pig_package();
    pig.add_function(freshet_connectors::csv_line());
    registry.add(pig);
    registry.add(freshet_ops_core::core_package(&Nowhere.formats()));
    registry.add(freshet_ops_stream::package());
    registry
});

/// Parses, plans and optimises the script, or words its fault. The plan is never run.
pub fn compile(dialect: Dialect, text: &str) {
    let script = Arc::new(Script { name: "script".to_owned(), text: text.to_owned() });
    let work = move || plan(dialect, &script).map_err(|fault| fault.to_string());
    let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).unwrap().join().unwrap();
}

fn plan(dialect: Dialect, script: &Arc<Script>) -> Result<(), ScriptFault> {
    let mut session = Session::new(&[], &REGISTRY, &Nowhere)?;
    session.add(dialect, script)?;
    let mut outputs = session.take_plan().outputs;
    stream::expand(&mut outputs)?;
    freshet_optimizer::prepare(&mut outputs, Preparation { optimize: true, incremental: false });
    Ok(())
}

/// It has no files. By default a host runs no commands and no user code either.
struct Nowhere;

impl Host for Nowhere {
    fn source(&self, location: &str, format: FormatSpec) -> Result<Arc<dyn Source>, String> {
        let source = Connectors::default().source(location, format)?;
        Ok(Arc::new(Place { name: source.fingerprint().to_string(), width: source.width() }))
    }

    fn sink(&self, location: Option<&str>, _: FormatSpec) -> Result<Arc<dyn Sink>, String> {
        Ok(Arc::new(Place { name: format!("{location:?}"), width: 0 }))
    }

    fn formats(&self) -> Vec<FormatInfo> {
        Connectors::default().formats()
    }

    // A socket is opened only by a run.
    fn socket_source(
        &self,
        endpoint: Endpoint,
        format: FormatSpec,
        decoder: Option<Function>,
    ) -> Result<Arc<dyn Source>, String> {
        Connectors::default().socket_source(endpoint, format, decoder)
    }

    fn socket_sink(&self, endpoint: Endpoint, format: FormatSpec) -> Result<Arc<dyn Sink>, String> {
        Connectors::default().socket_sink(endpoint, format)
    }

    fn read_text(&self, _: &Path) -> Result<String, String> {
        Err("there are no files".to_owned())
    }

    fn now(&self) -> i64 {
        0
    }

    fn seed(&self) -> u64 {
        0
    }

    fn max_rounds(&self) -> u64 {
        100
    }

    fn max_pairs(&self) -> u64 {
        1000
    }
}

/// A source or a sink that is only ever described.
struct Place {
    name: String,
    width: usize,
}

impl Source for Place {
    fn describe(&self) -> String {
        self.name.clone()
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.name)
    }

    fn width(&self) -> usize {
        self.width
    }

    fn select(&self, _: &[ColumnPath]) -> Option<Arc<dyn Source>> {
        None
    }

    fn files(&self) -> Result<Vec<InputFile>, RunError> {
        Ok(Vec::new())
    }

    fn cut(&self, _: &InputFile, _: Cut) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        Ok(Vec::new())
    }
}

impl Sink for Place {
    fn describe(&self) -> String {
        self.name.clone()
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.name)
    }

    fn path(&self) -> Option<&Path> {
        None
    }

    fn encoder(&self) -> Box<dyn Encoder> {
        unreachable!("compiling writes nothing")
    }

    fn record(&self, _: Vec<Value>) -> Value {
        unreachable!("compiling writes nothing")
    }

    fn create(&self) -> Result<Box<dyn Draft>, RunError> {
        unreachable!("compiling writes nothing")
    }
}

//! Sources and sinks on TCP and ZeroMQ sockets, and on the standard streams.

mod lines;
mod publisher;
mod stdin;
mod subscriber;
mod tcp;
mod tcp_writer;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use freshet_plan::format::{ReadFormat, WriteFormat};
use freshet_plan::sink::{Draft, Encoder, Sink};
use freshet_plan::source::{Chunk, Cut, InputFile, Source};
use freshet_plan::stream::{Endpoint, Feed, Inbox, Stop, Transport};
use freshet_plan::{ColumnPath, Fingerprint, Function, Host, RunError, Value};

use self::lines::Lines;
pub use self::stdin::StandardInput;

/// A TCP peer or a subscriber is awaited this long, so that it may start after the script.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
enum Address {
    /// Standard input or output.
    Standard,
    /// `host:port`.
    Tcp(String),
    /// With its scheme.
    Zmq(String),
}

impl Address {
    fn of(Endpoint { address, transport }: Endpoint) -> Result<Address, String> {
        let place = address.strip_prefix("tcp://").unwrap_or(address);
        let has_port = place.rsplit_once(':').is_some_and(|(host, port)| {
            !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok_and(|port| port > 0)
        });
        match transport {
            Transport::Tcp if address == "-" => Ok(Address::Standard),
            Transport::Tcp if has_port => Ok(Address::Tcp(place.to_owned())),
            Transport::Tcp => {
                Err(format!("`{address}` is no TCP address: write `host:port` or `tcp://host:port`"))
            }
            Transport::Zmq if has_port => Ok(Address::Zmq(format!("tcp://{place}"))),
            Transport::Zmq if address.strip_prefix("ipc://").is_some_and(|path| !path.is_empty()) => {
                Ok(Address::Zmq(address.to_owned()))
            }
            Transport::Zmq => {
                Err(format!("`{address}` is no ZeroMQ address: write `tcp://host:port` or `ipc://path`"))
            }
        }
    }

    fn describe(&self) -> String {
        match self {
            Address::Standard => stdin::NAME.to_owned(),
            Address::Tcp(address) => format!("socket '{address}'"),
            Address::Zmq(address) => format!("ZeroMQ socket '{address}'"),
        }
    }
}

/// An error of the system without its number, after what was being done.
fn failure(doing: &str, address: &str, error: &dyn std::fmt::Display) -> RunError {
    let reason = error.to_string();
    RunError::new(format!(
        "cannot {doing} {address}: {}",
        reason.split(" (os error").next().unwrap_or_default()
    ))
}

/// Makes a runtime for one socket, which runs on the thread that waits for it.
fn runtime(address: &str) -> Result<tokio::runtime::Runtime, RunError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| failure("open", address, &error))
}

pub fn source(
    host: &dyn Host,
    endpoint: Endpoint,
    format: ReadFormat,
    decoder: Option<Function>,
) -> Result<Arc<dyn Source>, String> {
    let mut lines =
        Lines::new(format, host.max_record()).ok_or("this format cannot be read from a socket")?;
    lines.decoder = decoder;
    Ok(Arc::new(SocketSource { address: Address::of(endpoint)?, lines }))
}

pub fn sink(host: &dyn Host, endpoint: Endpoint, format: WriteFormat) -> Result<Arc<dyn Sink>, String> {
    let printer = host.sink(None, format)?;
    Ok(match Address::of(endpoint)? {
        Address::Standard => printer,
        address => Arc::new(SocketSink { address, printer }),
    })
}

struct SocketSource {
    address: Address,
    lines: Lines,
}

impl Source for SocketSource {
    fn describe(&self) -> String {
        self.address.describe()
    }

    fn fingerprint(&self) -> Fingerprint {
        let own = Fingerprint::of(format!("socket{:?}", (&self.address, &self.lines.format)));
        self.lines.decoder.iter().map(Function::fingerprint).fold(own, Fingerprint::then)
    }

    fn width(&self) -> usize {
        self.lines.width()
    }

    /// Two selections would be two connections.
    fn select(&self, _: &[ColumnPath]) -> Option<Arc<dyn Source>> {
        None
    }

    fn files(&self) -> Result<Vec<InputFile>, RunError> {
        Ok(Vec::new())
    }

    fn cut(&self, _: &InputFile, _: Cut) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        Ok(Vec::new())
    }

    fn feed(&self) -> Option<&dyn Feed> {
        Some(self)
    }
}

impl Feed for SocketSource {
    fn is_live(&self) -> bool {
        true
    }

    fn read(&self, inbox: &mut dyn Inbox, stop: &Stop) -> Result<(), RunError> {
        let reader = self.lines.reader(self.describe());
        match &self.address {
            Address::Standard => reader.read(stdin::claim()?, inbox, stop),
            Address::Tcp(address) => match tcp::connect_to_read(address, stop)? {
                Some(stream) => reader.read(stream, inbox, stop),
                None => Ok(()),
            },
            Address::Zmq(address) => subscriber::subscribe(address, reader, inbox, stop),
        }
    }
}

struct SocketSink {
    address: Address,
    /// Writes rows as this does, but to standard output.
    printer: Arc<dyn Sink>,
}

impl Sink for SocketSink {
    fn describe(&self) -> String {
        self.address.describe()
    }

    fn fingerprint(&self) -> Fingerprint {
        self.printer.fingerprint().then_bytes(self.describe())
    }

    fn path(&self) -> Option<&Path> {
        None
    }

    fn encoder(&self) -> Box<dyn Encoder> {
        self.printer.encoder()
    }

    fn record(&self, row: Vec<Value>) -> Value {
        self.printer.record(row)
    }

    fn create(&self) -> Result<Box<dyn Draft>, RunError> {
        Ok(match &self.address {
            Address::Standard => self.printer.create()?,
            Address::Tcp(address) => Box::new(tcp_writer::Writer::new(address)?),
            Address::Zmq(address) => Box::new(publisher::Publisher::bind(address)?),
        })
    }
}

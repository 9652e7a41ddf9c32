//! The Jupyter kernel: its sockets, and the order in which requests are served.

mod answers;
mod install;
mod wire;

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use answers::Kernel;
pub use install::install;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use wire::{Request, Wire};
use zmtp::{Frames, Hub, SocketType};

use super::Failure;
use super::session::{Canceller, Session};

/// Time enough for a message that has been sent to reach the other end.
const MOMENT: Duration = Duration::from_millis(50);

#[derive(Deserialize)]
struct Connection {
    transport: String,
    ip: String,
    key: String,
    signature_scheme: String,
    shell_port: u16,
    control_port: u16,
    stdin_port: u16,
    iopub_port: u16,
    hb_port: u16,
}

impl Connection {
    async fn bind(&self, port: u16, kind: SocketType) -> Result<Hub, Failure> {
        let separator = if self.transport == "ipc" { '-' } else { ':' };
        let address = format!("{}://{}{separator}{port}", self.transport, self.ip);
        Hub::bind(&address, kind)
            .await
            .map_err(|error| Failure::run(format!("cannot listen on {address}: {error}")))
    }
}

struct Broadcast {
    /// The id of the display that it updates.
    updates: Option<String>,
    message: Frames,
}

/// Sends to every front end.
#[derive(Clone)]
struct Publisher {
    wire: Arc<Wire>,
    queue: mpsc::UnboundedSender<Broadcast>,
}

impl Publisher {
    fn publish(&self, request: &Request, kind: &str, content: Value) {
        let updates = (kind == "update_display_data").then(|| content["transient"].to_string());
        let _ = self.queue.send(Broadcast { updates, message: self.wire.broadcast(request, kind, &content) });
    }

    fn status(&self, request: &Request, state: &str) {
        self.publish(request, "status", json!({"execution_state": state}));
    }

    async fn next_request(&self, socket: &mut Hub) -> Request {
        loop {
            // A front end that cannot sign must not end the kernel.
            if let Some(request) = self.wire.decode(&socket.receive().await) {
                return request;
            }
        }
    }

    async fn finish(&self, socket: &mut Hub, request: &Request, reply: Option<Value>) {
        if let Some(reply) = reply {
            socket.reply(self.wire.reply(request, &reply));
            let _ = tokio::time::timeout(MOMENT, socket.serve_until(Hub::is_sent)).await;
        }
        self.status(request, "idle");
    }
}

pub fn run(session: Session, connection_file: &Path) -> Result<(), Failure> {
    let unreadable =
        |cause: String| Failure::usage(format!("cannot read {}: {cause}", connection_file.display()));
    let text = std::fs::read(connection_file).map_err(|error| unreadable(error.to_string()))?;
    let connection: Connection =
        serde_json::from_slice(&text).map_err(|error| unreadable(error.to_string()))?;
    if connection.signature_scheme != "hmac-sha256" && !connection.key.is_empty() {
        return Err(unreadable("the signature scheme must be hmac-sha256".to_owned()));
    }
    let (canceller, scratch) = (session.canceller.clone(), session.scratch.path().to_owned());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Failure::run(format!("cannot start the kernel: {error}")))?;
    let outcome = runtime.block_on(serve(session, &connection));
    canceller.cancel();
    runtime.shutdown_timeout(Duration::from_secs(1));
    let _ = std::fs::remove_dir_all(scratch);
    outcome
}

async fn serve(session: Session, connection: &Connection) -> Result<(), Failure> {
    let shell = connection.bind(connection.shell_port, SocketType::Router).await?;
    let control = connection.bind(connection.control_port, SocketType::Router).await?;
    let mut stdin = connection.bind(connection.stdin_port, SocketType::Router).await?;
    let iopub = connection.bind(connection.iopub_port, SocketType::Pub).await?;
    let mut heart = connection.bind(connection.hb_port, SocketType::Rep).await?;
    tokio::spawn(async move { stdin.serve().await });
    let (queue, broadcasts) = mpsc::unbounded_channel();
    tokio::spawn(serve_iopub(iopub, broadcasts));
    tokio::spawn(async move {
        loop {
            let beat = heart.receive().await;
            heart.reply(beat);
        }
    });
    let publisher = Publisher { wire: Arc::new(Wire::new(&connection.key)), queue };
    let (canceller, (signal, mut signals)) = (session.canceller.clone(), mpsc::unbounded_channel());
    let running = canceller.clone();
    ctrlc::set_handler(move || _ = running.cancel() || signal.send(()).is_ok())
        .map_err(|error| Failure::run(format!("cannot catch interrupts: {error}")))?;
    tokio::select! {
        () = serve_shell(shell, Kernel::new(session, publisher.clone()), &publisher) => {}
        () = serve_control(control, &canceller, &publisher) => {}
        () = orphaned() => {}
        _ = signals.recv() => {}
    }
    tokio::time::sleep(MOMENT).await;
    Ok(())
}

/// Windows can close faster than a browser can draw them, so an update that is already outdated is left out.
async fn serve_iopub(mut socket: Hub, mut queue: mpsc::UnboundedReceiver<Broadcast>) {
    let mut waiting = Vec::new();
    while serving(&mut socket, queue.recv_many(&mut waiting, usize::MAX)).await > 0 {
        let latest: HashMap<_, _> = waiting.iter().map(|it| it.updates.clone()).zip(0..).collect();
        for (Broadcast { updates, message }, place) in waiting.drain(..).zip(0..) {
            if updates.is_none() || latest[&updates] == place {
                socket.publish(message);
            }
        }
        if latest.keys().any(Option::is_some) {
            serving(&mut socket, tokio::time::sleep(MOMENT)).await;
        }
    }
}

/// Awaits the work, while the socket goes on sending, accepting peers and answering their heartbeats.
async fn serving<T>(socket: &mut Hub, work: impl Future<Output = T>) -> T {
    tokio::select! {
        never = socket.serve() => match never {},
        result = work => result,
    }
}

/// Jupyter sets the variable for kernels that are to end with it.
async fn orphaned() {
    let (is_tied, parent) =
        (std::env::var_os("JPY_PARENT_PID").is_some(), std::os::unix::process::parent_id());
    while !is_tied || std::os::unix::process::parent_id() == parent {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn serve_control(mut socket: Hub, canceller: &Canceller, publisher: &Publisher) {
    loop {
        let request = publisher.next_request(&mut socket).await;
        publisher.status(&request, "busy");
        if request.kind() == "interrupt_request" {
            canceller.cancel();
        }
        publisher.finish(&mut socket, &request, answers::without_session(&request)).await;
        if request.kind() == "shutdown_request" {
            return tokio::time::sleep(MOMENT).await;
        }
    }
}

async fn serve_shell(mut socket: Hub, mut kernel: Kernel, publisher: &Publisher) {
    // What was already waiting when a cell failed.
    let mut overtaken = VecDeque::new();
    loop {
        let (request, is_overtaken) = match overtaken.pop_front() {
            Some(request) => (request, true),
            None => (publisher.next_request(&mut socket).await, false),
        };
        publisher.status(&request, "busy");
        let asked = request.clone();
        let answer = move || {
            let reply = kernel.answer(&asked, is_overtaken);
            (kernel, reply)
        };
        let Ok((returned, reply)) = serving(&mut socket, tokio::task::spawn_blocking(answer)).await else {
            return;
        };
        kernel = returned;
        if reply.as_ref().is_some_and(|it| it["status"] == "error")
            && request.content["stop_on_error"] != false
        {
            while let Ok(waiting) = tokio::time::timeout(MOMENT, publisher.next_request(&mut socket)).await {
                overtaken.push_back(waiting);
            }
        }
        publisher.finish(&mut socket, &request, reply).await;
        if request.kind() == "shutdown_request" {
            return tokio::time::sleep(MOMENT).await;
        }
    }
}

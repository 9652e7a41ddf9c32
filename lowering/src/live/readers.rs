//! The threads that read sockets, and the queue from them.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use freshet_plan::primitive::Primitive;
use freshet_plan::source::Receiver;
use freshet_plan::stream::Stop;
use freshet_plan::{Batch, Fault, Faults, Node, RunError, Span, lock};

use super::network::Current;
use crate::failure::guarded;
use crate::parallel::deep_thread;

/// How many batches wait in the queue, and how many are taken at once.
const QUEUED: usize = 32;

enum Message {
    Rows(usize, Batch),
    Warning(usize, Fault),
    End(usize, Result<(), RunError>),
    Stop,
}

#[derive(Default)]
struct Brake(Mutex<bool>, Condvar);

impl Brake {
    fn set(&self, is_on: bool) {
        if std::mem::replace(&mut *lock(&self.0), is_on) && !is_on {
            self.1.notify_all();
        }
    }
}

struct Socket {
    span: Span,
    brake: Arc<Brake>,
    has_ended: bool,
}

/// Dropping this ends the threads.
pub struct Readers {
    messages: mpsc::Receiver<Message>,
    sockets: Vec<Socket>,
    stop: Stop,
    hang_up: Stop,
    pub has_read: bool,
    /// The first. It ends all sockets.
    pub failure: Option<RunError>,
}

impl Readers {
    pub fn start(sockets: &[Node], stop: &Stop) -> Result<Readers, RunError> {
        let (sender, messages) = mpsc::sync_channel(QUEUED);
        let (stop, hang_up) = (stop.clone(), Stop::default());
        let mut readers =
            Readers { messages, sockets: Vec::new(), stop, hang_up, has_read: false, failure: None };
        for (number, node) in sockets.iter().enumerate() {
            let Primitive::Source(source, span) = node.primitive().clone() else {
                unreachable!("it is a source")
            };
            let (brake, hang_up) = (Arc::<Brake>::default(), readers.hang_up.clone());
            let mut post = Post { number, sender: sender.clone(), brake: Arc::clone(&brake) };
            let read = move || {
                let outcome = guarded(|| source.feed().map_or(Ok(()), |feed| feed.read(&mut post, &hang_up)));
                let _ = post.sender.send(Message::End(number, outcome));
            };
            let thread = deep_thread().name("reader".to_owned()).spawn(read);
            thread.map_err(|error| RunError::new(format!("cannot start a thread: {error}")))?;
            readers.sockets.push(Socket { span, brake, has_ended: false });
        }
        // A full queue needs no waking.
        readers.stop.then(move || _ = sender.try_send(Message::Stop));
        Ok(readers)
    }

    /// What each socket has brought, once any has brought something or the time is up.
    pub fn take(&mut self, wait: Option<Duration>, faults: &mut Faults) -> Vec<Current> {
        let first = match wait {
            _ if self.stop.is_triggered() => None,
            Some(time) => self.messages.recv_timeout(time).ok(),
            None => self.messages.recv().ok(),
        };
        let is_stopped = self.stop.is_triggered();
        let mut currents = vec![Current::default(); self.sockets.len()];
        for message in first.into_iter().chain(self.messages.try_iter().take(QUEUED)) {
            match message {
                Message::Rows(number, batch) => {
                    self.has_read = true;
                    currents[number].rows.push(batch);
                }
                Message::Warning(number, fault) => faults.raise(&self.sockets[number].span, fault, 1),
                Message::End(number, outcome) => {
                    self.sockets[number].has_ended = true;
                    let failure = outcome.err().map(|error| error.at(&self.sockets[number].span));
                    self.failure = self.failure.take().or(failure);
                }
                Message::Stop => {}
            }
        }
        for (socket, current) in self.sockets.iter_mut().zip(&mut currents) {
            socket.has_ended |= is_stopped || self.failure.is_some();
            current.has_ended = socket.has_ended;
        }
        currents
    }

    pub fn have_ended(&self) -> bool {
        self.sockets.iter().all(|socket| socket.has_ended)
    }

    /// Pauses these sockets, and lets the others go on.
    pub fn hold_back(&self, numbers: &BTreeSet<usize>) {
        self.sockets
            .iter()
            .enumerate()
            .for_each(|(number, socket)| socket.brake.set(numbers.contains(&number)));
    }
}

impl Drop for Readers {
    fn drop(&mut self) {
        self.hang_up.trigger();
        self.hold_back(&BTreeSet::new());
    }
}

struct Post {
    number: usize,
    sender: SyncSender<Message>,
    brake: Arc<Brake>,
}

impl Receiver for Post {
    fn rows(&mut self, batch: Batch) -> Result<(), RunError> {
        let Brake(is_on, released) = &*self.brake;
        drop(released.wait_while(lock(is_on), |is_on| *is_on).unwrap_or_else(PoisonError::into_inner));
        self.sender.send(Message::Rows(self.number, batch)).map_err(|_| RunError::new("the run is over"))
    }

    fn warn(&mut self, fault: Fault) {
        let _ = self.sender.send(Message::Warning(self.number, fault));
    }
}

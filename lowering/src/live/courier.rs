//! Writes to a pipe or a socket on a thread of its own, so that a run which is asked to stop need not wait for ever
//! on a consumer that has stopped reading.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use freshet_plan::RunError;
use freshet_plan::sink::{Draft, Reception};
use freshet_plan::stream::Stop;

use crate::parallel::deep_thread;
use freshet_storage::guarded;

/// After the stop, a consumer has so many seconds for each piece.
const PATIENCE: usize = 10;

type Outcome = Result<Reception, RunError>;

/// It gets the draft, which is gone once it has been committed.
type Errand = Box<dyn FnOnce(&mut Option<Box<dyn Draft>>) -> Outcome + Send>;

/// Each call waits for the thread, so outputs that share a pipe keep their order.
pub struct Courier {
    /// It is gone once the consumer has been given up.
    errands: Option<mpsc::Sender<Errand>>,
    outcomes: mpsc::Receiver<Outcome>,
    stop: Stop,
}

impl Courier {
    /// Takes the draft over.
    pub fn start(draft: Box<dyn Draft>, stop: &Stop) -> Result<Courier, RunError> {
        let ((errands, waiting), (report, outcomes)) = (mpsc::channel::<Errand>(), mpsc::channel());
        let mut draft = Some(draft);
        let serve = move || waiting.iter().for_each(|errand| _ = report.send(guarded(|| errand(&mut draft))));
        let thread = deep_thread(1).name("courier".to_owned()).spawn(serve);
        thread.map_err(|error| RunError::new(format!("cannot start a thread: {error}")))?;
        Ok(Courier { errands: Some(errands), outcomes, stop: stop.clone() })
    }

    fn run(&mut self, errand: Errand) -> Outcome {
        let is_sent = self.errands.as_ref().is_some_and(|errands| errands.send(errand).is_ok());
        let mut seconds = 0;
        while is_sent && seconds < PATIENCE {
            match self.outcomes.recv_timeout(Duration::from_secs(1)) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Timeout) => seconds += usize::from(self.stop.is_triggered()),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        self.errands = None;
        Err(RunError::new(format!(
            "the consumer has not got all rows: the run was asked to stop, and has waited {PATIENCE} s for it"
        )))
    }

    fn attempt(
        &mut self,
        work: impl FnOnce(&mut Option<Box<dyn Draft>>) -> Result<(), RunError> + Send + 'static,
    ) -> Result<(), RunError> {
        self.run(Box::new(|draft| work(draft).map(|()| Reception::Open))).map(drop)
    }
}

impl Draft for Courier {
    fn write(&mut self, bytes: &[u8]) -> Result<(), RunError> {
        let bytes = bytes.to_vec();
        self.attempt(move |draft| draft.iter_mut().try_for_each(|draft| draft.write(&bytes)))
    }

    fn publish(&mut self) -> Outcome {
        self.run(Box::new(|draft| draft.as_mut().map_or(Ok(Reception::Closed), |draft| draft.publish())))
    }

    fn finish(&mut self) -> Result<(), RunError> {
        self.attempt(|draft| draft.iter_mut().try_for_each(|draft| draft.finish()))
    }

    fn commit(mut self: Box<Self>) -> Result<(), RunError> {
        self.attempt(|draft| draft.take().map_or(Ok(()), Draft::commit))
    }
}

impl Drop for Courier {
    /// Waits until the draft has let go of its socket.
    fn drop(&mut self) {
        let _ = self.attempt(|draft| draft.take().map_or(Ok(()), |_| Ok(())));
    }
}

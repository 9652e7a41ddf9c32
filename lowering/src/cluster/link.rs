//! The control link: messages as JSON, each with bytes attached, and empty messages as heartbeats.

use std::io::{self, BufReader, Read, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use freshet_plan::lock;
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Clone)]
pub struct Sender(Arc<Mutex<dyn Write + Send>>);

impl Sender {
    pub fn new(stream: impl Write + Send + 'static) -> Self {
        Sender(Arc::new(Mutex::new(stream)))
    }

    pub fn send(&self, message: &impl Serialize, attachment: &[u8]) -> io::Result<()> {
        self.send_parts(&serde_json::to_vec(message)?, attachment)
    }

    fn send_parts(&self, message: &[u8], attachment: &[u8]) -> io::Result<()> {
        let lengths = [message.len(), attachment.len()].map(|len| (len as u64).to_le_bytes());
        let mut stream = lock(&self.0);
        stream.write_all(&[lengths.as_flattened(), message].concat())?;
        stream.write_all(attachment)
    }

    /// Beats on a thread of its own, so that long work is not taken for silence, until the link fails.
    pub fn keep_alive(&self, interval: Duration) {
        let sender = self.clone();
        std::thread::spawn(move || {
            while sender.send_parts(&[], &[]).is_ok() {
                std::thread::sleep(interval);
            }
        });
    }
}

pub struct Receiver(BufReader<Box<dyn Read + Send>>);

impl Receiver {
    pub fn new(stream: impl Read + Send + 'static) -> Self {
        Receiver(BufReader::new(Box::new(stream)))
    }

    /// The next message that is no heartbeat.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<(T, Vec<u8>)> {
        loop {
            let mut lengths = [[0; 8]; 2];
            self.0.read_exact(lengths.as_flattened_mut())?;
            let (message, attachment) = (self.read(lengths[0])?, self.read(lengths[1])?);
            if !message.is_empty() {
                return Ok((serde_json::from_slice(&message)?, attachment));
            }
        }
    }

    fn read(&mut self, len: [u8; 8]) -> io::Result<Vec<u8>> {
        let len = u64::from_le_bytes(len);
        let mut bytes = Vec::with_capacity(len.min(2 << 20) as usize);
        let is_whole = self.0.by_ref().take(len).read_to_end(&mut bytes)? as u64 == len;
        if is_whole { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

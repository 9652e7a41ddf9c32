//! Opens the decoders of the cluster's messages to the fuzz target.

use std::io::Cursor;

use freshet_plan::{Span, Tally};

use super::link::Receiver;
use super::protocol::{Order, Reply};
use crate::exchange::Packet;

/// The first byte picks the decoder.
pub fn decode(input: &[u8]) {
    match input {
        [b'l', bytes @ ..] => receive(bytes.to_vec()),
        [b'j', json @ ..] => receive([&(json.len() as u64).to_le_bytes(), &[0; 8], json].concat()),
        [b'a' | b'u', bytes @ ..] => Packet::decode_unsummed(bytes),
        _ => {}
    }
}

fn receive(bytes: Vec<u8>) {
    let _ = Receiver::new(Cursor::new(bytes.clone())).receive::<Order>();
    let spans = match Receiver::new(Cursor::new(bytes)).receive() {
        Ok((Reply::Failed { span, .. }, _)) => Vec::from_iter(span.map(Span::from)),
        Ok((Reply::Done { faults, .. }, _)) => {
            faults.into_iter().map(|(.., it)| Tally::from(it).span).collect()
        }
        _ => Vec::new(),
    };
    spans.iter().for_each(|span| _ = freshet_plan::RunError::new(span.text()).at(span).to_string());
}

//! Rows of a format that a package supplies.

use freshet_plan::records::RecordParser;
use freshet_plan::source::Receiver;

use super::flaw::{Flaw, Stop};

pub fn read(text: &str, parser: &dyn RecordParser, receiver: &mut dyn Receiver) -> Result<(), Stop> {
    match parser.parse(text, receiver)?.into_iter().next() {
        Some(bad) => Err(Flaw::after(&text.as_bytes()[..bad.at], bad.cause).into()),
        None => Ok(()),
    }
}

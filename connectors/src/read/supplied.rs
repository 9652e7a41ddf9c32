//! Rows of a format that a package supplies.

use freshet_plan::records::RecordParser;
use freshet_plan::source::Receiver;

use super::flaw::{Flaws, Stop};

pub fn read(
    text: &str,
    context: &str,
    parser: &dyn RecordParser,
    flaws: &mut Flaws,
    to: &mut dyn Receiver,
) -> Result<(), Stop> {
    Ok(parser.parse(text, context, to)?.into_iter().try_for_each(|bad| flaws.add(text, bad))?)
}

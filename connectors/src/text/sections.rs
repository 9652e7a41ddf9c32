//! Reads a text whose records only its format can tell apart, such as Turtle. It is gone through twice, and no more
//! than a few sections of it are held.

use std::io::Read;

use encoding_rs::UTF_8;
use freshet_plan::limits::size_text;
use freshet_plan::records::Cutter;

use super::decode;
use super::flaw::{Flaw, Halt, line_ends};
use super::framing::Framing;
use super::pieces::{Border, Piece, Pieces};
use super::stream::TextStream;
use crate::location::unreadable;
use crate::request::Sizes;

/// Gives each section of `input`, which is the UTF-8 of the stream, to `take`.
pub fn each(
    mut cutter: Box<dyn Cutter>,
    stream: &TextStream,
    input: impl Read,
    sizes: Sizes,
    take: &mut dyn FnMut(&Piece) -> Result<(), Halt>,
) -> Result<(), Halt> {
    let border = Border::AtLeast(sizes.piece);
    let preview = stream.text(0).map_err(|error| unreadable(&stream.path, &error))?;
    let (mut pieces, mut lines) = (Pieces::new(preview, Framing::Lines, border, sizes.max_record), 0);
    while let Some(piece) = pieces.next().map_err(|flaw| flaw.in_file(&stream.path, lines))? {
        cutter.preview(&decode::text(piece.bytes, UTF_8).map_err(|flaw| flaw.in_file(&stream.path, lines))?);
        lines += line_ends(piece.bytes);
    }
    drop(pieces);

    let mut pieces = Pieces::new(input, Framing::Lines, border, sizes.max_record);
    let (mut held, mut is_all, mut wanted) = (String::new(), false, sizes.range);
    while !(is_all && held.is_empty()) {
        while held.len() < wanted
            && let Some(piece) = pieces.next()?
        {
            held += &decode::text(piece.bytes, UTF_8)?;
            is_all = piece.is_last;
        }
        // What is still open so far on is taken to be broken, so that the records after it are found.
        let is_too_far = held.len() > sizes.max_record.saturating_add(2 * sizes.range);
        match cutter.next(&held, is_all || is_too_far) {
            None => wanted = 2 * held.len(),
            Some(section) if section.length == held.len() && is_too_far && !is_all => {
                let cause = format!("a record is longer than {} (--max-record)", size_text(sizes.max_record));
                return Err(Flaw::after(&[], cause).into());
            }
            Some(section) => {
                take(&Piece {
                    bytes: &held.as_bytes()[..section.length],
                    is_last: false,
                    context: &section.context,
                })?;
                held.drain(..section.length);
                wanted = sizes.range;
            }
        }
    }
    Ok(())
}

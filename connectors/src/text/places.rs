//! Finds the lines of some rows of a text file by reading it again, so that no row has to carry its line.

use freshet_plan::source::Place;

use super::file::TextFile;
use super::flaw::line_ends;
use super::framing::Framing;
use super::grid::Grid;
use super::pieces::{Border, Piece};
use crate::format::EachBatch;

/// See [`freshet_plan::source::Inspector::places`]. Only a piece that holds one of the rows is read record by record.
pub fn places(file: &TextFile, rows: &[usize]) -> Option<Vec<Place>> {
    if file.is_unframed() {
        return Some(rows.iter().map(|row| Place::Record(row + 1)).collect());
    }
    let mut grid = Grid::default();
    let mut rows_in = |piece: &Piece| {
        let mut rows = 0;
        let mut counter = EachBatch(|batch| {
            rows += batch.len();
            Ok(())
        });
        file.read_piece(piece, &mut grid, &mut counter).ok().map(|_| rows)
    };
    let mut pieces = file.pieces(file.records().ok()?, Border::AtLeast(file.request.sizes.piece));
    let (mut places, mut rows_read, mut lines_read) = (Vec::new(), 0, file.header_lines);
    while let Some(&wanted) = rows.get(places.len()) {
        let piece = pieces.next().ok()??;
        let (mut row, mut line) = (rows_read, lines_read);
        (rows_read, lines_read) = (rows_read + rows_in(&piece)?, lines_read + line_ends(piece.bytes));
        if wanted >= rows_read {
            continue;
        }
        let mut records = file.pieces(piece.bytes, Border::AtLeast(1));
        while let Some(record) = records.next().ok()? {
            let record = Piece { is_last: record.is_last && piece.is_last, ..record };
            row += if record.bytes.is_empty() { 0 } else { rows_in(&record)? };
            while rows.get(places.len()).is_some_and(|wanted| *wanted < row) {
                places.push(place_of(&record, file.framing, line));
            }
            line += line_ends(record.bytes);
        }
    }
    Some(places)
}

/// The piece of one record may start with blank lines, and in a JSON array it holds the punctuation around it.
fn place_of(record: &Piece, framing: Framing, lines_before: usize) -> Place {
    let whole = String::from_utf8_lossy(record.bytes);
    let from_start = match framing {
        Framing::JsonElements => whole.trim_start().get(1..).unwrap_or_default().trim_start(),
        Framing::JsonValues => whole.trim_start(),
        _ => whole.trim_start_matches(['\n', '\r']),
    };
    let text = match framing {
        Framing::JsonElements if record.is_last => {
            from_start.trim_end().strip_suffix(']').unwrap_or(from_start).trim_end()
        }
        _ => from_start.trim_end_matches(['\n', '\r']),
    };
    let skipped = if text.is_empty() { "" } else { &whole[..whole.len() - from_start.len()] };
    Place::Line(lines_before + line_ends(skipped.as_bytes()) + 1, text.to_owned())
}

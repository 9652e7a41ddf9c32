//! Finds the records that a line of a file belongs to, in any format.
//!
//! A file can be cut after a line exactly if its reader accepts what comes before the cut. The records of a line are
//! those between the nearest such cuts around it.

use std::ops::Range;
use std::path::Path;

use freshet_plan::format::FormatSpec;
use freshet_plan::source::{Cut, InputFile, Source};
use freshet_plan::{Batch, RunError, Text, Value, counted};

use super::{Batches, first_rows, scratch_folder};

/// How far from the line a cut is looked for. Each try reads the file up to there.
const MOST_LINES: usize = 500;

/// Their places among the rows of the file. In a file that is no text, `line` is the number of a record.
pub fn records_at(source: &dyn Source, file: &InputFile, line: usize) -> Result<Range<usize>, RunError> {
    let failure = |cause: String| RunError::new(format!("{}:{line}: {cause}", file.path.display()));
    let (all, names) = read(source, file)?;
    let Some((text, name)) = text_of(&file.path)? else {
        return if line <= all {
            Ok(line - 1..line)
        } else {
            Err(failure(format!("the file has {}", counted(all, "record"))))
        };
    };
    let is_end = |at: &usize| {
        text[*at - 1] == b'\n' || *at == text.len() || (text[*at - 1] == b'\r' && text[*at] != b'\n')
    };
    let ends = Vec::from_iter([0].into_iter().chain((1..=text.len()).filter(is_end)));
    if line >= ends.len() {
        return Err(failure(format!("the file has {}", counted(ends.len() - 1, "line"))));
    }
    let folder = scratch_folder(&std::env::temp_dir())?;
    let rows_in = |parts: &[&[u8]]| {
        let (path, text) = (folder.path().join(&name), parts.concat());
        std::fs::write(&path, &text).map_err(|error| failure(format!("cannot write a copy: {error}")))?;
        let part = read(source, &InputFile { path, size: text.len() as u64, ..file.clone() }).ok();
        // In a short part, the reader may take a title for the header, or guess another delimiter.
        Ok::<_, RunError>(part.filter(|part| part.0 == 0 || part.1 == names).map(|(rows, _)| rows))
    };
    let is_array = text.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'[');
    // The rows before a cut after this line, if the cut is not before `least`. A JSON array needs its bracket.
    let rows_before = |line: usize, least: usize| {
        let start = &text[..ends[line]];
        if line == 0 || line + 1 == ends.len() {
            return Ok(Some(if line == 0 { 0 } else { all }));
        }
        if let Some(rows) = rows_in(&[start])? {
            return Ok(Some(rows));
        }
        let bare = start.trim_ascii_end();
        let object_end =
            bare.iter().rposition(|byte| *byte == b'}').map(|at| at + 1).filter(|end| *end > least);
        for end in [Some(bare.strip_suffix(b",").unwrap_or(bare).len()), object_end].into_iter().flatten() {
            if is_array && let Some(rows) = rows_in(&[&text[..end], b"]"])? {
                return Ok(Some(rows));
            }
        }
        Ok(None)
    };
    let nearest = |lines: &mut dyn Iterator<Item = usize>, least: usize| {
        let found = lines.take(MOST_LINES).find_map(|line| rows_before(line, least).transpose());
        found.unwrap_or_else(|| Err(failure(format!("its record goes on for more than {MOST_LINES} lines"))))
    };
    let records = nearest(&mut (0..line).rev(), 0)?..nearest(&mut (line..ends.len()), ends[line - 1])?;
    // A header below a title is known only once a record follows, so no cut is found after it. But unless the line
    // ends within quotes, it holds no record if a second copy of what follows it brings them all again.
    let (start, rest) = text.split_at(ends[line]);
    if records.contains(&0) && !rest.is_empty() && start.iter().filter(|byte| **byte == b'"').count() % 2 == 0
    {
        let line_end =
            if matches!(rest.last(), Some(b'\n' | b'\r')) { &[] } else { &start[start.len() - 1..] };
        if rows_in(&[&text, line_end, rest])?.is_some_and(|rows| rows >= 2 * all) {
            return Ok(0..0);
        }
    }
    Ok(records)
}

/// The number of rows, and the names of the fields in the first.
fn read(source: &dyn Source, file: &InputFile) -> Result<(usize, Vec<Text>), RunError> {
    let (mut rows, mut names) = (0, Vec::new());
    for chunk in source.cut(file, Cut::ByRange)? {
        chunk.read(&mut Batches(|batch: Batch| {
            if let (0, false) = (rows, batch.is_empty())
                && let Some(Value::Object(fields)) = batch.row(0).next()
            {
                names = fields.iter().map(|(name, _)| name.clone()).collect();
            }
            rows += batch.len();
            Ok(())
        }))?;
    }
    Ok((rows, names))
}

/// The file as plain text with one byte for a line's end, and a name that suits that.
fn text_of(path: &Path) -> Result<Option<(Vec<u8>, std::ffi::OsString)>, RunError> {
    let bytes = std::fs::read(path)
        .map_err(|error| RunError::new(format!("cannot read {}: {error}", path.display())))?;
    let is_packed = path
        .extension()
        .is_some_and(|it| ["gz", "bz", "bz2", "zst"].iter().any(|known| it.eq_ignore_ascii_case(known)));
    let name = if is_packed { path.file_stem() } else { path.file_name() }.unwrap_or_default().to_owned();
    if !is_packed && !bytes.starts_with(&[0xff, 0xfe]) && !bytes.starts_with(&[0xfe, 0xff]) {
        return Ok((!bytes.iter().take(4096).any(|byte| *byte == 0)).then_some((bytes, name)));
    }
    let lines = freshet_connectors::Connectors::default()
        .source(&path.to_string_lossy(), FormatSpec::named("lines"))
        .map_err(RunError::new)?;
    let lines = first_rows(&*lines, usize::MAX)?;
    let text = String::from_iter(lines.iter().flat_map(|row| [row[0].as_str().unwrap_or_default(), "\n"]));
    Ok(Some((text.into_bytes(), name)))
}

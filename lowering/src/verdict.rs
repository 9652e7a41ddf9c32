//! Judges an epoch once it is over and before its outputs appear: whether a fault fails it, which rows were rejected, which
//! fields no record has, and whether a warning may stand.

use std::collections::{BTreeMap, BTreeSet};

use freshet_plan::fields::{FieldPath, FieldRead, Origin, Survey};
use freshet_plan::primitive::Primitive;
use freshet_plan::source::{InputFile, Reject, Source};
use freshet_plan::{Fault, Faults, Node, RunError, Span, Tally, Text, Value, counted};

use crate::culprits::Reading;
use crate::parallel;
use crate::settle::Input;

/// The warnings, unless a fatal fault remains once all tallies are added up.
pub fn judge(tallies: impl Iterator<Item = Tally>, reading: &Reading) -> Result<Vec<Tally>, RunError> {
    let mut faults = Faults::default();
    tallies.for_each(|tally| faults.add(tally));
    let remaining: Vec<Tally> = faults.into_tallies().filter(|tally| tally.count > 0).collect();
    match remaining.iter().find(|tally| tally.fatal) {
        Some(fatal) => Err(reading.failure(fatal)),
        None => Ok(remaining),
    }
}

/// A chunk only counts the rows that it rejects, since it knows neither its file nor its lines. So the files that
/// `may_have` any are read again for the list, and the counts give way to a warning that names the first.
pub fn rejects(
    warnings: &mut Vec<Tally>,
    inputs: &[Input],
    may_have: &dyn Fn(&Node, usize) -> bool,
    threads: usize,
) -> Result<BTreeSet<Reject>, RunError> {
    let counts = Vec::from_iter(warnings.extract_if(.., |tally| tally.cause == Fault::REJECTED));
    let mut all = BTreeSet::new();
    for Input { node, files, .. } in inputs {
        let Primitive::Source(source, span) = node.primitive() else { continue };
        if !counts.iter().any(|tally| tally.span.is_same_site(span)) {
            continue;
        }
        let files = files.iter().enumerate().filter(|(number, _)| may_have(node, *number));
        let lists = parallel::map(threads, &Vec::from_iter(files), |_, (_, file), _| source.rejects(file));
        let mut new = lists.map_err(|error| error.at(span))?.concat();
        new.retain(|reject| !all.contains(reject));
        if let Some(Reject { file, line, reason, .. }) = new.first() {
            let first = if new.len() > 1 { ", the first" } else { "" };
            let cause = format!("rejected {}{first} at {file}:{line}: {reason}", counted(new.len(), "row"));
            warnings.push(Tally::once(span, cause));
        }
        all.extend(new);
    }
    Ok(all)
}

/// A warning for each field that the script reads and no record of JSON has. Files are surveyed only until each field is found.
/// Also a note for each key that has lookalikes at the start of its source.
pub fn absent_fields(
    inputs: &[Input],
    survey: &mut dyn FnMut(&dyn Source, &InputFile) -> Result<Survey, RunError>,
) -> Result<Vec<Tally>, RunError> {
    // Each with the fields beside it; none if its source is empty.
    let mut absent = BTreeMap::<Origin, Option<BTreeSet<Text>>>::new();
    let (mut reads, mut notes) = (BTreeMap::<_, &FieldRead>::new(), BTreeMap::new());
    for Input { node, files, .. } in inputs {
        let Primitive::Source(source, _) = node.primitive() else { continue };
        let Some(expected) = source.expected() else { continue };
        let (mut lacking, mut seen) = (expected.needed_paths(), None::<BTreeSet<FieldPath>>);
        let mut files = files.iter();
        while (!lacking.is_empty() || (seen.is_none() && !expected.key_paths().is_empty()))
            && let Some(file) = files.next()
        {
            match survey(&**source, file) {
                Ok(Survey { is_empty: true, .. }) => {}
                Ok(Survey { lacks, has, lookalikes, .. }) => {
                    for (path, pair) in lookalikes.into_iter().filter(|_| seen.is_none()) {
                        let origin = (expected.source, path);
                        let read =
                            expected.reads.iter().find(|it| it.key.is_some() && it.origins.contains(&origin));
                        notes.extend(
                            read.and_then(|read| Some((origin, lookalike_note(read.key.as_ref()?, pair)))),
                        );
                    }
                    lacking.retain(|path| lacks.contains(path));
                    seen.get_or_insert_default().extend(has);
                }
                // It was read a moment ago, so it has changed since.
                Err(_) => (lacking, seen) = (BTreeSet::new(), Some(BTreeSet::new())),
            }
        }
        for path in lacking {
            let parent = &path[..path.len() - 1];
            let siblings = |seen: &BTreeSet<FieldPath>| {
                let split = seen.iter().filter_map(|other| other.split_last());
                split.filter(|(_, above)| *above == parent).map(|(name, _)| name.clone()).collect()
            };
            absent.insert((expected.source, path.clone()), seen.as_ref().map(siblings));
        }
        reads.extend(
            expected
                .reads
                .iter()
                .filter(|read| read.span.is_some() && !read.is_shadowed)
                .map(|read| (&read.origins, read)),
        );
    }
    let mut warnings = Vec::new();
    let warning = |read: &FieldRead| {
        let known = read.origins.iter().map(|origin| absent.get(origin)).collect::<Option<Vec<_>>>()?;
        let has_parent =
            |(source, path): &Origin| !absent.contains_key(&(*source, path[..path.len() - 1].into()));
        let is_news = known.iter().any(|names| names.is_some()) && read.origins.iter().any(has_parent);
        let names = Vec::from_iter(known.into_iter().flatten().flatten().map(Text::as_str));
        // A field may be absent, but one that is there in other letters is what the script means.
        let is_misspelt = names.iter().any(|name| name.trim().to_lowercase() == read.name.to_lowercase());
        Some((Tally::once(read.span.as_ref().filter(|_| is_news)?, read.absence(names)), is_misspelt))
    };
    for (tally, is_misspelt) in reads.into_values().filter_map(warning) {
        if is_misspelt {
            return Err(RunError::new(tally.message()).at(&tally.span));
        }
        warnings.push(tally);
    }
    warnings.extend(notes.into_values());
    Ok(warnings)
}

fn lookalike_note(span: &Span, pair: [Text; 2]) -> Tally {
    let note = Fault::note(
        "keys that differ only in letter case, spaces, a period or Unicode form are grouped apart",
    );
    let example = pair.map(|text| Value::Text(text).excerpt()).join(" and ");
    Tally { example: Some(example), ..Tally::once(span, note.cause().to_owned()) }
}

/// The failure that the first warning becomes.
pub fn refuse_warnings(tallies: &[Tally]) -> Result<(), RunError> {
    let warnings = Vec::from_iter(tallies.iter().filter(|tally| !tally.is_note()));
    let first = warnings.iter().min_by_key(|tally| (tally.span.file(), tally.span.start(), &tally.cause));
    let Some(first) = first else { return Ok(()) };
    let others = match warnings.len() - 1 {
        0 => String::new(),
        more => format!(" and {}", counted(more, "other")),
    };
    let message = format!("{} (--strict does not allow this warning{others})", first.message());
    Err(RunError::new(message).at(&first.span))
}

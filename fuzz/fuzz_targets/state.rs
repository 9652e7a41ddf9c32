//! Damage to the files of saved state changes no result, and a manifest with a right checksum opens whatever it says.
#![no_main]

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use freshet_lowering::{Job, Placement};
use freshet_plan::format::FormatSpec;
use freshet_plan::{Fingerprint, Node, Output, RunError, Span};
use freshet_storage::state::Folder;
use tempfile::TempDir;

const MANIFEST: &str = "freshet.manifest";

/// The name and the content of each.
type Files = Vec<(String, Vec<u8>)>;

/// The job's folder, and the files that its first run has saved.
static SAVED: LazyLock<(TempDir, Files)> = LazyLock::new(|| {
    let (home, state) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    run(home.path(), state.path(), "a\nb\nb\nc\n").unwrap();
    let entries = fs::read_dir(&state).unwrap().map(Result::unwrap);
    let mut files = Vec::from_iter(
        entries.map(|it| (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap())),
    );
    files.sort();
    (home, files)
});

/// Gives the distinct lines.
fn run(home: &Path, state: &Path, lines: &str) -> Result<String, RunError> {
    let ([input, output], span) = (["in", "out.txt"].map(|name| home.join(name)), Span::nowhere());
    fs::write(&input, lines).unwrap();
    let source = freshet_connectors::Connectors::default()
        .source(input.to_str().unwrap(), FormatSpec::named("lines"))
        .unwrap();
    let sink =
        freshet_connectors::Connectors::default().sink(output.to_str(), FormatSpec::named("lines")).unwrap();
    let outputs = vec![Output::new(Node::source(source, &span).distinct(), 1, Vec::new(), sink, span)];
    let placement = Placement::threads(1);
    Job::saved(Folder::open_or_create(state, &placement.budget)?, "job".to_owned(), outputs, placement)
        .update(&|| Ok(None))?;
    Ok(fs::read_to_string(output).unwrap())
}

// An input is the body of a manifest, or else edits of five bytes: the file, the kind, the place and a byte.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (state, (home, saved)) = (TempDir::new().unwrap(), &*SAVED);
    if input.starts_with(b"{") {
        // The length picks the version of the format, so that the migration is tried too.
        let head = format!("freshet-state {} {}\n", 1 + input.len() % 2, Fingerprint::of(input));
        fs::write(state.path().join(MANIFEST), [head.as_bytes(), input].concat()).unwrap();
        let _ = Folder::open(state.path()).map(|folder| (folder.jobs(), folder.bytes()));
        return;
    }
    let mut files = saved.clone();
    for &[file, kind, high, low, byte] in input.as_chunks().0 {
        let content = &mut files[usize::from(file) % saved.len()].1;
        let at = usize::from(u16::from_be_bytes([high, low])) % (content.len() + 1);
        match kind % 4 {
            0 => content.truncate(at),
            1 => content.insert(at, byte),
            2 => content.clone_from(&saved[usize::from(byte) % saved.len()].1),
            _ => content.iter_mut().skip(at).take(1).for_each(|old| *old = byte),
        }
    }
    files.iter().for_each(|(name, content)| fs::write(state.path().join(name), content).unwrap());
    match run(home.path(), state.path(), "b\nc\nd\n") {
        Ok(lines) => assert_eq!(lines, "b\nc\nd\n"),
        // A version that is damaged cannot be told from a newer one.
        Err(error) => assert!(error.message.contains("has format version"), "{error}"),
    }
});

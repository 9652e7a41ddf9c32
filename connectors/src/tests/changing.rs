//! A file that changes while it is read gives the rows that it had, or an error.

use std::io::Write;

use freshet_plan::source::CHANGED;

use super::*;

/// Reads the first chunk of a hundred lines `old`, lets the file change, and reads on.
fn read_while(cut: Cut, change: impl Fn(&Path)) -> Result<Vec<Value>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), "old\n".repeat(1000)).unwrap();
    let sizes = Sizes { range: 400, content: 400, piece: 100, ..Sizes::default() };
    let source =
        with_sizes(sizes, false).source(file.path().to_str().unwrap(), FormatSpec::named("lines")).unwrap();
    let (chunks, mut rows) = (source.cut(&source.files().unwrap()[0], cut).unwrap(), Rows(Vec::new()));
    chunks[0].read(&mut rows).unwrap();
    change(file.path());
    chunks[1..].iter().try_for_each(|chunk| chunk.read(&mut rows)).map_err(|error| error.message)?;
    Ok(rows.0.concat())
}

#[test]
fn a_longer_version_is_not_mixed_with_the_old_one() {
    let same_ends = ["old\n".repeat(400), "new\n".repeat(200), "old\n".repeat(500)].concat();
    for text in ["new\n".repeat(1100), same_ends] {
        for cut in [Cut::ByRange, Cut::ByContent] {
            assert!(read_while(cut, |path| fs::write(path, &text).unwrap()).unwrap_err().contains(CHANGED));
        }
    }
}

#[test]
fn a_file_that_only_grows_gives_what_it_had() {
    let append =
        |path: &Path| fs::File::options().append(true).open(path).unwrap().write_all(b"new\n").unwrap();
    assert_eq!(read_while(Cut::ByContent, append).unwrap(), vec![Value::from("old"); 1000]);
}

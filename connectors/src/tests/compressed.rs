//! A compressed output is the same byte for byte, however its bytes reach the draft.

use super::*;

const ENDINGS: [&str; 4] = [".gz", ".zst", ".bz2", ".deflate"];

/// The file at `within` the output, after the encoded rows were written in calls of each of several lengths.
fn assert_same_under_any_cut(name: &str, within: &str, format: &FormatSpec, rows: &Batch) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    let connectors = with_sizes(Sizes { held: 300_000, ..Sizes::default() }, false);
    let (sink, mut bytes) = (connectors.sink(path.to_str(), format.clone()).unwrap(), Vec::new());
    let encoder = sink.encoder();
    (0..rows.len()).for_each(|row| encoder.encode(rows, row, &mut bytes).unwrap());
    let [whole, cuts @ ..] = [bytes.len(), 7, 1000, 65_536, 100_003].map(|length| {
        let mut draft = sink.create().unwrap();
        bytes.chunks(length).for_each(|part| draft.write(part).unwrap());
        draft.commit().unwrap();
        fs::read(format!("{}{within}", path.display())).unwrap()
    });
    assert!(cuts.iter().all(|cut| *cut == whole), "{name}{within}");
    let source = connectors.source(path.to_str().unwrap(), FormatSpec::named("lines")).unwrap();
    assert_eq!(super::rows(&*source, Cut::ByRange).unwrap().len(), rows.len());
}

fn lines() -> freshet_plan::Column {
    (0..20_000_u64).map(|row| Value::from(format!("{row},shop{},{}", row % 20, row * 7919 % 1009))).collect()
}

#[test]
fn a_file_or_a_part_does_not_depend_on_the_calls() {
    let rows = Batch::new(vec![lines()], 20_000);
    for ending in ENDINGS {
        let name = format!("out{ending}");
        assert_same_under_any_cut(&name, "", &FormatSpec::named("lines"), &rows);
        assert_same_under_any_cut(
            &name,
            &format!("/part-00000{ending}"),
            &FormatSpec::named("delimited"),
            &rows,
        );
    }
}

#[test]
fn the_file_of_a_key_does_not_depend_on_the_calls() {
    let keys = (0..20_000).map(|row| Value::tuple([Value::Int(row % 2)])).collect();
    let format = FormatSpec::named("delimited").with("split", ".gz");
    assert_same_under_any_cut("out", "/1/1-0,000.gz", &format, &Batch::new(vec![keys, lines()], 20_000));
}

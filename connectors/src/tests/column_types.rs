//! Neither the order of the rows, nor their files, nor their chunks, nor a guess changes a column's type or a value.

use std::sync::Arc;

use freshet_plan::fields::Expected;
use freshet_plan::source::{Inquiry, WRONG_GUESS};

use super::*;

/// Values that go together in a column, and then some that are rare there and may overturn its type.
const COLUMNS: [(&[&str], &[&str]); 8] = [
    (
        &["1", "950", "-7", "0", ""],
        &["NA", "2.5", "007", "12e3", "1.200", "1,5", "+4", "\"17\"", "9007199254740993"],
    ),
    (
        &["1.5", "250.10", "3", "0.125"],
        &["1.200", "1,5", "1,234.5", "1e5", "#N/A", "0.12345678901234567890", "-"],
    ),
    (&["1.200", "12.400", "950"], &["1.000,25", "0.5", "1.234.567"]),
    (&["1,5", "-0,25", "7"], &["1.234,5", "2.125", "2.5", "nan"]),
    (
        &["2024-05-01", "2023-12-31"],
        &["2023-12-31 10:00:00.123456+02", "2024-02-31", "01.06.2012", "NULL", "5"],
    ),
    (&["01/06/2012", "2/3/2012"], &["13/06/2012", "06/13/2012", "1/6/12"]),
    (&["true", "FALSE", ""], &["N/A", "1", "\"\""]),
    (&["", "NULL"], &["NA", "3", "x y", "2024-05-01"]),
];

struct Asking {
    may_guess: bool,
    cut: Cut,
}

impl Inquiry for Asking {
    fn may_guess(&self) -> bool {
        self.may_guess
    }

    fn cut(&self) -> Cut {
        self.cut
    }
}

/// The type and the sorted records, or that the files are refused. As a run does, it starts again after a wrong guess.
fn outcome(files: &[&[String]], sizes: Sizes, asking: Asking) -> Option<(String, Vec<String>)> {
    let folder = tempfile::tempdir().unwrap();
    for (number, rows) in files.iter().enumerate() {
        fs::write(folder.path().join(format!("{number}.csv")), format!("id;a;b\n{}", rows.concat())).unwrap();
    }
    let source = with_sizes(sizes, false).source(folder.path().to_str().unwrap(), csv(None));
    let source =
        source.unwrap().expecting(Arc::new(Expected { is_copied: true, ..Expected::default() })).unwrap();
    let read = |asking: &Asking| {
        let (mut files, mut rows) = (source.files()?, Rows(Vec::new()));
        let record = source.settle(&mut files, asking)?.record;
        for file in &files {
            source.cut(file, asking.cut)?.iter().try_for_each(|chunk| chunk.read(&mut rows))?;
        }
        let mut records = Vec::from_iter(rows.0.iter().map(|row| row[0].to_string()));
        records.sort();
        Ok::<_, RunError>((format!("{record:?}"), records))
    };
    match read(&asking) {
        Err(error) if error.message.contains(WRONG_GUESS) => read(&Asking { may_guess: false, ..asking }),
        outcome => outcome,
    }
    .inspect_err(|error| assert!(error.message.contains("`decimal ','`"), "{error}"))
    .ok()
}

fn column() -> impl Strategy<Value = Vec<&'static str>> {
    prop::sample::select(&COLUMNS[..]).prop_flat_map(|(usual, rare)| {
        let values =
            (prop::collection::vec(prop::sample::select(usual), 60), prop::sample::subsequence(rare, 0..3));
        values.prop_map(|(usual, rare)| [rare, usual].concat()[..60].to_vec()).prop_shuffle()
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn types_and_values_depend_on_the_rows_alone(
        (rows, shuffled) in (column(), column()).prop_flat_map(|(a, b)| {
            let rows = Vec::from_iter((0..a.len()).map(|row| format!("{row};{};{}\n", a[row], b[row])));
            (Just(rows.clone()), Just(rows).prop_shuffle())
        }),
        borders in prop::collection::btree_set(0..60_usize, 0..3),
        chunk in 1..300_usize,
        piece in prop_oneof![1..60_usize, 400..700_usize],
        (may_guess, is_by_content) in any::<(bool, bool)>(),
    ) {
        let plain = outcome(&[&rows], Sizes::default(), Asking { may_guess: false, cut: Cut::ByRange });
        prop_assert!(plain.as_ref().is_none_or(|(_, records)| records.len() == rows.len()));

        let ends = Vec::from_iter([0].into_iter().chain(borders).chain([rows.len()]));
        let files = Vec::from_iter(ends.windows(2).map(|ends| &shuffled[ends[0]..ends[1]]));
        let sizes = Sizes { range: chunk, content: chunk, piece, ..Sizes::default() };
        let cut = if is_by_content { Cut::ByContent } else { Cut::ByRange };
        prop_assert_eq!(outcome(&files, sizes, Asking { may_guess, cut }), plain);
    }
}

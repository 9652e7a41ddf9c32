//! The files of one read agree on their columns.

use super::*;

fn read(files: &[(&str, &str)], statements: &str) -> Outcome {
    let sandbox = Sandbox::with(files);
    sandbox.write("s.meteor", format!("$x = read from 'in' {statements}; write jsonl $x to '-';"));
    let outcome = sandbox.freshet(&["run", "s.meteor"]);
    for flags in [&["--no-optimize"][..], &["--processes", "2"], &["--state", "state"]] {
        let other = sandbox.freshet(&[&["run", "s.meteor"], flags].concat());
        assert_eq!(
            (other.code, &other.stdout),
            (outcome.code, &outcome.stdout),
            "{flags:?}: {}",
            other.stderr
        );
    }
    outcome
}

#[test]
fn columns_are_matched_by_name_and_typed_together() {
    let files = [("in/a.csv", "zip,n\n10001,1.200\n"), ("in/b.csv", "N;ZIP\n0,5;00501\n")];
    assert_gives(&read(&files, ""), &[r#"{"zip":"10001","n":1200}"#, r#"{"zip":"00501","n":0.5}"#], &[]);
}

#[test]
fn a_column_that_one_file_lacks_is_an_error_unless_the_script_unites_them() {
    let files = [("in/a.csv", "shop,qty\nx,1\n"), ("in/b.csv", "shop,quantity\ny,2\n")];
    assert_fails(&read(&files, "; $x = transform $x into qty"), 1, "in/b.csv has no column `qty`");
    assert_fails(&read(&files, ""), 1, "`union true`");
    assert_gives(&read(&files, "; $x = transform $x into shop"), &["\"x\"", "\"y\""], &[]);
    let united = [r#"{"shop":"x","qty":1,"quantity":null}"#, r#"{"shop":"y","qty":null,"quantity":2}"#];
    assert_gives(&read(&files, "union true"), &united, &[]);
}

#[test]
fn a_folder_with_a_name_and_a_value_gives_a_column() {
    for (name, content) in [("p.csv", "n\n1\n"), ("p.jsonl", "{\"n\":1}\n")] {
        let paths = ["year=2024/town=S%C3%A3o Paulo", "year=2025/town=__HIVE_DEFAULT_PARTITION__"]
            .map(|it| format!("in/{it}/{name}"));
        let files = paths.each_ref().map(|path| (path.as_str(), content));
        let records = [r#"{"n":1,"year":2024,"town":"São Paulo"}"#, r#"{"n":1,"year":2025,"town":null}"#];
        assert_gives(&read(&files, ""), &records, &[]);
        assert_gives(&read(&files, "; $x = transform $x into year + n"), &["2025", "2026"], &[]);
    }
}

#[test]
fn parquet_files_agree_on_their_types() {
    let sandbox = Sandbox::with(&[]);
    let store = |folder: &str, value: &str, ty: &str| {
        sandbox.write("value", value);
        sandbox.succeed(&[
            "run",
            "-e",
            &format!("a = LOAD 'value' AS (n:{ty}); STORE a INTO 'in/{folder}' USING ParquetStorer();"),
        ]);
    };
    let load = || sandbox.freshet(&["run", "-e", "a = LOAD 'in' USING ParquetLoader(); DUMP a;"]);
    store("part=1", "7", "int");
    store("part=2", "5000000000", "long");
    assert_gives(&load(), &["(7,1)", "(5000000000,2)"], &[]);
    store("part=3", "x", "chararray");
    assert_fails(&load(), 1, "the column `n` has another type here");
}

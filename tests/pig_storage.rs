//! Pig's loaders and storers, beyond the cases.

use crate::sandbox::Sandbox;

const ROWS: &str = "1\ta,\"b\"\t{(1.5,[k#2])}\n2\tc\t{}\n";

fn sandbox(statements: &str) -> Sandbox {
    let script =
        format!("a = LOAD 'a.tsv' AS (k:int, s:chararray, b:{{t:(x:double, m:[int])}});\n{statements}");
    Sandbox::with(&[("s.pig", &script), ("a.tsv", ROWS)])
}

#[test]
fn a_stored_schema_serves_a_later_script() {
    for (storer, loader) in [("PigStorage('|', '-schema')", "PigStorage('|')"), ("JsonStorage", "JsonLoader")]
    {
        let sandbox = sandbox(&format!("STORE a INTO 'out' USING {storer};"));
        sandbox.write("t.pig", format!("b = LOAD 'o*' USING {loader}; DESCRIBE b; STORE b INTO 'back';"));
        for _ in 0..2 {
            sandbox.succeed(&["run", "s.pig"]);
        }
        let described = sandbox.succeed(&["run", "t.pig"]).stdout;
        assert_eq!(described, "b: {k: int,s: chararray,b: {t: (x: double,m: map[int])}}\n");
        assert_eq!(sandbox.read("back"), ROWS);
        sandbox.write("s.pig", "STORE (LOAD 'a.tsv') INTO 'out';");
        sandbox.succeed(&["run", "s.pig"]);
        assert!(!sandbox.path("out/.pig_schema").exists());
    }
}

#[test]
fn csv_is_quoted_and_read_back() {
    let sandbox = sandbox(
        r"b = FOREACH a GENERATE k, CONCAT(s, '\nz') AS s;
          STORE b INTO 'out' USING CSVExcelStorage(',', 'YES_MULTILINE', 'WINDOWS', 'WRITE_OUTPUT_HEADER');
          DUMP (LOAD 'out' USING CSVExcelStorage(',', 'YES_MULTILINE', 'UNIX', 'SKIP_INPUT_HEADER'));",
    );
    assert_eq!(sandbox.succeed(&["run", "s.pig"]).stdout, "(1,a,\"b\"\nz)\n(2,c\nz)\n");
    assert_eq!(sandbox.read("out"), "k,s\r\n1,\"a,\"\"b\"\"\r\nz\"\r\n2,\"c\r\nz\"\r\n");
    sandbox.write("s.pig", "DUMP (LOAD 'a.csv' USING CSVExcelStorage(',', 'YES_MULTILINE'));");
    sandbox.write("a.csv", "1,\n2,\"open\n");
    assert!(sandbox.freshet(&["run", "s.pig"]).stderr.contains("a.csv:2: a quote is never closed"));
}

#[test]
fn a_csv_file_is_cut_at_commas_where_a_line_has_no_tab() {
    let sandbox = Sandbox::with(&[
        ("s.pig", "STORE (LOAD 'a.csv' AS (a, b)) INTO 'o' USING PigStream('|');"),
        ("a.csv", "1,2\n3,4\t5\n"),
    ]);
    sandbox.succeed(&["run", "s.pig"]);
    assert_eq!(sandbox.read("o"), "1|2\n3,4|5\n");
}

#[test]
fn multi_storage_writes_a_folder_for_each_key() {
    let sandbox = sandbox(
        "STORE a INTO 'out' USING MultiStorage('out', '0', 'bz2', '|', 'true'); DUMP (LOAD 'out/2');",
    );
    assert_eq!(sandbox.succeed(&["run", "s.pig"]).stdout, "(c|{})\n");
    sandbox.write("a.tsv", "2\td\n");
    assert_eq!(sandbox.succeed(&["run", "s.pig"]).stdout, "(d|)\n");
    assert_eq!(sandbox.files(), ["a.tsv", "out/2/2-0,000.bz2", "out/_SUCCESS", "s.pig"]);
    sandbox.write("out/2/mine", "");
    assert!(sandbox.freshet(&["run", "s.pig"]).stderr.contains("holds `mine`"));
    sandbox.write("s.pig", "STORE (LOAD 'a.tsv') INTO 'o' USING MultiStorage('o', '1');");
    sandbox.write("a.tsv", "2\t../x\n");
    assert!(sandbox.freshet(&["run", "s.pig"]).stderr.contains("`../x` cannot name a folder"));
}

#[test]
fn equal_files_keep_their_own_tags_in_a_rerun() {
    let sandbox =
        Sandbox::with(&[("s.pig", r"DUMP (LOAD 'in' USING PigStorage('\t', '-tagFile'));"), ("in/a", "1\n")]);
    let run = ["run", "s.pig", "--state", "state"];
    sandbox.succeed(&run);
    sandbox.write("in/b", "1\n");
    assert_eq!(sandbox.succeed(&run).stdout, "(a,1)\n(b,1)\n");
}

#[test]
fn only_overwrite_replaces_a_foreign_folder() {
    let sandbox = sandbox("STORE a INTO 'out';");
    sandbox.write("out/mine", "");
    assert!(sandbox.freshet(&["run", "s.pig"]).stderr.contains("--overwrite"));
    sandbox.succeed(&["run", "s.pig", "--overwrite"]);
    assert_eq!(sandbox.files(), ["a.tsv", "out/_SUCCESS", "out/part-00000", "s.pig"]);
}

#[test]
fn json_that_does_not_fit_is_null_with_a_warning() {
    let lines = "{\"a\":1.50,\"b\":\"x\"}\nnot json\n{\"a\":[],\"b\":2.0}\n";
    let sandbox = Sandbox::with(&[
        ("s.pig", "DUMP (LOAD 'j' USING JsonLoader('a:bigdecimal, b:chararray'));"),
        ("j", lines),
    ]);
    let outcome = sandbox.succeed(&["run", "s.pig"]);
    assert_eq!(outcome.stdout, "(1.50,x)\n(,)\n(,2.0)\n");
    assert!(outcome.stderr.contains("2 times"), "{outcome:?}");
}

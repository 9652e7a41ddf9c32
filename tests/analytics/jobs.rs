//! Jobs of several scripts, their reports, and the nightly example.

use std::path::Path;

use serde_json::{Value, json};

use super::lines_of;
use crate::sandbox::Sandbox;

const CLEAN: &str =
    "$r = read from 'raw.csv'; $c = transform $r into { n: n * 10 }; write $c to 'clean/n.csv';";
const TOTAL: &str =
    "c = LOAD 'clean' AS (n:int); g = GROUP c ALL; t = FOREACH g GENERATE SUM(c.n); STORE t INTO 'total';";
const SHOW: &str = "$t = read lines from './total/part-*'; write $t to 'shown.txt';";

fn three_scripts() -> Sandbox {
    Sandbox::with(&[
        ("raw.csv", "n\n1\n2\n"),
        ("clean.meteor", CLEAN),
        ("total.pig", TOTAL),
        ("show.meteor", SHOW),
    ])
}

#[test]
fn scripts_run_after_those_whose_outputs_they_read() {
    for flags in [&[][..], &["--state", "state"], &["--processes", "2"]] {
        let sandbox = three_scripts();
        for (rows, total) in [("n\n1\n2\n", "30\n"), ("n\n1\n2\n4\n", "70\n")] {
            sandbox.write("raw.csv", rows);
            sandbox.succeed(&[&["run", "show.meteor", "total.pig", "clean.meteor"], flags].concat());
            assert_eq!(sandbox.read("shown.txt"), total, "{flags:?}");
        }
    }
}

#[test]
fn a_circle_of_scripts_or_two_writers_of_a_path_are_script_faults() {
    let sandbox = three_scripts();
    sandbox.write("back.meteor", "$t = read lines from 'total'; write $t to 'raw.csv' columns ['n'];");
    sandbox.write("twice.meteor", "$t = read lines from 'total'; write $t to 'shown.txt';");
    sandbox.write("early.meteor", "$t = ['a']; write $t to 'shown.txt';");
    for (more, words) in [
        (
            ["show.meteor", "back.meteor"],
            &["in a circle", "reads `raw.csv`, which back.meteor", "reads `total`"][..],
        ),
        (["twice.meteor", "early.meteor"], &["`shown.txt` clashes with what early.meteor"]),
    ] {
        let outcome = sandbox.freshet(&[&["run"], &more[..], &["total.pig", "clean.meteor"]].concat());
        assert!(outcome.code == Some(2) && words.iter().all(|it| outcome.stderr.contains(it)), "{outcome:?}");
    }
    assert!(!sandbox.path("clean").exists());
}

/// The exit code, and the report without its time and memory.
fn reported(sandbox: &Sandbox, arguments: &[&str]) -> (i32, Value) {
    let outcome = sandbox.freshet(&[&["run", "--report", "report.json"], arguments].concat());
    assert!(!outcome.stderr.contains("the rows of"), "{outcome:?}");
    let mut report: Value = serde_json::from_str(&sandbox.read("report.json")).unwrap();
    let [seconds, memory] =
        ["seconds", "peak_memory_bytes"].map(|name| report.as_object_mut().unwrap().remove(name).unwrap());
    assert!(seconds.is_f64() && (memory.as_u64() > Some(1 << 20) || !cfg!(target_os = "linux")));
    (outcome.code.unwrap(), report)
}

fn entry(path: &str, rows: impl Into<Value>, changed: impl Into<Value>) -> Value {
    json!({ "path": path, "rows": rows.into(), "changed": changed.into() })
}

#[test]
fn a_report_has_the_rows_and_changes_of_each_input_and_output() {
    let script = "$a = read from 'a.csv'; $b = read from 'b.jsonl';
        $big = filter $a where 10 / (int) n < 4; write $big to 'big.csv';
        $none = filter $b where false; write $none to 'none.jsonl';";
    for flags in [&[][..], &["--state", "state", "--changes", "changes.jsonl"], &["--processes", "2"]] {
        let sandbox = Sandbox::with(&[("job.meteor", script), ("b.jsonl", "1\n2\n")]);
        let has_state = flags.contains(&"--state");
        let rounds =
            [("n\n1\n5\nx\n5\n", 4, 2, true), ("n\n2\n5\nx\n5\n1\n", 5, 2, false), ("n\n7\nx\n", 2, 1, true)];
        for (round, (rows, read, written, is_changed)) in rounds.into_iter().enumerate() {
            sandbox.write("a.csv", rows);
            let (code, report) =
                reported(&sandbox, &[&["job.meteor", "--rejects", "rejects.jsonl"], flags].concat());
            let wanted = json!({
                "status": "succeeded", "error": null, "rejects": 1, "warnings": [report["warnings"][0]],
                "inputs": [entry("a.csv", read, true), entry("b.jsonl", 2, round == 0 || !has_state)],
                "outputs": [entry("big.csv", written, is_changed), entry("none.jsonl", 0, round == 0)],
            });
            assert_eq!((code, &report), (0, &wanted), "{flags:?}, round {round}");
        }
        assert!(!has_state || sandbox.read("changes.jsonl").lines().all(|line| line.contains("big.csv")));
    }
}

#[test]
fn a_report_is_written_when_the_run_fails_but_never_over_an_input() {
    let sandbox = three_scripts();
    sandbox.write(
        "check.meteor",
        "$c = read csv from 'clean'; assert $c where n < 15; write $c to 'checked.json';",
    );
    let (code, report) = reported(&sandbox, &["clean.meteor", "check.meteor"]);
    assert!(
        code == 1 && report["status"] == "failed" && report["error"].to_string().contains("assertion failed")
    );
    assert_eq!(report["outputs"], json!([entry("clean/n.csv", 2, true), entry("checked.json", (), false)]));
    assert_eq!(report["inputs"], json!([entry("raw.csv", 2, true), entry("clean", (), ())]));

    sandbox.write("bad.meteor", "$c = reed;");
    let (code, report) = reported(&sandbox, &["bad.meteor"]);
    assert!(code == 2 && report["status"] == "refused" && report["error"].to_string().contains("reed"));

    sandbox.write("report.json", "[1]");
    sandbox.write("copy.meteor", "$r = read from 'report.json'; write $r to 'copy.json';");
    for flags in [&["report.json"][..], &["raw.csv"], &["other.json", "--watch"]] {
        let outcome = sandbox.freshet(&[&["run", "copy.meteor", "--report"], flags].concat());
        assert!(outcome.code == Some(2) && outcome.stderr.contains("--report"), "{outcome:?}");
    }
    assert_eq!(sandbox.read("report.json"), "[1]");
}

#[test]
fn the_nightly_example_gives_what_it_says() {
    let sandbox = Sandbox::copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/nightly-visits"));
    let night = || reported(&sandbox, &["load.meteor", "totals.meteor", "--state", "state"]);
    let days = || {
        let row = "format('| %s | %s | %s | %s | %s |', day, sessions, euros, typical, soFar)";
        lines_of(&sandbox, &format!("$d = read from 'out/days.parquet'; $y = transform $d into {row};"), &[])
    };
    assert_eq!(night().1["outputs"][1], entry("out/sessions.parquet", 6, true));
    let (first, readme) = (days(), sandbox.read("README.md"));
    assert!(first.len() == 2 && first.iter().all(|row| readme.contains(row.trim_matches('"'))), "{first:?}");

    let export = |id: u32| {
        sandbox.write(
            "exports/2024-04-01.csv",
            format!("id,user,at,spent,currency\n{id},cy,01.04.2024 00:30,3,EUR\n"),
        )
    };
    export(9);
    let (code, report) = night();
    assert!(code == 1 && report["error"].to_string().contains("`id` is not unique"), "{report}");
    assert_eq!(days(), first);
    export(10);
    assert_eq!(night().1["inputs"][0], entry("exports", 10, true));
    assert_eq!(days(), [first, vec!["\"| 2024-04-01 | 1 | 3.0 | 3.0 | 50.0 |\"".to_owned()]].concat());
}

#[test]
fn the_order_of_scripts_holds_however_a_path_is_spelled() {
    for folder in ["days", "./days/*.jsonl", "other/../days", "link", "link/new.jsonl"] {
        let reader =
            format!("$d = read jsonl from '{folder}'; $n = filter $d where $d > 1; write $n to 'out.jsonl';");
        let sandbox = Sandbox::with(&[
            ("days/old.jsonl", "1\n"),
            ("other/empty", ""),
            ("reader.meteor", &reader),
            ("writer.meteor", "$d = [2]; write $d to 'days/new.jsonl';"),
        ]);
        std::os::unix::fs::symlink("days", sandbox.path("link")).unwrap();
        sandbox.succeed(&["run", "reader.meteor", "writer.meteor"]);
        assert_eq!(sandbox.read("out.jsonl"), "2\n", "{folder}");
    }
}

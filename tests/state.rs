//! `--state`, `--changes`, several scripts in one job, and what can go wrong around them.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::sandbox::{Sandbox, files_under};

const TOTALS: &str = "\
$sales = read from 'sales.csv';
$totals = group $s in $sales by $s.shop into { $s.shop, total: sum($s[*].price), top: max($s[*].price) };
write $totals to 'totals.jsonl';
";
const RUN: [&str; 4] = ["run", "job.meteor", "--state", "state"];
const REJECTING: [&str; 6] = ["run", "job.meteor", "--state", "state", "--rejects", "bad.jsonl"];

fn sales(rows: std::ops::Range<usize>) -> String {
    rows.map(|row| format!("{row},shop {},{}\n", row % 7, row * 31 % 1000)).collect()
}

fn shop(rows: usize) -> Sandbox {
    Sandbox::with(&[("job.meteor", TOTALS), ("sales.csv", &format!("id,shop,price\n{}", sales(0..rows)))])
}

fn append(sandbox: &Sandbox, name: &str, text: &str) {
    sandbox.write(name, sandbox.read(name) + text);
}

/// Runs from the state, checks the output against a run without, and gives what the first said.
#[track_caller]
fn rerun_is_right(sandbox: &Sandbox) -> String {
    let (said, output) = (sandbox.succeed(&RUN).stderr, sandbox.read("totals.jsonl"));
    let fresh = Sandbox::with(&[
        ("job.meteor", &sandbox.read("job.meteor")),
        ("sales.csv", &sandbox.read("sales.csv")),
    ]);
    fresh.succeed(&RUN[..2]);
    assert_eq!(output, fresh.read("totals.jsonl"));
    said
}

fn rows_parsed(said: &str) -> usize {
    said.split("parsed ").nth(1).and_then(|rest| rest.split(' ').next()).unwrap().parse().unwrap()
}

fn data_files(sandbox: &Sandbox) -> Vec<String> {
    sandbox.files().into_iter().filter(|name| name.ends_with(".data")).collect()
}

#[test]
fn only_what_changed_in_a_big_file_is_parsed() {
    let sandbox = shop(200_000);
    assert_eq!(rows_parsed(&sandbox.succeed(&RUN).stderr), 200_000);

    append(&sandbox, "sales.csv", &sales(200_000..200_010));
    let said = rerun_is_right(&sandbox);
    assert!(said.starts_with("state: sales.csv changed;") && said.lines().count() == 1, "{said}");
    assert!((10..50_000).contains(&rows_parsed(&said)), "{said}");

    sandbox.write("sales.csv", sandbox.read("sales.csv").replacen("\n1000,", "\n0,new shop,5\n1000,", 1));
    assert!((1..50_000).contains(&rows_parsed(&rerun_is_right(&sandbox))), "a row near the start");

    sandbox.write("sales.csv", sandbox.read("sales.csv"));
    let said = sandbox.succeed(&RUN).stderr;
    assert!(said.contains("no input changed; parsed 0 rows") && said.contains("wrote 0 outputs"), "{said}");

    sandbox.write("job.meteor", TOTALS.replace("write", "$totals = filter $totals where top > 5;\nwrite"));
    assert_eq!(rows_parsed(&rerun_is_right(&sandbox)), 0, "an edited script");
}

#[test]
fn a_changed_header_parameter_or_resource_is_never_stale() {
    let script = "using ie;
        $docs = read from 'docs.csv';
        $docs = annotate entities $docs using regex 'names.txt';
        $found = transform $d in $docs into label + joinText($d.annotations[*].entity, ' ');
        write $found to 'found.txt';";
    let sandbox = Sandbox::with(&[
        ("job.meteor", script),
        ("docs.csv", "text,note\nAda met Bo,Bo\n"),
        ("names.txt", "Ada"),
    ]);
    let found = |parameter| {
        sandbox.succeed(&[&RUN[..], &["-p", parameter]].concat());
        sandbox.read("found.txt")
    };
    assert_eq!(found("label=a:"), "a:Ada\n");
    assert_eq!(found("label=b:"), "b:Ada\n");
    sandbox.write("names.txt", "Ada\nBo");
    assert_eq!(found("label=b:"), "b:Ada Bo\n");
    sandbox.write("docs.csv", "note,text\nAda met Bo,Bo\n");
    assert_eq!(found("label=b:"), "b:Bo\n");
}

#[test]
fn a_warning_lasts_until_its_row_is_mended_and_follows_its_line() {
    let script = "$rows = read from 'rows.jsonl';\n$rows = transform $r in $rows into (int) $r;\nwrite $rows to 'out.json';";
    let sandbox = Sandbox::with(&[("job.meteor", script), ("rows.jsonl", "\"1\"\n\"two\"\n")]);
    assert!(sandbox.succeed(&REJECTING).stderr.starts_with("warning: job.meteor:2:"));
    sandbox.write("job.meteor", format!("\n{script}"));
    let said = sandbox.succeed(&REJECTING).stderr;
    assert!(
        said.starts_with("warning: job.meteor:3:") && said.contains("\"two\"") && said.contains("wrote 0"),
        "{said}"
    );
    sandbox.write("rows.jsonl", "\"1\"\n\"2\"\n");
    assert!(sandbox.succeed(&REJECTING).stderr.starts_with("state: "));
}

#[test]
fn warnings_of_calls_that_were_inlined_stay_apart() {
    let script = |into: &str| {
        format!(
            "g = fn(x) {{ (int) x }}; $a = read from 'a.jsonl'; $b = transform $a into {into}; write $b to 'b.json';"
        )
    };
    let sandbox =
        Sandbox::with(&[("job.meteor", &script("[g(v), g(w)]")), ("a.jsonl", r#"{"v": 1, "w": "x"}"#)]);
    sandbox.succeed(&REJECTING);
    sandbox.write("job.meteor", script("[(int) v,\n(int) w]"));
    assert!(sandbox.succeed(&REJECTING).stderr.starts_with("warning: job.meteor:2:"));
    sandbox.write("a.jsonl", r#"{"v": 1, "w": 2}"#);
    assert!(sandbox.succeed(&REJECTING).stderr.starts_with("state: "));
}

#[test]
fn changes_list_the_rows_gained_and_lost() {
    let script = "a = LOAD 'a.tsv' AS (k:chararray, v:int);\nb = FILTER a BY v > 1;\nSTORE b INTO 'out';";
    let sandbox = Sandbox::with(&[("job.pig", script), ("a.tsv", "x\t2\nx\t2\ny\t3\nz\t1\n")]);
    let changes = |state: &[&str]| {
        sandbox.succeed(&[&["run", "job.pig", "--changes", "changes.jsonl"], state].concat());
        sandbox.read("changes.jsonl")
    };
    let line = |change: i64, row: &str| format!("{{\"output\":\"out\",\"change\":{change},\"row\":{row}}}\n");
    let all = line(2, r#"["x",2]"#) + &line(1, r#"["y",3]"#);
    assert_eq!(changes(&[]), all, "without state");
    assert_eq!(changes(&RUN[2..]), all);
    assert_eq!(changes(&RUN[2..]), "");
    sandbox.write("a.tsv", "y\t3\nw\t4\nx\t2\nz\t1\n");
    assert_eq!(changes(&RUN[2..]), line(1, r#"["w",4]"#) + &line(-1, r#"["x",2]"#));
    assert_eq!(sandbox.read("out"), "y\t3\nw\t4\nx\t2\n");
    sandbox.write("job.pig", script.replace("v > 1", "v < 4"));
    assert_eq!(
        changes(&RUN[2..]),
        line(-1, r#"["w",4]"#) + &line(1, r#"["z",1]"#),
        "after an edit of the script"
    );

    for taken in ["a.tsv", "./job.pig", "out/part-00000"] {
        assert_eq!(sandbox.freshet(&["run", "job.pig", "--changes", taken]).code, Some(2), "{taken}");
    }
}

#[test]
fn scripts_in_one_job_share_their_work_and_materialize_shares_it_between_runs() {
    let start = "a = LOAD 'a.tsv' AS (k:chararray, v:int);\nb = FOREACH a GENERATE UPPER(k) AS k, v;\nMATERIALIZE b;\n";
    let sandbox = Sandbox::with(&[
        ("a.tsv", "y\t1\nx\t2\n"),
        ("one.pig", &format!("{start}STORE b INTO 'one';")),
        ("two.pig", &format!("{start}c = FOREACH b GENERATE k; STORE c INTO 'two';")),
        (
            "three.meteor",
            "$a = read lines from 'a.tsv'; $n = group $a into count($a); write $n to 'three.txt';",
        ),
    ]);
    let plan = sandbox.succeed(&["explain", "one.pig", "two.pig"]).stdout;
    assert_eq!((plan.matches("] Source").count(), plan.matches("] Barrier").count()), (1, 1), "{plan}");
    sandbox.succeed(&["run", "one.pig", "--state", "state"]);
    assert_eq!(rows_parsed(&sandbox.succeed(&["run", "two.pig", "--state", "state"]).stderr), 0);
    assert_eq!(sandbox.read("two"), "Y\nX\n");

    append(&sandbox, "a.tsv", "z\t3\n");
    sandbox.succeed(&["run", "two.pig", "three.meteor", "--state", "state"]);
    assert_eq!((sandbox.read("two"), sandbox.read("three.txt")), ("Y\nX\nZ\n".into(), "3\n".into()));
    let clash = sandbox.freshet(&["run", "one.pig", "./one.pig"]);
    assert!(clash.code == Some(2) && clash.stderr.contains("`one` clashes with"), "{clash:?}");
}

#[test]
fn a_deleted_or_edited_output_is_written_again() {
    let sandbox = shop(100);
    sandbox.succeed(&RUN);
    fs::remove_file(sandbox.path("totals.jsonl")).unwrap();
    assert!(rerun_is_right(&sandbox).contains("wrote 1 output"));
    sandbox.write("totals.jsonl", sandbox.read("totals.jsonl").replace('1', "2"));
    assert!(rerun_is_right(&sandbox).contains("wrote 1 output"));
}

#[test]
fn a_stored_folder_is_written_again_only_if_it_must_be() {
    let sandbox = Sandbox::with(&[("job.pig", "a = LOAD 'a.tsv'; STORE a INTO 'out';"), ("a.tsv", "x\n")]);
    let run = || sandbox.succeed(&["run", "job.pig", "--state", "state"]).stderr;
    assert!(run().contains("wrote 1 output") && run().contains("wrote 0 outputs"));
    sandbox.write("out/part-00000", "y\n");
    assert!(run().contains("wrote 1 output"));
    assert_eq!(sandbox.read("out"), "x\n");
}

#[test]
fn a_failed_run_leaves_outputs_and_state_as_they_were() {
    let sandbox = shop(100);
    sandbox.succeed(&RUN);
    let (files, output, good) = (sandbox.files(), sandbox.read("totals.jsonl"), sandbox.read("sales.csv"));
    append(&sandbox, "sales.csv", "1,too,many,fields\n");
    let failed = sandbox.freshet(&RUN);
    assert!(
        failed.code == Some(1)
            && failed.stderr.contains("job.meteor:1:")
            && failed.stderr.contains("sales.csv:102:"),
        "{failed:?}"
    );
    assert_eq!((sandbox.files(), sandbox.read("totals.jsonl")), (files, output));
    sandbox.write("sales.csv", good);
    assert_eq!(rows_parsed(&rerun_is_right(&sandbox)), 0);
}

#[test]
fn damage_to_any_file_is_named_and_rebuilt() {
    let sandbox = shop(100);
    let flip: fn(&mut Vec<u8>) = |bytes| bytes[40] ^= 1;
    let harms = [Some(flip), Some(|bytes| bytes.truncate(30)), None];
    let arguments = [&RUN[..], &["--workers", "1"]].concat();
    sandbox.succeed(&arguments);
    let mut round = 0;
    for (number, harm) in (0..=data_files(&sandbox).len()).flat_map(|number| harms.map(|harm| (number, harm)))
    {
        fs::remove_dir_all(sandbox.path("state")).unwrap();
        sandbox.succeed(&arguments);
        let name = data_files(&sandbox).get(number).cloned().unwrap_or("state/freshet.manifest".into());
        let mut bytes = fs::read(sandbox.path(&name)).unwrap();
        fs::remove_file(sandbox.path(&name)).unwrap();
        harm.inspect(|harm| harm(&mut bytes)).inspect(|_| sandbox.write(&name, &bytes));
        round += 1;
        append(&sandbox, "sales.csv", &sales(100 + round..101 + round));
        let said = rerun_is_right(&sandbox);
        // Without a manifest there is no state, as after a first run that was killed.
        let is_named = said.starts_with("warning: the saved state was damaged") && said.contains(&name);
        assert!(is_named || (harm.is_none() && name.ends_with("manifest")), "{name}: {said}");
        assert!(sandbox.succeed(&RUN).stderr.starts_with("state: no input changed"));
    }
}

#[test]
fn state_of_a_newer_format_is_refused_and_left_alone() {
    let sandbox = shop(10);
    sandbox.succeed(&RUN);
    sandbox.write(
        "state/freshet.manifest",
        sandbox.read("state/freshet.manifest").replace("freshet-state 2 ", "freshet-state 3 "),
    );
    let content = || Vec::from_iter(sandbox.files().iter().map(|name| (name.clone(), sandbox.read(name))));
    let before = content();
    for arguments in [&RUN[..], &["state", "show", "state"], &["state", "clean", "state"]] {
        let refused = sandbox.freshet(arguments);
        assert!(refused.code == Some(1) && refused.stderr.contains("format version 3"), "{refused:?}");
    }
    assert_eq!(content(), before);
}

#[test]
fn other_files_are_never_removed() {
    let sandbox = shop(10);
    sandbox.write("state/notes.txt", "mine");
    assert!(sandbox.freshet(&RUN).stderr.contains("holds other files, such as notes.txt"));
    assert!(sandbox.freshet(&["state", "clean", "state"]).stderr.contains("holds no saved state"));
    assert_eq!(files_under(&sandbox.path("state")), ["notes.txt"]);

    fs::remove_file(sandbox.path("state/notes.txt")).unwrap();
    sandbox.succeed(&RUN);
    sandbox.write("state/freshet-7.data", "mine too");
    sandbox.succeed(&RUN);
    let shown = sandbox.succeed(&["state", "show", "state"]).stdout;
    assert!(
        shown.contains("format version 2")
            && shown.contains("reads csv 'sales.csv', reading price, shop: 1 file, 10 rows"),
        "{shown}"
    );
    sandbox.succeed(&["state", "clean", "state"]);
    assert_eq!(files_under(&sandbox.path("state")), ["freshet-7.data"]);
}

/// A limit on the size of files stands in for a full disk: with its signal ignored, writes past it fail.
#[test]
fn a_run_that_runs_out_of_space_fails_cleanly() {
    let sandbox = shop(2000);
    sandbox.succeed(&RUN);
    let mut failures = 0;
    for blocks in [0, 1, 2, 4, 16, 32] {
        append(&sandbox, "sales.csv", &sales(blocks..blocks + 1));
        let limited = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" \"$@\"");
        let mut shell = std::process::Command::new("sh");
        let run = shell
            .args(["-c", &limited, env!("CARGO_BIN_EXE_freshet")])
            .args(RUN)
            .current_dir(sandbox.path(""))
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&run.stderr);
        assert!(
            run.status.success() || (run.status.code() == Some(1) && said.contains("too large")),
            "{said}"
        );
        failures += usize::from(!run.status.success());
        assert!(rerun_is_right(&sandbox).starts_with("state: "));
    }
    assert!(failures > 0);
}

/// Kills a rerun as soon as it has made 0, 1, 2, ... changes to the folders, up to its last.
#[test]
fn after_a_kill_at_any_point_the_next_run_is_right() {
    let sandbox = shop(3000);
    sandbox.succeed(&RUN);
    let look = || {
        let entries = ["", "state"]
            .into_iter()
            .flat_map(|folder| fs::read_dir(sandbox.path(folder)).unwrap().flatten());
        Vec::from_iter(entries.map(|entry| (entry.file_name(), entry.metadata().map(|it| it.len()).ok())))
    };
    let mut kills = 0;
    for round in 0..60 {
        append(&sandbox, "sales.csv", &sales(round..round + 1));
        let (mut seen, mut changes, start) = (look(), 0, Instant::now());
        let mut run = sandbox.command(&RUN).stderr(Stdio::null()).spawn().unwrap();
        while changes < round % 15
            && run.try_wait().unwrap().is_none()
            && start.elapsed() < Duration::from_secs(60)
        {
            let now = look();
            changes += usize::from(now != std::mem::replace(&mut seen, now.clone()));
        }
        run.kill().unwrap();
        kills += usize::from(!run.wait().unwrap().success());
        // Now and then the input changes again first, so that a half-done commit could not be right by luck.
        if round % 2 == 1 {
            append(&sandbox, "sales.csv", "0,late,1\n");
        }
        let said = rerun_is_right(&sandbox);
        assert!(said.starts_with("state: ") && !said.contains("resumed 0"), "{said}");
        assert!(sandbox.files().iter().all(|name| !name.contains("draft") && !name.ends_with(".next")));
    }
    assert!(kills >= 10, "only {kills} runs were killed");
}

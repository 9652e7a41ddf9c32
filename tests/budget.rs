//! A job stays within its memory budget, and the budget changes no result.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use crate::sandbox::Sandbox;

/// Every primitive that holds rows, and a key with many rows on both sides of a join.
const SCRIPT: &str = "
    sales = LOAD 'sales' AS (id:int, shop:chararray, price:int, note:chararray);
    STORE (ORDER sales BY price DESC, note) INTO 'sorted';
    STORE (RANK sales BY note) INTO 'ranked';
    STORE (DISTINCT (FOREACH sales GENERATE shop, price)) INTO 'distinct';
    shops = GROUP sales BY shop;
    STORE (FOREACH shops GENERATE group, SUM(sales.price), MAX(sales.note), sales.id) INTO 'grouped';
    few = FILTER sales BY id < 150;
    STORE (JOIN few BY price % 2, (FOREACH few GENERATE price, note) BY price % 2) INTO 'joined';
    all = FOREACH (GROUP sales ALL) GENERATE AVG(sales.price) AS mean;
    STORE (FILTER sales BY price > all.mean) INTO 'dear';
    STORE (FILTER sales BY price > 3) INTO 'copied';";
const OUTPUTS: [&str; 7] = ["sorted", "ranked", "distinct", "grouped", "joined", "dear", "copied"];
const TIGHT: [&str; 6] = ["--memory", "64KiB", "--temp", "temp", "--workers", "2"];

fn sales(round: usize) -> String {
    let row = |id: usize| {
        let price = (id * 37 + if id.is_multiple_of(round + 1) { round } else { 0 }) % 101;
        format!("{id}\tshop{}\t{price}\tnote-{:040}\n", id % 300, id * 7919 % 4001)
    };
    (0..4000).map(row).collect()
}

fn shop() -> Sandbox {
    let sandbox = Sandbox::with(&[("job.pig", SCRIPT), ("sales", &sales(0))]);
    fs::create_dir(sandbox.path("temp")).unwrap();
    sandbox
}

fn outputs(sandbox: &Sandbox, flags: &[&[&str]]) -> [String; 7] {
    sandbox.succeed(&[&["run", "job.pig"], &flags.concat()[..]].concat());
    assert_eq!(sandbox.path("temp").read_dir().unwrap().count(), 0);
    OUTPUTS.map(|name| sandbox.read(name))
}

#[test]
fn a_tight_budget_changes_no_output() {
    let sandbox = shop();
    let want = outputs(&sandbox, &[]);
    assert!(want.iter().all(|text| text.len() > 10_000));
    for flags in [&[][..], &["--processes", "2"], &["--state", "state"]] {
        assert!(outputs(&sandbox, &[&TIGHT, flags]) == want, "{flags:?}");
    }
    sandbox.write("sales", sales(2));
    let rerun = outputs(&sandbox, &[&TIGHT, &["--state", "state", "--processes", "2"]]);
    assert!(rerun != want && rerun == outputs(&sandbox, &[]));
}

/// How many private files the process has open in its folder for spills.
fn spill_files(run: &Child, sandbox: &Sandbox) -> usize {
    let open = fs::read_dir(format!("/proc/{}/fd", run.id())).into_iter().flatten().flatten();
    let folder = sandbox.path("temp").canonicalize().unwrap();
    let spills = open.map(|it| it.path()).filter(|it| it.read_link().is_ok_and(|it| it.starts_with(&folder)));
    spills.flat_map(fs::metadata).filter(|it| it.permissions().mode() & 0o077 == 0).count()
}

#[test]
fn a_kill_during_a_spill_leaves_no_file_and_the_next_run_is_right() {
    let (sandbox, saved) = (shop(), ["--state", "state"]);
    for (round, files) in [(1, 2), (2, 5), (3, 8)] {
        sandbox.write("sales", sales(round));
        let arguments = [&["run", "job.pig"][..], &TIGHT, &saved].concat();
        let mut run = sandbox.command(&arguments).stderr(Stdio::null()).spawn().unwrap();
        while spill_files(&run, &sandbox) < files {
            assert!(run.try_wait().unwrap().is_none(), "the run has ended before it spilled");
        }
        run.kill().unwrap();
        assert!(!run.wait().unwrap().success());
        assert_eq!(sandbox.path("temp").read_dir().unwrap().count(), 0);
        assert!(outputs(&sandbox, &[&TIGHT, &saved]) == outputs(&sandbox, &[]), "round {round}");
    }
}

/// Makes 120 MB of rows from two small files.
fn wide_rows() -> (Sandbox, &'static str) {
    let texts = String::from_iter((0..100).map(|number| format!("{number:03}{}\n", "x".repeat(4000))));
    let numbers = String::from_iter((0..300).map(|number| format!("{number}\n")));
    let script =
        "a = LOAD 'texts' AS (text:chararray);\nb = LOAD 'numbers' AS (n:int);\nboth = CROSS b, a;\n";
    (Sandbox::with(&[("texts", &texts), ("numbers", &numbers)]), script)
}

#[test]
fn a_sort_of_many_times_the_budget_stays_near_it() {
    let (sandbox, start) = wide_rows();
    let script = format!("{start}STORE (ORDER both BY n DESC) INTO 'out';");
    let mut run =
        sandbox.command(&["run", "-e", &script, "--memory", "16MiB", "--workers", "2"]).spawn().unwrap();
    let mut peak_kilobytes = 0;
    while run.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", run.id())).unwrap_or_default();
        let field = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next());
        peak_kilobytes = peak_kilobytes.max(field.map_or(0, |it| it.parse().unwrap()));
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    assert!(run.wait().unwrap().success() && (1..80_000).contains(&peak_kilobytes), "{peak_kilobytes} kB");
    let out = sandbox.read("out");
    let want = (0..300).rev().flat_map(|n| (0..100).map(move |text| format!("{n}\t{text:03}x")));
    assert!(out.len() > 120_000_000 && out.lines().zip(want).all(|(line, start)| line.starts_with(&start)));
}

#[test]
fn wide_rows_are_numbered_and_scanned_in_small_ranges() {
    let rows = (0..1500).map(|id| format!("{id},{}\n", "x".repeat(10_000)));
    let script = "$t = read from 'wide.csv';
        $numbered = enumerate $t with key 'at';
        $steps = scan $r in $numbered on $r.id into { $r.at, $r.text, n: count($past) };
        $last = filter $steps where n == 1500 and length(text) > 0;
        $at = transform $last into at;
        write jsonl $at to '-';";
    let text = "id,text\n".to_owned() + &String::from_iter(rows);
    let sandbox = Sandbox::with(&[("wide.csv", &text), ("job.meteor", script)]);
    assert_eq!(sandbox.succeed(&["run", "job.meteor", "--memory", "16MiB"]).stdout, "1499\n");
}

#[test]
fn a_long_limit_need_not_fit() {
    let (sandbox, start) = wide_rows();
    let script = format!(
        "{start}some = FILTER both BY n < 30; first = LIMIT (ORDER some BY n DESC) 100000;
        DUMP (FOREACH (GROUP first ALL) GENERATE COUNT(first));"
    );
    assert_eq!(sandbox.succeed(&["run", "-e", &script, "--memory", "16MiB"]).stdout, "(3000)\n");
    let window = "$n = read from 'n.jsonl'; $s = sort $n order desc; $l = limit $s to 3 offset 65535; write jsonl $l to '-';";
    let numbers = String::from_iter((0..65_540).map(|number| format!("{number}\n")));
    let sandbox = Sandbox::with(&[("n.jsonl", &numbers), ("job.meteor", window)]);
    assert_eq!(sandbox.succeed(&["run", "job.meteor"]).stdout, "4\n3\n2\n");
}

#[test]
fn a_bag_that_does_not_fit_fails_with_its_line() {
    let (sandbox, start) = wide_rows();
    sandbox
        .write("job.pig", format!("{start}all = GROUP (FILTER both BY n < 40) ALL;\nSTORE all INTO 'out';"));
    for flags in [&[][..], &["--processes", "2"]] {
        let outcome = sandbox.freshet(&[&["run", "job.pig", "--memory", "16MiB"], flags].concat());
        assert_eq!(outcome.code, Some(1));
        assert!(
            outcome.stderr.contains("job.pig:4:") && outcome.stderr.contains("raise --memory"),
            "{}",
            outcome.stderr
        );
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn unusable_settings_are_refused_before_the_run() {
    let sandbox = shop();
    for (flags, words) in
        [(["--temp", "nowhere"], "--temp nowhere takes no files"), (["--memory", "512"], "with a unit")]
    {
        let outcome = sandbox.freshet(&[&["run", "job.pig"], &flags[..]].concat());
        assert!(outcome.code == Some(2) && outcome.stderr.contains(words), "{}", outcome.stderr);
    }
    let mut command = sandbox.command(&["run", "job.pig", "--memory", "64KiB"]);
    let output = command.env("TMPDIR", "nowhere").output().unwrap();
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8_lossy(&output.stderr).contains("cannot spill to nowhere")
    );
}

/// Runs freshet under the shell's limits.
fn limited(sandbox: &Sandbox, limits: &str, arguments: &[&str]) {
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &format!("ulimit {limits} && exec \"$@\""), "sh", env!("CARGO_BIN_EXE_freshet")]);
    let output = shell.args(arguments).current_dir(sandbox.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn many_workers_run_under_the_limits_of_a_batch_scheduler() {
    let sandbox = shop();
    limited(&sandbox, "-v 2000000", &["run", "job.pig", "--workers", "8"]);
    let want = sandbox.read("ranked");
    for round in [1, 0] {
        sandbox.write("sales", sales(round));
        limited(&sandbox, "-n 256", &["run", "job.pig", "--workers", "24", "--state", "state"]);
    }
    assert!(sandbox.read("ranked") == want);
}

#[test]
fn state_keeps_no_file_that_a_run_has_replaced() {
    let sandbox = shop();
    outputs(&sandbox, &[&["--state", "state"]]);
    sandbox.write("sales", "1\tshop\t5\tnote\n");
    outputs(&sandbox, &[&["--state", "state"]]);
    let sizes = sandbox.path("state").read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len());
    assert!(sizes.sum::<u64>() < 100_000);
}

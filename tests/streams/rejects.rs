//! A stream loses no row: one that it cannot use is listed, or fails the run.

use std::io::Write;

use super::Running;
use crate::sandbox::{Outcome, Sandbox};

const READ: &str = "a = SOCKET_READ '-' USING PigStream(',') AS (t: long, x: chararray);";
const COUNT: &str =
    "w = WINDOW u RANGE 5 SECONDS ON t; DUMP (FOREACH (GROUP w ALL) GENERATE WINDOW_START(), COUNT(w));";

/// The line and the text of each reject.
fn listed(sandbox: &Sandbox) -> Vec<String> {
    let entry = |line: &str| {
        let reject: serde_json::Value = serde_json::from_str(line).unwrap();
        format!("{} {}", reject["line"], reject["text"].as_str().unwrap())
    };
    sandbox.read("rejects").lines().map(entry).collect()
}

fn run(sandbox: &Sandbox, arguments: &[&str]) -> Outcome {
    let mut command = sandbox.command(&[&["run"], arguments].concat());
    command.stdin(std::fs::File::open(sandbox.path("in")).unwrap());
    Running::start(command).end()
}

/// With a list, the run gives `output` and the `rejects`. Without one it fails at the first of those, for `cause`.
#[track_caller]
fn assert_rejects(sandbox: &Sandbox, arguments: &[&str], output: &str, rejects: &[&str], cause: &str) {
    let outcome = run(sandbox, &[arguments, &["--rejects=rejects"]].concat());
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(0), output), "{outcome:?}");
    assert_eq!(listed(sandbox), rejects);
    assert!(outcome.stderr.contains(&format!("rejected {} row", rejects.len())), "{outcome:?}");
    let failed = run(sandbox, arguments);
    let place = format!("standard input, line {}: {cause}", rejects[0].split(' ').next().unwrap());
    assert!(
        failed.code == Some(1) && failed.stderr.contains(&place) && failed.stderr.contains("--rejects"),
        "{failed:?}"
    );
}

#[test]
fn a_row_that_is_late_timeless_or_from_the_far_future_is_rejected() {
    let pig = [
        (format!("{READ} u = a; {COUNT}"), "(0,1)\n(10,2)\n"),
        (format!("{READ} DUMP (MATCH_EVENT a PATTERN SEQ(A, B) ON t);"), "(1,a,12,b)\n(12,b,13,c)\n"),
    ];
    let meteor = [
        ("$w = window $a range 5 on t; $r = group $w into count($w);", "1\n2\n"),
        ("$m = match events $a pattern 'SEQ(A, B)' on t; $r = transform $m into B.t;", "12\n13\n"),
    ];
    let causes = [
        ("2", "the row is late by 10 s"),
        ("null", "the row's time is null"),
        ("99999999999", "the row's time is more than a day"),
    ];
    for (time, cause) in causes {
        for (script, output) in &pig {
            let sandbox = Sandbox::with(&[("in", &format!("1,a\n12,b\n{time},bad,more\n13,c\n"))]);
            assert_rejects(&sandbox, &["-e", script], output, &[&format!("3 {time},bad,more")], cause);
        }
        for (steps, output) in meteor {
            let script = format!("using stream; $a = read socket from '-'; {steps} write jsonl $r to '-';");
            let lines = format!("{{\"t\": 1}}\n\n{{\"t\": 12}}\n{{\"t\": {time}}}\n{{\"t\": 13}}");
            let sandbox = Sandbox::with(&[("in", &lines), ("s.meteor", &script)]);
            assert_rejects(&sandbox, &["s.meteor"], output, &[&format!("4 {{\"t\": {time}}}")], cause);
        }
    }
}

#[test]
fn a_malformed_line_is_rejected() {
    let sandbox =
        Sandbox::with(&[("s.meteor", "using stream; $a = read socket from '-'; write jsonl $a to '-';")]);
    sandbox.write("in", b"1\n{oops\n\n\"\xff\"\n12345678901234567890\n2");
    let rejects = ["2 {oops", "4 \"\u{fffd}\"", "5 1234567890"];
    assert_rejects(&sandbox, &["s.meteor", "--max-record=10"], "1\n2\n", &rejects, "invalid JSON");

    sandbox.write("in", "# no triple\nnonsense\n<a> <b> <c> .\n");
    let script = "DUMP (SOCKET_READ '-' USING RDFStream());";
    assert_rejects(&sandbox, &["-e", script], "(<a>,<b>,<c>)\n", &["2 nonsense"], "the line is no statement");
}

#[test]
fn a_row_of_a_file_needs_a_time_too_unless_pig_makes_it_null() {
    let meteor = "using stream; $a = read from 'in.jsonl'; $w = window $a range 10 on ts;
                  $n = group $r in $w into count($r); write jsonl $n to '-';";
    let sandbox =
        Sandbox::with(&[("in", "1,a\n,timeless\n"), ("in.jsonl", "{\"ts\":1}\n{}\n"), ("s.meteor", meteor)]);
    let failed = sandbox.freshet(&["run", "s.meteor"]);
    assert!(
        failed.code == Some(1) && failed.stderr.contains("in.jsonl:2: the row's time is null"),
        "{failed:?}"
    );
    assert_eq!(sandbox.succeed(&["run", "s.meteor", "--rejects=rejects"]).stdout, "1\n");
    assert_eq!(listed(&sandbox), ["2 {}"]);

    let pig = format!("{} u = a; {COUNT}", READ.replace("SOCKET_READ '-'", "LOAD 'in'"));
    let warned = sandbox.succeed(&["run", "-e", &pig]);
    assert!(warned.stdout == "(0,1)\n" && warned.stderr.contains("whose time is null"), "{warned:?}");
}

#[test]
fn data_faults_and_the_bad_lines_of_a_file_are_listed_beside_a_stream() {
    let script = "using stream; $a = read socket from '-'; $f = read from 'f.jsonl';
                  $b = transform $a into {k: n * 2};
                  $j = join $b, $f where $b.k == $f.k into $f.v; write jsonl $j to '-';";
    let (lines, file) = ("{\"n\":1}\n{\"n\":\"x\"}\n{\"n\":\"y\"}\n", "{\"k\":2,\"v\":7}\n{oops\n");
    let sandbox = Sandbox::with(&[("s.meteor", script), ("in", lines), ("f.jsonl", file)]);
    assert_eq!(run(&sandbox, &["s.meteor", "--rejects=rejects"]).stdout, "7\n");
    assert_eq!(listed(&sandbox), ["2 {oops", "2 {\"n\":\"x\"}", "2 {\"n\":\"y\"}"]);
}

#[test]
fn the_same_rows_are_late_whether_the_lines_come_at_once_or_one_by_one() {
    let lines = ["1,b", "2,a", "50,a", "3,b", "51,b", "100,b", "52,a"];
    let plans = [
        ("SPLIT a INTO p IF x == 'a', q OTHERWISE; u = UNION p, q;", "(0,2)\n(50,2)\n(100,1)\n"),
        ("u = UNION (FOREACH a GENERATE t + 1 AS t, x), a;", "(0,4)\n(50,4)\n(100,2)\n"),
        ("u = DISTINCT a;", "(0,2)\n(50,2)\n(100,1)\n"),
        ("u = JOIN a BY x, f BY x;", "(0,3)\n(50,3)\n(100,2)\n"),
        ("u = JOIN f BY x RIGHT, a BY x;", "(0,3)\n(50,3)\n(100,2)\n"),
        ("b = FOREACH a GENERATE t AS s; u = JOIN a BY t, b BY s;", "(0,2)\n(50,2)\n(100,1)\n"),
    ];
    for (plan, counts) in plans {
        let sandbox = Sandbox::with(&[("in", &lines.join("\n")), ("f", "a\nb\nb\n")]);
        let script = format!("{READ} f = LOAD 'f' AS (x: chararray); {plan} {COUNT}");
        assert_rejects(&sandbox, &["-e", &script], counts, &["4 3,b", "7 52,a"], "the row is late");

        // The echo of each line shows that it has been through the plan, and that its reject is in the file.
        let script = script.replace("'-'", "'$source'").replace("DUMP (F", "DUMP a; STORE (F");
        let script = format!("{} INTO 'out' USING PigStorage(',');", script.trim_end_matches(';'));
        let (run, mut socket) = Running::with_flags(&sandbox, &script, &["--rejects=rejects"]);
        for line in lines {
            writeln!(socket, "{line}").unwrap();
            run.expect(&[&format!("({line})")]);
        }
        assert_eq!(listed(&sandbox), ["4 3,b", "7 52,a"], "{plan}");
        drop(socket);
        assert_eq!(
            (run.end().code, sandbox.read("out")),
            (Some(0), counts.replace(['(', ')'], "")),
            "{plan}"
        );
    }
}

#[test]
fn no_row_is_late_where_two_sockets_meet_before_the_window() {
    let plans = [
        "u = JOIN a BY x, (FOREACH b GENERATE x) BY x;",
        "u = JOIN (UNION (FILTER a BY x == 'p'), (FILTER b BY x == 'q')) BY x, (LOAD 'f' AS (x: chararray)) BY x;",
    ];
    for plan in plans {
        let sandbox = Sandbox::with(&[("f", "p\nq\n")]);
        let (listener, address) = super::listen();
        let second = READ.replace("a =", "b =").replace("'-'", &format!("'{address}'"));
        let script =
            format!("{} {second} DUMP (UNION a, b); {plan} {COUNT}", READ.replace("'-'", "'$source'"));
        let (run, first) = Running::on_socket(&sandbox, &script);
        let mut sockets = [first, super::accept(listener)];
        for (socket, line) in [(0, "1,p"), (0, "50,q"), (1, "50,q"), (1, "60,p")] {
            writeln!(sockets[socket], "{line}").unwrap();
            run.expect(&[&format!("({line})")]);
        }
        drop(sockets);
        let end = run.end();
        assert_eq!((end.code, end.stdout.as_str()), (Some(0), "(0,1)\n(50,1)\n"), "{end:?}");
    }
}

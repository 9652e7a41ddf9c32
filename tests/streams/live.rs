//! What a run on sockets writes, and when.

use std::io::{ErrorKind, Write};
use std::time::Duration;

use super::{Running, accept, listen, serving, sorted_lines};
use crate::sandbox::Sandbox;

const READ: &str = "a = SOCKET_READ '$source' USING PigStream(',') AS (t: long, x: chararray);";

fn counts(window: &str) -> String {
    format!("{READ} w = WINDOW a {window}; r = FOREACH (GROUP w BY x) GENERATE group, COUNT(w); DUMP r;")
}

#[test]
fn a_window_is_written_when_the_watermark_reaches_its_end() {
    let sandbox = Sandbox::with(&[]);
    let script = counts("RANGE 10 SECONDS ON t LATENESS 2 SECONDS")
        + "STORE r INTO 'out'; DUMP (FILTER a BY x == 'mark');";
    let (run, mut socket) = Running::on_socket(&sandbox, &script);
    socket.write_all(b"1,a\n11,mark\n").unwrap();
    run.expect(&["(11,mark)"]);
    socket.write_all(b"9,a\n12,b\n").unwrap();
    run.expect(&["(a,2)"]);
    socket.write_all(b"25,c\n").unwrap();
    run.expect(&["(b,1)", "(mark,1)"]);
    assert!(sandbox.read("out").starts_with("a\t2\n"));
    run.interrupt();
    let end = run.end();
    assert_eq!((end.code, end.stdout.as_str()), (Some(0), "(c,1)\n"));
    assert_eq!(sandbox.read("out"), "a\t2\nb\t1\nmark\t1\nc\t1\n");
}

#[test]
fn the_clock_closes_windows_and_confirms_absences_on_an_idle_socket() {
    let absent = format!("{READ} m = MATCH_EVENT a PATTERN SEQ(A, NEG(B)) WITHIN 50 MILLISECONDS; DUMP m;");
    for (script, line) in [(counts("RANGE 50 MILLISECONDS"), "(a,1)"), (absent, "(1,a)")] {
        let sandbox = Sandbox::with(&[]);
        let (run, mut socket) = Running::on_socket(&sandbox, &script);
        socket.write_all(b"1,a\n").unwrap();
        run.expect(&[line]);
    }
}

#[test]
fn rows_wait_until_their_place_is_certain() {
    let sandbox = Sandbox::with(&[]);
    let (run, mut socket) = Running::on_socket(&sandbox, &format!("{READ} DUMP (WINDOW a ROWS 2 ON t);"));
    socket.write_all(b"1,a\n2,z\n2,b\n3,c\n").unwrap();
    run.expect(&["(1,a)", "(2,b)"]);
    drop(socket);
    assert_eq!(run.end().stdout, "(2,z)\n(3,c)\n");
}

#[test]
fn a_match_is_written_once_no_row_can_change_it() {
    let sandbox = Sandbox::with(&[]);
    let script = format!("{READ} m = MATCH_EVENT a PATTERN SEQ(A, B) WITH (B: x == A.x); DUMP m;");
    let (run, mut socket) = Running::on_socket(&sandbox, &script);
    socket.write_all(b"1,never\n2,b\n3,b\n").unwrap();
    run.expect(&["(2,b,3,b)"]);
}

#[test]
fn what_is_revised_comes_with_signs_and_is_stored_as_it_ends() {
    let sandbox = Sandbox::with(&[]);
    let script =
        format!("{READ} r = FOREACH (GROUP a BY x) GENERATE group, MAX(a.t); DUMP r; STORE r INTO 'out';");
    let (run, mut socket) = Running::on_socket(&sandbox, &script);
    socket.write_all(b"1,a\n").unwrap();
    run.expect(&["+\t(a,1)"]);
    socket.write_all(b"2,a\n").unwrap();
    run.expect(&["-\t(a,1)", "+\t(a,2)"]);
    socket.write_all(b"0,a\n5,b\n").unwrap();
    drop(socket);
    assert_eq!(run.end().stdout, "+\t(b,5)\n");
    assert_eq!(sandbox.read("out"), "a\t2\nb\t5\n");
}

#[test]
fn what_only_grows_comes_as_it_appears() {
    let sandbox = Sandbox::with(&[("f", "a\tattic\n")]);
    let script = format!("{READ} f = LOAD 'f' AS (x: chararray, p); DUMP (DISTINCT (JOIN a BY x, f BY x));");
    let (run, mut socket) = Running::on_socket(&sandbox, &script);
    for (line, joined) in [("1,a\n1,b\n", "(1,a,a,attic)"), ("1,a\n2,a\n", "(2,a,a,attic)")] {
        socket.write_all(line.as_bytes()).unwrap();
        run.expect(&[joined]);
    }
}

#[test]
fn one_socket_of_a_union_does_not_make_the_other_late() {
    let [a, b] = ["100\n200\n", "1\n2\n101\n"].map(serving);
    let script = format!(
        "a = SOCKET_READ '{a}' AS (t: int); b = SOCKET_READ '{b}' AS (t: int); w = WINDOW (UNION a, b) RANGE 10 SECONDS ON t;
         DUMP (ACCUMULATE w GENERATE COUNT(t));"
    );
    assert_eq!(Sandbox::with(&[]).succeed(&["run", "-e", &script]).stdout, "(2)\n(2)\n(1)\n");
}

const SPLIT: &str = "SPLIT a INTO p IF x == 'a', q OTHERWISE; u = UNION p, q;";
const COUNT_BY_FIVE: &str =
    "w = WINDOW u RANGE 5 SECONDS ON t; DUMP (FOREACH (GROUP w ALL) GENERATE WINDOW_START(), COUNT(w));";

#[test]
fn an_idle_branch_of_a_socket_holds_no_window_open() {
    let sandbox = Sandbox::with(&[]);
    for start in ["", "a = DISTINCT a;"] {
        let (run, mut socket) =
            Running::on_socket(&sandbox, &format!("{READ} {start} {SPLIT} {COUNT_BY_FIVE}"));
        socket.write_all(b"1,a\n50,a\n100,a\n").unwrap();
        run.expect(&["(0,1)", "(50,1)"]);
    }
}

#[test]
fn an_outer_join_that_keeps_the_rows_of_a_socket_takes_windows_and_patterns() {
    let sandbox = Sandbox::with(&[("f", "a\tattic\na\tannex\nc\tcellar\n")]);
    let start = format!("{READ} f = LOAD 'f' AS (x: chararray, p: chararray);");
    for join in ["a BY x LEFT, f BY x", "f BY x RIGHT, a BY x"] {
        let start = format!("{start} j = FOREACH (JOIN {join}) GENERATE t, p;");
        let (run, mut socket) =
            Running::on_socket(&sandbox, &format!("{start} DUMP (WINDOW j RANGE 5 SECONDS ON t);"));
        socket.write_all(b"1,a\n2,b\n3,\n50,c\n").unwrap();
        run.expect(&["(1,annex)", "(1,attic)", "(2,)", "(3,)"]);
        socket.write_all(b"100,c\n").unwrap();
        run.expect(&["(50,cellar)"]);
        drop(socket);
        assert_eq!(run.end().stdout, "(100,cellar)\n");

        let pattern = "DUMP (MATCH_EVENT j PATTERN SEQ(A, B) WITH (A: p IS NULL) ON t);";
        let (run, mut socket) = Running::on_socket(&sandbox, &format!("{start} {pattern}"));
        socket.write_all(b"1,c\n2,b\n3,c\n4,c\n").unwrap();
        run.expect(&["(2,,3,cellar)"]);
    }
}

#[test]
fn distinct_rows_are_matched_at_the_time_of_their_first_copy() {
    let lines = "1,z\n2,b\n3,z\n9,a\n11,b\n12,z\n12,z\n";
    let sandbox = Sandbox::with(&[("in", lines)]);
    let file = READ.replace("SOCKET_READ '$source'", "LOAD 'in'");
    for read in [file, READ.replace("$source", &serving(lines))] {
        let script = format!(
            "{read} w = WINDOW a RANGE 10 SECONDS ON t; f = DISTINCT (FOREACH w GENERATE x);
             DUMP (MATCH_EVENT f PATTERN SEQ(A, B) WITHIN 2 SECONDS);"
        );
        assert_eq!(sandbox.succeed(&["run", "-e", &script]).stdout, "(z,b)\n(b,z)\n");
    }
}

#[test]
fn matches_are_not_late_for_a_window_on_their_first_row() {
    let rest = "m = MATCH_EVENT a PATTERN SEQ(A, B) WITH (B: x == A.x) WITHIN 10 SECONDS ON t;
                DUMP (WINDOW m RANGE 2 SECONDS ON A::t); DUMP (FOREACH m GENERATE 'match');";
    let sandbox = Sandbox::with(&[]);
    let (run, mut socket) = Running::on_socket(&sandbox, &format!("{READ} {rest}"));
    socket.write_all(b"1,slow\n4,fast\n5,fast\n6,other\n").unwrap();
    run.expect(&["(match)"]);
    socket.write_all(b"9,slow\n30,other\n").unwrap();
    run.expect(&["(1,slow,9,slow)", "(match)"]);
}

#[test]
fn display_shows_the_whole_table_again_at_each_change() {
    let sandbox = Sandbox::with(&[]);
    let (run, mut socket) = Running::on_socket(
        &sandbox,
        &format!("{READ} DISPLAY (FOREACH (GROUP a BY x) GENERATE group, COUNT(a));"),
    );
    socket.write_all(b"1,b\n").unwrap();
    run.expect(&["%table", "group\t$1", "b\t1"]);
    socket.write_all(b"1,a\n").unwrap();
    drop(socket);
    assert_eq!(run.end().stdout, "%table\ngroup\t$1\na\t1\nb\t1\n");
}

#[test]
fn triples_are_matched_by_window() {
    let source = serving("<a> <knows> <b> .\n# no triple\n<b> <knows> <c> .\n<c> <knows> <d> .\n");
    let script = format!(
        "t = SOCKET_READ '{source}' USING RDFStream(); w = WINDOW t ROWS 2;
         DUMP (BGP_FILTER w BY {{ ?x <knows> ?y . ?y <knows> ?z }});"
    );
    let outcome = Sandbox::with(&[]).succeed(&["run", "-e", &script]);
    assert_eq!(outcome.stdout, "(<a>,<b>,<c>)\n");
}

#[test]
fn a_line_beyond_the_limit_fails_the_run_and_keeps_what_came_before() {
    let sandbox = Sandbox::with(&[]);
    let source = serving(&format!("a\nb\n{}", "x".repeat(3 << 20)));
    let script = format!("a = SOCKET_READ '{source}' AS (x); STORE (WINDOW a ROWS 5) INTO 'out';");
    let outcome = sandbox.freshet(&["run", "--max-record", "1MiB", "-e", &script]);
    assert!(outcome.code == Some(1) && outcome.stderr.contains("line 3: a record is longer"), "{outcome:?}");
    assert_eq!(sandbox.read("out"), "a\nb\n");
}

#[test]
fn a_consumer_that_does_not_read_stops_the_producer_and_a_second_interrupt_ends_that() {
    const FAR_BEYOND_ALL_BUFFERS: usize = 256 << 20;
    let ((listener, sink), sandbox) = (listen(), Sandbox::with(&[]));
    let (run, mut socket) = Running::on_socket(&sandbox, &format!("{READ} SOCKET_WRITE a TO '{sink}';"));
    let (_consumer, lines) = (accept(listener), format!("1,{}\n", "x".repeat(1000)).repeat(64));
    socket.set_write_timeout(Some(Duration::from_secs(1))).unwrap();
    let stall =
        (0..FAR_BEYOND_ALL_BUFFERS / lines.len()).find_map(|_| socket.write_all(lines.as_bytes()).err());
    assert_eq!(stall.map(|error| error.kind()), Some(ErrorKind::WouldBlock));
    run.interrupt();
    // Signals that come at once would count as one.
    std::thread::sleep(Duration::from_millis(300));
    run.interrupt();
    assert_eq!(run.end().code, Some(130));
}

#[test]
fn zeromq_carries_rows_between_two_runs() {
    let rows = String::from_iter((0..3000).map(|number| format!("{number}\n")));
    let sandbox = Sandbox::with(&[("in", &rows)]);
    let subscriber = "a = SOCKET_READ 'ipc://bus' MODE ZMQ AS (n: int); DUMP (ACCUMULATE (WINDOW a ROWS 3000) GENERATE SUM(n));";
    let run = Running::start(sandbox.command(&["run", "-e", subscriber]));
    sandbox.succeed(&["run", "-e", "a = LOAD 'in'; SOCKET_WRITE a TO 'ipc://bus' MODE ZMQ;"]);
    run.expect(&["(4498500)"]);
    run.interrupt();
    assert_eq!(run.end().code, Some(0));
}

#[test]
fn replay_serves_a_file_to_a_script_that_started_first() {
    let (sandbox, address) = (Sandbox::with(&[("in", "b\na\nc")]), listen().1);
    let run = Running::start(sandbox.command(&[
        "run",
        "--processes",
        "2",
        "-e",
        &format!("DUMP (SOCKET_READ '{address}');"),
    ]));
    let replay = Running::start(sandbox.command(&["replay", "in", "--listen", &address, "--rate", "100"]));
    assert_eq!(sorted_lines(&run.end().stdout), ["(a)", "(b)", "(c)"]);
    assert_eq!(replay.end().code, Some(0));
}

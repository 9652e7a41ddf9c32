//! A window gives what its rows would give as a whole relation, from a file and from a socket.

use std::path::Path;

use regex::{Captures, Regex};

use super::{serving, sorted_lines};
use crate::sandbox::Sandbox;

/// Each case with the column of its times.
const CASES: [(&str, usize); 8] = [
    ("cep-and-or", 0),
    ("cep-first-recent-contiguous", 0),
    ("cep-negation", 0),
    ("example-linear-road", 0),
    ("example-window-word-count", 1),
    ("window-file-without-event-time", 1),
    ("window-join", 0),
    ("window-rows-accumulate", 0),
];

#[test]
fn the_cases_give_the_same_over_sockets() {
    let load = Regex::new(r"LOAD '([\w.]+)'").unwrap();
    let placements = [&[][..], &["--processes", "2"]];
    for ((name, column), flags) in CASES.into_iter().flat_map(|case| placements.map(|flags| (case, flags))) {
        let sandbox =
            Sandbox::copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/piglet").join(name));
        let socket = |found: &Captures| {
            let text = sandbox.read(&found[1]);
            let mut lines = Vec::from_iter(text.split_inclusive('\n'));
            lines.sort_by_key(|line| {
                line.split('\t').nth(column).and_then(|it| it.trim().parse::<i64>().ok())
            });
            // This table has no times.
            if &found[1] == "places.tsv" {
                found[0].to_owned()
            } else {
                format!("SOCKET_READ '{}'", serving(&lines.concat()))
            }
        };
        let script = load.replace_all(&sandbox.read("script.pig"), socket).into_owned();
        assert!(script.contains("SOCKET_READ"));
        sandbox.succeed(&[&["run", "-e", &script], flags].concat());
        for expected in sandbox.files().iter().filter(|path| path.starts_with("expected/")) {
            let (got, want) =
                (sandbox.read(&expected["expected/".len()..expected.len() - 4]), sandbox.read(expected));
            assert_eq!(sorted_lines(&got), sorted_lines(&want), "{name}");
            assert!(got == want || !sandbox.path("ordered").exists(), "{name}");
        }
    }
}

const SCHEMA: &str = "AS (ts: long, who: chararray, v: int)";

/// Each makes `r` of the window `w` and the file `f`. Together they use every primitive.
const OPERATORS: [&str; 17] = [
    "r = FOREACH (GROUP w BY who) GENERATE group, COUNT(w), SUM(w.v), MIN(w.v), w.v;",
    "r = DISTINCT (FOREACH w GENERATE who);",
    "r = LIMIT (ORDER w BY v DESC) 2;",
    "r = RANK w BY v DENSE;",
    "r = JOIN f BY who, w BY who;",
    "r = JOIN w BY who FULL OUTER, f BY who;",
    "x = FILTER w BY v > 4; r = JOIN w BY who LEFT, x BY who;",
    "r = FOREACH (COGROUP w BY who, f BY who) GENERATE group, COUNT(w), COUNT(f);",
    "r = CROSS f, w;",
    "r = UNION (FOREACH w GENERATE who), (FOREACH f GENERATE who);",
    "r = ACCUMULATE (FILTER w BY v > 7) GENERATE COUNT(v), MAX(v);",
    "m = ACCUMULATE w GENERATE AVG(v) AS mean; r = FILTER w BY v > m.mean;",
    "m = ACCUMULATE w GENERATE MAX(v) AS most; r = FOREACH f GENERATE who, m.most;",
    "r = METEOR { remove duplicates $w where levenshtein(who) > 0.6 retain max(v) };",
    "x = JOIN w BY who, f BY who; r = MATCH_EVENT x PATTERN SEQ(A, NEG(X), B) WITH (X: v > A.v, B: place == A.place) $on;",
    "DEFINE up(x, w) RETURNS y { j = JOIN $x BY n, $w BY v; $y = DISTINCT (UNION $x, (FOREACH j GENERATE n + 1 AS n)); };
     s = FOREACH f GENERATE (int) SIZE(who) - 1 AS n; r = ITERATE up(s, w);",
    "r = MATCH_EVENT w PATTERN SEQ(A, NEG(B)) WITH (B: who == A.who) $on;",
];

fn script(first_lines: &str, on: &str) -> String {
    let stored =
        OPERATORS.iter().enumerate().map(|(number, it)| format!("{it} STORE r INTO 'out{number}';\n"));
    let file = "f = LOAD 'f' AS (who: chararray, place: chararray);";
    format!("{first_lines}\n{file}\n{}", String::from_iter(stored).replace("$on", on))
}

#[test]
fn every_operator_works_per_window() {
    let who = ["anna", "anne", "bert", "carl", "berta"];
    let rows = Vec::from_iter(
        (0..24_i64).map(|at| (at * at / 16 - 7, who[(at * 7 % 11 % 5) as usize], at * 13 % 10)),
    );
    let text = |rows: &[(i64, &str, i64)]| {
        String::from_iter(rows.iter().map(|(ts, who, v)| format!("{ts}\t{who}\t{v}\n")))
    };
    let run = |rows: &str, script: String, flags: &[&str]| {
        let sandbox = Sandbox::with(&[("in", rows), ("f", "anna\tattic\nbert\tattic\ndora\tbarn\n")]);
        sandbox.succeed(&[&["run", "--workers", "3", "-e", &script], flags].concat());
        Vec::from_iter((0..OPERATORS.len()).map(|number| sandbox.read(&format!("out{number}"))))
    };
    let mut sequence = rows.clone();
    sequence.sort();
    let by_time =
        |k: i64| Vec::from_iter(rows.iter().copied().filter(|row| (k * 8..k * 8 + 12).contains(&row.0)));
    let by_position = |k: usize| Vec::from_iter(sequence.iter().copied().skip(k * 7).take(10));
    let kinds = [
        ("RANGE 12 SECONDS SLIDE RANGE 8 SECONDS", Vec::from_iter((-3..5).map(by_time))),
        ("ROWS 10 SLIDE ROWS 7", Vec::from_iter((0..5).map(by_position))),
    ];
    for (extent, windows) in kinds {
        // UNION takes the file order away, which a window does not have either.
        let whole = script(
            &format!("a = LOAD 'in' {SCHEMA}; w = UNION a, (FILTER a BY false);"),
            "WITHIN 1 DAY ON ts",
        );
        let each = Vec::from_iter(
            windows.iter().filter(|rows| !rows.is_empty()).map(|rows| run(&text(rows), whole.clone(), &[])),
        );
        let socket = || format!("SOCKET_READ '{}'", serving(&text(&rows)));
        let elsewhere = ["--processes", "2", "--memory", "1KiB"];
        for (source, flags) in [("LOAD 'in'".to_owned(), &[][..]), (socket(), &[]), (socket(), &elsewhere)] {
            let got = run(
                &text(&rows),
                script(&format!("a = {source} {SCHEMA}; w = WINDOW a {extent} ON ts;"), ""),
                flags,
            );
            for (number, operator) in OPERATORS.iter().enumerate() {
                let want = String::from_iter(each.iter().map(|outputs| outputs[number].as_str()));
                assert!(!want.is_empty(), "{operator}");
                assert_eq!(got[number], want, "{operator} on {extent} from {source} with {flags:?}");
            }
        }
    }
}

fn printed(rows: &str, statements: &str) -> String {
    Sandbox::with(&[("in", rows)]).succeed(&["run", "--now", "2020-01-01T00:00:07Z", "-e", statements]).stdout
}

#[test]
fn bounds_are_spelled_as_the_times_are() {
    let bounds = |rows: &str, schema: &str, window: &str| {
        let last = "r = FOREACH w GENERATE WINDOW_START(), WINDOW_END(); DUMP r;";
        printed(rows, &format!("a = LOAD 'in' AS (t: {schema}); w = WINDOW a {window}; {last}"))
    };
    let minute = "(2020-01-01T00:00:00.000Z,2020-01-01T00:01:00.000Z)\n";
    assert_eq!(bounds("2020-01-01T01:00:30+01:00", "chararray", "RANGE 1 MINUTE ON t"), minute);
    assert_eq!(bounds("2020-01-01T00:00:59.999Z", "datetime", "RANGE 1 MINUTE ON t"), minute);
    assert_eq!(bounds("x", "chararray", "RANGE 60 SECONDS"), minute);
    assert_eq!(bounds("-1", "long", "RANGE 2 SECONDS ON t MILLISECONDS"), "(-2000,0)\n");
    assert_eq!(bounds("4.999\n5", "double", "RANGE 5 SECONDS ON t"), "(0,5)\n(5,10)\n");
    assert_eq!(bounds("7", "bytearray", "RANGE 1 DAY ON $0 HOURS"), "(0,24)\n");
    assert_eq!(bounds("a\nb\nc\nd", "chararray", "ROWS 1 SLIDE ROWS 3"), "(0,1)\n(3,4)\n");
}

#[test]
fn a_file_arrives_in_line_order_unless_it_has_a_timestamp() {
    let pairs = |clause: &str| {
        let rest =
            "b = FOREACH a GENERATE t AS u; r = FOREACH (GROUP (WINDOW b ROWS 2) ALL) GENERATE $1; DUMP r;";
        printed("3\n1\n4\n2\n", &format!("a = LOAD 'in' AS (t: int) {clause}; {rest}"))
    };
    assert_eq!(pairs(""), "({(1),(3)})\n({(2),(4)})\n");
    assert_eq!(pairs("TIMESTAMP(t)"), "({(1),(2)})\n({(3),(4)})\n");
}

#[test]
fn a_match_in_a_window_keeps_its_sequence_without_the_time_field() {
    let script =
        "a = LOAD 'in' AS (t: int, x: chararray); w = FOREACH (WINDOW a RANGE 10 SECONDS ON t) GENERATE x;
                  m = MATCH_EVENT w PATTERN SEQ(A, B) WITHIN 2 SECONDS; DUMP m;";
    assert_eq!(printed("2\ta\n1\tb\n9\tc\n10\td\n", script), "(b,a)\n");
}

#[test]
fn display_prints_a_table_for_each_window() {
    let script = "a = LOAD 'in' AS (t: int); w = WINDOW a ROWS 2; DISPLAY w;";
    assert_eq!(printed("2\n1\n3\n", script), "%table\nt\n1\n2\n%table\nt\n3\n");
}

#[test]
fn meteor_has_windows_and_patterns() {
    let rows = r#"{"t": 1.5, "id": 1}
                  {"t": 2, "id": 2}
                  {"t": 2.25, "id": 1}
                  {"t": "2020-01-01T00:00:01Z", "id": 1}"#;
    let rest = "$w = window $a range 1.5 on t;
                $n = group $w into {start: windowStart(), n: count($w)};
                write jsonl $n to 'n';
                $m = match events $a pattern 'SEQ(A, OR(B, C))' with {B: id == $A.id, C: id > 5} within 1 on t;
                write jsonl $m to 'm';";
    for source in ["jsonl from 'in'".to_owned(), format!("socket from '{}'", serving(rows))] {
        let sandbox = Sandbox::with(&[
            ("in", rows),
            ("s.meteor", &format!("using stream; $a = read {source}; {rest}")),
        ]);
        sandbox.succeed(&["run", "s.meteor"]);
        let read = |name| sandbox.read(name).replace(' ', "");
        assert_eq!(read("n"), "{\"start\":1.5,\"n\":3}\n{\"start\":\"2020-01-01\",\"n\":1}\n");
        assert_eq!(read("m"), "{\"A\":{\"t\":1.5,\"id\":1},\"B\":{\"t\":2.25,\"id\":1},\"C\":null}\n");
    }
}

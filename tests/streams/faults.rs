//! Scripts that are refused before any socket is opened.

use crate::sandbox::Sandbox;

#[test]
fn faults_name_their_line_and_cause() {
    let start = "a = LOAD 'in' AS (t: long, x: chararray); s = SOCKET_READ '127.0.0.1:1' AS (t: long, x: chararray); \
                 w = WINDOW a ROWS 2;";
    let faults = [
        ("r = WINODW a ROWS 2;", "did you mean `WINDOW`"),
        ("r = WINDOW a ROWS 2 SLIDE RANGE 1 SECOND;", "cannot mix"),
        ("r = WINDOW a RANGE 0 SECONDS;", "must be positive"),
        ("r = WINDOW a RANGE 5 WEEKS;", "a unit"),
        ("r = WINDOW a RANGE 99999999999999 DAYS;", "too long"),
        ("r = WINDOW a RANGE 9 DAYS SLIDE RANGE 1 SECOND;", "more than 100000 windows"),
        ("r = WINDOW w ROWS 2;", "windowed already"),
        ("r = WINDOW (DISTINCT a) ROWS 2;", "needs an event time"),
        ("r = WINDOW (ORDER a BY x) ROWS 2;", "needs an event time"),
        ("r = WINDOW a ROWS 2 ON y;", "no field `y`"),
        ("r = WINDOW (FOREACH (LOAD 'in' AS (t, x) TIMESTAMP(t)) GENERATE x) ROWS 2;", "TIMESTAMP `t`"),
        ("r = WINDOW (ACCUMULATE s GENERATE MAX(t) AS t) ROWS 2 ON t;", "can be taken back"),
        ("r = UNION w, (WINDOW a ROWS 3);", "cannot be paired"),
        ("r = JOIN w BY x, s BY x;", "cannot be paired"),
        ("r = FOREACH a GENERATE WINDOW_START();", "outside a window"),
        ("r = METEOR { transform $a into {t: windowEnd()} };", "outside a window"),
        ("r = MATCH_EVENT a PATTERN SEQ(A, A);", "occurs twice"),
        ("r = MATCH_EVENT a PATTERN SQE(A, B);", "no pattern"),
        ("r = MATCH_EVENT a PATTERN AND(A, NEG(B));", "directly in a `SEQ`"),
        ("r = MATCH_EVENT a PATTERN SEQ(A, NEG(B));", "needs `WITHIN` or a window"),
        ("r = MATCH_EVENT a PATTERN SEQ(A, B) WITH (C: t > 1);", "not in the pattern"),
        ("r = MATCH_EVENT a PATTERN SEQ(A, B) WITH (A: t == B.t);", "stands later"),
        ("r = MATCH_EVENT a PATTERN SEQ(A, NEG(X), B) WITH (B: t == X.t);", "under `NEG`"),
        ("r = MATCH_EVENT a PATTERN AND(A, B, C, D, E, F, G, H);", "more than 5040 orders"),
        ("r = MATCH_EVENT a PATTERN A MODE recent;", "no mode"),
        ("r = WINDOW (JOIN a BY x LEFT, s BY x) ROWS 2 ON a::t;", "can be taken back"),
        ("r = WINDOW (JOIN s BY x FULL, a BY x) ROWS 2 ON s::t;", "can be taken back"),
        ("z = FILTER s BY t > 1; r = WINDOW (JOIN s BY x LEFT, z BY x) ROWS 2 ON s::t;", "can be taken back"),
        ("r = MATCH_EVENT (GROUP w BY x) PATTERN A;", "needs an event time"),
        ("r = SOCKET_READ 'localhost';", "no TCP address"),
        ("r = SOCKET_READ 'udp://127.0.0.1:1' MODE ZMQ;", "no ZeroMQ address"),
        ("MATERIALIZE s; r = s;", "comes from a socket"),
    ];
    for (line, cause) in faults {
        let outcome =
            Sandbox::with(&[("s.pig", &format!("{start}\n{line}\nDUMP r;"))]).freshet(&["check", "s.pig"]);
        let is_told = outcome.stderr.contains("s.pig:2:") && outcome.stderr.contains(cause);
        assert!(outcome.code == Some(2) && is_told, "{line}\n{}", outcome.stderr);
    }
}

#[test]
fn a_socket_cannot_be_read_again_from_saved_state() {
    for flags in [&["--state", "state"][..], &["--watch"], &["--changes", "list"]] {
        let sandbox = Sandbox::with(&[]);
        let outcome = sandbox.freshet(&[&["run", "-e", "DUMP (SOCKET_READ '127.0.0.1:1');"], flags].concat());
        assert!(outcome.code == Some(2) && outcome.stderr.contains(flags[0]), "{outcome:?}");
        assert!(sandbox.files().is_empty());
    }
}

#[test]
fn the_new_keywords_are_not_reserved() {
    let script = "window = LOAD 'in' AS (rows: int, timestamp: int); socket_write = window; to = WINDOW socket_write ROWS 1 ON rows;
                  pattern = FOREACH to GENERATE timestamp; DUMP pattern;";
    assert_eq!(Sandbox::with(&[("in", "1\t2\n")]).succeed(&["run", "-e", script]).stdout, "(2)\n");
}

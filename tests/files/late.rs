//! A value far down in a file has as much say in its column's type as the first.

use super::*;

const LAST: &str = "$x = read from input; $x = filter $x where n != 1; write jsonl $x to '-';";

/// More than 1 MiB of this row, and then the last.
fn long(header: &str, row: &str, last: &[u8]) -> Vec<u8> {
    [header.as_bytes(), row.replace('_', &"x".repeat(2000)).repeat(600).as_bytes(), last].concat()
}

#[test]
fn a_late_row_overturns_the_guess() {
    let script = "$x = read from input; $x = transform $x into n; $x = unique $x; write jsonl $x to '-';";
    let cases: [(_, &str, &[&str]); 6] = [
        ("1;_\n", "2,5;a\n", &["1", "2.5"]),
        ("1;_\n", "007;a\n", &["\"007\"", "\"1\""]),
        ("1.200;_\n", "1.000,25;a\n", &["1000.25", "1200"]),
        ("1.5;_\n", "2,5;a\n", &["\"1.5\"", "\"2,5\""]),
        ("13/06/2012;_\n", "06/13/2012;a\n", &["\"06/13/2012\"", "\"13/06/2012\""]),
        ("1;_\n", "2;\"a;b\nc\"\n", &["1", "2"]),
    ];
    for (row, late, lines) in cases {
        let content = long("n;t\n", row, [late, &row.repeat(5000)].concat().as_bytes());
        for flags in [&[][..], &["--processes", "2"]] {
            assert_gives(&run(script, "x.csv", &content, flags), lines, &[]);
        }
    }
}

#[test]
fn the_end_of_a_long_file_is_judged_too() {
    let count = "$x = read from input; $x = group $r in $x into count($r); write jsonl $x to '-';";
    assert_gives(&run(count, "x.csv", long("t,n\n", "_,1\n", b"Total,600\n"), &["--quiet"]), &["600"], &[]);
    assert_fails(
        &run(count, "x.csv", long("t,n\n", "_,1\n", b"xx"), &[]),
        1,
        "x.csv:602: the file may be cut short",
    );
    assert_fails(
        &run(count, "x.csv", long("t,n\n", "_,1\n", b"caf\xe9,2\n"), &[]),
        1,
        "x.csv:602: the text is not",
    );
}

#[test]
fn a_rerun_reads_an_unchanged_chunk_anew_when_the_start_says_so() {
    let sandbox = Sandbox::with(&[("s.meteor", LAST)]);
    let rerun = |first_row: &str| {
        sandbox.write("x.csv", long(&format!("n;t;d\n{first_row}"), "1;_;\n", b"2;a;1.234\n"));
        sandbox.succeed(&["run", "s.meteor", "-p", "input=x.csv", "--state", "state"]).stdout
    };
    assert_eq!(rerun("1;a;1.5\n"), "{\"n\":2,\"t\":\"a\",\"d\":1.234}\n");
    assert_eq!(rerun("1;a;1.000,5\n"), "{\"n\":2,\"t\":\"a\",\"d\":1234}\n");
}

#[test]
fn a_rerun_in_which_one_value_changes_a_type_equals_a_fresh_run() {
    let script = "$x = read from 'in'; $x = transform $x into n; $x = unique $x; write jsonl $x to '-';";
    let sandbox = Sandbox::with(&[("s.meteor", script), ("in/a.csv", "n\n1\n")]);
    for (other, expected) in [("2", "1\n2\n"), ("x", "\"1\"\n\"x\"\n"), ("2", "1\n2\n")] {
        sandbox.write("in/b.csv", format!("n\n{other}\n"));
        assert_eq!(sandbox.succeed(&["run", "s.meteor", "--state", "state"]).stdout, expected);
    }
}

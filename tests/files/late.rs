//! What lies past the first 1 MiB, and what saved state makes of a file whose start has changed.

use super::*;

const LAST: &str = "$x = read from input; $x = filter $x where n != 1; write jsonl $x to '-';";

/// More than 1 MiB of this row, and then the last.
fn long(header: &str, row: &str, last: &[u8]) -> Vec<u8> {
    [header.as_bytes(), row.replace('_', &"x".repeat(2000)).repeat(600).as_bytes(), last].concat()
}

#[test]
fn no_guess_alters_a_late_row() {
    let cases: [(_, _, &[u8], _, &[&str]); 10] = [
        ("n;t\n", "1;_\n", b"2;\"a;b\nc\"\n", r#"{"n":2,"t":"a;b\nc"}"#, &[]),
        ("n,t\n", "1,_\n", b"2.5,a\n", r#"{"n":2.5,"t":"a"}"#, &[]),
        ("n;t\n", "1;_\n", b"2,5;a\n", r#"{"n":"2,5","t":"a"}"#, &["`decimal ','`"]),
        ("n,t\n", "1,_\n", b"2,caf\xe9\n", r#"{"n":2,"t":"café"}"#, &["`encoding`"]),
        ("n,t,\n", "1,_,\n", b"2,a,b\n", r#"{"n":2,"t":"a","":"b"}"#, &[]),
        ("n, t\n", "1, _\n", b"2,a\n", r#"{"n":2,"t":"a"}"#, &[]),
        (
            "n;t;p\n",
            "1;_;1.000,5\n",
            b"2;a;2.5\n",
            r#"{"n":2,"t":"a","p":2.5}"#,
            &["also has a decimal point"],
        ),
        ("n;t;p\n", "1;_;-1,5\n", b"2;a;2.125\n", r#"{"n":2,"t":"a","p":"2.125"}"#, &["`decimal ','`"]),
        ("n;t;p\n", "1;_;1.5\n", b"2;a;2,125\n", r#"{"n":2,"t":"a","p":"2,125"}"#, &["`decimal ','`"]),
        ("n,t\n", "1,_\n", b"2,NA\n", r#"{"n":2,"t":"NA"}"#, &[]),
    ];
    for (header, row, last, line, said) in cases {
        assert_gives(&run(LAST, "x.csv", long(header, row, last), &[]), &[line], said);
    }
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

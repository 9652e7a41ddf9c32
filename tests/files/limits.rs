//! Each limit refuses, names its flag, and moves with it.

use super::*;

#[test]
fn a_long_record() {
    let text = "x".repeat(300_000);
    let files = [("x.csv", format!("a\n{text}\n")), ("x.json", format!("[\"{text}\"]")), ("x.txt", text)];
    for (name, content) in files {
        assert_fails(
            &run(COPY, name, &content, &["--max-record", "64KiB"]),
            1,
            "longer than 64 KiB (--max-record)",
        );
        assert_eq!(run(COPY, name, &content, &["--max-record", "1MiB"]).code, Some(0));
    }
    let open = format!("a,b\n1,\"open\n{}", "2,y\n".repeat(50_000));
    let outcome = run(COPY, "x.csv", open, &["--max-record", "64KiB", "--rejects", "bad"]);
    assert!(
        outcome.stdout.lines().count() == 50_000 && outcome.stderr.contains("1 row at x.csv:2"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn deep_data_and_scripts() {
    let nested = |depth: usize| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    assert_fails(&run(COPY, "x.jsonl", nested(257), &[]), 1, "256 deep (--max-nesting)");
    assert_gives(
        &run(COPY, "x.jsonl", nested(1024), &["--max-nesting", "1024", "--processes", "2"]),
        &[&nested(1024)],
        &[],
    );
    let script = format!("$x = {}; write jsonl $x to '-';", nested(1000));
    assert_fails(&run(&script, "unused", "", &[]), 2, "--max-nesting");
    assert_gives(&run(&script, "unused", "", &["--max-nesting", "1024"]), &[&nested(999)], &[]);
}

#[test]
fn a_long_script() {
    let comment = format!("/* {} */", "x".repeat(600));
    let macros = format!("DEFINE m() RETURNS void {{ {comment} a = LOAD 'x'; }}; m(); m(); m();");
    let includes = "include 'part.meteor';".repeat(4);
    let sandbox = Sandbox::with(&[("part.meteor", &comment), ("s.meteor", &includes), ("s.pig", &macros)]);
    for script in ["s.meteor", "s.pig"] {
        assert_fails(
            &sandbox.freshet(&["check", script, "--max-script", "2KiB"]),
            2,
            "longer than 2 KiB; --max-script",
        );
        sandbox.succeed(&["check", script, "--max-script", "4KiB"]);
    }
    std::fs::File::create(sandbox.path("huge.pig")).unwrap().set_len(1 << 36).unwrap();
    assert_fails(&sandbox.freshet(&["check", "huge.pig"]), 2, "longer than 16 MiB");
}

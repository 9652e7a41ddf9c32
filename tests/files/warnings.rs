//! Nothing goes wrong in silence: warnings, notes, `--strict` and `--quiet`.

use super::*;

fn with(statements: &str) -> String {
    format!("$x = read from input;\n{statements}\nwrite jsonl $x to '-';")
}

#[test]
fn a_field_that_no_record_has_is_named_with_the_nearest() {
    let records = "{\"name\":\"a\",\"at\":{\"city\":1}}\n";
    let cases = [
        ("x.jsonl", records, "$x = transform $x into at.ctiy;", "`ctiy`; did you mean `city`?"),
        ("x.jsonl", records, "$x = transform $x into place.city;", "`place`; the fields are `at`, `name`"),
        (
            "x.jsonl",
            records,
            "$x = transform $x into {label: name}; $x = transform $x into labl;",
            "did you mean `label`?",
        ),
        ("x.jsonl", records, "$x = group $r in $x by $r.name into $r[0].nme;", "did you mean `name`?"),
    ];
    for (name, content, statements, said) in cases {
        assert_gives(&run(&with(statements), name, content, &[]), &[], &[said]);
    }
    let late = "{\"a\":1}\n".repeat(20_000) + "{\"b\":2}\n";
    assert_gives(&run(&with("$x = transform $x into b;"), "x.jsonl", late, &[]), &["2"], &[]);
    let either = with("$y = [{b: 2}]; $x = union all $x, $y; $x = transform $x into b;");
    assert_gives(&run(&either, "x.csv", "a\n1\n", &[]), &["2"], &[]);
}

#[test]
fn what_would_pass_for_a_result_is_pointed_out() {
    let grouped = with("$x = group $r in $x by $r.k into count($r);");
    for other in ["CAFÉ", "café.", "cafe\u{301}", "ｃａｆé", " café "] {
        let records = format!("{{\"k\":\"café\"}}\n{{\"k\":\"{other}\"}}\n");
        assert_gives(&run(&grouped, "x.jsonl", records, &[]), &["1", "1"], &["are grouped apart"]);
    }
    assert_gives(
        &run(&grouped, "x.csv", "k\nnorth\nNORTH\n", &[]),
        &["1", "1"],
        &["\"north\" and \"NORTH\""],
    );
    let pig =
        "a = LOAD 'x.csv' USING AutoLoader(); g = GROUP a BY k; c = FOREACH g GENERATE COUNT(a); DUMP c;";
    let outcome = Sandbox::with(&[("x.csv", "k\nx\nX\n")]).freshet(&["run", "-e", pig]);
    assert_gives(&outcome, &["(1)", "(1)"], &["are grouped apart"]);
}

#[test]
fn warnings_are_the_same_however_the_job_runs() {
    let sandbox = Sandbox::with(&[("s.meteor", &with("$x = filter $x where (int) n > 5 and typo;"))]);
    (0..8)
        .for_each(|part| sandbox.write(&format!("in/{part}.csv"), format!("n,typo\n1,1\nx{},1\n", 9 - part)));
    let said = |flags: &[&str]| {
        let outcome = sandbox.succeed(
            &[&["run", "s.meteor", "-p", "input=in", "--quiet", "--rejects", "bad"], flags].concat(),
        );
        outcome.stderr
    };
    let first = said(&["--workers", "1"]);
    assert!(first.contains("rejected 8 records, the first at in/0.csv:3"), "{first}");
    for flags in [["--workers", "4"], ["--processes", "2"], ["--state", "state"], ["--state", "state"]] {
        assert_eq!(said(&flags), first, "{flags:?}");
    }
}

#[test]
fn strict_fails_on_a_warning_but_not_on_a_note() {
    let script = "$x = read from 'x.csv'; $x = transform $x into (int) n; write jsonl $x to 'out';";
    let sandbox = Sandbox::with(&[("s.meteor", script), ("x.csv", "n\n1\nNA\n")]);
    for flags in [&[][..], &["--state", "state"]] {
        let run = || {
            sandbox
                .freshet(&[&["run", "s.meteor", "--strict", "--quiet", "--rejects", "bad"], flags].concat())
        };
        sandbox.write("x.csv", "n\n1\nNA\n");
        assert_gives(&run(), &[], &[]);
        sandbox.write("x.csv", "n\n2\nmany\n");
        assert_fails(&run(), 1, "\"many\" (s.meteor:1) (--strict does not allow this warning)");
        assert_eq!(sandbox.read("out"), "1\nnull\n");
    }
}

#[test]
fn a_later_stages_missing_input_is_reported_before_any_work() {
    let sandbox = Sandbox::with(&[("x", "1\n")]);
    let script =
        "a = LOAD 'x'; STORE a INTO 'mid'; b = LOAD 'mid'; c = LOAD 'absent'; d = UNION b, c; DUMP d;";
    assert_fails(&sandbox.freshet(&["run", "-e", script]), 1, "cannot read `absent`");
    assert_eq!(sandbox.files(), ["x"]);
}

/// `script` of util-linux gives the run a terminal.
#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_a_summary_and_colour_unless_told_otherwise() {
    let sandbox =
        Sandbox::with(&[("s.meteor", &with("$x = transform $x into (int) n;")), ("x.csv", "n\nx\n")]);
    let shown = |flags: &str, no_colour: &str| {
        let line =
            format!("'{}' run s.meteor -p input=x.csv --rejects bad {flags}", env!("CARGO_BIN_EXE_freshet"));
        let mut command = std::process::Command::new("script");
        command.args(["-qec", &line, "/dev/null"]).current_dir(sandbox.path("")).env("TERM", "xterm");
        String::from_utf8(command.env("NO_COLOR", no_colour).output().unwrap().stdout).unwrap()
    };
    let (usual, plain, quiet) = (shown("", ""), shown("", "1"), shown("--quiet", "1"));
    assert!(usual.contains("\x1b[1;33mwarning:") && usual.contains("read 1 row (2 B); 1 warning"), "{usual}");
    assert!(plain.contains("done in") && !plain.contains('\x1b'), "{plain}");
    assert!(quiet.contains("warning:") && !quiet.contains("done in"), "{quiet}");
}

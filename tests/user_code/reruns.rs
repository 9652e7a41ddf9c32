//! Saved results of user code are never stale, and are taken back as they were counted.

use std::process::Stdio;

use super::eventually;
use crate::runtimes::has;
use crate::sandbox::Sandbox;

const CONVERT: &str = "REGISTER 'f.py' USING python AS p; a = LOAD 'in.tsv' AS (n:int);
    b = FOREACH a GENERATE p.f(n); STORE b INTO 'out';";

fn lines(numbers: impl IntoIterator<Item = i64>) -> String {
    numbers.into_iter().map(|n| format!("{n}\n")).collect()
}

#[track_caller]
fn rerun(sandbox: &Sandbox, flags: &[&str]) -> String {
    sandbox.succeed(&[&["run", "s.pig", "--state", "state"], flags].concat());
    sandbox.read("out")
}

/// The script multiplies 10 by the number that it finds in `file`, and by 1 if there is no such file.
#[track_caller]
fn follows(sandbox: &Sandbox, file: &str, content: impl Fn(i64) -> String, flags: &[&str]) {
    sandbox.write("in.tsv", "10\n");
    assert_eq!(rerun(sandbox, flags), "10\n");
    for rate in [2, 3] {
        sandbox.write(file, content(rate));
        assert_eq!(rerun(sandbox, flags), lines([10 * rate]), "{file}");
    }
    std::fs::remove_file(sandbox.path(file)).unwrap();
    assert_eq!(rerun(sandbox, flags), "10\n", "{file}");
}

#[test]
fn a_file_that_python_opens_is_an_input() {
    if !has("python3", "files that Python opens") {
        return;
    }
    let tried = |rate: &str| format!("def rate():\n  try:\n    {rate}\n  except Exception:\n    return 1\n");
    let (called, loaded) =
        ("def f(n) -> int: return n * rate()", "R = rate()\ndef f(n) -> int: return n * R");
    let opened = tried("return int(open('rate').read())");
    for (rate, f, flags) in [
        (opened.as_str(), called, &[][..]),
        (&opened, called, &["--processes=2"]),
        (&opened, loaded, &[]),
        (
            "import pathlib\np = pathlib.Path('rate')\ndef rate(): return int(p.read_text()) if p.exists() else 1\n",
            called,
            &[],
        ),
        (&tried("import subprocess; return int(subprocess.getoutput('cat rate'))"), called, &[]),
    ] {
        follows(
            &Sandbox::with(&[("s.pig", CONVERT), ("f.py", &format!("{rate}{f}"))]),
            "rate",
            |it| it.to_string(),
            flags,
        );
    }
    let imported = tried("import settings; return settings.RATE") + called;
    follows(
        &Sandbox::with(&[("s.pig", CONVERT), ("f.py", &imported)]),
        "settings.py",
        |it| format!("RATE = {it}"),
        &[],
    );
    let listed = tried("import glob; return int(open(glob.glob('rates/*')[0]).read())") + called;
    follows(&Sandbox::with(&[("s.pig", CONVERT), ("f.py", &listed)]), "rates/may", |it| it.to_string(), &[]);
}

#[test]
fn what_python_writes_and_what_it_does_not_open_cost_no_calls() {
    if !has("python3", "files that Python opens") {
        return;
    }
    let code = "import json, tempfile\ndef f(n) -> int:\n  open('calls', 'a').write('.')\n  \
                with tempfile.TemporaryDirectory() as it:\n    open(it + '/x', 'w').write('1'); open(it + '/x').read()\n  \
                return n * json.load(open('rate'))";
    let sandbox =
        Sandbox::with(&[("rate", "2"), ("s.pig", CONVERT), ("f.py", code), ("in.tsv", "1\n1\n2\n")]);
    // The second run is sure to find `rate` at rest.
    (0..2).for_each(|_| _ = rerun(&sandbox, &[]));
    sandbox.write("calls", "");
    sandbox.write("other", "");
    for (rows, calls) in [(&[1, 2][..], ""), (&[2], ""), (&[2, 3], ".")] {
        sandbox.write("in.tsv", lines(rows.iter().copied()));
        assert_eq!(
            (rerun(&sandbox, &[]), sandbox.read("calls")),
            (lines(rows.iter().map(|n| 2 * n)), calls.into())
        );
    }
}

#[test]
fn a_file_that_a_command_or_r_opens_is_an_input() {
    let script =
        |step: &str| format!("a = LOAD 'in.tsv' AS (n:int); b = {step} AS (n:int); STORE b INTO 'out';");
    let sandbox = Sandbox::with(&[
        ("s.pig", &script("STREAM a THROUGH `sh times.sh`")),
        ("times.sh", "read n; echo $((n * $(cat rate || echo 1)))"),
    ]);
    follows(&sandbox, "rate", |it| it.to_string(), &[]);
    if has("Rscript", "files that R opens") {
        let step = "RSCRIPT a USING 'cat(1, file = \"runs\", append = TRUE)
            res <- inp[1] * if (file.exists(\"rate\")) read.csv(\"rate\")$r else 1'";
        let sandbox = Sandbox::with(&[("s.pig", &script(step))]);
        follows(&sandbox, "rate", |it| format!("r\n{it}\n"), &[]);
        assert_eq!((rerun(&sandbox, &[]), sandbox.read("runs")), ("10\n".into(), "1111".into()));
    }
}

#[test]
fn a_file_that_java_opens_is_an_input() {
    if !has("javac", "files that Java opens") {
        return;
    }
    let class = "public class Rates {
        static int times(int n, java.io.InputStream in) throws Exception { return in == null ? n : n * (in.read() - '0'); }
        public static int file(int n) throws Exception {
            return new java.io.File(\"rate\").exists() ? times(n, new java.io.FileInputStream(\"rate\")) : n;
        }
        public static int resource(int n) throws Exception { return times(n, Rates.class.getResourceAsStream(\"/rate\")); }
    }";
    let sandbox = Sandbox::with(&[("lib/Rates.java", class)]);
    assert!(
        std::process::Command::new("javac").arg(sandbox.path("lib/Rates.java")).status().unwrap().success()
    );
    for (method, file) in [("file", "rate"), ("resource", "lib/rate")] {
        let script = "REGISTER 'lib'; a = LOAD 'in.tsv' AS (n:int); b = FOREACH a GENERATE Rates._(n); STORE b INTO 'out';";
        sandbox.write("s.pig", script.replace('_', method));
        follows(&sandbox, file, |it| it.to_string(), &[]);
    }
}

#[test]
fn a_watch_follows_a_file_that_python_has_read_and_kept() {
    if !has("python3", "a watch of Python's files") {
        return;
    }
    let code = "import functools\n@functools.cache\ndef rate(): return int(open('rate').read())\n\
                def f(n) -> int: return n * rate()";
    let sandbox = Sandbox::with(&[("s.pig", CONVERT), ("f.py", code), ("in.tsv", "10\n")]);
    let mut watch = sandbox.command(&["run", "s.pig", "--watch"]);
    let mut watch = watch.env("TMPDIR", sandbox.path("")).stderr(Stdio::null()).spawn().unwrap();
    let seen = std::panic::catch_unwind(|| {
        let shows =
            |text: &str| std::fs::read_to_string(sandbox.path("out/part-00000")).is_ok_and(|it| it == text);
        eventually("the exception gives null", || shows("\n"));
        for (file, content, result) in
            [("rate", "2", "20\n"), ("in.tsv", "7\n", "14\n"), ("rate", "3", "21\n")]
        {
            sandbox.write(file, content);
            eventually(result, || shows(result));
        }
    });
    watch.kill().unwrap();
    watch.wait().unwrap();
    assert!(seen.is_ok());
}

/// Whatever the function gives, each row is in exactly one group.
#[test]
fn rows_are_taken_back_as_they_were_counted_whatever_the_code_gives() {
    if !has("python3", "Python that does not repeat itself") {
        return;
    }
    let code = "import random\ndef f(n) -> int:\n  if random.random() < 0.3: raise IOError('down')\n  \
                return random.randrange(10 ** 12)";
    let script = "REGISTER 'f.py' USING python AS p;
        a = LOAD 'in.tsv' AS (n:int); k = LOAD 'keys.tsv' AS (n:int); j = JOIN a BY n LEFT, k BY n;
        b = UNION (FOREACH a GENERATE p.f(n) AS v), (FOREACH j GENERATE p.f(a::n + 100) AS v);
        g = GROUP b BY v; c = FOREACH g GENERATE COUNT_STAR(b); STORE c INTO 'out'; STORE b INTO 'rows';";
    for (placement, copies) in [("--workers=2", 1), ("--workers=2", 3), ("--processes=2", 2)] {
        let sandbox = Sandbox::with(&[("s.pig", script), ("f.py", code)]);
        for (start, end) in [(0, 30), (10, 40), (10, 20), (0, 25), (24, 25)] {
            sandbox.write("in.tsv", lines((start..end).map(|n| n / copies)));
            sandbox.write("keys.tsv", lines(end / 2..end));
            let counts =
                Vec::from_iter(rerun(&sandbox, &[placement]).lines().map(|it| it.parse::<i64>().unwrap()));
            assert!(counts.iter().all(|count| *count > 0), "{counts:?}");
            let rows = sandbox.read("rows").lines().count() as i64;
            assert_eq!((counts.iter().sum::<i64>(), rows), (2 * (end - start), 2 * (end - start)));
        }
    }
}

#[test]
fn scripts_that_share_a_folder_do_not_mix_what_a_function_gave_each() {
    if !has("python3", "Python that does not repeat itself") {
        return;
    }
    let start = "REGISTER 'f.py' USING python AS p; a = LOAD 'in.tsv' AS (n:int);
        b = FOREACH a GENERATE p.f(n) AS v; MATERIALIZE b;";
    let counts =
        format!("{start} g = GROUP b BY v; c = FOREACH g GENERATE COUNT_STAR(b); STORE c INTO 'out';");
    let sandbox = Sandbox::with(&[
        ("f.py", "import random\ndef f(n) -> int: return random.randrange(10 ** 12)"),
        ("s.pig", &format!("{start} STORE b INTO 'out';")),
        ("other.pig", &counts),
    ]);
    for rows in [0..2, 0..6] {
        sandbox.write("in.tsv", lines(rows));
        sandbox.succeed(&["run", "other.pig", "--state", "state"]);
        rerun(&sandbox, &[]);
    }
    sandbox.write("s.pig", &counts);
    sandbox.write("in.tsv", lines(0..3));
    assert_eq!(rerun(&sandbox, &[]), "1\n1\n1\n");
}

#[test]
fn an_exception_that_has_passed_is_taken_back_and_fails_no_edited_script() {
    if !has("python3", "exceptions of Python in Meteor") {
        return;
    }
    let script = |call: &str| {
        format!(
            "f = pythonudf('f.py', 'f'); $a = read from 'in.jsonl'; $a = transform $n in $a into [{call}];
             $a = group $v in $a by $v[0] into [$v[0][0], count($v)]; $a = sort $a; write jsonl $a to '-';"
        )
    };
    let code = "import os\ndef f(n): return n // int(os.environ['IS_UP'])";
    for (call, flags, left) in
        [("try(f($n))", &[][..], "[null,1]\n"), ("f($n)", &["--rejects", "rejects"], "")]
    {
        let sandbox = Sandbox::with(&[("f.py", code), ("s.meteor", &script(call))]);
        let run = |rows, is_up, flags: &[&str]| {
            sandbox.write("in.jsonl", lines(rows));
            let mut command = sandbox.command(&[&["run", "s.meteor", "--state", "state"], flags].concat());
            let output = command.env("IS_UP", is_up).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            String::from_utf8(output.stdout).unwrap()
        };
        run(1..3, "0", flags);
        assert_eq!(run(2..4, "1", flags), format!("{left}[3,1]\n"));
        sandbox.write("s.meteor", script("f($n)"));
        assert_eq!(run(2..4, "1", &[]), "[2,1]\n[3,1]\n");
        assert_eq!(run(3..4, "1", &[]), "[3,1]\n");
    }
}

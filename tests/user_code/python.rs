//! Python functions.

use super::{assert_fails, dumped, fails, with_script};
use crate::runtimes::has;
use crate::sandbox::Sandbox;

fn calling(code: &str, call: &str) -> String {
    format!("<%python\n{code}\n%>\nb = FOREACH a GENERATE {call}; DUMP b;")
}

#[test]
fn embedded_functions_are_typed_by_annotations_and_may_print() {
    if !has("python3", "embedded Python") {
        return;
    }
    let sandbox = with_script(
        "<%python
           import os
           def half(n) -> float:  # it's $n -- not a comment
               print('printed'); os.write(1, b'written\\n')
               return 1 / (n - 1)
           def SIZE(s: str, more=1) -> 'int | None':
               return s and len(s) + more
         %>
         u = LOAD 'in.tsv' AS (n:int, s); b = FOREACH u GENERATE half(n), SIZE(s); DESCRIBE b; DUMP b;",
    );
    let outcome = sandbox.succeed(&["run", "s.pig"]);
    assert_eq!(outcome.stdout, "b: {double,long}\n(1.0,2)\n(0.5,2)\n(,)\n");
    for word in ["printed", "written", "s.pig:10:", "`half` raised ZeroDivisionError"] {
        assert!(outcome.stderr.contains(word), "{word}: {}", outcome.stderr);
    }
}

#[test]
fn results_of_any_class_become_values_or_warnings() {
    if !has("python3", "Python's results") {
        return;
    }
    let code = "from collections import Counter, namedtuple\nfrom pig_util import outputSchema\n\
                @outputSchema('m:map[int], t:(x:int), b:{(w:chararray)}')\n\
                def f(n, s):\n  loop = []; loop.append(loop)\n  \
                return [loop, (Counter(s), namedtuple('T', 'x')(n), (w for w in 'xy')), object()][n - 1]";
    assert_eq!(dumped(&calling(code, "f(n, s)")), "(([b#1],(2),{(x),(y)})) () ()");
    let large = "@outputSchema('i:int')\ndef f(n): return [2**31 - 1, 2**31, -2**70][n - 1]";
    assert_eq!(dumped(&calling(large, "f(n)")), "() () (2147483647)");
    let same =
        calling("def f(*all): return all", "f(5000000000L, 0.5, s, (1, 'x'), {(1), (2)}, ['k'#null]), f()");
    assert!(dumped(&same).starts_with("((5000000000,0.5,b,(1,x),{(1),(2)},[k#]),())"));
}

#[test]
fn faulty_code_is_refused_with_its_line() {
    if !has("python3", "faults in Python") {
        return;
    }
    fails(&calling("def f(n):\n  print 'x'", "f(n)"), 2, &["s.pig:4:3", "SyntaxError", "Python 3"]);
    fails(&calling("\nimport no_such_module", "n"), 2, &["s.pig:4:1", "no_such_module"]);
    fails(&calling("def f(n): pass", "f(n, s)"), 2, &["`f` takes 1 argument"]);
    fails(&calling("@outputSchema('x:lung')\ndef f(n): pass", "f(n)"), 2, &["`x:lung`"]);
    fails("REGISTER 'f.rb' USING jruby AS r;", 2, &["jruby"]);
    fails("REGISTER 'gone.py' USING jython AS r;", 2, &["gone.py"]);
    let sandbox =
        with_script("REGISTER f.py USING streaming_python AS p\nb = FOREACH a GENERATE p.twise(n);");
    sandbox.write("f.py", "def twice(n): return 2 * n");
    assert_fails(sandbox.freshet(&["check", "s.pig"]), 2, &["did you mean `p.twice`?"]);
}

#[test]
fn a_child_that_dies_or_floods_fails_the_run() {
    if !has("python3", "failures of Python") {
        return;
    }
    let body = |body: &str| calling(&format!("import os, sys, time\ndef f(n):\n  {body}"), "f(n)");
    fails(&body("sys.exit('out of ' + 'luck')"), 1, &["`f`", "status 1: out of luck"]);
    fails(&body("os.kill(os.getpid(), 9)"), 1, &["signal 9"]);
    fails(&body("os.fork() and os._exit(4); time.sleep(60)"), 1, &["status 4"]);
    fails(&body("while True: print('x' * 999)"), 1, &["printed more than 16 MiB"]);
}

#[test]
fn a_rerun_calls_it_on_changed_rows_only_until_its_code_changes() {
    if !has("python3", "reruns of Python") {
        return;
    }
    ["--workers=2", "--processes=2"].into_iter().for_each(count_calls_of_reruns);
}

fn count_calls_of_reruns(placement: &str) {
    let sandbox = with_script(
        "REGISTER 'f.py' USING python AS p; b = FOREACH a GENERATE p.f(n) AS m;
         g = GROUP b ALL; c = FOREACH g GENERATE SUM(b.m); DUMP c;",
    );
    let code = "import os, factor\nlog = os.open('calls', os.O_WRONLY | os.O_APPEND)\n\
                def f(n) -> int:\n  os.write(log, b'.')\n  return n * factor.K";
    sandbox.write("f.py", code);
    sandbox.write("factor.py", "K = 1");
    let rerun = |rows: &[i64]| {
        sandbox.write("in.tsv", rows.iter().map(|n| format!("{n}\tsome text\n")).collect::<String>());
        sandbox.write("calls", "");
        let outcome = sandbox.succeed(&["run", "s.pig", "--state", "state", placement]);
        (outcome.stdout.trim_matches(['(', ')', '\n']).parse::<i64>().unwrap(), sandbox.read("calls").len())
    };
    let mut rows: Vec<i64> = (1..=20_000).collect();
    assert_eq!([rerun(&rows), rerun(&rows)], [(200_010_000, 20_000), (200_010_000, 0)]);
    rows[99] = -100;
    rows.pop();
    assert_eq!(rerun(&rows), (199_989_800, 1));
    sandbox.write("factor.py", "K = 2");
    assert_eq!(rerun(&rows), (399_979_600, 19_999));
    sandbox.write("f.py", format!("{code} * 0"));
    assert_eq!(rerun(&rows), (0, 19_999));
}

#[test]
fn a_date_keeps_its_microseconds_there_and_back() {
    if !has("python3", "dates in Python") {
        return;
    }
    let script =
        "f = pythonudf('f.py', 'f'); $x = [f(date('1969-12-31 10:00:00.000123'))]; write jsonl $x to '-';";
    let sandbox = Sandbox::with(&[("f.py", "def f(d): return [d, d.microsecond]"), ("s.meteor", script)]);
    assert_eq!(sandbox.succeed(&["run", "s.meteor"]).stdout, "[\"1969-12-31T10:00:00.000123Z\",123]\n");
}

#[test]
fn meteor_binds_a_function_of_a_file() {
    if !has("python3", "pythonudf") {
        return;
    }
    let sandbox = Sandbox::with(&[
        (
            "f.py",
            "def f(r, d, x):\n  return r['a'] and {'t': (r['a'], 2**70), 'd': d.replace(year=2001), 'x': x * 2}",
        ),
        (
            "s.meteor",
            "f = pythonudf('f.py', 'f'); $x = [{a: 1}];
             $y = transform $r in $x into map([$r], fn(e) { f(e, date('2000-02-03'), (decimal) '1.25') })[0];
             $y = transform $r in $y into {$r.*, year: $r.d.year}; write $y to 'y.jsonl';",
        ),
        ("bad.meteor", "f = pythonudf('f.py', 'g');"),
    ]);
    sandbox.succeed(&["run", "s.meteor"]);
    let expected = r#"{"t":[1,1180591620717411303424],"d":"2001-02-03","x":2.50,"year":2001}"#;
    assert_eq!(sandbox.read("y.jsonl").trim(), expected);
    assert_fails(sandbox.freshet(&["check", "bad.meteor"]), 2, &["bad.meteor:1:23", "no function `g`"]);
}

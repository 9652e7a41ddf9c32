//! Pig scripts that take several dataflows: STORE then LOAD, and the commands of Pig's shell.

use crate::sandbox::Sandbox;

fn sandbox(statements: &str) -> Sandbox {
    let script = format!("a = LOAD 'a.tsv' AS (k:int);\n{statements}");
    Sandbox::with(&[("s.pig", &script), ("a.tsv", "1\n2\n"), ("old/x", "mine\n")])
}

#[test]
fn a_load_waits_for_the_store_before_it() {
    let sandbox = sandbox("STORE a INTO 'mid'; b = LOAD './m*/part*' AS (k:int); DUMP (FILTER b BY k > 1);");
    let run = ["run", "s.pig", "--state", "state", "--changes", "changes.jsonl"];
    assert_eq!(sandbox.succeed(&run).stdout, "(2)\n");
    sandbox.write("a.tsv", "1\n2\n3\n");
    assert_eq!(sandbox.succeed(&run).stdout, "(2)\n(3)\n");
    assert_eq!(sandbox.read("changes.jsonl").lines().count(), 2);
    assert!(sandbox.succeed(&["state", "show", "state"]).stdout.contains("stage 2"));
    sandbox.write("s.pig", sandbox.read("s.pig") + "\nrmf mid");
    let watch = sandbox.freshet(&["run", "s.pig", "--watch"]);
    assert!(watch.code == Some(2) && watch.stderr.contains("--watch"), "{watch:?}");
}

#[test]
fn commands_run_in_their_turn_and_only_in_a_run() {
    let sandbox = sandbox(
        "%declare to `touch ran; echo kept`\nrmf old none/* $to -- neither need exist\nSTORE a INTO 'old';\nfs -mkdir -p $to; \
         mv old $to\nfs -getmerge $to/old all.txt\nsh echo 'a;b' | tr a c\ncat all.txt; cd $to\n\
         DUMP (LOAD 'old'); /* done */ quit\nrmf old",
    );
    let before = sandbox.files();
    sandbox.succeed(&["check", "s.pig"]);
    assert!(sandbox.succeed(&["explain", "s.pig"]).stdout.contains("then `rmf`"));
    assert_eq!(sandbox.files(), before);
    assert_eq!(sandbox.succeed(&["run", "s.pig"]).stdout, "c;b\n1\n2\n(1)\n(2)\n");
    assert_eq!(sandbox.read("kept/old"), "1\n2\n");
}

#[test]
fn run_shares_aliases_and_exec_does_not() {
    let sandbox = sandbox("run -param least=2 inner.pig\nDUMP b;\nexec -param_file p.txt inner.pig");
    sandbox.write("inner.pig", "b = FILTER a BY k >= $least;");
    sandbox.write("p.txt", "# a comment\nleast = 1\n");
    assert!(sandbox.freshet(&["run", "s.pig"]).stderr.contains("inner.pig:1:12: there is no relation `a`"));
    sandbox.write("inner.pig", "b = FILTER (LOAD 'a.tsv') BY $0 >= $least; DUMP b;");
    assert_eq!(sandbox.succeed(&["run", "s.pig"]).stdout, "(2)\n(2)\n(1)\n(2)\n");
}

#[test]
fn a_failing_command_stops_the_run_and_loses_nothing() {
    let cases = [
        ("rm none", "`none` does not exist"),
        ("fs -rm old", "it is a folder"),
        ("rmf old/..", "working folder"),
        ("cp old old/inner", "lies within"),
        ("mv a.tsv old/x", "already exists"),
        ("sh exit 3", "`exit 3` failed"),
        ("fs -chmod 600 old", "`fs -chmod` is not supported"),
        ("rmf hdfs://host/old", "`hdfs`"),
        ("run s.pig", "without end"),
        ("STORE a INTO 'mid'; STORE (LOAD 'mid') INTO 'old';", "freshet did not write it"),
    ];
    for (command, complaint) in cases {
        let sandbox = sandbox(&format!("{command}\nSTORE a INTO 'out';"));
        let outcome = sandbox.freshet(&["run", "s.pig"]);
        assert!(outcome.stderr.contains("s.pig:2:") && outcome.stderr.contains(complaint), "{outcome:?}");
        assert_eq!(sandbox.files(), ["a.tsv", "old/x", "s.pig"]);
    }
}

#[test]
fn a_comment_after_a_command_names_no_path() {
    let sandbox = sandbox("cat a.tsv /* or $other */\ncat a.tsv --and old $x\nsh echo --all -- none");
    assert_eq!(sandbox.succeed(&["run", "s.pig"]).stdout, "1\n2\n1\n2\n--all\n");
}

//! An output replaces only a file of its own kind, and is never more readable than that was.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use super::*;

fn mode(sandbox: &Sandbox, name: &str) -> u32 {
    fs::metadata(sandbox.path(name)).unwrap().mode() & 0o777
}

fn set_mode(sandbox: &Sandbox, name: &str, mode: u32) {
    fs::set_permissions(sandbox.path(name), Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_file_keeps_its_mode_and_group_and_a_new_one_gets_the_usual() {
    let sandbox = Sandbox::with(&[("pay.jsonl", "old"), ("usual", "")]);
    set_mode(&sandbox, "pay.jsonl", 0o640);
    // Only root can give the file another group. For other users, the test checks the mode alone.
    let _ = std::os::unix::fs::chown(sandbox.path("pay.jsonl"), None, Some(4242));
    let group = || fs::metadata(sandbox.path("pay.jsonl")).unwrap().gid();
    let before = group();
    printed(&sandbox, "$a = [1]; write $a to 'pay.jsonl'; write $a to 'new/deep/a.jsonl';", &[]);
    assert_eq!(
        (sandbox.read("pay.jsonl"), mode(&sandbox, "pay.jsonl"), group()),
        ("1\n".into(), 0o640, before)
    );
    assert_eq!(mode(&sandbox, "new/deep/a.jsonl"), mode(&sandbox, "usual"));
}

#[test]
fn a_folder_and_its_new_files_stay_private() {
    let sandbox = Sandbox::with(&[("in.tsv", "a\t1\n")]);
    let store = ["run", "-e", "a = LOAD 'in.tsv'; STORE a INTO 'out' USING MultiStorage('out', '0');"];
    sandbox.succeed(&store);
    [("out", 0o750), ("out/a", 0o700), ("out/a/a-0,000", 0o600)]
        .iter()
        .for_each(|it| set_mode(&sandbox, it.0, it.1));
    sandbox.write("in.tsv", "a\t1\nb\t2\n");
    sandbox.succeed(&store);
    let modes = ["out", "out/a", "out/a/a-0,000", "out/b", "out/b/b-0,000"].map(|name| mode(&sandbox, name));
    assert_eq!(modes, [0o750, 0o700, 0o600, 0o700, 0o600]);
}

#[test]
fn a_file_of_another_kind_is_not_replaced() {
    let database = "SQLite format 3\0 and its pages";
    let sandbox = Sandbox::with(&[("shop.sqlite", database), ("shop", database), ("notes.md", "text")]);
    let write = |rest: &str, flags: &[&str]| run(&sandbox, &format!("$a = [{{x: 1}}]; write {rest};"), flags);
    assert_fails(&write("$a to 'shop.sqlite'", &[]), 2, "`.sqlite`");
    assert_fails(&write("$a to 'graph.ttl'", &[]), 2, "`.ttl`");
    assert_fails(&write("$a to 'out.dat.gz'", &[]), 2, "write json $x");
    assert_fails(&write("csv $a to 'shop.sqlite'", &[]), 2, "`.sqlite`");
    assert_fails(&write("csv $a to 'shop'", &[]), 1, "a SQLite database");
    assert_fails(&write("parquet $a to 'notes.md'", &[]), 1, "a text file");
    assert_eq!(
        ["shop.sqlite", "shop", "notes.md"].map(|name| sandbox.read(name)),
        [database, database, "text"]
    );
    for fine in [
        "$a to '-'",
        "$a to '/dev/null'",
        "$a to 'v1.0/out'",
        "json $a to 'notes.md'",
        "parquet $a to 'table'",
    ] {
        (0..2).for_each(|_| assert_eq!(write(fine, &[]).code, Some(0), "{fine}"));
    }
    assert_fails(&write("csv $a to 'table'", &[]), 1, "a Parquet file");
    assert_eq!(write("csv $a to 'table'", &["--overwrite"]).code, Some(0));
}

#[test]
fn the_limit_on_file_sizes_is_an_error_that_leaves_no_draft() {
    let sandbox = Sandbox::with(&[("in.jsonl", &"1234567\n".repeat(50_000))]);
    sandbox.write("s.meteor", "$n = read from 'in.jsonl'; write $n to 'copy.jsonl';");
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -f 100; exec \"$0\" run s.meteor", env!("CARGO_BIN_EXE_freshet")]);
    let ended = shell.current_dir(sandbox.path("")).output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("cannot write `copy.jsonl`"));
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 2);
}

/// It needs `strace`, and says so where that is missing or not allowed.
#[test]
fn outputs_and_their_folders_are_synced() {
    if !Command::new("strace").args(["-o", "/dev/null", "true"]).status().is_ok_and(|it| it.success()) {
        return eprintln!("skipped: strace cannot be run");
    }
    let sandbox = Sandbox::with(&[("s.meteor", "$a = [1]; write $a to 'made/deep/a.jsonl';")]);
    let mut strace = Command::new("strace");
    strace.args([
        "-f",
        "-y",
        "-o",
        "calls",
        "-e",
        "trace=fsync",
        env!("CARGO_BIN_EXE_freshet"),
        "run",
        "s.meteor",
    ]);
    assert!(strace.current_dir(sandbox.path("")).status().unwrap().success());
    let (calls, root) = (sandbox.read("calls"), sandbox.path("").canonicalize().unwrap());
    for synced in ["/new>", "/made/deep>", "/made>", &format!("{}>", root.display())] {
        assert!(calls.contains(synced), "{synced}\n{calls}");
    }
}

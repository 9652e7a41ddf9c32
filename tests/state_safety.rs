//! Saved state is private, and a run that was cut off or whose state was harmed misleads no later one.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::sandbox::{Sandbox, files_under};

const JOB: &str = "\
$rows = read from 'rows.jsonl';
$total = group $r in $rows into sum($r[*].n);
$top = group $r in $rows into max($r[*].n);
write $total to 'total.jsonl';
write $top to 'top.jsonl';
";
const RUN: [&str; 6] = ["run", "job.meteor", "--state", "state", "--changes", "changes.jsonl"];

fn rows(numbers: &[i64]) -> String {
    numbers.iter().map(|n| format!("{{\"n\":{n}}}\n")).collect()
}

fn saved_job() -> Sandbox {
    let sandbox = Sandbox::with(&[("job.meteor", JOB), ("rows.jsonl", &rows(&[1, 2]))]);
    sandbox.succeed(&RUN);
    sandbox
}

fn change(output: &str, from: i64, to: i64) -> String {
    let line = |change, row| format!("{{\"output\":\"{output}.jsonl\",\"change\":{change},\"row\":{row}}}\n");
    line(-1, from) + &line(1, to)
}

fn state_files(sandbox: &Sandbox) -> Vec<String> {
    files_under(&sandbox.path("state")).iter().map(|name| format!("state/{name}")).collect()
}

fn is_private(sandbox: &Sandbox, name: &str) -> bool {
    sandbox.path(name).metadata().unwrap().mode() & 0o077 == 0
}

#[test]
fn state_is_private_even_if_it_was_not() {
    let sandbox = saved_job();
    let all = || state_files(&sandbox).into_iter().chain(["state".to_owned()]);
    let open_up = || {
        all().for_each(|it| fs::set_permissions(sandbox.path(&it), Permissions::from_mode(0o755)).unwrap())
    };
    assert!(all().all(|name| is_private(&sandbox, &name)));
    open_up();
    sandbox.succeed(&RUN);
    assert!(all().all(|name| is_private(&sandbox, &name)));

    sandbox.write("state/notes.txt", "mine");
    open_up();
    sandbox.succeed(&RUN);
    assert_eq!(
        Vec::from_iter(all().filter(|name| !is_private(&sandbox, name))),
        ["state/notes.txt", "state"]
    );
}

#[test]
fn the_temporary_folder_of_a_command_is_private() {
    let script = "DEFINE mode `ls -ld . | cut -c 1-10` INPUT('rows'); a = LOAD 'a'; b = STREAM a THROUGH mode; DUMP b;";
    let sandbox = Sandbox::with(&[("job.pig", script), ("a", "x\n")]);
    assert_eq!(sandbox.succeed(&["run", "job.pig"]).stdout, "(drwx------)\n");
}

/// A kill between two renames leaves the state of before, and some of the outputs new.
#[test]
fn after_a_kill_between_two_outputs_all_are_put_right() {
    for (next, total, top, listed) in [
        ([1, 2], 3, 2, String::new()),
        ([1, 5], 6, 5, change("total", 3, 6) + &change("top", 2, 5)),
        ([2, 2], 4, 2, change("total", 3, 4)),
    ] {
        for replaced in [&["total.jsonl"][..], &["top.jsonl"], &["total.jsonl", "top.jsonl", "changes.jsonl"]]
        {
            let (sandbox, killed) = (saved_job(), saved_job());
            killed.write("rows.jsonl", rows(&[1, 5]));
            killed.succeed(&RUN);
            replaced.iter().for_each(|name| fs::rename(killed.path(name), sandbox.path(name)).unwrap());
            sandbox.write("rows.jsonl", rows(&next));
            sandbox.succeed(&RUN);
            let found = ["total.jsonl", "top.jsonl", "changes.jsonl"].map(|name| sandbox.read(name));
            assert_eq!(found, [format!("{total}\n"), format!("{top}\n"), listed.clone()], "{replaced:?}");
        }
    }
}

#[test]
fn whichever_file_is_lost_the_changes_are_right_or_refused() {
    let mut codes = Vec::new();
    for number in 0.. {
        let sandbox = saved_job();
        let mut files = state_files(&sandbox).into_iter().filter(|name| name.ends_with(".data"));
        let Some(lost) = files.nth(number) else { break };
        fs::remove_file(sandbox.path(&lost)).unwrap();
        sandbox.write("rows.jsonl", rows(&[2, 2]));
        let outcome = sandbox.freshet(&RUN);
        if outcome.code == Some(0) {
            assert_eq!(sandbox.read("changes.jsonl"), change("total", 3, 4));
        } else {
            assert!(outcome.stderr.contains("run once without --changes"), "{}", outcome.stderr);
            assert_eq!(sandbox.freshet(&RUN).code, Some(1), "the loss is not forgotten");
            sandbox.succeed(&RUN[..4]);
        }
        assert_eq!(sandbox.read("total.jsonl"), "4\n");
        codes.push(outcome.code);
    }
    assert!(codes.contains(&Some(0)) && codes.contains(&Some(1)), "{codes:?}");
}

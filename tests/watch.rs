//! `--watch`, as seen from outside.

use std::fs::{self, File};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use crate::sandbox::Sandbox;

const SCRIPT: &str = "\
include 'factor.meteor';
$rows = read jsonl from 'rows';
$total = group $r in $rows into factor * sum($r[*].n);
write $total to 'total.txt';
";

struct Watch {
    sandbox: Sandbox,
    process: Child,
}

impl Watch {
    fn start(flags: &[&str]) -> Watch {
        Watch::start_with(&[], flags)
    }

    fn start_with(more: &[(&str, &str)], flags: &[&str]) -> Watch {
        let sandbox = Sandbox::with(&[
            ("job.meteor", SCRIPT),
            ("factor.meteor", "factor = 1;"),
            ("rows/a", "{\"n\": 1}\n"),
        ]);
        more.iter().for_each(|(name, text)| sandbox.write(name, text));
        fs::create_dir(sandbox.path("tmp")).unwrap();
        let mut command = sandbox.command(&[&["run", "job.meteor", "--watch"], flags].concat());
        let process = command
            .env("TMPDIR", sandbox.path("tmp"))
            .stderr(File::create(sandbox.path("log")).unwrap())
            .spawn()
            .unwrap();
        let watch = Watch { sandbox, process };
        watch.sees("total.txt", |text| text == "1\n");
        watch
    }

    #[track_caller]
    fn sees(&self, file: &str, test: impl Fn(&str) -> bool) {
        let start = Instant::now();
        while !fs::read_to_string(self.sandbox.path(file)).is_ok_and(|text| test(&text)) {
            assert!(
                start.elapsed() < Duration::from_secs(60),
                "waited for {file}:\n{}",
                self.sandbox.read("log")
            );
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    #[track_caller]
    fn after(&self, file: &str, content: &str, total: i64) {
        self.sandbox.write(file, content);
        self.sees("total.txt", |text| text == format!("{total}\n"));
    }

    /// Puts the file in place whole, since an empty one in between would be a good input.
    fn replace(&self, file: &str, content: &str) {
        self.sandbox.write("next", content);
        fs::rename(self.sandbox.path("next"), self.sandbox.path(file)).unwrap();
    }

    #[track_caller]
    fn complains_after(&self, file: &str, content: &str, words: &str) {
        let before = self.sandbox.read("total.txt");
        self.replace(file, content);
        self.sees("log", |log| log.contains(words));
        assert_eq!(self.sandbox.read("total.txt"), before);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn a_watch_follows_inputs_and_scripts_through_bad_edits() {
    let mut watch = Watch::start(&[]);
    watch.after("rows/b", "{\"n\": 10}\n", 11);
    watch.complains_after("rows/b", "{\"n\": 20}\n{\"n\": 3", "rows/b:2:");
    watch.after("rows/b", "{\"n\": 20}\n{\"n\": 300}\n", 321);
    watch.after("factor.meteor", "factor = 2;", 642);
    watch.complains_after("job.meteor", &SCRIPT.replace("sum", "summ"), "summ");
    watch.after("job.meteor", &SCRIPT.replace("sum", "max"), 600);
    fs::remove_file(watch.sandbox.path("rows/b")).unwrap();
    watch.sees("total.txt", |text| text == "2\n");
    watch.sees("log", |log| log.contains("rows/b removed"));
    fs::remove_file(watch.sandbox.path("total.txt")).unwrap();
    watch.sees("total.txt", |text| text == "2\n");

    assert!(
        Command::new("sh")
            .arg("-c")
            .arg(format!("kill -INT {}", watch.process.id()))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(watch.process.wait().unwrap().code(), Some(0));
    assert_eq!(watch.sandbox.path("tmp").read_dir().unwrap().count(), 0, "its temporary state is gone");
}

#[test]
fn a_watch_holds_its_state_lists_its_changes_and_leaves_both_for_the_next_run() {
    let mut watch = Watch::start(&["--state", "state", "--changes", "changes.jsonl"]);
    let second = watch.sandbox.freshet(&["run", "job.meteor", "--state", "state"]);
    assert!(second.code == Some(1) && second.stderr.contains("in use by another run"), "{second:?}");

    watch.after("rows/b", "{\"n\": 10}\n", 11);
    watch.sees("log", |log| log.lines().filter(|line| line.ends_with("wrote 1 output")).count() == 2);
    let line = |change, row| format!("{{\"output\":\"total.txt\",\"change\":{change},\"row\":\"{row}\"}}\n");
    assert_eq!(watch.sandbox.read("changes.jsonl"), line(1, 1) + &line(-1, 1) + &line(1, 11));
    watch.process.kill().unwrap();
    watch.process.wait().unwrap();
    assert!(
        watch.sandbox.succeed(&["run", "job.meteor", "--state", "state"]).stderr.contains("parsed 0 rows")
    );
}

#[test]
fn a_watch_updates_stages_and_scripts_in_their_order() {
    let later = "a = LOAD 'total.txt' AS (n:int); STORE (FOREACH a GENERATE n * 2) INTO 'twice';
        b = LOAD 'twice' AS (n:int); ASSERT b BY n < 100, 'too much'; STORE (FOREACH b GENERATE n + 1) INTO 'last';";
    for flags in [&["later.pig"][..], &["later.pig", "--state", "state"]] {
        let watch = Watch::start_with(&[("later.pig", later)], flags);
        let last = |number: i64| watch.sees("last/part-00000", |text| text == format!("{number}\n"));
        last(3);
        watch.after("rows/b", "{\"n\": 10}\n", 11);
        last(23);
        watch.complains_after("rows/b", "{\"n\": ", "rows/b:1:");
        watch.replace("rows/b", "{\"n\": 70}\n");
        watch.sees("total.txt", |text| text == "71\n");
        watch.sees("log", |log| log.contains("too much"));
        last(23);
        watch.after("rows/b", "{\"n\": 20}\n", 21);
        last(43);
        fs::remove_file(watch.sandbox.path("total.txt")).unwrap();
        watch.sees("total.txt", |text| text == "21\n");
        watch.sandbox.write("later.pig", later.replace("n + 1", "n + 2"));
        last(44);
    }
}

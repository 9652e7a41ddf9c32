//! Jobs in several processes, on loopback, and each way in which one of them can fail.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::sandbox::{Outcome, Sandbox};

const SECRET: &str = "only for these tests";
const TOTALS: &str = "\
$rows = read from 'rows.jsonl';
$sums = group $r in $rows by $r.n % 3 into sum($r[*].n);
write $sums to 'sums.txt';
";
/// Far more pairs than any test waits for, unless `rows.jsonl` is small.
const ENDLESS: &str = "\
$rows = read from 'rows.jsonl';
$triples = join $a in $rows, $b in $rows, $c in $rows into $a.n + $b.n + $c.n;
$total = group $t in $triples into sum($t);
write $total to 'total.txt';
";

fn rows(count: usize) -> String {
    (1..=count).map(|n| format!("{{\"n\": {n}}}\n")).collect()
}

fn sandbox() -> Sandbox {
    Sandbox::with(&[
        ("totals.meteor", TOTALS),
        ("endless.meteor", ENDLESS),
        ("rows.jsonl", &rows(4)),
        ("secret", SECRET),
    ])
}

#[track_caller]
fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "waited for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn shell(line: &str) -> String {
    String::from_utf8(Command::new("sh").args(["-c", line]).output().unwrap().stdout).unwrap()
}

/// The state and the parent of a process, while there is one.
fn status(id: u32) -> Option<(char, u32)> {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.chars().next()?, fields.next()?.parse().ok()?))
}

fn is_alive(id: u32) -> bool {
    status(id).is_some_and(|(state, _)| state != 'Z')
}

/// Is ended when the test ends, however that does.
struct Started(Child);

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Started {
    /// Its children, once there are so many and all have started their workers.
    fn members(&self, count: usize) -> Vec<u32> {
        let is_at_work = |id: &u32| {
            let threads = fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
            status(*id).is_some_and(|(_, parent)| parent == self.0.id())
                && threads
                    .flat_map(|it| fs::read_to_string(it.path().join("comm")))
                    .any(|name| name == "worker\n")
        };
        eventually("the members", || {
            let ids = fs::read_dir("/proc")
                .unwrap()
                .flatten()
                .filter_map(|it| it.file_name().to_str()?.parse().ok());
            Some(Vec::from_iter(ids.filter(is_at_work))).filter(|members| members.len() == count)
        })
    }

    fn outcome(mut self) -> Outcome {
        let (code, mut stderr) = (eventually("its end", || self.0.try_wait().unwrap()).code(), String::new());
        self.0.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        Outcome { code, stdout: String::new(), stderr }
    }
}

fn start(sandbox: &Sandbox, arguments: &[&str]) -> Started {
    Started(sandbox.command(arguments).stderr(Stdio::piped()).spawn().unwrap())
}

struct Daemon {
    process: Started,
    address: String,
    log: BufReader<ChildStderr>,
}

impl Daemon {
    fn start(mut command: Command) -> Daemon {
        command.args(["worker", "--listen", "127.0.0.1:0"]).env("FRESHET_SECRET", SECRET).current_dir("/");
        let mut process = Started(command.stderr(Stdio::piped()).spawn().unwrap());
        let (mut log, mut line) = (BufReader::new(process.0.stderr.take().unwrap()), String::new());
        log.read_line(&mut line).unwrap();
        Daemon { process, address: line.trim().strip_prefix("listening on ").unwrap().to_owned(), log }
    }

    fn pair(sandbox: &Sandbox) -> ([Daemon; 2], String) {
        let daemons = [(); 2].map(|()| Daemon::start(sandbox.command(&[])));
        let flag = format!("--cluster={},{}", daemons[0].address, daemons[1].address);
        (daemons, flag)
    }
}

#[track_caller]
fn assert_one_error(outcome: &Outcome, words: &str) {
    assert!(
        outcome.code == Some(1) && outcome.stderr.lines().count() == 1 && outcome.stderr.contains(words),
        "{outcome:?}"
    );
}

#[test]
fn workers_serve_job_after_job_and_state_passes_between_placements() {
    let sandbox = sandbox();
    let (_daemons, cluster) = Daemon::pair(&sandbox);
    let placements: [&[&str]; 4] = [
        &[&cluster, "--secret-file=secret", "--workers=2"],
        &["--processes=3"],
        &[],
        &[&cluster, "--secret-file=secret"],
    ];
    for (round, placement) in placements.into_iter().enumerate() {
        let count = 60_000 + round;
        sandbox.write("rows.jsonl", rows(count));
        let said = sandbox.succeed(&[&["run", "totals.meteor", "--state=state"], placement].concat()).stderr;
        let mut sums = [0, 1, 2].map(|rest| (1..=count).filter(|n| n % 3 == rest).sum::<usize>());
        sums.sort();
        assert_eq!(sandbox.read("sums.txt"), sums.map(|sum| format!("{sum}\n")).concat());
        assert!(said.starts_with("state: ") && said.contains("resumed 0") == (round == 0), "{said}");
    }
}

#[test]
fn warnings_and_the_first_error_reach_the_submitter_with_their_lines() {
    let sandbox = sandbox();
    sandbox.write("rows.jsonl", rows(3) + "{\"n\": \"x\"}\n");
    let run = || sandbox.freshet(&["run", "totals.meteor", "--processes=2"]);
    assert_eq!(run().stderr, sandbox.freshet(&["run", "totals.meteor"]).stderr);
    assert!(run().stderr.starts_with("error: totals.meteor:2:35: rows.jsonl:4: "));
    let rejecting =
        |placement| sandbox.succeed(&["run", "totals.meteor", "--rejects=rejects", placement]).stderr;
    assert_eq!(rejecting("--processes=2"), rejecting("--workers=1"));
    assert!(rejecting("--processes=2").starts_with("warning: totals.meteor:2:"));
    sandbox.write("rows.jsonl", rows(200_000) + "{\"n\": }\n");
    let failed = run();
    assert!(
        failed.code == Some(1) && failed.stderr.starts_with("error: totals.meteor:1:9: rows.jsonl:200001: "),
        "{failed:?}"
    );
}

#[test]
fn strangers_are_turned_away_and_disturb_nothing() {
    let sandbox = sandbox();
    let (mut daemons, cluster) = Daemon::pair(&sandbox);
    let connect = || TcpStream::connect(&daemons[0].address).unwrap();
    let _silent = [(); 20].map(|()| connect());
    connect().write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();

    sandbox.write("wrong", "another secret");
    assert_one_error(
        &sandbox.freshet(&["run", "totals.meteor", &cluster, "--secret-file=wrong"]),
        &format!("worker {} has another secret", daemons[0].address),
    );
    assert!(!sandbox.path("sums.txt").exists());
    for command in [&["run", "totals.meteor", &cluster][..], &["worker", "--listen=127.0.0.1:0"]] {
        assert_eq!(
            sandbox.command(command).env_remove("FRESHET_SECRET").output().unwrap().status.code(),
            Some(2),
            "no secret"
        );
    }
    sandbox.succeed(&["run", "totals.meteor", &cluster, "--secret-file=secret"]);
    assert_eq!(sandbox.read("sums.txt"), "2\n3\n5\n");

    let mut log = String::new();
    daemons[0].process.0.kill().unwrap();
    daemons[0].log.read_to_string(&mut log).unwrap();
    assert!(
        log.contains("is not freshet") && log.contains("has another secret") && !log.contains(SECRET),
        "{log}"
    );
}

/// Passes one connection on to the daemon, and notes all bytes. It flips the byte at `flipped` of the replies.
fn relay(daemon: &Daemon, flipped: usize) -> (String, Arc<Mutex<Vec<u8>>>) {
    let (listener, seen) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (ends, address) =
        ((listener.local_addr().unwrap().to_string(), Arc::clone(&seen)), daemon.address.clone());
    let pump = move |mut from: &TcpStream, mut to: &TcpStream, flipped: usize| {
        let (mut bytes, mut passed) = ([0; 4096], 0);
        while let Ok(count @ 1..) = from.read(&mut bytes) {
            seen.lock().unwrap().extend(&bytes[..count]);
            if (passed..passed + count).contains(&flipped) {
                bytes[flipped - passed] ^= 1;
            }
            passed += count;
            let _ = to.write_all(&bytes[..count]);
        }
        let _ = to.shutdown(Shutdown::Write);
    };
    std::thread::spawn(move || {
        let (near, far) = (listener.accept().unwrap().0, TcpStream::connect(address).unwrap());
        std::thread::scope(|scope| {
            scope.spawn(|| pump(&near, &far, usize::MAX));
            pump(&far, &near, flipped);
        });
    });
    ends
}

#[test]
fn a_relay_can_neither_read_nor_alter_a_row() {
    let rows = String::from_iter((0..5000).map(|number| format!("confidential row {number}\n")));
    let script =
        "$a = read lines from 'in'; $a = filter $a where $a != 'confidential script'; write $a to 'out.txt';";
    let sandbox = Sandbox::with(&[("in", &rows), ("copy.meteor", script), ("secret", SECRET)]);
    let daemon = Daemon::start(sandbox.command(&[]));
    let run = |address: &str| {
        sandbox.freshet(&["run", "copy.meteor", "--cluster", address, "--secret-file=secret"])
    };

    let (address, _) = relay(&daemon, rows.len() / 2);
    assert_one_error(&run(&address), &format!("worker {address} sent bytes that were altered on the way"));
    assert!(!sandbox.path("out.txt").exists());

    let (address, seen) = relay(&daemon, usize::MAX);
    assert_eq!((run(&address).code, sandbox.read("out.txt")), (Some(0), rows.clone()));
    let seen = seen.lock().unwrap();
    assert!(seen.len() > rows.len() && !String::from_utf8_lossy(&seen).contains("confidential"));
}

#[test]
fn another_build_is_refused() {
    let sandbox = sandbox();
    // A shell writes it, since a file that any thread of this process holds open for writing cannot be run.
    shell(&format!(
        "cd '{}' && cp '{}' other && echo >> other",
        sandbox.path("").display(),
        env!("CARGO_BIN_EXE_freshet")
    ));
    let other = Daemon::start(Command::new(sandbox.path("other")));
    let refused =
        sandbox.freshet(&["run", "totals.meteor", "--cluster", &other.address, "--secret-file=secret"]);
    assert_one_error(&refused, &format!("worker {} runs another build", other.address));
}

#[test]
fn a_worker_that_never_starts_or_never_answers_is_named() {
    let sandbox = sandbox();
    let listen = || TcpListener::bind("127.0.0.1:0").unwrap();
    let (mute, present) = (listen(), Daemon::start(sandbox.command(&[])));
    // The port of a connection's near end is ours for as long as that lasts, and nothing listens on it.
    let near_end = TcpStream::connect(mute.local_addr().unwrap()).unwrap();
    for (address, words) in
        [(near_end.local_addr(), "cannot be reached"), (mute.local_addr(), "has not answered for 3 s")]
    {
        let address = address.unwrap();
        let cluster = format!("--cluster={},{address}", present.address);
        let outcome =
            sandbox.freshet(&["run", "totals.meteor", &cluster, "--secret-file=secret", "--timeout=3"]);
        assert_one_error(&outcome, &format!("worker {address} {words}"));
    }
}

#[test]
fn a_host_that_sees_another_input_is_named_before_any_work() {
    let sandbox = sandbox();
    // Each process has a file of its own at this path.
    sandbox.write("own.meteor", "$a = read lines from '/proc/self/cmdline'; write $a to 'out.json';");
    let outcome = sandbox.freshet(&["run", "own.meteor", "--processes=2"]);
    assert!(
        outcome.code == Some(1) && outcome.stderr.contains("): sees a different input (/proc/self/cmdline)"),
        "{outcome:?}"
    );
}

#[test]
fn a_process_that_is_killed_or_stopped_is_named_and_the_next_run_resumes() {
    let sandbox = sandbox();
    let run = ["run", "endless.meteor", "--processes=2", "--state=state", "--timeout=3"];
    sandbox.succeed(&run);
    for (signal, words) in [("KILL", "has gone away"), ("STOP", "has not answered for 3 s")] {
        let files = sandbox.files();
        sandbox.write("rows.jsonl", rows(3000));
        let submitter = start(&sandbox, &run);
        let members = submitter.members(2);
        shell(&format!("kill -{signal} {}", members[1]));
        assert_one_error(&submitter.outcome(), &format!("(pid {}) {words}", members[1]));
        assert!(!members.into_iter().any(is_alive));
        assert_eq!((sandbox.files(), sandbox.read("total.txt")), (files, "480\n".into()));
        sandbox.write("rows.jsonl", rows(4));
        assert!(sandbox.succeed(&run).stderr.contains("parsed 0 rows"));
    }
}

#[test]
fn a_daemon_that_is_killed_or_stopped_is_named_and_the_other_serves_on() {
    for (signal, words) in [("KILL", "has gone away"), ("STOP", "has not answered for 3 s")] {
        let sandbox = sandbox();
        let (daemons, cluster) = Daemon::pair(&sandbox);
        sandbox.write("rows.jsonl", rows(3000));
        let submitter = start(
            &sandbox,
            &["run", "endless.meteor", &cluster, "--secret-file=secret", "--timeout=3", "--workers=1"],
        );
        let members = daemons.each_ref().map(|daemon| daemon.process.members(1)[0]);
        shell(&format!("kill -{signal} {}", daemons[1].process.0.id()));
        assert_one_error(&submitter.outcome(), &format!("worker {} {words}", daemons[1].address));
        eventually("no orphan", || (!members.into_iter().any(is_alive)).then_some(()));
        assert!(!sandbox.path("total.txt").exists());
        sandbox.succeed(&["run", "totals.meteor", "--cluster", &daemons[0].address, "--secret-file=secret"]);
    }
}

#[test]
fn no_process_outlives_a_submitter_that_is_killed() {
    let sandbox = sandbox();
    sandbox.write("rows.jsonl", rows(3000));
    let submitter = start(&sandbox, &["run", "endless.meteor", "--processes=2"]);
    let members = submitter.members(2);
    drop(submitter);
    eventually("no orphan", || (!members.iter().copied().any(is_alive)).then_some(()));
}

#[test]
fn a_watch_runs_across_processes_outlasts_the_time_out_idle_and_ends_with_a_loss() {
    let sandbox = sandbox();
    let watch = start(&sandbox, &["run", "totals.meteor", "--watch", "--processes=2", "--timeout=2"]);
    let sees = |sums: &str| {
        eventually(sums, || fs::read_to_string(sandbox.path("sums.txt")).ok().filter(|it| it == sums))
    };
    sees("2\n3\n5\n");
    std::thread::sleep(Duration::from_secs(3));
    sandbox.write("rows.jsonl", rows(5));
    sees("3\n5\n7\n");
    // A script that is seen half written is compiled twice, and the second plan would replace the member that is killed below.
    sandbox.write("next", TOTALS.replace("% 3", "% 2"));
    fs::rename(sandbox.path("next"), sandbox.path("totals.meteor")).unwrap();
    sees("6\n9\n");
    let lost = watch.members(2)[0];
    shell(&format!("kill -KILL {lost}"));
    let outcome = watch.outcome();
    assert!(
        outcome.code == Some(1) && outcome.stderr.ends_with(&format!("(pid {lost}) has gone away\n")),
        "{outcome:?}"
    );
}

//! A consumer gets every row, or the run fails.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::time::Duration;

use super::{Running, accept, listen};
use crate::sandbox::Sandbox;

fn writing(rows: usize) -> (Sandbox, Running, TcpStream) {
    let sandbox = Sandbox::with(&[("in", &"a row of some length\n".repeat(rows))]);
    let (listener, address) = listen();
    let script = format!("a = LOAD 'in'; SOCKET_WRITE a TO '{address}';");
    let run = Running::start(sandbox.command(&["run", "-e", &script]));
    (sandbox, run, accept(listener))
}

#[test]
fn a_slow_consumer_that_greets_and_answers_gets_every_row() {
    let (_sandbox, run, mut consumer) = writing(50_000);
    consumer.write_all(b"ready\n").unwrap();
    std::thread::sleep(Duration::from_secs(1));
    let answer = |line: std::io::Result<String>| writeln!(&consumer, "{}", line.unwrap().repeat(10)).unwrap();
    assert_eq!(BufReader::new(&consumer).lines().map(answer).count(), 50_000);
    drop(consumer);
    assert_eq!(run.end().code, Some(0));
}

#[test]
fn a_consumer_that_keeps_the_connection_open_does_not_keep_the_run() {
    let (_sandbox, run, consumer) = writing(3);
    assert_eq!(run.end().code, Some(0));
    assert_eq!(BufReader::new(consumer).lines().count(), 3);
}

#[test]
fn a_consumer_that_leaves_rows_unread_fails_the_run() {
    for rows in [3, 50_000] {
        let (_sandbox, run, mut consumer) = writing(rows);
        consumer.write_all(b"ready\n").unwrap();
        consumer.read_exact(&mut [0]).unwrap();
        drop(consumer);
        assert_eq!(run.end().code, Some(1), "{rows} rows");
    }
}

#[test]
fn an_interrupt_ends_a_run_whose_consumer_is_stuck() {
    let sandbox = Sandbox::with(&[("in", &format!("{}\n", "x".repeat(1000)).repeat(30_000))]);
    let (listener, address) = listen();
    let start = |write: &str| {
        let mut command = sandbox.command(&["run", "-e", &format!("a = SOCKET_READ '-'; {write};")]);
        command.stdin(std::fs::File::open(sandbox.path("in")).unwrap()).stderr(Stdio::piped());
        let child = command.stdout(Stdio::piped()).spawn().unwrap();
        Running { child, lines: std::sync::mpsc::channel().1 }
    };
    let mut runs = [start("DUMP a"), start(&format!("SOCKET_WRITE a TO '{address}'"))];
    let mut consumer = accept(listener);
    runs[0].child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    consumer.read_exact(&mut [0]).unwrap();
    // The readers fill their queues meanwhile, so that there is more to write than any buffer takes.
    std::thread::sleep(Duration::from_secs(2));
    runs.iter().for_each(Running::interrupt);
    for end in runs.map(Running::end) {
        assert!(end.code == Some(1) && end.stderr.contains("the consumer has not got all rows"), "{end:?}");
    }
}

//! ZeroMQ against peers that are played byte by byte. `.ci/zeromq` tries libzmq itself.

use std::io::{Read, Write};
use std::os::unix::net::UnixListener;

use super::{PATIENCE, Running, accept, listen};
use crate::sandbox::Sandbox;

const COMMAND: u8 = 4;

fn frame(flags: u8, body: &[u8]) -> Vec<u8> {
    [&[flags, body.len() as u8], body].concat()
}

/// The greeting of ZMTP 3.1 without security, and the announcement of a socket of this type.
fn greeting(kind: &str) -> Vec<u8> {
    let mut bytes = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\x01NULL".to_vec();
    bytes.resize(64, 0);
    let ready = [b"\x05READY\x0bSocket-Type\0\0\0", &[kind.len() as u8][..], kind.as_bytes()].concat();
    [bytes, frame(COMMAND, &ready)].concat()
}

fn subscribed_to(kind: &str) -> (Sandbox, Running, std::net::TcpStream) {
    let (sandbox, (listener, address)) = (Sandbox::with(&[]), listen());
    let run =
        Running::start(sandbox.command(&["run", "-e", &format!("DUMP (SOCKET_READ '{address}' MODE ZMQ);")]));
    let mut peer = accept(listener);
    peer.write_all(&greeting(kind)).unwrap();
    (sandbox, run, peer)
}

#[test]
fn heartbeats_are_answered_and_cost_no_row() {
    let (_sandbox, run, mut peer) = subscribed_to("PUB");
    peer.write_all(&[frame(0, b"a"), frame(COMMAND, b"\x04PING\0\0echo"), frame(0, b"b")].concat()).unwrap();
    run.expect(&["(a)", "(b)"]);
    peer.set_read_timeout(Some(PATIENCE)).unwrap();
    let (mut heard, mut byte) = (Vec::new(), [0]);
    while !heard.ends_with(&frame(COMMAND, b"\x04PONGecho")) {
        peer.read_exact(&mut byte).unwrap();
        heard.extend(byte);
    }
}

#[test]
fn a_peer_that_is_no_publisher_fails_the_run() {
    let (_sandbox, run, _peer) = subscribed_to("PUSH");
    let end = run.end();
    assert!(end.code == Some(1) && end.stderr.contains("cannot subscribe to"), "{end:?}");
}

const PUBLISH: [&str; 3] = ["run", "-e", "a = LOAD 'in'; SOCKET_WRITE a TO 'ipc://bus' MODE ZMQ;"];

#[test]
fn only_the_file_of_a_socket_that_is_gone_is_taken_over() {
    let sandbox = Sandbox::with(&[("in", "a\n"), ("bus", "precious")]);
    assert_eq!((sandbox.freshet(&PUBLISH).code, sandbox.read("bus")), (Some(1), "precious".into()));
    std::fs::remove_file(sandbox.path("bus")).unwrap();
    let other = UnixListener::bind(sandbox.path("bus")).unwrap();
    assert_eq!(sandbox.freshet(&PUBLISH).code, Some(1));
    drop(other);
    let subscriber =
        Running::start(sandbox.command(&["run", "-e", "DUMP (SOCKET_READ 'ipc://bus' MODE ZMQ);"]));
    sandbox.succeed(&PUBLISH);
    subscriber.expect(&["(a)"]);
}

#[test]
fn rows_that_nobody_subscribes_to_fail_the_run() {
    let outcome = Sandbox::with(&[("in", "a\n")]).freshet(&PUBLISH);
    assert!(outcome.code == Some(1) && outcome.stderr.contains("nobody has subscribed"), "{outcome:?}");
}

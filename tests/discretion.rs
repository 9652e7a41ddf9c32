//! Passwords reach no message, and data gives no orders to a terminal.

use std::io::Read;

use crate::sandbox::Sandbox;

const URL: &str = "http://ann:opensesame@127.0.0.1:1/q?api_key=opensesame";

#[test]
fn no_message_or_plan_shows_a_password() {
    let read = |url: &str| {
        format!("using rdf; $a = read sparql from {url} query 'SELECT ?s {{}}'; write $a to '-';")
    };
    let load = |url: &str| format!("a = LOAD {url} USING SPARQLLoader('SELECT ?s {{}}'); EXPLAIN a; DUMP a;");
    let quoted = format!("'{URL}'");
    for (name, script, parameter) in [
        ("s.meteor", read(&quoted), None),
        ("s.meteor", read("url"), Some(format!("url={URL}"))),
        ("s.meteor", read(URL), None),
        ("s.meteor", read("'http://ann:opensesame/x@127.0.0.1:1/'"), None),
        ("s.meteor", read("'http://ann:it'opensesame@127.0.0.1:1/'"), None),
        ("s.meteor", read(&format!("{quoted}{} timeout 'x'", " ".repeat(40))), None),
        ("s.meteor", "password = 'opensesame' oops;".to_owned(), None),
        ("s.meteor", format!("$a = read from {quoted}; write $a to '-';"), None),
        ("s.pig", load(&quoted), None),
        ("s.pig", load("'$url'"), Some("http://ann:opensesame@127.0.0.1:1/".to_owned())),
        ("s.pig", load("'http://ann:$pw@127.0.0.1:1/'"), Some("pw=open'sesame".to_owned())),
        ("s.pig", load("'ann:opensesame@127.0.0.1:1/'"), None),
        ("s.pig", load("'$url' oops"), Some(format!("url={URL}"))),
        ("s.pig", load(&format!("'{URL}")), None),
    ] {
        let sandbox = Sandbox::with(&[(name, &script)]);
        let flags = Vec::from_iter(parameter.iter().flat_map(|it| ["-p", it]));
        for command in
            [&["check"][..], &["explain"], &["explain", "--format", "json"], &["explain", "--format", "dot"]]
        {
            let outcome = sandbox.freshet(&[command, &[name], &flags].concat());
            let shown = outcome.stdout + &outcome.stderr;
            assert!(!shown.contains("sesame"), "{shown}");
        }
    }
}

/// What the command writes to a terminal.
fn on_terminal(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let pair = nix::pty::openpty(None, None).unwrap();
    let mut child = sandbox.command(arguments).stdout(pair.slave).spawn().unwrap();
    let mut screen = Vec::new();
    // Reading ends with an error once the command has closed its end.
    let _ = std::fs::File::from(pair.master).read_to_end(&mut screen);
    assert!(child.wait().unwrap().success());
    String::from_utf8_lossy(&screen).into_owned()
}

#[test]
fn a_terminal_gets_escapes_and_a_pipe_the_bytes() {
    let data = "a\t\u{1b}]0;title\u{7}\u{9b}8mhidden\n";
    let meteor = "$a = read from 'a.txt'; $a = transform $a into {line: $a}; write csv $a to '-';";
    let sandbox = Sandbox::with(&[("a.txt", data), ("s.meteor", meteor)]);
    for arguments in [
        &["run", "-e", "a = LOAD 'a.txt'; DUMP a;"][..],
        &["run", "-e", "a = LOAD 'a.txt'; DISPLAY a;"],
        &["run", "-e", "cat a.txt"],
        &["run", "s.meteor"],
        &["trace", "s.meteor", "a.txt:1"],
    ] {
        let screen = on_terminal(&sandbox, arguments);
        assert!(screen.contains("hidden") && !screen.contains(['\u{1b}', '\u{7}', '\u{9b}']), "{screen:?}");
    }
    assert!(
        sandbox.succeed(&["run", "-e", "a = LOAD 'a.txt'; DUMP a;"]).stdout.contains(data[2..].trim_end())
    );
}

#[test]
fn a_table_gives_zeppelin_no_orders() {
    let sandbox = Sandbox::with(&[("a", "%html <b>,5%\tx\n")]);
    let shown = sandbox.succeed(&["run", "-e", "a = LOAD 'a' USING PigStorage(','); DISPLAY a;"]).stdout;
    assert_eq!(shown, "%table\n$0\t$1\n\\%html <b>\t5%\\tx\n");
}

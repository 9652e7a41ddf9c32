//! `-` as standard input and output.

use std::io::Write;
use std::process::Stdio;

use super::Running;
use crate::sandbox::{Outcome, Sandbox};

fn start(sandbox: &Sandbox, arguments: &[&str]) -> Running {
    let mut command = sandbox.command(&[&["run"], arguments].concat());
    command.stdin(Stdio::piped());
    Running::start(command)
}

fn piped(sandbox: &Sandbox, input: &[u8], arguments: &[&str]) -> Outcome {
    let mut run = start(sandbox, arguments);
    run.child.stdin.take().unwrap().write_all(input).unwrap();
    run.end()
}

#[test]
fn standard_input_is_read_as_a_file() {
    let (sandbox, script) =
        (Sandbox::with(&[]), "a = LOAD '-' AS (n: int); STORE (ACCUMULATE a GENERATE SUM(n)) INTO '-';");
    for flags in [&[][..], &["--processes", "2"], &["--state", "state"]] {
        for (input, sum) in [("1\n2\n", "3\n"), ("1\n5\n", "6\n")] {
            let outcome = piped(&sandbox, input.as_bytes(), &[flags, &["-e", script]].concat());
            assert_eq!(outcome.stdout, sum, "{flags:?} {outcome:?}");
        }
    }
}

#[test]
fn meteor_reads_any_format_from_it_and_names_it_in_errors() {
    let script = |format: &str| {
        format!("$a = read {format} from '-'; $b = transform $a into n; write jsonl $b to '-';")
    };
    for (format, input) in [("csv", "n,m\n1,2\n"), ("", "[{\n\"n\": 1}]"), ("jsonl", "{\"n\": 1}")] {
        let sandbox = Sandbox::with(&[("s.meteor", &script(format))]);
        assert_eq!(piped(&sandbox, input.as_bytes(), &["s.meteor"]).stdout, "1\n", "{format}");
        let outcome = piped(&sandbox, b"{\"n\": 1}\n\"{", &["s.meteor"]);
        assert!(outcome.code == Some(1) && outcome.stderr.contains("standard input"), "{outcome:?}");
    }
}

#[test]
fn lines_that_only_pass_through_do_not_wait_for_the_end() {
    let window = "a = SOCKET_READ '-' AS (n: int); DUMP (FILTER (WINDOW a ROWS 2) BY n > 1);";
    for script in ["a = LOAD '-' AS (n: int); DUMP (FILTER a BY n > 1);", window] {
        let sandbox = Sandbox::with(&[]);
        let mut run = start(&sandbox, &["-e", script]);
        run.child.stdin.as_mut().unwrap().write_all(b"1\n2\n").unwrap();
        run.expect(&["(2)"]);
    }
}

#[test]
fn text_in_another_encoding_is_not_taken_for_lines_of_bytes() {
    let utf16 = Vec::from_iter("\u{feff}é\tb\n".encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(piped(&Sandbox::with(&[]), &utf16, &["-e", "DUMP (LOAD '-');"]).stdout, "(é,b)\n");
}

#[test]
fn the_run_ends_when_its_reader_does() {
    let sandbox = Sandbox::with(&[]);
    let mut command = sandbox.command(&["run", "-e", "DUMP (LOAD '-');"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let (mut input, lines) = (child.stdin.take().unwrap(), "y\n".repeat(1 << 12));
    let is_refused = (0..1 << 12).any(|_| input.write_all(lines.as_bytes()).is_err());
    drop(input);
    assert!(child.wait().unwrap().success() && is_refused);
}

#[test]
fn two_reads_of_standard_input_each_have_their_own_delimiter() {
    let script = "a = LOAD '-' USING PigStorage(',') AS (x, y); b = LOAD '-' USING PigStorage(';') AS (x, y);
        STORE a INTO 'commas'; STORE b INTO 'semicolons';";
    for flags in [&[][..], &["--state", "state"]] {
        let sandbox = Sandbox::with(&[]);
        let outcome = piped(&sandbox, b"a,b;c\n", &[flags, &["-e", script]].concat());
        assert_eq!(outcome.code, Some(0), "{outcome:?}");
        assert_eq!([sandbox.read("commas"), sandbox.read("semicolons")], ["a\tb;c\n", "a,b\tc\n"]);
    }
}

//! The shell, on a pseudo-terminal and on a pipe.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::mpsc;
use std::time::Duration;

use nix::pty::{Winsize, openpty};

use crate::sandbox::Sandbox;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);
const LOAD: &str = "sales = LOAD 'sales.tsv' AS (shop:chararray, price:int);";
const FILES: &[(&str, &str)] =
    &[("sales.tsv", "東京\t3\nOslo\t40\n東京\t4\n"), ("s.json", r#"[{"alpha": 1}]"#)];

struct Terminal {
    shell: Child,
    keyboard: File,
    screen: mpsc::Receiver<u8>,
}

impl Terminal {
    fn open(sandbox: &Sandbox, lang: &str) -> Terminal {
        let pty = openpty(&Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        // The terminal must control the shell, for Ctrl-C to become a signal.
        let mut command = Command::new("setsid");
        command.args(["--ctty", "--wait", env!("CARGO_BIN_EXE_freshet"), "shell", "--lang", lang]);
        command.current_dir(sandbox.path("")).env("XDG_STATE_HOME", sandbox.path("home"));
        command.env("TMPDIR", sandbox.path("")).env("TERM", "xterm").env("NO_COLOR", "1");
        let end = || pty.slave.try_clone().unwrap();
        let shell = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        let (keyboard, (sender, screen)) = (File::from(pty.master), mpsc::channel());
        let output = std::io::BufReader::new(keyboard.try_clone().unwrap());
        std::thread::spawn(move || {
            output.bytes().map_while(Result::ok).try_for_each(|byte| sender.send(byte))
        });
        let mut terminal = Terminal { shell, keyboard, screen };
        terminal.press("", &format!("{lang}> "));
        terminal
    }

    /// Gives what appears, up to and with the awaited text.
    #[track_caller]
    fn press(&mut self, keys: &str, awaited: &str) -> String {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        let mut seen = Vec::new();
        while !seen.ends_with(awaited.as_bytes()) {
            let byte = self.screen.recv_timeout(PATIENCE);
            seen.push(
                byte.unwrap_or_else(|_| panic!("no {awaited:?} in {:?}", String::from_utf8_lossy(&seen))),
            );
        }
        String::from_utf8_lossy(&seen).replace('\r', "")
    }

    /// Gives what appears before the next prompt.
    #[track_caller]
    fn enter(&mut self, keys: &str) -> String {
        // The line editor turns bracketed paste off when it hands over a statement, and on at the next prompt.
        self.press(&format!("{keys}\r"), "\x1b[?2004l");
        let shown = self.press("", "\x1b[?2004h");
        self.press("", "> ");
        shown
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}

#[test]
fn a_person_types_completes_cancels_and_comes_back() {
    let sandbox = Sandbox::with(FILES);
    let mut terminal = Terminal::open(&sandbox, "pig");
    terminal.enter("sales = LOA\t 'sales.t\t'\r  AS (shop:chararray, price:int);");
    terminal.enter("totals = FOREACH (GROUP sal\t BY sho\t) GENERATE group, SUM(sales.pri\t) AS total;");
    let table = "group  total\n-----  -----\nOslo      40\n東京       7\n(2 rows)\n";
    let shown = terminal.enter("DISPLAY totals;");
    assert!(shown.contains(table), "{shown}");
    assert!(terminal.enter("DESCRIBE totals").contains("totals: {group: chararray,total: long}"));
    assert!(terminal.enter("EXPLAIN totals;").contains("Source delimited 'sales.tsv'"));
    assert!(terminal.enter("b = FILTER totals BY totl > 1;").contains("did you mean `total`?"));

    terminal.press("sh echo wait$((1 + 1)) && sleep 600\r", "wait2");
    terminal.press("\x03", "cancelled");
    terminal.press("", "pig> ");
    terminal.press("half a statement", "statement");
    terminal.press("\x03", "\x1b[?2004h");
    assert!(terminal.enter("DUMP (FILTER totals BY total < 10);").contains("(東京,7)"));
    assert!(terminal.enter("%reuse").contains("parsed 0 rows"));
    terminal.enter("%meteor");
    terminal.enter("$big = filt\t $tot\t where tota\t > 10;");
    assert!(terminal.enter("$big").contains("Oslo      40\n(1 row)"));
    terminal.press("\x04", "\n");
    assert!(terminal.shell.wait().unwrap().success());

    let mut terminal = Terminal::open(&sandbox, "meteor");
    terminal.press("\x1b[A\x1b[A", "$big = filter $totals where total > 10;");
    terminal.press("\x03", "\x1b[?2004h");
    terminal.enter("$s = read from 's.json';");
    terminal.enter("$t = transform $s into {beta: $s.al\t + 1};");
    assert!(terminal.enter("describe $t;").contains("$t: {beta}"));
    assert!(terminal.enter("explain $t;").contains("reading alpha"));
}

fn piped(sandbox: &Sandbox, text: &str) -> (Option<i32>, String, String) {
    sandbox.write("input", text);
    let output =
        sandbox.command(&["shell"]).stdin(File::open(sandbox.path("input")).unwrap()).output().unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn piped_statements_run_once_each_and_the_first_fault_ends_them() {
    let sandbox = Sandbox::with(FILES);
    let text = format!(
        "{LOAD}\nsh echo once >> log\nSTORE sales INTO 'out';\nSTORE (LIMIT sales 1) INTO 'out';\n\
         %%meteor $s = read from 's.json';\nb = METEOR {{\n unique $s;\n}} AS (alpha:int);\nDUMP b;\nDUMP c;\nDUMP b;\n"
    );
    let (code, stdout, stderr) = piped(&sandbox, &text);
    assert_eq!((code, stdout.as_str()), (Some(2), "(1)\n"), "{stderr}");
    assert!(stderr.starts_with("error: <stdin>:10:6: there is no relation `c`"), "{stderr}");
    assert_eq!((sandbox.read("log"), sandbox.read("out")), ("once\n".into(), "東京\t3\n".into()));
    assert_eq!(piped(&sandbox, "a = LOAD 'never closed").0, Some(2));
}

#[test]
fn meteor_shows_and_describes_a_pig_relation() {
    let text = format!("{LOAD}\n%meteor\ndescribe $sales\n$sales\nexplain $sales\n");
    let (code, stdout, stderr) = piped(&Sandbox::with(FILES), &text);
    assert_eq!(code, Some(0), "{stderr}");
    assert!(stdout.starts_with("$sales: {shop, price}\n"), "{stdout}");
    assert!(stdout.contains("Oslo") && stdout.contains("sales.tsv"), "{stdout}");
}

#[test]
fn a_session_outlasts_a_definition_that_no_longer_holds() {
    let sandbox = Sandbox::with(FILES);
    sandbox.write("macros.pig", "DEFINE same(a) RETURNS b { $b = DISTINCT $a; };");
    let (code, stdout, stderr) =
        piped(&sandbox, &format!("IMPORT 'macros.pig';\n{LOAD}\nrm macros.pig\nDUMP (LIMIT sales 1);"));
    assert_eq!((code, stdout.as_str()), (Some(0), "(東京,3)\n"));
    assert!(stderr.contains("an earlier definition no longer holds: <stdin>:1:"), "{stderr}");
}

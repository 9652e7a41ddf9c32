//! Runs the scripts in the README and the manual, each page in its own copy of the first example.
//!
//! - A block after a line that ends in "`name.ext`:" is saved under that name.
//! - Any other `pig` or `meteor` block must pass `freshet check`.
//! - In a `console` block, each `$ command` must print the lines that follow it. `…` stands for any text in a line.
//!   After `$ freshet shell`, the lines behind a prompt are its input.

use std::path::Path;
use std::process::Command;

use regex::Regex;

use crate::sandbox::{Sandbox, files_under};

#[test]
fn every_page_holds() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = files_under(&root.join("docs")).into_iter().filter(|name| name.ends_with(".md"));
    let block = Regex::new(r"(?m)(?:`([\w./-]+\.\w+)`:\n\n)?^```(\w*)\n((?s:.*?))^```$").unwrap();
    let (mut failures, mut commands) = (Vec::new(), 0);
    for page in pages.map(|name| format!("docs/{name}")).chain(["README.md".to_owned()]) {
        let (text, sandbox) = (
            std::fs::read_to_string(root.join(&page)).unwrap(),
            Sandbox::copy_of(&root.join("examples/teens-in-news")),
        );
        for found in block.captures_iter(&text) {
            let (kind, content) = (&found[2], &found[3]);
            match (found.get(1), kind) {
                (_, "console") => {
                    for entry in format!("\n{content}").split("\n$ ").skip(1) {
                        commands += 1;
                        failures.extend(
                            run(&sandbox, entry)
                                .map(|printed| format!("{page}:\n$ {entry}\nbut it printed\n{printed}")),
                        );
                    }
                }
                (Some(name), _) if kind != "sh" => sandbox.write(name.as_str(), content),
                _ => {}
            }
            if ["pig", "meteor"].contains(&kind) {
                let name = format!("checked.{kind}");
                sandbox.write(&name, content);
                let outcome = sandbox.freshet(&["check", &name]);
                failures.extend((outcome.code != Some(0)).then(|| format!("{page}: {}", outcome.stderr)));
            }
        }
    }
    assert!(commands > 10 && failures.is_empty(), "{}", failures.join("\n\n"));
}

/// What it printed, unless that is as expected.
fn run(sandbox: &Sandbox, entry: &str) -> Option<String> {
    let (command, rest) = entry.split_once('\n').unwrap_or((entry, ""));
    let typed =
        |line: &str| Some(line.strip_prefix("pig> ").or(line.strip_prefix("meteor> "))?.to_owned() + "\n");
    sandbox.write(".typed", String::from_iter(rest.lines().filter_map(typed)));
    let folder = Path::new(env!("CARGO_BIN_EXE_freshet")).parent().unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("exec 2>&1 < .typed; {command}")]).current_dir(sandbox.path(""));
    let output = shell
        .env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()))
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    // Columns are as wide as their widest cell, which may be a time.
    let words = |text: &str| {
        Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")))
    };
    let expected = Vec::from_iter(words(rest).into_iter().filter(|line| typed(line).is_none())).join("\n");
    let pattern = regex::escape(expected.trim_end()).replace('…', ".*");
    (!Regex::new(&format!("^{pattern}$")).unwrap().is_match(words(&printed).join("\n").trim_end()))
        .then_some(printed)
}

//! Text that a spreadsheet could run is guarded in CSV, and reads back as it was.

use super::*;

const NOTES: &str =
    "{\"=n\":\"=1+1\"}\n{\"=n\":\"'=1\"}\n{\"=n\":\"@SUM(A1)\"}\n{\"=n\":\"@bo\"}\n{\"=n\":\"+44 20\"}\n";

#[test]
fn meteor_guards_formulas_unless_told_not_to() {
    let sandbox = Sandbox::with(&[("in.jsonl", NOTES)]);
    printed(
        &sandbox,
        "$x = read from 'in.jsonl'; write $x to 'safe.csv'; write $x to 'live.csv' formulas true;",
        &[],
    );
    assert_eq!(sandbox.read("safe.csv"), "'=n\n'=1+1\n''=1\n'@SUM(A1)\n@bo\n+44 20\n");
    assert_eq!(sandbox.read("live.csv"), "=n\n=1+1\n'=1\n@SUM(A1)\n@bo\n+44 20\n");
    assert_eq!(printed(&sandbox, "$x = read from 'safe.csv'; write jsonl $x to '-';", &[]), NOTES);
}

#[test]
fn pig_guards_formulas_in_csv_alone() {
    let sandbox = Sandbox::with(&[("in.tsv", "=1+1\t-5\n")]);
    let script = "a = LOAD 'in.tsv'; STORE a INTO 'safe' USING CSVExcelStorage(); STORE a INTO 'plain' USING PigStorage(',');
        STORE a INTO 'live' USING CSVExcelStorage(',', 'NO_MULTILINE', 'UNIX', 'DEFAULT', 'YES_FORMULAS');
        b = LOAD 'safe' USING CSVExcelStorage(); DUMP b;";
    assert_eq!(sandbox.succeed(&["run", "-e", script]).stdout, "(=1+1,-5)\n");
    assert_eq!(
        ["safe", "plain", "live"].map(|name| sandbox.read(name)),
        ["'=1+1,-5\n", "=1+1,-5\n", "=1+1,-5\n"]
    );
}

//! `--rejects`.

use serde_json::Value;

use super::*;

/// The lines that are printed, and the line and text of each reject. They are the same however the job runs.
fn rejecting(name: &str, content: &str, placements: &[&[&str]]) -> (String, Vec<(u64, String)>) {
    let sandbox = Sandbox::with(&[("s.meteor", COPY), (name, content)]);
    let command = ["run", "s.meteor", "-p", &format!("input={name}"), "--quiet"];
    let run = |flags: &[&str]| {
        let outcome = sandbox.succeed(&[&command[..], &["--rejects", "bad.jsonl"], flags].concat());
        (outcome.stdout, outcome.stderr, sandbox.read("bad.jsonl"))
    };
    let (printed, said, list) = run(&[]);
    for flags in placements {
        assert_eq!(run(flags), (printed.clone(), said.clone(), list.clone()), "{flags:?}");
    }
    assert!(said.contains(&format!(" at {name}:")), "{said}");
    assert_fails(&sandbox.freshet(&[&command[..], &["--state", "state"]].concat()), 1, &format!("{name}:"));
    let reject = |line: &str| {
        let reject: Value = serde_json::from_str(line).unwrap();
        assert!(
            reject["file"] == name && reject["reason"].as_str().is_some_and(|it| it.len() > 10),
            "{line}"
        );
        (reject["line"].as_u64().unwrap(), reject["text"].as_str().unwrap().to_owned())
    };
    (printed.replace('\n', " "), list.lines().map(reject).collect())
}

#[test]
fn bad_rows_of_csv_take_no_others_with_them() {
    let content = "a,b\n1,\"x\ny\"\n2,3,4\n5,\"open\n6,z\n7,\"q\"r\n8,\"last\n9,w";
    let placements: [&[&str]; 4] =
        [&["--state", "state"], &["--state", "state"], &["--processes", "2"], &["--no-optimize"]];
    let (printed, rejects) = rejecting("x.csv", content, &placements);
    assert_eq!(printed, r#"{"a":1,"b":"x\ny"} {"a":6,"b":"z"} {"a":9,"b":"w"} "#);
    let expected = [(4, "2,3,4"), (5, "5,\"open"), (7, "7,\"q\"r"), (8, "8,\"last")];
    assert_eq!(rejects, expected.map(|(line, text)| (line, text.to_owned())));
}

#[test]
fn broken_json_is_rejected_a_record_at_a_time() {
    let cases = [
        ("x.jsonl", "{\"a\":1}\n{\"a\":[2,\n{\"a\":3}\n", 2, "{\"a\":[2,"),
        ("x.json", "{\"a\":1}\n{\"a\":\"2}\n{\"a\":3}\n", 2, "{\"a\":\"2}"),
        ("x.json", "[\n {\"a\":1},\n {\"a\":2,\n {\"a\":3}\n]\n", 3, "{\"a\":2,"),
        ("x.json", "[{\"a\":1},{\"a\":None},{\"a\":3}]", 1, "{\"a\":None},"),
    ];
    for (name, content, line, text) in cases {
        let expected = (r#"{"a":1} {"a":3} "#.to_owned(), vec![(line, text.to_owned())]);
        assert_eq!(rejecting(name, content, &[]), expected);
    }
}

#[test]
fn the_list_is_emptied_and_never_replaces_an_input() {
    let sandbox = Sandbox::with(&[("s.meteor", COPY), ("x.csv", "a\n1\n"), ("bad.jsonl", "old")]);
    let run = |list| sandbox.freshet(&["run", "s.meteor", "-p", "input=x.csv", "--rejects", list]);
    assert_gives(&run("bad.jsonl"), &[r#"{"a":1}"#], &[]);
    assert_eq!(sandbox.read("bad.jsonl"), "");
    assert_fails(&run("x.csv"), 2, "clashes with x.csv");
    let unwritable = run("bad.jsonl/within");
    assert!(unwritable.code != Some(0) && unwritable.stdout.is_empty(), "{unwritable:?}");
}

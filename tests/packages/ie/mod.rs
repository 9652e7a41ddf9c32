//! The package `ie`.

mod annotating;
mod models;
mod names;
mod optimiser;
mod relations;
mod reshaping;

use std::path::Path;

use serde_json::{Value as Json, json};

use crate::sandbox::Sandbox;

const FILES: [(&str, &str); 8] = [
    ("people.txt", "Ada\nAda Byron\nBo\nZoë\n"),
    ("firms.tsv", "# Firms\nAcme Inc.\tACME\nAcme\tZ\nAcme\tAcme Group\nB&B\n"),
    ("stop.txt", "the\nat\n"),
    ("tags.tsv", "ada\tPROPN\nworks\tVERB\nworks\tNOUN\n"),
    ("short.tsv", "works\tw.\nAda Byron\tA\n"),
    ("three.tsv", "a\tb\n\nc\td\te\n"),
    ("patterns.txt", "{from} joined {to}\n{to} hired \\b{from}\\b\n"),
    ("other.json", "{\"format\": \"freshet relation svm\", \"version\": 2}"),
];

const PEOPLE: &str = "annotate entities $d using type.person and dictionary 'people.txt'";
const FIRMS: &str = "annotate entities $d using type.firm and dictionary 'firms.tsv'";

/// A folder whose script, from line 2, passes `$d` through the operators. A step may start with other statements.
fn applying(steps: &[&str], records: &Json) -> Sandbox {
    let statement = |step: &&str| match step.rsplit_once(';') {
        Some((before, operator)) => format!("{before}; $d = {operator};\n"),
        None => format!("$d = {step};\n"),
    };
    let steps: String = steps.iter().map(statement).collect();
    let script = format!("using ie; $d = read from 'in.json';\n{steps}write $d to 'result.json';");
    Sandbox::with(&[&FILES[..], &[("script.meteor", &script), ("in.json", &records.to_string())]].concat())
}

fn sorted(records: Json) -> Json {
    let mut records = records.as_array().unwrap().clone();
    records.sort_by_key(Json::to_string);
    records.into()
}

fn written(sandbox: &Sandbox) -> Json {
    sorted(serde_json::from_str(&sandbox.read("result.json")).unwrap())
}

#[track_caller]
fn result(sandbox: &Sandbox, options: &[&str]) -> Json {
    sandbox.succeed(&[&["run", "script.meteor"], options].concat());
    written(sandbox)
}

#[track_caller]
fn check(steps: &[&str], records: Json, expected: Json) {
    let (sandbox, expected) = (applying(steps, &records), sorted(expected));
    for options in [&[][..], &["--no-optimize"]] {
        assert_eq!(result(&sandbox, options), expected, "{steps:?} {options:?}");
    }
}

#[track_caller]
fn check_refused(sandbox: &Sandbox, cause: &str) {
    let outcome = sandbox.freshet(&["run", "script.meteor"]);
    let told = outcome.stderr.contains("script.meteor:2:") && outcome.stderr.contains(cause);
    assert!(outcome.code != Some(0) && told, "{cause}: {}", outcome.stderr);
}

fn mark(kind: &str, start: usize, end: usize) -> Json {
    json!({"kind": kind, "start": start, "end": end})
}

fn mention(start: usize, name: &str, entity_type: &str) -> Json {
    json!({"entity": name, "type": entity_type, "start": start, "end": start + name.chars().count()})
}

fn entity(start: usize, name: &str, entity_type: &str) -> Json {
    let mut entity = mention(start, name, entity_type);
    entity["kind"] = "entity".into();
    entity
}

#[test]
fn faults_name_the_line_and_the_cause() {
    for (operator, cause) in [
        ("annotate stems $d using snowball 'klingon'", "no Snowball stemmer for `klingon`"),
        ("annotate lemmas $d using dictionary 'stop.txt'", "stop.txt:1: `the` has a key but no value"),
        ("annotate pos $d using dictionary 'three.tsv'", "three.tsv:3:"),
        ("annotate entities $d using regex 'people.txt' threshold 0.5", "`threshold` goes only with"),
        ("annotate entities $d using model './absent'", "no such folder"),
        ("annotate entities $d using model '.'", "the folder has no config.json"),
        ("annotate entities $d using model '.' and ignoreCase", "`ignoreCase` goes only with"),
        ("annotate relations $d using pattern '{from} x'", "must hold `{to}` exactly once"),
        ("annotate relations $d using pattern '{from} ({to}'", "no valid regex"),
        ("annotate relations $d using patterns 'stop.txt'", "stop.txt:1:"),
        ("annotate relations $d using patterns 'patterns.txt' and scope.document", "only with `co-occ`"),
        ("annotate relations $d using scope.documnet", "did you mean `document`"),
        ("annotate relations $d using type.a and type.b and type.c", "third `type`"),
        ("annotate relations $d train on $d", "`train on` goes only with"),
        ("annotate relations $d using svm", "either a saved model or examples"),
        ("annotate relations $d using svm 'stop.txt'", "is no model of relations"),
        ("annotate relations $d using svm 'other.json'", "has version 2"),
        ("replace token $d", "has no replacement"),
        ("split into ngrams $d size 0", "a size from 1"),
        ("aggregate $a in $d by id, $b in $d", "`$d` has no `by`"),
        ("aggregate $a in $d, $b in $d by $b.id", "bare field names"),
    ] {
        check_refused(&applying(&[operator], &json!([])), cause);
    }
}

#[test]
fn the_example_finds_the_jobs_that_its_readme_lists() {
    let sandbox = Sandbox::copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/who-works-where"));
    let expected = json!([
        {"name": "Mirela Okonjo", "team": "rowing", "firm": "Halden Marine", "since": "2024-03-04"},
        {"name": "Tomás Lindqvist", "team": "chess", "firm": "Pellucid Optics", "since": "2024-05-21"},
    ]);
    assert_eq!(result(&sandbox, &[]), sorted(expected));
}

//! The packages `ie` and `cleansing`, and the example that uses both.

mod ie;

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

use crate::sandbox::Sandbox;

/// A folder whose script applies the operator, on line 2, to the records in `$in`.
fn applying(operator: &str, records: &Json) -> Sandbox {
    let script = format!(
        "using ie, cleansing; $in = read from 'in.json';\n$out = {operator};\nwrite $out to 'result.json';"
    );
    Sandbox::with(&[
        ("script.meteor", &script),
        ("in.json", &records.to_string()),
        (
            "names.txt",
            "\u{feff}# People\r\nAda\r\n\r\nAda Byron\r\nByron King\r\n^Zoë\r\nx*\r\nend\\. New\r\n",
        ),
        ("broken.txt", "Ada\n\n(Byron\n"),
    ])
}

fn sorted(records: Json) -> Vec<Json> {
    let mut records = records.as_array().unwrap().clone();
    records.sort_by_key(Json::to_string);
    records
}

fn result(sandbox: &Sandbox, options: &[&str]) -> Vec<Json> {
    sandbox.succeed(&[&["run", "script.meteor"], options].concat());
    sorted(serde_json::from_str(&sandbox.read("result.json")).unwrap())
}

#[track_caller]
fn check(operator: &str, records: Json, expected: Json) {
    assert_eq!(result(&applying(operator, &records), &[]), sorted(expected), "{operator}");
}

fn sentence(start: usize, end: usize) -> Json {
    json!({"kind": "sentence", "start": start, "end": end})
}

fn entity(start: usize, name: &str, entity_type: &str) -> Json {
    let end = start + name.chars().count();
    json!({"kind": "entity", "start": start, "end": end, "entity": name, "type": entity_type})
}

#[test]
fn the_example_finds_the_teens_that_its_readme_lists() {
    let sandbox = Sandbox::copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/teens-in-news"));
    let teens = result(&sandbox, &["--now", "2012-06-01"]);
    let found = teens.iter().map(|teen| json!([teen["student"]["name"], teen["articles"]])).collect();
    let url = |page: &str| format!("https://gazette.example/{page}");
    let expected = json!([
        ["Ingrid Halvorson", [url("robots")]],
        ["Kwame Boateng", [url("robots"), url("chess")]],
        ["Zoë Marchetti", [url("regatta")]],
    ]);
    assert_eq!(sorted(found), sorted(expected));
}

#[test]
fn entities_are_whole_words_within_sentences_and_do_not_overlap() {
    let text = "😀 Ada Byron King, the end. New Adam. Zoë";
    let annotations = [
        sentence(0, 26),
        entity(2, "Ada Byron", "person"),
        sentence(27, 36),
        entity(37, "Zoë", "person"),
        sentence(37, 40),
    ];
    check(
        "annotate entities $in using type.person and regex 'names.txt'",
        json!([text, {"text": 7}]),
        json!([{"text": text, "annotations": annotations}, {"text": 7, "annotations": []}]),
    );
}

#[test]
fn annotations_that_are_present_are_respected() {
    let (note, ada) = (json!({"kind": "note", "start": 1, "end": 2}), entity(0, "ada", "entity"));
    let document = |annotations: Json| json!([{"page": {"body": "ada\nAda"}, "annotations": annotations}]);
    check(
        "annotate entity in $in on page.body using ignoreCase and regex 'names.txt'",
        document(json!([note, sentence(0, 4), ada])),
        document(json!([ada, sentence(0, 4), note])),
    );
    check(
        "annotate sentence $in on page.body using lines",
        document(json!([sentence(0, 7), note])),
        document(json!([sentence(0, 3), note, sentence(4, 7)])),
    );
}

#[test]
fn functions_read_annotations() {
    check(
        "transform $d in $in into map(annotationsOf($d, 'sentence'), fn(a) { coveredText($d, a) })",
        json!([{"text": "é😀 b", "annotations": [sentence(1, 2), entity(0, "é", "x"), sentence(3, 9)]}]),
        json!([["😀", "b"]]),
    );
}

#[test]
fn measures_and_combinators() {
    check(
        "transform $in into [levenshtein(a, b), levenshtein('', ''), editDistance(12, 'é2'), levenshtein(a, c),
           identity(1, 1.0), dateSim('2000-01-01', '2000-01-02T12:00', 3), numberSim(1, 5), average(1, c),
           averageKnown(1, c), weighted(3, 0.1, 1, c), minimum(1, c), maximum(0.2, c)]",
        json!([{"a": "ab😀", "b": "abc"}]),
        json!([[0.666666666667, null, 1, null, 1, 0.5, 0.0, 0.5, 1.0, 0.075, 0.0, 0.2]]),
    );
}

#[test]
fn retain_picks_one_member() {
    let members = json!([
        {"n": 1, "v": null, "_source": "web"},
        {"n": 2, "v": 5, "day": "1 Jun 2012", "_source": "web"},
        {"n": 3, "v": 5.0, "day": "2011-01-01", "_source": "crm", "more": 0},
        {"n": 4, "v": 9, "day": null},
    ]);
    for (clauses, kept) in [
        ("", 2),
        ("retain max(v)", 3),
        ("retain [min(v), max(n)]", 2),
        ("retain [min(v), min(n)]", 1),
        ("retain maxDate(day)", 1),
        ("retain minDate($in.day)", 2),
        ("retain mostTrusted with weights {crm: 0.9, web: 0.5}", 3),
        ("retain [mostTrusted, min(n)] with weights {web: 2}", 0),
    ] {
        check(
            &format!("remove duplicates $in where true {clauses}"),
            members.clone(),
            json!([members[kept]]),
        );
    }
}

#[test]
fn faults_name_the_line_and_the_cause() {
    for (operator, cause) in [
        ("annotate entities $in using type.person", "needs an instantiation"),
        ("annotate entities $in using regex 'broken.txt'", "broken.txt:3: `(Byron`"),
        ("annotate entities $in using regex 'absent.txt'", "absent.txt"),
        ("annotate entities $in using regex $absent", "unknown variable `$absent`"),
        ("annotate entities $in using regx 'names.txt'", "did you mean `regex`"),
        ("annotate entities $in using type.a and type.b and regex 'names.txt'", "`type` is given twice"),
        ("annotate sentences $in using rules and lines", "second instantiation"),
        ("annotate sentences $in using lines 'names.txt'", "`lines` takes no"),
        ("annotate sentences $in on lower(text)", "the path of a field"),
        ("remove duplicates $in where levenshtein(name) > 0.8 and year > 1970", "`year`"),
        ("remove duplicates $in where levenshtein($left.name) > 0.8", "takes 2 arguments"),
        ("remove duplicates $in where dateSim(born, 0) > 0.8", "a range above 0"),
        ("remove duplicates $in where weighted(1, exact(a), 2) > 0.8", "takes pairs"),
        ("remove duplicates $in where true partition on []", "expected a key"),
        ("remove duplicates $in where true retain maxdate(born)", "did you mean `maxDate`"),
    ] {
        let outcome = applying(operator, &json!([])).freshet(&["run", "script.meteor"]);
        let told = outcome.stderr.contains("script.meteor:2:") && outcome.stderr.contains(cause);
        assert!(outcome.code != Some(0) && told, "{operator}: {}", outcome.stderr);
    }
}

/// The fields `a` and `b`.
type Record = [Option<i64>; 2];
type Matches = fn(&Record, &Record) -> bool;

fn near(x: Option<i64>, y: Option<i64>) -> bool {
    x.zip(y).is_some_and(|(x, y)| (x - y).abs() < 2)
}

fn same(x: Option<i64>, y: Option<i64>) -> bool {
    x.is_some() && x == y
}

/// The smallest member of each cluster, by comparing all pairs.
fn smallest_members(records: &[Record], matches: Matches) -> Vec<Record> {
    let mut clusters: Vec<Vec<Record>> = Vec::new();
    for record in records {
        let linked =
            |cluster: &mut Vec<Record>| cluster.iter().any(|it| matches(it, record) || matches(record, it));
        let merged = clusters.extract_if(.., linked).flatten().chain([*record]).collect();
        clusters.push(merged);
    }
    clusters.into_iter().filter_map(|cluster| cluster.into_iter().min()).collect()
}

proptest! {
    #![proptest_config(Config { cases: 8, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn removing_duplicates_equals_comparing_all_pairs(
        records in prop::collection::vec(prop::array::uniform2(prop::option::weighted(0.7, 0..6_i64)), 0..12),
    ) {
        let conditions: [(&str, Matches); 6] = [
            ("numberSim(a, 2) > 0", |x, y| near(x[0], y[0])),
            ("exact(a, $in.b) == 1", |x, y| same(x[0], y[1])),
            ("$left.a == $right.b + 1", |x, y| same(x[0], y[1].map(|b| b + 1))),
            ("$left.a == $right.a and $left.b < $right.b", |x, y| same(x[0], y[0]) && x[1].is_some() && x[1] < y[1]),
            ("true partition on [a, b]", |x, y| same(x[0], y[0]) || same(x[1], y[1])),
            ("true partition on [[a, b]]", |x, y| same(x[0], y[0]) && same(x[1], y[1])),
        ];
        let records = [&records[..], &records[..records.len() / 2]].concat();
        let objects = |records: &[Record]| records.iter().map(|[a, b]| json!({"a": a, "b": b})).collect::<Json>();
        for (condition, matches) in conditions {
            let sandbox = applying(&format!("remove duplicates $in where {condition} retain min(0)"), &objects(&records));
            let expected = sorted(objects(&smallest_members(&records, matches)));
            for options in [&["--workers", "3"][..], &["--no-optimize"]] {
                prop_assert_eq!(&result(&sandbox, options), &expected, "{}", condition);
            }
        }
    }
}

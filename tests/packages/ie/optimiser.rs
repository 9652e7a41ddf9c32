use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::{FIRMS, PEOPLE, applying, entity, mark, result};

/// The optimised plan, without the operators as they were written.
fn plan(steps: &[&str]) -> String {
    let explained = applying(steps, &json!([])).succeed(&["explain", "script.meteor"]).stdout;
    explained[explained.rfind("Source").unwrap()..].to_owned()
}

#[test]
fn a_filter_runs_before_the_annotating_unless_it_reads_annotations() {
    let is_first = |last: &str, condition: &str| {
        let plan = plan(&[PEOPLE, last, &format!("filter $d where {condition}")]);
        plan.find("1999").unwrap() < plan.find("annotate entities").unwrap()
    };
    for last in [
        "annotate pos $d",
        "extract relations $d using co-occ",
        "replace entity $d with 'X'",
        "split into tokens $d",
    ] {
        assert!(is_first(last, "year == 1999"), "{last}");
    }
    assert!(is_first("annotate pos $d", "length(text) > 1999"));
    assert!(!is_first("annotate pos $d", "length(annotations) > 1999"));
    assert!(!is_first("replace entity $d with 'X'", "length(text) > 1999"));
}

#[test]
fn only_annotations_that_are_read_are_made() {
    for (reader, reads_pos, reads_entities) in [
        ("transform $d into id", false, false),
        ("transform $d into {id, names: annotations[*].entity}", false, true),
        ("transform $d into {id, tags: annotationsOf($d, 'pos')}", true, false),
        ("transform $d into [annotations[*].pos, annotations[*].type]", true, true),
        ("transform $d into annotations[*].start", true, true),
        ("extract relations $d using co-occ", false, true),
        ("unnest $d where $value.kind == 'entity'", false, true),
        ("unnest $d where $value.pos == 'NOUN'", true, false),
        ("unnest $d where $value.pos != 'NOUN'", true, true),
    ] {
        let plan = plan(&["annotate pos $d", PEOPLE, reader]);
        let makes = |name: &str, kind: &str| {
            plan.contains(&format!("{name}(")) || plan.contains(&format!("{kind}]("))
        };
        assert_eq!(
            [makes("annotate pos", "pos"), makes("annotate entities", "entity")],
            [reads_pos, reads_entities],
            "{plan}"
        );
    }
}

#[test]
fn relations_without_entities_are_reported_before_the_run() {
    let told = |steps: &[&str]| applying(steps, &json!([])).succeed(&["explain", "script.meteor"]).stderr;
    let warning = told(&["annotate tokens $d", "annotate relations $d"]);
    assert!(
        warning.contains("script.meteor:3:") && warning.contains("needs `entity` annotations"),
        "{warning}"
    );
    assert_eq!(told(&[PEOPLE, "annotate relations $d"]), "");
}

const STEPS: [&str; 14] = [
    PEOPLE,
    FIRMS,
    "annotate sentences $d using lines",
    "annotate tokens $d using whitespace",
    "annotate pos $d using dictionary 'tags.tsv'",
    "annotate stems $d",
    "annotate relations $d",
    "$n = ['Bo', 'works']; annotate entities $d using dictionary $n",
    "replace entity $d using type.person with 'Bo'",
    "replace fields $d on annotations[0].entity with 'first'",
    "split into sentences $d",
    "filter $d where id > 1 or 'Bo' in annotations[*].entity",
    "unnest $d where $value.type == 'person' or $value.kind == 'stem'",
    "ie:join $a in $d, $b in $d where $a.id == $b.id + 1",
];
const READERS: [&str; 7] = [
    "transform $d into [id, text]",
    "transform $d into annotations[*].entity",
    "transform $d into [annotations[*].stem, annotationsOf($d, 'token')]",
    "transform $d into filter(annotations, fn(a) { a.kind == 'relation' })",
    "transform $d into annotations[*].pos",
    "extract entities $d where id < 3",
    "extract relations $d using type.person and type.firm",
];

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_optimiser_changes_no_result(
        steps in prop::collection::vec(prop::sample::select(&STEPS[..]), 1..5),
        reader in prop::sample::select(&READERS[..]),
    ) {
        let odd = json!({"kind": "pos", "start": 0, "end": 2, "entity": "odd", "stem": "odd"});
        let documents = json!([
            "Bo works at B&B",
            {"id": 1, "text": "Ada Byron, Bo. Zoë\nworks at Acme."},
            {"id": 2, "text": "Bo at B&B. Ada", "annotations": [entity(11, "Ada", "firm"), odd, mark("sentence", 0, 14)]},
            {"id": 3, "text": null, "annotations": [odd, odd]},
        ]);
        let sandbox = applying(&[&steps[..], &[reader]].concat(), &documents);
        prop_assert_eq!(result(&sandbox, &[]), result(&sandbox, &["--no-optimize"]));
    }
}

use serde_json::json;

use super::{FIRMS, PEOPLE, applying, check, entity, mark, mention, result};

#[test]
fn each_token_gets_one_value() {
    for (operator, field, expected) in [
        ("annotate pos $d", "pos", json!(["PROPN", "VERB", "ADV", "PUNCT"])),
        ("annotate pos $d using dictionary 'tags.tsv'", "pos", json!(["PROPN", "NOUN", "X", "X"])),
        ("annotate lemma $d", "lemma", json!(["ada", "work", "generously", "."])),
        ("annotate stems $d", "stem", json!(["ada", "work", "generous", "."])),
        ("annotate stem $d using porter", "stem", json!(["ada", "work", "gener", "."])),
        ("annotate tokens $d using whitespace", "token", json!(["Ada", "works", "generously."])),
    ] {
        let listed = format!("transform $d into annotations[*].{field}");
        check(&[operator, &listed], json!(["Ada works generously."]), json!([expected]));
    }
    let stems = ["annotate stems $d using snowball 'German'", "transform $d into annotations[*].stem"];
    check(&stems, json!(["Häuser"]), json!([["haus"]]));
}

#[test]
fn new_tokens_drop_what_was_said_of_the_old() {
    let kinds = "transform $d into annotations[*].kind";
    check(&["annotate stems $d", "annotate tokens $d", kinds], json!(["Hi"]), json!([["sentence", "token"]]));
    let without_tokens = json!([{"text": "Hi", "annotations": [mark("stem", 0, 1)]}]);
    check(&["annotate pos $d", kinds], without_tokens, json!([["pos", "sentence", "token"]]));
}

#[test]
fn a_dictionary_matches_tokens_within_a_sentence() {
    let firm =
        |name, start: usize, end: usize| json!({"entity": name, "type": "firm", "start": start, "end": end});
    check(
        &[&FIRMS.replace("annotate", "extract")],
        json!(["😀 Acme  Inc. and Acmes, acme, B & B, Acme\n\nInc."]),
        json!([firm("ACME", 2, 12), firm("B&B", 30, 35), firm("Acme Group", 37, 41)]),
    );
    check(
        &["extract entities $d using ignoreCase and dictionary 'people.txt'"],
        json!(["ZOË, ada byron"]),
        json!([mention(0, "Zoë", "entity"), mention(5, "Ada Byron", "entity")]),
    );
}

#[test]
fn extract_gives_what_its_own_step_finds() {
    let documents = json!([{"id": 7, "text": "kept", "page": {"body": "Ada, Acme", "n": 1}}]);
    let people = PEOPLE.replace("using", "on page.body using");
    let firms = "extract entities $d on page.body using type.firm and regex $names where start > 0";
    let flat = |mut found: serde_json::Value| {
        (found["id"], found["text"], found["page"]) = (7.into(), "kept".into(), json!({"n": 1}));
        json!([found])
    };
    let new = format!("$names = ['A\\w+']; {firms}");
    check(&[&people, &new], documents.clone(), flat(mention(5, "Acme", "firm")));
    let present = "extract entity $d on page.body using type.person";
    let both = [&people, &FIRMS.replace("using", "on page.body using"), present];
    check(&both, documents, flat(mention(0, "Ada", "person")));
}

#[test]
fn results_follow_a_data_set_that_stands_for_a_file() {
    let steps = [
        "$names = read from 'names.jsonl'; annotate entities $d using dictionary $names",
        "unnest $d where $value.kind == 'entity'",
        "transform $d into annotations[0]",
    ];
    let sandbox = applying(&steps, &json!(["Ada met Bo"]));
    sandbox.write("names.jsonl", "\"Ada\"\nnull\ntrue\n");
    let warned =
        sandbox.succeed(&["run", "script.meteor", "--state", "state", "--rejects", "bad.jsonl"]).stderr;
    assert!(warned.contains("is neither a string nor `[string, value]`: true"), "{warned}");
    assert_eq!(super::written(&sandbox), json!([entity(0, "Ada", "entity")]));
    sandbox.write("names.jsonl", "[\"Bo\", \"ZZ\"]\n[\"Bo\", \"BO\"]\n");
    assert_eq!(
        result(&sandbox, &["--state", "state", "--processes", "2"]),
        json!([entity(8, "BO", "entity")])
    );
}

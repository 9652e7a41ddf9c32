use serde_json::{Value as Json, json};

use super::{FIRMS, PEOPLE, applying, check, check_refused, result};

const ENDS: &str = "transform $d into [from.entity, to.entity]";

#[test]
fn candidates_depend_on_types_scope_and_instantiation() {
    for (using, expected) in [
        ("type.person", json!([["Bo", "Ada"]])),
        ("type.person and type.firm", json!([["Bo", "B&B"], ["Ada", "B&B"]])),
        ("co-occ", json!([["B&B", "Bo"], ["B&B", "Ada"], ["Bo", "Ada"]])),
        ("type.person and scope.document", json!([["Bo", "Ada"], ["Bo", "Zoë"], ["Ada", "Zoë"]])),
        ("patterns 'patterns.txt'", json!([["Bo", "B&B"]])),
        ("pattern '{to} or {from}!$' and type.person", json!([["Ada", "Bo"]])),
        ("pattern '^{from} hired Bo or {to}'", json!([["B&B", "Ada"]])),
        ("pattern '{from} hired|xyz {to}'", json!([])),
    ] {
        let extract = format!("extract relations $d using {using}");
        check(&[PEOPLE, FIRMS, &extract, ENDS], json!(["B&B hired Bo or Ada! Zoë left."]), expected);
    }
}

#[test]
fn extract_without_using_gives_the_relations_present() {
    let steps = [PEOPLE, "annotate relations $d using relation.met", "extract relations $d"];
    let [from, to] = [(0, "Zoë"), (8, "Bo")].map(|(start, name)| super::mention(start, name, "person"));
    let expected = json!([{"id": 1, "relation": "met", "from": from, "to": to, "start": 0, "end": 10}]);
    check(&steps, json!([{"id": 1, "text": "Zoë met Bo"}]), expected);
}

fn examples() -> Vec<Json> {
    let example = |verb: &str, is_forward: bool, label: bool| {
        let text = format!("Yes, X {verb} Y today.");
        let mut ends = ['X', 'Y'].map(|name| text.rfind(name).map(|at| json!({"start": at, "end": at + 1})));
        ends.rotate_left(usize::from(!is_forward));
        json!({"text": text, "from": ends[0], "to": ends[1], "label": label})
    };
    let verbs = [
        ("works at", Some(true)),
        ("joined", Some(true)),
        ("hired", Some(false)),
        ("sued", None),
        ("saw", None),
    ];
    let both = |(verb, holds)| [true, false].map(|forward| example(verb, forward, holds == Some(forward)));
    verbs.into_iter().flat_map(both).collect()
}

#[test]
fn an_svm_is_a_function_of_its_examples_and_can_be_saved() {
    let train =
        "$e = read from 'examples.json'; extract relations $d using svm train on $e save model 'model.json'";
    let documents = json!(["Ada works at B&B.", "B&B hired Bo.", "Zoë sued B&B."]);
    let (sandbox, mut examples) = (applying(&[PEOPLE, FIRMS, train], &documents), examples());
    sandbox.write("examples.json", json!(examples).to_string());
    let (found, model) = (result(&sandbox, &["--workers", "1"]), sandbox.read("model.json"));
    let people = found.as_array().unwrap().iter().map(|it| it["from"]["entity"].clone()).collect();
    assert_eq!(super::sorted(people), json!(["Ada", "Bo"]));

    examples.reverse();
    sandbox.write("examples.json", json!(examples).to_string());
    assert_eq!(result(&sandbox, &["--processes", "2", "--state", "state"]), found);
    assert_eq!(sandbox.read("model.json"), model);

    let load = |threshold: &Json| {
        let step = format!("extract relations $d using svm 'model.json' threshold {threshold}");
        let sandbox = applying(&[PEOPLE, FIRMS, &step], &documents);
        sandbox.write("model.json", &model);
        result(&sandbox, &[])
    };
    assert_eq!(load(&json!(0)), found);
    assert!(!load(&found[0]["score"]).as_array().unwrap().contains(&found[0]));
}

#[test]
fn bad_examples_fail_the_run() {
    let train = ["annotate relations $d using svm train on $d"];
    check_refused(&applying(&train, &json!([examples()[0]])), "none has the label false");
    let beyond =
        json!({"text": "a b", "from": {"start": 0, "end": 1}, "to": {"start": 2, "end": 9}, "label": true});
    check_refused(&applying(&train, &json!([beyond])), "an example needs");
}

use serde_json::{Value as Json, json};

use super::{FIRMS, PEOPLE, check, entity, mark, mention};

const COVERED: &str = "transform $d into [text, map(annotations, fn(a) { coveredText($d, a) })]";

fn relation(from: Json, to: Json) -> Json {
    json!({"kind": "relation", "start": from["start"], "end": to["end"], "relation": "related", "from": from, "to": to})
}

#[test]
fn replacing_tokens_keeps_annotations_on_their_text() {
    let documents =
        || json!([{"text": "The 😀 works", "annotations": [mark("note", 1, 5), mark("note", 4, 11)]}]);
    for (operator, expected) in [
        (
            "replace token $d using stopwords 'stop.txt'",
            json!([" 😀 works", [" 😀 works", "😀", "😀 works", "works"]]),
        ),
        (
            "replace tokens $d using dictionary 'short.tsv'",
            json!(["The 😀 w.", ["The", "The 😀 w.", "he 😀", "😀", "😀 w.", "w."]]),
        ),
        (
            "replace token $d where $token.start > 0 with null",
            json!(["The 😀 works", ["The", "The 😀 works", "he 😀", "😀 works"]]),
        ),
    ] {
        check(&[operator, COVERED], documents(), json!([expected]));
    }
    let merged = [
        "replace token $d with {token: 'ponies'}",
        "annotate stems $d",
        "transform $d into [text, annotations[*].stem]",
    ];
    check(&merged, json!(["cats"]), json!([["cats", ["poni"]]]));
}

#[test]
fn relations_follow_their_entities() {
    let firm = |start| mention(start, "B&B", "firm");
    for (replace, text, relations) in [
        ("using type.person with 'X'", "X at B&B", json!([relation(mention(0, "X", "person"), firm(5))])),
        ("using dictionary 'short.tsv'", "A at B&B", json!([relation(mention(0, "A", "person"), firm(5))])),
        (
            "using type.person with {type: 'poet'}",
            "Ada Byron at B&B",
            json!([relation(mention(0, "Ada Byron", "poet"), firm(13))]),
        ),
        ("using type.firm with null", "Ada Byron at B&B", json!([])),
        ("using type.firm with ''", "Ada Byron at ", json!([])),
    ] {
        let replace = format!("replace entity $d {replace}");
        let steps = [
            PEOPLE,
            FIRMS,
            "annotate relations $d",
            &replace,
            "transform $d into [text, annotationsOf($d, 'relation')]",
        ];
        check(&steps, json!(["Ada Byron at B&B"]), json!([[text, relations]]));
    }
}

#[test]
fn of_overlapping_selections_the_first_and_longest_is_replaced() {
    let annotations =
        [entity(0, "a", "x"), entity(0, "a b", "x"), entity(2, "b c", "x"), entity(6, "d", "x")];
    check(
        &["replace entity $d on body with upper($entity.entity) + '!'"],
        json!([{"body": "a b c d", "annotations": annotations}, {"body": 5}]),
        json!([{"body": "A B! c D!", "annotations": [entity(0, "A B!", "x"), entity(7, "D!", "x")]}, {"body": 5, "annotations": []}]),
    );
}

#[test]
fn fields_are_set_removed_and_unnested() {
    let records = || json!([{"a": {"b": 1}}, {"a": {"b": [2, 3]}}, {"c": 0}]);
    check(
        &["replace fields $d on a.b with 9 where $value != 1"],
        records(),
        json!([{"a": {"b": 1}}, {"a": {"b": 9}}, {"c": 0, "a": {"b": 9}}]),
    );
    check(
        &["replace fields $d on a.b with $value[0]"],
        records(),
        json!([{"a": {}}, {"a": {"b": 2}}, {"c": 0}]),
    );
    check(&["unnest fields $d on a.b where $value > 2"], records(), json!([{"a": {"b": 3}}]));
}

#[test]
fn merging_shifts_annotations_to_their_text() {
    let (ada, bo) = (|at| mention(at, "Ada", "p"), |at| mention(at, "Bo", "p"));
    let documents = json!([
        {"k": 1, "text": "é", "by": null, "annotations": [mark("note", 0, 1)]},
        {"k": 1, "text": "é", "by": "me", "annotations": [mark("note", 0, 1)]},
    ]);
    let others = format!(
        "$e = [{}, {{k: 1, year: 2}}]",
        json!({"k": 1, "by": "you", "text": "Ada Bo", "annotations": [relation(ada(0), bo(4))]})
    );
    let annotations = json!([mark("note", 0, 1), relation(ada(3), bo(7))]);
    let expected =
        json!([{"k": 1, "by": "me", "year": 2, "text": "é\n\nAda Bo", "annotations": annotations}]);
    for aggregate in ["aggregate $d, $e by k", "aggregate $d by $d.k, $x in $e by $x.k"] {
        check(&[&format!("{others}; {aggregate}")], documents.clone(), expected.clone());
    }
    let fuzzy = "ie:join $a in $d, $b in $d where $a.text < $b.text and cleansing:levenshtein($a.text, $b.text) > 0.5";
    check(&[fuzzy], json!(["abc", "abd", "xyz"]), json!([{"text": "abc\n\nabd", "annotations": []}]));
}

#[test]
fn pieces_know_their_offset() {
    let pieces = "transform $d into [text, offset, annotations[*].token]";
    let documents = || json!([{"text": "é b-c. D e", "offset": 100}]);
    check(
        &["split into ngrams $d", pieces],
        documents(),
        json!([["é b-c", 100, ["é", "b-c"]], ["b-c.", 102, ["b-c", "."]], ["D e", 107, ["D", "e"]]]),
    );
    check(&["split into ngrams $d size 3", pieces], documents(), json!([["é b-c.", 100, ["é", "b-c", "."]]]));
    let forced =
        ["annotate tokens $d", "split into tokens $d using whitespace where length(text) > 1", pieces];
    check(&forced, documents(), json!([["b-c.", 102, ["b-c."]]]));
}

//! Where a dictionary finds a name, and what `replace entity` leaves of one.

use serde_json::json;

use super::{applying, check, result};

#[test]
fn a_name_is_found_wherever_a_reader_sees_it() {
    let names =
        json!(["Norvik", "Don", "Brien", "Mt. Alder", "北京", "กรุงเทพ", "Zoë O’Day", "Jean-Luc", 4120]);
    for tokeniser in
        ["", "$d = annotate tokens $d using treebank;", "$d = annotate tokens $d using whitespace;"]
    {
        let found = format!("$names = {names}; {tokeniser} extract entities $d using dictionary $names");
        for (text, expected) in [
            (
                "Norvik's, Norvik’S and an ex-Norvik-owned l'Norvik",
                json!(["Norvik", "Norvik", "Norvik", "Norvik"]),
            ),
            ("Don't ask O'Brien or Norviks. Ask 'Don' at 4120.", json!(["Don", "4120"])),
            ("❤️Norvik❤️ 😀Don", json!(["Norvik", "Don"])),
            ("Up Mt. Alder. Mt.\n\nAlder", json!(["Mt. Alder"])),
            ("我们去北京和Norvik开会 ไปกรุงเทพวันนี้", json!(["北京", "Norvik", "กรุงเทพ"])),
            ("Zoe\u{308} O'Day met Jean-Luc", json!(["Zoë O’Day", "Jean-Luc"])),
        ] {
            let sandbox = applying(&[&found, "transform $d into entity"], &json!([text]));
            assert_eq!(result(&sandbox, &[]), super::sorted(expected), "{tokeniser} {text}");
        }
    }
}

#[test]
fn a_name_across_a_stop_joins_its_sentences_for_relations() {
    check(
        &[
            "$names = ['Ada', 'Mt. Alder', 'Bo']; annotate entities $d using dictionary $names",
            "extract relations $d using pattern '{from} climbed {to}'",
            "transform $d into $d.to.entity",
        ],
        json!(["Ada climbed Mt. Alder. Bo stayed."]),
        json!(["Mt. Alder"]),
    );
}

#[test]
fn a_replaced_name_is_in_no_annotation() {
    let steps = [
        "annotate lemmas $d",
        "annotate stems $d",
        "$people = ['Quux', 'Zed Quux']; annotate entities $d using type.person and dictionary $people",
        "$firms = ['Quux Ltd', 'Quux']; annotate entities $d using type.firm and dictionary $firms",
        "annotate relations $d",
        "replace entity $d using type.person with 'X'",
    ];
    let note = json!({"kind": "note", "says": "ask quux", "by": "me"});
    let sandbox =
        applying(&steps, &json!([{"text": "Quux's firm Quux Ltd pays Zed Quux.", "annotations": [note]}]));
    let written = result(&sandbox, &[]).to_string();
    assert!(!written.to_lowercase().contains("quux") && !written.contains("zed"), "{written}");
    for kept in
        [r#""text":"X's firm X Ltd pays X.""#, r#""token":"X's""#, r#""entity":"X Ltd""#, r#""by":"me""#]
    {
        assert!(written.contains(kept), "{kept}: {written}");
    }
}

//! The JSON parser takes what `serde_json` takes, reads back what is written, and selects what it would have built.
#![no_main]

use freshet_plan::json::{self, Cause, Parser, Selection};
use freshet_plan::{Key, Value, row};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let parsed = json::parse(text);
    // A number that no type can hold is refused, where `serde_json` may round it to zero.
    let is_malformed = parsed.as_ref().is_err_and(|error| !matches!(error.cause, Cause::Range));
    assert!(!is_malformed || serde_json::from_str::<serde_json::Value>(text).is_err(), "{parsed:?}");
    let _ = (json::parse_verbatim(text), json::scalar_of_text(text));

    let (mut selected, path) = ([Value::Missing], [Key::Field("a".into())]);
    let end = Parser::default().select(text, 0, &Selection::new([&path[..]]), &mut selected);
    let is_whole = end.is_ok_and(|end| json::skip_blanks(text.as_bytes(), end) == text.len());
    assert_eq!(is_whole, parsed.is_ok());
    let Ok(value) = parsed else { return };
    assert_eq!(selected[0], *value.field(&"a".into()));

    let mut packed = Vec::new();
    row::pack(&value, &mut packed);
    assert_eq!(row::unpack(&mut &packed[..]), value);
    // Numbers that are not finite are written as null, so it is the second writing that must stay.
    let written = text_of(&value);
    assert_eq!(text_of(&json::parse(&written).unwrap()), written);
});

fn text_of(value: &Value) -> String {
    let mut bytes = Vec::new();
    json::write(value, &mut bytes);
    String::from_utf8(bytes).unwrap()
}

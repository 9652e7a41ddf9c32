//! Functions on any value: its type, its JSON text and its hash.

use freshet_plan::{Function, Value, json};
use sha2::{Digest, Sha256};

use super::argument::{needs, null_for_null, text};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("typeOf", 1..=1, "typeOf(x) gives the name of the type of x", |it| {
            Ok(it[0].type_name().into())
        })
        .total(true),
        Function::new("toJson", 1..=1, "toJson(x) gives compact JSON, with fields sorted by name", |it| {
            Ok((*String::from_utf8_lossy(&sorted_json(it[0]))).into())
        })
        .total(true)
        .costly(),
        null_for_null("parseJson", 1..=1, "parseJson(s) gives the value that the JSON text s spells", |it| {
            json::parse(text("parseJson", it[0])?).map_err(|_| needs("parseJson", "valid JSON", it[0]))
        })
        .costly(),
        null_for_null("hash", 1..=1, "hash(x) gives the SHA-256 of toJson(x) in hexadecimal", |it| {
            let digest = Sha256::digest(sorted_json(it[0]));
            let digits = digest.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
            Ok(digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect::<String>().into())
        })
        .total(true)
        .costly(),
    ]
}

fn sorted_json(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    json::write_sorted(value, &mut bytes);
    bytes
}

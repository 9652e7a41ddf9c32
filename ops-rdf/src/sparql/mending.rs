//! Respells the parts of an answer that the parsers of results would alter or refuse.

use oxrdf::BlankNode;
use serde_json::Value as Json;

const ESCAPED: &str = "hex_";

/// Results may give a blank node any label, such as `nodeID://b1`, but a term cannot have one.
fn valid_label(label: &str) -> String {
    if BlankNode::new(label).is_ok() && !label.starts_with(ESCAPED) {
        return label.to_owned();
    }
    label.bytes().fold(ESCAPED.to_owned(), |so_far, byte| format!("{so_far}{byte:02x}"))
}

/// It fails unless the text is whole.
pub fn json(body: &[u8]) -> Result<Vec<u8>, String> {
    if memchr::memmem::find(body, b"\"bnode\"").is_none() {
        serde_json::from_slice::<serde::de::IgnoredAny>(body).map_err(|error| error.to_string())?;
        return Ok(body.to_vec());
    }
    let mut answer: Json = serde_json::from_slice(body).map_err(|error| error.to_string())?;
    let solutions =
        answer.pointer_mut("/results/bindings").and_then(Json::as_array_mut).into_iter().flatten();
    for term in solutions.filter_map(Json::as_object_mut).flat_map(|solution| solution.values_mut()) {
        if let (Some("bnode"), Some(label)) = (term["type"].as_str(), term["value"].as_str()) {
            term["value"] = valid_label(label).into();
        }
    }
    Ok(answer.to_string().into_bytes())
}

/// The parser trims the text of an element, so the white space of a literal becomes character references.
pub fn xml(body: &[u8]) -> Result<Vec<u8>, String> {
    let mut rest = str::from_utf8(body).map_err(|error| error.to_string())?;
    let mut mended = String::with_capacity(rest.len());
    while let Some(end) = rest.find('>') {
        let (tag, after) = rest.split_at(end + 1);
        let (text, after) = after.split_at(after.find('<').unwrap_or(after.len()));
        let name = tag.trim_start_matches('<').split([' ', '\t', '\r', '\n', '>']).next().unwrap_or_default();
        mended.push_str(tag);
        match name.rsplit(':').next().filter(|_| !name.starts_with('/') && !tag.ends_with("/>")) {
            Some("bnode") => mended.push_str(&valid_label(text.trim())),
            Some("literal") => {
                let text = text.replace("\r\n", "\n").replace(['\r', '\n'], "&#10;");
                mended.push_str(&text.replace(' ', "&#32;").replace('\t', "&#9;"));
            }
            _ => mended.push_str(text),
        }
        rest = after;
    }
    Ok((mended + rest).into_bytes())
}

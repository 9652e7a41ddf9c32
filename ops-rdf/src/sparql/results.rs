//! Reads the results of a SELECT or an ASK, in JSON or XML.
//!
//! Real endpoints send terms that the standard forbids. Each is taken as the nearest valid term, so that one odd value
//! does not cost the whole answer.

use std::collections::BTreeMap;
use std::error::Error;

use oxrdf::BlankNode;
use oxrdf::vocab::rdf;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use serde::Deserialize;

use crate::term::{self, NOT_IN_IRI};

/// It has either a boolean or solutions.
#[derive(Default, Deserialize)]
pub struct Results {
    #[serde(default)]
    pub head: Head,
    pub boolean: Option<bool>,
    pub results: Option<Solutions>,
}

#[derive(Default, Deserialize)]
pub struct Head {
    #[serde(default)]
    pub vars: Vec<String>,
}

#[derive(Default, Deserialize)]
pub struct Solutions {
    /// For each solution, the terms of its bound variables.
    pub bindings: Vec<BTreeMap<String, Term>>,
}

#[derive(Deserialize)]
pub struct Term {
    #[serde(rename = "type")]
    kind: String,
    value: String,
    #[serde(rename = "xml:lang")]
    language: Option<String>,
    datatype: Option<String>,
}

impl Term {
    /// The term as in N-Triples.
    pub fn spelled(&self) -> Result<String, String> {
        let is_of_tag = |it: char| it.is_ascii_alphanumeric();
        let tag = Vec::from_iter(
            self.language.iter().flat_map(|it| it.split(|it| !is_of_tag(it))).filter(|it| !it.is_empty()),
        );
        let datatype =
            self.datatype.as_deref().filter(|it| !it.is_empty() && *it != rdf::LANG_STRING.as_str());
        match (&*self.kind, datatype) {
            ("uri", _) => term::iri(&valid_iri(self.value.trim())),
            ("bnode", _) => Ok(["_:", &valid_label(self.value.trim())].concat()),
            ("literal" | "typed-literal", _) if !tag.is_empty() => {
                Ok(term::tagged(&self.value, &tag.join("-")))
            }
            ("literal" | "typed-literal", Some(datatype)) => term::typed(&self.value, &valid_iri(datatype)),
            ("literal" | "typed-literal", None) => Ok(term::plain(&self.value)),
            (other, _) => Err(format!("it has a term of the unknown kind `{other}`")),
        }
    }
}

/// With a percent escape for each character that an IRI cannot hold.
pub fn valid_iri(iri: &str) -> String {
    let mut valid = String::with_capacity(iri.len());
    for character in iri.chars() {
        match NOT_IN_IRI.get(character as usize) {
            Some(true) => valid += &format!("%{:02X}", u32::from(character)),
            _ => valid.push(character),
        }
    }
    valid
}

/// Results may give a blank node any label, such as `nodeID://b1`, but a term cannot have one.
fn valid_label(label: &str) -> String {
    const ESCAPED: &str = "hex_";
    if BlankNode::new(label).is_ok() && !label.starts_with(ESCAPED) {
        return label.to_owned();
    }
    label.bytes().fold(ESCAPED.to_owned(), |so_far, byte| format!("{so_far}{byte:02x}"))
}

/// It fails unless the text is whole.
pub fn of_json(text: &str) -> Result<Results, Box<dyn Error>> {
    Ok(serde_json::from_str(text)?)
}

/// It fails unless the text is whole.
pub fn of_xml(text: &str) -> Result<Results, Box<dyn Error>> {
    if !text.trim_end().ends_with("sparql>") {
        return Err("it does not end with </sparql>".into());
    }
    let (mut reader, mut results) = (Reader::from_str(text), Results::default());
    reader.config_mut().expand_empty_elements = true;
    // The variable of the open binding, and the open element with its text so far.
    let (mut variable, mut open) = (None, None::<Term>);
    loop {
        let mut add = |text: &str| open.iter_mut().for_each(|term| term.value += text);
        match reader.read_event()? {
            Event::Text(text) => add(&text.xml10_content()),
            Event::CData(text) => add(&text.xml10_content()),
            Event::GeneralRef(name) => add(&quick_xml::escape::unescape(&format!("&{};", &*name))?),
            Event::Start(tag) => {
                let kind = tag.local_name().as_ref().to_owned();
                match (&*kind, &mut results.results) {
                    ("variable", _) => results.head.vars.extend(attribute(&tag, "name")?),
                    ("results", all) => *all = Some(Solutions::default()),
                    ("result", Some(all)) => all.bindings.push(BTreeMap::new()),
                    ("binding", _) => {
                        variable = Some(attribute(&tag, "name")?.ok_or("a binding has no name")?)
                    }
                    _ if open.is_some() && variable.is_some() => return Err("a term holds another".into()),
                    _ => {
                        let (language, datatype) =
                            (attribute(&tag, "xml:lang")?, attribute(&tag, "datatype")?);
                        open = Some(Term { kind, value: String::new(), language, datatype });
                        continue;
                    }
                }
                open = None;
            }
            Event::End(tag) if tag.local_name().as_ref() == "sparql" => return Ok(results),
            Event::End(_) => match (open.take(), variable.take()) {
                (Some(term), _) if term.kind == "boolean" => {
                    results.boolean = Some(matches!(term.value.trim(), "true" | "1"));
                }
                // Early drafts of the format marked a variable that has no value.
                (Some(term), Some(variable)) if term.kind != "unbound" => {
                    let solution = results.results.as_mut().and_then(|all| all.bindings.last_mut());
                    solution.ok_or("a binding is in no result")?.insert(variable, term);
                }
                _ => {}
            },
            Event::Eof => return Err("it does not end with </sparql>".into()),
            _ => {}
        }
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Result<Option<String>, quick_xml::Error> {
    let value = tag.try_get_attribute(name)?.map(|it| it.normalized_value(XmlVersion::Implicit1_0));
    Ok(value.transpose()?.map(String::from))
}

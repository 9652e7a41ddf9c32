//! These types hold a graph pattern as it is written.

mod parse;
mod path;
pub mod tokens;

use std::collections::BTreeMap;

use freshet_plan::Value;

pub use parse::parse;
pub use path::Path;

const PREDECLARED: [(&str, &str); 10] = [
    ("rdf", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"),
    ("rdfs", "http://www.w3.org/2000/01/rdf-schema#"),
    ("xsd", "http://www.w3.org/2001/XMLSchema#"),
    ("owl", "http://www.w3.org/2002/07/owl#"),
    ("foaf", "http://xmlns.com/foaf/0.1/"),
    ("dc", "http://purl.org/dc/elements/1.1/"),
    ("dbo", "http://dbpedia.org/ontology/"),
    ("dbp", "http://dbpedia.org/property/"),
    ("dbr", "http://dbpedia.org/resource/"),
    ("dbpedia", "http://dbpedia.org/resource/"),
];

/// IRIs without brackets, by prefix.
pub type Prefixes = BTreeMap<String, String>;

/// The predeclared prefixes, and over them the texts in an object.
pub fn prefixes(declared: &Value) -> Prefixes {
    let declared = if let Value::Object(fields) = declared { &fields[..] } else { &[] };
    let declared = declared.iter().filter_map(|(name, iri)| Some((name.as_str(), iri.as_str()?)));
    PREDECLARED.into_iter().chain(declared).map(|(name, iri)| (name.to_owned(), iri.to_owned())).collect()
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    Term(String),
    /// A blank node is a variable too, whose name starts with `_:`.
    Variable(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pattern(pub [Slot; 3]);

impl Pattern {
    /// Each variable with the first place at which it stands.
    pub fn variables(&self) -> impl Iterator<Item = (usize, &String)> {
        self.0.iter().enumerate().filter_map(|(place, slot)| match slot {
            Slot::Variable(name) if !self.0[..place].contains(slot) => Some((place, name)),
            _ => None,
        })
    }

    pub fn fits(&self, triple: [&Value; 3]) -> bool {
        self.0.iter().zip(triple).all(|(slot, value)| match slot {
            Slot::Term(term) => value.as_str() == Some(term),
            Slot::Variable(_) => self.0.iter().zip(triple).all(|(other, it)| other != slot || it == value),
        })
    }
}

pub struct PathPattern {
    pub ends: [Slot; 2],
    pub path: Path,
}

/// Triple patterns and paths that stand side by side.
#[derive(Default)]
pub struct Block {
    /// Sorted and distinct, so that nothing can depend on the order in which they were typed.
    pub patterns: Vec<Pattern>,
    pub paths: Vec<PathPattern>,
}

pub enum Element {
    Block(Block),
    Optional(Group),
    /// A group in braces is a union of one.
    Union(Vec<Group>),
    Minus(Group),
}

/// What stands between a pair of braces.
pub struct Group {
    pub elements: Vec<Element>,
    /// Each `FILTER EXISTS`, and with false each `FILTER NOT EXISTS`.
    pub tests: Vec<(bool, Group)>,
}

impl Group {
    pub fn mentions(&self, variable: &str) -> bool {
        let is_it = |slot: &Slot| matches!(slot, Slot::Variable(name) if name == variable);
        let in_element = |element: &Element| match element {
            Element::Block(Block { patterns, paths }) => {
                patterns.iter().flat_map(|it| &it.0).chain(paths.iter().flat_map(|it| &it.ends)).any(is_it)
            }
            Element::Optional(group) | Element::Minus(group) => group.mentions(variable),
            Element::Union(groups) => groups.iter().any(|group| group.mentions(variable)),
        };
        self.elements.iter().any(in_element) || self.tests.iter().any(|(_, test)| test.mentions(variable))
    }
}

pub struct GraphPattern {
    pub group: Group,
    /// In order of first appearance, without the blank nodes.
    pub variables: Vec<String>,
}

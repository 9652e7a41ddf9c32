//! The functions on terms.

use freshet_plan::{Fault, Function, Outcome, Value};

use crate::read::parse_line;
use crate::term::{self, TermParts};

/// Gives none for a term with a bad escape.
type Accessor = fn(TermParts) -> Option<Value>;

const ON_TERMS: [(&str, Accessor); 4] = [
    ("An IRI without brackets, a literal's lexical form or a blank node's label", |parts| {
        let (TermParts::Iri(text) | TermParts::Blank(text) | TermParts::Literal { value: text, .. }) = parts;
        Some(Value::from(&*term::unescaped(text).ok()?))
    }),
    ("`iri`, `blank` or `literal`", |parts| {
        Some(Value::from(match parts {
            TermParts::Iri(_) => "iri",
            TermParts::Blank(_) => "blank",
            TermParts::Literal { .. } => "literal",
        }))
    }),
    ("A literal's language tag, else null", |parts| match parts {
        TermParts::Literal { language: Some(tag), .. } => Some(tag.to_ascii_lowercase().into()),
        _ => Some(Value::Null),
    }),
    ("The IRI of a literal's datatype, else null", |parts| match parts {
        TermParts::Literal { datatype, .. } => Some(datatype.into()),
        _ => Some(Value::Null),
    }),
];

/// The value, kind, language and datatype of a term, under these names.
pub fn on_terms(names: [&'static str; 4]) -> impl Iterator<Item = Function> {
    names.into_iter().zip(ON_TERMS).map(|(name, (summary, part))| {
        Function::new(name, 1..=1, summary, move |arguments| match arguments[0] {
            null if null.is_null() => Ok(Value::Null),
            term => (term.as_str().and_then(TermParts::of).and_then(part)).ok_or_else(|| {
                Fault::new(format!("`{name}` is given what is no RDF term")).with_example(term)
            }),
        })
    })
}

/// For lines that come from a socket. A blank line or a comment gives null.
pub fn triple() -> Function {
    Function::new("(rdf triple)", 1..=1, "A line of N-Triples as a tuple of terms", |arguments| {
        match parse_line(arguments[0].as_str().unwrap_or_default()) {
            Ok(triple) => Ok(triple.map_or(Value::Null, |terms| Value::tuple(terms.map(Value::Text)))),
            Err(_) => Err(Fault::new("the line is no statement of N-Triples").with_example(arguments[0])),
        }
    })
}

/// Fails the run unless its three arguments are a triple, so that no text can add to or break the file.
pub fn statement() -> Function {
    Function::new("(rdf statement)", 3..=3, "A triple as a line of N-Triples", line).may_fail()
}

fn line(terms: &[&Value]) -> Outcome {
    let refused = |cause: &'static str, example: &Value| Fault::new(cause).with_example(example).fatal();
    let mut texts = [""; 3];
    for (text, term) in texts.iter_mut().zip(terms) {
        *text = term.as_str().filter(|text| TermParts::of(text).is_some()).ok_or_else(|| {
            refused("cannot write as RDF a value that is no <iri>, _:label or \"literal\"", term)
        })?;
    }
    let written = texts.join(" ") + " .";
    match parse_line(&written) {
        Ok(Some(triple)) => Ok((triple.each_ref().map(|it| it.as_str()).join(" ") + " .").into()),
        _ => Err(refused("cannot write as RDF a triple with a malformed or misplaced term", &written.into())),
    }
}

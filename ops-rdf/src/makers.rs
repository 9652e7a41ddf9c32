//! These functions make a term from a value. Whatever the value holds, the result is one well-formed term.

use std::fmt::Write;

use freshet_plan::{Fault, Function, Outcome, Value};
use oxrdf::vocab::xsd;

use crate::pattern::prefixes;
use crate::term::{self, NOT_IN_IRI};

/// The makers of an IRI and of a literal, under these names.
pub fn functions([iri_name, literal_name]: [&'static str; 2]) -> [Function; 2] {
    let of_values = |make: fn(&[&Value]) -> Outcome| {
        move |arguments: &[&Value]| {
            if arguments.iter().any(|it| it.is_null()) { Ok(Value::Null) } else { make(arguments) }
        }
    };
    [
        Function::new(
            iri_name,
            1..=2,
            "The IRI with this text, or with this start and this name",
            of_values(iri),
        ),
        Function::new(
            literal_name,
            1..=2,
            "A value as a literal, perhaps with a language or a datatype",
            of_values(literal),
        ),
    ]
}

/// The value's lexical form, and its datatype.
fn lexical(value: &Value) -> Result<(String, &'static str), Fault> {
    let real = |number: f64| match number {
        f64::INFINITY => "INF".to_owned(),
        f64::NEG_INFINITY => "-INF".to_owned(),
        _ if number.is_nan() => "NaN".to_owned(),
        _ => value.to_string(),
    };
    let (text, datatype) = match value {
        Value::Text(text) => (text.to_string(), xsd::STRING),
        Value::Bytes(bytes) if let Ok(text) = str::from_utf8(bytes) => (text.to_owned(), xsd::STRING),
        Value::Bool(truth) => (truth.to_string(), xsd::BOOLEAN),
        Value::Int(number) => (number.to_string(), xsd::INTEGER),
        Value::Float(number) => (real(f64::from(*number)), xsd::FLOAT),
        Value::Double(number, _) => (real(*number), xsd::DOUBLE),
        Value::Decimal(number) => (number.to_plain_string(), xsd::DECIMAL),
        Value::Date(_) | Value::Zoned(..) => {
            let text = value.to_string().trim_matches('"').to_owned();
            let datatype = if text.contains('T') { xsd::DATE_TIME } else { xsd::DATE };
            (text, datatype)
        }
        _ => {
            return Err(Fault::new("only text, a number, a truth value or a date can become an RDF term")
                .with_example(value));
        }
    };
    Ok((text, datatype.as_str()))
}

/// A name also has the signs encoded that would give it a structure, so that no two names give one IRI.
fn encoded(text: &str, is_name: bool) -> String {
    let mut iri = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let starts_escape =
            || text.as_bytes().get(at + 1..at + 3).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit));
        let may_stay = match character {
            _ if character.is_control() => false,
            _ if !character.is_ascii() => true,
            _ if is_name => character.is_ascii_alphanumeric() || "-._~".contains(character),
            '%' => starts_escape(),
            _ => !NOT_IN_IRI[character as usize],
        };
        if may_stay {
            iri.push(character);
        } else {
            character.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| _ = write!(iri, "%{byte:02X}"));
        }
    }
    iri
}

fn iri(arguments: &[&Value]) -> Outcome {
    let part = |(place, value): (usize, &&Value)| Ok(encoded(&lexical(value)?.0, place == 1));
    let text = arguments.iter().enumerate().map(part).collect::<Result<String, Fault>>()?;
    Ok(format!("<{text}>").into())
}

fn literal(arguments: &[&Value]) -> Outcome {
    let (text, datatype) = lexical(arguments[0])?;
    let Some(given) = arguments.get(1) else {
        return Ok(term::typed(&text, datatype).map_err(Fault::new)?.into());
    };
    let refusal = || {
        Fault::new("a literal needs a language such as `en` or a datatype such as `xsd:date`")
            .with_example(given)
    };
    let kind = lexical(given)?.0;
    let Some((prefix, local)) = kind.split_once(':') else {
        let (tag, is_part) = (kind.trim_start_matches('@'), |part: &str| (1..=8).contains(&part.len()));
        let is_tag = tag
            .split('-')
            .all(|part| is_part(part) && part.bytes().all(|it| it.is_ascii_alphanumeric()))
            && tag.split('-').next().is_some_and(|first| first.bytes().all(|it| it.is_ascii_alphabetic()));
        return if is_tag { Ok(term::tagged(&text, tag).into()) } else { Err(refusal()) };
    };
    let datatype = match prefixes(&Value::Null).remove(prefix) {
        Some(namespace) => namespace + local,
        None if prefix.starts_with('<') || prefix == "urn" || local.starts_with('/') => {
            kind.trim_start_matches('<').trim_end_matches('>').to_owned()
        }
        None => {
            return Err(Fault::new("a datatype needs its whole IRI, unless its prefix is predeclared")
                .with_example(given));
        }
    };
    let misfit = || Fault::new(format!("the value is no `{kind}`")).with_example(arguments[0]);
    let text = as_datatype(arguments[0], text, &datatype).ok_or_else(misfit)?;
    term::typed(&text, &datatype).map(Value::from).map_err(|_| refusal())
}

/// The lexical form of a date or a number in one of XML Schema's datatypes, if it has one there. Text is taken as it is.
fn as_datatype(value: &Value, own: String, datatype: &str) -> Option<String> {
    let Some(name) = datatype.strip_prefix("http://www.w3.org/2001/XMLSchema#") else { return Some(own) };
    let is_whole =
        ["integer", "long", "int", "short", "byte"].iter().any(|it| name.to_lowercase().ends_with(it));
    let plain = match value {
        Value::Date(_) | Value::Zoned(..) => {
            return match (name, own.contains('T')) {
                ("dateTime" | "dateTimeStamp", false) => Some(own + "T00:00:00Z"),
                ("dateTime" | "dateTimeStamp" | "string", _) | ("date", false) => Some(own),
                _ => None,
            };
        }
        _ if !is_whole && name != "decimal" => return Some(own),
        Value::Float(number) => number.is_finite().then(|| number.to_string())?,
        Value::Double(number, _) => number.is_finite().then(|| number.to_string())?,
        Value::Decimal(_) => own,
        _ => return Some(own),
    };
    match plain.split_once('.') {
        Some((whole, fraction)) if is_whole => {
            fraction.bytes().all(|digit| digit == b'0').then(|| whole.to_owned())
        }
        _ => Some(plain),
    }
}

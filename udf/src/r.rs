//! RSCRIPT: R code as a function from all tuples of a relation to the rows of its result.
//!
//! A table crosses as a file, which R reads and writes a column at a time: the numbers of columns and of rows, then
//! for each column its name, its kind, a byte for each row that is 1 for NA, and its values. Numbers are
//! little-endian, and strings end with a zero byte. Another file holds such strings for the kind and the path of each
//! sighting of a file.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::SystemTime;

use freshet_plan::footprint::Footprint;
use freshet_plan::value::number::to_double;
use freshet_plan::{Fingerprint, Function, Row, Span, Text, Value, pig_text};

use crate::fail;
use crate::process::Process;
use crate::sightings::sighting;

const HELPER: &str = include_str!("../helpers/helper.R");

pub fn function(code: String, fields: Vec<(String, String)>, at: &Span) -> Function {
    let (fingerprint, at) = (Fingerprint::of_value(&(&code, &fields)), at.clone());
    let footprint = Arc::<Footprint>::default();
    let noted = Arc::clone(&footprint);
    let function = Function::new("RSCRIPT", 1..=1, "The rows that R code gives", move |arguments| {
        let input = table(&fields, arguments[0].as_array().unwrap_or_default());
        Ok(run(&code, &input, &noted).unwrap_or_else(|message| fail(message, &at)))
    });
    function.depending_on(fingerprint).user_code(footprint)
}

fn run(code: &str, input: &[u8], footprint: &Footprint) -> Result<Value, String> {
    let broken = |error| format!("cannot exchange files with `Rscript`: {error}");
    let folder = freshet_plan::private::temporary_folder("freshet-code-").map_err(broken)?;
    let file = |name: &str| folder.path().join(name);
    let code = with_input_named(code);
    for (name, content) in [("helper.R", HELPER.as_bytes()), ("code.R", code.as_bytes()), ("input", input)] {
        std::fs::write(file(name), content).map_err(broken)?;
    }
    let mut command = Command::new("Rscript");
    command.arg(file("helper.R")).arg(folder.path()).stdin(Stdio::null());
    let start = SystemTime::now();
    let mut process = Process::start("`Rscript`", command, None)?;
    let succeeded = process.wait(|| false).is_some_and(|it| it.success()) && !process.is_flooding();
    let output = std::fs::read(file("output")).ok().filter(|_| succeeded);
    let result = output.and_then(|bytes| rows(&bytes)).ok_or_else(|| process.failure("gave no result"))?;
    let seen = std::fs::read(file("sightings")).map_err(broken)?;
    for [kind, path] in Vec::from_iter(seen.split(|byte| *byte == 0)).as_chunks().0 {
        footprint.note(sighting(kind, path), start);
    }
    Ok(result)
}

/// The code with `inp` for each `$_` outside strings and comments.
fn with_input_named(code: &str) -> String {
    let (mut named, mut closing, mut characters) = (String::new(), None, code.chars().peekable());
    while let Some(character) = characters.next() {
        if character == '$' && closing.is_none() && characters.next_if_eq(&'_').is_some() {
            named.push_str("inp");
            continue;
        }
        named.push(character);
        match (closing, character) {
            (None, '"' | '\'' | '`') => closing = Some(character),
            (None, '#') => closing = Some('\n'),
            (Some('"' | '\''), '\\') => named.extend(characters.next()),
            _ => closing = closing.filter(|it| *it != character),
        }
    }
    named
}

fn table(fields: &[(String, String)], tuples: &[Value]) -> Vec<u8> {
    let widths = tuples.iter().map(|it| if let Value::Tuple(fields) = it { fields.len() } else { 0 });
    let width = if fields.is_empty() { widths.max().unwrap_or(0) } else { fields.len() };
    let mut out: Vec<u8> = [width, tuples.len()].iter().flat_map(|it| (*it as u32).to_le_bytes()).collect();
    for column in 0..width {
        let unknown = (format!("V{}", column + 1), "bytearray".to_owned());
        let (name, pig_type) = fields.get(column).unwrap_or(&unknown);
        let kind = match pig_type.as_str() {
            "int" | "long" | "float" | "double" | "biginteger" | "bigdecimal" => "double",
            "boolean" => "logical",
            "bytearray" => "untyped",
            _ => "character",
        };
        out.extend(format!("{name}\0{kind}\0").bytes());
        let values = tuples.iter().map(|tuple| tuple.element(column as i64));
        out.extend(values.clone().map(|value| u8::from(value.is_null())));
        for value in values {
            match kind {
                "double" => out.extend(to_double(value).unwrap_or(0.0).to_le_bytes()),
                "logical" => out.extend(i32::from(value.holds()).to_le_bytes()),
                _ => {
                    let mut text = Vec::new();
                    pig_text::write(value, &mut text);
                    // R's strings cannot hold a zero.
                    out.extend(String::from_utf8_lossy(&text).replace('\0', "\u{fffd}").bytes().chain([0]));
                }
            }
        }
    }
    out
}

fn rows(mut bytes: &[u8]) -> Option<Value> {
    fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
        bytes.split_off(..N)?.try_into().ok()
    }
    fn string<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
        bytes.split_off(..=bytes.iter().position(|byte| *byte == 0)?)?.strip_suffix(b"\0")
    }
    let bytes = &mut bytes;
    let (width, height) = (u32::from_le_bytes(take(bytes)?), u32::from_le_bytes(take(bytes)?) as usize);
    let mut tuples = vec![Vec::new(); height.min(bytes.len())];
    for _ in 0..width {
        let (_name, kind, absent) = (string(bytes)?, string(bytes)?, bytes.split_off(..height)?);
        for (tuple, absent) in tuples.iter_mut().zip(absent) {
            let value = match kind {
                b"double" => Value::double(f64::from_le_bytes(take(bytes)?)),
                b"integer" => Value::Int(i32::from_le_bytes(take(bytes)?).into()),
                b"logical" => Value::Bool(take(bytes)? != [0; 4]),
                _ => Value::Text(Text::from_utf8_lossy(Row::new(string(bytes)?))),
            };
            tuple.push(if *absent == 1 { Value::Null } else { value });
        }
    }
    Some(Value::array(tuples.into_iter().map(Value::tuple)))
}

//! Parses strict JSON. It either builds the values or only checks the text.

use super::token::{self, Cause, Error, next_token};
use crate::limits::max_nesting;
use crate::value::{Row, Text, Value};

/// The one value that the text holds.
///
/// Integers beyond 64 bits become decimals, and so do numbers with more digits than a double keeps. Others with a
/// fraction or an exponent become doubles that remember their digits. `NaN` is null. Of repeated keys the last wins.
pub fn parse(text: &str) -> Result<Value, Error> {
    parse_with(Parser::default(), text)
}

/// As [`parse`], but each number is the bytes that spell it.
pub fn parse_verbatim(text: &str) -> Result<Value, Error> {
    parse_with(Parser { keeps_digits: true, ..Parser::default() }, text)
}

fn parse_with(mut parser: Parser, text: &str) -> Result<Value, Error> {
    let (value, end) = parser.value(text, 0, 0)?;
    match token::skip_blanks(text.as_bytes(), end) {
        end if end == text.len() => Ok(value),
        offset => Err(Error { offset, cause: Cause::Trailing }),
    }
}

/// Room for unfinished values, which serves one text after another.
#[derive(Default)]
pub struct Parser {
    pub(super) items: Vec<Value>,
    pub(super) fields: Vec<(Text, Value)>,
    pub(super) unescaped: String,
    keeps_digits: bool,
}

impl Parser {
    /// The value that is next from `at` on, inside `depth` others, and its end.
    pub(super) fn value(&mut self, text: &str, at: usize, depth: usize) -> Result<(Value, usize), Error> {
        match next_token(text.as_bytes(), at) {
            (at, b'[') => self.array(text, at, depth),
            (at, b'{') => self.object(text, at, depth),
            (at, first) => self.scalar(text, at, first),
        }
    }

    #[inline(always)]
    fn inner_value(&mut self, text: &str, at: usize, depth: usize) -> Result<(Value, usize), Error> {
        match next_token(text.as_bytes(), at) {
            (at, b'[' | b'{') => self.value(text, at, depth + 1),
            (at, first) => self.scalar(text, at, first),
        }
    }

    #[inline(always)]
    fn scalar(&mut self, text: &str, at: usize, first: u8) -> Result<(Value, usize), Error> {
        let bytes = text.as_bytes();
        match first {
            b'"' => token::text(text, at, &mut self.unescaped).map(|(string, end)| (string.into(), end)),
            b'-' | b'0'..=b'9' if self.keeps_digits => {
                token::skip_number(text, at).map(|end| (Value::Bytes(Row::new(&bytes[at..end])), end))
            }
            b'-' | b'0'..=b'9' => token::number(text, at),
            b't' => Ok((Value::Bool(true), token::word_end(bytes, at, b"true")?)),
            b'f' => Ok((Value::Bool(false), token::word_end(bytes, at, b"false")?)),
            _ => Ok((Value::Null, token::null_end(bytes, at)?)),
        }
    }

    fn array(&mut self, text: &str, at: usize, depth: usize) -> Result<(Value, usize), Error> {
        let first = self.items.len();
        let mut next = open(text, at, depth, b']')?;
        while next.more {
            let (item, end) = self.inner_value(text, next.at, depth)?;
            item.push_to(&mut self.items);
            next = after_member(text, end, b']')?;
        }
        Ok((Value::Array(self.items.drain(first..).collect()), next.at))
    }

    fn object(&mut self, text: &str, at: usize, depth: usize) -> Result<(Value, usize), Error> {
        const FEW: usize = 32;
        let first = self.fields.len();
        let mut may_repeat = false;
        let mut next = open(text, at, depth, b'}')?;
        while next.more {
            let (name, end) = token::text(text, name_start(text, next.at)?, &mut self.unescaped)?;
            let (value, end) = self.inner_value(text, after_colon(text, end)?, depth)?;
            let earlier = &self.fields[first..];
            may_repeat |= earlier.len() > FEW || earlier.iter().any(|(other, _)| *other == name);
            self.fields.push((name, value));
            next = after_member(text, end, b'}')?;
        }
        let fields = self.fields.drain(first..);
        Ok((if may_repeat { Value::object(fields) } else { Value::Object(fields.collect()) }, next.at))
    }

    /// The end of the next value. It fails exactly as [`Parser::value`] does.
    #[inline(always)]
    pub(super) fn skip(&mut self, text: &str, at: usize, depth: usize) -> Result<usize, Error> {
        let bytes = text.as_bytes();
        match next_token(bytes, at) {
            (at, b'"') => Ok(token::string_end(text, at, &mut self.unescaped)?.0),
            (at, b'-' | b'0'..=b'9') => token::skip_number(text, at),
            (at, b'[') => self.skip_members(text, at, depth, b']'),
            (at, b'{') => self.skip_members(text, at, depth, b'}'),
            (at, b't') => token::word_end(bytes, at, b"true"),
            (at, b'f') => token::word_end(bytes, at, b"false"),
            (at, _) => token::null_end(bytes, at),
        }
    }

    fn skip_members(&mut self, text: &str, at: usize, depth: usize, close: u8) -> Result<usize, Error> {
        let mut next = open(text, at, depth, close)?;
        while next.more {
            if close == b'}' {
                let (end, _) = token::string_end(text, name_start(text, next.at)?, &mut self.unescaped)?;
                next.at = after_colon(text, end)?;
            }
            next = after_member(text, self.skip(text, next.at, depth + 1)?, close)?;
        }
        Ok(next.at)
    }
}

/// Where an array or object goes on, or else where it has ended.
pub(super) struct Next {
    pub at: usize,
    pub more: bool,
}

#[inline(always)]
pub(super) fn open(text: &str, at: usize, depth: usize, close: u8) -> Result<Next, Error> {
    if depth >= max_nesting() {
        return Err(Error { offset: at, cause: Cause::Nesting });
    }
    let (at, byte) = next_token(text.as_bytes(), at + 1);
    Ok(if byte == close { Next { at: at + 1, more: false } } else { Next { at, more: true } })
}

#[inline(always)]
pub(super) fn after_member(text: &str, at: usize, close: u8) -> Result<Next, Error> {
    let cause = if close == b']' { Cause::ArrayComma } else { Cause::ObjectComma };
    if text.as_bytes().get(at) == Some(&b',') {
        return Ok(Next { at: at + 1, more: true });
    }
    match next_token(text.as_bytes(), at) {
        (at, byte) if byte == b',' || byte == close => Ok(Next { at: at + 1, more: byte == b',' }),
        (at, _) => Err(Error::at(text.as_bytes(), at, cause)),
    }
}

#[inline(always)]
fn expect(text: &[u8], at: usize, wanted: u8, cause: Cause) -> Result<usize, Error> {
    if text.get(at) == Some(&wanted) {
        return Ok(at);
    }
    match next_token(text, at) {
        (at, byte) if byte == wanted => Ok(at),
        (at, _) => Err(Error::at(text, at, cause)),
    }
}

#[inline(always)]
pub(super) fn name_start(text: &str, at: usize) -> Result<usize, Error> {
    expect(text.as_bytes(), at, b'"', Cause::Name)
}

#[inline(always)]
pub(super) fn after_colon(text: &str, at: usize) -> Result<usize, Error> {
    Ok(expect(text.as_bytes(), at, b':', Cause::Colon)? + 1)
}

#[cfg(test)]
pub(super) mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::value::number::to_double;

    /// JSON with repeated keys and every kind of token, now and then damaged.
    pub fn texts() -> impl Strategy<Value = String> {
        let number = "-?(0|[1-9][0-9]{0,21})(\\.[0-9]{1,3})?([eE][+-]?[0-9]{1,3})?";
        let string = r#""([a-z é]{0,20}|\\[nt"\\/bfr]|\\u00[0-9a-fA-F]{2}|\\ud83d\\ude00){0,3}""#;
        let json = prop_oneof![number, string, "true|false|null"].prop_recursive(3, 16, 4, |inner| {
            let field = (r#" ?"(a|b|\\u0061)" ?: ?"#, inner.clone()).prop_map(|(name, value)| name + &value);
            prop_oneof![
                prop::collection::vec(inner, 0..4).prop_map(|items| format!("[{} ]", items.join(",\n"))),
                prop::collection::vec(field, 0..4).prop_map(|fields| format!("{{{}}}", fields.join(","))),
            ]
        });
        let damage = prop::option::of((any::<prop::sample::Index>(), r#"[\[\]{}",:\\0e.\-\t]?"#));
        (json, damage).prop_map(|(mut json, damage)| {
            if let Some((place, patch)) = damage {
                let at = json.floor_char_boundary(place.index(json.len()));
                json.replace_range(at..json.ceil_char_boundary(at + 1), &patch);
            }
            json
        })
    }

    fn agree(ours: &Value, theirs: &serde_json::Value) -> bool {
        use serde_json::Value as Json;
        match (ours, theirs) {
            (Value::Array(a), Json::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| agree(a, b))
            }
            (Value::Object(a), Json::Object(b)) => {
                a.len() == b.len() && a.iter().all(|(name, a)| b.get(&**name).is_some_and(|b| agree(a, b)))
            }
            (_, Json::Number(b)) if b.is_i64() => matches!(ours, Value::Int(a) if Some(*a) == b.as_i64()),
            // By default serde_json rounds the last digits loosely.
            (_, Json::Number(b)) => to_double(ours)
                .zip(b.as_f64())
                .is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-14 + 1e-300),
            (Value::Text(a), Json::String(b)) => **a == **b,
            (Value::Bool(a), Json::Bool(b)) => a == b,
            _ => matches!((ours, theirs), (Value::Null, Json::Null)),
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(3000))]

        #[test]
        fn it_reads_what_serde_json_reads(text in texts()) {
            match (parse(&text), serde_json::from_str(&text)) {
                (Ok(ours), Ok(theirs)) => prop_assert!(agree(&ours, &theirs), "{ours} and {theirs}"),
                (ours, theirs) => prop_assert_eq!(ours.is_ok(), theirs.is_ok()),
            }
        }
    }

    #[test]
    fn numbers_keep_their_kind_and_the_last_key_wins() {
        let value = parse(r#"{"a":0,"b":[1,1.0,1e2,18446744073709551616],"a":2}"#).unwrap();
        assert_eq!(value.to_string(), r#"{"a":2,"b":[1,1.0,1e2,18446744073709551616]}"#);
    }

    #[test]
    fn a_bare_nan_is_null() {
        assert_eq!(parse(r#"{"a":NaN,"b":[NaN]}"#).unwrap().to_string(), r#"{"a":null,"b":[null]}"#);
    }

    #[test]
    fn errors_have_a_place_and_a_cause() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(parse(&nested(max_nesting())).is_ok());
        for (text, offset, cause) in [
            (nested(max_nesting() + 1).as_str(), max_nesting(), Cause::Nesting),
            ("[1e999]", 1, Cause::Range),
            ("[Infinity]", 1, Cause::Infinite),
            ("[-Infinity]", 2, Cause::Infinite),
            ("[1,]", 3, Cause::Value),
            ("{\"a\":1", 6, Cause::Unfinished),
            ("\"\\ud800\"", 1, Cause::Surrogate),
            ("1 2", 2, Cause::Trailing),
        ] {
            assert_eq!(parse(text), Err(Error { offset, cause }));
        }
    }
}

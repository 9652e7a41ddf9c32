//! Prints values as Pig does: nothing is quoted or escaped, null is nothing, and numbers look as in Java.

use jiff::tz::TimeZone;

use crate::value::{BigDecimal, Moment, Value, date};

/// Appends the value. A tuple is `(a,b)`, a bag `{(a),(b)}` and a map `[k#v]`.
pub fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Missing | Value::Null => {}
        Value::Bool(truth) => out.extend_from_slice(if *truth { b"true" } else { b"false" }),
        Value::Int(int) => out.extend_from_slice(itoa::Buffer::new().format(*int).as_bytes()),
        Value::Float(float) => write_binary(*float, f32::MANTISSA_DIGITS, out),
        Value::Double(double, _) => write_binary(*double, f64::MANTISSA_DIGITS, out),
        Value::Decimal(decimal) => write_decimal(decimal, out),
        Value::Date(moment) => write_datetime(*moment, &TimeZone::UTC, out),
        Value::Zoned(moment, zone) => write_datetime(*moment, zone, out),
        Value::Text(text) => out.extend_from_slice(text.as_bytes()),
        Value::Bytes(bytes) => out.extend_from_slice(bytes),
        Value::Tuple(fields) => write_list(*b"()", fields, out, write),
        Value::Array(tuples) => write_list(*b"{}", tuples, out, write),
        Value::Object(entries) => write_list(*b"[]", entries, out, |(key, value), out| {
            out.extend_from_slice(key.as_bytes());
            out.push(b'#');
            write(value, out);
        }),
    }
}

fn write_datetime(moment: Moment, zone: &TimeZone, out: &mut Vec<u8>) {
    let Some(time) = date::local(moment, zone) else { return write(&Value::Int(moment.millis()), out) };
    let offset = date::offset(moment, zone);
    let offset = if offset.is_zero() { "Z".to_owned() } else { date::offset_text(offset) };
    out.extend_from_slice(format!("{time:.3}{offset}").as_bytes());
}

/// With an exponent if the scale is negative, or if more than five zeros would follow the point.
fn write_decimal(decimal: &BigDecimal, out: &mut Vec<u8>) {
    let (unscaled, scale) = decimal.as_bigint_and_scale();
    let signed = unscaled.to_string();
    let (sign, digits) = signed.split_at(usize::from(signed.starts_with('-')));
    let exponent = digits.len() as i64 - 1 - scale;
    let text = match usize::try_from(scale) {
        Ok(0) => signed.clone(),
        Ok(scale) if exponent >= -6 => {
            let padded = "0".repeat((scale + 1).saturating_sub(digits.len())) + digits;
            let (whole, fraction) = padded.split_at(padded.len() - scale);
            format!("{sign}{whole}.{fraction}")
        }
        _ if digits.len() == 1 => format!("{signed}E{exponent:+}"),
        _ => format!("{sign}{}.{}E{exponent:+}", &digits[..1], &digits[1..]),
    };
    out.extend_from_slice(text.as_bytes());
}

fn write_list<T>([open, close]: [u8; 2], items: &[T], out: &mut Vec<u8>, write: impl Fn(&T, &mut Vec<u8>)) {
    out.push(open);
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write(item, out);
    }
    out.push(close);
}

/// Plain from 0.001 to below ten million, and with an exponent otherwise.
fn write_binary<F: ryu::Float + Into<f64>>(number: F, mantissa_bits: u32, out: &mut Vec<u8>) {
    let double: f64 = number.into();
    let size = double.abs();
    let mut buffer = ryu::Buffer::new();
    if size == 0.0 || (1e-3..1e7).contains(&size) {
        return out.extend_from_slice(buffer.format_finite(number).as_bytes());
    }
    if double < 0.0 {
        out.push(b'-');
    }
    if !size.is_finite() {
        return out.extend_from_slice(if size.is_nan() { b"NaN" } else { b"Infinity" });
    }
    if size.fract() == 0.0 && size < i64::MAX as f64 {
        // Java 17 prints a whole number without the digits below its precision, which may not be the shortest.
        let whole = size as u64;
        let unit = 10_u64.pow((1_u64 << whole.ilog2().saturating_sub(mantissa_bits + 1)).ilog10());
        return write_scientific(itoa::Buffer::new().format((whole + unit / 2) / unit * unit), out);
    }
    let shortest = match buffer.format_finite(number).trim_start_matches('-') {
        // Java picks the nearest of at least two digits, which differs for the smallest numbers.
        "5e-324" => "4.9e-324",
        "1e-45" => "1.4e-45",
        digits => digits,
    };
    write_scientific(shortest, out);
}

/// Rewrites a positive decimal number as `d.dddEn`.
fn write_scientific(number: &str, out: &mut Vec<u8>) {
    let (mantissa, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = whole.bytes().chain(fraction.bytes());
    let zeros = digits.clone().take_while(|&digit| digit == b'0').count();
    let start = out.len();
    out.extend(digits.skip(zeros));
    out.push(b'0');
    while out.len() > start + 2 && out.ends_with(b"0") {
        out.pop();
    }
    out.insert(start + 1, b'.');
    out.push(b'E');
    let exponent = exponent.parse().unwrap_or(0) + whole.len() as i32 - zeros as i32 - 1;
    out.extend_from_slice(itoa::Buffer::new().format(exponent).as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(value: Value) -> String {
        let mut out = Vec::new();
        write(&value, &mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn numbers_look_as_in_java() {
        let doubles = "100.0 9999999.0 1.0E7 0.001 9.9E-4 -0.0 NaN -Infinity -1.23456785E7 1.0E-7 1.0E100 4.9E-324 \
                       0.10000000149011612 9.007199254740992E15";
        for text in doubles.split(' ') {
            assert_eq!(printed(Value::double(text.parse().unwrap())), text);
        }
        for text in "0 0.00 -7.50 0.000001 1E-7 -1.20E-7 5E+2 0E+3 12345678901234567890".split(' ') {
            assert_eq!(printed(text.parse::<BigDecimal>().unwrap().into()), text);
        }
        for text in "0.1 0.001 1.6777216E7 2.14748365E9 3.4028235E38 1.0E10 1.4E-45".split(' ') {
            assert_eq!(printed(Value::Float(text.parse().unwrap())), text);
        }
    }

    #[test]
    fn null_is_nothing_at_any_depth() {
        let bag = Value::array([Value::tuple([Value::Null]), Value::tuple(["a".into()])]);
        let map = Value::object([("k".into(), Value::Null)]);
        assert_eq!(printed(Value::tuple([Value::Int(1), Value::Null, bag, map])), "(1,,{(),(a)},[k#])");
    }
}

//! Reads numbers as people spell them: with either decimal point, and with marks between their thousands.

use freshet_plan::value::BigDecimal;

/// No decimal has more digits, or its point further from them. Longer ones take quadratic time.
const MOST_DIGITS: usize = 4096;

/// What may stand between thousands, unless it is the decimal point.
const GROUP_MARKS: [char; 7] = ['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’'];

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// JSON's spelling of the number, if the text is one with this decimal point.
pub fn plain(text: &str, point: u8) -> Option<String> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (digits, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    if exponent.get(1..).is_some_and(|power| !is_digits(power.strip_prefix(['-', '+']).unwrap_or(power))) {
        return None;
    }
    let (whole, fraction) = match digits.split_once(char::from(point)) {
        Some((whole, fraction)) if is_digits(fraction) => {
            (if whole.is_empty() { "0" } else { whole }, fraction)
        }
        Some(_) => return None,
        None => (digits, ""),
    };
    let mut number = String::from(if text.starts_with('-') { "-" } else { "" });
    match whole.chars().find(|it| !it.is_ascii_digit()) {
        None if whole.is_empty() => return None,
        None => number += &whole[whole.find(|it| it != '0').unwrap_or(whole.len() - 1)..],
        Some(mark) if GROUP_MARKS.contains(&mark) && !whole.starts_with('0') && exponent.is_empty() => {
            for (place, group) in whole.split(mark).enumerate() {
                let fits = group.len() == 3 || (place == 0 && group.len() < 3);
                number += Some(group).filter(|_| fits && is_digits(group))?;
            }
        }
        Some(_) => return None,
    }
    number.extend([if fraction.is_empty() { "" } else { "." }, fraction, exponent]);
    Some(number)
}

/// The exact value of a number in JSON's spelling.
pub fn decimal(plain: &str) -> Option<BigDecimal> {
    let decimal: BigDecimal = Some(plain).filter(|_| plain.len() <= MOST_DIGITS)?.parse().ok()?;
    (decimal.fractional_digit_count().unsigned_abs() <= MOST_DIGITS as u64).then_some(decimal)
}

/// Whether the text is a number with a currency, a percent sign or an accountant's minus.
pub fn is_amount(text: &str) -> bool {
    let bare = text.trim_matches(['$', '€', '£', '¥', '₹', '%', '(', ')', '-', '−', '+', ' ', '\u{a0}']);
    bare.len() < text.len() && (plain(bare, b'.').is_some() || plain(bare, b',').is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_convention_reads_only_its_own_numbers() {
        let cases = [
            ("1,5", None, Some("1.5")),
            ("-1.234,50", None, Some("-1234.50")),
            ("1\u{a0}234,5", None, Some("1234.5")),
            ("1'234.5", Some("1234.5"), None),
            ("1,234", Some("1234"), Some("1.234")),
            ("0,123", None, Some("0.123")),
            ("1234,567", None, Some("1234.567")),
            ("1,5E+03", None, Some("1.5E+03")),
            ("-.5", Some("-0.5"), None),
            ("+007", Some("7"), Some("7")),
            ("1,2,3", None, None),
            ("1,", None, None),
            ("e5", None, None),
            ("5e", None, None),
            ("01.06.2012", None, None),
            ("1.234 567,5", None, None),
        ];
        for (text, with_point, with_comma) in cases {
            assert_eq!(plain(text, b'.').as_deref(), with_point, "{text}");
            assert_eq!(plain(text, b',').as_deref(), with_comma, "{text}");
        }
    }
}

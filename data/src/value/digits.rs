//! A double remembers how its text spelled it, so that a copy of `250.10` is written as `250.10`.

use std::io::Write;

/// The layout of a number in JSON's grammar. It plays no part in comparing or computing.
///
/// It is one word, because values are moved word by word. The layouts of one number order by their places, and those
/// with an exponent come last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digits(u64);

/// The parts of [`Digits`], from its lowest bits to its highest.
#[derive(Clone, Copy, Default)]
struct Layout {
    /// How many digits follow the point.
    places: u8,
    /// How many significant digits the double is rounded to, or zero for the fewest that identify it.
    significant: u8,
    exponent: Option<Exponent>,
}

#[derive(Clone, Copy)]
struct Exponent {
    size: u16,
    /// How many digits it has, with leading zeros.
    width: u8,
    /// `+`, `-`, or zero if it has no sign.
    sign: u8,
    /// `e` or `E`.
    letter: u8,
}

impl Digits {
    /// The fewest digits that read back as the double, with `.0` if it is whole. Computed doubles have these.
    pub const SHORTEST: Digits = Digits(0);

    /// The most digits of which every combination is a different double.
    pub(crate) const ALWAYS_KEPT: usize = f64::DIGITS as usize;

    /// The layout of a number that has a point, no exponent, and at most [`Digits::ALWAYS_KEPT`] digits.
    #[inline(always)]
    pub(crate) fn of_short(double: f64, places: usize, ends_in_zero: bool) -> Digits {
        // The shortest form of a smaller number has an exponent.
        const LEAST_PLAIN: f64 = 1e-5;
        let is_shortest = places == 1 || (!ends_in_zero && double.abs() >= LEAST_PLAIN);
        Digits(if is_shortest { 0 } else { places as u64 })
    }

    /// The layout that gives `text` back from its nearest double. There is none if the double has lost digits of it.
    pub(crate) fn of(double: f64, text: &str) -> Option<Digits> {
        if ryu::Buffer::new().format_finite(double) == text {
            return Some(Digits::SHORTEST);
        }
        let (mantissa, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
        let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let exponent = if exponent.is_empty() { None } else { Some(Exponent::of(exponent)?) };
        let layout = Layout { places: places.try_into().ok()?, significant: 0, exponent };
        // C's `%.17g` and NumPy print more digits than the fewest, but all of them are the double's own.
        let significant = mantissa.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit);
        let rounded = Layout { significant: significant.count().try_into().ok()?, ..layout };
        let mut written = Vec::with_capacity(text.len());
        [layout, rounded].map(Digits::from).into_iter().find(|digits| {
            written.clear();
            digits.write(double, &mut written);
            written == text.as_bytes()
        })
    }

    /// Appends the finite double in this layout.
    #[inline]
    pub fn write(self, double: f64, out: &mut Vec<u8>) {
        let mut buffer = ryu::Buffer::new();
        let shortest = buffer.format_finite(double);
        if self == Digits::SHORTEST {
            out.extend_from_slice(shortest.as_bytes());
        } else {
            Layout::from(self).write(double, shortest, out);
        }
    }

    /// The number that stands for this layout in a packed row.
    pub(crate) fn code(self) -> i64 {
        self.0 as i64
    }

    pub(crate) fn of_code(code: i64) -> Digits {
        Digits(code as u64)
    }
}

impl From<Layout> for Digits {
    fn from(Layout { places, significant, exponent }: Layout) -> Digits {
        let Exponent { size, width, sign, letter } =
            exponent.unwrap_or(Exponent { size: 0, width: 0, sign: 0, letter: 0 });
        let [low, high] = size.to_le_bytes();
        Digits(u64::from_le_bytes([places, significant, low, high, width, sign, letter, 0]))
    }
}

impl From<Digits> for Layout {
    fn from(digits: Digits) -> Layout {
        let [places, significant, low, high, width, sign, letter, _] = digits.0.to_le_bytes();
        let exponent = Exponent { size: u16::from_le_bytes([low, high]), width, sign, letter };
        Layout { places, significant, exponent: (letter != 0).then_some(exponent) }
    }
}

impl Layout {
    fn write(self, double: f64, shortest: &str, out: &mut Vec<u8>) {
        let places = usize::from(self.places);
        // Nearly always, the text had only some more zeros at its end.
        if let (0, None, Some((_, fraction))) = (self.significant, self.exponent, shortest.split_once('.'))
            && !fraction.contains('e')
        {
            out.extend_from_slice(shortest.as_bytes());
            return out.resize(out.len() + places.saturating_sub(fraction.len()), b'0');
        }
        let scientific = match usize::from(self.significant).checked_sub(1) {
            Some(precision) => format!("{:.precision$e}", double.abs()),
            None => shortest.trim_start_matches('-').to_owned(),
        };
        let (mantissa, power) = scientific.split_once('e').unwrap_or((&scientific, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat().into_bytes();
        let shift = power.parse().unwrap_or(0) - self.exponent.map_or(0, Exponent::value);
        let point = whole.len() as i64 + shift;
        let digit = |at: i64| usize::try_from(at).ok().and_then(|at| digits.get(at).copied()).unwrap_or(b'0');
        let first = (0..point).find(|at| digit(*at) != b'0').unwrap_or(point - 1);
        out.extend(double.is_sign_negative().then_some(b'-'));
        out.extend((first..point).map(digit));
        out.extend((places > 0).then_some(b'.'));
        out.extend((point..).take(places).map(digit));
        if let Some(Exponent { size, width, sign, letter }) = self.exponent {
            out.push(letter);
            out.extend((sign != 0).then_some(sign));
            write!(out, "{size:00$}", usize::from(width)).expect("a vector takes any bytes");
        }
    }
}

impl Exponent {
    /// Reads `e5` or `E-07`.
    fn of(text: &str) -> Option<Exponent> {
        let digits = text[1..].trim_start_matches(['+', '-']);
        let sign = if digits.len() + 1 < text.len() { text.as_bytes()[1] } else { 0 };
        let (size, width) = (digits.parse().ok()?, digits.len().try_into().ok()?);
        Some(Exponent { size, width, sign, letter: text.as_bytes()[0] })
    }

    fn value(self) -> i64 {
        if self.sign == b'-' { -i64::from(self.size) } else { self.size.into() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::json::{parse, scalar_of_text};
    use crate::row;
    use crate::value::{BigDecimal, Digits, Row, Value};

    proptest! {
        #![proptest_config(crate::testing::seeded(5000))]

        #[test]
        fn a_copy_keeps_its_digits(text in "-?(0|[1-9][0-9]{0,9})\\.0{0,7}[0-9]{1,12}0{0,3}([eE][+-]?[0-9]{1,2})?") {
            let value = scalar_of_text(&text);
            prop_assert!(parse(&text).unwrap().cmp_spelled(&value).is_eq());
            let mut packed = Vec::new();
            row::pack(&value, &mut packed);
            let written = row::unpack(&mut &packed[..]).to_string();
            match value {
                Value::Double(double, digits) => {
                    prop_assert_eq!((double, &written), (text.parse().unwrap(), &text));
                    prop_assert_eq!(digits == Digits::SHORTEST, Value::double(double).to_string() == text);
                }
                _ => prop_assert_eq!(written.parse::<BigDecimal>().unwrap(), text.parse::<BigDecimal>().unwrap()),
            }
        }

        #[test]
        fn the_short_path_agrees_with_the_long_one(text in "[0-9]{0,8}\\.?0{0,6}[0-9]{0,6}0{0,2}") {
            let long = scalar_of_text(&text);
            let expected = (text.len() < 16 && matches!(long, Value::Double(..))).then_some(long);
            let short = row::short_double(&Row::new(text.as_bytes()));
            prop_assert_eq!(short.is_some(), expected.is_some());
            prop_assert!(short.zip(expected).is_none_or(|(a, b)| a.cmp_spelled(&b).is_eq()));
        }
    }

    #[test]
    fn only_a_number_that_no_double_holds_is_a_decimal() {
        let doubles = "250.10 3.00 -0.00 1.50e3 1E+02 0.000001 0e0 0.30000000000000004 0.10000000000000001 \
                       1.000000000000000056e-01 100000000000000000000.0 4.9e-324";
        for text in doubles.split(' ') {
            let value = scalar_of_text(text);
            assert!(matches!(value, Value::Double(..)), "{text}");
            assert_eq!((value.to_string().as_str(), &value), (text, &Value::double(text.parse().unwrap())));
        }
        for text in ["0.12345678901234567890", "12345678901234567.25", "9007199254740993.0"] {
            let value = scalar_of_text(text);
            assert!(matches!(value, Value::Decimal(_)), "{text}");
            assert_eq!(value.to_string(), text);
        }
    }
}

//! Finds the precision and scale of a column of decimals.

use freshet_plan::Value;
use freshet_plan::value::number::to_decimal;

/// The most digits that 16 bytes hold, which is as far as most readers go, and those of 32 bytes, where Arrow ends.
const USUAL_DIGITS: i64 = 38;
pub const MOST_DIGITS: i64 = 76;

/// The scale of a column whose type does not tell its places. It leaves room for every int.
const OPEN_SCALE: i64 = 18;

/// The digits that the values of a column need.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decimals {
    whole: i64,
    pub places: i64,
    /// The scale is this even if the values need less, so that it does not depend on them.
    least_scale: i64,
}

/// How a column of decimals is stored.
#[derive(Clone, Copy)]
pub struct DecimalWidth {
    pub precision: i64,
    pub scale: i64,
    pub bytes: usize,
}

impl Decimals {
    /// For a type that does not tell its places.
    pub const OPEN: Decimals = Decimals { whole: 0, places: 0, least_scale: OPEN_SCALE };

    /// For a type that has so many places.
    pub fn with_places(places: u32) -> Decimals {
        Decimals { whole: 0, places: places.into(), least_scale: 0 }
    }

    /// With room for every int as well.
    pub fn with_ints(self) -> Decimals {
        self.with(&Value::Int(i64::MAX)).unwrap_or(self)
    }

    /// With room for this value as well, if it is a finite number.
    pub fn with(self, value: &Value) -> Option<Decimals> {
        let decimal = to_decimal(value)?;
        let places = decimal.fractional_digit_count();
        let whole = if *value == Value::Int(0) { 0 } else { decimal.digits() as i64 - places };
        Some(Decimals { whole: self.whole.max(whole), places: self.places.max(places), ..self })
    }

    /// None if no reader could take so many digits.
    pub fn storage(self) -> Option<DecimalWidth> {
        let widths = [(USUAL_DIGITS, 16), (MOST_DIGITS, 32)];
        let (precision, bytes) =
            widths.into_iter().find(|(digits, _)| self.whole + self.places <= *digits)?;
        Some(DecimalWidth {
            precision,
            scale: self.places.max(self.least_scale).min(precision - self.whole),
            bytes,
        })
    }
}

impl DecimalWidth {
    /// The value's digits in two's complement, with the highest byte first.
    pub fn bytes_of(self, value: &Value) -> Vec<u8> {
        let (digits, _) =
            to_decimal(value).unwrap_or_default().with_scale(self.scale).into_bigint_and_scale();
        let digits = digits.to_signed_bytes_be();
        let sign = if digits[0] < 128 { 0 } else { 255 };
        [vec![sign; self.bytes - digits.len()], digits].concat()
    }
}

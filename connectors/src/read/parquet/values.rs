//! What the numbers and bytes in a column of Parquet stand for.

use freshet_plan::source::FieldType;
use freshet_plan::value::date::DAY;
use freshet_plan::value::{BigDecimal, Moment};
use freshet_plan::{Row, Value, json};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::schema::types::Type;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Plain(Physical),
    Unsigned(Physical),
    Decimal {
        scale: i32,
    },
    Day,
    /// With so many units in a millisecond.
    Instant(i64),
    TimeOfDay(i64),
    Text,
    Json,
    Uuid,
    Half,
    Interval,
}

impl Meaning {
    pub fn of(ty: &Type) -> Meaning {
        let per_millisecond = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1,
            TimeUnit::MICROS => 1000,
            TimeUnit::NANOS => 1_000_000,
        };
        match (ty.get_basic_info().logical_type_ref(), ty.get_basic_info().converted_type()) {
            (Some(LogicalType::Timestamp(it)), _) => Meaning::Instant(per_millisecond(&it.unit)),
            (Some(LogicalType::Time(it)), _) => Meaning::TimeOfDay(per_millisecond(&it.unit)),
            (Some(LogicalType::Uuid), _) => Meaning::Uuid,
            (Some(LogicalType::Float16), _) => Meaning::Half,
            (_, ConvertedType::TIMESTAMP_MILLIS) => Meaning::Instant(1),
            (_, ConvertedType::TIMESTAMP_MICROS) => Meaning::Instant(1000),
            (_, ConvertedType::TIME_MILLIS) => Meaning::TimeOfDay(1),
            (_, ConvertedType::TIME_MICROS) => Meaning::TimeOfDay(1000),
            (_, ConvertedType::DATE) => Meaning::Day,
            (_, ConvertedType::DECIMAL) => Meaning::Decimal { scale: ty.get_scale() },
            (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Meaning::Unsigned(ty.get_physical_type()),
            (_, ConvertedType::UTF8 | ConvertedType::ENUM) => Meaning::Text,
            (_, ConvertedType::JSON) => Meaning::Json,
            (_, ConvertedType::INTERVAL) => Meaning::Interval,
            _ if ty.get_physical_type() == Physical::INT96 => Meaning::Instant(1),
            _ => Meaning::Plain(ty.get_physical_type()),
        }
    }

    pub fn ty(self) -> FieldType {
        match self {
            Meaning::Plain(Physical::BOOLEAN) => FieldType::Bool,
            Meaning::Plain(Physical::INT32) => FieldType::Int,
            Meaning::Plain(Physical::INT64) | Meaning::Unsigned(Physical::INT32) => FieldType::Long,
            Meaning::Plain(Physical::FLOAT) | Meaning::Half => FieldType::Float,
            Meaning::Plain(Physical::DOUBLE) => FieldType::Double,
            Meaning::Decimal { .. } | Meaning::Unsigned(_) => FieldType::Decimal,
            Meaning::Day | Meaning::Instant(_) => FieldType::Date,
            Meaning::Text | Meaning::Uuid | Meaning::TimeOfDay(_) => FieldType::Text,
            Meaning::Plain(_) | Meaning::Json | Meaning::Interval => FieldType::Any,
        }
    }

    /// Whether a date, which counts microseconds, cannot hold all of this number.
    pub fn cuts(self, number: i64) -> bool {
        matches!(self, Meaning::Instant(1_000_000) if number % 1000 != 0)
    }

    #[inline]
    pub fn of_int(self, number: i64) -> Value {
        match self {
            Meaning::Unsigned(Physical::INT32) => Value::Int((number as u32).into()),
            Meaning::Unsigned(_) if number < 0 => BigDecimal::from(number as u64).into(),
            Meaning::Decimal { scale } => BigDecimal::new(number.into(), scale.into()).into(),
            Meaning::Day => Value::Date(Moment::from_micros(number.saturating_mul(DAY))),
            Meaning::Instant(1) => Value::Date(Moment::from_millis(number)),
            Meaning::Instant(units) => Value::Date(Moment::from_micros(number.div_euclid(units / 1000))),
            Meaning::TimeOfDay(units) => {
                let (seconds, rest) = (number / (1000 * units), number % (1000 * units));
                let fraction = format!(".{:09}", rest * (1_000_000 / units));
                let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
                format!("{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60).into()
            }
            _ => Value::Int(number),
        }
    }

    #[inline]
    pub fn of_bytes(self, bytes: &[u8]) -> Value {
        let word =
            |at: usize| Value::Int(u32::from_le_bytes([0, 1, 2, 3].map(|byte| bytes[at + byte])).into());
        match (self, bytes.len()) {
            (Meaning::Decimal { scale }, _) => {
                BigDecimal::new(bigdecimal::num_bigint::BigInt::from_signed_bytes_be(bytes), scale.into())
                    .into()
            }
            (Meaning::Uuid, 16) => {
                let hex = |part: &[u8]| String::from_iter(part.iter().map(|byte| format!("{byte:02x}")));
                [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes[part])).join("-").into()
            }
            (Meaning::Half, 2) => Value::double(half(u16::from_le_bytes([bytes[0], bytes[1]]))),
            (Meaning::Interval, 12) => Value::object(
                [("months", 0), ("days", 4), ("milliseconds", 8)].map(|(name, at)| (name.into(), word(at))),
            ),
            // Some writers do not mark their strings.
            _ => match str::from_utf8(bytes) {
                Ok(text) if self == Meaning::Json => json::parse(text).unwrap_or_else(|_| text.into()),
                Ok(text) => text.into(),
                Err(_) => Value::Bytes(Row::new(bytes)),
            },
        }
    }
}

/// The double with the float's shortest digits, so that 0.1 stays 0.1.
pub fn widened(float: f32) -> Value {
    Value::double(float.to_string().parse().unwrap_or(float.into()))
}

fn half(bits: u16) -> f64 {
    let fraction = f64::from(bits & 0x3ff);
    let size = match bits >> 10 & 0x1f {
        0 => fraction * 2_f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1024.0 + fraction) * 2_f64.powi(i32::from(exponent) - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}

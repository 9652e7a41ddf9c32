//! Widens the type of a column of Parquet until it holds all the values that go into it.

use std::sync::Arc;

use freshet_plan::source::FieldType;
use freshet_plan::value::date::DAY;
use freshet_plan::{Text, Value};
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::Type;

use super::decimals::{DecimalWidth, Decimals, MOST_DIGITS};
use crate::formats::parquet::values::widened;

/// Objects with more names than this are written as JSON, since their keys are data.
const MOST_FIELDS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Seen {
    #[default]
    Nothing,
    Bool,
    Int,
    /// With whether a double can hold each exactly.
    Long(bool),
    Float,
    Double,
    Decimal(Decimals),
    Day,
    Instant,
    Text,
    Bytes,
    List(Box<Seen>),
    Record(Vec<(Text, Seen)>),
    Map(Box<Seen>),
    /// Values of several types, each as its JSON text.
    Json,
}

impl From<&FieldType> for Seen {
    fn from(ty: &FieldType) -> Seen {
        match ty {
            FieldType::Null | FieldType::Any => Seen::Nothing,
            FieldType::Mixed => Seen::Json,
            FieldType::Scaled(places) => Seen::Decimal(Decimals::with_places(*places)),
            FieldType::Day => Seen::Day,
            FieldType::Bytes => Seen::Bytes,
            FieldType::Bool => Seen::Bool,
            FieldType::Int => Seen::Int,
            FieldType::Long => Seen::Long(true),
            FieldType::Float => Seen::Float,
            FieldType::Double => Seen::Double,
            FieldType::Decimal => Seen::Decimal(Decimals::OPEN),
            FieldType::Date => Seen::Instant,
            FieldType::Text => Seen::Text,
            FieldType::List(_) | FieldType::Tuple(_) => Seen::List(Box::new((&ty.element()).into())),
            FieldType::Map(value) => Seen::Map(Box::new((&**value).into())),
            FieldType::Record(fields) | FieldType::Open(fields) => {
                Seen::Record(fields.iter().map(|(name, ty)| (name.clone(), ty.into())).collect())
            }
        }
    }
}

impl Seen {
    /// Widens the type until it holds the value.
    pub fn add(&mut self, value: &Value) {
        let is_exact = |int: &i64| int.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS;
        *self = match (&mut *self, value) {
            (Seen::Json, _) | (_, Value::Null | Value::Missing) => return,
            (Seen::Text | Seen::Bytes, Value::Text(_)) | (Seen::Bytes, Value::Bytes(_)) => return,
            (Seen::Float, Value::Float(_)) => return,
            // A float is read as the double that has its shortest digits.
            (Seen::Float, Value::Double(double, _))
                if f64::from(*double as f32) == *double || widened(*double as f32) == *value =>
            {
                return;
            }
            (Seen::Int, Value::Int(int)) if i32::try_from(*int).is_ok() => return,
            (Seen::Nothing | Seen::Bool, Value::Bool(_)) => Seen::Bool,
            (Seen::Nothing | Seen::Int | Seen::Long(true), Value::Int(int)) => Seen::Long(is_exact(int)),
            (Seen::Long(false), Value::Int(_)) => return,
            (Seen::Float | Seen::Double, Value::Int(int)) if is_exact(int) => Seen::Double,
            (Seen::Nothing, Value::Float(_)) => Seen::Float,
            (
                Seen::Nothing | Seen::Int | Seen::Long(true) | Seen::Float | Seen::Double,
                Value::Float(_) | Value::Double(..),
            ) => Seen::Double,
            (Seen::Decimal(decimals), _) => decimals.with(value).map_or(Seen::Json, Seen::Decimal),
            (Seen::Nothing | Seen::Int | Seen::Long(_), Value::Decimal(_)) => {
                Decimals::OPEN.with_ints().with(value).map_or(Seen::Json, Seen::Decimal)
            }
            (Seen::Nothing | Seen::Day, Value::Date(moment)) if moment.micros() % DAY == 0 => Seen::Day,
            (Seen::Nothing | Seen::Day | Seen::Instant, Value::Date(_) | Value::Zoned(..)) => Seen::Instant,
            (Seen::Nothing, Value::Text(_)) => Seen::Text,
            (Seen::Nothing | Seen::Text, Value::Bytes(bytes)) => {
                if str::from_utf8(bytes).is_ok() {
                    Seen::Text
                } else {
                    Seen::Bytes
                }
            }
            (Seen::Nothing, Value::Array(_) | Value::Tuple(_) | Value::Object(_)) => {
                let is_object = matches!(value, Value::Object(_));
                *self = if is_object { Seen::Record(Vec::new()) } else { Seen::List(Box::default()) };
                return self.add(value);
            }
            (Seen::List(element), Value::Array(items) | Value::Tuple(items)) => {
                return items.iter().for_each(|item| element.add(item));
            }
            (Seen::Map(values), Value::Object(fields)) => {
                return fields.iter().for_each(|(_, it)| values.add(it));
            }
            (Seen::Record(known), Value::Tuple(items)) if items.len() <= known.len() => {
                return known.iter_mut().zip(items.iter()).for_each(|((_, seen), item)| seen.add(item));
            }
            (Seen::Record(known), Value::Object(fields)) if known.len() <= MOST_FIELDS => {
                return add_fields(known, fields);
            }
            _ => Seen::Json,
        }
    }

    /// Whether it is one column of JSON. Parquet has no group without fields.
    pub fn is_json(&self) -> bool {
        matches!(self, Seen::Json) || matches!(self, Seen::Record(fields) if fields.is_empty())
    }

    pub fn to_parquet(&self, name: &str) -> Result<Arc<Type>> {
        let group = |name, repetition, logical, fields| {
            let builder =
                Type::group_type_builder(name).with_repetition(repetition).with_logical_type(logical);
            builder.with_fields(fields).build().map(Arc::new)
        };
        let leaf =
            |physical, logical| Type::primitive_type_builder(name, physical).with_logical_type(logical);
        let builder = match self {
            Seen::Record(fields) if !self.is_json() => {
                let fields =
                    fields.iter().map(|(name, seen)| seen.to_parquet(name)).collect::<Result<_>>()?;
                return group(name, Repetition::OPTIONAL, None, fields);
            }
            Seen::List(element) => {
                let list = group("list", Repetition::REPEATED, None, vec![element.to_parquet("element")?])?;
                return group(name, Repetition::OPTIONAL, Some(LogicalType::List), vec![list]);
            }
            Seen::Map(value) => {
                let key = Type::primitive_type_builder("key", Physical::BYTE_ARRAY);
                let key =
                    key.with_logical_type(Some(LogicalType::String)).with_repetition(Repetition::REQUIRED);
                let entry = vec![Arc::new(key.build()?), value.to_parquet("value")?];
                let entries = group("key_value", Repetition::REPEATED, None, entry)?;
                return group(name, Repetition::OPTIONAL, Some(LogicalType::Map), vec![entries]);
            }
            Seen::Json | Seen::Record(_) => leaf(Physical::BYTE_ARRAY, Some(LogicalType::Json)),
            Seen::Nothing | Seen::Text => leaf(Physical::BYTE_ARRAY, Some(LogicalType::String)),
            Seen::Bytes => leaf(Physical::BYTE_ARRAY, None),
            Seen::Bool => leaf(Physical::BOOLEAN, None),
            Seen::Int => leaf(Physical::INT32, None),
            Seen::Long(_) => leaf(Physical::INT64, None),
            Seen::Float => leaf(Physical::FLOAT, None),
            Seen::Double => leaf(Physical::DOUBLE, None),
            Seen::Day => leaf(Physical::INT32, Some(LogicalType::Date)),
            Seen::Instant => leaf(Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS))),
            Seen::Decimal(decimals) => {
                let DecimalWidth { precision, scale, bytes } = decimals.storage().ok_or_else(|| {
                    ParquetError::General(format!(
                        "the decimals of `{name}` need more than the {MOST_DIGITS} digits that other programs read; \
                         round them, or add `types {{{name}: string}}` or `types {{{name}: double}}`"
                    ))
                })?;
                let (precision, scale) = (precision as i32, scale as i32);
                let decimal =
                    leaf(Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(scale, precision)));
                decimal.with_precision(precision).with_scale(scale).with_length(bytes as i32)
            }
        };
        builder.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
    }
}

/// Fields keep the order in which they first appear.
pub fn add_fields(known: &mut Vec<(Text, Seen)>, fields: &[(Text, Value)]) {
    for (usual, (name, value)) in fields.iter().enumerate() {
        let is_as_usual = known.get(usual).is_some_and(|(known, _)| known == name);
        let place = if is_as_usual { Some(usual) } else { known.iter().position(|(known, _)| known == name) };
        let place = place.unwrap_or_else(|| {
            known.push((name.clone(), Seen::Nothing));
            known.len() - 1
        });
        known[place].1.add(value);
    }
}

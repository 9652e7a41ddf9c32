//! Decides the one type of a column from its marks, and turns a text into a value of that type.

use freshet_plan::Value;
use freshet_plan::format::Declared;
use freshet_plan::json::scalar_of_text;
use freshet_plan::source::FieldType;
use freshet_plan::value::{date, number};
use serde::{Deserialize, Serialize};

use super::dates::{Spelling, Written};
use super::marks::Marks;
use super::numbers;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ColumnKind {
    /// It has no value.
    Null,
    Text,
    Bool,
    /// With this decimal point.
    Number(Precision, u8),
    /// If the order of day and month is known, whether the month comes first.
    Date(Option<bool>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Precision {
    Whole,
    Double,
    Decimal,
}

/// Why a column has no type that is beyond doubt.
#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    /// Its values with these marks are different numbers under the two decimal points.
    Point(Marks),
    /// Its values with a comma are numbers or lists.
    List,
    /// Some of its formulas have failed.
    Error,
}

/// What has a say in a column's decimal point besides its own values.
#[derive(Clone, Copy)]
pub struct PointHints {
    /// The point that the script names.
    pub given: Option<u8>,
    /// The [`Marks::NEEDS`] of all the columns that hold nothing but numbers.
    pub neighbours: Marks,
    /// Whether commas part the fields, as they seldom do where the decimal point is one.
    pub is_comma_separated: bool,
    /// Whether there is no other column, so that the separator says little.
    pub is_alone: bool,
}

impl PointHints {
    /// What a column with these marks tells its neighbours of the decimal point.
    pub fn lesson(marks: Marks) -> Marks {
        let is_numeric = marks.without(Marks::NUMBERS | Marks::NULLS) == Marks::NONE;
        marks
            .only(Marks::NEEDS)
            .when(is_numeric && marks.has(Marks::FRACTION) && !marks.has_all(Marks::NEEDS))
    }

    /// None if no one point makes numbers of all values.
    fn point(self, marks: Marks) -> Result<Option<u8>, Doubt> {
        let (needs_period, needs_comma) = (marks.has(Marks::NEEDS_PERIOD), marks.has(Marks::NEEDS_COMMA));
        Ok(match self.given {
            Some(point) => Some(point).filter(|_| !(if point == b'.' { needs_comma } else { needs_period })),
            None if needs_period && needs_comma => None,
            None if needs_comma && self.is_comma_separated && !marks.has(Marks::GROUPED_FRACTION) => {
                // Between commas, `1.234.567` is rather a version or a code.
                return if marks.has(Marks::FRACTION) { Err(Doubt::List) } else { Ok(None) };
            }
            None if needs_comma => Some(b','),
            None if needs_period || !marks.has(Marks::OPEN) => Some(b'.'),
            None => {
                let looks_grouped = marks.has_all(Marks::WHOLE | Marks::OPEN_PERIOD)
                    && (marks.has(Marks::ROUND) || self.is_alone);
                match self.neighbours {
                    Marks::NEEDS_COMMA if !self.is_comma_separated => Some(b','),
                    Marks::NEEDS_PERIOD => Some(b'.'),
                    Marks::NONE if self.is_comma_separated && !looks_grouped => Some(b'.'),
                    _ => return Err(Doubt::Point(Marks::OPEN)),
                }
            }
        })
    }
}

impl ColumnKind {
    pub fn decide(
        marks: Marks,
        declared: Option<&Declared>,
        setting: PointHints,
    ) -> Result<ColumnKind, Doubt> {
        let order = (marks.only(Marks::ORDERS).count() == 1).then(|| marks.has(Marks::MONTH_FIRST));
        let number = |precision| {
            // A value that does not fit the point is then refused by itself.
            let point = setting.given.map_or_else(|| setting.point(marks), |point| Ok(Some(point)))?;
            point.map(|point| ColumnKind::Number(precision, point)).ok_or(Doubt::Point(Marks::NEEDS_COMMA))
        };
        match declared {
            Some(Declared::Text) => Ok(ColumnKind::Text),
            Some(Declared::Bool) => Ok(ColumnKind::Bool),
            Some(Declared::Date(_)) => Ok(ColumnKind::Date(order)),
            Some(Declared::Int) => number(Precision::Whole),
            Some(Declared::Double) => number(Precision::Double),
            Some(Declared::Decimal) => number(Precision::Decimal),
            None => ColumnKind::infer(marks, order, setting),
        }
    }

    fn infer(marks: Marks, order: Option<bool>, setting: PointHints) -> Result<ColumnKind, Doubt> {
        let values = marks.without(Marks::NULLS);
        let is_only = |allowed: Marks| values.without(allowed) == Marks::NONE;
        if values == Marks::NONE {
            return Ok(if marks.has(Marks::NA) { ColumnKind::Text } else { ColumnKind::Null });
        }
        if values.has(Marks::ERROR) && is_only(Marks::ERROR | Marks::NUMBERS | Marks::DATES | Marks::DETAILS)
        {
            return Err(Doubt::Error);
        }
        if is_only(Marks::DATES | Marks::DETAILS) && values.only(Marks::DATES).count() == 1 {
            return Ok(if values.has(Marks::SWAPPABLE) && order.is_none() {
                ColumnKind::Text
            } else {
                ColumnKind::Date(order)
            });
        }
        if !is_only(Marks::NUMBERS) {
            return Ok(if is_only(Marks::BOOL) { ColumnKind::Bool } else { ColumnKind::Text });
        }
        let Some(point) = setting.point(marks)? else { return Ok(ColumnKind::Text) };
        let open_fraction = if point == b'.' { Marks::OPEN_PERIOD } else { Marks::OPEN_COMMA };
        Ok(match marks.has(Marks::FRACTION | open_fraction) {
            false if marks.has(Marks::BARE_EXPONENT) => ColumnKind::Text,
            false if marks.has(Marks::SPACED) && setting.given.is_none() => ColumnKind::Text,
            false => ColumnKind::Number(Precision::Whole, point),
            true if marks.has(Marks::LONG | Marks::BIG) => ColumnKind::Number(Precision::Decimal, point),
            true => ColumnKind::Number(Precision::Double, point),
        })
    }

    /// The marks that further values may have without changing this kind, which came from `seen`. None if that is
    /// not safe to say before all values are known.
    pub fn tolerance(self, seen: Marks, is_declared: bool) -> Option<Marks> {
        let more = match self {
            ColumnKind::Text if is_declared || seen.has(Marks::TEXT) => return Some(Marks::NONE),
            ColumnKind::Text | ColumnKind::Null => return None,
            ColumnKind::Date(None) if seen.has(Marks::SWAPPABLE) => return None,
            ColumnKind::Number(..) if seen.has(Marks::OPEN) && !seen.has(Marks::NEEDS) => return None,
            ColumnKind::Number(Precision::Double | Precision::Decimal, b'.')
                if seen.has_all(Marks::NEEDS_PERIOD | Marks::FRACTION) =>
            {
                Marks::WHOLE | Marks::OPEN | Marks::ROUND | Marks::BARE_EXPONENT | Marks::GROUPED_FRACTION
            }
            ColumnKind::Number(..) => Marks::WHOLE,
            ColumnKind::Bool | ColumnKind::Date(_) => Marks::NONE,
        };
        Some(seen | more | Marks::NULLS)
    }

    /// What `types` calls it.
    pub fn name(self) -> &'static str {
        match self {
            ColumnKind::Null => "null",
            ColumnKind::Text => "string",
            ColumnKind::Bool => "bool",
            ColumnKind::Number(Precision::Whole, _) => "int",
            ColumnKind::Number(Precision::Double, _) => "double",
            ColumnKind::Number(Precision::Decimal, _) => "decimal",
            ColumnKind::Date(_) => "date",
        }
    }

    /// The type of a column that has this kind and these marks.
    pub fn field_type(self, marks: Marks, declared: Option<&Declared>) -> FieldType {
        match self {
            ColumnKind::Null => FieldType::Null,
            ColumnKind::Text => FieldType::Text,
            ColumnKind::Bool => FieldType::Bool,
            ColumnKind::Number(Precision::Whole, _) => FieldType::Long,
            ColumnKind::Number(Precision::Double, _) => FieldType::Double,
            ColumnKind::Number(Precision::Decimal, _) => FieldType::Decimal,
            ColumnKind::Date(_) => match declared {
                None if !marks.has(Marks::TIMED) => FieldType::Day,
                Some(Declared::Date(Some(pattern))) if date::is_of_days(pattern) => FieldType::Day,
                _ => FieldType::Date,
            },
        }
    }

    /// The value of a text that has these marks, unless it is not of this kind. A number stays as it is written.
    pub fn value(self, text: &str, marks: Marks) -> Option<Value> {
        match self {
            _ if marks == Marks::NONE => Some(Value::Null),
            ColumnKind::Text => Some(text.into()),
            _ if marks.has(Marks::NULLS) => Some(Value::Null),
            ColumnKind::Null => None,
            ColumnKind::Bool => (marks == Marks::BOOL).then(|| scalar_of_text(text)),
            ColumnKind::Number(_, point) => {
                let as_it_stands = (point == b'.').then(|| scalar_of_text(text)).filter(Value::is_number);
                as_it_stands
                    .or_else(|| Some(scalar_of_text(&numbers::plain(text, point)?)))
                    .filter(Value::is_number)
            }
            ColumnKind::Date(_) if marks.has(Marks::ISO) => date::parse_iso(text),
            ColumnKind::Date(order) => {
                let written =
                    Written::of(text).filter(|it| order.is_some() || it.spelling != Spelling::Swappable)?;
                written.value(order == Some(true))
            }
        }
    }

    /// The same for a column whose type the script declares, in which each number is of exactly that type.
    pub fn declared_value(self, text: &str, marks: Marks) -> Option<Value> {
        let ColumnKind::Number(precision, point) = self else { return self.value(text, marks) };
        let exact = || numbers::plain(text, point).and_then(|digits| numbers::decimal(&digits));
        match (precision, self.value(text, marks)) {
            (_, Some(Value::Null)) => Some(Value::Null),
            (Precision::Whole, Some(int @ Value::Int(_)))
            | (Precision::Double, Some(int @ Value::Double(..))) => Some(int),
            (Precision::Whole, _) => {
                let whole = exact().filter(|decimal| decimal.is_integer());
                whole.and_then(|decimal| bigdecimal::ToPrimitive::to_i64(&decimal)).map(Value::Int)
            }
            (Precision::Double, Some(Value::Int(int))) => Some(Value::from(int as f64)),
            (Precision::Double, _) => exact()
                .map(|decimal| number::nearest_double(&decimal))
                .filter(|it| it.is_finite())
                .map(Value::from),
            (Precision::Decimal, _) => {
                exact().map(|it| it.with_scale(it.fractional_digit_count().max(0)).into())
            }
        }
    }
}

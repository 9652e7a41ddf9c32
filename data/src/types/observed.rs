//! Finds the type that a collection of values shows, whatever their order and however they are split up.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::FieldType;
use crate::value::{Text, Value, date};

/// An object with more names than this is a map, since its names are data. A whole record may be wider.
const MOST_NAMES: usize = 1000;
const MOST_NAMES_OF_A_RECORD: usize = 20_000;

/// How many of the names that were seen directly before a field are kept.
const MOST_PREDECESSORS: usize = 16;

const BOOL: u16 = 1;
const INT: u16 = 1 << 1;
/// An int that no double holds exactly.
const LARGE_INT: u16 = 1 << 2;
const FLOAT: u16 = 1 << 3;
const DOUBLE: u16 = 1 << 4;
const DECIMAL: u16 = 1 << 5;
const DAY: u16 = 1 << 6;
const DATE: u16 = 1 << 7;
const TEXT: u16 = 1 << 8;
const BYTES: u16 = 1 << 9;

/// A summary of values. Adding and merging are commutative, associative and idempotent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    /// A bit for each kind of plain value.
    kinds: u16,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    elements: Option<Box<Observed>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    positions: Option<Vec<Observed>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    objects: Option<Box<Objects>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Objects {
    Named(Names),
    /// There were too many names, so this sums up the values of all fields.
    Map(Observed),
}

/// The fields of objects. Only `places` gives them an order that does not depend on the order of the objects.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "BTreeMap<String, Field>", into = "BTreeMap<String, Field>")]
struct Names {
    fields: Vec<Field>,
    places: BTreeMap<Text, usize>,
    /// The names of the last object, with their places. The next object nearly always has the same.
    last: Vec<(Text, usize)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Field {
    values: Observed,
    /// The most fields that stood before it in an object.
    position: usize,
    predecessors: BTreeSet<String>,
}

impl Observed {
    /// Takes in one more value.
    pub fn add(&mut self, value: &Value) {
        self.add_within(value, MOST_NAMES_OF_A_RECORD);
    }

    /// Takes in all that the other has seen.
    pub fn merge(&mut self, other: &Observed) {
        self.merge_within(other, MOST_NAMES_OF_A_RECORD);
    }

    fn add_within(&mut self, value: &Value, most_names: usize) {
        self.kinds |= match value {
            Value::Missing | Value::Null => 0,
            Value::Bool(_) => BOOL,
            Value::Int(int) if int.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => INT,
            Value::Int(_) => LARGE_INT,
            Value::Float(_) => FLOAT,
            Value::Double(..) => DOUBLE,
            Value::Decimal(_) => DECIMAL,
            Value::Date(time) if time.micros() % date::DAY == 0 => DAY,
            Value::Date(_) | Value::Zoned(..) => DATE,
            Value::Bytes(bytes) if str::from_utf8(bytes).is_err() => BYTES,
            Value::Text(_) | Value::Bytes(_) => TEXT,
            Value::Array(items) => {
                let elements = self.elements.get_or_insert_default();
                return items.iter().for_each(|item| elements.add_within(item, MOST_NAMES));
            }
            Value::Tuple(items) => {
                let positions = self.positions_for(items.len()).zip(items.iter());
                return positions.for_each(|(seen, item)| seen.add_within(item, MOST_NAMES));
            }
            Value::Object(fields) => {
                match self.objects() {
                    Objects::Named(names) => names.add(fields),
                    Objects::Map(values) => fields.iter().for_each(|it| values.add_within(&it.1, MOST_NAMES)),
                }
                return self.objects().limit_names(most_names);
            }
        };
    }

    fn merge_within(&mut self, other: &Observed, most_names: usize) {
        self.kinds |= other.kinds;
        if let Some(elements) = &other.elements {
            self.elements.get_or_insert_default().merge_within(elements, MOST_NAMES);
        }
        if let Some(positions) = &other.positions {
            let pairs = self.positions_for(positions.len()).zip(positions);
            pairs.for_each(|(own, more)| own.merge_within(more, MOST_NAMES));
        }
        let Some(more) = other.objects.as_deref() else { return };
        let own = self.objects();
        match (&mut *own, more) {
            (Objects::Named(names), Objects::Named(more)) => names.merge(more),
            _ => {
                let mut values = own.values();
                values.merge_within(&more.values(), MOST_NAMES);
                *own = Objects::Map(values);
            }
        }
        own.limit_names(most_names);
    }

    fn positions_for(&mut self, length: usize) -> impl Iterator<Item = &mut Observed> {
        let positions = self.positions.get_or_insert_default();
        positions.resize_with(length.max(positions.len()), Observed::default);
        positions.iter_mut()
    }

    fn objects(&mut self) -> &mut Objects {
        self.objects.get_or_insert_with(|| Box::new(Objects::Named(Names::default())))
    }

    /// The narrowest type that holds all the values.
    pub fn field_type(&self) -> FieldType {
        let are_all = |kinds: u16| self.kinds & !kinds == 0;
        let plain = match self.kinds {
            0 => FieldType::Null,
            BOOL => FieldType::Bool,
            FLOAT => FieldType::Float,
            DAY => FieldType::Day,
            TEXT => FieldType::Text,
            _ if are_all(INT | LARGE_INT) => FieldType::Long,
            _ if are_all(INT | FLOAT | DOUBLE) => FieldType::Double,
            _ if self.kinds & DECIMAL != 0 && are_all(INT | LARGE_INT | FLOAT | DOUBLE | DECIMAL) => {
                FieldType::Decimal
            }
            _ if are_all(DAY | DATE) => FieldType::Date,
            _ if are_all(TEXT | BYTES) => FieldType::Bytes,
            _ => FieldType::Mixed,
        };
        let list = self.elements.as_ref().map(|elements| FieldType::list(elements.field_type()));
        let tuple = self
            .positions
            .as_ref()
            .map(|all| FieldType::Tuple(all.iter().map(Observed::field_type).collect()));
        let object = self.objects.as_deref().map(|objects| match objects {
            Objects::Named(names) => names.field_type(),
            Objects::Map(values) => FieldType::Map(Box::new(values.field_type())),
        });
        [list, tuple, object].iter().flatten().fold(plain, |all, ty| all.or(ty))
    }
}

impl Objects {
    /// The summary of the values of all fields.
    fn values(&self) -> Observed {
        match self {
            Objects::Map(values) => values.clone(),
            Objects::Named(names) => names.fields.iter().fold(Observed::default(), |mut all, field| {
                all.merge_within(&field.values, MOST_NAMES);
                all
            }),
        }
    }

    fn limit_names(&mut self, most: usize) {
        if matches!(self, Objects::Named(names) if names.fields.len() > most) {
            *self = Objects::Map(self.values());
        }
    }
}

impl Names {
    fn place_of(&mut self, name: &Text) -> usize {
        self.places.get(name).copied().unwrap_or_else(|| {
            self.places.insert(name.clone(), self.fields.len());
            self.fields.push(Field::default());
            self.fields.len() - 1
        })
    }

    fn add(&mut self, object: &[(Text, Value)]) {
        let pairs = self.last.iter().zip(object);
        let usual = pairs.take_while(|((last, _), (name, _))| last == name).count();
        if usual < object.len() {
            self.last.truncate(usual);
        }
        for (position, (name, _)) in object.iter().enumerate().skip(usual) {
            let place = self.place_of(name);
            self.fields[place].note_place(position, self.last.last().map(|(name, _)| name.as_str()));
            self.last.push((name.clone(), place));
        }
        for ((_, place), (_, value)) in self.last.iter().zip(object) {
            self.fields[*place].values.add_within(value, MOST_NAMES);
        }
    }

    fn merge(&mut self, other: &Names) {
        for (name, more) in other.by_name() {
            let place = self.place_of(name);
            let own = &mut self.fields[place];
            own.values.merge_within(&more.values, MOST_NAMES);
            own.note_place(more.position, more.predecessors.iter().map(String::as_str));
        }
    }

    fn by_name(&self) -> impl Iterator<Item = (&Text, &Field)> {
        self.places.iter().map(|(name, place)| (name, &self.fields[*place]))
    }

    /// Each field comes after those that it followed in any object. Where the objects leave a choice, or contradict
    /// each other, the fields go by their position and then by their name.
    fn field_type(&self) -> FieldType {
        let mut ranked = Vec::from_iter(self.by_name());
        ranked.sort_by_key(|(_, field)| field.position);
        let ranks: BTreeMap<_, usize> =
            ranked.iter().zip(0..).map(|((name, _), rank)| (name.as_str(), rank)).collect();
        let (mut followers, mut awaited) = (vec![Vec::new(); ranked.len()], vec![0_usize; ranked.len()]);
        for (rank, (_, field)) in ranked.iter().enumerate() {
            for before in field.predecessors.iter().filter_map(|name| ranks.get(name.as_str())) {
                followers[*before].push(rank);
                awaited[rank] += 1;
            }
        }
        let mut waiting = BTreeSet::from_iter((0..ranked.len()).map(|rank| (awaited[rank] > 0, rank)));
        let mut fields = Vec::new();
        while let Some((_, rank)) = waiting.pop_first() {
            fields.push((ranked[rank].0.clone(), ranked[rank].1.values.field_type()));
            for &follower in &followers[rank] {
                awaited[follower] -= 1;
                if awaited[follower] == 0 && waiting.remove(&(true, follower)) {
                    waiting.insert((false, follower));
                }
            }
        }
        FieldType::Record(fields)
    }
}

impl Field {
    /// Keeping the least names gives the same result in any order of arrival.
    fn note_place<'a>(&mut self, position: usize, predecessors: impl IntoIterator<Item = &'a str>) {
        self.position = self.position.max(position);
        for name in predecessors {
            if !self.predecessors.contains(name) {
                self.predecessors.insert(name.to_owned());
            }
            if self.predecessors.len() > MOST_PREDECESSORS {
                self.predecessors.pop_last();
            }
        }
    }
}

impl PartialEq for Names {
    fn eq(&self, other: &Names) -> bool {
        self.by_name().eq(other.by_name())
    }
}

impl From<BTreeMap<String, Field>> for Names {
    fn from(saved: BTreeMap<String, Field>) -> Names {
        let places = saved.keys().map(|name| name.as_str().into()).zip(0..).collect();
        Names { fields: saved.into_values().collect(), places, last: Vec::new() }
    }
}

impl From<Names> for BTreeMap<String, Field> {
    fn from(names: Names) -> Self {
        names.by_name().map(|(name, field)| (name.to_string(), field.clone())).collect()
    }
}

impl FieldType {
    /// The type of a value that a script spells out.
    pub fn of(value: &Value) -> FieldType {
        match value {
            Value::Array(items) | Value::Tuple(items) => {
                FieldType::Tuple(items.iter().map(FieldType::of).collect())
            }
            Value::Object(fields) => FieldType::Record(
                fields.iter().map(|(name, value)| (name.clone(), FieldType::of(value))).collect(),
            ),
            Value::Decimal(decimal) => {
                FieldType::Scaled(decimal.fractional_digit_count().try_into().unwrap_or_default())
            }
            plain => {
                let mut observed = Observed::default();
                observed.add(plain);
                observed.field_type()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Observed {
        let mut observed = Observed::default();
        values.into_iter().for_each(|value| observed.add(value));
        observed
    }

    fn type_of(array: &str) -> FieldType {
        of(crate::json::parse(array).unwrap().as_array().unwrap()).field_type()
    }

    #[test]
    fn fields_keep_every_order_that_was_seen() {
        let ty = type_of(r#"[{"m":1,"b":null},{"z":"x","y":true,"m":2.5}]"#);
        let fields = [
            ("z", FieldType::Text),
            ("y", FieldType::Bool),
            ("m", FieldType::Double),
            ("b", FieldType::Null),
        ];
        assert_eq!(ty, FieldType::record(fields));
        assert_eq!(type_of("[9007199254740993, 0.5]"), FieldType::Mixed);
    }

    #[test]
    fn names_that_are_data_make_a_map() {
        let nested = |key: usize| Value::array([Value::object([(key.to_string().into(), Value::Int(1))])]);
        let values = Vec::from_iter((0..=MOST_NAMES).map(nested));
        let mut halves = of(&values[..600]);
        halves.merge(&of(&values[600..]));
        assert_eq!(halves, of(&values));
        assert_eq!(halves.field_type(), FieldType::list(FieldType::Map(Box::new(FieldType::Long))));
    }

    fn value() -> impl Strategy<Value = Value> {
        let plain = prop::sample::select(vec![
            Value::Null,
            1.into(),
            0.5.into(),
            "a".into(),
            Value::Date(Default::default()),
        ]);
        plain.prop_recursive(3, 30, 6, |inner| {
            let field = ("[a-z]".prop_map(Text::from), inner.clone());
            prop_oneof![
                1 => prop::collection::vec(inner, 0..3).prop_map(Value::array),
                4 => prop::collection::vec(field, 0..6).prop_map(Value::object),
            ]
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn order_splitting_and_saving_change_nothing(values in prop::collection::vec(value(), 1..30), cut: prop::sample::Index) {
            let (whole, (first, second)) = (of(&values), values.split_at(cut.index(values.len())));
            let mut merged: Observed = serde_json::from_str(&serde_json::to_string(&of(second.iter().rev())).unwrap()).unwrap();
            merged.merge(&of(first));
            merged.merge(&of(first));
            prop_assert_eq!(merged.field_type(), whole.field_type());
            prop_assert_eq!(merged, whole);
        }
    }
}

//! This crate's property tests share these settings and generators of values.

use jiff::tz::{self, TimeZone};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::value::{BigDecimal, Moment, Row, Text, Value, date};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Numbers of every kind, crowded around the places where kinds meet.
pub fn numbers() -> impl Strategy<Value = Value> {
    let edges = [0, 1, 99, 100, 127, 128, 1 << 53, i64::MAX, i64::MIN];
    let ints = (prop::sample::select(edges.to_vec()), -2_i64..3, any::<bool>())
        .prop_map(|(edge, step, negate)| if negate { edge.wrapping_neg() } else { edge }.wrapping_add(step));
    let fractions =
        prop::sample::select(vec!["", ".0", ".00", ".1", ".5", ".10000000000000000001", "e30", "e-400"]);
    let digits = (ints.clone(), fractions).prop_map(|(int, fraction)| format!("{int}{fraction}"));
    prop_oneof![
        ints.prop_map(Value::Int),
        any::<i64>().prop_map(Value::Int),
        digits.clone().prop_map(|text| Value::double(text.parse().unwrap())),
        digits.clone().prop_map(|text| Value::Float(text.parse().unwrap())),
        digits.clone().prop_map(|text| crate::json::parse(&text).unwrap()),
        digits.prop_map(|text| text.parse::<BigDecimal>().unwrap().into()),
        prop::num::f64::ANY.prop_map(Value::double),
    ]
}

/// Often one instant, in several zones.
fn dates() -> impl Strategy<Value = Value> {
    let named = ["UTC", "Europe/London", "Asia/Kolkata"].map(|name| TimeZone::get(name).unwrap());
    let zones = [named, [-8, 0, 5].map(|hours| tz::offset(hours).to_time_zone())].concat();
    (prop_oneof![Just(0), any::<i64>()], prop::sample::select(zones))
        .prop_map(|(micros, zone)| date::in_zone(Moment::from_micros(micros), zone))
}

pub fn values() -> impl Strategy<Value = Value> {
    let leaves = prop_oneof![
        1 => Just(Value::Missing),
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::Bool),
        12 => numbers(),
        3 => dates(),
        2 => "[\\x00\\x01\\x02aé]{0,20}".prop_map(Value::from),
        1 => prop::collection::vec(any::<u8>(), 0..4).prop_map(|bytes| Value::Bytes(Row::new(&bytes))),
    ];
    leaves.prop_recursive(3, 12, 3, |inner| {
        let items = prop::collection::vec(inner.clone(), 0..3);
        let fields = prop::collection::vec(("[ab]{0,2}".prop_map(Text::from), inner), 0..4);
        prop_oneof![
            items.clone().prop_map(Value::array),
            items.prop_map(Value::tuple),
            fields.prop_map(Value::object)
        ]
    })
}

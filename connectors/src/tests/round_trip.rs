//! What is written reads back the same, in every format.

use freshet_plan::value::BigDecimal;
use freshet_plan::value::date::{DAY, Moment};

use super::*;

fn text() -> impl Strategy<Value = String> {
    "[a1é\",;|#. \t\r\n-]{0,6}|NA|N/A|NULL|\\\\N|TRUE|007| 12|1,5|1\\.234|1\\.234,5|sep=;|Total"
}

fn plain() -> impl Strategy<Value = Value> {
    prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::Bool),
        prop_oneof![-9..9_i64, any::<i64>()].prop_map(Value::Int),
        prop_oneof![(1000..9999).prop_map(|it| f64::from(it) / 1000.0), -1e20..1e20].prop_map(Value::double),
        text().prop_map(Value::from),
    ]
}

/// Values that are all of one type that CSV has, or null.
fn column(kind: u8) -> BoxedStrategy<Value> {
    let values = match kind {
        0 => any::<bool>().prop_map(Value::Bool).boxed(),
        1 => prop_oneof![-9..9_i64, any::<i64>()].prop_map(Value::Int).boxed(),
        2 => (-1e20..1e20_f64).prop_map(Value::from).boxed(),
        _ => text().prop_map(Value::from).boxed(),
    };
    prop_oneof![1 => Just(Value::Null), 3 => values].boxed()
}

/// Objects have the same names throughout, since Parquet gives null for a field that is missing.
fn nested() -> impl Strategy<Value = Value> {
    plain().prop_recursive(3, 12, 3, |inner| {
        let object = |(x, y)| Value::object([("x".into(), x), ("y".into(), y)]);
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::array),
            (inner.clone(), inner).prop_map(object),
        ]
    })
}

/// A way to make values that are all of one type, or null.
fn typed(kind: u8) -> BoxedStrategy<Value> {
    let decimal = |(digits, scale): (i128, i64)| Value::from(BigDecimal::new(digits.into(), scale));
    let values = match kind {
        0 => (any::<i128>(), -3..9_i64).prop_map(decimal).boxed(),
        1 => (-999..999_i128, 0..3_i64).prop_map(decimal).boxed(),
        2 => prop_oneof![(-9..9_i64).prop_map(|day| day * DAY), -9_000_000_000_000..9_i64]
            .prop_map(|micros| Value::Date(Moment::from_micros(micros)))
            .boxed(),
        3 => text().prop_map(Value::from).boxed(),
        4..8 => prop::collection::vec(typed(kind - 4), 0..3).prop_map(Value::array).boxed(),
        8..16 => typed(kind - 8).prop_map(|inner| Value::object([("x".into(), inner)])).boxed(),
        _ => prop::collection::vec(typed(kind - 16), 0..3).prop_map(Value::array).boxed(),
    };
    prop_oneof![1 => Just(Value::Null), 3 => values].boxed()
}

/// `a` is never null, since a row of separators only is skipped.
fn records(
    b: impl Strategy<Value = Value>,
    c: impl Strategy<Value = Value>,
) -> impl Strategy<Value = Vec<Value>> {
    let record = |(a, b, c)| Value::object([("a".into(), Value::Int(a)), ("b".into(), b), ("c".into(), c)]);
    prop::collection::vec((0..9_i64, b, c).prop_map(record), 0..8)
}

fn read_back(name: &str, written: FormatSpec, read: FormatSpec, records: &[Value]) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    write(&path, written, records).unwrap();
    rows(&*Connectors::default().source(path.to_str().unwrap(), read).unwrap(), Cut::ByContent)
        .unwrap()
        .concat()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn csv_under_any_separator(records in (0..4_u8).prop_flat_map(|kind| records(column(kind), text().prop_map(Value::from))), delimiter in prop::sample::select(b",;\t|".to_vec())) {
        // A comma needs quotes anyway, so that they cannot keep `1,5` from being a number.
        let is_number = |text: &str| text.contains(',') && crate::columns::marks::may_be_amended(text);
        let has_one = |record: &Value| ["b", "c"].iter().any(|name| record.field(&(*name).into()).as_str().is_some_and(is_number));
        let records = Vec::from_iter(records.into_iter().filter(|record| delimiter != b',' || !has_one(record)));
        let written = parted_by("csv", delimiter);
        let read = read_back("x.csv", written, csv(None), &records);
        prop_assert_eq!(format!("{read:?}"), format!("{records:?}"));
    }

    #[test]
    fn csv_under_any_names(
        names in prop::collection::btree_set("[a1#/,;|\t\" ]{0,4}|sep=;", 1..3),
        cells in prop::collection::vec("[bc;|\t]{1,3}|17|1;2".prop_map(Value::from), 6),
        delimiter in prop::sample::select(b",\t".to_vec()),
    ) {
        let record = |cells: &[Value]| Value::object(names.iter().map(|name| name.as_str().into()).zip(cells.iter().cloned()));
        let records = Vec::from_iter(cells.chunks(2).map(record));
        let format = FormatSpec::named(if delimiter == b',' { "csv" } else { "tsv" });
        let read = read_back("x", format.clone(), format, &records);
        prop_assert_eq!(read, records);
    }

    #[test]
    fn json_under_any_compression(records in records(nested(), plain()), name in "x(\\.gz|\\.zst|\\.bz2|\\.ZST)?") {
        prop_assert_eq!(&read_back(&name, FormatSpec::named("json"), FormatSpec::named("json"), &records), &records);
        prop_assert_eq!(&read_back(&name, FormatSpec::named("jsonl"), FormatSpec::named("jsonl"), &records), &records);
    }

    #[test]
    fn lines(lines in prop::collection::vec("[a1é\",; \t]{0,6}".prop_map(Value::from), 0..8)) {
        prop_assert_eq!(read_back("x.txt", FormatSpec::named("lines"), FormatSpec::named("lines"), &lines), lines);
    }

    #[test]
    fn parquet_of_any_types(records in (0..32_u8).prop_flat_map(|kind| records(typed(kind), nested()))) {
        prop_assert_eq!(read_back("x.parquet", FormatSpec::named("parquet"), FormatSpec::named("parquet"), &records), records);
    }
}

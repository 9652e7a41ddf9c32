//! Parquet as its specification allows it, and the schemas that are written for each type.

use std::fs::File;
use std::sync::Arc;

use freshet_plan::format::Declared;
use freshet_plan::json;
use parquet::basic::Compression;
use parquet::data_type::{ByteArrayType, DataType, DoubleType, Int32Type, Int64Type, Int96, Int96Type};
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::*;

/// The record of a file with these fields and Brotli pages, in which each column holds the values once, as one row.
fn read<T: DataType>(fields: &str, values: &[T::T], format: FormatSpec) -> Result<Value, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let properties = WriterProperties::builder().set_compression(Compression::BROTLI(Default::default()));
    let mut writer = SerializedFileWriter::new(file.as_file(), schema, Arc::new(properties.build())).unwrap();
    let mut group = writer.next_row_group().unwrap();
    while let Some(mut column) = group.next_column().unwrap() {
        let described = column.typed::<T>().get_descriptor().clone();
        let definition = vec![described.max_def_level(); values.len()];
        let repetition =
            Vec::from_iter((0..values.len()).map(|at| described.max_rep_level() * i16::from(at > 0)));
        column.typed::<T>().write_batch(values, Some(&definition), Some(&repetition)).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.close().unwrap();
    let source = Connectors::default().source(file.path().to_str().unwrap(), format).unwrap();
    rows(&*source, Cut::ByRange).map(|rows| rows[0][0].clone())
}

fn text<T: DataType>(fields: &str, values: &[T::T]) -> String {
    read::<T>(fields, values, FormatSpec::named("parquet"))
        .map_or_else(|message| message, |record| record.to_string())
}

#[test]
fn old_lists_maps_without_values_and_repeated_names_lose_nothing() {
    let cases = [
        ("repeated int32 v;", r#"{"v":[1,2]}"#),
        ("optional group v (LIST) { repeated int32 element; }", r#"{"v":[1,2]}"#),
        (
            "optional group v (LIST) { repeated group array { required int32 x; } }",
            r#"{"v":[{"x":1},{"x":2}]}"#,
        ),
        (
            "optional group v (LIST) { repeated group array (LIST) { repeated int32 array; } }",
            r#"{"v":[[1,2]]}"#,
        ),
        ("optional group v (MAP) { repeated group key_value { required int32 key; } }", r#"{"v":[1,2]}"#),
        ("repeated int32 a; repeated int32 a;", r#"{"a":[1,2],"a_2":[1,2]}"#),
    ];
    for (fields, expected) in cases {
        assert_eq!(text::<Int32Type>(fields, &[1, 2]), expected, "{fields}");
    }
    assert_eq!(text::<Int64Type>("required int64 v (UINT_64);", &[-1]), r#"{"v":18446744073709551615}"#);
}

#[test]
fn nanoseconds_are_cut_only_if_the_script_says_so() {
    const FIELD: &str = "required int64 v (TIMESTAMP(NANOS,true));";
    assert_eq!(text::<Int64Type>(FIELD, &[-1000]), r#"{"v":"1969-12-31T23:59:59.999999Z"}"#);
    assert!(text::<Int64Type>(FIELD, &[1001]).contains("`v` holds 1970-01-01T00:00:00.000001001Z"));
    for (declared, digits) in [(Declared::Date(None), "000001"), (Declared::Text, "000001001")] {
        let mut format = FormatSpec::named("parquet");
        format.types.push(("v".into(), declared));
        let record = read::<Int64Type>(FIELD, &[1001], format);
        assert_eq!(record.unwrap().to_string(), format!(r#"{{"v":"1970-01-01T00:00:00.{digits}Z"}}"#));
    }
    let last_day = |nanos| text::<Int96Type>("required int96 v;", &[Int96::from(vec![nanos, 0, 5_373_484])]);
    assert_eq!(last_day(1000), r#"{"v":"9999-12-31T00:00:00.000001Z"}"#);
    assert!(last_day(1).contains("only microseconds"));
}

#[test]
fn what_no_value_can_stand_for_fails_the_run() {
    assert!(text::<Int32Type>("required int32 v (DATE);", &[i32::MAX]).contains("outside the years"));
    assert!(text::<ByteArrayType>("required binary v (STRING);", &[vec![0xff].into()]).contains("not UTF-8"));

    let infinite =
        read::<DoubleType>("required double v;", &[f64::INFINITY], FormatSpec::named("parquet")).unwrap();
    let bytes =
        read::<ByteArrayType>("required binary v;", &[vec![0xff].into()], FormatSpec::named("parquet"))
            .unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x");
    let refusal =
        |format, record: &Value| write(&path, format, std::slice::from_ref(record)).unwrap_err().message;
    assert!(refusal(FormatSpec::named("jsonl"), &infinite).contains("an infinite number"));
    assert!(refusal(csv(None), &bytes).contains("not UTF-8"));
    write(&path, csv(None), &[infinite]).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "v\nInfinity\n");
}

/// The column that is written for a field of this type with these values, and the values as they read back.
fn written(ty: FieldType, values: &[Value]) -> (String, Vec<Value>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.parquet");
    let sink = Connectors::default().sink(path.to_str(), FormatSpec::named("parquet")).unwrap();
    let sink = sink.typed(&FieldType::record([("v", ty)])).unwrap();
    let records = Vec::from_iter(values.iter().map(|value| Value::object([("v".into(), value.clone())])));
    let (batch, mut bytes) = (Batch::new(vec![records.into()], values.len()), Vec::new());
    (0..values.len()).for_each(|row| sink.encoder().encode(&batch, row, &mut bytes).unwrap());
    let mut draft = sink.create().unwrap();
    draft.write(&bytes).and_then(|()| draft.commit()).unwrap();

    let metadata = ParquetMetaDataReader::new().parse_and_finish(&File::open(&path).unwrap()).unwrap();
    let mut column = Vec::new();
    parquet::schema::printer::print_schema(&mut column, &metadata.file_metadata().schema().get_fields()[0]);
    let read = rows(
        &*Connectors::default().source(path.to_str().unwrap(), FormatSpec::named("parquet")).unwrap(),
        Cut::ByRange,
    )
    .unwrap();
    (String::from_utf8(column).unwrap(), read.iter().map(|row| row[0].field(&"v".into()).clone()).collect())
}

#[test]
fn a_type_gives_one_column_with_and_without_values() {
    let decimal = |digits: &str| Value::from(digits.parse::<freshet_plan::value::BigDecimal>().unwrap());
    let midnight = Value::Date(Default::default());
    let cases = [
        (
            FieldType::Decimal,
            vec![decimal("250.10"), Value::Int(i64::MIN), Value::double(0.5)],
            "DECIMAL(38,18)",
        ),
        (FieldType::Scaled(2), vec![decimal("1.5")], "DECIMAL(38,2)"),
        (FieldType::Date, vec![midnight.clone()], "TIMESTAMP(MICROS"),
        (FieldType::Day, vec![midnight], "DATE"),
        (FieldType::Double, vec![Value::Int(1)], "DOUBLE"),
        (FieldType::Float, vec![Value::double(0.1)], "FLOAT"),
        (FieldType::Mixed, vec![Value::Int(1)], "JSON"),
    ];
    for (ty, values, expected) in cases {
        let (column, read) = written(ty.clone(), &values);
        assert!(column.contains(expected), "{column}");
        assert_eq!((column, read), (written(ty, &[]).0, values));
    }
}

#[test]
fn a_value_that_does_not_fit_its_type_widens_the_column() {
    let cases = [
        (FieldType::Long, "[1, 2.5]"),
        (FieldType::Double, "[9007199254740993]"),
        (FieldType::Float, "[0.123456789012]"),
        (FieldType::Scaled(0), "[0.25, \"x\"]"),
        (FieldType::record([("a", FieldType::Long)]), r#"[{"a":1,"b":2}]"#),
    ];
    for (ty, values) in cases {
        let values = json::parse(values).unwrap();
        assert_eq!(written(ty, values.as_array().unwrap()).1, values.as_array().unwrap());
    }
}

//! A field of Pig's text converts to any type or to null, and a number reads back as it is printed.
#![no_main]

use std::sync::LazyLock;

use freshet_plan::{Package, Row, Value, pig_text};

static PIG: LazyLock<Package> = LazyLock::new(freshet_ops_core::pig_package);

libfuzzer_sys::fuzz_target!(|field: &[u8]| {
    for name in ["int", "long", "float", "double", "boolean", "biginteger"] {
        let printed = converted(field, &name.into());
        assert_eq!(converted(&printed, &name.into()), printed, "{name}");
    }
    // A type is given as a value of its shape.
    let pair = Value::tuple(["long", "chararray"].map(Value::from));
    let (bag, map) = (Value::array([pair.clone()]), Value::object([("".into(), "double".into())]));
    let nested = Value::tuple([bag.clone(), map.clone(), Value::array([Value::tuple([])])]);
    for ty in ["chararray".into(), "datetime".into(), "bigdecimal".into(), pair, bag, map, nested] {
        converted(field, &ty);
    }
});

fn converted(field: &[u8], ty: &Value) -> Vec<u8> {
    let value = PIG.function("(complex)").unwrap().body().call(&[&Value::Bytes(Row::new(field)), ty]);
    let mut printed = Vec::new();
    pig_text::write(&value.unwrap_or_default(), &mut printed);
    printed
}

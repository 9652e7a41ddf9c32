//! Each line of a table is `function [arguments as JSON] => result`. In the arguments, `"@..."` is a date,
//! `"#..."` a decimal and `"?"` missing. A result that starts with `!` comes with a fault.

use freshet_plan::{Batch, Expr, Faults, Package, ScriptFault, Span, Value, json};

fn decode(value: &Value) -> Value {
    match (value, value.as_str().and_then(|text| text.split_at_checked(1))) {
        (Value::Array(items), _) => Value::array(items.iter().map(decode)),
        (_, Some(("@", date))) => Value::Date(freshet_plan::value::date::parse(date).expect(date)),
        (_, Some(("#", digits))) => Value::Decimal(std::sync::Arc::new(digits.parse().unwrap())),
        (_, Some(("?", ""))) => Value::Missing,
        _ => value.clone(),
    }
}

fn arguments(text: &str) -> Vec<Value> {
    json::parse(text).expect(text).as_array().unwrap().iter().map(decode).collect()
}

fn library() -> Package {
    let mut package = Package::new(Package::CORE);
    super::add_functions(&mut package);
    package
}

fn prepared(library: &Package, name: &str, arguments: &[Value]) -> Result<Expr, ScriptFault> {
    let constants = arguments.iter().cloned().map(Expr::Const).collect();
    Expr::call(library.function(name).expect(name), constants, &Span::nowhere())
}

fn unprepared(library: &Package, name: &str, arguments: Vec<Expr>) -> Expr {
    Expr::Call(library.function(name).expect(name).clone(), arguments, Span::nowhere())
}

fn shown(call: &Expr) -> String {
    let mut faults = Faults::default();
    let result = call.eval_row(&Batch::new(Vec::new(), 1), 0, &mut faults);
    format!("{}{result:?}", if faults.is_empty() { "" } else { "!" })
}

/// Checks each line with and without a look at the constants. `refused` is a script fault, or else a data fault.
fn check(table: &str) {
    let library = library();
    let mut wrong = Vec::new();
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (call, expected) = line.rsplit_once(" => ").unwrap();
        let (name, values) = call.split_once(' ').unwrap();
        let values = arguments(values);
        let early = prepared(&library, name, &values).map_or("refused".into(), |call| shown(&call));
        let late = shown(&unprepared(&library, name, values.into_iter().map(Expr::Const).collect()));
        if early != expected || late != expected.replace("refused", "!null") {
            wrong.push(format!("{line}, but got {early} and {late}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn arithmetic() {
    check(
        r##"
        + [1, 2] => 3
        + [1, 2.0] => 3.0
        + ["#0.1", "#0.20"] => 0.30
        + ["#0.5", 1.0] => 1.5
        + [9223372036854775807, 1] => !null
        + ["a", 1.0] => "a1.0"
        + ["@2012-06-01", "!"] => "2012-06-01!"
        + ["a", null] => null
        + ["a", [1, null]] => ["a1",null]
        + [[1, 2], [10, 20]] => [11,22]
        + [[1], [1, 2]] => !null
        + [true, 1] => !null
        - ["@2012-06-02", "2012-06-01"] => 86400000
        - ["3", "1"] => !null
        * [1e308, 10] => !null
        * ["#1e-4000", "#1e-4000"] => !null
        / [6, 3] => 2.0
        / ["#1", 4] => 0.25
        / [1, 0] => null
        / [[4, [1]], [2, [0]]] => [2.0,[null]]
        % [-7, 3] => -1
        % ["#-7.5", 2] => -1.5
        % [-9223372036854775808, -1] => 0
        % [1, 0] => null
        neg [[1, null, 2.5]] => [-1,null,-2.5]
        neg [-9223372036854775808] => !null"##,
    );
}

#[test]
fn comparisons_and_steps() {
    check(
        r#"
        == [1, 1.0] => true
        == [null, null] => false
        == ["1", 1] => !null
        == [17, " 1.8e1"] => !null
        == [17, "n/a"] => false
        == [17, "inf"] => false
        != ["017", 17] => !null
        == ["@2012-06-01", "01/06/2012"] => !null
        > ["@2012-06-01", 20120101] => !null
        in ["17", [17]] => !null
        in ["17", [17, "17"]] => true
        in ["n/a", [17]] => false
        == [[null], [null]] => true
        == ["1 Jun 2012", "@2012-06-01"] => true
        == ["1 Jun 2012", "2012-06-01"] => false
        != [null, null] => true
        < [1, 1.5] => true
        < [1, "2"] => !null
        <= [null, null] => false
        > [[1, 0], [1]] => true
        >= ["@2012-06-01", "2012/05/31"] => true
        < ["soon", "@2012-06-01"] => !null
        in [1, [1.0]] => true
        in [null, [null]] => false
        in [1, null] => false
        in [1, 1] => !null
        [] [{"a": 1}, "a"] => 1
        [] [[1, 2], -1.0] => 2
        [] [[1, 2], 0.5] => missing
        [] ["@2012-06-03", "weekday"] => 7
        [] ["@1969-12-31T23:59:58.5", "second"] => 58
        [] ["2012-06-03", "year"] => 2012
        [] ["2012-02-31", "year"] => !null
        [] ["2012-02-31", "name"] => missing
        [] ["unknown", "year"] => missing
        [:] [[0, 1, 2, 3], 1, 2] => [1,2]
        [:] [[0, 1, 2, 3], -9, -1] => [0,1,2,3]
        [:] [[0, 1, 2, 3], 0, -5] => []
        [:] [[0, 1, 2, 3], 3, 1] => []
        [:] ["abc", 0, 1] => missing
        elements ["?"] => null
        elements [1] => !null"#,
    );
}

#[test]
fn a_prepared_set_answers_as_in_does() {
    let library = library();
    let values =
        arguments(r#"[null, "?", 1, 1.0, 0, "1", "a", "1970-01-01", "1970/01/01", "@1970-01-01", [1]]"#);
    let pairs = values.iter().flat_map(|a| values.iter().map(|b| Value::array([a.clone(), b.clone()])));
    for array in pairs.chain(values.clone()).map(Expr::Const) {
        let set = unprepared(&library, "set_of", vec![array.clone()]);
        for value in values.iter().cloned().map(Expr::Const) {
            let plain = unprepared(&library, "in", vec![value.clone(), array.clone()]);
            assert_eq!(
                shown(&unprepared(&library, "in_set", vec![value, set.clone()])),
                shown(&plain),
                "{plain:?}"
            );
        }
    }
}

#[test]
fn casts() {
    check(
        r##"
        (int) [" -3.9 "] => -3
        (int) ["9007199254740993.5"] => 9007199254740993
        (int) ["1e3"] => 1000
        (int) ["1_000"] => !null
        (int) [1e19] => !null
        (int) [true] => 1
        (int) ["@1970-01-02"] => 86400000
        (int) ["?"] => null
        (double) [" .5"] => 0.5
        (double) ["NaN"] => !null
        (double) ["1e999"] => !null
        (decimal) ["1.50"] => 1.50
        (decimal) [0.1] => 0.1
        (decimal) ["1e999999999"] => !null
        (string) [{"b": 1.0, "a": "x"}] => "{\"b\":1.0,\"a\":\"x\"}"
        (bool) ["TRUE"] => true
        (bool) [0.0] => false
        (bool) ["yes"] => !null
        (date) ["2012-06-01 10:30"] => "2012-06-01T10:30:00Z"
        (date) ["2012-06-01T00:30:00.25+02:00"] => "2012-05-31T22:30:00.250Z"
        (date) ["01.06.2012"] => "2012-06-01"
        (date) ["June 1, 2012"] => "2012-06-01"
        (date) ["9999-12-31"] => "9999-12-31"
        (date) ["0000-01-01"] => "0000-01-01"
        (date) [1714003200000] => "2024-04-25"
        (date) [-631152000000] => "1950-01-01"
        (date) [253402214400000] => "9999-12-31"
        (date) [0] => "1970-01-01"
        (date) [20240425] => !null
        (date) [45407.5] => !null
        (date) [1714003200] => !null
        (date) [20240425103000] => !null
        (date) [9000000000000000] => !null
        (date) ["2011-02-29"] => !null
        (date) ["2012-06-01T24:00"] => !null
        (date) ["2012-06-011"] => !null"##,
    );
    assert!(super::cast::to_date(&"01/06/2012".into()).unwrap_err().cause().contains("'%d/%m/%Y'"));
}

#[test]
fn dates() {
    check(
        r#"
        span.year ["@2012-06-01", "1992-06-02"] => 19
        span.year ["2013-02-28", "2012-02-29"] => 1
        span.month ["2012-06-01", "2013-07-15"] => -13
        span.month ["2012-02-29T09:00", "2012-01-31T10:00"] => 0
        span.day ["2012-06-01", "2012-06-02T23:00"] => -1
        span.hour ["2012-06-03", "2012-06-01"] => 48
        span.year [null, "2012-06-01"] => missing
        span.year [3, 1] => missing
        span.year ["@2012-06-01", "never"] => !null
        addMonths ["2012-01-31T10:00", 1] => "2012-02-29T10:00:00Z"
        addMonths ["2012-01-31", -2] => "2011-11-30"
        addMonths ["2012-01-31", 9223372036854775807] => !null
        addDays ["2012-02-28", 2] => "2012-03-01"
        addDays ["2012-02-28", 1e300] => !null
        addSeconds ["2012-06-01", -1] => "2012-05-31T23:59:59Z"
        date ["2012-06-01"] => "2012-06-01"
        date ["1/06/2012", "%d/%m/%Y"] => "2012-06-01"
        date [20120601, "%Y%m%d"] => "2012-06-01"
        date ["jun 2012 01:00 +0100", "%b %Y %H:%M %z"] => "2012-06-01"
        date ["31/06/2012", "%d/%m/%Y"] => !null
        date ["2012", "%q"] => refused
        formatDate ["2012-06-01T01:02:03", "%d %b %Y (%m) %H%M%S%z"] => "01 Jun 2012 (06) 010203+0000""#,
    );
}

#[test]
fn arrays_and_objects() {
    check(
        r#"
        last [[1, 2, null]] => 2
        last [null] => null
        median [[9, null, 1, 4]] => 4
        median [[1, 4]] => 2.5
        variance [[4, 1, 4, 9]] => 11.0
        variance [[0.1, 0.1, 0.1]] => 0.0
        variance [[1e308, -1e308]] => !null
        stddev [[1]] => null
        concat [[1, null, "a"]] => "1a"
        concat [null, "a", [1]] => "a[1]"
        joinText [null, "/"] => ""
        array_concat [[[1], null, [null]]] => [1,null]
        unionAll [null, [1], [1]] => [1,1]
        length [[null]] => 1
        length [1] => !null
        sort [[[], 1.0, null, 1]] => [null,1,1.0,[]]
        sort [["a", 1]] => !null
        sort [["@2012-06-02", "1 Jun 2012"]] => ["2012-06-01","2012-06-02"]
        median [[1, "a", 2]] => !null
        contains [["1"], 1] => !null
        contains [["2012-06-01"], "@2012-06-01"] => true
        distinct [[1.0, 2, 1]] => [1,2]
        flatten [[1, [2, [3]]]] => [1,2,[3]]
        contains [[1], 1.0] => true
        strpos ["😀ab", "b"] => 2
        indexOf [[1], 2] => -1
        add [[1, 2], -1, "?"] => [1,null,2]
        add [[1], 5, 2] => [1,2]
        subtract [[1, 2, 1, 3], 1, 3] => [2]
        values [{"b": 1, "a": 2}] => [2,1]
        entries [{"a": null}] => [{"key":"a","value":null}]
        without [{"b": 1, "a": 2, "c": 3}, "a"] => {"b":1,"c":3}"#,
    );
}

#[test]
fn strings() {
    check(
        r#"
        upper ["straße"] => "STRASSE"
        lower [1] => !null
        substring ["@2012-06-01", 0, 4] => "2012"
        like ["@2012-06-01", "2012-%"] => true
        startsWith ["a", null] => null
        camelCase [" éA  bC"] => " Éa  Bc"
        substring ["😀abc", 1, -1] => "ab"
        substring ["abc", 2, 1] => ""
        substring ["abc", -9] => "abc"
        like ["a.\nb", "a.%_"] => true
        like ["ab", "a."] => false
        matches ["ab", "a|ab"] => true
        matches ["abc", "a|ab"] => false
        matches ["ab", "a)(b"] => refused
        replace ["a1 b2", "(\\w)(\\d)", "$2nd$10$"] => "1nda0$ 2ndb0$"
        replace ["a", "a", "$1"] => !null
        replace [null, "a", "b"] => null
        split [" a  b "] => ["a","b"]
        split [",a,", ","] => ["","a",""]
        extract ["a12", "\\d+"] => "12"
        extract ["a12", "a(\\d)"] => "1"
        extract ["a", "(a)(b)?"] => ["a",null]
        extract ["a", "b", 0] => 0
        format ["%-3s|%3.1s|%05d|%x|%%", "é", "xy", -42, 255] => "é  |  x|-0042|ff|%"
        format ["%f %06.2f %.1f %s", 1, -1.005, 0.25, [1]] => "1.000000 -01.00 0.2 [1]"
        format ["%d", "a"] => !null
        format ["%d %d", 1] => refused
        format ["%999999999999d", 1] => refused
        typeOf ["?"] => "missing"
        toJson [null] => "null"
        toJson [{"b": 1, "a": 2}] => "{\"a\":2,\"b\":1}"
        parseJson ["[1, 2.0]"] => [1,2.0]
        parseJson ["[1"] => !null
        hash [1] => "6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b""#,
    );
}

#[test]
fn numbers() {
    check(
        r##"
        abs [-2] => 2
        abs ["#-2.50"] => 2.50
        sqr [3] => 9
        sqrt [-1] => !null
        ln [0] => !null
        pow [2, 10] => 1024.0
        floor [-0.5] => -1
        ceil ["#0.01"] => 1
        floor [1e30] => !null
        div [-7, 2] => -3
        div [7.5, 2] => 3
        div [1, 0] => null
        div [1, null] => null
        pow [2, null] => null
        round [-2.5] => -3
        round [2.675, 2] => 2.68
        round [0.005, 2] => 0.01
        round [2.5, 0] => 3.0
        round [1250, -2] => 1300
        round ["#1.005", 2] => 1.01
        round [1.5, 9223372036854775807] => 1.5
        round [9.5, -9223372036854775808] => 0.0"##,
    );
}

#[test]
fn no_argument_causes_a_panic_or_a_result_that_cannot_be_stored() {
    let library = library();
    let values = arguments(
        r##"["?", true, 0, -1, 9223372036854775807, -9223372036854775808, -1.7e308, 5e-324, "#1e400", "", "é%$1",
            "@9999-12-31T23:59:59.999", [], [1e308, 1e308, null], {"a": 1}]"##,
    );
    fn storable(value: &Value) -> bool {
        match value {
            Value::Double(double, _) => double.is_finite(),
            Value::Array(items) => items.iter().all(|item| !item.is_missing() && storable(item)),
            _ => true,
        }
    }
    for function in library.function_names().filter_map(|name| library.function(name)) {
        for count in (1..=3).filter(|count| function.arity().contains(count)) {
            for choice in 0..values.len().pow(count as u32) {
                let pick = |place| &values[choice / values.len().pow(place as u32) % values.len()];
                let chosen: Vec<_> = (0..count).map(pick).collect();
                let result = function.body().call(&chosen).unwrap_or_else(|mut fault| fault.take_result());
                assert!(storable(&result), "{function:?} {chosen:?}");
            }
        }
    }
}

//! A column has one type, which follows from all its values.

use super::*;

/// Reads a table whose column `v` has these values, with these properties and statements.
fn with(values: &[&str], separator: char, properties: &str, statements: &str) -> Outcome {
    let rows = values.iter().enumerate().map(|(id, value)| format!("{id}{separator}{value}\n"));
    let script = format!(
        "$x = read from input {properties};\n{statements}\n$x = transform $x into v; write jsonl $x to '-';"
    );
    run(&script, "x.csv", format!("id{separator}v\n{}", String::from_iter(rows)), &[])
}

#[test]
fn values_decide_together() {
    let cases: [(&[&str], char, &[&str]); 24] = [
        (&["10001", "00501"], ',', &["\"10001\"", "\"00501\""]),
        (&["4670", "+4670"], ',', &["\"4670\"", "\"+4670\""]),
        (&["1", "12345678901234567890"], ',', &["\"1\"", "\"12345678901234567890\""]),
        (&["12e3", "12000"], ',', &["\"12e3\"", "\"12000\""]),
        (&["12e3", "0.5"], ',', &["12e3", "0.5"]),
        (&["1", "x"], ',', &["\"1\"", "\"x\""]),
        (&["1", "\"2\""], ',', &["\"1\"", "\"2\""]),
        (&["250.10", "3.00", "7", " .5 "], ',', &["250.10", "3.00", "7", "0.5"]),
        (
            &["3", "na", "N/A", "#N/A", "Null", "NaN", "\\N", "\"\""],
            ',',
            &["3", "null", "null", "null", "null", "null", "null", "null"],
        ),
        (&["DE", "NA", ""], ',', &["\"DE\"", "\"NA\"", "null"]),
        (&["TRUE", "false", "NA"], ',', &["true", "false", "null"]),
        (&["1.125", "2.375"], ',', &["1.125", "2.375"]),
        (&["\"1,200\"", "950"], ',', &["1200", "950"]),
        (&["1.200", "1.000,25"], ';', &["1200", "1000.25"]),
        (&["1.200", "0.5"], ';', &["1.200", "0.5"]),
        (&["1,5", "2.5"], ';', &["\"1,5\"", "\"2.5\""]),
        (&["192.168.100.200"], ';', &["\"192.168.100.200\""]),
        (&["555 123 456"], ';', &["\"555 123 456\""]),
        (&["2024-05-01 10:00:00.123456+02", "NULL"], ',', &["\"2024-05-01T08:00:00.123456Z\"", "null"]),
        (&["01.06.2012"], ',', &["\"2012-06-01\""]),
        (&["6/1/2012 1:05 PM", "12/20/2012"], ',', &["\"2012-06-01T13:05:00Z\"", "\"2012-12-20\""]),
        (&["6/1/2012", "20/12/2012"], ',', &["\"2012-01-06\"", "\"2012-12-20\""]),
        (&["1 Jun 2012", "June 2, 2012"], ';', &["\"2012-06-01\"", "\"2012-06-02\""]),
        (&["01/06/2012", "02/03/2012"], ',', &["\"01/06/2012\"", "\"02/03/2012\""]),
    ];
    for (values, separator, expected) in cases {
        assert_gives(&with(values, separator, "", ""), expected, &[]);
    }
}

#[test]
fn a_doubt_names_the_line_and_the_words_that_settle_it() {
    let cases: [(&[&str], char, &str, &[&str]); 5] = [
        (&["950", "1.200"], ';', "decimal ','", &["950", "1200"]),
        (&["950", "1.200"], ',', "decimal '.'", &["950", "1.200"]),
        (&["950", "1,234"], '\t', "decimal ','", &["950", "1.234"]),
        (&["950", "\"1,2\""], ',', "types {v: string}", &["\"950\"", "\"1,2\""]),
        (&["950", "#DIV/0!"], ',', "nulls ['#DIV/0!']", &["950", "null"]),
    ];
    for (values, separator, words, expected) in cases {
        let refused = with(values, separator, "", "");
        [&format!("`{words}`"), "x.csv:3"].iter().for_each(|said| assert_fails(&refused, 1, said));
        assert_gives(&with(values, separator, words, ""), expected, &[]);
    }
}

#[test]
fn a_doubt_about_a_column_that_is_not_used_does_no_harm() {
    let script = "$x = read from input; $x = transform $x into shop; write jsonl $x to '-';";
    for flags in [&[][..], &["--no-optimize"]] {
        assert_gives(&run(script, "x.csv", "shop;n\na;1.200\n", flags), &["\"a\""], &[]);
    }
}

#[test]
fn text_that_just_misses_being_dates_or_numbers_is_not_ordered() {
    let orders = [
        "$x = sort $x on v;",
        "$x = sort $x on v; $x = enumerate $x with key 'n';",
        "$x = group $r in $x into {v: max($r[*].v)};",
        "$x = filter $x where v > '1';",
    ];
    for statements in orders {
        assert_fails(
            &with(&["01/06/2012", "02/03/2012"], ',', "", statements),
            1,
            "`types {v: date('%d/%m/%Y')}`",
        );
        assert_fails(&with(&["12", "-", "7"], ',', "", statements), 1, "`nulls ['-']`");
        assert_fails(&with(&["12%", "7%"], ',', "", statements), 1, "x.csv:2");
    }
    let sorted = |values, properties| with(values, ',', properties, orders[0]);
    let swappable = &["01/06/2012", "02/03/2012"];
    assert_gives(
        &sorted(swappable, "types {v: date('%d/%m/%Y')}"),
        &["\"2012-03-02\"", "\"2012-06-01\""],
        &[],
    );
    assert_gives(&sorted(swappable, "types {v: string}"), &["\"01/06/2012\"", "\"02/03/2012\""], &[]);
    assert_gives(&with(&["12", "-", "7"], ',', "nulls ['-']", orders[0]), &["null", "7", "12"], &[]);
    assert_gives(&with(&["Up", "1984"], ',', "", orders[0]), &["\"1984\"", "\"Up\""], &[]);
}

#[test]
fn dates_in_json_are_not_ordered_as_text() {
    let latest = |types: &str, days: [&str; 2]| {
        let script = format!(
            "$x = read from input {types}; $x = group $r in $x into max($r[*].d); write jsonl $x to '-';"
        );
        run(&script, "x.jsonl", String::from_iter(days.map(|day| format!("{{\"d\":\"{day}\"}}\n"))), &[])
    };
    assert_fails(&latest("", ["31.12.2023", "25.04.2024"]), 1, "`types {d: date}`");
    assert_gives(&latest("types {d: date}", ["31.12.2023", "25.04.2024"]), &["\"2024-04-25\""], &[]);
    assert_gives(&latest("", ["2023-12-31", "2024-04-25"]), &["\"2024-04-25\""], &[]);
}

#[test]
fn only_a_date_has_a_year() {
    let year = |values| with(values, ',', "", "$x = transform $x into {v: v.year};");
    assert_gives(&year(&["2024-04-25"]), &["2024"], &[]);
    assert_fails(&year(&["2024-02-31"]), 1, "x.csv:2");
    assert_fails(&year(&["20240425"]), 1, "date('%Y%m%d')");
}

#[test]
fn a_declared_type_refuses_what_is_not_of_it() {
    assert_gives(&with(&["007", "2.0", "NA"], ',', "types {v: int}", ""), &["7", "2", "null"], &[]);
    assert_gives(&with(&["4", "1.000,10"], ';', "types {v: decimal}", ""), &["4", "1000.10"], &[]);
    assert_gives(&with(&[" 4 ", "NA"], ',', "types {v: string}", ""), &["\" 4 \"", "\"NA\""], &[]);
    assert_fails(&with(&["4", "2.6"], ',', "types {v: int}", ""), 1, "x.csv:3: \"2.6\" is no `int`");
    assert_fails(&with(&["4"], ',', "types {w: int}", ""), 1, "x.csv has no column `w`");
    let typed = "$x = read from input types {v: int}; write jsonl $x to '-';";
    assert_fails(&run(typed, "x.jsonl", "{\"v\":2.6}", &[]), 1, "2.6");
    let rejecting = run(typed, "x.csv", "v\n4\n2.6\n", &["--rejects", "bad.jsonl"]);
    assert_gives(&rejecting, &["{\"v\":4}"], &["rejected 1 row at x.csv:3"]);
}

#[test]
fn a_name_must_be_that_of_one_column() {
    assert_fails(
        &with(&["1"], ',', "", "$x = filter $x where ib > 0;"),
        1,
        "x.csv has no column `ib`; did you mean `id`?",
    );
    assert_fails(
        &with(&["1"], ',', "", "id = 1; $x = filter $x where id > 0;"),
        1,
        "both a constant and a column",
    );
    let sum = "$x = read from input; $x = group $r in $x into sum($r[*].n); write jsonl $x to '-';";
    assert_fails(&run(sum, "x.csv", "", &[]), 1, "x.csv has no column `n`");
    assert_fails(&run(sum, "x.csv", "n,n\n1,2\n", &[]), 1, "two columns `n`");
    assert_fails(&run(sum, "x.jsonl", "{\"N\":1}", &[]), 1, "did you mean `N`?");
    assert_gives(&run(sum, "x.csv", "n\n", &[]), &["0"], &[]);
}

#[test]
fn standard_input_is_typed_as_a_file_is() {
    let script = "$a = read csv from '-' delimiter ','; $b = read csv from '-'; $x = union all $a, $b; write jsonl $x to '-';";
    let sandbox = Sandbox::with(&[("s.meteor", script), ("in", "a;b\n1;7\n2;007\n")]);
    let input = std::fs::File::open(sandbox.path("in")).unwrap();
    let printed = sandbox.command(&["run", "s.meteor"]).stdin(input).output().unwrap().stdout;
    let expected = [r#"{"a":1,"b":"7"}"#, r#"{"a":2,"b":"007"}"#, r#"{"a;b":"1;7"}"#, r#"{"a;b":"2;007"}"#];
    assert_eq!(Vec::from_iter(str::from_utf8(&printed).unwrap().lines()), expected);
}

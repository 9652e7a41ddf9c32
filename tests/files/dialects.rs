//! Separators, titles, quotes, spaces, names and numbers.

use super::*;

const SALES: &str = "$x = read from input; $x = transform $x into [name, qty, price]; write jsonl $x to '-';";
const CLEAN: [&str; 2] = [r#"["Ann",3,1234.5]"#, r#"["Lee, Bo",12,7]"#];

#[test]
fn every_way_to_save_a_table_gives_the_same() {
    let same = [
        "name;qty;price\nAnn;3;1234.5\nLee, Bo;12;7\n",
        "name|qty|price\rAnn|3|1234.5\rLee, Bo|12|7",
        "name\tqty\tprice\nAnn\t3\t1234.5\nLee, Bo\t12\t7\n",
        "\u{feff}sep=;\r\nname;qty;price\r\nAnn;3;1.234,5\r\nLee, Bo;12;7\r\n",
        "name;qty;price\nAnn;3;1\u{a0}234,5\nLee, Bo;12;7\n",
        "name,qty,price\nAnn,3,\"1,234.5\"\n\"Lee, Bo\",12,7\n",
        "\"name\",\"qty\",\"price\"\n\"Ann\",\"3\",\"1234.5\"\n\"Lee, Bo\",\"12\",\"7\"\n",
        "name, qty, price\nAnn, 3, 1234.5\n\"Lee, Bo\", 12, 7\n",
        "qty, price, name\n3, 1234.5, Ann\n12, 7, \"Lee, Bo\"\n",
        "NAME ,Qty, price\nAnn, 3 ,1234.5\n\"Lee, Bo\",12,7\n",
        "\nname,qty,price,,\nAnn,3,1234.5,,\n\n   \n\"Lee, Bo\",12,7,,\n\n",
        "name,qty,price \n Ann ,3,1234.5 \n\"Lee, Bo\" ,12,7 \n",
        "name,qty,price\nAnn,3,1234.5,\n\"Lee, Bo\",12,7,\n",
    ];
    for content in same {
        assert_gives(&run(SALES, "x.CSV", content, &[]), &CLEAN, &[]);
    }
    let table = "name,qty,price\nAnn,3,1234.5\n\"Lee, Bo\",12,7\n";
    let titles = [
        ("Sales\n", "line 1 was skipped"),
        ("Sales report,,\n,,\n", "lines 1 to 2 were skipped"),
        ("# Exported: 2024-01-31\n# Source: shop\n", "lines 1 to 2 were skipped"),
        ("\"Best\" sales, by name\n\n", "lines 1 to 2 were skipped"),
        ("Details,,\n", "line 1 was skipped"),
        ("Sales, Q1, all\n\n", "lines 1 to 2 were skipped"),
    ];
    for (title, said) in titles {
        assert_gives(&run(SALES, "x.csv", [title, table].concat(), &[]), &CLEAN, &[said]);
        let records =
            [r#"{"name":"Ann","qty":3,"price":1234.5}"#, r#"{"name":"Lee, Bo","qty":12,"price":7}"#];
        assert_gives(&run(COPY, "x.csv", [title, table].concat(), &[]), &records, &[said]);
    }
    assert_gives(&run(SALES, "x.csv", [table, ",,\n,,\n"].concat(), &[]), &CLEAN, &[]);
    assert_gives(
        &run(SALES, "x.csv", "Sales, 2024\n\nname;qty;price\nAnn;3;1.234,5\nLee, Bo;12;7\n", &[]),
        &CLEAN,
        &["lines 1 to 2"],
    );
}

#[test]
fn no_guess_is_made_without_reason() {
    let cases: [(&str, &[&str]); 7] = [
        ("note\na;b\nc\n", &[r#"{"note":"a;b"}"#, r#"{"note":"c"}"#]),
        ("note\na;b\nc;d\n", &[r#"{"note":"a;b"}"#, r#"{"note":"c;d"}"#]),
        ("a;b\nc\nd\n", &[r#"{"a;b":"c"}"#, r#"{"a;b":"d"}"#]),
        ("#,n\n1,x\n", &[r##"{"#":1,"n":"x"}"##]),
        (",n\n1,x\n", &[r#"{"":1,"n":"x"}"#]),
        ("\"a\",\"b\"\n\"17\",1\n", &[r#"{"a":"17","b":1}"#]),
        ("\"a\",\"b\"\n\"007\",\"\"\n", &[r#"{"a":"007","b":null}"#]),
    ];
    for (content, lines) in cases {
        assert_gives(&run(COPY, "x.csv", content, &[]), lines, &[]);
    }
    for content in ["a;b\n1;2;3\n", "a,b\n1,2,3\n4,5,6\n", "name\nLee, Bo\nRoy, Al\n", "a,b\nx,y\nLee, Bo,\n"]
    {
        assert_fails(&run(COPY, "x.csv", content, &[]), 1, "fields, but the header names");
    }
}

#[test]
fn an_odd_header_is_no_title() {
    let chromosomes = [r##"{"#CHROM":"chrX","POS":"x"}"##, r##"{"#CHROM":"chr1","POS":"100"}"##];
    assert_gives(&run(COPY, "x.csv", "#CHROM,POS\nchrX,x\nchr1,100\n", &[]), &chromosomes, &[]);
    let years = [
        r#"{"name":"Ann","2023":"a","":"b","2024":"c","_2":"d"}"#,
        r#"{"name":"Bo","2023":"1","":"2","2024":"3","_2":"4"}"#,
    ];
    assert_gives(&run(COPY, "x.csv", "name,2023,,2024,\nAnn,a,b,c,d\nBo,1,2,3,4", &[]), &years, &[]);
    let spaced = [r#"{"name":"a","qty":null}"#, r#"{"name":"b","qty":3}"#];
    assert_gives(&run(COPY, "x.csv", "name,qty\n\na,NA\nb,3\n", &[]), &spaced, &[]);
    let titled = run(COPY, "x.csv", "Exported,2024-01-05\n\nname,qty\nb,3\n", &[]);
    assert_gives(&titled, &spaced[1..], &["lines 1 to 2 were skipped"]);
}

#[test]
fn a_property_overrides_what_is_detected() {
    let read = |properties: &str, content: &str| {
        run(&COPY.replace("input;", &format!("input {properties};")), "x.csv", content, &[])
    };
    assert_gives(&read("delimiter ','", "a;b\n1;2\n"), &[r#"{"a;b":"1;2"}"#], &[]);
    assert_gives(&read("skip 2", "a,b\r\nc,d\r\ne;f\r\n1;2\r\n"), &[r#"{"e":1,"f":2}"#], &[]);
    assert_gives(&read("skip 0", "# a b\nc\n"), &[r##"{"# a b":"c"}"##], &[]);
    assert_gives(&read("decimal ','", "a;b\n1,234;1.234\n"), &[r#"{"a":1.234,"b":1234}"#], &[]);
    assert_gives(&read("decimal '.'", "a,b\n\"1,234\",1.234\n"), &[r#"{"a":1234,"b":1.234}"#], &[]);
    assert_gives(
        &read("types {a: decimal, b: string}", "A;B\n1.000,10;1,5\n"),
        &[r#"{"a":1000.10,"b":"1,5"}"#],
        &[],
    );
    assert_gives(&read("columns ['a', 'b']", "1;2\n3;4\n"), &[r#"{"a":1,"b":2}"#, r#"{"a":3,"b":4}"#], &[]);

    let both = "$a = read from input; $b = read from input delimiter ','; $x = union all $a, $b; write jsonl $x to '-';";
    assert_gives(&run(both, "x.csv", "a;b\n1;2\n", &[]), &[r#"{"a":1,"b":2}"#, r#"{"a;b":"1;2"}"#], &[]);
}

#[test]
fn a_header_takes_the_scripts_spelling_with_or_without_the_optimiser() {
    let script = "$x = read from input; $x = filter $x where qty > 1; $x = transform $x into {$x.*, name: 1};
                  $x = filter $x where name == 1; write jsonl $x to '-';";
    for flags in [&[][..], &["--no-optimize"], &["--state", "state", "--quiet"]] {
        assert_gives(
            &run(script, "x.csv", "Name,QTY\nx,2\n", flags),
            &[r#"{"Name":"x","qty":2,"name":1}"#],
            &[],
        );
    }
}

#[test]
fn explain_shows_what_was_detected() {
    let sandbox = Sandbox::with(&[("s.meteor", COPY), ("x.csv", "Sales list\na;b\n1,5;x\n")]);
    let shown = sandbox.succeed(&["explain", "s.meteor", "-p", "input=x.csv"]).stdout;
    assert!(
        shown.ends_with(
            "x.csv: encoding 'utf-8'; delimiter ';'; skip 1; decimal ',' in a; columns a: double, b: string\n"
        ),
        "{shown}"
    );
}

#[test]
fn auto_loader_finds_fields_by_name() {
    let files = [
        ("x.csv", "Sales list\nName;Unit Price;zip\nAnn;1,50;007\nBo;NA;12\n"),
        ("x.jsonl", "{\"name\":\"Ann\",\"tags\":[\"a\"],\"at\":{\"y\":2,\"x\":1}}\n"),
    ];
    let pig = |statements: &str| Sandbox::with(&files).freshet(&["run", "--quiet", "-e", statements]);
    let outcome = pig(
        "a = LOAD 'x.csv' USING AutoLoader(); DESCRIBE a; b = FOREACH a GENERATE name, unit_price, zip; DUMP b;",
    );
    let schema = "a: {Name: bytearray,Unit_Price: bytearray,zip: bytearray}";
    assert_gives(&outcome, &[schema, "(Ann,1.50,007)", "(Bo,,12)"], &[]);
    let outcome =
        pig("a = LOAD 'x.csv' USING AutoLoader() AS (unit_price:double, name:chararray, zap); DUMP a;");
    assert_fails(&outcome, 1, "x.csv has no column `zap`; did you mean `zip`?");
    let outcome = pig("a = LOAD 'x.csv' USING AutoLoader() AS (unit_price:double, name:chararray); DUMP a;");
    assert_gives(&outcome, &["(1.5,Ann)", "(,Bo)"], &[]);
    let outcome =
        pig("a = LOAD 'x.jsonl' USING AutoLoader() AS (at:(x:int, y:int), tags:{(t:chararray)}); DUMP a;");
    assert_gives(&outcome, &["((1,2),{(a)})"], &[]);
    assert_fails(&pig("a = LOAD 'none.csv' USING AutoLoader(); DUMP a;"), 2, "cannot read `none.csv`");
}

#[test]
fn excel_true_guards_formulas() {
    let script = "$x = [{'=h': '=1+1', b: -1, c: '@x', d: '-a,b'}]; write csv $x to '-' excel true;";
    assert_gives(&run(script, "unused", "", &[]), &["'=h,b,c,d", "'=1+1,-1,'@x,\"'-a,b\""], &[]);
}

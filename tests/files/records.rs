//! Titles, footers, repeated headers and totals are no records. Where that is not sure, the run fails.

use super::*;

const TABLE: &str = "shop,qty\nnorth,10\nsouth,20\nwest,5\n";

/// The number of records, and the sum of a column.
fn summary(content: &str, properties: &str) -> Outcome {
    let script = format!(
        "$x = read from input {properties}; $x = group $r in $x into [count($r), sum($r[*].qty)]; write jsonl $x to '-';"
    );
    run(&script, "x.csv", content, &["--quiet"])
}

#[test]
fn what_is_surely_no_record_is_left_out() {
    let ends = [
        "Total,35\n",
        "TOTAL:,35",
        "Summe,35\n",
        "Grand Total,36\n\nSource: the tills\n",
        "\nMade on 2024-05-01\nConfidential\n",
        "```\n",
        "(3 rows)\n",
        ",\n\n",
    ];
    for end in ends {
        assert_gives(&summary(&[TABLE, end].concat(), ""), &["[3,35]"], &[]);
    }
    assert_gives(&summary("shop,qty\n\"a\",1\n\"b\",2\n\"Total\",3\n", ""), &["[2,3]"], &[]);
    assert_gives(&summary(&[TABLE, "\u{feff}Shop,Qty\neast,1\n"].concat(), ""), &["[4,36]"], &[]);
}

#[test]
fn an_ordinary_row_is_a_record_wherever_it_stands() {
    for rows in [
        "Total Wine,7\n",
        "\"Total\",7\n",
        "Total,7\neast,0\n",
        "sum,7\neast,0\n",
        ",7\n",
        "\neast,7\n",
        "east\nsouth,7\n",
        "east\nsouth,7\nwest\n",
    ] {
        let count = 3 + rows.lines().filter(|row| !row.is_empty()).count();
        assert_gives(&summary(&[TABLE, rows].concat(), ""), &[&format!("[{count},42]")], &[]);
    }
}

#[test]
fn a_row_in_doubt_names_its_line_and_the_words_that_settle_it() {
    let cases = [
        ("Total,7\n", "totals false", "[4,42]"),
        ("Total,35\neast,1\n", "totals true", "[4,36]"),
        ("Total,36\neast,1\n", "totals true", "[4,36]"),
        ("Total of all,35\n", "footer 1", "[3,35]"),
        (",35\n", "footer 1", "[3,35]"),
        ("east", "footer 0", "[4,35]"),
        ("Confidential\nPage\n", "footer 2", "[3,35]"),
        ("# more\neast,1\n", "footer 0", "[5,36]"),
    ];
    for (rows, words, expected) in cases {
        let content = [TABLE, rows].concat();
        [&format!("`{words}`"), "x.csv:5"]
            .iter()
            .for_each(|said| assert_fails(&summary(&content, ""), 1, said));
        assert_gives(&summary(&content, words), &[expected], &[]);
    }
    assert_fails(&summary(&[TABLE, "\nExported,2024-05-01\n"].concat(), ""), 1, "`footer 1`");
}

#[test]
fn a_header_or_separator_in_doubt_names_the_words_that_settle_it() {
    let cases = [
        ("north,10\nsouth,20\n", "header true", r#"{"north":"south","10":20}"#),
        ("Sales report,March\nshop,qty\nnorth,10\nsouth,20\n", "skip 1", r#"{"shop":"north","qty":10}"#),
        ("Name, first;Town\nLee, Bo;Ulm\n", "delimiter ';'", r#"{"Name, first":"Lee, Bo","Town":"Ulm"}"#),
        ("id\tt\tn\n1\t\"a\t5\n2\tb\"\t6\n", "quote false", r#"{"id":1,"t":"\"a","n":5}"#),
    ];
    for (content, words, first) in cases {
        assert_fails(&run(COPY, "x.csv", content, &[]), 1, &format!("`{words}`"));
        let settled = run(&COPY.replace("input;", &format!("input {words};")), "x.csv", content, &[]);
        assert_eq!(settled.stdout.lines().next(), Some(first), "{settled:?}");
    }
    assert_fails(&summary("shop,qty,area\n,pieces,m²\nnorth,10,1\nsouth,20,2\n", ""), 1, "if it holds units");
    assert_fails(&summary("shop,qty,price\n,-,$\nnorth,10,1\nsouth,20,2\n", ""), 1, "if it holds units");
    assert_gives(
        &run(COPY, "x.csv", "land,2023,2024\nDE,1,2\n", &[]),
        &[r#"{"land":"DE","2023":1,"2024":2}"#],
        &[],
    );
}

#[test]
fn text_is_utf8_unless_the_script_names_its_encoding() {
    let town = b"\xa3\xf3d\x9f";
    let files = [
        ("x.csv", [&b"t\n"[..], town].concat()),
        ("x.txt", [&b"t\n"[..], town].concat()),
        ("x.jsonl", [&b"1\n\""[..], town, b"\""].concat()),
    ];
    for (name, content) in files {
        assert_fails(
            &run(COPY, name, &content, &[]),
            1,
            &format!("{name}:2: the text is not UTF-8; name its encoding"),
        );
        let named = run(&COPY.replace("input;", "input encoding 'windows-1250';"), name, &content, &[]);
        assert!(named.stdout.contains("Łódź"), "{named:?}");
    }
    let sandbox = Sandbox::with(&[]);
    sandbox.write("x.csv", [&b"t\n"[..], town].concat());
    let pig =
        |loader: &str| sandbox.freshet(&["run", "-e", &format!("a = LOAD 'x.csv' USING {loader}; DUMP a;")]);
    for loader in ["TextLoader", "CSVLoader", "AutoLoader"] {
        assert!(pig(&format!("{loader}()")).stderr.contains("'-encoding windows-1252'"));
        assert!(pig(&format!("{loader}('-encoding windows-1250')")).stdout.contains("(Łódź)"));
    }
    assert!(pig("PigStorage(',', '-encoding windows-1250')").stdout.contains("(Łódź)"));
    assert_eq!(pig("PigStorage(',')").code, Some(0));
}

#[test]
fn pigs_loaders_mind_quotes_and_take_options() {
    let files = [
        ("open.csv", "1,a,5\n2,\"b,6\n3,c,7\n"),
        ("comma.csv", "7,\"Oak, Elm\",3\n"),
        ("x.csv", "n;m\n1.200;a\nTotal;b\n"),
    ];
    let pig = |load: &str, flags: &[&str]| {
        Sandbox::with(&files).freshet(&[&["run", "-e", &format!("a = LOAD {load}; DUMP a;")], flags].concat())
    };
    assert_fails(&pig("'open.csv' USING CSVLoader()", &[]), 1, "open.csv:2: a quote is never closed");
    assert_gives(
        &pig("'open.csv' USING CSVLoader()", &["--rejects", "bad"]),
        &["(1,a,5)", "(3,c,7)"],
        &["rejected 1 row"],
    );
    assert_gives(
        &pig("'comma.csv' USING PigStorage(',') AS (a, b, c)", &[]),
        &["(7,\"Oak, Elm\")"],
        &["CSVExcelStorage"],
    );
    assert_fails(&pig("'x.csv' USING AutoLoader() AS (n:int)", &[]), 1, "`-totals true`");
    assert_fails(&pig("'x.csv' USING AutoLoader('-totals true') AS (n:int)", &[]), 1, "`-decimal ,`");
    assert_gives(
        &pig("'x.csv' USING AutoLoader('-totals true -decimal ,') AS (n:int)", &[]),
        &["(1200)"],
        &[],
    );
}

#[test]
fn hadoops_deflate_is_unpacked() {
    let stream = b"x\x9c+\xe4\x02\x00\x00\xee\x00|";
    let script = "$x = read lines from input; write jsonl $x to '-';";
    assert_gives(&run(script, "part-r-00000.deflate", stream.repeat(2), &[]), &["\"q\"", "\"q\""], &[]);
    assert_fails(&run(script, "part-r-00000.snappy", "", &[]), 2, "not supported");
}

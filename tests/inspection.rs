//! `trace`, ILLUSTRATE, `explain --analyze` and `--format`, `operators` and `completions`.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const TOTALS: &str = "s = LOAD 'sales.tsv' AS (shop:chararray, price:int);
good = FILTER s BY price > 0;
g = GROUP good BY shop;
best = FOREACH g GENERATE group, MAX(good.price) AS most;
cities = LOAD 'shops.tsv' AS (shop:chararray, city:chararray);
j = JOIN best BY group, cities BY shop;
STORE j INTO 'out';
";

fn totals() -> Sandbox {
    Sandbox::with(&[
        ("s.pig", TOTALS),
        ("sales.tsv", "a\t3\nb\t5\na\t1\nc\t-2\n"),
        ("shops.tsv", "a\tOslo\n"),
    ])
}

#[test]
fn a_trace_shows_what_a_record_became_and_where_it_ended() {
    let sandbox = totals();
    let trace = |place: &str| sandbox.succeed(&["trace", "s.pig", place]).stdout;
    let whole = "s.pig:1  s\n  + (a,3)\ns.pig:2  good\n  + (a,3)\ns.pig:3  g\n  + (a,{(a,1),(a,3)})\n  - (a,{(a,1)})\n\
                 s.pig:4  best\n  + (a,3)\n  - (a,1)\ns.pig:6  j\n  + (a,3,a,Oslo)\n  - (a,1,a,Oslo)\n";
    assert_eq!(trace("./sales.tsv:1"), whole);
    assert!(trace("sales.tsv:2").ends_with("  + (b,5)\ns.pig:6  j: dropped here\n"));
    assert!(
        trace("sales.tsv:3")
            .ends_with("best: dropped here, or merged without a difference\ns.pig:6  j: not reached\n")
    );
    assert!(trace("sales.tsv:4").contains("good: dropped here\ns.pig:3  g: not reached\n"));
    assert!(!sandbox.path("out").exists());
    for (place, cause) in [
        ("sales.tsv:5", "the file has 4 lines"),
        ("sales.tsv:0", "lines count from 1"),
        ("s.pig:1", "does not read s.pig"),
        ("sales.tsv", "name the script and then the record"),
    ] {
        let outcome = sandbox.freshet(&["trace", "s.pig", place]);
        assert!(outcome.code != Some(0) && outcome.stderr.contains(cause), "{outcome:?}");
    }
}

#[test]
fn a_line_is_traced_as_the_record_that_it_is_part_of() {
    let many = String::from_iter((1..=30_000).map(|n| format!("{{\"n\": {n}}}\n")));
    let files = [
        (
            "a.csv",
            "n,t\n1,x\n2,\"two\nlines\"\n\n3,y",
            &[(2, Some(1)), (3, Some(2)), (4, Some(2)), (6, Some(3)), (1, None), (5, None)][..],
        ),
        ("titled.csv", "Report for May\n\nn;t\n1;x\n2;y\n", &[(1, None), (4, Some(1)), (5, Some(2))]),
        ("tight.csv", "My title\nn,t\n1,x\n2,y", &[(1, None), (2, None), (3, Some(1)), (4, Some(2))]),
        ("quoted.csv", "My title\nn;t\n1;\"x\ny\"\n2;y\n3;z\n", &[(2, None), (3, Some(1)), (4, Some(1))]),
        ("titles.csv", "A\r\nB\r\nn,t\r\n1,x", &[(1, None), (2, None), (3, None), (4, Some(1))]),
        ("cr.csv", "n,t\r1,x\r2,y\r", &[(3, Some(2))]),
        (
            "a.json",
            "[\n {\n  \"o\": {},\n  \"n\": 1\n },\n {\n  \"n\": 2\n }\n]\n",
            &[(2, Some(1)), (3, Some(1)), (6, Some(2)), (8, Some(2)), (9, None)],
        ),
        (
            "b.json",
            "[{\n \"n\": 1\n}, {\n \"n\": 2\n}, {\n \"n\": 3\n}]",
            &[(2, Some(1)), (4, Some(2)), (6, Some(3))],
        ),
        ("a.jsonl", &many, &[(1, Some(1)), (25_000, Some(25_000))]),
    ];
    for (name, text, lines) in files {
        let script = format!("$a = read from '{name}';\n$n = transform $a into n;");
        let sandbox = Sandbox::with(&[(name, text), ("s.meteor", &script)]);
        for (line, record) in lines {
            let outcome = sandbox.freshet(&["trace", "s.meteor", &format!("{name}:{line}")]);
            match record {
                Some(n) => {
                    assert!(outcome.stdout.ends_with(&format!("$n\n  + {n}\n")), "{name}:{line} {outcome:?}")
                }
                None => assert!(outcome.stderr.contains("holds no record"), "{name}:{line} {outcome:?}"),
            }
        }
    }
}

#[test]
fn a_trace_takes_back_one_of_two_equal_records() {
    let script = "a = LOAD 'a' AS (x);\nr = RANK a;\nd = DISTINCT a;";
    let trace =
        Sandbox::with(&[("a", "x\ny\nx\n"), ("s.pig", script)]).succeed(&["trace", "s.pig", "a:3"]).stdout;
    assert_eq!(
        trace,
        "s.pig:1  a\n  + (x)\ns.pig:2  r\n  + (3,x)\ns.pig:3  d: dropped here, or merged without a difference\n"
    );
}

#[test]
fn a_pattern_counts_as_reading_its_graph() {
    let script = "g = RDFLOAD('g.nt');\nf = BGP_FILTER g BY { ?s <p:knows> ?o };\nILLUSTRATE f;";
    let sandbox =
        Sandbox::with(&[("s.pig", script), ("g.nt", "<p:a> <p:knows> <p:b> .\n<p:a> <p:age> \"3\" .\n")]);
    assert!(sandbox.succeed(&["trace", "s.pig", "g.nt:2"]).stdout.contains("f: dropped here"));
    assert!(sandbox.succeed(&["run", "s.pig"]).stdout.starts_with("g\nsubject"));
    let report = sandbox.succeed(&["explain", "--analyze", "--format", "json", "s.pig"]).stdout;
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["statements"][1]["measured"]["rows_in"], 2);
}

#[test]
fn illustrate_finds_the_few_rows_that_pass_a_filter_and_meet_in_a_join() {
    let sandbox = totals();
    sandbox.write("sales.tsv", String::from_iter((0..900).map(|n| format!("s{}\t{}\n", n % 300, n - 600))));
    sandbox.write("shops.tsv", "none\tBergen\ns250\tOslo\n");
    sandbox.write("s.pig", TOTALS.replace("STORE j INTO 'out'", "ILLUSTRATE j"));
    let shown = sandbox.succeed(&["run", "s.pig"]).stdout;
    let tables = Vec::from_iter(shown.trim_end().split("\n\n"));
    assert_eq!(
        Vec::from_iter(tables.iter().flat_map(|it| it.lines().next())),
        ["s", "good", "g", "best", "cities", "j"]
    );
    assert!(tables[..5].iter().all(|table| table.contains("s250")), "{shown}");
    assert!(tables[0].ends_with("(3 rows)") && tables[1].ends_with("(2 rows)"), "{shown}");
    assert!(tables[5].ends_with("Oslo\n(1 row)"), "{shown}");
}

#[test]
fn analyze_counts_the_rows_and_the_state_of_each_line() {
    let sandbox = totals();
    let report: Value =
        serde_json::from_str(&sandbox.succeed(&["explain", "--analyze", "--format", "json", "s.pig"]).stdout)
            .unwrap();
    let figures = report["statements"].as_array().unwrap().iter().map(|it| {
        let measured = &it["measured"];
        assert!(measured["seconds"].as_f64().unwrap() > 0.0);
        json!([
            it["line"],
            it["inputs"],
            measured["rows_in"],
            measured["rows_out"],
            measured["state_bytes"] != 0
        ])
    });
    let expected = json!([
        [1, [], null, 4, true],
        [2, [0], 4, 3, false],
        [3, [1], 3, 2, true],
        [4, [2], 2, 2, false],
        [5, [], null, 1, true],
        [6, [3, 4], 3, 1, true],
    ]);
    assert_eq!(Value::from_iter(figures), expected);
    assert!(sandbox.succeed(&["explain", "--analyze", "s.pig"]).stdout.contains("rows in  rows out"));
    assert!(!sandbox.path("out").exists());
}

#[test]
fn a_scripts_text_stays_text_in_drawings() {
    let sandbox = Sandbox::with(&[("s.meteor", "$a = ['\"];<b>\\\\'];\n$b = unique $a;\ndisplay $b;")]);
    let drawn = |format: &str| sandbox.succeed(&["explain", "--format", format, "s.meteor"]).stdout;
    assert!(drawn("dot").contains(r#"n0_0 [label="$a\n1: $a = ['\"];<b>\\\\'];"];"#), "{}", drawn("dot"));
    assert!(drawn("dot").contains("n0_0 -> n0_1;") && drawn("mermaid").contains("n1_1 --> n1_2"));
    assert!(drawn("mermaid").contains("'#34;#93;;#60;b#62;"), "{}", drawn("mermaid"));
    let plan: Value = serde_json::from_str(&drawn("json")).unwrap();
    assert_eq!(plan["stages"][0][1], json!({"primitive": "Accumulate by 1 key", "steps": [], "inputs": [0]}));
}

#[test]
fn the_reference_comes_from_the_declarations() {
    let sandbox = Sandbox::with(&[]);
    let list = sandbox.succeed(&["operators"]).stdout;
    assert!(list.contains("Package cleansing\n") && list.contains(" TOKENIZE") && !list.contains("(line)"));
    let entry = sandbox.succeed(&["operators", "split", "array"]).stdout;
    assert!(
        entry.starts_with("$out = split $in\n        on [$name =] EXPRESSION\n        [into EXPRESSION];"),
        "{entry}"
    );
    assert!(sandbox.succeed(&["operators", "pig:upper"]).stdout.starts_with("UPPER(x1)\n"));
    assert!(sandbox.succeed(&["operators", "count"]).stdout.contains("COUNT(") && !list.contains(" in_set"));
    assert!(sandbox.freshet(&["operators", "fliter"]).stderr.contains("did you mean `filter`?"));
    assert!(sandbox.succeed(&["completions", "bash"]).stdout.contains("--analyze"));
}

#[test]
fn the_command_line_names_no_internal_crate() {
    let sources = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for name in crate::sandbox::files_under(&sources) {
        let text = std::fs::read_to_string(sources.join(&name)).unwrap();
        let banned: &[&str] =
            if name.starts_with("cli/") { &["freshet_", "crate::engine"] } else { &["pub(crate)"] };
        assert!(
            banned.iter().all(|it| !text.contains(it)),
            "{name} lets the command line use what is not public"
        );
    }
}

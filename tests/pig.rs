//! Pig Latin beyond the cases: what faults say, and corners that the cases leave out.

use crate::sandbox::Sandbox;

const LOADS: &str = "a = LOAD 'a.tsv' AS (k:int, s:chararray); b = LOAD 'b.tsv' AS (k:int, n:long);\n";

fn sandbox(statements: &str) -> Sandbox {
    let script = format!("{LOADS}{statements}");
    Sandbox::with(&[("s.pig", &script), ("a.tsv", "1\tx y\n2\tz\n\tw\n"), ("b.tsv", "1\t0\n1\t5\n3\t7\n")])
}

#[track_caller]
fn dumps(statements: &str, rows: &str) {
    let sandbox = sandbox(&format!("{statements}\nDUMP o;"));
    for options in [&[][..], &["--no-optimize"]] {
        let printed = sandbox.succeed(&[&["run", "s.pig"], options].concat()).stdout;
        assert_eq!(printed.replace('\n', " ").trim_end(), rows, "{statements}");
    }
}

#[track_caller]
fn fails(statements: &str, words: &[&str]) {
    let outcome = sandbox(statements).freshet(&["run", "s.pig"]);
    let says_it = words.iter().all(|word| outcome.stderr.contains(word));
    assert!(matches!(outcome.code, Some(1 | 2)) && says_it, "{words:?}: {outcome:?}");
}

#[test]
fn syntax_errors_name_the_word_and_suggest_one() {
    fails("o = FILTR a BY k > 1;", &["s.pig:2:5", "`FILTR`", "did you mean `FILTER`"]);
    fails("STOR a INTO 'o';", &["s.pig:2:1", "did you mean `STORE`"]);
    fails("o = FOREACH a GENRATE k;", &["did you mean `GENERATE`"]);
    fails("o = FOREACH a { x = k; GENRATE x; };", &["did you mean `GENERATE`"]);
    fails("o = FILTER a WHERE k > 1;", &["expected BY, but found `WHERE`"]);
    fails("o = FILTER a BY k > ;", &["expected an expression, but found `;`"]);
    fails("o = FILTER a BY k = 1;", &["compare with `==`"]);
    fails("o = FILTER a BY k > 1\nDUMP o;", &["s.pig:3:1", "with `;`"]);
    fails("o = FILTER a BY s == 'x;", &["no closing `'`"]);
    fails("o = LOAD 'a.tsv' AS (k:chararay);", &["did you mean `chararray`"]);
    fails("o = FILTER a BY (k > 1", &["the script ends", "`)`"]);
}

#[test]
fn faults_point_at_the_script_after_substitution() {
    fails("%declare long 'k > 0 AND k < 100'\no = FILTER a BY $long AND kk > 1;", &["s.pig:3:27", "`kk`"]);
    fails("DEFINE m(r) RETURNS x {\n$x = FILTER $r BY q > 1; };\no = m(a);", &["s.pig:3:19", "s.pig:4:5"]);
}

#[test]
fn a_dot_after_a_join_suggests_colons() {
    fails("j = JOIN a BY k, b BY k; o = FOREACH j GENERATE a.k; DUMP o;", &["did you mean `a::k`"]);
}

#[test]
fn what_is_not_built_is_refused() {
    fails("kill job_1;", &["`kill` is not supported"]);
    fails("SET textinputformat.record.delimiter '|';", &["not supported"]);
}

#[test]
fn scripts_that_would_never_end_are_refused() {
    let generate = |expression: String| format!("o = FOREACH a GENERATE {expression}; DUMP o;");
    for opening in ["(", "- ", "NOT ", "k + ", "(int)", "CASE ", "k > 0 ? 1 : ", "TOBAG("] {
        fails(&generate(opening.repeat(5000) + "k"), &["nested more than 256"]);
    }
    fails(&generate("ABS((".repeat(100) + "k"), &["expected"]);
    fails(&format!("o = FOREACH a {{ x = k; {} GENERATE x; }};", "x = x + x; ".repeat(64)), &["operations"]);
    fails(&format!("%declare p 'xx'\n{}", "%declare p '$p$p'\n".repeat(64)), &["longer than"]);
    fails("DEFINE m(r) RETURNS x { $x = m($r); }; o = m(a);", &["calls itself"]);
}

#[test]
fn long_lists_are_not_nesting() {
    let numbers: Vec<_> = (2..2000).map(|number| number.to_string()).collect();
    dumps(&format!("o = FILTER a BY k IN ({});", numbers.join(", ")), "(2,z)");
}

#[test]
fn a_guard_keeps_a_failing_operand_from_running() {
    dumps("o = FOREACH b GENERATE (n != 0 AND 10 % n == 0 ? 1 : 0);", "(0) (1) (0)");
    dumps("o = FILTER b BY n != 0 AND 10 % n == 0;", "(1,5)");
    fails("o = FOREACH b GENERATE 10 % n; DUMP o;", &["`%` by zero"]);
}

#[test]
fn order_lasts_through_later_statements() {
    dumps("s = ORDER a BY k DESC; o = FOREACH s GENERATE FLATTEN(TOKENIZE(s));", "(z) (x) (y) (w)");
    dumps("s = ORDER b BY n DESC; p = FOREACH s GENERATE k; o = LIMIT p 2;", "(3) (1)");
    dumps("r = LOAD 'b.tsv'; o = ORDER r BY $1 DESC;", "(3,7) (1,5) (1,0)");
    dumps("o = RANK (ORDER b BY n DESC);", "(1,3,7) (2,1,5) (3,1,0)");
    dumps("o = RANK b BY k;", "(1,1,0) (1,1,5) (3,3,7)");
    dumps(
        "c = FOREACH (GROUP a ALL) GENERATE COUNT(a) AS n; o = LIMIT (ORDER b BY n DESC) c.n;",
        "(3,7) (1,5)",
    );
}

#[test]
fn materialize_changes_nothing_and_is_no_reserved_word() {
    dumps("materialize = FILTER a BY k == 2; MATERIALIZE materialize; o = materialize;", "(2,z)");
}

#[test]
fn a_nested_foreach_maps_a_bag() {
    let block = "{ x = FOREACH b GENERATE n + 1 AS m; GENERATE group, SUM(x.m); }";
    dumps(&format!("o = FOREACH (GROUP b BY k) {block}"), "(1,7) (3,8)");
}

#[test]
fn functions_follow_java() {
    let cases = [
        ("SUBSTRING('aé😀b', 1, 4), SUBSTRING('ab', 1, 9), SUBSTRING('ab', 3, 9)", "(é😀,b,)"),
        (
            "INDEXOF('😀ab', 'b'), INDEXOF('aa', 'a', 1), LAST_INDEX_OF('aba', 'a'), INDEXOF('a', 'z')",
            "(3,1,2,-1)",
        ),
        (
            "STRSPLIT('a,b,,', ','), STRSPLIT('a,b,,', ',', -1), STRSPLIT('a,b,c', ',', 2)",
            "((a,b),(a,b,,),(a,b,c))",
        ),
        ("STRSPLIT('ab', ''), STRSPLIT(' a b'), REPLACE('baac', 'a*', 'X')", "((a,b),(,a,b),XbXXcX)"),
        (
            r"SPRINTF('%2\$s %1\$x %3$.1e %4$,.2f', -1L, 'a', 9.99, 1234.005)",
            "(a ffffffffffffffff 1.0e+01 1,234.01)",
        ),
        (
            r"ToString(ToDate('2021-01-03T00:07:09.05+05:30'), 'EEE EEEE MMM d yy xxxx-ww-e DDD h k a SS Z ZZZ \'o\'\'c\'')",
            "(Sun Sunday Jan 3 21 2020-53-7 003 12 24 AM 05 +0530 +05:30 o'c)",
        ),
        (
            "ToDate('9999-12-31 23:59:59'), ToDate('2020-W01-3'), ToDate('02-29', 'MM-dd'), (datetime)'2020-13'",
            "(9999-12-31T23:59:59.000Z,2020-01-01T00:00:00.000Z,2000-02-29T00:00:00.000Z,)",
        ),
        (
            "SubtractDuration(ToDate('2020-03-31'), 'P1MT-1.5S'), ToString(ToDate('Jul 2020 PDT', 'MMM y z', 'Europe/Oslo'), 'H z')",
            "(2020-02-29T00:00:01.500Z,9 CEST)",
        ),
        (
            "1BD / 4, 2.0BD / 3, 1.0BD * 1.00BD, -7BI % 3, -7BI / 2, (bigdecimal)1.0, (int)4294967297BI, AVG({1BI, 0BI, 1BI})",
            "(0.250000,0.666667,1.000,2,-3,1.0,1,0.6666666666666666666666666666666667)",
        ),
        (
            "SPRINTF('%tF %<tb %c %#x %,d %.2f', 0L, 65, 255, 1234BI, 1.005BD), DIFF(1, 2), DIFF(1, 1)",
            "(1970-01-01 Jan A 0xff 1,234 1.01,{(1),(2)},{})",
        ),
        ("DIFF({1, 2}, {2, 3}), SUBTRACT({1, 1, 2}, {2}), KEYSET(['k'#1])", "({(1),(3)},{(1)},{(k)})"),
        (
            "EqualsIgnoreCase('É', 'é'), ROUND(-2.5), ROUND(0.49999999999999994), -2147483648 - 1",
            "(true,-2,0,2147483647)",
        ),
    ];
    for (expressions, row) in cases {
        dumps(&format!("o = FOREACH (FILTER a BY k == 1) GENERATE {expressions};"), row);
    }
}

#[test]
fn counting_a_bag_converts_no_field() {
    let sandbox = sandbox("o = FOREACH (GROUP b BY k) GENERATE COUNT_STAR(b), IsEmpty(b); DUMP o;");
    let plan = sandbox.succeed(&["explain", "s.pig"]).stdout;
    assert!(plan.contains("(int)") && !plan.contains("(long)"), "{plan}");
}

#[test]
fn limit_and_rank_follow_the_file() {
    dumps("o = LIMIT a 2;", "(1,x y) (2,z)");
    dumps("o = RANK a;", "(1,1,x y) (2,2,z) (3,,w)");
    dumps("c = ACCUMULATE b GENERATE MIN(k) AS n; o = LIMIT a c.n;", "(1,x y)");
    dumps("o = FOREACH a GENERATE UniqueID(), s;", "(0-0,x y) (0-1,z) (0-2,w)");
}

#[test]
fn randomness_depends_on_the_seed_and_the_rows_alone() {
    let sandbox = sandbox(
        "r = LOAD 'many'; DUMP (SAMPLE r 0.3); SPLIT r INTO x IF RANDOM() < 0.5, y OTHERWISE;
         DUMP (ACCUMULATE (UNION x, y) GENERATE COUNT($0));
         DUMP (ACCUMULATE (DISTINCT (FOREACH r GENERATE RANDOM())) GENERATE COUNT($0));",
    );
    let run = |options: &[&str]| sandbox.succeed(&[&["run", "s.pig"], options].concat()).stdout;
    sandbox.write("many", "1\n2\n".repeat(300));
    run(&["--state", "state"]);
    sandbox.write("many", "2\n1\n".repeat(500));
    let printed = run(&["--workers", "1"]);
    assert!(
        (252..352).contains(&printed.lines().count()) && printed.ends_with("(1000)\n(1000)\n"),
        "{printed}"
    );
    assert_eq!(printed, run(&["--workers", "3", "--no-optimize"]));
    assert_eq!(printed, run(&["--state", "state"]));
    assert_ne!(printed, run(&["--seed", "1"]));
    fails("o = SAMPLE a 50;", &["from 0 to 1"]);
}

#[test]
fn over_computes_window_functions() {
    let cases = [
        ("'sum(long)', 1, 1", "(5 12 12)"),
        ("'avg(long)'", "(0.0 2.5 4.0)"),
        ("'min(long)', 1, 0", "(0 0 5)"),
        ("'max(long)', 0, -1", "(7 7 7)"),
        ("'lag', -1, -1, 1, -9", "(-9 0 5)"),
        ("'rank', -1, -1, 1", "(1 1 3)"),
        ("'ntile', -1, -1, 2", "(1 1 2)"),
    ];
    for (function, rows) in cases {
        dumps(
            &format!("o = FOREACH (GROUP b ALL) GENERATE BagToString(Over(b.(n, k), {function}), ' ');"),
            rows,
        );
    }
    fails("o = FOREACH (GROUP b ALL) GENERATE Over(b, 'median');", &["no function `median`"]);
}

#[test]
fn a_nested_block_flattens_and_limits_by_a_field() {
    let block = "{ t = FOREACH a GENERATE k, FLATTEN(TOKENIZE(s)); l = LIMIT t SIZE(a); GENERATE t, l; }";
    dumps(&format!("o = FOREACH (GROUP a ALL) {block}"), "({(,w),(1,x),(1,y),(2,z)},{(,w),(1,x),(1,y)})");
}

#[test]
fn accumulate_gives_one_row() {
    dumps("o = ACCUMULATE a GENERATE count(k), COUNT_STAR(*), AVG(k * 2) AS m, MAX(s);", "(2,3,3.0,z)");
    dumps("o = ACCUMULATE (FILTER b BY k > 9) GENERATE COUNT(k), SUM(n);", "(0,)");
    fails("o = ACCUMULATE a GENERATE k;", &["`k` is not an aggregate"]);
}

#[test]
fn the_small_liberties_are_taken() {
    dumps(
        "in = LOAD 'b.tsv' AS (k int, n long); output = FILTER in BY !(k == 3) && (n > 1 || k != 1); o = output;",
        "(1,5)",
    );
    dumps("o = FOREACH (LIMIT a 1) GENERATE ‘it's -- so’, 'a\nb';", "(it's -- so,a b)");
    fails("o = FILTER a BY s == 'x;\nSTORE o INTO 'p';", &["line 2 may lack its closing quote"]);
}

#[test]
fn display_and_explain_print() {
    let printed = sandbox("DISPLAY (FOREACH a GENERATE s, 1); EXPLAIN b;").succeed(&["run", "s.pig"]).stdout;
    assert!(
        printed.starts_with("%table\ns\t$1\nw\t1\nx y\t1\nz\t1\n") && printed.contains("'b.tsv'"),
        "{printed}"
    );
}

#[test]
fn a_key_may_be_random() {
    dumps(
        "j = JOIN a BY k + (int)RANDOM(), b BY k + (int)RANDOM(); o = FOREACH j GENERATE s, n;",
        "(x y,0) (x y,5)",
    );
}

#[test]
fn a_bloom_filter_is_stored_and_used() {
    dumps(
        "DEFINE build BuildBloom('jenkins', '100', '0.1'); STORE (FOREACH (GROUP b ALL) GENERATE build(b.k)) INTO 'f';
         DEFINE may_join Bloom('f'); o = FILTER a BY may_join(k);",
        "(1,x y)",
    );
}

#[test]
fn describe_looks_into_a_block() {
    let block = "o = FOREACH (GROUP a ALL) { d = DISTINCT a.s; GENERATE COUNT(d); };";
    dumps(&format!("{block} DESCRIBE o::d;"), "o::d: {s: chararray} (3)");
    fails(&format!("{block} DESCRIBE o::e;"), &["no nested alias `e`"]);
    fails("EXPLAIN -dot a;", &["without options"]);
}

#[test]
fn a_date_that_cannot_be_fails_the_run() {
    let calls =
        ["'999999999999999999', 'CCCCCCCCCCCCCCCCCC'", "'2021-03-14 02', 'y-M-d H', 'America/New_York'"];
    for arguments in calls {
        fails(&format!("DUMP (FOREACH a GENERATE ToDate({arguments}));"), &["does not fit its format"]);
    }
}

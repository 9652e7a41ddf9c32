//! Data faults in Meteor: they fail the run, `try` catches them, and `--rejects` leaves their records out.

use serde_json::{Value, json};

use crate::sandbox::{Outcome, Sandbox};

const FILES: [(&str, &str); 4] = [
    (
        "orders.jsonl",
        "{\"id\":1,\"cust\":17,\"rate\":\"5\"}\n\n{\"id\":2,\"cust\":17,\"rate\":\"12%\"}\n{\"id\":3,\"cust\":18,\"rate\":\"7\"}\n",
    ),
    ("numbered.jsonl", "{\"cust\":18,\"town\":\"Oak\"}\n{\"cust\":\"n/a\",\"town\":\"Ash\"}\n"),
    ("spelled.jsonl", "{\"cust\":\"17\",\"town\":\"Elm\"}\n"),
    ("out.jsonl", "old\n"),
];

const PLACEMENTS: [&[&str]; 3] = [&[], &["--no-optimize", "--workers", "3"], &["--state", "state"]];

/// The statements are on line 2, and leave their result in `$x`.
fn sandbox(statements: &str) -> Sandbox {
    let sandbox = Sandbox::with(&FILES);
    let reads =
        "$o = read from 'orders.jsonl'; $n = read from 'numbered.jsonl'; $s = read from 'spelled.jsonl';";
    sandbox.write("job.meteor", format!("{reads}\n{statements}\nwrite $x to 'out.jsonl';"));
    sandbox
}

fn run(sandbox: &Sandbox, flags: &[&str]) -> Outcome {
    sandbox.freshet(&[&["run", "job.meteor"], flags].concat())
}

fn lines(sandbox: &Sandbox, name: &str) -> Value {
    sandbox.read(name).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

#[track_caller]
fn gives(statements: &str, want: Value) {
    let sandbox = sandbox(statements);
    for flags in PLACEMENTS {
        let Outcome { code, stderr, .. } = run(&sandbox, flags);
        assert!(code == Some(0) && !stderr.contains("warning"), "{statements} {flags:?}: {stderr}");
        assert_eq!(lines(&sandbox, "out.jsonl"), want, "{statements} {flags:?}");
    }
}

/// It fails in every placement, and with the usual one the message has the words.
#[track_caller]
fn fails(statements: &str, words: &[&str]) {
    let sandbox = sandbox(statements);
    for flags in PLACEMENTS {
        let Outcome { code, stderr, .. } = run(&sandbox, flags);
        assert!(
            matches!(code, Some(1 | 2)) && stderr.contains("job.meteor:2:"),
            "{statements} {flags:?}: {stderr}"
        );
        assert!(
            !flags.is_empty() || words.iter().all(|word| stderr.contains(word)),
            "{statements}: {stderr}"
        );
        assert_eq!(sandbox.read("out.jsonl"), "old\n");
    }
}

#[test]
fn a_data_fault_fails_the_run_and_names_the_row() {
    let words = ["orders.jsonl:3", "\"12%\"", "try(...)"];
    fails("$x = transform $o into (double) rate;", &words);
    fails("$x = transform $o into {id, r: (int) rate}; $x = transform $x into id;", &words);
    fails("$x = filter $o where (int) rate > 1; $x = filter $x where id != 2;", &words);
    fails("$x = group $o by cust into sum(map($o, fn(r) { (int) r.rate }));", &words);
    fails("$x = union all $s, $o; $x = sort $x on id; $x = transform $x into (int) rate;", &words);
    fails("$x = group $o into sum($o[*].rate);", &["orders.jsonl:1", "\"5\"", "3"]);
    fails("$x = transform $o into id * 9223372036854775807;", &["orders.jsonl:3", "overflows"]);
    fails(
        "$x = group $o into {n: count($o), s: sum($o[*].id + 9223372036854775000)}; $x = transform $x into n;",
        &["overflows"],
    );
    fails("$x = transform $o into ln(id - 1);", &["orders.jsonl:1", "finite"]);
    fails("$x = transform $o into date(20240424 + id);", &["20240425", "'%Y%m%d'"]);
    fails("$x = transform $o into date(45406 + id);", &["45407", "addDays"]);
    fails("$x = transform $o into date(1714003200 + id);", &["seconds since 1970"]);
}

#[test]
fn the_line_is_found_in_each_kind_of_text() {
    let rows = |row: &dyn Fn(usize) -> String| String::from_iter((0..20_000).map(row));
    let v = |at: usize| if at == 19_000 { "bad" } else { "1" };
    for (name, text, line) in [
        ("in.csv", format!("note,v\r\n{}", rows(&|at| format!("\"two\r\nlines\",{}\r\n", v(at)))), 38_002),
        (
            "in.json",
            format!("[\n{}  {{}}\n]\n", rows(&|at| format!("  {{\n\"v\": \"{}\"}},\n", v(at)))),
            38_002,
        ),
        ("in.json", rows(&|at| format!("{{\"v\": \"{}\"}}\n\n", v(at))), 38_001),
    ] {
        let script =
            format!("$a = read from '{name}'; $a = transform $a into (int) v; write $a to 'out.json';");
        let stderr = run(&Sandbox::with(&[(name, &text), ("job.meteor", &script)]), &[]).stderr;
        assert!(stderr.contains(&format!("{name}:{line}: a value cannot be cast")), "{stderr}");
    }
}

#[test]
fn try_gives_null_for_a_fault_anywhere_within() {
    gives("$x = transform $o into try((int) rate + 1);", json!([6, null, 8]));
    gives("$x = transform $o into try(coalesce((int) rate, 0));", json!([5, null, 7]));
    gives("$x = transform $o into map([rate], fn(r) { try((int) r) });", json!([[5], [null], [7]]));
    gives("$x = group $o by cust into try(sum(map($o, fn(r) { (int) r.rate })));", json!([null, 7]));
    gives("$x = group $o into sum(map($o, fn(r) { try((int) r.rate) }));", json!([12]));
    gives("$x = transform $n into try(length(town) + sum($o[*].rate));", json!([null, null]));
    gives("$x = transform $n into try(length(town) + sum($o[*].id));", json!([9, 9]));
    gives(
        "$x = [['2024-03-01', '2020-01-01'], ['x', '2020-01-01']]; $x = transform $x into try($x[0] - $x[1]).year;",
        json!([4, null]),
    );
}

#[test]
fn a_fault_of_user_code_is_a_data_fault() {
    if !crate::runtimes::has_all_for("pythonudf", "a fault of user code") {
        return;
    }
    let sandbox =
        sandbox("f = pythonudf('f.py', 'f'); $x = transform $o into [try(f(rate)), id < 3 ? 0 : f(id - 3)];");
    sandbox.write("f.py", "def f(x: object) -> int:\n    return 70 // int(x)\n");
    let Outcome { code, stderr, .. } = run(&sandbox, &[]);
    assert!(code == Some(1) && stderr.contains("orders.jsonl:4: `f` raised ZeroDivisionError"), "{stderr}");
    sandbox.succeed(&["run", "job.meteor", "--rejects", "bad.jsonl"]);
    assert_eq!(lines(&sandbox, "out.jsonl"), json!([[14, 0], [null, 0]]));
}

#[test]
fn null_and_division_by_zero_give_null() {
    let nulls = "[id / 0, id % 0, div(id, 0), id + null, substring(rate, null), pow(id, null), addDays('2024-01-01', null)]";
    gives(&format!("$x = transform $o into count({nulls});"), json!([0, 0, 0]));
}

#[test]
fn a_row_that_never_reaches_an_expression_raises_nothing() {
    gives("$x = filter $o where id != 2 and (int) rate > 5; $x = transform $x into id;", json!([3]));
    gives("$x = join $o, $n where $o.cust == $n.cust and (int) $o.rate > 5 into $o.id;", json!([3]));
    gives("$x = semi join $o, $n where (int) $o.rate > 5 and $o.cust == $n.cust into id;", json!([3]));
    gives("$x = anti join $o, $n where $o.cust == $n.cust and (int) $o.rate > 5 into id;", json!([1, 2]));
    gives("$x = join $o, $n where $o.id != 2 and (int) $o.rate + 11 == $n.cust into $o.id;", json!([3]));
    gives(
        "$x = join $o, $n where $o.cust == $n.cust into $o.rate; $x = filter $x where (int) $x > 5;",
        json!(["7"]),
    );
    gives(
        "$x = group $o by cust into count($o) > 1 ? 0 : sum(map($o, fn(r) { (int) r.rate }));",
        json!([0, 7]),
    );
}

#[test]
fn rejected_records_are_left_out_and_listed_alike_in_every_placement() {
    let of_line = json!([{
        "file": "orders.jsonl", "line": 3, "reason": "a value cannot be cast to int: \"12%\" (job.meteor:2)",
        "text": "{\"id\":2,\"cust\":17,\"rate\":\"12%\"}",
    }]);
    let of_script = json!([{
        "file": "job.meteor", "line": 2, "reason": "a value cannot be cast to int: \"12%\"", "text": "\"12%\"",
    }]);
    for (statements, rows, rejects) in [
        ("$x = transform $o into {id, r: (int) rate}; $x = transform $x into id;", json!([1, 3]), &of_line),
        ("$x = group $o by cust into sum(map($o, fn(r) { (int) r.rate }));", json!([5, 7]), &of_line),
        (
            "$x = join $o, $n preserve $o where (int) $o.rate + 11 == $n.cust into $o.id;",
            json!([1, 3]),
            &of_line,
        ),
        (
            "$x = transform $o into rate; $x = unique $x; $x = transform $x into (int) $x;",
            json!([5, 7]),
            &of_script,
        ),
    ] {
        let sandbox = sandbox(statements);
        for flags in PLACEMENTS.into_iter().chain([PLACEMENTS[2], &["--processes", "2"]]) {
            let Outcome { code, stderr, .. } = run(&sandbox, &[flags, &["--rejects", "bad.jsonl"]].concat());
            assert!(
                code == Some(0) && stderr.contains("rejected 1 record"),
                "{statements} {flags:?}: {stderr}"
            );
            assert_eq!(
                (&lines(&sandbox, "out.jsonl"), &lines(&sandbox, "bad.jsonl")),
                (&rows, rejects),
                "{flags:?}"
            );
        }
        assert_eq!(run(&sandbox, PLACEMENTS[2]).code, Some(1));
        sandbox.write("orders.jsonl", FILES[0].1.replace("12%", "12"));
        sandbox.succeed(&["run", "job.meteor", "--state", "state", "--rejects", "bad.jsonl"]);
        assert_eq!(sandbox.read("bad.jsonl"), "");
    }
}

#[test]
fn a_number_is_not_ordered_against_text() {
    for statement in [
        "filter $n where cust > 1",
        "sort $n on cust",
        "sort $n on [town, cust]",
        "group $n into max($n[*].cust)",
        "group $n into min($n[*].cust)",
        "group $n into median($n[*].cust)",
        "group $n into sort($n[*].cust)",
        "group $n into sortBy($n, fn(r) { r.cust })[0]",
        "transform $n into max(cust, 3)",
    ] {
        fails(&format!("$x = {statement};"), &["\"n/a\""]);
    }
    gives("$x = group $n by town into max($n[*].cust);", json!([18, "n/a"]));
    gives("$x = group $o into sortBy($o, fn(r) { hash(r.id > 0) + (3 - r.id) })[*].id;", json!([[3, 2, 1]]));

    let sandbox = sandbox("$x = sort $n on cust;");
    for (text, code) in
        [("{\"cust\":\"a\"}", 0), ("{\"cust\":1}", 0), (FILES[1].1, 1), ("{\"cust\":\"b\"}", 0)]
    {
        sandbox.write("numbered.jsonl", text);
        assert_eq!(run(&sandbox, PLACEMENTS[2]).code, Some(code), "{text}");
    }
}

#[test]
fn a_number_is_not_compared_with_text_that_spells_one() {
    for statements in [
        "filter $s where cust == 17",
        "filter $s where cust != 18",
        "filter $o where cust in $s[*].cust",
        "join $o, $s where $o.cust == $s.cust into 1",
        "join $o, $s preserve $o where $s.cust == $o.id into 1",
        "join $o, $s into [$o.cust, $s.cust]; $x = filter $x where $x[0] == $x[1]",
        "semi join $o, $s where $o.cust == $s.cust",
        "anti join $s, $o where $o.cust == $s.cust",
        "group $o by cust, $s by cust",
        "subtract $o, $s",
        "intersect $o, $s",
        "[['17', 'x']]; $x = replace $o on cust with $x",
    ] {
        fails(&format!("$x = {statements};"), &["\"17\"", "(int)"]);
    }
    gives("$x = filter $n where cust == 18; $x = transform $x into town;", json!(["Oak"]));
    gives("$x = join $o, $s where $o.cust == (int) $s.cust into $o.id;", json!([1, 2]));
    gives("$x = join $o, $s where try($o.cust == $s.cust) into $o.id;", json!([]));
}

#[test]
fn a_date_meets_the_string_that_spells_it() {
    let sets = "$d = [{day: date('2024-04-25')}, {day: date('2024-04-26')}]; $t = [{day: '2024-04-25'}, {day: '25 Apr 2024'}];";
    let first = json!(["2024-04-25"]);
    gives(&format!("{sets} $x = semi join $d, $t where $d.day == $t.day into day;"), first.clone());
    gives(&format!("{sets} $x = semi join $t, $d where $d.day == $t.day into day.month;"), json!([4, 4]));
    gives(
        &format!("{sets} $x = anti join $d, $t where $d.day == $t.day into substring(day, 8);"),
        json!(["26"]),
    );
    gives(
        &format!(
            "{sets} $k = [['2024-04-25', 'x']]; $x = replace $d on day with $k; $x = transform $x into day;"
        ),
        json!(["2024-04-26", "x"]),
    );
    gives(&format!("{sets} $x = transform $d into min(day, '2024-04-25'); $x = unique $x;"), first);
    fails(&format!("{sets} $x = group $d by day, $t by day;"), &["date(...)"]);
    fails(&format!("{sets} $x = filter $d where day == '04/05/2024';"), &["%d/%m/%Y"]);
}

#[test]
fn a_join_overwrites_no_field() {
    let sets = "$a = [{id: 1, label: 'one'}, {id: 2, label: 'two'}]; $b = [{id: 1.0, label: 'uno'}]; $c = [{id: 1, n: 5}];";
    fails(
        &format!("{sets} $x = join $a, $b where $a.id == $b.id; $x = transform $x into id;"),
        &["`label`", "`into`"],
    );
    let merged = json!([{"id": 1, "label": "one", "n": 5}, {"id": 2, "label": "two"}]);
    gives(&format!("{sets} $x = join $a, $c preserve $a where $a.id == $c.id;"), merged);
}

#[test]
fn unique_keeps_the_first_record_of_an_order() {
    gives("$x = sort $o on id order desc; $x = unique $x on cust; $x = transform $x into id;", json!([3, 2]));
}

#[test]
fn a_parameter_is_used_and_hides_no_field() {
    let sandbox = sandbox("cutoff = 1; $x = filter $o where id > cutoff + more;");
    let misspelt = run(&sandbox, &["-p", "more=0", "-p", "cutof=2"]);
    assert!(
        misspelt.code == Some(2) && misspelt.stderr.contains("`cutof`\nhelp: did you mean `cutoff`"),
        "{misspelt:?}"
    );
    sandbox.write("other.meteor", "$a = [unit]; write $a to 'unit.json';");
    sandbox.write("shared.params", "more = 0\nelsewhere = 1\n");
    sandbox.succeed(&["run", "job.meteor", "other.meteor", "--param-file", "shared.params", "-p", "unit=1"]);
    fails(
        "size = 2; $x = transform $o into {size: id}; $x = filter $x where size > 1;",
        &["both a constant and a column"],
    );
    gives("size = 2; $x = transform $o into {size: id}; $x = transform $x into $x.size;", json!([1, 2, 3]));
}

#[test]
fn in_pig_a_failed_cast_is_a_warning_but_a_sum_must_not_overflow() {
    let sandbox = Sandbox::with(&[("in.tsv", "9000000000000000000\nx\n9000000000000000000\n")]);
    let run = |item: &str| {
        sandbox.write(
            "job.pig",
            format!("s = LOAD 'in.tsv' AS (n:long); t = FOREACH (GROUP s ALL) GENERATE {item}; DUMP t;"),
        );
        sandbox.freshet(&["run", "job.pig"])
    };
    let (mean, sum) = (run("AVG(s.n)"), run("SUM(s.n)"));
    assert!(mean.stdout == "(9.0E18)\n" && mean.stderr.contains("warning"), "{mean:?}");
    assert!(sum.code == Some(1) && sum.stderr.contains("18000000000000000000"), "{sum:?}");
}

#[test]
fn checks_cost_neither_a_bag_nor_a_cross_product_nor_whole_records() {
    let plan = |statements: &str| {
        let explained = sandbox(statements).succeed(&["explain", "job.meteor"]).stdout;
        explained[explained.find("] Source").unwrap()..].to_owned()
    };
    let totals =
        "{s: sum($o[*].id * 2), m: mean($o[*].id), x: max($o[*].id), t: sortBy($o, fn(r) { -r.id })[0]}";
    let grouped = plan(&format!("$x = group $o by cust into {totals};"));
    assert!(!grouped.contains("bag #"), "{grouped}");
    let narrowed = plan("$x = transform $o into {$o.*, r: (int) rate}; $x = transform $x into id;");
    assert!(narrowed.contains("reading id, rate"), "{narrowed}");
    let joined = plan("$x = join $o, $n into {$o.id, a: $o.cust, b: $n.cust}; $x = filter $x where a == b;");
    assert!(!joined.contains("grid_cells"), "{joined}");
    let screened =
        plan("$x = join $o, $n where $o.cust == $n.cust into {$o.id}; $x = filter $x where id > 1;");
    assert!(screened.find("may_hold").is_some_and(|at| at < screened.find("Join").unwrap()), "{screened}");
}

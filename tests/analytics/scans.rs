//! `scan` and the quantiles, as scripts write them.

use freshet_plan::Value;

use super::{assert_refused, jsonl, lines_of};
use crate::engine::random::Random;
use crate::sandbox::Sandbox;

const EXPRESSIONS: &str = "$index, $rank, $r.n, sum($past[*].n), $past[-2].n, mean($past[-3:-1][*].n), $future[1].tag,
    $past[0].day, count($future), length($past[1:-2]), min($past[*].n), max($future[0:4][*].n), count($past[*].n),
    first($future[1:-1][*].n), last($past[*].n), $past[-3:-1][*].tag, sum($past[*].n * 2), countDistinct($past[*].n),
    count(filter($past, fn(p) { p.tag == 'a' })), count(filter($past, fn(p) { p.n > $r.n })), median($past[-4:-1][*].n),
    find($future, fn(p) { p.n > 2 }).tag, any($past[-2:-1], fn(p) { p.n == 0 }), try(sum($past[-2:-1][*].odd)),
    quantile($future[*].n, 0.25), $past[$index - 1].n, map($past, fn(p) { p.n })[2]";

/// The expressions on `$past` and `$future` must give what they give on arrays that this test builds.
#[test]
fn a_scan_sees_what_plain_arrays_hold() {
    for seed in 0..4 {
        let mut random = Random::new(seed);
        let mut record = || {
            let mut pick = |values: &[Value]| values[random.below(values.len())].clone();
            let numbers = [0.into(), 1.into(), 3.into(), 7.into(), 2.5.into(), Value::Null, Value::Missing];
            let fields = [
                ("key", pick(&["x".into(), "y".into(), Value::Null])),
                ("day", pick(&[1, 2, 3, 5, 8, 9].map(Value::Int))),
                ("n", pick(&numbers)),
                ("tag", pick(&["a".into(), "b".into()])),
                ("odd", pick(&[1.into(), 2.into(), "text".into()])),
                ("extra", pick(&numbers)),
            ];
            Value::object(fields.map(|(name, value)| (name.into(), value)))
        };
        let mut records = Vec::from_iter((0..50).map(|_| record()));
        records.extend_from_within(..5);
        let sandbox = Sandbox::with(&[("x.jsonl", &jsonl(&records))]);

        let (descending, reach) = (seed % 2 == 1, if seed < 2 { 100 } else { 3 });
        let day = |record: &Value| if let Value::Int(day) = record.field(&"day".into()) { *day } else { 0 };
        let key = |record: &Value| record.field(&"key".into()).clone();
        records.sort_by_key(|it| (key(it), if descending { -day(it) } else { day(it) }, it.clone()));
        let with_arrays = records.chunk_by(|a, b| key(a) == key(b)).flat_map(|all| {
            all.iter().enumerate().map(move |(at, own)| {
                let near = |rows: &[Value]| {
                    Value::array(rows.iter().filter(|it| (day(it) - day(own)).abs() < reach).cloned())
                };
                let rank = 1 + all.iter().position(|it| day(it) == day(own)).unwrap();
                Value::array([
                    own.clone(),
                    near(&all[..=at]),
                    near(&all[at..]),
                    (at as i64).into(),
                    (rank as i64).into(),
                ])
            })
        });
        sandbox.write("arrays.jsonl", jsonl(with_arrays));

        // With the whole record in the result, it no longer travels only to settle ties.
        let into = format!("[{EXPRESSIONS}{}]", if seed == 1 { ", $r" } else { "" });
        let (order, within) =
            (if descending { "desc" } else { "asc" }, if seed < 2 { "" } else { "within 3" });
        let scan = format!(
            "$x = read from 'x.jsonl'; $y = scan $r in $x by key on day order {order} {within} into {into};"
        );
        let plain = format!(
            "f = fn($r, $past, $future, $index, $rank) {{ {into} }}; $x = read from 'arrays.jsonl';
             $y = transform $a in $x into f($a[0], $a[1], $a[2], $a[3], $a[4]);"
        );
        let wanted = lines_of(&sandbox, &plain, &[]);
        assert_eq!(wanted.len(), 55);
        let flags = [&[][..], &["--no-optimize"], &["--state", "state"], &["--rejects", "rejects.jsonl"]]
            [seed as usize];
        assert_eq!(lines_of(&sandbox, &scan, flags), wanted, "seed {seed}");
    }
}

#[test]
fn running_values_build_no_array() {
    let script = "$x = read from 'x.csv';
        $y = scan $r in $x on at into [sum($past[*].n), $past[-2].n, mean($past[-7:-1][*].n), max($future[*].n)];
        write $y to 'y.jsonl';";
    let sandbox = Sandbox::with(&[("x.csv", "at,n\n1,2\n"), ("job.meteor", script)]);
    let plan = sandbox.succeed(&["explain", "job.meteor"]).stdout;
    let last_steps = &plan[plan.rfind("sweep").unwrap()..];
    assert!(["each", "[:]"].iter().all(|it| !last_steps.contains(it)), "{plan}");
}

/// The key is long enough to be cut into ranges, also when nothing but the script says how.
#[test]
fn a_long_key_is_carried_across_ranges_and_reruns() {
    const ROWS: i64 = 24_000;
    let rows = |times: std::ops::Range<i64>| {
        "at,n\n".to_owned() + &jsonl(times.map(|at| format!("{at},{}", at % 7)))
    };
    let sandbox = Sandbox::with(&[("days/1.csv", &rows(0..ROWS))]);
    let script = "$x = read from 'days';
        $s = scan $r in $x on at within 10000 into { at, i: $index, total: sum($past[*].n), next: $future[1].at };
        $y = filter $s where at % 1000 == 999;";
    for end in [ROWS, ROWS + 1000] {
        let result = |at: i64| {
            let total: i64 = ((at - 9999).max(0)..=at).map(|at| at % 7).sum();
            let next = if at + 1 < end { format!(",\"next\":{}", at + 1) } else { String::new() };
            format!("{{\"at\":{at},\"i\":{at},\"total\":{total}{next}}}")
        };
        let mut wanted = Vec::from_iter((999..end).step_by(1000).map(result));
        wanted.sort();
        assert_eq!(lines_of(&sandbox, script, &["--state", "state"]), wanted);
        sandbox.write("days/2.csv", rows(ROWS..ROWS + 1000));
    }
}

/// A run without state first guesses that the order has no ties. Here the only tie is far from the first rows, and the record that
/// comes later in the file sorts first, by a field that nothing reads.
#[test]
fn a_late_tie_is_broken_by_the_whole_record() {
    let rows = "a,at,n\n".to_owned() + &jsonl((0..40_000).map(|at| format!("x,{at},1"))) + "b,39000,5\n";
    let script = "$x = read csv from 'x.csv';
        $s = scan $r in $x on at into { at, n, total: sum($past[*].n) };
        $y = filter $s where at == 39000;";
    let wanted = [r#"{"at":39000,"n":1,"total":39006}"#, r#"{"at":39000,"n":5,"total":39005}"#];
    let sandbox = Sandbox::with(&[("x.csv", &rows)]);
    for flags in [&["--workers", "1"], &["--processes", "2"]] {
        assert_eq!(lines_of(&sandbox, script, flags), wanted);
    }
}

#[test]
fn a_total_beside_the_elements_of_a_split_is_computed_once_and_fails_only_where_it_is_reached() {
    let script = "$x = read from 'x.jsonl';
        $y = split $g in $x on $g.items into [$index, $value > 0 ? $value / sum($g.all) : 0];";
    let rows = r#"{"items": [1, 3], "all": [1, 3]}
        {"items": [], "all": ["a"]}
        {"items": [0], "all": ["a"]}"#;
    let sandbox = Sandbox::with(&[("x.jsonl", rows)]);
    assert_eq!(lines_of(&sandbox, script, &[]), ["[0,0.25]", "[0,0]", "[1,0.75]"]);
    let plan = sandbox.succeed(&["explain", "job.meteor"]).stdout;
    assert!(plan.find("try(tuple(sum").is_some_and(|sum| Some(sum) < plan.find("unnest")), "{plan}");
    sandbox.write("x.jsonl", rows.replace("[0]", "[2]"));
    assert_refused(&sandbox, script, 1, "not numbers");
}

#[test]
fn dates_are_within_so_many_seconds_and_columns_keep_their_types() {
    let times = "at,n\n2024-05-01 10:00:00,1\n2024-05-01 10:59:59,2\n2024-05-01 11:00:00,4\n";
    let sandbox = Sandbox::with(&[("x.csv", times)]);
    let scan = "$x = read from 'x.csv'; $y = scan $x on at within 3600 into { $x.*, hour: sum($past[*].n) };";
    let hours = lines_of(&sandbox, &format!("{scan} $y = transform $y into hour;"), &[]);
    assert_eq!(hours, ["1", "3", "6"]);
    lines_of(&sandbox, &format!("{scan} $y = filter $y where n > 9; write $y to 'none.csv';"), &[]);
    assert_eq!(sandbox.read("none.csv"), "at,n,hour\n");
    assert_refused(&sandbox, &format!("{scan} $y = filter $y where m > 9;"), 1, "`m`");
}

#[test]
fn a_scan_refuses_what_it_cannot_order_or_add() {
    let sandbox = Sandbox::with(&[]);
    let data = "$x = [{t: 1, n: 1, s: 'a'}, {t: 2, n: 'two', s: 'b'}, {t: 3, n: 3, s: 'c'}];";
    for (rest, code, words) in [
        ("on n into t", 1, "a string is ordered against a number"),
        ("on t into sum($past[*].n)", 1, "not numbers: \"two\""),
        ("on t into t > 2 ? sum($past[*].n) : 0", 1, "not numbers: \"two\""),
        ("on s within 2 into t", 1, "`within` needs numbers or dates"),
        ("on t within 0 into t", 2, "a number above 0"),
    ] {
        assert_refused(&sandbox, &format!("{data} $y = scan $x {rest};"), code, words);
    }
    assert_eq!(
        lines_of(&sandbox, &format!("{data} $y = scan $x on t into t < 2 ? sum($past[*].n) : 0;"), &[]),
        ["0", "0", "1"]
    );
    let total = format!("{data} $y = scan $x on t into sum($past[*].n);");
    assert_eq!(lines_of(&sandbox, &total, &["--rejects", "rejects.jsonl"]), ["1", "4"]);
}

#[test]
fn quantiles_are_the_same_of_groups_and_of_arrays() {
    let sandbox = Sandbox::with(&[]);
    let data = "$x = [[1, 10], [1, 40], [1, 20], [1, null], [2, 1], [2, 2.5], [3, null]];";
    let wanted = ["[1,20,15.0,40.0]", "[2,1.75,1.375,2.5]", "[3,null,null,null]"];
    for values in ["$g[*][1]", "reverse($g[*][1])"] {
        let into = format!("[$key, median({values}), quantile({values}, 0.25), quantile({values}, 1)]");
        assert_eq!(
            lines_of(&sandbox, &format!("{data} $y = group $g in $x by $g[0] into {into};"), &[]),
            wanted
        );
        let of_text = format!("$x = [[1, 2], [1, 'b']]; $y = group $g in $x into quantile({values}, 0.5);");
        assert_refused(&sandbox, &of_text, 1, "`quantile` needs a number");
    }
    assert_refused(&sandbox, "$y = [quantile([1], 90)];", 2, "a share from 0 to 1");
}

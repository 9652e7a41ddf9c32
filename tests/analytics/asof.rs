//! `asof join`, and joins on ranges in both languages.

use super::{assert_refused, jsonl, lines_of};
use crate::engine::random::Random;
use crate::sandbox::Sandbox;

/// A key, a time and a number.
type Record = [Option<usize>; 3];

fn json(value: Option<usize>) -> String {
    value.map_or("null".to_owned(), |it| it.to_string())
}

#[test]
fn each_record_gets_its_nearest_partner() {
    for (seed, sign) in (0..).zip(["<=", "<", ">=", ">"]) {
        let (mut random, sandbox, preserves) = (Random::new(seed), Sandbox::with(&[]), seed % 3 > 0);
        let mut records = |count: usize| -> Vec<Record> {
            (0..count)
                .map(|_| [4, 30, 4].map(|most| (random.below(10) > 0).then(|| random.below(most))))
                .collect()
        };
        let (mut left, mut right) = (records(80), records(60));
        let script = format!(
            "$a = read from 'a.jsonl'; $b = read from 'b.jsonl';
             $y = asof join $a, $b {} where $b.t {sign} $a.t and $a.k == $b.k and $b.n != 3 and $a.n != 0
               into [$a.k, $a.t, $b.t, $b.n];",
            if preserves { "preserve $a" } else { "" }
        );
        for flags in [&[][..], &["--state", "state"], &["--state", "state"]] {
            for (name, records) in [("a.jsonl", &left), ("b.jsonl", &right)] {
                let texts = records.iter().map(|it| it.map(json));
                sandbox
                    .write(name, jsonl(texts.map(|[k, t, n]| format!("{{\"k\":{k},\"t\":{t},\"n\":{n}}}"))));
            }
            let result = |a: &Record| {
                let fits = |b: &&Record| {
                    let is_on_its_side = b[1].zip(a[1]).is_some_and(|(b, a)| match b.cmp(&a) {
                        std::cmp::Ordering::Less => sign.starts_with('<'),
                        std::cmp::Ordering::Equal => sign.ends_with('='),
                        std::cmp::Ordering::Greater => sign.starts_with('>'),
                    });
                    is_on_its_side && a[0].is_some() && a[0] == b[0] && b[2] != Some(3) && a[2] != Some(0)
                };
                let partner =
                    right.iter().filter(fits).min_by_key(|b| (b[1].unwrap().abs_diff(a[1].unwrap()), b[2]));
                let b = partner.copied().or(preserves.then_some([None; 3]))?;
                Some(format!("[{}]", [a[0], a[1], b[1], b[2]].map(json).join(",")))
            };
            let mut wanted = Vec::from_iter(left.iter().filter_map(result));
            wanted.sort();
            assert!(wanted.len() > 20);
            assert_eq!(lines_of(&sandbox, &script, flags), wanted, "{sign}");
            left.splice(..5, records(9));
            right.splice(..7, records(5));
        }
    }
}

#[test]
fn an_asof_join_merges_by_default_and_refuses_what_it_cannot_mean() {
    let sandbox = Sandbox::with(&[]);
    let join = |rest: &str| {
        format!("$a = [{{t: 5}}, {{t: 0}}]; $b = [{{since: 1, s: '1'}}]; $y = asof join $a, $b {rest};")
    };
    let merged = lines_of(&sandbox, &join("preserve $a where $a.t >= $b.since"), &[]);
    assert_eq!(merged, ["{\"t\":0}", "{\"t\":5,\"since\":1,\"s\":\"1\"}"]);
    for (rest, code, words) in [
        ("where $a.t == $b.since", 2, "one inequality"),
        ("where $a.t > $b.since and $a.t < $b.since + 9", 2, "one inequality"),
        ("preserve $b where $a.t > $b.since", 2, "the first input"),
        ("where $a.t > $b.s", 1, "a string is ordered against a number"),
        ("where $a.t == $b.s and $a.t > $b.since", 1, "a string that spells one"),
    ] {
        assert_refused(&sandbox, &join(rest), code, words);
    }
}

/// All pairs would be 400 million, which no test could wait for.
#[test]
fn a_join_on_a_range_does_not_try_all_pairs() {
    const ROWS: usize = 20_000;
    let pig = "a = LOAD 'x.tsv' AS (t:long); b = LOAD 'x.tsv' AS (t:long); pairs = CROSS a, b;
        near = FILTER pairs BY b::t > a::t AND b::t <= a::t + 2;
        every = GROUP near ALL; n = FOREACH every GENERATE COUNT(near); STORE n INTO 'n';";
    let sandbox = Sandbox::with(&[("x.tsv", &jsonl(0..ROWS)), ("job.pig", pig)]);
    sandbox.succeed(&["run", "job.pig"]);
    assert_eq!(sandbox.read("n"), format!("{}\n", 2 * ROWS - 3));
    let meteor = "$x = read from 'x.tsv' columns ['t'];
        $near = join $a in $x, $b in $x preserve $a where $a.t != $b.t and $a.t <= $b.t + 1 and $b.t <= $a.t into $a.t;
        $y = group $near into count($near);";
    for flags in [&[][..], &["--rejects", "rejects.jsonl"]] {
        assert_eq!(lines_of(&sandbox, meteor, flags), [ROWS.to_string()]);
    }
}

#[test]
fn a_record_that_fails_its_own_test_has_no_partner() {
    let script = "$orders = [{ at: 1, ok: false }, { at: 2, ok: true }]; $prices = [{ since: 5, price: 50 }];
        $y = asof join $o in $orders, $p in $prices preserve $o where $o.at <= $p.since and $o.ok into { $o.at, $p.price };";
    assert_eq!(lines_of(&Sandbox::with(&[]), script, &[]), ["{\"at\":1}", "{\"at\":2,\"price\":50}"]);
}

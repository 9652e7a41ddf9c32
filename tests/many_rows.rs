//! The ways that only many rows take: buckets in sorting, a combiner that stands aside, a side that streams past a join.

use std::collections::BTreeMap;

use crate::sandbox::Sandbox;

#[test]
fn a_large_input_joins_a_small_one_on_either_side() {
    // Shop 0 has many names, and the shops from 40 on have none.
    let names = |shop: usize| 0..if shop == 0 { 20 } else { usize::from(shop < 40) * (1 + shop % 2) };
    let shops: String =
        (0..50).flat_map(|shop| names(shop).map(move |name| format!("{shop}\tn{name}\n"))).collect();
    let sales: String = (0..30_000).map(|sale| format!("{}\t{sale}\n", sale % 50)).collect();
    let mut totals = BTreeMap::<String, usize>::new();
    (0..30_000).for_each(|sale| {
        names(sale % 50).for_each(|name| *totals.entry(format!("n{name}")).or_default() += sale)
    });
    let expected: String = totals.iter().map(|(name, total)| format!("({name},{total})\n")).collect();

    let sandbox = Sandbox::with(&[("shops", &shops), ("sales", &sales)]);
    for (sides, placement) in [
        ("sales BY shop, shops BY shop", "--workers=1"),
        ("shops BY shop, sales BY shop", "--workers=3"),
        ("sales BY shop, shops BY shop", "--processes=2"),
    ] {
        let script = format!(
            "sales = LOAD 'sales' AS (shop:int, price:long); shops = LOAD 'shops' AS (shop:long, name:chararray);
             both = JOIN {sides}; by_name = GROUP both BY name;
             totals = FOREACH by_name GENERATE group, SUM(both.price); DUMP totals;"
        );
        assert_eq!(
            sandbox.succeed(&["run", "-e", &script, placement]).stdout,
            expected,
            "{sides} {placement}"
        );
    }
}

#[test]
fn keys_that_repeat_only_far_apart_are_still_added_up() {
    const KEYS: usize = 140_000;
    let repeated = (0..KEYS).step_by(20_000);
    let rows: String = (0..KEYS)
        .map(|key| (key, 1))
        .chain(repeated.clone().map(|key| (key, 5)))
        .map(|(key, n)| format!("{key}\t{n}\n"))
        .collect();
    let script = "rows = LOAD 'rows' AS (key:int, n:int); by_key = GROUP rows BY key;
        totals = FOREACH by_key GENERATE group, SUM(rows.n), MAX(rows.n); twice = FILTER totals BY $1 != 1; DUMP twice;";
    let outcome = Sandbox::with(&[("rows", &rows)]).succeed(&["run", "-e", script, "--workers=1"]);
    assert_eq!(outcome.stdout, repeated.map(|key| format!("({key},6,5)\n")).collect::<String>());
}

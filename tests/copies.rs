//! What a script only copies keeps its digits, and a date its microseconds.

use crate::sandbox::Sandbox;

const PRICES: &str = "id,price\n1,250.10\n2,3.00\n3,1.50e3\n4,0.12345678901234567890\n5,-0.50\n";

#[track_caller]
fn printed(statements: &str) -> String {
    let script = format!("$p = read from 'prices.csv'; {statements} write jsonl $x to '-';");
    Sandbox::with(&[("prices.csv", PRICES), ("s.meteor", &script)])
        .succeed(&["run", "s.meteor"])
        .stdout
        .replace('\n', " ")
}

#[test]
fn digits_pass_through_joins_keys_state_and_processes() {
    let script = "$p = read from 'prices.csv'; $q = read from 'prices.jsonl';
        $x = join $a in $p, $b in $q where $a.price == $b.price into { $a.id, $b.price };
        $x = group $r in $x by $r.price into { id: min($r[*].id), $r.price };
        $x = sort $x on id; write $x to 'copy.csv';";
    let records = PRICES.lines().skip(1).map(|line| format!("{{\"price\":{}}}\n", &line[2..]));
    let sandbox = Sandbox::with(&[
        ("prices.csv", PRICES),
        ("prices.jsonl", &String::from_iter(records)),
        ("s.meteor", script),
    ]);
    for flags in [&["--workers=2"][..], &["--processes=2"], &["--state", "state"], &["--state", "state"]] {
        sandbox.succeed(&[&["run", "s.meteor"], flags].concat());
        assert_eq!(sandbox.read("copy.csv"), PRICES, "{flags:?}");
        std::fs::remove_file(sandbox.path("copy.csv")).unwrap();
    }
}

#[test]
fn what_is_computed_has_its_shortest_digits() {
    let first = "$x = filter $p where price == 250.1;
        $x = transform $x into [price, price + 0, (double) price, (string) price, toJson(price)];";
    assert_eq!(printed(first), r#"[250.10,250.1,250.1,"250.10","250.1"] "#);
    assert_eq!(printed("$x = group $r in $p into [min($r[*].price), max($r[*].price)];"), "[-0.50,1.50e3] ");
}

#[test]
fn a_date_keeps_its_microseconds_and_counts_in_milliseconds() {
    let dates = "d = date('2024-05-01 10:00:00.123456+02');
        $x = [d, addDays(d, 1), (int) d, d - date('2024-05-01 08:00'), d > date('2024-05-01 08:00:00.123')];";
    let expected = r#""2024-05-01T08:00:00.123456Z" "2024-05-02T08:00:00.123456Z" 1714550400123 123 true "#;
    assert_eq!(printed(dates), expected);
}

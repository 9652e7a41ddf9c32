//! Pig's `Over` as a scan, against the function that works on a whole bag.

use super::jsonl;
use crate::engine::random::Random;
use crate::sandbox::Sandbox;

const FUNCTIONS: [&str; 20] = [
    "'sum(int)'",
    "'sum(int)', 2, 3",
    "'avg(int)', 0, -1",
    "'min(int)', 1, 1",
    "'max(double)', -1, -1",
    "'count', 3, 0",
    "'row_number'",
    "'first_value'",
    "'first_value', 2, 0",
    "'last_value', 0, 2",
    "'last_value', 0, -1",
    "'lead'",
    "'lead', -1, -1, -2, 99",
    "'lag', -1, -1, 3, 99",
    "'rank', -1, -1, 1",
    "'rank', -1, -1, 0",
    "'dense_rank', -1, -1, 1",
    "'percent_rank', -1, -1, 1",
    "'ntile', -1, -1, 4",
    "'cume_dist'",
];

#[test]
fn over_gives_the_same_as_a_scan_and_on_a_bag() {
    let mut random = Random::new(1);
    let mut field =
        |most: usize| if random.below(8) == 0 { String::new() } else { random.below(most).to_string() };
    let rows =
        jsonl((0..80).map(|at| {
            format!("{}\t{}\t{}", field(3), field(12), if at == 9 { "x".into() } else { field(4) })
        }));
    let overs = FUNCTIONS.map(|function| format!("Over(s.(n, t), {function})")).join(", ");
    let names = Vec::from_iter((0..FUNCTIONS.len()).map(|at| format!("r{at}"))).join(", ");
    let script = format!(
        "a = LOAD 'a.tsv' AS (k:int, t:int, n); g = GROUP a BY k;
         o = FOREACH g {{ s = ORDER a BY t DESC; GENERATE group, FLATTEN(Stitch(s, {overs})) AS (k, t, n, {names}); }};
         STORE o INTO 'out';"
    );
    let sandbox = Sandbox::with(&[("a.tsv", &rows), ("job.pig", &script)]);
    let plan = sandbox.succeed(&["explain", "job.pig"]).stdout;
    assert!(plan.contains("sweep"), "{plan}");
    let run = |flags: &[&str]| {
        sandbox.succeed(&[&["run", "job.pig"], flags].concat());
        sandbox.read("out")
    };
    let on_bags = run(&["--no-optimize"]);
    assert_eq!(on_bags.lines().filter(|line| line.split('\t').count() == 4 + FUNCTIONS.len()).count(), 80);
    assert_eq!(run(&[]), on_bags);
    assert_eq!(run(&["--state", "state"]), on_bags);
}

//! Jobs of several scripts, their reports, and the nightly example.

use crate::sandbox::Sandbox;

const CLEAN: &str =
    "$r = read from 'raw.csv'; $c = transform $r into { n: n * 10 }; write $c to 'clean/n.csv';";
const TOTAL: &str =
    "c = LOAD 'clean' AS (n:int); g = GROUP c ALL; t = FOREACH g GENERATE SUM(c.n); STORE t INTO 'total';";
const SHOW: &str = "$t = read lines from './total/part-*'; write $t to 'shown.txt';";

fn three_scripts() -> Sandbox {
    Sandbox::with(&[
        ("raw.csv", "n\n1\n2\n"),
        ("clean.meteor", CLEAN),
        ("total.pig", TOTAL),
        ("show.meteor", SHOW),
    ])
}

#[test]
fn scripts_run_after_those_whose_outputs_they_read() {
    for flags in [&[][..], &["--state", "state"], &["--processes", "2"]] {
        let sandbox = three_scripts();
        for (rows, total) in [("n\n1\n2\n", "30\n"), ("n\n1\n2\n4\n", "70\n")] {
            sandbox.write("raw.csv", rows);
            sandbox.succeed(&[&["run", "show.meteor", "total.pig", "clean.meteor"], flags].concat());
            assert_eq!(sandbox.read("shown.txt"), total, "{flags:?}");
        }
    }
}

#[test]
fn a_circle_of_scripts_or_two_writers_of_a_path_are_script_faults() {
    let sandbox = three_scripts();
    sandbox.write("back.meteor", "$t = read lines from 'total'; write $t to 'raw.csv' columns ['n'];");
    sandbox.write("twice.meteor", "$t = read lines from 'total'; write $t to 'shown.txt';");
    sandbox.write("early.meteor", "$t = ['a']; write $t to 'shown.txt';");
    for (more, words) in [
        (
            ["show.meteor", "back.meteor"],
            &["in a circle", "reads `raw.csv`, which back.meteor", "reads `total`"][..],
        ),
        (["twice.meteor", "early.meteor"], &["`shown.txt` clashes with what early.meteor"]),
    ] {
        let outcome = sandbox.freshet(&[&["run"], &more[..], &["total.pig", "clean.meteor"]].concat());
        assert!(outcome.code == Some(2) && words.iter().all(|it| outcome.stderr.contains(it)), "{outcome:?}");
    }
    assert!(!sandbox.path("clean").exists());
}

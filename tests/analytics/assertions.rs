//! `assert` and `assert unique`.

use crate::sandbox::Sandbox;

const SCRIPT: &str = "$stock = read from 'stock.csv';
assert $stock where qty >= 0 message 'negative stock';
assert unique $stock on id;
write $stock to 'out.jsonl';";

#[test]
fn a_failed_assertion_shows_records_and_keeps_the_output() {
    for flags in [&[][..], &["--state", "state"], &["--rejects", "rejects.jsonl"], &["--no-optimize"]] {
        let sandbox = Sandbox::with(&[("job.meteor", SCRIPT)]);
        let run = |rows: &str| {
            sandbox.write("stock.csv", format!("id,qty\n{rows}"));
            sandbox.freshet(&[&["run", "job.meteor"], flags].concat())
        };
        let good = run("1,4\n2,0\n");
        assert_eq!((good.code, good.stdout.as_str()), (Some(0), ""), "{good:?}");
        let written = sandbox.read("out.jsonl");
        let many = String::from_iter((1..=20).map(|id| format!("{id},-1\n")));
        for (rows, words) in [
            (
                "1,4\n2,-77\n3,\n",
                "2 records: negative stock\n  {\"id\":2,\"qty\":-77}\n  {\"id\":3,\"qty\":null}\n",
            ),
            (&many, "20 records: negative stock, such as\n  {\"id\":1,"),
            (
                "1,4\n2,5\n1,6\n",
                "2 records: `id` is not unique\n  {\"id\":1,\"qty\":4}\n  {\"id\":1,\"qty\":6}\n",
            ),
            ("1,4\n1,4\n1,4\n", "3 records: `id` is not unique"),
        ] {
            let outcome = run(rows);
            assert!(outcome.code == Some(1) && outcome.stderr.contains(words), "{flags:?}: {outcome:?}");
            assert_eq!(sandbox.read("out.jsonl"), written);
        }
        assert_eq!(run("1,5\n").code, Some(0));
        assert_eq!(sandbox.read("out.jsonl"), "{\"id\":1,\"qty\":5}\n");
    }
}

#[test]
fn a_script_may_do_nothing_but_assert() {
    let sandbox = Sandbox::with(&[
        ("good.meteor", "$x = [1, 2]; assert unique $x;"),
        ("bad.meteor", "$x = [null]; assert $x where $x;"),
    ]);
    assert!(!sandbox.succeed(&["run", "good.meteor"]).stderr.contains("warning"));
    let outcome = sandbox.freshet(&["run", "bad.meteor"]);
    assert!(outcome.code == Some(1) && outcome.stderr.contains("`$x` does not hold"), "{outcome:?}");
}

#[test]
fn a_record_that_cannot_be_checked_is_at_fault() {
    for check in ["assert $a where (int) v > 0", "assert unique $a on (int) v"] {
        let script = format!("$a = read from 'in.csv'; {check}; write $a to 'out.jsonl';");
        let sandbox = Sandbox::with(&[("job.meteor", &script), ("in.csv", "v,w\nx,1\n1,1\n")]);
        let outcome = sandbox.freshet(&["run", "job.meteor", "--rejects", "rejects.jsonl"]);
        assert!(outcome.code == Some(1) && outcome.stderr.contains("\"v\":\"x\""), "{outcome:?}");
        assert!(!sandbox.path("out.jsonl").exists());
    }
}

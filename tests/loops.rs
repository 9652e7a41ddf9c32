//! Loops in both languages mean what their rounds would one by one.

use crate::sandbox::{Outcome, Sandbox};

const REACH: &str = "$edges = read from 'edges.csv';
    $start = [1];
    step = fn($known, $edges) {
        $next = join $k in $known, $e in $edges where $k == $e.a into $e.b;
        $all = union $known, $next;
        return $all;
    };
    $reached = iterate $start, $edges with &step;
    write jsonl $reached to '-';";

fn meteor(sandbox: &Sandbox, script: &str, flags: &[&str]) -> Outcome {
    sandbox.write("job.meteor", script);
    sandbox.freshet(&[&["run", "job.meteor"], flags].concat())
}

fn pig(statements: &str) -> Outcome {
    Sandbox::with(&[("one", "1\n"), ("pairs", "1\t2\n2\t3\n3\t4\n")]).freshet(&["run", "-e", statements])
}

#[track_caller]
fn gives(outcome: Outcome, words: &str) {
    assert_eq!(
        (outcome.code, Vec::from_iter(outcome.stdout.lines()).join(" ")),
        (Some(0), words.to_owned()),
        "{}",
        outcome.stderr
    );
}

#[track_caller]
fn refuses(outcome: Outcome, code: i32, words: &[&str]) {
    assert!(outcome.code == Some(code) && words.iter().all(|it| outcome.stderr.contains(it)), "{outcome:?}");
}

#[test]
fn paths_through_a_cycle_come_and_go_with_the_edge_that_feeds_it() {
    let sandbox = Sandbox::with(&[]);
    for (edges, reached) in
        [("1,2\n2,3\n3,2\n", "1 2 3"), ("2,3\n3,2\n", "1"), ("2,3\n3,2\n1,3\n3,4\n", "1 2 3 4")]
    {
        sandbox.write("edges.csv", format!("a,b\n{edges}"));
        gives(meteor(&sandbox, REACH, &["--state", "state"]), reached);
        gives(
            meteor(&sandbox, REACH, &["--state", "elsewhere", "--processes", "2", "--memory", "1KiB"]),
            reached,
        );
        gives(meteor(&sandbox, REACH, &[]), reached);
    }
    let plan = sandbox.succeed(&["explain", "job.meteor"]).stdout;
    assert!(plan.contains("Loop 1 until it settles") && plan.contains("Round of loop 1"), "{plan}");
    assert!(sandbox.succeed(&["explain", "--analyze", "job.meteor"]).stdout.contains("(3 rounds)"));
}

#[test]
fn a_loop_that_does_not_settle_fails_at_its_line() {
    let sandbox = Sandbox::with(&[]);
    let counting = |step: &str| {
        format!(
            "$start = [0];\nstep = fn($x) {{ $y = {step}; return $y; }};\n$end = iterate $start with &step;\nwrite jsonl $end to '-';"
        )
    };
    let to_five = counting("transform $n in $x into $n < 5 ? $n + 1 : $n");
    gives(meteor(&sandbox, &to_five, &["--max-rounds", "6"]), "5");
    refuses(
        meteor(&sandbox, &to_five, &["--max-rounds", "5"]),
        1,
        &["job.meteor:3:", "5 rounds", "--max-rounds"],
    );
    refuses(
        meteor(&sandbox, &counting("union all $x, $x"), &[]),
        1,
        &["job.meteor:3:", "copies of one record"],
    );
    let squaring = counting("join $a in $x, $b in $x where $a == $b into $a").replace("[0]", "[0, 0]");
    refuses(meteor(&sandbox, &squaring, &[]), 1, &["copies of one record", "distinct"]);
}

#[test]
fn a_fault_in_any_round_fails_the_run() {
    let script = "$start = [{ n: 3, v: 1 }];
        step = fn($x) { $y = transform $r in $x into { n: $r.n - 1, v: $r.n == 2 ? 'two' : 1, w: $r.v * 2 }; return $y; };
        $end = iterate $start with &step rounds n;
        $numbers = transform $r in $end into $r.w;
        write jsonl $numbers to '-';";
    let sandbox = Sandbox::with(&[]);
    gives(meteor(&sandbox, script, &["-p", "n=2"]), "2");
    refuses(meteor(&sandbox, script, &["-p", "n=5"]), 1, &["job.meteor:2:", "two"]);
}

#[test]
fn a_loop_in_a_loop_can_cluster_and_aggregate() {
    let script = "using cleansing;
        $start = [[1, 2], [3, 4], [6, 7]];
        halve = fn($x) { $y = transform $n in $x into $n > 2 ? $n - 2 : $n; return $y; };
        step = fn($pairs) {
            $clusters = cluster transitively $pairs;
            $tops = transform $c in $clusters into max($c);
            $small = iterate $tops with &halve;
            $grown = transform $n in $tops into [$n, $n < 7 ? $n + count($small) - 2 : $n];
            $all = union $pairs, $grown;
            return $all;
        };
        $end = iterate $start with &step rounds 1;
        write jsonl $end to '-';";
    gives(meteor(&Sandbox::with(&[]), script, &[]), "[1,2] [2,3] [3,4] [4,5] [6,7] [7,7]");
}

#[test]
fn the_columns_of_a_result_follow_from_the_step() {
    let sandbox = Sandbox::with(&[("in.csv", "n\n1\n")]);
    let script = "$start = read from 'in.csv';
        step = fn($x) { $y = transform $r in $x into { n: $r.n + 1, half: $r.n / 2 }; $z = filter $r in $y where $r.n < 3; return $z; };
        $end = iterate $start with &step; write $end to 'out.csv';";
    gives(meteor(&sandbox, script, &[]), "");
    assert_eq!(sandbox.read("out.csv"), "n,half\n");
}

#[test]
fn a_step_that_writes_or_reads_a_socket_is_a_script_fault() {
    let sandbox = Sandbox::with(&[]);
    let writing =
        "$a = [1];\nstep = fn($x) { write $x to 'x.json'; return $x; };\n$b = iterate $a with &step;";
    refuses(meteor(&sandbox, writing, &[]), 2, &["job.meteor:3:", "cannot write"]);
    refuses(meteor(&sandbox, "$a = [1]; $b = iterate $a with &lower;", &[]), 2, &["function of data sets"]);
    let listening =
        "DEFINE step(x) RETURNS y { s = SOCKET_READ '127.0.0.1:1' AS (n:int); $y = UNION $x, s; };
        a = LOAD 'one' AS (n:int); b = ITERATE step(a); DUMP b;";
    refuses(pig(listening), 2, &["cannot read a socket"]);
}

#[test]
fn pig_repeats_a_macro() {
    let twice = |start: &str, call: &str| {
        pig(&format!(
            "DEFINE twice(x) RETURNS y {{ $y = FOREACH $x GENERATE n * 2L AS n; }}; a = LOAD 'one' AS ({start}); b = {call}; DUMP b; DUMP a;"
        ))
    };
    gives(twice("n:long", "ITERATE twice(a) ROUNDS 10"), "(1024) (1)");
    gives(twice("n:long", "iterate twice(a) rounds 0"), "(1) (1)");
    refuses(twice("n:int", "ITERATE twice(a) ROUNDS 3"), 2, &["`n` goes in as int and comes back as long"]);
    let closure = "DEFINE longer(paths, edges) RETURNS all {
            met = JOIN $paths BY b, $edges BY a;
            $all = DISTINCT (UNION $paths, (FOREACH met GENERATE $0 AS a, $3 AS b));
        };
        iterate = LOAD 'pairs' AS (a:int, b:int); rounds = iterate; closed = ITERATE longer(rounds, rounds); DUMP closed;";
    gives(pig(closure), "(1,2) (1,3) (1,4) (2,3) (2,4) (3,4)");
}

#[test]
fn user_code_that_never_answers_alike_leaves_one_row_for_each() {
    if !crate::runtimes::has("python3", "user code in a loop") {
        return;
    }
    let sandbox = Sandbox::with(&[(
        "dice.py",
        "import random\n\n@outputSchema('n:long')\ndef roll(n):\n    return random.randrange(10**9)\n",
    )]);
    let script = "REGISTER 'dice.py' USING streaming_python AS dice;
        DEFINE step(x) RETURNS y { $y = FOREACH $x GENERATE id, dice.roll(n) AS n; };
        a = LOAD 'in' AS (id:int, n:long); b = ITERATE step(a) ROUNDS 4; DUMP (FOREACH (FILTER b BY n >= 0) GENERATE id);";
    for (rows, ids) in [("1\t5\n2\t5\n3\t6\n", "(1) (2) (3)"), ("1\t5\n3\t7\n", "(1) (3)")] {
        sandbox.write("in", rows);
        gives(sandbox.freshet(&["run", "-e", script]), ids);
        gives(sandbox.freshet(&["run", "-e", script, "--state", "state"]), ids);
    }
}

#[test]
fn the_example_finds_the_ultimate_owners() {
    let sandbox =
        Sandbox::copy_of(&std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/ownership"));
    sandbox.succeed(&["run", "script.meteor"]);
    let owners = sandbox.read("owners.csv");
    for line in [
        "Kaia Logistics,Ingrid Solvang,44.0",
        "Kaia Logistics,Mateo Ferreyra,31.0",
        "Tern Retail,Yuki Tanabe,100.0",
    ] {
        assert!(owners.lines().count() == 10 && owners.lines().any(|it| it == line), "{owners}");
    }
}

/// A run with state takes the ordinary index. One without keeps the groups in place, until a key has a spelling or memory runs out.
#[test]
fn groups_that_are_kept_in_place_give_what_an_index_gives() {
    let script = "$links = read from 'links.csv';
        $start = transform $l in $links into { node: $l.a, low: $l.w, high: 'x' + $l.w, total: 0, round: 0 };
        step = fn($x, $links) {
            $next = join $r in $x, $l in $links where $r.node == $l.a and ($r.low + $r.round) % 3 != 0
                into { node: $r.round == spelled ? $l.b * 1.0 : $l.b, n: ($r.low * 7 + $l.w) % 50,
                    text: 'x' + ($r.low + $l.w) % 9, big: $l.w * 1000000000, $r.round };
            $y = group $n in $next by $n.node into {
                $n.node, low: min($n[*].n), high: max($n[*].text), total: sum($n[*].big), round: max($n[*].round) + 1 };
            return $y;
        };
        $end = iterate $start, $links with &step rounds 6;
        write jsonl $end to '-';";
    let link = |at: usize| format!("{},{},{}\n", at * 7 % 300, at * at % 293, at % 41);
    let sandbox =
        Sandbox::with(&[("links.csv", &format!("a,b,w\n{}", String::from_iter((0..1200).map(link))))]);
    for spelled in ["spelled=3", "spelled=99"] {
        let run = |flags: &[&str]| meteor(&sandbox, script, &[&["-p", spelled], flags].concat());
        let wanted = run(&["--state", spelled]);
        assert!(wanted.code == Some(0) && wanted.stdout.lines().count() > 50, "{wanted:?}");
        for flags in [&["--workers", "3"][..], &["--processes", "2"], &["--memory", "100KiB"]] {
            assert!(run(flags).stdout == wanted.stdout, "{spelled} {flags:?}");
        }
    }
}

#[test]
fn a_loop_settles_when_only_a_count_that_it_drops_has_changed() {
    let script = "$start = [{ k: 1, n: 0 }];
        step = fn($x) {
            $more = transform $r in $x into { k: 1, n: $r.n < 3 ? $r.n + 1 : $r.n };
            $all = union all $x, $more;
            $y = group $a in $all by $a.k into { $a.k, n: max($a[*].n) * (count($a) > 0 ? 1 : 0) };
            return $y;
        };
        $end = iterate $start with &step;
        write jsonl $end to '-';";
    let sandbox = Sandbox::with(&[]);
    gives(meteor(&sandbox, script, &["--max-rounds", "4"]), r#"{"k":1,"n":3}"#);
    refuses(meteor(&sandbox, script, &["--max-rounds", "3"]), 1, &["3 rounds"]);
    let overflowing = script
        .replace("max($a[*].n) * (count($a) > 0 ? 1 : 0)", "sum($a[*].n)")
        .replace("&step;", "&step rounds 70;");
    refuses(meteor(&sandbox, &overflowing, &[]), 1, &["job.meteor:5:", "overflows"]);
}

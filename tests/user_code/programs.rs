//! STREAM and RSCRIPT.

use super::{dumped, eventually, fails, with_script};
use crate::runtimes::has;

#[test]
fn a_command_sees_the_order_of_the_relation_else_of_the_file_else_sorted_rows() {
    let seen = |relation: &str| {
        dumped(&format!("b = STREAM {relation} THROUGH `cut -f1 | paste -s -d- -`; DUMP b;"))
    };
    assert_eq!(seen("a"), "(2-3-1)");
    assert_eq!(seen("(ORDER a BY s DESC)"), "(3-2-1)");
    assert_eq!(seen("(DISTINCT a)"), "(1-2-3)");
    assert_eq!(seen("(FILTER a BY n > 9)"), "");
}

#[test]
fn parameters_apply_in_a_command_but_comments_do_not() {
    let script =
        "%declare k 1\nb = STREAM a THROUGH `sort -k $k -r -- | awk '{ print \\$1 }'` AS (n:int); DUMP b;";
    assert_eq!(dumped(script), "(3) (2) (1)");
}

#[test]
fn large_input_and_output_do_not_block_and_data_is_never_run() {
    let sandbox =
        with_script("b = STREAM a THROUGH `cat`; STORE b INTO 'b'; c = STREAM a THROUGH `head -1`; DUMP c;");
    let rows: String = (0..50_000).rev().map(|n| format!("{n}\t$(touch made)\n")).collect();
    sandbox.write("in.tsv", &rows);
    assert_eq!(sandbox.succeed(&["run", "s.pig", "--workers", "3"]).stdout, "(49999,$(touch made))\n");
    assert!(sandbox.read("b") == rows && !sandbox.path("made").exists());
}

#[test]
fn a_defined_command_finds_its_files() {
    let sandbox = with_script(
        "DEFINE c `sh up.sh rows >done; cat more >>done` INPUT('rows' USING PigStreaming(',')) OUTPUT('done')
           SHIP('bin/up.sh') CACHE('bin/extra#more') STDERR('logs' LIMIT 3);
         b = STREAM a THROUGH c; DUMP b;",
    );
    sandbox.write("bin/up.sh", "tr b B < $1");
    sandbox.write("bin/extra", "end");
    assert_eq!(sandbox.succeed(&["run", "s.pig"]).stdout, "(2,B)\n(3,é)\n(1,)\n(end)\n");
    assert_eq!(sandbox.files(), ["bin/extra", "bin/up.sh", "in.tsv", "s.pig"]);
}

#[test]
fn a_command_that_fails_or_floods_fails_the_run() {
    let through = |command: &str| format!("b = STREAM a THROUGH {command}; DUMP b;");
    fails(&through("`printf 'out of %s' luck >&2; exit 3`"), 1, &["s.pig:2:", "status 3: out of luck"]);
    fails(&through("`no-such-program-here`"), 1, &["not found"]);
    fails(&through("`yes`"), 1, &["wrote more than 256 MiB"]);
    fails(&through("`yes >&2`"), 1, &["printed more than 16 MiB"]);
    fails(&format!("DEFINE tidy `cat`; {}", through("tidi")), 2, &["did you mean `tidy`?"]);
    fails(&format!("DEFINE c `cat` SHIP('gone'); {}", through("c")), 2, &["`gone`"]);
    fails(&format!("DEFINE c `true` OUTPUT('o'); {}", through("c")), 1, &["did not write `o`"]);
    fails("DEFINE c `cat` INPUT(stdin USING BinStorage());", 2, &["BinStorage"]);
}

#[test]
fn a_rerun_takes_back_exactly_what_a_command_gave() {
    let sandbox = with_script(
        "b = STREAM a THROUGH `echo >>runs; sh tag.sh` AS (n:int, run:int);
         g = GROUP b BY run; c = FOREACH g GENERATE group, SUM(b.n); STORE c INTO 'c'; STORE b INTO 'b';",
    );
    let rerun = || {
        sandbox.succeed(&["run", "s.pig", "--state", "state", "--workers", "2"]);
        sandbox.read("c")
    };
    let tag = "awk -v run=$(grep -c '' runs) '{ print $1 \"\\t\" run }'";
    sandbox.write("tag.sh", tag);
    assert_eq!([rerun(), rerun()], ["1\t6\n", "2\t6\n"]);
    sandbox.write("in.tsv", "5\tx\n4\ty\n");
    assert_eq!([rerun(), sandbox.read("b")], ["3\t9\n", "5\t3\n4\t3\n"]);
    sandbox.write("tag.sh", format!("head -1 | {tag}"));
    assert_eq!(rerun(), "4\t5\n");
}

#[test]
fn plain_filters_run_again_only_if_something_has_changed() {
    let sandbox = with_script("b = STREAM a THROUGH `cut -f1 | cat - 'more rows' | sort`; STORE b INTO 'b';");
    let rerun = || (sandbox.succeed(&["run", "s.pig", "--state", "state"]).stderr, sandbox.read("b"));
    rerun();
    let (said, rows) = rerun();
    assert!(said.contains("wrote 0 outputs") && rows == "1\n2\n3\n", "{said}");
    sandbox.write("more rows", "0\n");
    assert_eq!(rerun().1, "0\n1\n2\n3\n");
}

#[test]
fn no_child_outlives_a_killed_run() {
    let sandbox = with_script("b = STREAM a THROUGH `(sleep 60; :) >held & wait`; DUMP b;");
    assert!(std::process::Command::new("mkfifo").arg(sandbox.path("held")).status().unwrap().success());
    let mut run = sandbox.command(&["run", "s.pig"]).spawn().unwrap();
    // Reading it ends when the last process that holds it open has.
    let held = sandbox.path("held");
    let (opened, is_open) = std::sync::mpsc::channel();
    let reader = std::thread::spawn(move || {
        let file = std::fs::File::open(held).unwrap();
        opened.send(()).unwrap();
        std::io::read_to_string(file)
    });
    is_open.recv_timeout(std::time::Duration::from_secs(30)).unwrap();
    run.kill().unwrap();
    run.wait().unwrap();
    eventually("the command's children end", || reader.is_finished());
}

#[test]
fn r_gets_a_matrix_or_a_data_frame() {
    if !has("Rscript", "RSCRIPT") {
        return;
    }
    let frame =
        "b = RSCRIPT a USING '# it\\'s $_\n res <- data.frame($_$n --1, paste0(inp$s, \"$_\"), is.na($_$s))'
                   AS (n: int, s: chararray, absent: boolean); DUMP b;";
    assert_eq!(dumped(frame), "(2,NA$_,true) (3,b$_,false) (4,é$_,false)");
    let matrix = "m = FOREACH a GENERATE n, n * 0.5 AS half;
                  b = RSCRIPT m USING 'stopifnot(is.matrix($_)); res <- c(colSums($_), NA, $_[1, \"half\"])'; DUMP b;";
    assert_eq!(dumped(matrix), "(6.0) (3.0) () (0.5)");
    assert_eq!(
        dumped("b = RSCRIPT (FILTER a BY n > 9) USING 'res <- nrow(inp[!is.na(inp$n), ])'; DUMP b;"),
        "(0)"
    );
    let random = "b = RSCRIPT a USING 'res <- runif(1)'; DUMP b;";
    assert_eq!(dumped(random), dumped(random));
    fails("b = RSCRIPT a USING 'stop(\"no \", \"luck\")'; DUMP b;", 1, &["s.pig:2:", "no luck"]);
    fails("b = RSCRIPT a USING 'x <- 1'; DUMP b;", 1, &["does not assign `res`"]);
}

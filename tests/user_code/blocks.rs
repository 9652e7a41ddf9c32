//! Embedded Scala and `METEOR { }`.

use super::{dumped, fails, with_script};

#[test]
fn scala_blocks_and_files_build_on_one_another_and_hide_built_ins() {
    let sandbox = with_script(
        "REGISTER 'f.scala';
         <% def UPPER(s: String, n: Double) = mark(s) + \"$x -- '\" + n %>
         b = FOREACH a GENERATE UPPER(s, n); DUMP b;",
    );
    sandbox.write("f.scala", "def mark(s: String) = s + \"!\"");
    assert_eq!(sandbox.succeed(&["run", "s.pig"]).stdout, "(b!$x -- '2.0)\n(é!$x -- '3.0)\n()\n");
}

#[test]
fn scala_faults_point_into_the_script() {
    fails("<%\ndef f(n: Int) = {\n  var x = n }\n%>", 2, &["s.pig:4:3", "`var`"]);
    fails("<% def f(n: Int) = n", 2, &["s.pig:2:1", "`%>`"]);
    fails(
        "<% def f(n: Int) = n %> b = FOREACH a GENERATE f(s);",
        2,
        &["takes (int), but is given (chararray)"],
    );
    fails("<% def twice(n: Int) = n %> b = FOREACH a GENERATE twise(n);", 2, &["did you mean `twice`?"]);
}

#[test]
fn a_meteor_block_has_its_own_lexical_rules() {
    let block = "b = METEOR { // it's }
                   $big = filter $a where n > 1--0;
                   transform $r in $big into {t: $r.s + \"}'$p\", m: $r.n * 2}
                 } AS (m: long, t: chararray, absent: int);
                 DUMP b;";
    assert_eq!(dumped(block), "(4,b}'$p,) (6,é}'$p,)");
    assert_eq!(dumped("meteor = FILTER a BY n < 2; b = FOREACH meteor { GENERATE n; }; DUMP b;"), "(1)");
}

#[test]
fn values_cross_into_meteor_and_back() {
    let joined = "c = FOREACH a GENERATE n, 0.1f AS f; j = JOIN a BY n, c BY n;
                  b = METEOR { filter $r in $j where $r.f == 0.1 and $r['a::n'] == 2 and $r.s == 'b' }; DUMP b;";
    assert_eq!(dumped(joined), "(2,b,2,0.1)");
    let nested = "g = GROUP a ALL;
                  b = METEOR { transform $g into [$g.a[*].n, $g.a[1], {k: 1}, $g.a[0]] }
                      AS (ns: {(n: int)}, t: (s: chararray, n: double), m: map[], json: chararray); DUMP b;";
    assert_eq!(dumped(nested), r#"({(1),(2),(3)},(b,2.0),[k#1],{"n":1,"s":null})"#);
    assert_eq!(dumped("o = ORDER a BY n DESC; b = METEOR { limit $o to 2 }; DUMP b;"), "(3,é) (2,b)");
}

#[test]
fn a_meteor_block_can_have_several_outputs() {
    let block = "lo, hi = METEOR {
                   cut = fn($in) { $l = filter $r in $in where $r.n < 2; $h = subtract $in, $l; return $l, $h; };
                   cut($a);
                 } AS (n: int), (s: chararray); DUMP lo; DUMP hi;";
    assert_eq!(dumped(block), "(1) (b) (é)");
}

#[test]
fn faulty_meteor_blocks_are_refused() {
    fails("b = METEOR {\n filtr $a where n > 1 };", 2, &["s.pig:3:2", "filtr"]);
    fails("b = METEOR { $x = unique $a; };", 2, &["must end with an operator"]);
    fails("b = METEOR { };", 2, &["must end with an operator"]);
    fails("b = METEOR { unique $a ;", 2, &["has no `}`"]);
    fails("b = METEOR { unique $c };", 2, &["`$c`"]);
    fails("b, c = METEOR { unique $a };", 2, &["gives 1 data set"]);
    fails("b = METEOR { unique $a } AS (x), (y);", 2, &["2 schemas for 1 relation"]);
    fails("u = LOAD 'in.tsv'; b = METEOR { unique $u };", 2, &["`u` has no schema"]);
}

//! BGP_FILTER: its results against a plain evaluator, its plans, and its syntax.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{assert_fails, printed};
use crate::sandbox::Sandbox;

type Triple = [String; 3];

fn text_of(triples: &[Triple]) -> String {
    triples.iter().map(|triple| triple.join(" ") + " .\n").collect()
}

/// Each solution as DUMP prints it, after the tag.
fn solutions(tag: &str, patterns: &[Triple], graph: &[Triple]) -> Vec<String> {
    let mut all = vec![BTreeMap::new()];
    for pattern in patterns {
        let extend = |(mut bound, triple): (BTreeMap<String, String>, &Triple)| {
            let fits = pattern.iter().zip(triple).all(|(slot, term)| match slot.starts_with('?') {
                true => bound.entry(slot.clone()).or_insert(term.clone()) == term,
                false => slot == term,
            });
            fits.then_some(bound)
        };
        let pairs =
            all.iter().flat_map(|bound| BTreeSet::from_iter(graph).into_iter().map(|it| (bound.clone(), it)));
        all = pairs.filter_map(extend).collect();
    }
    let mut seen = BTreeSet::new();
    let variables =
        Vec::from_iter(patterns.iter().flatten().filter(|it| it.starts_with('?') && seen.insert(*it)));
    let row = |bound: &BTreeMap<_, String>| Vec::from_iter(variables.iter().map(|it| &*bound[*it])).join(",");
    all.iter().map(|bound| format!("({tag},{})", row(bound))).collect()
}

fn graphs() -> impl Strategy<Value = Vec<Triple>> {
    prop::collection::vec(("<[0-4]>", "<[01]>", "<[0-4]>").prop_map(Triple::from), 10..30)
}

fn patterns() -> impl Strategy<Value = Vec<Triple>> {
    let node = || prop_oneof![6 => "\\?[a-d]", 1 => "<[0-4]>"];
    let any = (node(), prop_oneof![5 => "<[01]>", 1 => "\\?[ap]"], node()).prop_map(Triple::from);
    let cycle =
        [["?a", "<0>", "?b"], ["?b", "<1>", "?c"], ["?c", "<0>", "?a"]].map(|it| it.map(String::from));
    let star = [["?a", "?p", "?b"]].map(|it| it.map(String::from));
    let start = prop_oneof![Just(cycle.to_vec()), Just(star.to_vec())];
    (start, prop::collection::vec(any, 0..4)).prop_map(|(start, more)| [start, more].concat()).prop_shuffle()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: RngSeed::Fixed(8), failure_persistence: None, max_shrink_iters: 50, ..ProptestConfig::default() })]

    #[test]
    fn results_are_those_of_a_plain_evaluator(
        all in prop::collection::vec(patterns(), 3),
        versions in prop::collection::vec(graphs(), 2),
    ) {
        let inputs = ["t", "s", "o", "u"];
        let mut script = "t = RDFLOAD('g.nt'); s = TUPLIFY t ON subject; o = TUPLIFY s ON object; u = UNION s, s;\n".to_owned();
        for (number, patterns) in all.iter().enumerate() {
            for input in inputs {
                script += &format!("DUMP (FOREACH (BGP_FILTER {input} BY {{ {} }}) GENERATE '{input}{number}', *);\n", text_of(patterns));
            }
        }
        let sandbox = Sandbox::with(&[]);
        for (graph, flags) in versions.iter().zip([["--processes", "2"], ["--workers", "2"]]) {
            sandbox.write("g.nt", text_of(graph));
            let of_input = |input| (0..all.len()).map(move |number| (format!("{input}{number}"), number));
            let each = inputs.into_iter().flat_map(of_input);
            let mut expected = Vec::from_iter(each.flat_map(|(tag, number)| solutions(&tag, &all[number], graph)));
            expected.sort();
            prop_assert_eq!(&printed(&sandbox, &script, &["--state", "state", flags[0], flags[1]]), &expected);
            prop_assert_eq!(&printed(&sandbox, &script, &["--no-optimize", "--workers", "1"]), &expected);
        }
    }
}

/// The primitives, without the operators as they were typed.
fn plan(sandbox: &Sandbox, script: &str) -> String {
    sandbox.write("job.pig", script);
    let shown = sandbox.succeed(&["explain", "job.pig"]).stdout;
    shown.lines().filter(|line| !line.contains("job.pig")).map(|line| line.to_owned() + "\n").collect()
}

#[test]
fn all_orders_of_a_pattern_give_one_plan() {
    let graph: String = (0..10_000).map(|n| format!(":s{n} :kind :T ; :code {n} .\n")).collect();
    let sandbox = Sandbox::with(&[("g.ttl", &format!("@prefix : <http://x/> .\n{graph}"))]);
    let patterns = ["?x :kind :T", "?y :kind :T", "?x :code 1", "?y :code 2"];
    let orders =
        (0..256).map(|n| [n % 4, n / 4 % 4, n / 16 % 4, n / 64]).filter(|it| BTreeSet::from(*it).len() == 4);
    let scripts = Vec::from_iter(orders.map(|order| {
        let pattern = order.map(|place| patterns[place]).join(" . ");
        format!("PREFIX : <http://x/>; m = BGP_FILTER (RDFLOAD('g.ttl')) BY {{ {pattern} }}; DUMP (FOREACH m GENERATE x, y);")
    }));
    let plans = BTreeSet::from_iter(scripts.iter().map(|script| plan(&sandbox, script)));
    assert_eq!((scripts.len(), plans.len()), (24, 1), "{plans:#?}");
    let joins = Vec::from_iter(plans.first().unwrap().lines().filter(|line| line.contains("Join")));
    assert_eq!(joins.len(), 3, "{plans:#?}");
    assert_eq!(printed(&sandbox, &scripts[0], &[]), ["(<http://x/s1>,<http://x/s2>)"]);
}

/// Of the ends of a chain, one is rare.
fn chain(rare: &str, common: &str) -> String {
    let links =
        (0..300).map(|n| format!("<{n}> <p> <x{n}> .\n<{n}> <{common}> <o> .\n<x{n}> <{common}> <o> .\n"));
    links.chain([format!("<1> <{rare}> <o> .\n<x1> <{rare}> <o> .\n")]).collect()
}

#[test]
fn the_order_follows_the_data_unless_state_is_saved() {
    let script = "DUMP (BGP_FILTER (RDFLOAD('g.nt')) BY { ?a <first> <o> . ?a <p> ?b . ?b <last> <o> });";
    let sandbox = Sandbox::with(&[("g.nt", &chain("first", "last"))]);
    let before = plan(&sandbox, script);
    assert!(before.contains("keeping ? <first> <o> | ? <last> <o> | ? <p> ?"), "{before}");
    sandbox.succeed(&["run", "job.pig", "--state", "state"]);
    sandbox.write("g.nt", chain("last", "first"));
    assert_ne!(plan(&sandbox, script), before);
    let rerun = sandbox.succeed(&["run", "job.pig", "--state", "state", "--processes", "2"]);
    let steps = regex::Regex::new(r"resumed (\d+) of (\d+)").unwrap().captures(&rerun.stderr).unwrap();
    assert_eq!((&*rerun.stdout, &steps[1]), ("(<1>,<x1>)\n", &steps[2]));
    sandbox.succeed(&["state", "clean", "state"]);
    assert!(!sandbox.path("state").exists());
}

#[test]
fn a_star_over_groups_has_no_join() {
    let star = "?s <p> ?a ; <q> ?b, 1";
    let sandbox = Sandbox::with(&[("g.nt", "")]);
    let over = |input: &str| plan(&sandbox, &format!("g = {input}; DUMP (BGP_FILTER g BY {{ {star} }});"));
    assert!(over("RDFLOAD('g.nt')").contains("Join"));
    assert!(!over("RDFLOAD('g.nt') GROUPED ON subject").contains("Join"));
    assert!(!over("FILTER (TUPLIFY (LOAD 'g.nt') ON $0) BY subject != '<a>'").contains("Join"));
    let script = format!(
        "using rdf; $t = read from 'g.nt'; $g = tuplify $t on subject; $m = match triples $g pattern '{star}'; write $m to 'm.json';"
    );
    sandbox.write("job.meteor", script);
    assert!(!sandbox.succeed(&["explain", "job.meteor"]).stdout.contains("Join"));
}

#[test]
fn parameters_and_comments_stop_at_iris_and_strings() {
    let sandbox = Sandbox::with(&[("g.nt", "<x--y/$z#a> <p/*$q'> \"it's -- }; 2015\" .")]);
    let script = "%declare year 2015
        DEFINE find(t) RETURNS m {
            PREFIX ex: <x--y/$z#>;
            $m = bgp_filter $t by -- why
            { ex:a <p/*$q'> ?o, -- it's $unset }
              \"it's -- }; ${year}\" /* } */ ; \"<p/*$q'>\" ?o # }
            };
        };
        t = RDFLOAD('g.nt'); m = find(t); DUMP m;";
    assert_eq!(printed(&sandbox, script, &[]), ["(\"it's -- }; 2015\")"]);
}

#[test]
fn blank_nodes_and_lists_are_variables_that_are_not_shown() {
    let sandbox = Sandbox::with(&[("g.ttl", "<a> <p> [ <q> 1 ], [ <q> 1 ], (<x> <y>) .")]);
    let matches = |pattern| {
        printed(&sandbox, &format!("DUMP (BGP_FILTER (RDFLOAD('g.ttl')) BY {{ {pattern} }});"), &[])
    };
    assert_eq!(matches("?s <p> [ <q> 1 ]"), ["(<a>)", "(<a>)"]);
    assert_eq!(matches("_:s <p> (?x ?y)"), ["(<x>,<y>)"]);
}

#[test]
fn the_keywords_are_not_reserved() {
    let script = "DEFINE RDFLOAD(path) RETURNS r { $r = LOAD '$path' AS (on, grouped); };
        prefix = RDFLOAD('rows'); tuplify = prefix; bgp_filter = FILTER tuplify BY on == 'a'; DUMP bgp_filter;";
    assert_eq!(printed(&Sandbox::with(&[("rows", "a\tb")]), script, &[]), ["(a,b)"]);
}

#[test]
fn faults_in_a_pattern_have_their_place() {
    let sandbox = Sandbox::with(&[("g.nt", "")]);
    let long = "?s <p> ".to_owned() + &"[ <p> ".repeat(5000);
    for (pattern, words) in [
        ("?s ex:p ?o", ["job.pig:3:4", "`ex:` is not declared"]),
        ("<s> <p> <o>", ["job.pig:2:", "no variable"]),
        ("", ["job.pig:2:", "no variable"]),
        ("?s <p>", ["job.pig:3:", "an object should follow"]),
        ("?s <p> ?o ?t <p> ?o", ["job.pig:3:11", "found `?t`"]),
        ("?s \"p\" ?o", ["job.pig:3:4", "cannot be a literal"]),
        ("?s <p> ?o FILTER(?o)", ["job.pig:3:", "`NOT EXISTS`"]),
        (&long, ["job.pig:3:", "at most 100"]),
    ] {
        assert_fails(
            &sandbox,
            &format!("t = RDFLOAD('g.nt');\nm = BGP_FILTER t BY {{\n{pattern}\n}};"),
            2,
            &words,
        );
    }
    assert_fails(&sandbox, "t = RDFLAOD('g.nt');", 2, &["`RDFLOAD`"]);
    assert_fails(&sandbox, "t = RDFLOAD('g.nt') GROUPED ON subjekt;", 2, &["`subject`"]);
    assert_fails(&sandbox, "t = BGP_FILTER (LOAD 'g.nt' AS (a, b)) BY { ?s ?p ?o };", 2, &["needs triples"]);
}

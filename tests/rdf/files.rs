//! Reading and writing graphs, and the functions on their terms.

use std::collections::BTreeSet;

use super::{assert_fails, printed};
use crate::sandbox::Sandbox;

const XSD: &str = "http://www.w3.org/2001/XMLSchema#";

fn loaded(name: &str, text: &str) -> Vec<String> {
    printed(&Sandbox::with(&[(name, text)]), &format!("t = RDFLOAD('{name}'); DUMP t;"), &[])
}

fn rows_parsed(report: &str) -> usize {
    report.split("parsed ").nth(1).and_then(|rest| rest.split(' ').next()).unwrap().parse().unwrap()
}

#[test]
fn literals_are_never_rewritten() {
    let turtle = format!("<s> <p> 007, 7, '7'^^<{XSD}byte>, 7, '''a\tb\\u00e9'''@EN-gb .");
    let objects = [
        format!("\"007\"^^<{XSD}integer>"),
        format!("\"7\"^^<{XSD}byte>"),
        format!("\"7\"^^<{XSD}integer>"),
        "\"a\\tbé\"@en-gb".to_owned(),
    ];
    assert_eq!(loaded("a.ttl", &turtle), objects.map(|object| format!("(<s>,<p>,{object})")));
}

#[test]
fn a_relative_iri_stays_until_a_base_is_declared() {
    let turtle = "@prefix : <#>.:a <../p> '1'^^:t .\nBASE <http://x/y/>\nPREFIX b: <#>\n:a <../p> b:c.";
    assert_eq!(loaded("a.ttl", turtle), ["(<#a>,<../p>,\"1\"^^<#t>)", "(<#a>,<http://x/p>,<http://x/y/#c>)"]);
}

#[test]
fn quads_lose_their_graphs() {
    assert_eq!(
        loaded("a.NQ", "\u{feff}<s> <p> _:o <g> .\r\n<s> <p> _:o _:g . # again\r\n"),
        ["(<s>,<p>,_:o)"]
    );
}

#[test]
fn anonymous_nodes_get_labels_that_the_file_does_not_use() {
    let hex = "_:abcdef0123456789abcdef0123456789";
    let expected = [format!("({hex},<p>,_:anon1)"), "(_:anon2,<p>,_:anon3)".to_owned()];
    assert_eq!(loaded("a.ttl", &format!("[ <p> [] ] .\n{hex} <p> _:anon1 .")), expected);
}

#[test]
fn blank_nodes_of_different_files_never_collide() {
    let triple = "_:b <p> <o> .\n";
    let sandbox = Sandbox::with(&[("g/a.nt", triple), ("a.nt", triple), ("b.ttl", triple)]);
    let (folder, state) = ("t = RDFLOAD('g'); DUMP t;", ["--state", "state"]);
    assert_eq!(printed(&sandbox, folder, &state).len(), 1);
    sandbox.write("g/b.nt", triple);
    assert_eq!(printed(&sandbox, folder, &[]).len(), 2);
    assert_eq!(printed(&sandbox, folder, &state), printed(&sandbox, folder, &[]));

    let three =
        "a = RDFLOAD('a.nt'); b = RDFLOAD('b.ttl'); c = RDFLOAD('a.nt'); DUMP (DISTINCT (UNION a, b, c));";
    let rows = printed(&sandbox, three, &[]);
    assert_eq!((rows.len(), rows[0].as_str()), (2, "(_:b,<p>,<o>)"));

    let in_block = "a = RDFLOAD('a.nt'); b = METEOR { read rdf from 'b.ttl' } AS (subject: chararray, predicate: chararray, object: chararray);";
    assert_eq!(printed(&sandbox, &format!("{in_block} DUMP (DISTINCT (UNION a, b));"), &[]).len(), 2);
}

#[test]
fn a_bad_triple_names_its_file_and_line() {
    let good = format!("<s> <p> <{}> .\n", "o".repeat(1000)).repeat(1500);
    let bad_lines = [
        "<s> <p> <o>",
        "<s> <p> \"o .",
        "<s> <p> <a b> .",
        "\"s\" <p> <o> .",
        "<s> <p> \"\\q\" .",
        "<s> <p> <o> <g> .",
    ];
    for (name, before) in [("a.nt", &good[..]), ("a.ttl", "<s> <p>\n<o> .\n")] {
        for bad in bad_lines {
            let sandbox = Sandbox::with(&[(name, &format!("{before}{bad}\n"))]);
            let place = format!("{name}:{}: ", before.lines().count() + 1);
            assert_fails(
                &sandbox,
                &format!("DUMP (BGP_FILTER (RDFLOAD('{name}')) BY {{ ?s <q> ?o }});"),
                1,
                &[&place],
            );
        }
    }
}

#[test]
fn a_rerun_parses_only_the_chunks_that_changed() {
    let text: String = (0..60_000).map(|n| format!("<http://example.org/{n}> <p> \"{n}\" .\n")).collect();
    let script = "DUMP (ACCUMULATE (RDFLOAD('a.nt')) GENERATE COUNT(object));";
    let sandbox = Sandbox::with(&[("a.nt", &text), ("job.pig", script)]);
    sandbox.succeed(&["run", "job.pig", "--state", "state"]);
    sandbox.write("a.nt", text + "<s> <p> <o> .\n");
    let rerun = sandbox.succeed(&["run", "job.pig", "--state", "state"]);
    assert_eq!(rerun.stdout, "(60001)\n");
    assert!(rows_parsed(&rerun.stderr) < 30_000, "{}", rerun.stderr);
}

#[test]
fn long_turtle_is_read_in_parts_that_know_their_prefixes_and_share_no_anonymous_node() {
    let long = format!("'{}'", "x. ".repeat(100));
    let varied: String = (0..2500).map(|n| format!(":s{n} :p [ :q {long} ] .\n")).collect();
    let repeated = format!("[] :p {long} .\n").repeat(7500);
    let text = format!("@prefix : <#> .\n{varied}:s :p 1.PREFIX : <b/>\n{repeated}_:anon7 :p :o .");
    let script =
        "g = RDFLOAD('a.ttl') GROUPED ON predicate; DUMP (FOREACH g GENERATE predicate, COUNT(stmts));";
    let sandbox = Sandbox::with(&[("a.ttl", &text)]);
    let flags = ["--state", "state", "--processes", "2"];
    assert_eq!(printed(&sandbox, script, &flags), ["(<#p>,2501)", "(<#q>,2500)", "(<b/p>,7501)"]);
    sandbox.write("a.ttl", text.replace(":s1200 :p", ":s1200 :r"));
    let rerun = sandbox.succeed(&["run", "job.pig", "--state", "state"]);
    assert!(rerun.stdout.contains("(<#r>,1)") && rows_parsed(&rerun.stderr) < 5000, "{rerun:?}");
}

#[test]
fn turtle_is_cut_alike_wherever_a_long_string_hides_statements() {
    // The string is longer than the text that the reader first looks at.
    let hidden = "<a> <b> <c> .\n".repeat(100_000);
    let text = format!("@prefix e: <http://e/> .\n[] e:p \"\"\"{hidden}\"\"\" .\n[] e:q _:anon7 .\n");
    let sandbox = Sandbox::with(&[("long.ttl", &text)]);
    let packed = std::process::Command::new("gzip").arg("-k").arg(sandbox.path("long.ttl")).status();
    assert!(packed.unwrap().success());
    let [plain, packed] = ["long.ttl", "long.ttl.gz"].map(|name| {
        printed(&sandbox, &format!("t = RDFLOAD('{name}'); s = FOREACH t GENERATE $0, $1; DUMP s;"), &[])
    });
    assert_eq!((plain.len(), plain[0].as_str()), (2, "(_:anon8,<http://e/p>)"));
    assert_eq!(packed, plain);
}

#[test]
fn with_rejects_the_rest_loads() {
    let lines = "<a> <p> <b> .\n<a> <p> oops .\n<c> <p> <d> .\n";
    let turtle = "@prefix : <> .\n:e :p :lost ;\n  nope:q :f ; :r :g :h .\n:i :p 'open .\n:j :p :k .\n";
    let sandbox = Sandbox::with(&[("g/a.nt", lines), ("g/b.ttl", turtle)]);
    let script = "DUMP (BGP_FILTER (RDFLOAD('g')) BY { ?s <p> ?o . ?s ?any ?o });";
    let rows = printed(&sandbox, script, &["--rejects", "rejects.jsonl"]);
    assert_eq!(rows, ["(<a>,<b>,<p>)", "(<c>,<d>,<p>)", "(<j>,<k>,<p>)"]);
    let rejects = sandbox.read("rejects.jsonl");
    assert_eq!(rejects.lines().count(), 3, "{rejects}");
    assert!(
        rejects.lines().zip(["oops", ":lost", "'open"]).all(|(line, word)| line.contains(word)),
        "{rejects}"
    );
}

#[test]
fn another_syntax_is_named() {
    for (text, words) in
        [("@prefix : <a> .", "`.ttl`"), ("<?xml version='1.0'?>", "RDF/XML"), ("<s> <p> <o> <g> .", "`.nq`")]
    {
        assert_fails(&Sandbox::with(&[("a.rdf", text)]), "DUMP (RDFLOAD('a.rdf'));", 1, &["a.rdf:1", words]);
    }
}

#[test]
fn term_functions_take_terms_apart() {
    let sandbox = Sandbox::with(&[("terms", "<a>\n_:b\n\"c\\\"\\u00e9\"\n\"d\"@no\n\"5\"^^<t>\n\nbare\n")]);
    let script = "t = LOAD 'terms' AS (x); DUMP (FOREACH t GENERATE RDF_VALUE(x), RDF_KIND(x), RDF_LANG(x), RDF_DATATYPE(x));";
    let tagged = "(d,literal,no,http://www.w3.org/1999/02/22-rdf-syntax-ns#langString)";
    let plain = format!("(c\"é,literal,,{XSD}string)");
    let expected = ["(,,,)", "(,,,)", "(5,literal,,t)", "(a,iri,,)", "(b,blank,,)", &plain, tagged];
    assert_eq!(printed(&sandbox, script, &[]), expected);
}

#[test]
fn what_is_stored_loads_the_same_in_both_languages() {
    let sandbox = Sandbox::with(&[("a.ttl", "<s> <p> 'a\\n\"b\" . # c', 1.0, <o> .")]);
    let original = printed(&sandbox, "DUMP (RDFLOAD('a.ttl'));", &[]);
    let script = "g = RDFLOAD('a.ttl') GROUPED ON $2; STORE g INTO 'out.gz' USING RDFStorage();
                  DUMP (BGP_FILTER (RDFLOAD('out.gz')) BY { ?s <p> ?o }) ;";
    assert_eq!(
        printed(&sandbox, script, &[]),
        Vec::from_iter(original.iter().map(|it| it.replace("<p>,", "")))
    );
    sandbox.write(
        "job.meteor",
        "using rdf; $t = read from 'a.ttl'; $g = tuplify $t on predicate; write $g to 'b.nt';",
    );
    sandbox.succeed(&["run", "job.meteor"]);
    assert_eq!(printed(&sandbox, "DUMP (LOAD 'b.nt' USING RDFStorage());", &[]), original);
}

#[test]
fn text_that_is_no_triple_is_not_stored() {
    let rows = [
        "<s>\t<p>\tOslo",
        "<s>\t<p>\t",
        "\"s\"\t<p>\t<o>",
        "<s>\t<p>\t<a b>",
        "<s>\t<p>\t<o> . # <x>",
        "<s>\t<p>\t\"a\" . # \"",
    ];
    for row in rows {
        let sandbox = Sandbox::with(&[("rows", row)]);
        assert_fails(
            &sandbox,
            "STORE (LOAD 'rows') INTO 'out' USING RDFStorage();",
            1,
            &["cannot write as RDF"],
        );
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn meteor_matches_records_of_any_origin() {
    let records = r#"{"subject": "<a>", "predicate": "<p>", "object": "<b>"}
                     {"object": "<c>", "stmts": [{"subject": "<a>", "predicate": "<p>"}]} {"subject": 1}"#;
    let script = "using rdf; $t = read from 't.json'; $m = match triples $t pattern '<a> <p> ?o'; write $m to 'm.jsonl';";
    let sandbox = Sandbox::with(&[("t.json", records), ("job.meteor", script)]);
    assert_eq!(sandbox.freshet(&["run", "job.meteor"]).code, Some(1));
    assert!(
        sandbox.succeed(&["run", "job.meteor", "--rejects", "bad.jsonl"]).stderr.contains("is no triple")
    );
    let found = sandbox.read("m.jsonl").replace(' ', "");
    assert_eq!(BTreeSet::from_iter(found.lines()), [r#"{"o":"<b>"}"#, r#"{"o":"<c>"}"#].into());
}

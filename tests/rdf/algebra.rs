//! Paths, optional parts, unions and negation in patterns, and the functions that make terms.

use super::{assert_fails, printed};
use crate::sandbox::Sandbox;

const FAMILY: &str = r#"
    <a> <child> <b> . <b> <child> <c> . <c> <child> <b> . <d> <child> <c> .
    <a> <name> "Ada" . <b> <name> "Bo" . <b> <nick> "B" . <d> <nick> "D" ."#;

#[track_caller]
fn solutions(sandbox: &Sandbox, pattern: &str, flags: &[&str]) -> String {
    printed(sandbox, &format!("g = RDFLOAD('g.ttl'); DUMP (BGP_FILTER g BY {{ {pattern} }});"), flags)
        .concat()
        .replace(['<', '>', '"'], "")
}

#[test]
fn patterns_give_what_sparql_gives() {
    let sandbox = Sandbox::with(&[("g.ttl", FAMILY)]);
    for (pattern, want) in [
        ("<a> <child>+ ?x", "(b)(c)"),
        ("<nobody> <child>* ?x", "(nobody)"),
        ("?x <child>* <a>", "(a)"),
        ("?x <child>+ ?x", "(b)(c)"),
        ("<a> <child>?/<name> ?n", "(Ada)(Bo)"),
        ("<c> ^<child>/(<name>|<nick>) ?n", "(B)(Bo)(D)"),
        ("<b> !(<child>|<name>|^<nick>) ?x", "(B)(a)(c)"),
        ("?x <name> 'Ada' . ?x (<child>/<child>)+ ?y . ?y ^<child> ?z", "(a,c,b)(a,c,d)"),
        ("?x <name> ?n OPTIONAL { ?x <nick> ?k }", "(a,Ada,)(b,Bo,B)"),
        ("?x <child> [] OPTIONAL { ?x <name> ?n } OPTIONAL { ?x <nick> ?n }", "(a,Ada)(b,Bo)(c,)(d,D)"),
        ("{ ?x <name> ?n } UNION { ?x <nick> ?k }", "(a,Ada,)(b,Bo,)(b,,B)(d,,D)"),
        ("?x <child> ?y FILTER NOT EXISTS { ?z <child> ?x }", "(a,b)(d,c)"),
        ("FILTER (EXISTS { ?y <child> ?z FILTER NOT EXISTS { ?x <name> [] } }) ?x <child> ?y", "(c,b)(d,c)"),
        ("?x <child> ?y MINUS { ?x <nick> ?k } MINUS { ?other <name> ?n }", "(a,b)(c,b)"),
    ] {
        let mut sorted = Vec::from_iter(want.split_inclusive(')'));
        sorted.sort();
        let got = solutions(&sandbox, pattern, &[]);
        let mut got = Vec::from_iter(got.split_inclusive(')'));
        got.sort();
        assert_eq!(got, sorted, "{pattern}");
    }
    assert_fails(
        &sandbox,
        "g = RDFLOAD('g.ttl'); m = BGP_FILTER g BY { ?x <name> ?n FILTER (?n > 1) };",
        2,
        &["filter its result"],
    );
}

#[test]
fn a_path_follows_a_triple_that_goes() {
    let sandbox = Sandbox::with(&[]);
    for (graph, want) in [(FAMILY.to_owned(), "(b)(c)"), (FAMILY.replace("<a> <child> <b> .", ""), "")] {
        sandbox.write("g.ttl", graph);
        assert_eq!(solutions(&sandbox, "<a> <child>+ ?x", &["--state", "state"]), want);
    }
}

#[test]
fn any_value_becomes_one_term() {
    let script = r#"using rdf;
        $terms = [[rdfIri('http://x/a b>%7E%'), rdfIri('http://x/', 'é/?%41'), rdfIri('http://x/', 7), rdfIri(null),
                   rdfLiteral('say "no"\n'), rdfLiteral('Oslo', 'NO'), rdfLiteral(7), rdfLiteral(date('2024-05-01')),
                   rdfLiteral(7, 'xsd:byte'), try(rdfLiteral('x', 'en" .')), rdfLiteral(date('2024-05-01'), 'xsd:dateTime'),
                   rdfLiteral(2.0, 'xsd:int'), rdfLiteral(1e21, 'xsd:decimal'), try(rdfLiteral(2.5, 'xsd:integer')),
                   try(rdfLiteral(date('2024-05-01T10:00:00Z'), 'xsd:date')), try(rdfLiteral('x', 'ex:t'))]];
        write jsonl $terms to '-';"#;
    let stdout = Sandbox::with(&[("job.meteor", script)]).succeed(&["run", "job.meteor"]).stdout;
    let typed =
        |text: &str, datatype: &str| format!("\"{text}\"^^<http://www.w3.org/2001/XMLSchema#{datatype}>");
    let want = serde_json::json!([
        "<http://x/a%20b%3E%7E%25>",
        "<http://x/é%2F%3F%2541>",
        "<http://x/7>",
        null,
        "\"say \\\"no\\\"\\n\"",
        "\"Oslo\"@no",
        typed("7", "integer"),
        typed("2024-05-01", "date"),
        typed("7", "byte"),
        null,
        typed("2024-05-01T00:00:00Z", "dateTime"),
        typed("2", "int"),
        typed("1000000000000000000000", "decimal"),
        null,
        null,
        null
    ]);
    assert_eq!(serde_json::from_str::<serde_json::Value>(&stdout).unwrap(), want);
    let pig =
        "a = LOAD 'in' AS (n:int, name); DUMP (FOREACH a GENERATE RDF_IRI('x:', name), RDF_LITERAL(n));";
    assert_eq!(
        printed(&Sandbox::with(&[("in", "7\ta b\n")]), pig, &[]),
        [format!("(<x:a%20b>,{})", typed("7", "integer"))]
    );
}

//! Fingerprints name saved state, so they cover all that can change a result, and they stay the same between releases.
//!
//! If a pinned value changes, users' results are computed again once. That is safe unless a new fingerprint equals an old
//! one of another meaning, as happens when a variant is put in the middle of a hashed enum. Each pin uses the last variant.

use std::collections::BTreeSet;

use freshet_plan::primitive::{Aggregate, Measure, Primitive, Reduce};
use freshet_plan::stream::{Clock, Extent, Notation, Sequence, Window};
use freshet_plan::{Expr, Function, Key, Node, Script, SortKey, Span, Summary, Value, json};

fn rows() -> Node {
    Node::rows(4, vec![vec![Value::Int(1), Value::Null, "a".into(), Value::Bool(true)]])
}

fn reduced(measure: Measure) -> Node {
    let reduce = Reduce { keys: 1, aggregates: vec![Aggregate { input: 0, measure }], always: false };
    Node::new(Primitive::Reduce(reduce), vec![rows()])
}

fn windowed(slide: i64, clock: Clock, notation: Notation) -> Node {
    let extent = Extent { counts_rows: false, size: 60, slide };
    Window::over(Sequence { rows: rows(), clock, notation }, extent, &Span::nowhere()).unwrap()
}

fn calling(setting: Key, span: &Span) -> Node {
    let function = Function::new("f", .., "", |_| Ok(Value::Null)).depending_on(setting);
    rows().project(vec![Expr::Call(
        function,
        vec![Expr::Column(0).summarise(Summary::Max, span)],
        span.clone(),
    )])
}

#[test]
fn fingerprints_are_pinned() {
    let top = Measure::Top { order: vec![SortKey { column: 2, descending: true }], limit: 3 };
    let nodes = [
        rows(),
        reduced(top),
        windowed(10, Clock::Event { lateness: 5 }, Notation::Either),
        calling(Key::Presence, &Span::nowhere()),
    ];
    assert_eq!(
        nodes.map(|node| node.fingerprint().to_string()),
        [
            "32035b866143b4a01990188874441fbf",
            "c362e9ec4d509c3bb83034bbe2dd31a8",
            "a93422ade9ac9d12d4ce59fbf585ca30",
            "4af267bacfff65ed5953e74d91d1d5a7"
        ]
    );
}

#[test]
fn whatever_can_change_a_result_changes_the_fingerprint() {
    let (lenient, strict) = (Span::nowhere(), Span::nowhere().strict(true));
    let constant = |text| rows().project(vec![Expr::Const(json::parse(text).unwrap())]);
    let sum = |kind, span: &Span| reduced(Measure::Sum { column: 1, kind, span: span.clone() });
    let nodes = [
        constant("1"),
        constant("1.0"),
        constant("1.00"),
        constant("\"1\""),
        constant(r#"{"a": 1, "b": 2}"#),
        constant(r#"{"b": 2, "a": 1}"#),
        sum(Summary::Sum, &lenient),
        sum(Summary::Sum, &strict),
        sum(Summary::WideSum, &strict),
        reduced(Measure::Count(1)),
        reduced(Measure::Bag(1)),
        reduced(Measure::Best(SortKey::ascending(1))),
        reduced(Measure::Best(SortKey { column: 1, descending: true })),
        windowed(10, Clock::Arrival, Notation::Date),
        windowed(20, Clock::Arrival, Notation::Date),
        windowed(10, Clock::Event { lateness: 0 }, Notation::Date),
        windowed(10, Clock::Event { lateness: 1 }, Notation::Date),
        windowed(10, Clock::Arrival, Notation::Count(1)),
        calling(Key::Index(0), &lenient),
        calling(Key::Index(0), &strict),
        calling(Key::Field("0".into()), &lenient),
    ];
    assert_eq!(BTreeSet::from_iter(nodes.iter().map(Node::fingerprint)).len(), nodes.len());
}

#[test]
fn the_place_in_the_script_does_not_count() {
    let elsewhere = Span::whole(Script { name: "other.meteor".into(), text: "f(max($a))".into() }).part(2..9);
    let [first, second] =
        [Span::nowhere(), elsewhere].map(|span| calling(Key::Presence, &span).fingerprint());
    assert_eq!(first, second);
}

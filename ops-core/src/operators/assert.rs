//! `assert` and `assert unique`. Each is an output without rows, and computing it fails the run if a record is at fault.

use freshet_plan::operator::{self, Application, Context, Expansion, Operator, Property, Scope};
use freshet_plan::value::items;
use freshet_plan::{
    ArrayOp, Expr, Fault, Fingerprint, Function, Grouped, Node, Output, Span, Summary, Value, builtins,
    counted,
};

/// The most records that a message shows, and the most characters of each.
const MOST_SHOWN: usize = 6;
const LONGEST_SHOWN: usize = 300;

pub(super) fn operators() -> Vec<Operator> {
    vec![
        Operator::new("assert", "Fails the run unless a condition holds for every record", assert)
            .outputs(0)
            .with([Property::expression("where").required(), Property::expression("message")]),
        Operator::new("assert unique", "Fails the run if two records have the same key", assert_unique)
            .outputs(0)
            .with(["on", "message"].map(Property::expression)),
    ]
}

fn assert(context: &mut dyn Context, application: &Application) -> Expansion {
    let (input, written) = (&application.inputs[0], application.settings.required("where"));
    let condition = context.resolve(written, &Scope::of(input))?;
    demand(context, application, condition, format!("`{}` does not hold", written.span.text()))
}

/// A record on which the condition raises a data fault is at fault, so that `--rejects` cannot take it out of the check alone.
fn demand(
    context: &mut dyn Context,
    application: &Application,
    condition: Expr,
    by_default: String,
) -> Expansion {
    let at_fault = application.inputs[0].data.records().filter(builtins::not(builtins::tried(condition)));
    // A record that is null counts too.
    let all = Node::group_all(vec![(at_fault, Expr::Tuple(vec![Expr::Column(0)]))]);
    let shown = Expr::Column(0).over(ArrayOp::Take(MOST_SHOWN)).each(|record| record.index(0));
    let findings = all.project(vec![summary(Expr::Column(0), Summary::Count), shown]);
    refuse(context, application, &findings, by_default)
}

fn assert_unique(context: &mut dyn Context, application: &Application) -> Expansion {
    let (input, written) = (&application.inputs[0], application.settings.get("on"));
    let key = written.map_or(Ok(Expr::Column(0)), |key| context.resolve(key, &Scope::of(input)))?;
    let what = written.map_or("the record".to_owned(), |key| format!("`{}`", key.span.text()));
    let mut node = input.data.records();
    if key.may_fault() {
        let has_key = builtins::not_null(builtins::tried(Expr::Tuple(vec![key.clone()])));
        node = node.filter(has_key.clone());
        demand(context, application, has_key, format!("{what} cannot be computed"))?;
    }
    let (keys, item) = (vec![builtins::tried(key)], Expr::Tuple(vec![Expr::Column(0)]));
    let two = Expr::Column(1).over(ArrayOp::Take(2)).each(|record| record.index(0));
    let repeated = Node::group(vec![Grouped { node, keys, item }])
        .project(vec![summary(Expr::Column(1), Summary::Count), two])
        .filter(builtins::not(builtins::equal(Expr::Column(0), Expr::constant(1))));
    let all = Node::group_all(vec![(repeated.clone(), Expr::Column(0)), (repeated, Expr::Column(1))]);
    let pairs = Expr::Column(1).over(ArrayOp::Take(MOST_SHOWN / 2));
    let shown = context.call("array_concat", vec![pairs], &Span::nowhere())?;
    let findings = all.project(vec![summary(Expr::Column(0), Summary::Sum), shown]);
    refuse(context, application, &findings, format!("{what} is not unique"))
}

fn summary(array: Expr, summary: Summary) -> Expr {
    array.summarise(summary, &Span::nowhere())
}

/// `findings` has one row: the number of records at fault, and an array of the first few.
fn refuse(
    context: &mut dyn Context,
    application: &Application,
    findings: &Node,
    by_default: String,
) -> Expansion {
    let message = application.settings.get("message").map_or(Ok(by_default), |it| context.text(it))?;
    let identity = Fingerprint::of_value(&message);
    let verdict = Function::new("assertion", 2..=2, "Fails the run if a record is at fault", move |it| {
        let Value::Int(count @ 1..) = *it[0] else { return Ok(false.into()) };
        let such_as = if count as usize > items(it[1]).len() { ", such as" } else { "" };
        let mut cause =
            format!("assertion failed for {}: {message}{such_as}", counted(count as usize, "record"));
        for record in items(it[1]).iter().map(Value::to_string) {
            let end = record.char_indices().nth(LONGEST_SHOWN).map_or(record.len(), |(end, _)| end);
            cause += &format!("\n  {}{}", &record[..end], if end < record.len() { "…" } else { "" });
        }
        Err(Fault::new(cause).fatal())
    });
    let verdict = verdict.total(true).may_fail().depending_on(identity);
    let node = findings.filter(operator::call(verdict, findings.columns(), &application.span));
    context.write(Output::for_faults(node, application.span.clone()))?;
    Ok(Vec::new())
}

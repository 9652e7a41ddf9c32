//! The operators on bags as a whole: `union`, `intersect`, `subtract` and `unique`.

use freshet_plan::operator::{Application, Context, DataSet, Expansion, Input, Operator, Property, Scope};
use freshet_plan::{Expr, Function, Grouped, Node, Package, Span, Summary, Value, builtins};

use crate::meteor::clashes::Meeting;

pub(super) fn operators() -> Vec<Operator> {
    vec![
        Operator::new("union all", "All records of all inputs", union_all).inputs(1..),
        Operator::new("union", "The distinct records that are in any input", union).inputs(1..),
        Operator::new("intersect", "The distinct records that are in all inputs", |_, it| {
            by_presence(it, true)
        })
        .inputs(1..),
        Operator::new("subtract", "The distinct records that are in the first input alone", |_, it| {
            by_presence(it, false)
        })
        .inputs(1..),
        Operator::new("unique", "The distinct records, or the first of each key", unique)
            .with([Property::expression("on")]),
    ]
}

fn union_all(_: &mut dyn Context, application: &Application) -> Expansion {
    Ok(vec![DataSet::new(Node::concat(
        application.inputs.iter().map(|input| input.data.records()).collect(),
    ))])
}

fn union(context: &mut dyn Context, application: &Application) -> Expansion {
    let all = context.apply(
        Package::CORE,
        "union all",
        &Application { outputs: Vec::new(), ..application.clone() },
    )?;
    context.apply(Package::CORE, "unique", &application.passing(all))
}

/// The distinct records of the first input that are in all the others, or else in none of them.
fn by_presence(application: &Application, in_others: bool) -> Expansion {
    let marks =
        |input: &Input| Grouped { node: input.data.records(), keys: vec![Expr::Column(0)], item: Expr::TRUE };
    let test = |input: usize| {
        let absent = builtins::equal(
            Expr::Column(1 + input).summarise(Summary::Count, &Span::nowhere()),
            Expr::constant(0),
        );
        if input == 0 || in_others { builtins::not(absent) } else { absent }
    };
    let wanted = (1..application.inputs.len()).map(test).fold(test(0), Expr::and);
    let records = Node::group(application.inputs.iter().map(marks).collect());
    let (first, clashes) = (fields(&application.inputs[0]), Meeting::Keys.across_rows());
    let named = || vec![Expr::Column(0).index(0), Expr::Column(0).index(1)];
    let check = |other| clashes.between((&first, named()), (&fields(other), named()), &application.span);
    let result = records.filter(wanted).project(vec![Expr::Column(0)]);
    Ok(vec![DataSet::new(result.checked_by(application.inputs[1..].iter().map(check)))])
}

/// A row for each field or element of each record, with a tuple of its name and its value. Any other record is one
/// value without a name.
fn fields(input: &Input) -> Node {
    let named = Function::new("named_parts", 1..=1, "The parts of a record, each with its name", |it| {
        let pair = |name: Value, value: &Value| Value::tuple([name, value.clone()]);
        Ok(match it[0] {
            Value::Object(fields) => {
                Value::array(fields.iter().map(|(name, value)| pair(name.clone().into(), value)))
            }
            Value::Array(items) => {
                Value::array((0..).zip(items.iter()).map(|(at, item)| pair(Value::Int(at), item)))
            }
            other => Value::array([pair(Value::Null, other)]),
        })
    });
    input.data.node.project(vec![Expr::Call(named, vec![Expr::Column(0)], Span::nowhere())]).unnest(0, false)
}

fn unique(context: &mut dyn Context, application: &Application) -> Expansion {
    let input = &application.inputs[0];
    let Some(key) = application.settings.get("on") else {
        return Ok(vec![DataSet::new(input.data.records().distinct())]);
    };
    let DataSet { node, order } = &input.data;
    let node = node.top(vec![context.resolve(key, &Scope::of(input))?], order, 0, 1);
    Ok(vec![DataSet { node, order: order.clone() }])
}

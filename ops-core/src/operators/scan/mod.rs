//! `scan`: a value for each record, from the records before and after it in its key's order.

mod looks;

use freshet_plan::build::{Cutting, Scan};
use freshet_plan::operator::{
    self, Application, Context, DataSet, Expansion, Meaning, Operator, Property, Scope, Syntax,
};
use freshet_plan::{Expr, Fault, Function, ScriptFault, Value, builtins};

use super::order::{clash_checks, directed_keys};

// While `into` is resolved, each of its variables is a column.
const RECORD: usize = 0;
const PAST: usize = 1;
const FUTURE: usize = 2;
const INDEX: usize = 3;
const RANK: usize = 4;

pub(super) fn operators() -> Vec<Operator> {
    let properties = [
        Property::expression("on").required(),
        Property::expression("order"),
        Property::expression("within"),
        Property::expression("into").required(),
    ];
    vec![
        Operator::new("scan", "A value for each record, from those before and after it", scan)
            .keyed()
            .with(properties),
    ]
}

fn scan(context: &mut dyn Context, application: &Application) -> Expansion {
    let (input, settings, span) = (&application.inputs[0], &application.settings, &application.span);
    let mut scan = Scan::default();
    if let Some(key) = &input.by {
        scan.keys = spread(context.resolve(key, &Scope::of(input))?);
    }
    let on = context.resolve(settings.required("on"), &Scope::of(input))?;
    let directed = directed_keys(context, on, settings.get("order"))?;
    let parts = directed
        .into_iter()
        .flat_map(|(key, descending)| spread(key).into_iter().map(move |it| (it, descending)));
    // The keys of the order are computed once, as columns behind the record.
    let (mut columns, mut order) = (vec![Expr::Column(RECORD)], Vec::new());
    for (key, descending) in parts {
        order.push(Expr::Column(columns.len()));
        scan.order.push((Expr::Column(columns.len()), descending));
        columns.push(builtins::canonical(key.or_else(Expr::NULL)));
    }
    let rows = input.data.node.project(columns);
    if let Some(distance) = settings.get("within") {
        let measured = operator::call(measurable(), [order.first().cloned().unwrap_or(Expr::NULL)], span);
        scan.within = Some((scan.value(measured), reach(context, distance)?));
    }

    let scope = Scope::of(input)
        .bind("past", Meaning::Frame(Expr::Column(PAST)))
        .bind("future", Meaning::Frame(Expr::Column(FUTURE)))
        .bind("index", Expr::Column(INDEX))
        .bind("rank", Expr::Column(RANK));
    let result = looks::take(context.resolve(settings.required("into"), &scope)?, &order, &mut scan, span);
    let results = rows.scanned(scan, Cutting::new(context.host().is_incremental()));
    Ok(vec![DataSet::new(
        DataSet::from_rows(&results, result).node.checked_by(clash_checks(&rows, order, span)),
    )])
}

/// The elements of an array key, so that no array is built.
fn spread(key: Expr) -> Vec<Expr> {
    if let Expr::Array(parts) = key { parts.into_iter().flat_map(spread).collect() } else { vec![key] }
}

fn reach(context: &mut dyn Context, distance: &Syntax) -> Result<Value, ScriptFault> {
    let reach = Some(context.constant(distance)?).filter(|it| it.is_number() && *it > Value::Int(0));
    reach.ok_or_else(|| distance.expected("a number above 0").with_help("between dates, it counts seconds"))
}

fn measurable() -> Function {
    let check =
        Function::new("measurable", 1..=1, "Checks that the value is a number or a date", |it| match it[0] {
            Value::Date(_) | Value::Zoned(..) => Ok(it[0].clone()),
            value if value.is_number() || value.is_null() => Ok(value.clone()),
            other => Err(Fault::new("`within` needs numbers or dates; cast with (double) or date(...)")
                .with_example(other)),
        });
    check.passing_first()
}

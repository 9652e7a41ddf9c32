//! The operators on bags as a whole: `union`, `intersect`, `subtract` and `unique`.

use freshet_plan::operator::{Application, Context, DataSet, Expansion, Input, Operator, Property, Scope};
use freshet_plan::{Expr, Grouped, Node, Package, Summary, builtins};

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
        Operator::new("unique", "The distinct records, or the smallest of each key", unique)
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
            Expr::Column(1 + input).summarise(Summary::Count, &application.span),
            Expr::constant(0),
        );
        if input == 0 || in_others { builtins::not(absent) } else { absent }
    };
    let wanted = (1..application.inputs.len()).map(test).fold(test(0), Expr::and);
    let records = Node::group(application.inputs.iter().map(marks).collect());
    Ok(vec![DataSet::new(records.filter(wanted).project(vec![Expr::Column(0)]))])
}

fn unique(context: &mut dyn Context, application: &Application) -> Expansion {
    let input = &application.inputs[0];
    let records = input.data.records();
    Ok(vec![DataSet::new(match application.settings.get("on") {
        Some(key) => records.top(vec![context.resolve(key, &Scope::of(input))?], &[], 0, 1),
        None => records.distinct(),
    })])
}

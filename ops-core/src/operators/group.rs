//! `group` and `pivot`. Both ask for whole bags; the optimiser keeps of them what `into` needs.

use freshet_plan::operator::syntax::keys_in_record;
use freshet_plan::operator::{
    Application, Context, DataSet, Expansion, Input, Meaning, Operator, Property, PropertyKind, Scope,
};
use freshet_plan::types::{FieldType, Gives};
use freshet_plan::{Expr, Function, Grouped, Key, Member, Node, ScriptFault, Span, Value, builtins};

use crate::meteor::clashes::Meeting;

pub(super) fn operators() -> Vec<Operator> {
    vec![
        Operator::new("group", "A value for each group of records with equal keys", group)
            .inputs(1..)
            .keyed()
            .with([Property::expression("into")]),
        Operator::new("pivot", "A value for each key that is nested in the records", pivot)
            .with([Property::new("around", PropertyKind::Binding).required(), Property::expression("into")]),
    ]
}

/// A scope without bare fields, since there is no one record.
fn group_scope(first: &Input) -> Scope {
    let group = first.names.first().unwrap_or(&first.variable.text);
    Scope::default().fields(Meaning::Refused(format!(
        "this `into` sees whole groups: write `${group}[*].field` for all values, or `${group}[0].field` for the first"
    )))
}

fn results(
    context: &mut dyn Context,
    application: &Application,
    groups: &Node,
    scope: &Scope,
    default: Expr,
) -> Expansion {
    Ok(vec![match application.settings.get("into") {
        Some(into) => DataSet::from_rows(groups, context.resolve(into, scope)?),
        None => DataSet::new(groups.project(vec![default])),
    }])
}

/// Each input's key, or none at all.
fn keys(context: &mut dyn Context, inputs: &[Input]) -> Result<Vec<Expr>, ScriptFault> {
    if inputs.iter().all(|input| input.by.is_none()) {
        return Ok(Vec::new());
    }
    let key = |input: &Input| match &input.by {
        Some(key) => context.resolve(key, &Scope::of(input)),
        None => {
            Err(ScriptFault::new(&input.variable.span, format!("`${}` has no `by`", input.variable.text))
                .with_help("give every input a key, or none"))
        }
    };
    inputs.iter().map(key).collect()
}

/// The paths in a record that `key` reads whole, each with its place in the group's key `value`.
fn key_paths(key: &Expr, value: &Expr) -> Vec<(Vec<Key>, Expr)> {
    match key {
        Expr::Array(parts) => {
            parts.iter().zip(0..).flat_map(|(part, at)| key_paths(part, &value.clone().index(at))).collect()
        }
        _ => keys_in_record(key).map(|path| (path, value.clone().simplify())).into_iter().collect(),
    }
}

fn group(context: &mut dyn Context, application: &Application) -> Expansion {
    let inputs = &application.inputs;
    let keys = keys(context, inputs)?;
    // Array keys of one length get a column for each element, so that no array is built.
    let length =
        |key: &Expr| if let Expr::Array(parts) = key { Some(parts.len()).filter(|it| *it > 0) } else { None };
    let spread =
        keys.first().and_then(length).filter(|first| keys.iter().all(|key| length(key) == Some(*first)));
    let (key, key_columns) = match spread {
        Some(length) => (Expr::Array(Expr::columns(0..length)), length),
        None if keys.is_empty() => (Expr::NULL, 0),
        None => (Expr::Column(0).or_else(Expr::NULL), 1),
    };
    let grouped = |(input, key): (&Input, &Expr)| {
        let keys = match key {
            Expr::Array(parts) if spread.is_some() => parts.clone(),
            whole => vec![whole.clone()],
        };
        Grouped { node: input.data.records(), keys, item: Expr::Column(0) }
    };
    let mut checks = Vec::new();
    let groups = if keys.is_empty() {
        Node::group_all(inputs.iter().map(|input| (input.data.records(), Expr::Column(0))).collect())
    } else {
        let grouped = Vec::from_iter(inputs.iter().zip(&keys).map(grouped));
        checks = key_checks(&grouped, &application.span);
        Node::group(grouped)
    };

    let mut bags = Expr::columns(key_columns..groups.width());
    let mut scope = group_scope(&inputs[0]).bind("key", key.clone());
    for (place, input) in inputs.iter().enumerate() {
        let keys = keys.get(place).map(|own| key_paths(own, &key)).unwrap_or_default();
        scope = scope.input(input, Meaning::Group { bag: bags[place].clone(), keys });
    }
    let default = if bags.len() == 1 { bags.remove(0) } else { Expr::Array(bags) };
    let results = results(context, application, &groups, &scope, default)?.remove(0);
    Ok(vec![DataSet::new(results.node.checked_by(checks))])
}

/// Checks that no key of one input is kept from its group in another only by being a string.
fn key_checks(inputs: &[Grouped], span: &Span) -> Vec<Node> {
    let (clashes, mut checks) = (Meeting::Keys.across_rows(), Vec::new());
    for (place, left) in inputs.iter().enumerate() {
        for right in &inputs[place + 1..] {
            checks.extend((0..left.keys.len()).map(|key| {
                let [left, right] =
                    [left, right].map(|it| (&it.node, vec![builtins::tried(it.keys[key].clone())]));
                clashes.between(left, right, span)
            }));
        }
    }
    checks
}

fn pivot(context: &mut dyn Context, application: &Application) -> Expansion {
    let (input, settings) = (&application.inputs[0], &application.settings);
    let keys_within =
        Function::new("keys_within", 1..=1, "The distinct values at any depth of arrays, less null", |it| {
            let mut keys = Vec::new();
            collect_leaves(it[0], &mut keys);
            keys.sort_by(Value::cmp_spelled);
            keys.dedup();
            Ok(Value::array(keys))
        })
        .total(true);
    let keys_within = keys_within.giving(Gives::by(|it| FieldType::list(type_of_leaves(&it[0].ty))));
    let nested = context.resolve(settings.required("around"), &Scope::of(input))?;
    let (key, bag) = (Expr::Column(0), Expr::Column(1));
    let keys = Expr::call(&keys_within, vec![nested], &application.span)?;
    let node = input.data.node.project(vec![keys, Expr::Column(0)]).unnest(0, false);
    let groups = Node::group(vec![Grouped { node, keys: vec![Expr::Column(0)], item: Expr::Column(1) }]);

    let scope = group_scope(input)
        .bind(settings.bound("around").unwrap_or("key"), key.clone())
        .input(input, Meaning::Group { bag: bag.clone(), keys: Vec::new() });
    let default = Expr::Object(vec![Member::Named("key".into(), key), Member::Named("values".into(), bag)]);
    results(context, application, &groups, &scope, default)
}

fn collect_leaves(value: &Value, leaves: &mut Vec<Value>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect_leaves(item, leaves)),
        Value::Null | Value::Missing => {}
        leaf => leaves.push(leaf.clone()),
    }
}

fn type_of_leaves(ty: &FieldType) -> FieldType {
    match ty {
        FieldType::List(element) => type_of_leaves(element),
        FieldType::Tuple(items) => {
            items.iter().fold(FieldType::Null, |all, item| all.or(&type_of_leaves(item)))
        }
        FieldType::Mixed => FieldType::Any,
        leaf => leaf.clone(),
    }
}

//! The operators that make one document of several: `ie:join` and `aggregate`.

use std::collections::HashMap;

use freshet_plan::operator::effects::{ANNOTATIONS, Effects};
use freshet_plan::operator::{
    Application, Context, DataSet, Expansion, Input, Meaning, Operator, Property, Scope,
};
use freshet_plan::{Expr, Grouped, Node, ScriptFault, Text, Value};

use crate::annotation::{self, field, shifted};
use crate::annotator::effects;
use crate::records::{DOCUMENT, Path, TEXT, call, documents, items, step};

const BETWEEN_TEXTS: &str = "\n\n";

pub fn operators() -> Vec<Operator> {
    let effects = Effects { writes: &[TEXT, ANNOTATIONS], ..effects(&[], &[]) };
    vec![
        Operator::new("join", "Merges each combination of documents for which a condition holds", join)
            .inputs(2..)
            .declaring(effects)
            .with(["where", "on"].map(Property::expression)),
        Operator::new("aggregate", "Merges the documents that share a key", aggregate)
            .inputs(1..)
            .keyed()
            .declaring(effects)
            .with([Property::expression("on")]),
    ]
}

fn join(context: &mut dyn Context, application: &Application) -> Expansion {
    let inputs = &application.inputs;
    let scope =
        inputs.iter().zip(0..).fold(Scope::default(), |scope, (it, at)| scope.input(it, Expr::Column(at)));
    let condition =
        application.settings.get("where").map_or(Ok(Expr::TRUE), |it| context.resolve(it, &scope))?;
    let sides: Vec<_> = inputs.iter().map(|input| documents(input, &application.span)).collect();
    let rows = Node::join(&sides, condition);
    merging(context, application, &rows, vec![Expr::Array(rows.columns())])
}

fn aggregate(context: &mut dyn Context, application: &Application) -> Expansion {
    let inputs = &application.inputs;
    let (last, others) = inputs.split_last().expect("it has an input");
    let shared = last.by.as_ref().filter(|_| !others.is_empty() && others.iter().all(|it| it.by.is_none()));
    let mut grouped = |input: &Input| {
        let key = match (shared, &input.by) {
            (Some(key), _) => {
                let advice =
                    "a `by` that serves all inputs takes bare field names; or give each input its own";
                let refusing = |scope: Scope, it| scope.input(it, Meaning::Refused(advice.to_owned()));
                context.resolve(key, &inputs.iter().fold(Scope::default(), refusing).fields(DOCUMENT))?
            }
            (None, Some(key)) => context.resolve(key, &Scope::of(input))?,
            (None, None) => {
                let fault =
                    ScriptFault::new(&input.variable.span, format!("`${}` has no `by`", input.variable.text));
                return Err(fault.with_help("give every input a key, or only the last"));
            }
        };
        Ok(Grouped { node: documents(input, &application.span), keys: vec![key], item: DOCUMENT })
    };
    let groups = Node::group(inputs.iter().map(&mut grouped).collect::<Result<_, _>>()?);
    merging(context, application, &groups, Expr::columns(1..groups.width()))
}

/// For each row, the merger of all members of the arrays.
fn merging(
    context: &mut dyn Context,
    application: &Application,
    rows: &Node,
    arrays: Vec<Expr>,
) -> Expansion {
    let path = Path::of(context, application)?;
    let merge = path.clone().declare(step("ie:merge", move |arrays| {
        Ok(merged(&Vec::from_iter(arrays.iter().flat_map(|array| items(array))), &path))
    }));
    Ok(vec![DataSet::new(rows.project(vec![call(merge, arrays, &application.span)]))])
}

/// A member without a text adds none, so that a table of facts can be joined to documents.
fn merged(members: &[&Value], path: &Path) -> Value {
    let (mut text, mut length, mut starts, mut annotations) = (String::new(), 0, HashMap::new(), Vec::new());
    let (mut fields, mut places) = (Vec::<(Text, Value)>::new(), HashMap::new());
    for member in members {
        let start = path.get(member).as_str().map_or(0, |own| {
            let between = if starts.is_empty() { "" } else { BETWEEN_TEXTS };
            *starts.entry(own).or_insert_with(|| {
                text.extend([between, own]);
                let start = length + between.len() as i64;
                length = start + own.chars().count() as i64;
                start
            })
        });
        annotations.extend(items(field(member, ANNOTATIONS)).iter().map(|it| shifted(it, start)));
        let Value::Object(own) = member else { continue };
        for (name, value) in own.iter() {
            let place = *places.entry(name).or_insert(fields.len());
            match fields.get_mut(place) {
                Some((_, known)) if known.is_null() => *known = value.clone(),
                Some(_) => {}
                None => fields.push((name.clone(), value.clone())),
            }
        }
    }
    let record =
        Value::object(fields.into_iter().chain([(ANNOTATIONS.into(), annotation::tidied(annotations))]));
    if starts.is_empty() { record } else { path.put(&record, &text.into()) }
}

//! `join`, `semi join` and `anti join`.

use freshet_plan::operator::{
    Application, Context, DataSet, Expansion, Form, Input, Meaning, Operator, Property, Scope, Syntax,
};
use freshet_plan::{Expr, Fault, Function, Member, Node, Outcome, ScriptFault, Span, Value};

use crate::meteor::equal;

type Select = fn(&[Node], usize, Expr) -> Node;

pub(super) fn operators() -> Vec<Operator> {
    let one_sided = |name, summary, select: Select| {
        Operator::new(name, summary, move |context, it| join_one_side(context, it, select))
            .inputs(2..=2)
            .with([Property::expression("where").required(), Property::expression("into")])
    };
    vec![
        Operator::new("join", "A value for each combination of records for which a condition holds", join)
            .inputs(2..)
            .with(["preserve", "where", "into"].map(Property::expression)),
        one_sided(
            "semi join",
            "The records of the first input that have a match in the second",
            Node::semi_join,
        ),
        one_sided(
            "anti join",
            "The records of the first input that have no match in the second",
            Node::anti_join,
        ),
    ]
}

/// The inputs' records, and a scope in which each is a column.
pub(super) fn sides(inputs: &[Input]) -> (Vec<Node>, Scope) {
    let scope = inputs
        .iter()
        .enumerate()
        .fold(Scope::default(), |scope, (column, it)| scope.input(it, Expr::Column(column)));
    (inputs.iter().map(|input| input.data.records()).collect(), scope)
}

/// The places of the inputs that `preserve` names.
pub(super) fn preserved(listed: &Syntax, inputs: &[Input]) -> Result<Vec<usize>, ScriptFault> {
    let place = |item: &Syntax| {
        let is_named =
            |input: &Input| matches!(&item.form, Form::Variable(name) if input.names.contains(name));
        let known = inputs.iter().flat_map(|input| &input.names).map(|name| format!("${name}"));
        inputs
            .iter()
            .position(is_named)
            .ok_or_else(|| item.expected("an input of this join").suggesting(item.span.text(), known))
    };
    let mut places = listed.as_list().iter().map(place).collect::<Result<Vec<_>, _>>()?;
    places.sort_unstable();
    places.dedup();
    Ok(places)
}

fn join(context: &mut dyn Context, application: &Application) -> Expansion {
    let (inputs, settings) = (&application.inputs, &application.settings);
    let (nodes, scope) = sides(inputs);
    let preserved = settings.get("preserve").map_or(Ok(Vec::new()), |it| preserved(it, inputs))?;
    let condition = settings.get("where").map_or(Ok(Expr::TRUE), |it| context.resolve(it, &scope))?;
    let into = settings.get("into").map(|it| context.resolve(it, &scope)).transpose()?;
    let rows = Node::outer_join(&nodes, &preserved, condition, Value::Missing);
    Ok(vec![into.map_or_else(|| merged(&rows, &application.span), |it| Ok(DataSet::from_rows(&rows, it)))?])
}

/// The default `into`: the fields of all records of each row.
pub(super) fn merged(rows: &Node, span: &Span) -> Result<DataSet, ScriptFault> {
    let agree = Function::new("fields_agree", .., "Checks that the records can be merged", fields_agree);
    let rows = rows.filter(Expr::call(&agree, rows.columns(), span)?);
    Ok(DataSet::from_rows(&rows, Expr::Object(rows.columns().into_iter().map(Member::Spread).collect())))
}

/// True, unless merging the records would lose a value.
fn fields_agree(records: &[&Value]) -> Outcome {
    for (place, record) in records.iter().enumerate().skip(1) {
        let Value::Object(fields) = record else { continue };
        for (name, value) in fields.iter() {
            let mut earlier = records[..place].iter().map(|other| other.field(name));
            if let Some(other) =
                earlier.find(|other| !other.is_missing() && *other != value && !equal(other, value))
            {
                let name = name.as_str();
                let cause =
                    format!("the joined records have two values for `{name}`; say with `into` which to keep");
                return Err(Fault::new(cause).with_example(&Value::array([other.clone(), value.clone()])));
            }
        }
    }
    Ok(true.into())
}

fn join_one_side(context: &mut dyn Context, application: &Application, select: Select) -> Expansion {
    let (inputs, settings) = (&application.inputs, &application.settings);
    let (nodes, scope) = sides(inputs);
    let kept = DataSet::new(select(&nodes, 0, context.resolve(settings.required("where"), &scope)?));
    let unseen = Meaning::Refused("this `into` sees only the first input; `join` sees both".to_owned());
    let scope = Scope::of(&inputs[0]).input(&inputs[1], unseen);
    Ok(vec![
        kept.transform(settings.get("into").map_or(Ok(Expr::Column(0)), |it| context.resolve(it, &scope))?),
    ])
}

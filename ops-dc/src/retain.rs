//! `retain`: picks one whole member of each cluster.

use freshet_plan::operator::{Application, Context, Form, Property, Scope, Syntax};
use freshet_plan::{Expr, Function, Node, ScriptFault, SortKey, Span, Value, builtins};

const CRITERIA: [&str; 6] = ["maxDate", "minDate", "max", "min", "mostComplete", "mostTrusted"];

/// What members are ranked by, most important first: an expression on column 0, and whether the largest wins.
pub struct Retain(Vec<(Expr, bool)>);

pub fn properties() -> [Property; 2] {
    [Property::expression("retain"), Property::expression("with weights")]
}

impl Retain {
    pub fn resolve(context: &mut dyn Context, application: &Application) -> Result<Self, ScriptFault> {
        let weights = source_weights(context, application)?;
        let Some(criteria) = application.settings.get("retain") else {
            return Ok(Retain(vec![(completeness(&application.span)?, true)]));
        };
        if criteria.as_list().is_empty() {
            return Err(not_a_criterion(criteria));
        }
        let scope = Scope::of(&application.inputs[0]);
        let ranks = criteria.as_list().iter().map(|criterion| rank(context, criterion, &scope, &weights));
        ranks.collect::<Result<_, _>>().map(Retain)
    }

    /// The best record of each cluster, from rows that have a member in column 0. Ties go to the smallest.
    pub fn best(&self, members: &Node, cluster: Expr) -> Node {
        let mut columns = vec![Expr::Column(0), cluster];
        let mut order = Vec::new();
        for (value, descending) in self.0.iter().cloned() {
            let key = if descending { builtins::canonical(value) } else { null_last(value) };
            order.push(SortKey { column: columns.len(), descending });
            columns.push(key);
        }
        members.project(columns).top(vec![Expr::Column(1)], &order, 0, 1).project(vec![Expr::Column(0)])
    }
}

/// A key that sorts as the value does, but with null after all else.
fn null_last(value: Expr) -> Expr {
    value.bind(|value| Expr::Array(vec![builtins::is_null(value.clone()), builtins::canonical(value)]))
}

fn rank(
    context: &mut dyn Context,
    criterion: &Syntax,
    scope: &Scope,
    weights: &Value,
) -> Result<(Expr, bool), ScriptFault> {
    let span = &criterion.span;
    let (name, arguments) = match &criterion.form {
        Form::Name(name) => (name.as_str(), &[][..]),
        Form::Call(name, arguments) if name.package.as_ref().is_none_or(|package| package == crate::NAME) => {
            (name.word.text.as_str(), &arguments[..])
        }
        _ => return Err(not_a_criterion(criterion)),
    };
    let value = match (name, arguments) {
        ("max" | "min", [value]) => context.resolve(value, scope)?,
        ("maxDate" | "minDate", [value]) => {
            let value = context.resolve(value, scope)?;
            context.call("(date)", vec![value], span)?
        }
        ("mostComplete", []) => completeness(span)?,
        ("mostTrusted", []) => {
            let source = Expr::Column(0).field("_source");
            context.call("[]", vec![Expr::Const(weights.clone()), source], span)?.or_else(Expr::constant(1))
        }
        _ if CRITERIA.contains(&name) => return Err(not_a_criterion(criterion)),
        _ => return Err(not_a_criterion(criterion).suggesting(name, CRITERIA)),
    };
    Ok((value, !matches!(name, "min" | "minDate")))
}

fn not_a_criterion(syntax: &Syntax) -> ScriptFault {
    syntax.expected("a criterion").with_help(
        "the criteria are `maxDate(e)`, `minDate(e)`, `max(e)`, `min(e)`, `mostComplete` and `mostTrusted`",
    )
}

fn completeness(span: &Span) -> Result<Expr, ScriptFault> {
    let known_fields = Function::new("cleansing:completeness", 1..=1, "How many fields are not null", |it| {
        let fields = if let Value::Object(fields) = it[0] { &fields[..] } else { &[] };
        Ok(Value::Int(fields.iter().filter(|(_, value)| !value.is_null()).count() as i64))
    });
    Expr::call(&known_fields, vec![Expr::Column(0)], span)
}

/// The object from source to weight.
fn source_weights(context: &mut dyn Context, application: &Application) -> Result<Value, ScriptFault> {
    let Some(syntax) = application.settings.get("with weights") else { return Ok(Value::object([])) };
    match context.constant(syntax) {
        Ok(Value::Object(weights)) if weights.iter().all(|(_, weight)| weight.is_number()) => {
            Ok(Value::Object(weights))
        }
        _ => Err(syntax
            .expected("a constant number for each source")
            .with_help("write `with weights {crm: 0.9, web: 0.5}`")),
    }
}

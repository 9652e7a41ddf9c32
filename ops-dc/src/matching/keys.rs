//! The keys of `partition on` and `sort on`.

use freshet_plan::operator::syntax::Entry;
use freshet_plan::operator::{Application, Context, Form, Input, Meaning, Scope, Syntax};
use freshet_plan::{Expr, ScriptFault};

/// The parts of one pass's key, each as an expression on a left record and one on a right record.
pub type Key = Vec<[Expr; 2]>;

/// The key of each pass that the property lists, with each part in the form that `prepare` gives it.
pub fn listed(
    context: &mut dyn Context,
    application: &Application,
    property: &str,
    prepare: impl Fn(Expr) -> Expr,
) -> Result<Vec<Key>, ScriptFault> {
    let Some(keys) = application.settings.get(property) else { return Ok(Vec::new()) };
    let mut passes = Vec::new();
    for key in not_empty(keys)? {
        let parts = not_empty(key)?.iter().map(|part| resolve(context, part, &application.inputs));
        let parts = parts.collect::<Result<Vec<_>, _>>()?.concat();
        passes.push(parts.into_iter().map(|part| part.map(&prepare)).collect());
    }
    Ok(passes)
}

fn not_empty(syntax: &Syntax) -> Result<&[Syntax], ScriptFault> {
    match syntax.as_list() {
        [] => Err(syntax.expected("a key").with_help("write `on zip`, or `on [zip, [name, year]]`")),
        list => Ok(list),
    }
}

fn resolve(context: &mut dyn Context, part: &Syntax, inputs: &[Input]) -> Result<Key, ScriptFault> {
    let advice = "write the key with bare field names or, for two inputs, as `{$a.zip : $b.postcode}`";
    let scope = |own: Option<usize>| {
        let start = own.map_or(Scope::default(), |own| Scope::of(&inputs[own]));
        inputs
            .iter()
            .fold(start, |scope, it| scope.input(it, Meaning::Refused(advice.into())))
            .fields(Expr::Column(0))
    };
    let (Form::Object(entries), [_, _, ..]) = (&part.form, inputs) else {
        let both = context.resolve(part, &scope((inputs.len() == 1).then_some(0)))?;
        return Ok(vec![[both.clone(), both]]);
    };
    let malformed = || part.expected("a key").with_help(advice);
    if entries.is_empty() || inputs.len() > 2 {
        return Err(malformed());
    }
    let mut key = Key::new();
    for entry in entries {
        let (left, right) = match entry {
            Entry::Computed(left, right) => (left.clone(), right),
            Entry::Named(left, right) => (Syntax::new(Form::Name(left.text.clone()), &left.span), right),
            _ => return Err(malformed()),
        };
        if not_empty(&left)?.len() != right.as_list().len() {
            return Err(right.expected("as many parts as the key has on the left"));
        }
        for (left, right) in left.as_list().iter().zip(right.as_list()) {
            key.push([context.resolve(left, &scope(Some(0)))?, context.resolve(right, &scope(Some(1)))?]);
        }
    }
    Ok(key)
}

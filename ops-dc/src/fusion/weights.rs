//! `with weights`: how far each source is trusted, in general and for single fields.

use std::hash::{Hash, Hasher};

use freshet_ops_core::meteor::cast;
use freshet_plan::operator::{Context, Form, Syntax};
use freshet_plan::value::number;
use freshet_plan::{ScriptFault, Text, Value};

use super::SOURCE;
use crate::steps::named_entries;

/// A factor, and the further factors of what lies within: of sources at the top, and of fields below.
#[derive(Clone)]
pub struct Weights {
    factor: f64,
    parts: Vec<(String, Weights)>,
}

impl Hash for Weights {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Weights { factor, parts } = self;
        (factor.to_bits(), parts).hash(state);
    }
}

impl Weights {
    pub fn resolve(context: &mut dyn Context, syntax: Option<&Syntax>) -> Result<Self, ScriptFault> {
        Ok(Weights {
            factor: 1.0,
            parts: syntax.map(|it| parts(context, it)).transpose()?.unwrap_or_default(),
        })
    }

    /// The weight of a member's value at a path of names.
    pub fn of(&self, member: &Value, path: &[Value]) -> f64 {
        let Some(source) = source(member).filter(|_| !self.parts.is_empty()) else { return 1.0 };
        let (mut weight, mut within) = (1.0, self);
        for name in std::iter::once(&*source).chain(path.iter().filter_map(Value::as_str)) {
            let Some((_, part)) = within.parts.iter().find(|it| it.0 == name) else { break };
            (weight, within) = (weight * part.factor, part);
        }
        weight
    }
}

pub fn source(member: &Value) -> Option<Text> {
    Some(member.field(&SOURCE.into())).filter(|it| !it.is_null()).map(cast::to_text)
}

fn parts(context: &mut dyn Context, syntax: &Syntax) -> Result<Vec<(String, Weights)>, ScriptFault> {
    let help = "write `with weights {crm: 0.9, web: 0.5 * {phone: 1.6}}`";
    let malformed = |it: &Syntax| it.expected("a constant number for each source or field").with_help(help);
    let is_object = |it: &Syntax| matches!(it.form, Form::Object(_));
    if !is_object(syntax) {
        let Ok(Value::Object(fields)) = context.constant(syntax) else { return Err(malformed(syntax)) };
        let plain = |(name, weight): &(Text, Value)| {
            Some((name.to_string(), Weights { factor: number::to_double(weight)?, parts: Vec::new() }))
        };
        return fields.iter().map(plain).collect::<Option<_>>().ok_or_else(|| malformed(syntax));
    }
    let mut all = Vec::new();
    for (name, value) in named_entries(syntax, "`{name: weight, ...}`")? {
        let (factor, within) = match &value.form {
            Form::Binary(operator, operands) if operator.text == "*" && is_object(&operands[1]) => {
                (Some(&operands[0]), Some(&operands[1]))
            }
            Form::Object(_) => (None, Some(value)),
            _ => (Some(value), None),
        };
        let factor = factor.map_or(Ok(1.0), |it| {
            context.constant(it).ok().as_ref().and_then(number::to_double).ok_or_else(|| malformed(it))
        })?;
        let parts = within.map(|it| parts(context, it)).transpose()?.unwrap_or_default();
        all.push((name.text.clone(), Weights { factor, parts }));
    }
    Ok(all)
}

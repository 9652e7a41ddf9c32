//! ITERATE applies a macro to its own result, round after round.

use freshet_plan::build::Loop;
use freshet_plan::primitive::Rounds;
use freshet_plan::{ScriptFault, counted};

use super::Compiler;
use crate::pig::Result;
use crate::pig::relation::Relation;
use crate::pig::syntax::{Iterate, Word};
use crate::pig::types::{Field, Schema, Type};

impl Compiler<'_> {
    pub(super) fn iterate(
        &mut self,
        Iterate { heading, alias, step, arguments, rounds }: &Iterate,
    ) -> Result<()> {
        let span = &heading.keyword.span;
        let Some(first) = arguments.first() else {
            return Err(ScriptFault::new(&step.span, "a loop needs a relation to start from")
                .with_help(format!("write `ITERATE {}(start)`", step.text)));
        };
        let rounds = match rounds {
            Some(count) => {
                Rounds::Exactly(count.text.trim_end_matches(['l', 'L']).parse().map_err(|_| {
                    ScriptFault::new(&count.span, "ROUNDS takes a whole number that is not negative")
                })?)
            }
            None => Rounds::AtMost(self.host.max_rounds()),
        };
        let (start, outer) = (self.relation(first)?, self.definitions.relations.clone());
        let others =
            Vec::from_iter(arguments[1..].iter().filter_map(|it| Some(outer.get(&it.text)?.node.clone())));
        let repeated = Loop::begin(&start.rows(), &others, self.loop_level, span)?;
        self.record(heading, arguments.iter().map(|it| it.text.clone()).collect(), vec![alias.text.clone()]);

        // An alias that is given twice changes only as the first argument.
        let mut arguments = arguments.clone();
        while arguments[1..].iter().any(|it| it.text == arguments[0].text) {
            arguments[0].text.push('_');
        }
        let current = Relation::unordered(repeated.current.clone(), start.schema.as_ref().map(nullable));
        self.definitions.relations.insert(arguments[0].text.clone(), current);
        let (around, extent) =
            (std::mem::replace(&mut self.loop_level, repeated.level()), self.plan.extent());
        let next = self
            .call_macro(step, &arguments, std::slice::from_ref(alias))
            .and_then(|()| self.relation(alias));
        (self.loop_level, self.definitions.relations) = (around, outer);
        self.plan.end_step(extent, span)?;

        let next = next?;
        refuse_other_fields(&start, &next, step)?;
        let schema = if rounds == Rounds::Exactly(0) { start.schema } else { next.schema.clone() };
        self.bind(alias, Relation::unordered(repeated.end(next.rows(), rounds)?, schema));
        Ok(())
    }
}

/// What holds of the start's values need not hold of a later round's.
fn nullable(schema: &Schema) -> Schema {
    let field = |field: &Field| {
        let ty = match &field.ty {
            Type::Tuple(fields) => Type::Tuple(fields.as_ref().map(nullable)),
            Type::Bag(fields, name) => Type::Bag(fields.as_ref().map(nullable), name.clone()),
            other => other.clone(),
        };
        Field { ty, never_null: false, ..field.clone() }
    };
    schema.iter().map(field).collect()
}

/// The macro is compiled once, so its result must have the fields that it was compiled for.
fn refuse_other_fields(start: &Relation, next: &Relation, step: &Word) -> Result<()> {
    let fault = |what: String| {
        let help = "give the start and the macro's result the same fields and types, with AS and casts";
        Err(ScriptFault::new(
            &step.span,
            format!("`{}` must return the fields that it takes, but {what}", step.text),
        )
        .with_help(help))
    };
    let (taken, returned) = match (&start.schema, &next.schema) {
        (None, None) => return Ok(()),
        (Some(taken), Some(returned)) => (taken, returned),
        _ => return fault("only one of the two has a schema".to_owned()),
    };
    if taken.len() != returned.len() {
        return fault(format!("it takes {} and returns {}", counted(taken.len(), "field"), returned.len()));
    }
    let bare = |field: &Field| Some(field.name.as_ref()?.rsplit("::").next()?.to_lowercase());
    for (place, (taken, returned)) in taken.iter().zip(returned.iter()).enumerate() {
        match (bare(taken), bare(returned)) {
            (Some(old), Some(new)) if old != new => return fault(format!("`{old}` comes back as `{new}`")),
            (name, _) if !is_alike(&taken.ty, &returned.ty) => {
                let name = name.unwrap_or_else(|| format!("${place}"));
                return fault(format!("`{name}` goes in as {} and comes back as {}", taken.ty, returned.ty));
            }
            _ => {}
        }
    }
    Ok(())
}

fn is_alike(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Tuple(Some(a)), Type::Tuple(Some(b))) | (Type::Bag(Some(a), _), Type::Bag(Some(b), _)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| is_alike(&a.ty, &b.ty))
        }
        (Type::Map(a), Type::Map(b)) => is_alike(a, b),
        (Type::Unstated | Type::Bytearray, Type::Unstated | Type::Bytearray) => true,
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}

//! UNION, by position and by name.

use freshet_plan::{Expr, Node, ScriptFault, Span};

use super::Compiler;
use crate::pig::Result;
use crate::pig::relation::Relation;
use crate::pig::syntax::Input;
use crate::pig::types::{Field, Schema, Type};
use crate::pig::typing::Typed;

impl Compiler<'_> {
    pub(super) fn union_by_position(&self, inputs: &[Relation], span: &Span) -> Result<Relation> {
        let schemas: Option<Vec<&Schema>> = inputs.iter().map(|input| input.schema.as_ref()).collect();
        let Some(schemas) = schemas.filter(|all| all.iter().all(|it| it.len() == all[0].len())) else {
            let tuples = inputs.iter().map(|input| input.node.project(vec![input.tuple()]));
            return Ok(Relation::unordered(Node::concat(tuples.collect()), None));
        };
        let merged = schemas[0].iter().enumerate().map(|(at, first)| {
            let merged = schemas.iter().try_fold(first.clone(), |merged, schema| merged.merge(&schema[at]));
            merged.unwrap_or_else(|| Field { name: first.name.clone(), ..Field::unnamed(Type::Bytearray) })
        });
        let places = vec![(0..schemas[0].len()).collect(); inputs.len()];
        self.stack(inputs, &schemas, &places, merged.collect(), span)
    }

    pub(super) fn union_by_name(&self, names: &[Input], inputs: &[Relation]) -> Result<Relation> {
        let (mut merged, mut schemas, mut all_places) = (Vec::<Field>::new(), Vec::new(), Vec::new());
        for (input, relation) in names.iter().zip(inputs) {
            let fault = |message: String| ScriptFault::new(input.span(), message);
            let schema =
                relation.schema.as_ref().filter(|fields| fields.iter().all(|field| field.name.is_some()));
            let schema = schema.ok_or_else(|| {
                fault(format!("ONSCHEMA needs a name for every field of `{}`", input.name()))
                    .with_help("name them with AS")
            })?;
            let (earlier, mut places) = (merged.len(), Vec::new());
            for field in schema.iter() {
                let name = field.name.as_deref().unwrap_or_default();
                let exact = merged.iter().position(|it| it.name == field.name);
                let related = |at: &usize| {
                    let known = &merged[*at];
                    !schema.iter().any(|it| it.name == known.name)
                        && (known.has_suffix(name)
                            || field.has_suffix(known.name.as_deref().unwrap_or_default()))
                };
                let candidates: Vec<_> =
                    exact.map_or_else(|| (0..earlier).filter(related).collect(), |at| vec![at]);
                match candidates[..] {
                    [] => {
                        places.push(merged.len());
                        merged.push(field.clone());
                    }
                    [at] if !places.contains(&at) => {
                        let known = &merged[at];
                        let mut both = known.merge(field).ok_or_else(|| {
                            fault(format!(
                                "`{name}` is {} here, but {} before",
                                field.ty.described(),
                                known.ty.described()
                            ))
                        })?;
                        if known.has_suffix(name) {
                            both.name = field.name.clone();
                        }
                        merged[at] = both;
                        places.push(at);
                    }
                    _ => {
                        return Err(fault(format!(
                            "`{name}` has no single counterpart in the inputs before"
                        ))
                        .with_help("rename it with AS"));
                    }
                }
            }
            schemas.push(schema);
            all_places.push(places);
        }
        merged.iter_mut().for_each(|field| field.never_null = false);
        self.stack(inputs, &schemas, &all_places, merged.into(), names[0].span())
    }

    /// The rows of all inputs, with each field converted and put in its place, and null elsewhere.
    fn stack(
        &self,
        inputs: &[Relation],
        schemas: &[&Schema],
        places: &[Vec<usize>],
        merged: Schema,
        span: &Span,
    ) -> Result<Relation> {
        let mut nodes = Vec::new();
        for ((input, schema), places) in inputs.iter().zip(schemas).zip(places) {
            let mut columns = vec![Expr::NULL; merged.len()];
            for (column, (field, &place)) in schema.iter().zip(places).enumerate() {
                let value = Typed { expr: Expr::Column(column), field: field.clone() };
                columns[place] = self.library().convert(value, &merged[place].ty, span)?.expr;
            }
            nodes.push(input.node.project(columns));
        }
        Ok(Relation::unordered(Node::concat(nodes), Some(merged)))
    }
}

//! GENERATE: the fields of each output row, their names, and the rows that FLATTEN multiplies out.

use std::collections::HashSet;

use freshet_plan::{Expr, ScriptFault, SortKey, Span, counted};

use super::{Fields, Scope, Typed, unzip};
use crate::pig::Result;
use crate::pig::relation::{Relation, sort_key};
use crate::pig::syntax::Generated;
use crate::pig::types::{Field, Type};

/// The columns that are computed before FLATTEN, and those among them whose elements each make a row.
#[derive(Default)]
struct Stage {
    columns: Vec<Expr>,
    unnested: Vec<usize>,
}

impl Stage {
    fn hold(&mut self, expr: Expr) -> Expr {
        self.columns.push(expr);
        Expr::Column(self.columns.len() - 1)
    }

    fn hold_all(&mut self, fields: Fields) -> Fields {
        match fields {
            Fields::Known(values) => {
                Fields::Known(values.into_iter().map(|it| Typed { expr: self.hold(it.expr), ..it }).collect())
            }
            Fields::Unknown(tuple) => Fields::Unknown(self.hold(tuple)),
        }
    }

    fn unnest(&mut self, array: Expr) -> Expr {
        self.unnested.push(self.columns.len());
        self.hold(array)
    }
}

impl Fields {
    /// The relation whose fields are these, for each row of `input`.
    pub fn of_each(self, input: &Relation) -> Relation {
        match self {
            Fields::Known(values) => {
                let (columns, schema) = unzip(values);
                input.project(columns, Some(schema))
            }
            Fields::Unknown(tuple) => input.project(vec![tuple], None),
        }
    }

    /// The fields as `owner::name`.
    pub fn within(self, owner: &str) -> Fields {
        let Fields::Known(values) = self else { return self };
        Fields::Known(values.into_iter().map(|it| Typed { field: it.field.within(owner), ..it }).collect())
    }
}

impl Scope<'_> {
    pub fn generate(&self, input: &Relation, items: &[Generated]) -> Result<Relation> {
        if !items.iter().any(|item| item.flatten) {
            return Ok(self.generate_one(items)?.of_each(input));
        }
        let (mut stage, fields) = self.staged(items)?;
        let mut order: Vec<_> = input
            .order
            .iter()
            .map(|key| sort_key(&mut stage.columns, Expr::Column(key.column), key.descending))
            .collect();
        let mut node = input.node.project(stage.columns);
        for column in stage.unnested {
            // In an ordered relation, the rows from a bag keep the bag's order.
            let numbered = !order.is_empty();
            order.extend(numbered.then(|| SortKey::ascending(node.width())));
            node = node.unnest(column, numbered);
        }
        Ok(fields.of_each(&Relation { node, schema: None, order }))
    }

    /// The fields, in terms of the stage's columns once these are unnested.
    fn staged(&self, items: &[Generated]) -> Result<(Stage, Fields)> {
        let (mut stage, mut parts) = (Stage::default(), Vec::new());
        for generated in items {
            parts.push(match self.item(&generated.item)? {
                Fields::Known(values) if generated.flatten => {
                    let flattened =
                        values.into_iter().map(|value| self.flatten(value, generated, &mut stage));
                    self.library.concatenate(flattened.collect::<Result<_>>()?, &generated.span)?
                }
                fields => stage.hold_all(fields),
            });
        }
        Ok((stage, self.assemble(parts, items)?))
    }

    /// The fields of items without FLATTEN.
    pub(super) fn generate_one(&self, items: &[Generated]) -> Result<Fields> {
        self.assemble(items.iter().map(|generated| self.item(&generated.item)).collect::<Result<_>>()?, items)
    }

    /// The bag of the rows that items with FLATTEN make of one tuple.
    pub(super) fn generate_bag(&self, items: &[Generated]) -> Result<Typed> {
        let (Stage { columns, unnested }, fields) = self.staged(items)?;
        let as_bag = |(at, column): (usize, Expr)| match unnested.contains(&at) {
            true => column.each(|element| Expr::Tuple(vec![element])),
            false => Expr::Array(vec![Expr::Tuple(vec![column])]),
        };
        let rows = self.library.call(
            "(cross)",
            columns.into_iter().enumerate().map(as_bag).collect(),
            &items[0].span,
        )?;
        let tuple = fields.into_tuple();
        let ty = Type::Bag(tuple.ty().schema().cloned(), None);
        Ok(Typed::new(rows.each(|row| tuple.expr.map_columns(|at| row.clone().index(at as i64))), ty))
    }

    fn flatten(&self, value: Typed, generated: &Generated, stage: &mut Stage) -> Result<Fields> {
        let (Typed { expr, field }, span) = (value, &generated.span);
        let rows = |expr| self.library.call("(rows)", vec![expr], span);
        let fields = match (&field.ty, expr) {
            (Type::Tuple(schema), tuple) => {
                Fields::of_tuple(stage.hold(tuple), schema.as_ref(), field.never_null)
            }
            // The commonest FLATTEN need not wrap each token in a tuple.
            (Type::Bag(Some(schema), _), Expr::Call(function, arguments, _))
                if function.name() == "TOKENIZE" =>
            {
                let token = stage.unnest(self.library.call("(tokens)", arguments, span)?);
                Fields::Known(vec![Typed { expr: token, field: schema[0].clone() }])
            }
            (Type::Bag(schema, _), bag) => {
                let bag = if field.never_null { bag } else { rows(bag)? };
                Fields::of_tuple(stage.unnest(bag), schema.as_ref(), field.never_null)
            }
            (Type::Map(values), map) => {
                let entry =
                    [Field::named("key", Type::Chararray), Field::named("value", Type::clone(values))];
                Fields::of_tuple(stage.unnest(rows(map)?), Some(&entry.into()), false)
            }
            (Type::Bytearray, unknown) => {
                let row = Fields::Unknown(stage.unnest(rows(unknown)?));
                return Ok(if generated.declared.is_some() {
                    row
                } else {
                    Fields::Known(vec![row.at(0).named(field.name)])
                });
            }
            (_, atom) => return Ok(Fields::Known(vec![Typed { expr: stage.hold(atom), field }])),
        };
        Ok(fields.within(field.name.as_deref().unwrap_or("null")))
    }

    /// Applies each item's AS, and lines the fields up.
    fn assemble(&self, parts: Vec<Fields>, items: &[Generated]) -> Result<Fields> {
        let mut names = HashSet::new();
        let mut declared_parts = Vec::new();
        for (mut part, generated) in parts.into_iter().zip(items) {
            if let Some(declared) = &generated.declared {
                part = Fields::Known(self.declare(part, declared, generated.item.span())?);
            }
            if let Fields::Known(values) = &mut part {
                for Typed { field, .. } in values {
                    field.ty = Type::Unstated.completed_by(&field.ty);
                    let name = field.name.as_ref().filter(|name| !name.starts_with("null::"));
                    if let Some(name) = name.filter(|&name| !names.insert(name.clone())) {
                        return Err(ScriptFault::new(
                            &generated.span,
                            format!("there are two fields named `{name}`"),
                        )
                        .with_help("give one another name with AS"));
                    }
                }
            }
            declared_parts.push(part);
        }
        self.library.concatenate(declared_parts, &items[0].span)
    }

    fn declare(&self, fields: Fields, declared: &[Field], span: &Span) -> Result<Vec<Typed>> {
        if let Fields::Known(values) = &fields
            && values.len() != declared.len()
        {
            let given = counted(values.len(), "field");
            return Err(ScriptFault::new(
                span,
                format!("`{}` gives {given}, but AS names {}", span.text(), declared.len()),
            ));
        }
        let declare = |(position, field): (usize, &Field)| {
            let value = self.library.cast(fields.at(position), &field.ty, span)?;
            Ok(if field.name.is_some() { value.named(field.name.clone()) } else { value })
        };
        declared.iter().enumerate().map(declare).collect()
    }
}

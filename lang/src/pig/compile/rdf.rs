//! RDFLOAD, TUPLIFY, BGP_FILTER, `SPARQLLoader` and `RDFStorage`. The package `rdf` builds their rows.

use std::collections::BTreeMap;
use std::ops::Range;

use freshet_plan::table::{Request, Table};
use freshet_plan::{Expr, ScriptFault, Span, Value};

use super::Compiler;
use crate::pig::Result;
use crate::pig::relation::Relation;
use crate::pig::syntax::{Column, RdfOperation, RdfStatement, Word};
use crate::pig::types::{Field, Schema, Type};
use crate::pig::typing::{Fields, Typed};

const PLACES: [&str; 3] = ["subject", "predicate", "object"];

#[derive(Default)]
pub(super) struct Declarations {
    prefixes: BTreeMap<String, String>,
    /// The first file or query that the script names, which alone keeps the labels of its blank nodes.
    first_origin: Option<String>,
}

impl Declarations {
    fn prefixes(&self) -> Value {
        Value::object(self.prefixes.iter().map(|(name, iri)| (name.as_str().into(), iri.as_str().into())))
    }

    fn keeps_labels(&mut self, origin: &str) -> Value {
        (self.first_origin.get_or_insert_with(|| origin.to_owned()) == origin).into()
    }
}

fn terms(names: &[String]) -> impl Iterator<Item = Field> {
    names.iter().map(|name| Field::named(name, Type::Chararray))
}

fn relation_of_terms(Table { node, names }: Table) -> Relation {
    Relation::unordered(node, Some(terms(&names).collect()))
}

fn is_called(field: &Field, name: &str) -> bool {
    field.name.as_deref() == Some(name) || field.has_suffix(name)
}

/// The key and the bag of a grouped graph.
fn grouped_fields(relation: &Relation) -> Option<&[Field; 2]> {
    let fields: &[Field; 2] = relation.schema.as_deref()?.try_into().ok()?;
    matches!(&fields[1].ty, Type::Bag(pair, _) if pair.as_ref().is_none_or(|it| it.len() == 2))
        .then_some(fields)
}

/// The place that a column of the relation's triples stands for.
fn place(column: &Column, relation: &Relation) -> Result<&'static str> {
    let own = relation.schema.as_deref().filter(|fields| fields.len() >= 3).unwrap_or_default();
    let position = match column {
        Column::At(position, _) => Some(*position),
        Column::Named(Word { text, .. }) => (own.iter().position(|field| is_called(field, text)))
            .or(PLACES.iter().position(|place| place.eq_ignore_ascii_case(text))),
    };
    position.and_then(|position| PLACES.get(position).copied()).ok_or_else(|| {
        let written = column.span().text();
        ScriptFault::new(column.span(), format!("`{written}` is not the subject, predicate or object"))
            .suggesting(written, PLACES)
    })
}

impl Compiler<'_> {
    pub(super) fn rdf_statement(&mut self, statement: &RdfStatement) -> Result<()> {
        match statement {
            RdfStatement::Prefix { name, iri } => {
                self.rdf.prefixes.insert(name.clone(), iri.clone());
                Ok(())
            }
            RdfStatement::CallOrLoad { name, call, load } => {
                self.statement(if self.macros.has(name) { call } else { load })
            }
        }
    }

    pub(super) fn rdf_operation(
        &mut self,
        operation: &RdfOperation,
        inputs: &[Relation],
        span: &Span,
    ) -> Result<Relation> {
        match operation {
            RdfOperation::Load(path, on) => {
                let triples =
                    self.rdf_load(&Word { text: self.paths.resolve(&path.text), span: path.span.clone() })?;
                on.as_ref().map_or(Ok(triples.clone()), |on| self.tuplify(&triples, on, span))
            }
            RdfOperation::Tuplify(_, on) => self.tuplify(&inputs[0], on, span),
            RdfOperation::Match(_, body) => {
                let pattern = &body.text()[..body.text().len() - 1];
                let (graph, arguments) =
                    (self.graph(&inputs[0], span)?, [pattern.into(), self.rdf.prefixes()]);
                self.located("match", &[graph], &arguments, span, &|part| body.span(part))
                    .map(relation_of_terms)
            }
        }
    }

    /// The path is resolved already.
    pub(super) fn rdf_load(&mut self, path: &Word) -> Result<Relation> {
        let arguments = [path.text.as_str().into(), self.rdf.keeps_labels(&path.text)];
        let triples = self.table("load", &[], &arguments, &path.span)?;
        self.paths.note_source(triples.node.source_in_order(), path.clone());
        Ok(relation_of_terms(triples))
    }

    fn tuplify(&self, input: &Relation, on: &Column, span: &Span) -> Result<Relation> {
        let graph = self.graph(input, span)?;
        let Table { node, names } = self.table("tuplify", &[graph], &[place(on, input)?.into()], span)?;
        let pairs = Field { never_null: true, ..Field::named("stmts", Type::bag(terms(&names[1..]))) };
        Ok(Relation::unordered(node, Some(terms(&names[..1]).chain([pairs]).collect())))
    }

    /// `arguments` are the query and perhaps a time-out.
    pub(super) fn sparql_load(
        &mut self,
        url: &Word,
        arguments: &[Word],
        declared: Option<&Schema>,
    ) -> Result<Relation> {
        let seconds = arguments.get(1).map(|Word { text, span }| {
            let fault = |_| ScriptFault::new(span, format!("`{text}` is not a time-out in seconds"));
            text.parse().map(Value::double).map_err(fault)
        });
        let (query, span) = (arguments[0].text.as_str(), &url.span);
        let keeps_labels = self.rdf.keeps_labels(&[&url.text, query].join(" "));
        let seconds = seconds.transpose()?.unwrap_or_default();
        let arguments = [query.into(), url.text.as_str().into(), self.rdf.prefixes(), keeps_labels, seconds];
        let answer = match self.table("query", &[], &arguments, span)? {
            Table { node, names } if names.is_empty() => {
                Relation::unordered(node, Some([Field::named("answer", Type::Boolean)].into()))
            }
            table => relation_of_terms(table),
        };
        let Some(declared) = declared else { return Ok(answer) };
        if declared.len() > answer.width() {
            let given = freshet_plan::counted(answer.width(), "field");
            return Err(ScriptFault::new(
                span,
                format!("AS names {} fields, but the query gives {given}", declared.len()),
            ));
        }
        let typed = |(mut value, field): (Typed, &Field)| {
            let is_computed = field.ty.is_number() || matches!(field.ty, Type::Boolean | Type::Datetime);
            if is_computed && matches!(value.ty(), Type::Chararray) {
                value.expr = self.library().call("RDF_VALUE", vec![value.expr], span)?;
            }
            let name = field.name.clone().or(value.field.name.clone());
            let is_untyped = matches!(field.ty, Type::Unstated);
            Ok(if is_untyped { value } else { self.library().cast(value, &field.ty, span)? }.named(name))
        };
        let values = Fields::of_relation(&answer).into_values().into_iter().zip(declared.iter());
        Ok(Fields::Known(values.map(typed).collect::<Result<_>>()?).of_each(&answer))
    }

    /// The rows that `RDFStorage` writes, and the line of each.
    pub(super) fn rdf_lines(&self, relation: &Relation, span: &Span) -> Result<(Relation, Expr)> {
        let triples = match grouped_fields(relation) {
            Some(_) => relation_of_terms(self.table("triples", &[self.graph(relation, span)?], &[], span)?),
            None => relation.clone(),
        };
        let line = self.library().call("(rdf statement)", self.first_three(&triples, span)?, span)?;
        Ok((triples, line))
    }

    fn first_three(&self, relation: &Relation, span: &Span) -> Result<Vec<Expr>> {
        let is_complex = |fields: &Schema| fields.iter().take(3).any(|field| field.ty.is_complex());
        if relation.schema.as_ref().is_some_and(|fields| fields.len() < 3 || is_complex(fields)) {
            return Err(ScriptFault::new(
                span,
                format!("`{}` needs triples, but is given other fields", span.text()),
            )
            .with_help("give it three fields of terms, or what TUPLIFY makes of them"));
        }
        let fields = Fields::of_relation(relation);
        (0..3).map(|at| Ok(self.library().cast(fields.at(at), &Type::Chararray, span)?.expr)).collect()
    }

    fn graph(&self, relation: &Relation, span: &Span) -> Result<Table> {
        let (columns, names) = match grouped_fields(relation) {
            Some([key, pairs]) => {
                let on = PLACES.into_iter().find(|place| is_called(key, place)).unwrap_or(PLACES[0]);
                let types =
                    [Type::Chararray, Type::bag([Type::Chararray, Type::Chararray].map(Field::unnamed))];
                let cast = |(column, (field, ty)): (usize, (&Field, &Type))| {
                    Ok(self
                        .library()
                        .cast(Typed::new(Expr::Column(column), field.ty.clone()), ty, span)?
                        .expr)
                };
                (
                    [key, pairs].into_iter().zip(&types).enumerate().map(cast).collect::<Result<_>>()?,
                    vec![on, "stmts"],
                )
            }
            None => (self.first_three(relation, span)?, PLACES.into()),
        };
        let is_as_it_is = columns.len() == relation.node.width()
            && columns.iter().enumerate().all(|(at, it)| matches!(it, Expr::Column(column) if *column == at));
        let node = if is_as_it_is { relation.node.clone() } else { relation.node.project(columns) };
        Ok(Table { node, names: names.into_iter().map(str::to_owned).collect() })
    }

    fn table(&self, name: &str, inputs: &[Table], arguments: &[Value], span: &Span) -> Result<Table> {
        self.located(name, inputs, arguments, span, &|_| span.clone())
    }

    fn located(
        &self,
        name: &str,
        inputs: &[Table],
        arguments: &[Value],
        span: &Span,
        locate: &dyn Fn(Range<usize>) -> Span,
    ) -> Result<Table> {
        let operation = self.registry.package("rdf").and_then(|package| package.table_operation(name));
        let operation =
            operation.ok_or_else(|| ScriptFault::new(span, "the package `rdf` is not registered"))?;
        operation(&Request { host: self.host, inputs, arguments, span, locate })
    }
}

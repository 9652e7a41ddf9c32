//! STREAM, RSCRIPT and `METEOR { }`, and the statements that bring in user code.

use freshet_plan::operator::{self, DataSet};
use freshet_plan::user_code::Program;
use freshet_plan::{ArrayOp, Expr, Local, Node, OperatorUse, ScriptFault, SortKey, Span, counted};

use super::Compiler;
use crate::meteor;
use crate::pig::Result;
use crate::pig::relation::Relation;
use crate::pig::syntax::{Through, UserStatement, Word};
use crate::pig::types::{Field, Schema, Type};
use crate::pig::typing::{Fields, Typed};
use crate::pig::user_code::records;

impl Compiler<'_> {
    pub(super) fn user_statement(&mut self, statement: &UserStatement) -> Result<()> {
        let user_code = &mut self.definitions.user_code;
        match statement {
            UserStatement::Embedded(code) => user_code.embed(code),
            UserStatement::Register { path, language, namespace } => {
                user_code.register(path, language.as_ref(), namespace.as_ref())
            }
            UserStatement::DefineCommand(alias, command) => {
                user_code.commands.insert(alias.text.clone(), command.clone());
                Ok(())
            }
            UserStatement::Meteor { outputs, keyword, body, schemas } => {
                self.meteor(outputs, keyword, body, schemas)
            }
        }
    }

    /// The rows that the program writes for the whole relation, in the order in which it writes them.
    pub(super) fn pipe(
        &self,
        input: &Relation,
        through: &Through,
        schema: Option<&Schema>,
    ) -> Result<Relation> {
        let (program, span) = match through {
            Through::Command(command, span) => (Program::Shell(command.clone()), span),
            Through::Defined(Word { text, span }) => {
                let commands = &self.definitions.user_code.commands;
                let command = commands.get(text).ok_or_else(|| {
                    ScriptFault::new(span, format!("there is no command `{text}`"))
                        .with_help("DEFINE it first, or write the command in backquotes")
                        .suggesting(text, commands.keys())
                })?;
                (Program::Shell(command.clone()), span)
            }
            Through::R(Word { text, span }) => {
                let fields = input.schema.as_deref().unwrap_or_default();
                let described = |(key, field): (_, &Field)| (format!("{key}"), field.ty.name().to_owned());
                let fields = records::keys(fields).zip(fields).map(described).collect();
                (Program::R { code: text.clone(), fields }, span)
            }
        };
        let (node, tuples) = match program {
            Program::Shell(_) => in_sequence(input),
            Program::R { .. } => {
                (Node::group_all(vec![(input.node.clone(), input.tuple())]), Expr::Column(0))
            }
        };
        // Each use remembers its own result, which it alone takes back.
        let run = self.host.program(program, span)?.depending_on(node.fingerprint());
        let rows = node.project(vec![Expr::call(&run, vec![tuples], span)?]).unnest(0, true).barrier();
        let rows = Relation { node: rows, schema: None, order: vec![SortKey::ascending(1)] };
        schema.map_or(Ok(rows.clone()), |schema| self.with_schema(&rows, schema, span))
    }

    /// The relation of the tuples in column 0, cast to the schema.
    fn with_schema(&self, tuples: &Relation, schema: &[Field], span: &Span) -> Result<Relation> {
        let cast = |(position, field): (i64, &Field)| {
            let raw = Typed::new(Expr::Column(0).index(position).or_else(Expr::NULL), Type::Bytearray);
            Ok(self.library().cast(raw, &field.ty, span)?.named(field.name.clone()))
        };
        Ok(Fields::Known((0..).zip(schema).map(cast).collect::<Result<_>>()?).of_each(tuples))
    }

    fn meteor(&mut self, outputs: &[Word], keyword: &Span, body: &Span, schemas: &[Schema]) -> Result<()> {
        if !schemas.is_empty() && schemas.len() != outputs.len() {
            let (schemas, outputs) = (counted(schemas.len(), "schema"), counted(outputs.len(), "relation"));
            return Err(ScriptFault::new(keyword, format!("`METEOR` is given {schemas} for {outputs}"))
                .with_help("give one schema for each alias on the left, parted by commas"));
        }
        let block = meteor::Block::parse(body, self.registry, self.host)?;
        let relations = &self.definitions.relations;
        let (mut data_sets, mut inputs) = (self.data_sets.clone(), Vec::new());
        for name in &block.variables {
            let Some(relation @ Relation { schema: Some(fields), .. }) = relations.get(name) else {
                continue;
            };
            let record = records::record(fields, keyword);
            let Relation { node, order, .. } = relation.project(vec![record], None);
            data_sets.insert(name.clone(), DataSet { node, order });
        }
        for variable in block.inputs() {
            let Some(relation) = relations.get(&variable.text) else { continue };
            let schema = relation.schema.clone().ok_or_else(|| {
                ScriptFault::new(&variable.span, format!("`{}` has no schema", variable.text))
                    .with_help("name its fields with AS, so that its tuples can become records")
            })?;
            inputs.push((variable.text.clone(), schema));
        }
        let word = |it: &Word| operator::Word { text: it.text.clone(), span: it.span.clone() };
        let (results, plan) = block.run(data_sets, &outputs.iter().map(word).collect::<Vec<_>>())?;
        self.plan.field_reads.extend(plan.field_reads);
        let depth = self.macros.depth();
        self.plan.operators.push(OperatorUse {
            name: "METEOR".to_owned(),
            inputs: inputs.iter().map(|(name, _)| name.clone()).collect(),
            outputs: outputs.iter().map(|it| it.text.clone()).collect(),
            details: String::new(),
            depth,
            span: keyword.clone(),
        });
        let within = |it: OperatorUse| OperatorUse { depth: depth + 1 + it.depth, ..it };
        self.plan.operators.extend(plan.operators.into_iter().map(within));
        self.plan.outputs.extend(plan.outputs);
        for (position, (alias, DataSet { node, order })) in outputs.iter().zip(results).enumerate() {
            let schema = schemas.get(position).or(inputs.first().map(|(_, it)| it)).ok_or_else(|| {
                ScriptFault::new(keyword, "this `METEOR` block reads no relation to take a schema from")
                    .with_help("add `AS (field: type, …)`")
            })?;
            let records = Relation { node, schema: None, order };
            let tuples = records.project(vec![records::tuple(schema, keyword)], None);
            let relation = self.with_schema(&tuples, schema, keyword)?;
            self.bind(alias, relation);
        }
        Ok(())
    }
}

/// One row, and on it the array of all tuples: in the relation's order, else in file order, else sorted.
fn in_sequence(input: &Relation) -> (Node, Expr) {
    let (mut node, mut order) = (input.node.clone(), input.order.clone());
    if order.is_empty() && node.is_in_file_order() {
        order = vec![SortKey::ascending(node.width()), SortKey::ascending(node.width() + 1)];
        node = node.with_file_position();
    }
    if order.is_empty() {
        return (Node::group_all(vec![(node, input.tuple())]), Expr::Column(0));
    }
    let keys = order.iter().map(|key| Expr::Column(key.column));
    let item = Expr::Tuple(keys.chain([input.tuple()]).collect());
    let mut items = Expr::Column(0);
    if order.iter().any(|key| key.descending) {
        let local = Local::fresh();
        let keys = (0..).zip(&order).map(|(at, key)| (Expr::Local(local).index(at), key.descending));
        items = items.over(ArrayOp::Sort(local, keys.collect()));
    }
    (Node::group_all(vec![(node, item)]), items.each(|item| item.index(-1)))
}

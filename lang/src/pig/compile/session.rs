//! One compiler for script after script, each of which sees the definitions of those before.

use std::sync::Arc;

use freshet_plan::operator::DataSet;
use freshet_plan::sink::Sink;
use freshet_plan::{Expr, Plan, Script, ScriptFault, Span};

use super::Compiler;
use crate::pig::Result;
use crate::pig::relation::Relation;
use crate::pig::source::Source;
use crate::pig::user_code::records;

/// The relation with one column, of Meteor's records.
fn as_records(relation: &Relation) -> Relation {
    let record = relation.schema.as_ref().map_or(Expr::Column(0), |it| records::record(it, &Span::nowhere()));
    relation.project(vec![record], None)
}

impl Compiler<'_> {
    pub fn add(&mut self, script: &Arc<Script>) -> Result<()> {
        (self.runs, self.bytes) = Default::default();
        let source = self.parameters.expand(&Source::of(script), self.host)?;
        let outcome = self.statements(&source);
        let mut faults = std::mem::take(&mut self.faults).into_iter();
        outcome?;
        faults.next().map_or(Ok(()), |first| Err(ScriptFault { others: faults.collect(), ..first }))
    }

    /// What has been added since the last call, and all variables.
    pub fn take_plan(&mut self) -> Plan {
        self.paths.end_stage(true);
        let next = Plan { variables: self.plan.variables.clone(), ..Plan::default() };
        std::mem::replace(&mut self.plan, next)
    }

    pub fn data_set(&self, alias: &str) -> Option<DataSet> {
        let relation = self.definitions.relations.get(alias).filter(|it| it.schema.is_some())?;
        let Relation { node, order, .. } = as_records(relation);
        Some(DataSet { node, order })
    }

    /// Lets `METEOR` blocks read the data set.
    pub fn offer(&mut self, name: &str, data: DataSet) {
        self.data_sets.insert(name.to_owned(), data);
    }

    /// Sends the relation's records to the sink, if there is such a relation.
    pub fn collect(&mut self, alias: &str, sink: Arc<dyn Sink>) -> Option<Result<()>> {
        let relation = self.definitions.relations.get(alias)?;
        let relation =
            if relation.is_in_file_order() { relation.clone() } else { relation.with_ties_broken() };
        Some(self.output_to(as_records(&relation), sink, None, &Span::nowhere()))
    }
}

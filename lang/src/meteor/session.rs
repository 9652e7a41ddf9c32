//! One compiler for script after script, each of which sees the definitions of those before.

use std::sync::Arc;

use freshet_plan::operator::DataSet;
use freshet_plan::sink::Sink;
use freshet_plan::{Output, Plan, Script, Span};

use super::compiler::Compiler;
use super::names::Uses;
use super::{Checked, parse};

impl Compiler<'_> {
    pub fn add(&mut self, script: &Arc<Script>) -> Checked<()> {
        let statements = parse::parse(script, self.names.visible.clone(), self.host)?;
        let before = (self.names.clone(), self.data_sets.clone());
        let outcome = self.run(&statements);
        self.uses = Uses::default();
        // A fault within a call leaves that call's names in force.
        if std::mem::take(&mut self.depth) > 0 {
            (self.names, self.data_sets) = before;
        }
        outcome
    }

    pub fn take_plan(&mut self) -> Plan {
        self.written.clear();
        self.statements_run = 0;
        self.plan.field_reads = std::mem::take(&mut self.lineage).into_reads();
        std::mem::take(&mut self.plan)
    }

    pub fn held(&self, name: &str) -> Option<DataSet> {
        self.data_sets.get(name).cloned()
    }

    pub fn offer(&mut self, name: &str, data: DataSet) {
        self.data_sets.insert(name.to_owned(), data);
    }

    /// Sends the variable's records to the sink, if there is such a variable.
    pub fn collect(&mut self, name: &str, sink: Arc<dyn Sink>) -> Option<()> {
        let DataSet { node, order, .. } = self.held(name)?;
        self.plan.outputs.push(Output::new(node, 1, order, sink, Span::nowhere()));
        Some(())
    }
}

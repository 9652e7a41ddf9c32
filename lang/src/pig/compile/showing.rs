//! DISPLAY and ILLUSTRATE.

use std::collections::BTreeSet;

use freshet_plan::display::{Chart, Display};
use freshet_plan::stream::table_per_window;
use freshet_plan::user_code::Dialect;
use freshet_plan::{Node, ScriptFault, Span, Variable};

use super::Compiler;
use crate::pig::Result;
use crate::pig::relation::Relation;
use crate::pig::syntax::Word;
use crate::pig::types::Field;

fn column_names(relation: &Relation) -> Option<Vec<String>> {
    let name = |(at, field): (usize, &Field)| field.name.clone().unwrap_or_else(|| format!("${at}"));
    Some(relation.schema.as_ref()?.iter().enumerate().map(name).collect())
}

pub(super) fn variable(alias: &Word, relation: &Relation) -> Variable {
    Variable {
        name: alias.text.clone(),
        span: alias.span.clone(),
        dialect: Dialect::Pig,
        node: relation.node.clone(),
        order: relation.order.clone(),
        columns: column_names(relation),
    }
}

impl Compiler<'_> {
    pub(super) fn display(
        &mut self,
        name: String,
        relation: &Relation,
        chart: Option<&Word>,
        span: &Span,
    ) -> Result<()> {
        let columns = column_names(relation).unwrap_or_default();
        let chart = chart.map(|word| Chart::named(&word.text, &word.span)).transpose()?;
        let sink = self.host.display(Display { name, columns: Some(columns), chart });
        let sink = sink.map_err(|message| ScriptFault::new(span, message))?;
        self.output_to(relation.with_ties_broken(), sink, None, span)?;
        let output = self.plan.outputs.pop().map(table_per_window);
        self.plan.outputs.extend(output);
        Ok(())
    }

    /// The host picks the rows by itself when its turn comes, so the output takes none.
    pub(super) fn illustrate(&mut self, name: String, relation: &Relation, span: &Span) -> Result<()> {
        let (all, last) =
            (&self.plan.variables, variable(&Word { text: name, span: span.clone() }, relation));
        let mut places = BTreeSet::from_iter(Variable::read_by(&relation.node, all));
        for place in (0..all.len()).rev() {
            if places.contains(&place) {
                places.extend(Variable::read_by(&all[place].node, &all[..place]));
            }
        }
        let mut steps = Vec::from_iter(places.into_iter().map(|place| all[place].clone()));
        steps.dedup_by(|a, b| a.name == b.name && a.node.fingerprint() == b.node.fingerprint());
        if steps.last().is_none_or(|it| it.name != last.name) {
            steps.push(last);
        }
        let sink = self.host.illustration(steps).map_err(|message| ScriptFault::new(span, message))?;
        if self.paths.must_wait(&relation.node) {
            self.end_stage(None);
        }
        self.output_to(Relation::unordered(Node::rows(1, Vec::new()), None), sink, None, span)
    }
}

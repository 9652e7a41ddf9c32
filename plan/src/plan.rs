//! A whole script, as its front end hands it on.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::command::Command;
use crate::diagnostic::{ScriptFault, Span};
use crate::fields::FieldRead;
use crate::output::Output;
use crate::primitive::{Node, Primitive};
use crate::source::Source;
use crate::variable::Variable;

#[derive(Clone, Default)]
pub struct Plan {
    /// The operator plan: what the script applied, in order.
    pub operators: Vec<OperatorUse>,
    /// Every assignment, in order.
    pub variables: Vec<Variable>,
    /// What must be finished, in this order, before `outputs` are computed. Most scripts have none.
    pub earlier_stages: Vec<Stage>,
    /// The primitive plan of the last stage, by its ends.
    pub outputs: Vec<Output>,
    pub field_reads: Vec<FieldRead>,
    /// The names of the Meteor constants that the script defines or reads, which are those that a parameter can set.
    pub constants: BTreeSet<String>,
}

/// See [`Plan::extent`].
pub struct PlanExtent {
    variables: usize,
    effects: usize,
}

/// One dataflow, and the commands that follow it.
#[derive(Clone, Default)]
pub struct Stage {
    pub outputs: Vec<Output>,
    pub commands: Vec<Command>,
}

impl Plan {
    /// The outputs and commands of every stage. Compiling the same scripts again gives the same numbering.
    pub fn stages(&self) -> impl Iterator<Item = (&[Output], &[Command])> {
        let earlier = self.earlier_stages.iter().map(|stage| (&stage.outputs[..], &stage.commands[..]));
        earlier.chain([(&self.outputs[..], &[][..])])
    }

    pub fn all_outputs(&self) -> impl Iterator<Item = &Output> {
        self.stages().flat_map(|(outputs, _)| outputs)
    }

    /// Makes later outputs wait for those so far, and then for the command.
    pub fn end_stage(&mut self, command: Option<Command>) {
        match self.earlier_stages.last_mut() {
            Some(last) if self.outputs.is_empty() => last.commands.extend(command),
            None if self.outputs.is_empty() && command.is_none() => {}
            _ => {
                let outputs = std::mem::take(&mut self.outputs);
                self.earlier_stages.push(Stage { outputs, commands: Vec::from_iter(command) });
            }
        }
    }

    /// How much it holds, before the step of a loop is compiled.
    pub fn extent(&self) -> PlanExtent {
        let effects = self.stages().map(|(outputs, commands)| outputs.len() + commands.len()).sum();
        PlanExtent { variables: self.variables.len(), effects }
    }

    /// Ends the step of the loop at `span`. Its variables have other rows in each round, so no tool can show them.
    pub fn end_step(&mut self, before: PlanExtent, span: &Span) -> Result<(), ScriptFault> {
        self.variables
            .drain(before.variables..)
            .for_each(|variable| variable.node.attribute_to(&variable.span));
        if self.extent().effects == before.effects {
            return Ok(());
        }
        Err(ScriptFault::new(span, "the step of a loop cannot write, show or run anything")
            .with_help("do that with the result of the loop"))
    }

    /// Adds another script to the job. The stages of both are paired from the last.
    pub fn merge(&mut self, other: Plan) {
        self.operators.extend(other.operators);
        self.field_reads.extend(other.field_reads);
        self.constants.extend(other.constants);
        self.variables.extend(other.variables);
        self.outputs.extend(other.outputs);
        let missing = other.earlier_stages.len().saturating_sub(self.earlier_stages.len());
        self.earlier_stages.splice(0..0, vec![Stage::default(); missing]);
        for (own, added) in self.earlier_stages.iter_mut().rev().zip(other.earlier_stages.into_iter().rev()) {
            own.outputs.extend(added.outputs);
            own.commands.extend(added.commands);
        }
    }

    /// Adds scripts to the job that start once all its outputs so far are written.
    pub fn append(&mut self, mut later: Plan) {
        self.end_stage(None);
        self.earlier_stages.append(&mut later.earlier_stages);
        self.merge(later);
    }

    pub fn sources(&self) -> Vec<Arc<dyn Source>> {
        Plan::sources_of(self.all_outputs())
    }

    pub fn sources_of<'a>(outputs: impl IntoIterator<Item = &'a Output>) -> Vec<Arc<dyn Source>> {
        let nodes = Node::all_under(outputs.into_iter().map(|output| &output.node));
        let source = |node: &Node| {
            if let Primitive::Source(source, _) = node.primitive() { Some(Arc::clone(source)) } else { None }
        };
        nodes.iter().filter_map(source).collect()
    }
}

/// One application of an operator.
#[derive(Clone, Debug)]
pub struct OperatorUse {
    pub name: String,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// Its properties, as written.
    pub details: String,
    /// How many composite operators or script functions it lies within.
    pub depth: usize,
    pub span: Span,
}

impl fmt::Display for OperatorUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{:<3} {}", self.span.file(), self.span.line(), "  ".repeat(self.depth))?;
        if !self.outputs.is_empty() {
            write!(f, "{} = ", self.outputs.join(", "))?;
        }
        write!(f, "{}({})", self.name, self.inputs.join(", "))?;
        crate::without_passwords(&self.details).split_whitespace().try_for_each(|word| write!(f, " {word}"))
    }
}

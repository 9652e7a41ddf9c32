//! Meteor statements inside a Pig script. The outputs of the last one go back to Pig.

use freshet_plan::operator::{DataSet, Form, Word};
use freshet_plan::{Host, Plan, Registry, ScriptFault, Span};

use super::Checked;
use super::compiler::Compiler;
use super::names::DataSets;
use super::parse::{self, Statement};
use super::visible::Visible;

pub struct Block<'a> {
    registry: &'a Registry,
    host: &'a dyn Host,
    statements: Vec<Statement<'a>>,
    /// The name after every `$` in it.
    pub variables: Vec<String>,
}

impl<'a> Block<'a> {
    pub fn parse(body: &Span, registry: &'a Registry, host: &'a dyn Host) -> Checked<Self> {
        let visible = Visible::everything(registry);
        let mut statements = vec![Statement::Using(visible.clone())];
        let variables = parse::block(body, visible, host, &mut statements)?;
        match statements.last() {
            Some(Statement::Apply(targets, _) | Statement::Assign(targets, _)) if targets.is_empty() => {
                Ok(Block { registry, host, statements, variables })
            }
            _ => {
                Err(ScriptFault::new(body, "a `METEOR` block must end with an operator that assigns nothing")
                    .with_help("its outputs go to the aliases before the block: `b = METEOR { unique $a };`"))
            }
        }
    }

    /// The variables that statements take as inputs before any assigns them, in their order.
    pub fn inputs(&self) -> Vec<Word> {
        let (mut inputs, mut known) = (Vec::new(), Vec::new());
        for statement in &self.statements {
            let (targets, read): (_, Vec<_>) = match statement {
                Statement::Apply(targets, it) => {
                    (targets, it.inputs.iter().map(|input| input.variable.clone()).collect())
                }
                Statement::Assign(targets, value) => {
                    let parts = match &value.form {
                        Form::Call(_, arguments) => &arguments[..],
                        _ => std::slice::from_ref(value),
                    };
                    let variables = parts.iter().filter_map(|part| match &part.form {
                        Form::Variable(name) => Some(Word { text: name.clone(), span: part.span.clone() }),
                        _ => None,
                    });
                    (targets, variables.collect())
                }
                _ => continue,
            };
            for variable in read {
                if !known.contains(&variable.text) {
                    known.push(variable.text.clone());
                    inputs.push(variable);
                }
            }
            known.extend(targets.iter().map(|it| it.text.clone()));
        }
        inputs
    }

    /// A data set for each output, and the plan of whatever the block writes by itself.
    pub fn run(mut self, data_sets: DataSets, outputs: &[Word]) -> Checked<(Vec<DataSet>, Plan)> {
        if let Some(Statement::Apply(targets, _) | Statement::Assign(targets, _)) = self.statements.last_mut()
        {
            *targets = outputs.to_vec();
        }
        Compiler::new(&[], self.registry, self.host).block(&self.statements, data_sets, outputs)
    }
}

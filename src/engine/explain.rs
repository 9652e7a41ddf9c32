//! Shows what a job would do.

use std::fmt::Write;

use freshet_plan::{Plan, primitive};

use super::compile::plan_of;
use super::error::sheltered;
use super::host::LocalHost;
use super::{Error, Job};

impl Job {
    /// The scripts' operators, and the primitives that would run.
    pub fn explain(&self) -> Result<String, Error> {
        sheltered(|| Ok(text(&plan_of(self, &LocalHost::looking_at(self), false)?)))
    }
}

fn text(plan: &Plan) -> String {
    let operators: String = plan.operators.iter().map(|operator| format!("{operator}\n")).collect();
    let mut text = format!("Operator plan\n{operators}");
    for (number, (outputs, commands)) in plan.stages().enumerate() {
        let stage =
            if plan.earlier_stages.is_empty() { String::new() } else { format!(", stage {}", number + 1) };
        let _ = write!(text, "\nPrimitive plan{stage}\n{}", primitive::explain(outputs));
        commands
            .iter()
            .for_each(|command| _ = writeln!(text, "then `{}` at {}", command.span.text(), command.span));
    }
    text
}

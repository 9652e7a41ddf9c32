//! A subset of Scala, which the engine runs itself.
//!
//! `tokens` and `parse` give definitions, `check` types them and picks from `library`, and `eval` runs the result.

mod check;
mod eval;
mod library;
mod parse;
#[cfg(test)]
mod tests;
mod tokens;

use std::sync::Arc;

use freshet_plan::user_code::{Returns, UserFunction};
use freshet_plan::{Fault, Fingerprint, Function, ScriptFault, Span, Value};

type Result<T> = std::result::Result<T, ScriptFault>;

/// Numbers come first, in the order in which they widen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Type {
    Int,
    Long,
    Float,
    Double,
    Boolean,
    String,
    /// Of what has no usable value: an `if` without `else`, say.
    Unit,
    /// Of `return`.
    Nothing,
}

impl Type {
    const NAMED: [Type; 6] = [Type::Int, Type::Long, Type::Float, Type::Double, Type::Boolean, Type::String];

    fn is_number(self) -> bool {
        self <= Type::Double
    }

    fn in_pig(self) -> String {
        if self == Type::String { "chararray".to_owned() } else { format!("{self:?}").to_lowercase() }
    }
}

fn beyond_subset(span: &Span, construct: impl std::fmt::Display) -> ScriptFault {
    ScriptFault::new(span, format!("{construct} is not in the subset of Scala that can be embedded"))
        .with_help("docs/user-code.md lists the subset; `<%python … %>` takes all of Python")
}

/// The functions of the last text, which sees what the others define.
pub fn functions(texts: &[Span]) -> Result<Vec<UserFunction>> {
    let blocks = texts.iter().map(parse::definitions).collect::<Result<Vec<_>>>()?;
    let (program, results) = check::program(&blocks)?;
    let program = Arc::new(program);
    let code = texts.iter().fold(Fingerprint::of("scala"), |so_far, text| so_far.then_bytes(text.text()));
    let earlier = blocks.iter().rev().skip(1).map(Vec::len).sum();
    let last = blocks.iter().flatten().enumerate().skip(earlier).filter(|(_, it)| !it.is_val);
    let functions = last.map(|(position, definition)| {
        let (name, count, program) = (definition.name.text(), definition.parameters.len(), program.clone());
        let label = name.to_owned();
        let function =
            Function::new(name, count..=count, "see the function's definition", move |arguments| {
                if arguments.iter().any(|it| it.is_null()) {
                    return Ok(Value::Null);
                }
                program.run(position, arguments).map_err(|exception| {
                    let arguments = Value::array(arguments.iter().copied().cloned());
                    Fault::new(format!("`{label}` threw {exception}")).with_example(&arguments)
                })
            });
        UserFunction {
            function: function.depending_on(code),
            parameters: definition.parameters.iter().map(|(_, ty)| ty.in_pig()).collect(),
            result: Returns::Schema(results[position].in_pig()),
        }
    });
    Ok(functions.collect())
}

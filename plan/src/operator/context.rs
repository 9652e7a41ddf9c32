//! What a front end does for the operators that it expands.

use super::syntax::FunctionName;
use super::{Application, DataSet, Expansion, Scope, Syntax};
use crate::diagnostic::{ScriptFault, Span};
use crate::expr::Expr;
use crate::function::Function;
use crate::host::Host;
use crate::output::Output;
use crate::primitive::{Node, Rounds};
use crate::value::Value;

pub trait Context {
    fn host(&self) -> &dyn Host;

    fn resolve(&mut self, syntax: &Syntax, scope: &Scope) -> Result<Expr, ScriptFault>;

    /// The result of a function that is written as `&f` or `fn(x) { ... }`.
    fn invoke(&mut self, function: &Syntax, arguments: Vec<Expr>, scope: &Scope)
    -> Result<Expr, ScriptFault>;

    /// A call of a core function, whatever the script defines: `lower`, `sum`, `==`, `(date)`.
    fn call(&mut self, name: &str, arguments: Vec<Expr>, span: &Span) -> Result<Expr, ScriptFault>;

    /// The package whose function the name means here; none if the script defines it, or nobody does.
    fn package_of(&self, function: &FunctionName) -> Option<&'static str>;

    /// A package's function, visible or not.
    fn function(&self, package: &str, name: &str) -> Option<Function>;

    /// The value of an expression that reads no record.
    fn constant(&mut self, syntax: &Syntax) -> Result<Value, ScriptFault>;

    /// The data set that a variable holds.
    fn data_set(&self, variable: &Syntax) -> Result<DataSet, ScriptFault>;

    /// Expands another operator as a part of this one.
    fn apply(&mut self, package: &str, name: &str, application: &Application) -> Expansion;

    /// The records after a loop whose step is the function of data sets that is written as `&f`. It starts from the first input.
    fn iterate(
        &mut self,
        step: &Syntax,
        inputs: Vec<DataSet>,
        rounds: Rounds,
        span: &Span,
    ) -> Result<Node, ScriptFault>;

    fn write(&mut self, output: Output) -> Result<(), ScriptFault>;

    /// Whether the text is the first that the script's operators have given under this topic.
    fn is_first(&mut self, topic: &'static str, text: &str) -> bool;

    /// A constant string.
    fn text(&mut self, syntax: &Syntax) -> Result<String, ScriptFault> {
        self.constant(syntax)?.as_str().map(str::to_owned).ok_or_else(|| syntax.expected("a string"))
    }

    /// A constant whole number from 0.
    fn count(&mut self, syntax: &Syntax) -> Result<usize, ScriptFault> {
        let count = if let Value::Int(count) = self.constant(syntax)? { count.try_into().ok() } else { None };
        count.ok_or_else(|| syntax.expected("a whole number that is not negative"))
    }
}

/// Builds a call of a package's function that takes functions among its arguments. It checks their number itself.
pub type SecondOrder = fn(&mut dyn Arguments, &Span) -> Result<Expr, ScriptFault>;

/// The arguments of a [`SecondOrder`] function, by position.
pub trait Arguments {
    fn count(&self) -> usize;

    fn value(&mut self, position: usize) -> Result<Expr, ScriptFault>;

    /// The result of the function at this position.
    fn invoke(&mut self, position: usize, arguments: Vec<Expr>) -> Result<Expr, ScriptFault>;
}

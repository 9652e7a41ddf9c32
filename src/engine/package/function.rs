//! A function of values, written in Rust.

use std::sync::Arc;

use freshet_plan::user_code::{Returns, UserFunction};
use freshet_plan::{Fault, Outcome, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::convert::{as_pig, from_value, to_value};

type Body = Arc<dyn Fn(&[&Value]) -> Outcome + Send + Sync>;

/// A function for the expressions of both languages. Its result must depend on its arguments alone.
#[derive(Clone)]
pub struct Function {
    pub(super) name: &'static str,
    summary: &'static str,
    arguments: usize,
    pig_type: &'static str,
    is_costly: bool,
    body: Body,
}

impl Function {
    /// `body` gets a tuple of so many arguments. An error, and an argument of another type, are a data fault in
    /// Meteor, and in Pig give null and a warning.
    /// A null where the tuple has no `Option` gives null in both.
    pub fn new<A: DeserializeOwned, R: Serialize>(
        name: &'static str,
        summary: &'static str,
        arguments: usize,
        body: impl Fn(A) -> Result<R, String> + Send + Sync + 'static,
    ) -> Self {
        let body = move |given: &[&Value]| {
            let all =
                if given.is_empty() { Value::Null } else { Value::array(given.iter().copied().cloned()) };
            let fault = |cause: String| Fault::new(format!("`{name}`: {cause}")).with_example(&all);
            match from_value(&all) {
                Ok(typed) => body(typed).and_then(|result| to_value(&result)).map_err(fault),
                Err(_) if given.iter().any(|argument| argument.is_null()) => Ok(Value::Null),
                // The cause names the value, and each would be a warning of its own.
                Err(_) => Err(fault(format!("the arguments are no {}", std::any::type_name::<A>()))),
            }
        };
        Function { name, summary, arguments, pig_type: "bytearray", is_costly: false, body: Arc::new(body) }
    }

    /// The type of the result in Pig, such as `double` or `{(word: chararray)}`. By default, `bytearray`.
    pub fn pig_type(self, pig_type: &'static str) -> Self {
        Function { pig_type, ..self }
    }

    /// Says that a call takes microseconds or more. With saved state, slow calls are then remembered.
    pub fn costly(self) -> Self {
        Function { is_costly: true, ..self }
    }

    pub(super) fn for_meteor(&self, package: &str) -> freshet_plan::Function {
        self.built(package, Value::clone)
    }

    pub(super) fn for_pig(&self, package: &str) -> UserFunction {
        let is_tuple = self.pig_type.trim_start_matches("tuple").trim_start().starts_with('(');
        let as_tuple = |result: &Value| as_pig(&Value::array([result.clone()])).element(0).clone();
        let convert: fn(&Value) -> Value = if is_tuple { as_tuple } else { as_pig };
        let function = self.built(package, convert).depending_on(("for Pig", &self.pig_type));
        UserFunction { function, parameters: Vec::new(), result: Returns::Schema(self.pig_type.to_owned()) }
    }

    fn built(&self, package: &str, convert: fn(&Value) -> Value) -> freshet_plan::Function {
        let body = Arc::clone(&self.body);
        let call = move |arguments: &[&Value]| {
            body(arguments).map(|it| if it.is_null() { it } else { convert(&it) })
        };
        let function =
            freshet_plan::Function::new(self.name, self.arguments..=self.arguments, self.summary, call);
        if self.is_costly { function.costly() } else { function }.depending_on(package)
    }
}

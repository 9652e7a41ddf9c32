//! Plans that are built in code.

use std::fmt::Write;

use freshet_plan::Value;
use serde::Serialize;

use super::convert::to_value;
use super::{Error, Language, Script};

/// A plan that is built step by step, from the operators of any package. It comes to a Meteor script in which
/// every value is quoted, so that none can become code.
///
/// ```
/// # use freshet::{Engine, Pipeline};
/// let mut plan = Pipeline::new();
/// plan.step("all", "read").value("from", "memory:numbers");
/// plan.constant("limit", 2);
/// plan.step("big", "filter").input("all").expression("where", "$all > limit");
///
/// let big: Vec<i64> = Engine::new().job().script(plan.script()?).input("numbers", 1..5)?.collect("big")?;
/// assert_eq!(big, [3, 4]);
/// # Ok::<(), freshet::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    /// The last statement lacks its end.
    text: String,
    has_input: bool,
    fault: Option<String>,
}

impl Pipeline {
    /// One without steps.
    pub fn new() -> Self {
        Pipeline::default()
    }

    /// Applies an operator, such as `group` or `dc:fuse`, and names its result. Its inputs follow, then its properties.
    pub fn step(&mut self, variable: &str, operator: &str) -> &mut Self {
        self.start().add("$", variable, "").add(" = ", operator, " :")
    }

    /// Applies an operator that has no result, such as `write`.
    pub fn sink(&mut self, operator: &str) -> &mut Self {
        self.start().add("", operator, " :")
    }

    /// Gives the last step an input. Expressions know its records as `$variable`.
    pub fn input(&mut self, variable: &str) -> &mut Self {
        let before = if std::mem::replace(&mut self.has_input, true) { ", $" } else { " $" };
        self.add(before, variable, "")
    }

    /// Gives the last step a property, or its last input a key with `by`, as Meteor code.
    pub fn expression(&mut self, property: &str, code: &str) -> &mut Self {
        let _ = write!(self.add(" ", property, " ").text, " {code}");
        self
    }

    /// Gives the last step a property that is a value.
    pub fn value(&mut self, property: &str, value: impl Serialize) -> &mut Self {
        self.add(" ", property, " ").literal(value)
    }

    /// Defines a constant for the expressions of later steps.
    pub fn constant(&mut self, name: &str, value: impl Serialize) -> &mut Self {
        self.start().add("", name, "").text.push_str(" =");
        self.literal(value)
    }

    /// The steps so far. It fails if a name is none that a script could write.
    pub fn script(&self) -> Result<Script, Error> {
        let text = self.clone().start().text.clone();
        self.fault
            .clone()
            .map_or(Ok(Script::text(Language::Meteor, "<pipeline>", text)), |it| Err(Error::usage(it)))
    }

    fn start(&mut self) -> &mut Self {
        self.text.push_str(if self.text.is_empty() { "" } else { ";\n" });
        self.has_input = false;
        self
    }

    fn add(&mut self, before: &str, name: &str, also_allowed: &str) -> &mut Self {
        if name.is_empty()
            || !name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_' || also_allowed.contains(it))
        {
            self.fault.get_or_insert(format!("`{name}` is no name: use letters, digits and `_`"));
        }
        self.text.extend([before, name]);
        self
    }

    fn literal(&mut self, value: impl Serialize) -> &mut Self {
        match to_value(&value) {
            Ok(value) => _ = write!(self.text, " {}", literal(&value)),
            Err(cause) => _ = self.fault.get_or_insert(format!("a value cannot be used: {cause}")),
        }
        self
    }
}

fn literal(value: &Value) -> String {
    let quoted = |text: &str| {
        let escaped =
            text.replace('\\', "\\\\").replace('\'', "\\'").replace('\n', "\\n").replace('\r', "\\r");
        format!("'{escaped}'")
    };
    match value {
        Value::Text(text) => quoted(text),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(literal)).join(", ")),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, value)| format!("{}: {}", quoted(name), literal(value)));
            format!("{{{}}}", Vec::from_iter(fields).join(", "))
        }
        simple => simple.to_string(),
    }
}

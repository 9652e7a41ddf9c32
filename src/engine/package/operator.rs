//! An operator on records, written in Rust.
//!
//! It is given only the fields that it declares to read, and only those that it declares to write are taken from it.
//! So the declarations cannot be wrong, and the optimiser sees them as it sees any expression.

use std::sync::Arc;

use freshet_plan::operator::effects::Effects;
use freshet_plan::operator::{Application, Context, DataSet, Expansion, Property, Scope};
use freshet_plan::{Expr, Fault, Grouped, Member, Node, Outcome, ScriptFault, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::convert::{from_value, to_value};

type Body = Box<dyn Fn(&Value) -> Outcome + Send + Sync>;

/// From the object of the properties to the code.
type Configure = Arc<dyn Fn(&Value) -> Result<Body, String> + Send + Sync>;

/// An operator with one input and one output. Its results must depend on its properties and its input alone.
///
/// The properties that a script gives are constants, and reach the code as one object `P`. If they do not fit `P`,
/// the script is refused. An error, and an input that does not fit its type, give no record and a warning.
#[derive(Clone)]
pub struct Operator {
    pub(super) name: &'static str,
    summary: &'static str,
    pub(super) properties: Vec<&'static str>,
    reads: Option<&'static [&'static str]>,
    writes: Option<&'static [&'static str]>,
    is_grouped: bool,
    is_costly: bool,
    configure: Configure,
}

impl Operator {
    /// One that gives any number of records for each record. Its name may have several words.
    pub fn per_record<P, I, O>(
        name: &'static str,
        summary: &'static str,
        body: impl Fn(&P, I) -> Result<Vec<O>, String> + Send + Sync + 'static,
    ) -> Self
    where
        P: DeserializeOwned + Send + Sync + 'static,
        I: DeserializeOwned,
        O: Serialize,
    {
        let body = Arc::new(body);
        let configure = move |properties: &Value| -> Result<Body, String> {
            let (properties, body) = (from_value::<P>(properties)?, Arc::clone(&body));
            Ok(Box::new(move |input| {
                let typed =
                    from_value(input).map_err(|_| format!("its input is no {}", std::any::type_name::<I>()));
                let results = typed.and_then(|input| body(&properties, input)).and_then(|it| to_value(&it));
                results.map_err(|cause| Fault::new(format!("`{name}`: {cause}")).with_example(input))
            }))
        };
        let (properties, configure) = (Vec::new(), Arc::new(configure));
        Operator {
            name,
            summary,
            properties,
            reads: None,
            writes: None,
            is_grouped: false,
            is_costly: false,
            configure,
        }
    }

    /// One that gives any number of records for each group of `NAME $input by KEY`. A group's records are sorted.
    pub fn per_group<P, I, O>(
        name: &'static str,
        summary: &'static str,
        body: impl Fn(&P, Vec<I>) -> Result<Vec<O>, String> + Send + Sync + 'static,
    ) -> Self
    where
        P: DeserializeOwned + Send + Sync + 'static,
        I: DeserializeOwned,
        O: Serialize,
    {
        Operator { is_grouped: true, ..Operator::per_record(name, summary, body) }
    }

    /// Lets scripts give this property.
    pub fn property(mut self, name: &'static str) -> Self {
        self.properties.push(name);
        self
    }

    /// Gives the code only these fields of a record, so that no others need to be read for it.
    pub fn reads(self, fields: &'static [&'static str]) -> Self {
        Operator { reads: Some(fields), ..self }
    }

    /// Takes only these fields of a result. Per record, they are then set in a copy of the input record, and the
    /// optimiser passes all other fields by the operator.
    pub fn writes(self, fields: &'static [&'static str]) -> Self {
        Operator { writes: Some(fields), ..self }
    }

    /// Says that a call takes microseconds or more. With saved state, slow calls are then remembered.
    pub fn costly(self) -> Self {
        Operator { is_costly: true, ..self }
    }

    pub(super) fn built(&self, package: String) -> freshet_plan::operator::Operator {
        let own = self.clone();
        let expand = move |context: &mut dyn Context, it: &Application| own.expand(context, it, &package);
        let operator = freshet_plan::operator::Operator::new(self.name, self.summary, expand)
            .with(self.properties.iter().map(|name| Property::expression(name)));
        let (reads, writes) = (self.reads.unwrap_or_default(), self.writes.unwrap_or_default());
        let operator = operator.declaring(Effects { reads, writes, ..Effects::NONE });
        if self.is_grouped { operator.keyed() } else { operator }
    }

    fn expand(&self, context: &mut dyn Context, application: &Application, package: &str) -> Expansion {
        let (input, span) = (&application.inputs[0], &application.span);
        let function = self.function(context, application)?.depending_on(package);
        let fields = |names: &[&str], column: usize| {
            let field = |name: &&str| Member::Named((*name).into(), Expr::Column(column).field(*name));
            Vec::from_iter(names.iter().map(field))
        };
        let only = |names: &Option<&[&str]>| {
            names.as_ref().map_or(Expr::Column(0), |it| Expr::Object(fields(it, 0)))
        };
        let (records, item) = (input.data.records(), only(&self.reads));
        let results = match (&self.writes, self.is_grouped) {
            (Some(written), false) => {
                let results = records.extend(vec![Expr::call(&function, vec![item], span)?]).unnest(1, false);
                let members = [vec![Member::Spread(Expr::Column(0))], fields(written, 1)].concat();
                return Ok(vec![DataSet::from_rows(&results, Expr::Object(members))]);
            }
            (None, false) => records.project(vec![Expr::call(&function, vec![item], span)?]),
            (_, true) => {
                let key = input.by.as_ref().map(|key| context.resolve(key, &Scope::of(input))).transpose()?;
                let keys = vec![key.unwrap_or(Expr::NULL)];
                let groups = Node::group(vec![Grouped { node: records, keys, item }]);
                groups.project(vec![Expr::call(&function, vec![Expr::Column(1)], span)?])
            }
        };
        Ok(vec![DataSet::from_rows(&results.unnest(0, false), only(&self.writes))])
    }

    fn function(
        &self,
        context: &mut dyn Context,
        application: &Application,
    ) -> Result<freshet_plan::Function, ScriptFault> {
        let given = self.properties.iter().filter_map(|name| Some((*name, application.settings.get(name)?)));
        let given = given.map(|(name, syntax)| Ok((name.into(), context.constant(syntax)?)));
        let given = given.collect::<Result<Vec<_>, ScriptFault>>()?;
        let properties = Value::object(given);
        // Code that takes no properties asks for `()`, which is null.
        let body = (self.configure)(&properties).or_else(|cause| match self.properties.is_empty() {
            true => (self.configure)(&Value::Null),
            false => Err(cause),
        });
        let body = body.map_err(|cause| {
            ScriptFault::new(
                &application.span,
                format!("the properties of `{}` do not fit: {cause}", self.name),
            )
        })?;
        let function = freshet_plan::Function::new(self.name, 1..=1, self.summary, move |it| body(it[0]));
        Ok(if self.is_costly { function.costly() } else { function }
            .depending_on(("operator", freshet_plan::Spelled(&properties))))
    }
}

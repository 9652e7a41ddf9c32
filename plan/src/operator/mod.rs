//! Operators: what they declare about themselves, and how they expand into primitives.
//!
//! The front end parses a statement by the [`Operator`]'s declaration and hands it the resulting [`Application`].
//! The operator has its [`Syntax`] resolved by the [`Context`], in a [`Scope`] of its choice, and builds [`DataSet`]s.

mod application;
mod context;
mod data_set;
mod scope;
pub mod syntax;

use std::ops::{Bound, RangeBounds, RangeInclusive};
use std::sync::Arc;

pub use application::{Application, Clause, Input, Setting, Settings, Term};
pub use context::{Arguments, Context, SecondOrder};
pub use data_set::DataSet;
pub use scope::{Meaning, Scope};
pub use syntax::{Form, Syntax, Word};

use crate::diagnostic::{ScriptFault, Span};
use crate::expr::Expr;
use crate::function::Function;
pub use crate::function::effects::{self, Effects};

/// An operator's outputs, in order.
pub type Expansion = Result<Vec<DataSet>, ScriptFault>;

type Expand = dyn Fn(&mut dyn Context, &Application) -> Expansion + Send + Sync;

#[derive(Clone)]
pub struct Operator {
    /// Its name, then any aliases. Each is one or more words.
    pub names: Vec<String>,
    pub summary: &'static str,
    pub inputs: RangeInclusive<usize>,
    /// Whether each input may have a key, after `by`.
    pub keyed: bool,
    /// How many variables it can assign. A script may assign fewer.
    pub outputs: usize,
    pub properties: Vec<Property>,
    /// What it touches besides what its properties name. Its functions tell the optimiser, by an [`effects::Access`].
    pub effects: Effects,
    expand: Arc<Expand>,
}

impl Operator {
    /// An operator with one input, one output and no properties. `expand` only sees applications that agree with
    /// the declaration.
    pub fn new(
        name: impl Into<String>,
        summary: &'static str,
        expand: impl Fn(&mut dyn Context, &Application) -> Expansion + Send + Sync + 'static,
    ) -> Self {
        let (names, expand) = (vec![name.into()], Arc::new(expand));
        let (properties, effects) = Default::default();
        Operator { names, summary, inputs: 1..=1, keyed: false, outputs: 1, properties, effects, expand }
    }

    pub fn alias(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
    }

    pub fn inputs(self, count: impl RangeBounds<usize>) -> Self {
        let least = if let Bound::Included(least) = count.start_bound() { *least } else { 0 };
        let most = match count.end_bound() {
            Bound::Included(most) => *most,
            Bound::Excluded(end) => end - 1,
            Bound::Unbounded => usize::MAX,
        };
        Operator { inputs: least..=most, ..self }
    }

    pub fn keyed(self) -> Self {
        Operator { keyed: true, ..self }
    }

    /// `usize::MAX` if the properties decide.
    pub fn outputs(self, outputs: usize) -> Self {
        Operator { outputs, ..self }
    }

    pub fn declaring(self, effects: Effects) -> Self {
        Operator { effects, ..self }
    }

    pub fn with(mut self, properties: impl IntoIterator<Item = Property>) -> Self {
        self.properties.extend(properties);
        self
    }

    pub fn name(&self) -> &str {
        &self.names[0]
    }

    pub fn expand(&self, context: &mut dyn Context, application: &Application) -> Expansion {
        (self.expand)(context, application)
    }
}

#[derive(Clone)]
pub struct Property {
    /// Its name, then any aliases. Each is one or more words. [`Settings`] know it by the first.
    pub names: Vec<&'static str>,
    pub required: bool,
    pub kind: PropertyKind,
}

/// The grammar of a property's value.
#[derive(Clone)]
pub enum PropertyKind {
    Expression,
    /// `[$variable =] expression`
    Binding,
    /// `term and term ...`, see [`Term`].
    Terms,
    /// `[word $variable property..., ...]`, with this word and these properties.
    Clauses(&'static str, Vec<Property>),
}

impl Property {
    /// An optional property.
    pub fn new(name: &'static str, kind: PropertyKind) -> Self {
        Property { names: vec![name], required: false, kind }
    }

    pub fn expression(name: &'static str) -> Self {
        Property::new(name, PropertyKind::Expression)
    }

    pub fn required(self) -> Self {
        Property { required: true, ..self }
    }

    pub fn alias(mut self, name: &'static str) -> Self {
        self.names.push(name);
        self
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }
}

/// A call of a step that an operator made for itself, which needs none of the checks of [`Expr::call`].
pub fn call(function: Function, arguments: impl Into<Vec<Expr>>, span: &Span) -> Expr {
    Expr::Call(function, arguments.into(), span.clone())
}

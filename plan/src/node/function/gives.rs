//! A function declares the type of its result, from which outputs get their columns.

use std::sync::Arc;

use crate::primitive::Node;
use crate::types::FieldType;
use crate::value::Value;

/// The type of a function's result. The result of a function that declares none can be anything.
#[derive(Clone)]
pub enum Gives {
    /// The type is the same whatever the arguments are.
    Always(FieldType),
    /// The type follows from the arguments.
    From(Arc<TypeRule>),
    /// The result is the first column of a row of one of these nodes.
    RecordOf(Vec<Node>),
}

type TypeRule = dyn Fn(&[Operand]) -> FieldType + Send + Sync;

/// What is known of an argument before any row is read.
pub struct Operand {
    pub ty: FieldType,
    pub constant: Option<Value>,
}

impl Gives {
    /// The result has the type that `rule` makes of the arguments.
    pub fn by(rule: impl Fn(&[Operand]) -> FieldType + Send + Sync + 'static) -> Gives {
        Gives::From(Arc::new(rule))
    }

    /// The result has the type of the first argument.
    pub fn first() -> Gives {
        Gives::by(|it| it[0].ty.clone())
    }
}

impl From<FieldType> for Gives {
    fn from(ty: FieldType) -> Gives {
        Gives::Always(ty)
    }
}

impl Operand {
    /// Its value, if that is a constant string.
    pub fn text(&self) -> Option<&str> {
        self.constant.as_ref()?.as_str()
    }
}

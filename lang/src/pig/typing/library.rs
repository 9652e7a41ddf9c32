//! Calls into the package of Pig's functions, and conversions between types.

use freshet_plan::{Expr, Package, ScriptFault, Span, Value};

use super::{Fields, Typed, unzip};
use crate::pig::Result;
use crate::pig::types::{Field, Type};

#[derive(Clone, Copy)]
pub struct Library<'a>(pub &'a Package);

/// The name of a built-in function without its Java package.
pub fn short_name(name: &str) -> &str {
    let piggybank = name
        .strip_prefix("org.apache.pig.piggybank.evaluation.")
        .filter(|it| matches!(*it, "Over" | "Stitch"));
    name.strip_prefix("org.apache.pig.builtin.").or(piggybank).unwrap_or(name)
}

impl Library<'_> {
    pub fn call(&self, name: &str, arguments: Vec<Expr>, span: &Span) -> Result<Expr> {
        let missing =
            || ScriptFault::new(span, format!("the package `{}` has no function `{name}`", self.0.name()));
        Expr::call(self.0.function(name).ok_or_else(missing)?, arguments, span)
    }

    /// The value as a type that it is known to convert to.
    pub fn convert(&self, value: Typed, target: &Type, span: &Span) -> Result<Typed> {
        let unchanged = target.is_open()
            || value.ty().is_like(target)
            || matches!((value.ty(), target), (Type::Unstated, _) | (Type::Int, Type::Long))
            || (value.ty().name() == target.name()
                && matches!(target, Type::Tuple(None) | Type::Bag(None, _)));
        let never_null = unchanged && value.field.never_null;
        let expr = match target {
            _ if unchanged => value.expr,
            _ if target.is_complex() => {
                self.call("(complex)", vec![value.expr, Expr::Const(pattern(target))], span)?
            }
            _ => self.call(&format!("({})", target.name()), vec![value.expr], span)?,
        };
        Ok(Typed { expr, field: Field { ty: target.clone(), never_null, ..value.field } })
    }

    /// The value as a type that the script declares.
    pub fn cast(&self, value: Typed, declared: &Type, span: &Span) -> Result<Typed> {
        let target = declared.completed_by(value.ty());
        if !value.ty().casts_to(&target) {
            let message =
                format!("`{}` is of type {}, which cannot be cast to {target}", span.text(), value.ty());
            return Err(ScriptFault::new(span, message));
        }
        self.convert(value, &target, span)
    }

    /// The value as the type in which it is compared with others.
    pub fn comparable(&self, value: Typed, common: &Type, span: &Span) -> Result<Expr> {
        match common {
            // A field of unknown type may hold text, which must equal the same bytes from a file.
            Type::Bytearray => self.call("(bytearray)", vec![value.expr], span),
            _ => Ok(self.convert(value, common, span)?.expr),
        }
    }

    /// All the fields, one after the other.
    pub fn concatenate(&self, parts: Vec<Fields>, span: &Span) -> Result<Fields> {
        if parts.iter().all(|part| matches!(part, Fields::Known(_))) {
            return Ok(Fields::Known(parts.into_iter().flat_map(Fields::into_values).collect()));
        }
        let tuples = parts.into_iter().map(|part| match part {
            Fields::Known(values) => Expr::Tuple(unzip(values).0),
            Fields::Unknown(tuple) => tuple,
        });
        Ok(Fields::Unknown(self.call("(fields)", tuples.collect(), span)?))
    }
}

/// A type as `(complex)` takes it: a value of that shape, with the name of a type for each simple value.
pub fn pattern(ty: &Type) -> Value {
    let tuple =
        || Value::tuple(ty.schema().iter().flat_map(|fields| fields.iter()).map(|field| pattern(&field.ty)));
    match ty {
        Type::Tuple(_) => tuple(),
        Type::Bag(..) => Value::array([tuple()]),
        Type::Map(values) => Value::object([("".into(), pattern(values))]),
        simple => simple.to_string().into(),
    }
}

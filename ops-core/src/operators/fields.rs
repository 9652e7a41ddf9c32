//! Finds the fields that an expression reads of a record, for operators that carry only those along.

use freshet_plan::{Expr, Key, Value};

/// The record and the name, if this reads a field that a date has too, such as `day`.
pub fn field_call(expr: &Expr) -> Option<(&Expr, &Value)> {
    let Expr::Call(function, arguments, _) = expr else { return None };
    let ("[]", [base, Expr::Const(name @ Value::Text(_))]) = (function.name(), &arguments[..]) else {
        return None;
    };
    Some((base, name))
}

/// The column and the steps into it, if the expression does nothing else and raises no fault.
pub fn path_of(expr: &Expr) -> Option<(usize, Vec<Key>)> {
    let (base, key) = match (expr, field_call(expr)) {
        (Expr::Column(column), _) => return Some((*column, Vec::new())),
        (Expr::Get(base, key), _) => (&**base, key.clone()),
        (_, Some((base, Value::Text(name)))) if !expr.may_fault() => (base, Key::Field(name.clone())),
        _ => return None,
    };
    path_of(base).map(|(column, keys)| (column, [keys, vec![key]].concat()))
}

//! Evaluates an expression for one row. This defines what expressions mean.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::{ArrayOp, Expr, Lambda, Local, Member};
use crate::batch::{Batch, Column};
use crate::diagnostic::Span;
use crate::fault::{Faults, Outcome};
use crate::primitive::compare_directed;
use crate::value::Value;

/// The locals in scope, innermost first.
struct Bindings<'a> {
    local: Local,
    value: &'a Value,
    outer: Option<&'a Bindings<'a>>,
}

#[derive(Clone, Copy)]
struct RowScope<'a> {
    columns: &'a [Column],
    row: usize,
    copies: i64,
    bindings: Option<&'a Bindings<'a>>,
}

impl Expr {
    /// The value for one row of a batch.
    pub fn eval_row(&self, batch: &Batch, row: usize, faults: &mut Faults) -> Value {
        RowScope { columns: &batch.columns, row, copies: batch.copies[row], bindings: None }
            .value(self, faults)
    }

    /// The value, if it is the same everywhere and raises no fault.
    pub fn constant_value(&self) -> Option<Value> {
        if let Expr::Const(value) = self {
            return Some(value.clone());
        }
        if !self.is_row_independent() || self.contains(|part| matches!(part, Expr::Scalar(_))) {
            return None;
        }
        let mut faults = Faults::default();
        let value = self.eval_row(&Batch::new(Vec::new(), 1), 0, &mut faults);
        faults.is_empty().then_some(value)
    }
}

impl<'a> RowScope<'a> {
    fn value(self, expr: &'a Expr, faults: &mut Faults) -> Value {
        self.eval(expr, faults).into_owned()
    }

    fn eval(self, expr: &'a Expr, faults: &mut Faults) -> Cow<'a, Value> {
        Cow::Owned(match expr {
            Expr::Const(value) => return Cow::Borrowed(value),
            Expr::Column(column) => return Cow::Borrowed(self.columns[*column].get(self.row)),
            Expr::Local(local) => {
                let mut all = std::iter::successors(self.bindings, |binding| binding.outer);
                return Cow::Borrowed(
                    all.find(|binding| binding.local == *local).expect("locals are bound").value,
                );
            }
            Expr::Scalar(_) => unreachable!("scalars become broadcasts when a node is built"),
            Expr::Get(base, key) => match self.eval(base, faults) {
                Cow::Borrowed(base) => return Cow::Borrowed(key.of(base)),
                Cow::Owned(base) => key.of(&base).clone(),
            },
            Expr::Array(items) => Value::array(items.iter().map(|item| self.value(item, faults))),
            Expr::Tuple(items) => Value::tuple(items.iter().map(|item| self.value(item, faults))),
            Expr::Object(members) => object(members, |part| self.value(part, faults)),
            Expr::If(parts) => {
                let branch = if self.eval(&parts[0], faults).holds() { 1 } else { 2 };
                return self.eval(&parts[branch], faults);
            }
            Expr::And(parts) => Value::Bool(parts.iter().all(|part| self.eval(part, faults).holds())),
            Expr::Or(parts) => Value::Bool(parts.iter().any(|part| self.eval(part, faults).holds())),
            Expr::OrElse(parts) => {
                let first = self.eval(&parts[0], faults);
                return if first.is_missing() { self.eval(&parts[1], faults) } else { first };
            }
            Expr::Call(function, arguments, _) if function.traits().catches => {
                let first = Faults::listed(|faults| self.value(&arguments[0], faults));
                let others =
                    |faults: &mut Faults| arguments[1..].iter().map(|it| self.value(it, faults)).collect();
                super::catching::settle(function, first, others, self.copies, faults)
            }
            Expr::Call(function, arguments, span) => {
                let values: SmallVec<[_; 4]> = arguments.iter().map(|it| self.eval(it, faults)).collect();
                let values: SmallVec<[&Value; 4]> = values.iter().map(AsRef::as_ref).collect();
                self.or_null(function.body().call(&values), span, faults)
            }
            Expr::Let(value, lambda) => self.apply(lambda, &self.eval(value, faults), faults),
            Expr::Over(array, operation) => self.over(&self.eval(array, faults), operation, faults),
        })
    }

    fn or_null(self, outcome: Outcome, span: &Span, faults: &mut Faults) -> Value {
        outcome.unwrap_or_else(|mut fault| {
            let result = fault.take_result();
            faults.raise(span, fault.of_call_at(span), self.copies);
            result
        })
    }

    fn with(self, local: Local, value: &Value, body: &Expr, faults: &mut Faults) -> Value {
        RowScope { bindings: Some(&Bindings { local, value, outer: self.bindings }), ..self }
            .value(body, faults)
    }

    fn apply(self, lambda: &Lambda, argument: &Value, faults: &mut Faults) -> Value {
        self.with(lambda.local, argument, &lambda.body, faults)
    }

    fn over(self, array: &Value, operation: &'a ArrayOp, faults: &mut Faults) -> Value {
        match (operation, array.as_array()) {
            (ArrayOp::Summarise(summary, span), _) => self.or_null(summary.of(array), span, faults),
            (_, None) => Value::Missing,
            (ArrayOp::Each(lambda), Some(items)) => {
                let results = items.iter().map(|item| self.apply(lambda, item, faults));
                Value::array(results.filter(|result| !result.is_missing()))
            }
            (ArrayOp::Keep(lambda), Some(items)) => {
                Value::array(items.iter().filter(|item| self.apply(lambda, item, faults).holds()).cloned())
            }
            (ArrayOp::Sort(local, keys), Some(items)) => {
                let mut keys_of =
                    |item| keys.iter().map(|(key, _)| self.with(*local, item, key, faults)).collect();
                let mut keyed: Vec<(Vec<Value>, &Value)> =
                    items.iter().map(|item| (keys_of(item), item)).collect();
                keyed.sort_by(|a, b| {
                    let mut orders =
                        a.0.iter().zip(&b.0).zip(keys).map(|((a, b), key)| compare_directed(a, b, key.1));
                    orders.find(|order| order.is_ne()).unwrap_or_else(|| a.1.cmp_spelled(b.1))
                });
                Value::array(keyed.into_iter().map(|(_, item)| item.clone()))
            }
            (ArrayOp::Take(count), Some(items)) => Value::array(items.iter().take(*count).cloned()),
            (ArrayOp::Distinct, Some(items)) => {
                let mut items = items.to_vec();
                items.sort_by(Value::cmp_spelled);
                items.dedup();
                Value::array(items)
            }
            (ArrayOp::Fold { start, so_far, step }, Some(items)) => {
                items.iter().fold(self.value(start, faults), |result, item| {
                    let bindings = Bindings { local: *so_far, value: &result, outer: self.bindings };
                    RowScope { bindings: Some(&bindings), ..self }.apply(step, item, faults)
                })
            }
        }
    }
}

/// Builds an object, asking for the value of each part of each member in turn.
pub(super) fn object<'a>(members: &'a [Member], mut value: impl FnMut(&'a Expr) -> Value) -> Value {
    let mut fields = Vec::with_capacity(members.len());
    for member in members {
        match member {
            Member::Named(name, part) => fields.push((name.clone(), value(part))),
            Member::Computed(name, part) => {
                if let (Value::Text(name), part) = (value(name), value(part)) {
                    fields.push((name, part));
                }
            }
            Member::Spread(part) => {
                if let Value::Object(more) = value(part) {
                    fields.extend(more.iter().cloned());
                }
            }
        }
    }
    Value::object(fields)
}

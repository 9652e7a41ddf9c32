//! Logic, comparison and arithmetic.

use freshet_plan::operator::{Form, Syntax, Word};
use freshet_plan::{ArrayOp, Expr, Lambda, Local, Span, Value, builtins};

use super::Resolver;
use crate::meteor::Checked;
use crate::meteor::names::Names;

impl<'a> Resolver<'_, 'a> {
    pub(super) fn binary(
        &mut self,
        operator: &Word,
        operands: &[Syntax; 2],
        names: &Names<'a>,
    ) -> Checked<Expr> {
        let (name, span) = (operator.text.as_str(), &operator.span);
        if matches!(name, "+" | "-" | "*" | "/" | "%") {
            return self.arithmetic(name, operands, span, names);
        }
        let (left, right) = (self.value(&operands[0], names)?, self.value(&operands[1], names)?);
        let null = operands.iter().position(|it| matches!(it.form, Form::Literal(Value::Null)));
        // A test that cannot raise a data fault leaves the optimiser free to move it.
        let is_word = |side: &Expr| side.constant_value().is_some_and(|it| clashes_with_nothing(&it));
        let is_safe = match name {
            "==" | "!=" => is_word(&left) || is_word(&right),
            "in" => {
                matches!(right.constant_value(), Some(Value::Array(all)) if all.iter().all(clashes_with_nothing))
            }
            _ => false,
        };
        let span = &span.clone().strict(span.is_strict && !is_safe);
        match (name, null) {
            ("and", _) => Ok(left.and(right)),
            ("or", _) => Ok(left.or(right)),
            ("?:", _) => self.sharing(left, |_, left| Ok(Expr::choose(left.clone(), left, right))),
            ("==", Some(side)) => Ok(builtins::is_null(if side == 0 { right } else { left })),
            ("!=", Some(side)) => Ok(builtins::not_null(if side == 0 { right } else { left })),
            ("in", _) if right.is_row_independent() => {
                let set = self.core("set_of", vec![right], span)?;
                self.core("in_set", vec![left, set], span)
            }
            _ => self.core(name, vec![left, right], span),
        }
    }

    pub(super) fn arithmetic(
        &mut self,
        name: &str,
        operands: &[Syntax],
        span: &Span,
        names: &Names<'a>,
    ) -> Checked<Expr> {
        let mut aligned = |operand: &Syntax| match &operand.form {
            Form::Path(base, steps) => {
                self.deeper(1, &operand.span, |this| this.path(base, steps, true, names))
            }
            _ => self.value(operand, names),
        };
        let operands = operands.iter().map(&mut aligned).collect::<Checked<Vec<_>>>()?;
        let local = Local::fresh();
        match self.elementwise(&operands, local) {
            Some((array, elements)) => {
                let body = self.core(name, elements, span)?.or_else(Expr::NULL);
                Ok(array.over(ArrayOp::Each(Lambda { local, body })))
            }
            None => self.core(name, operands, span),
        }
    }

    /// If all operands are aligned projections of one bag, or single constants: that bag, and each operand for the
    /// element in `local`. One pass then does for all, and the optimiser can sum it without building the bag.
    fn elementwise(&self, operands: &[Expr], local: Local) -> Option<(Expr, Vec<Expr>)> {
        if !operands.iter().any(|operand| self.is_from_bag(operand)) {
            return None;
        }
        let mut arrays = Vec::new();
        let mut element = |operand: &Expr| {
            if !self.is_from_bag(operand) {
                return operand
                    .constant_value()
                    .filter(|it| !it.is_null() && it.as_array().is_none())
                    .map(Expr::Const);
            }
            if let Expr::Over(array, operation) = operand
                && let ArrayOp::Each(lambda) = &**operation
                && lambda.body.is_never_missing()
            {
                arrays.push((**array).clone());
                // Arithmetic takes missing for null by itself.
                let body = match &lambda.body {
                    Expr::OrElse(parts) if matches!(parts[1], Expr::Const(Value::Null)) => &parts[0],
                    other => other,
                };
                return Some(body.clone().substitute(lambda.local, &Expr::Local(local)));
            }
            arrays.push(operand.clone());
            Some(Expr::Local(local))
        };
        let elements = operands.iter().map(&mut element).collect::<Option<_>>()?;
        let array = arrays.pop()?;
        arrays.iter().all(|other| other.fingerprint() == array.fingerprint()).then_some((array, elements))
    }
}

/// Whether the value is neither a number nor a date, and cannot spell one.
fn clashes_with_nothing(value: &Value) -> bool {
    match value {
        Value::Text(text) => !text.contains(|it: char| it.is_ascii_digit()),
        other => matches!(other, Value::Bool(_) | Value::Null),
    }
}

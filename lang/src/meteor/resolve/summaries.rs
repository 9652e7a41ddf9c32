//! Counts, sums, extremes, quantiles and sorting, with the checks that make a wrong element a data fault.
//!
//! On a group the checks are summaries too, so that the optimiser still need not build the group.

use freshet_plan::build::around_quantile;
use freshet_plan::value::number::to_double;
use freshet_plan::{ArrayOp, Expr, Lambda, Span, Summary, builtins};

use super::Resolver;
use crate::meteor::Checked;

/// The name of the function that gives its first argument if the elements behind it could be put in order.
pub(super) const ORDERED: &str = "(ordered)";

/// A summary of what is sure to be an array, which raises no fault.
fn summed_up(array: Expr, summary: Summary) -> Expr {
    array.summarise(summary, &Span::nowhere())
}

impl Resolver<'_, '_> {
    /// A call of `count`, `sum`, `min`, `max`, or else of `mean`.
    pub(super) fn summary(&mut self, name: &str, array: Expr, span: &Span) -> Checked<Expr> {
        let (is_bag, extreme) =
            (self.is_from_bag(&array), if name == "min" { Summary::Min } else { Summary::Max });
        match name {
            "count" if is_bag => Ok(summed_up(array, Summary::Count)),
            "count" => Ok(array.summarise(Summary::Count, span)),
            "sum" if is_bag => {
                let sum = summed_up(self.each_through("(summand)", array, span)?, Summary::OpenSum);
                self.core("(total)", vec![sum], span)
            }
            "sum" => Ok(array.summarise(Summary::Sum, span)),
            "min" | "max" if is_bag && array.is_cheap() => {
                self.ordered(summed_up(array.clone(), extreme), &array, span)
            }
            "min" | "max" => Ok(self.core("(orderable)", vec![array], span)?.summarise(extreme, span)),
            _ => self.on_elements(array, span, |this, array| {
                let numbers = this.each_through("(summand)", array, span)?;
                let parts =
                    [Summary::OpenSum, Summary::Count].map(|summary| summed_up(numbers.clone(), summary));
                this.core("(mean)", parts.into(), span)
            }),
        }
    }

    /// The median of a bag.
    pub(super) fn median(&mut self, array: Expr, span: &Span) -> Checked<Expr> {
        let around = self.ordered(around_quantile(array.clone(), 0.5, span), &array, span)?;
        self.core("(median)", vec![around], span)
    }

    /// A call of `quantile`.
    pub(super) fn quantile(&mut self, arguments: Vec<Expr>, span: &Span) -> Checked<Expr> {
        let plain = self.core("quantile", arguments.clone(), span)?;
        let share = arguments[1].constant_value().as_ref().and_then(to_double);
        let Some(share) = share.filter(|_| self.is_from_bag(&arguments[0])) else { return Ok(plain) };
        let numbers = self.each_through("(quantile of)", arguments[0].clone(), span)?;
        self.core("(quantile)", vec![around_quantile(numbers, share, span)], span)
    }

    /// `sortBy`. Each element of an array key is checked by itself.
    pub(super) fn sorted_by(
        &mut self,
        array: Expr,
        Lambda { local, body }: Lambda,
        span: &Span,
    ) -> Checked<Expr> {
        if !body.is_cheap() {
            // The checks would compute the key again, so each element is first paired with it.
            let parts = if let Expr::Array(parts) = &body { parts.len() as i64 } else { 0 };
            let key = Lambda::new(|pair| match parts {
                0 => pair.index(0),
                _ => Expr::Array((0..parts).map(|at| pair.clone().index(0).index(at)).collect()),
            });
            let body = Expr::Array(vec![body, Expr::Local(local)]);
            let pairs = array.over(ArrayOp::Each(Lambda { local, body }));
            return self.sharing(pairs, |this, pairs| {
                Ok(this.sorted_by(pairs, key, span)?.each(|pair| pair.index(1)))
            });
        }
        // The checks raise the key's faults.
        let key = builtins::canonical(builtins::tried(body.clone()).or_else(Expr::NULL));
        let sorted = array.clone().over(ArrayOp::Sort(local, vec![(key, false)]));
        let parts = if let Expr::Array(parts) = body { parts } else { vec![body] };
        parts.into_iter().try_fold(sorted, |sorted, body| {
            self.ordered(sorted, &array.clone().over(ArrayOp::Each(Lambda { local, body })), span)
        })
    }

    /// `value`, unless the keys hold both a string and a number or date.
    pub(super) fn ordered(&mut self, value: Expr, keys: &Expr, span: &Span) -> Checked<Expr> {
        self.count_inlined(2 * keys.count(|_| true), span)?;
        let numbers =
            summed_up(self.each_through("(if number or date)", keys.clone(), span)?, Summary::Count);
        let string = summed_up(self.each_through("(if string)", keys.clone(), span)?, Summary::Min);
        self.core(ORDERED, vec![value, numbers, string], span)
    }

    /// The function's result for each element. It joins a last projection, so an element that is left out gives null.
    fn each_through(&mut self, function: &str, array: Expr, span: &Span) -> Checked<Expr> {
        let (array, Lambda { local, body }) = match array {
            Expr::Over(ref array, ref operation) if let ArrayOp::Each(lambda) = &**operation => {
                ((**array).clone(), lambda.clone())
            }
            other => (other, Lambda::new(|element| element)),
        };
        Ok(array.over(ArrayOp::Each(Lambda { local, body: self.core(function, vec![body], span)? })))
    }
}

//! `retain`: picks one whole member of a cluster.

use std::cmp::Ordering;

use freshet_plan::operator::{Context, Scope, Syntax};
use freshet_plan::{Expr, ScriptFault, Span, Value};

use super::weights::Weights;
use super::{check_order, on_member};
use crate::comparable::known_of;
use crate::measures::score;
use crate::steps::{call, checking_step, items, step, word_and_arguments};

const CRITERIA: [&str; 6] = ["maxDate", "minDate", "max", "min", "mostComplete", "mostTrusted"];

/// What members are ranked by, most important first: an expression on column 0, and whether the largest wins.
pub struct Retain(Vec<(Expr, bool)>);

impl Retain {
    pub fn resolve(
        context: &mut dyn Context,
        criteria: &Syntax,
        scope: &Scope,
        weights: &Weights,
    ) -> Result<Self, ScriptFault> {
        if criteria.as_list().is_empty() {
            return Err(not_a_criterion(criteria));
        }
        let ranks = criteria.as_list().iter().map(|criterion| rank(context, criterion, scope, weights));
        ranks.collect::<Result<_, _>>().map(Retain)
    }

    pub fn most_complete(span: &Span) -> Self {
        Retain(vec![(completeness(span), true)])
    }

    /// The best of the sorted members in column 0. Ties go to the first.
    pub fn best(&self, span: &Span) -> Expr {
        let ranked = Expr::Column(0).each(|member| {
            Expr::Tuple(self.0.iter().map(|it| on_member(&it.0, &member)).chain([member.clone()]).collect())
        });
        let largest_wins: Vec<bool> = self.0.iter().map(|it| it.1).collect();
        let settings = largest_wins.clone();
        let best = checking_step("retain", move |it| {
            let order = |a: &&Value, b: &&Value| {
                let ranks = items(a).iter().zip(items(b)).zip(&largest_wins);
                ranks.fold(Ordering::Equal, |order, ((a, b), largest)| {
                    order
                        .then(a.is_null().cmp(&b.is_null()))
                        .then_with(|| if *largest { b.cmp(a) } else { a.cmp(b) })
                })
            };
            for rank in 0..largest_wins.len() as i64 {
                check_order(items(it[0]).iter().map(|member| member.element(rank)))?;
            }
            Ok(items(it[0]).iter().min_by(order).map_or(Value::Null, |best| best.element(-1).clone()))
        });
        call(best.depending_on(settings), [ranked], span)
    }
}

fn rank(
    context: &mut dyn Context,
    criterion: &Syntax,
    scope: &Scope,
    weights: &Weights,
) -> Result<(Expr, bool), ScriptFault> {
    let span = &criterion.span;
    let (name, arguments) = word_and_arguments(criterion).ok_or_else(|| not_a_criterion(criterion))?;
    let value = match (name, arguments) {
        ("max" | "min", [value]) => context.resolve(value, scope)?,
        ("maxDate" | "minDate", [value]) => {
            let value = known_of(context.resolve(value, scope)?, span);
            context.call("(date)", vec![value], span)?
        }
        ("mostComplete", []) => completeness(span),
        ("mostTrusted", []) => {
            let (settings, weights) = (weights.clone(), weights.clone());
            let trust = step("trust", move |it| Ok(score(weights.of(it[0], &[]))));
            call(trust.depending_on(settings), [Expr::Column(0)], span)
        }
        _ if CRITERIA.contains(&name) => return Err(not_a_criterion(criterion)),
        _ => return Err(not_a_criterion(criterion).suggesting(name, CRITERIA)),
    };
    Ok((value, !matches!(name, "min" | "minDate")))
}

fn not_a_criterion(syntax: &Syntax) -> ScriptFault {
    syntax.expected("a criterion").with_help(
        "the criteria are `maxDate(e)`, `minDate(e)`, `max(e)`, `min(e)`, `mostComplete` and `mostTrusted`",
    )
}

fn completeness(span: &Span) -> Expr {
    let known_fields = step("completeness", |it| {
        let fields = if let Value::Object(fields) = it[0] { &fields[..] } else { &[] };
        Ok(Value::Int(fields.iter().filter(|(_, value)| !value.is_null()).count() as i64))
    });
    call(known_fields, [Expr::Column(0)], span)
}

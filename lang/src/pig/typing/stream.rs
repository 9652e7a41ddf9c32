//! The bounds of windows, and the names in the conditions of an event pattern.

use freshet_plan::stream::Bound;
use freshet_plan::{Expr, ScriptFault, Span};

use super::{Definitions, Fields, Scope, Typed};
use crate::pig::Result;
use crate::pig::relation::Relation;
use crate::pig::types::Type;

impl<'a> Scope<'a> {
    pub(super) fn window_bound(&self, bound: Bound, span: &Span) -> Result<Typed> {
        let mut scopes = std::iter::successors(Some(self), |scope| scope.outer);
        let window = scopes.find_map(|scope| scope.window.as_ref());
        let window = window.ok_or_else(|| Bound::outside_windows(span))?;
        let ty = if window.has_dates() { Type::Datetime } else { Type::Long };
        // Meteor's windows are bounded in seconds or by dates, as their data has it.
        let expr = match window.may_have_dates() {
            true => self.library.call("(long)", vec![bound.expr(span)], span)?,
            false => bound.expr(span),
        };
        Ok(Typed::new(expr, ty).never_null_if(true))
    }

    /// The scope of the condition of event `own`, where column `i` holds the columns of the `i`th of `names`. Those of
    /// the `spellings` that are a field's name but for case stand for that field.
    pub fn of_event(
        definitions: &'a Definitions<'a>,
        input: &Relation,
        names: &[&str],
        own: usize,
        spellings: &[String],
    ) -> Scope<'a> {
        let fields_of = |event: usize| {
            let tuple = Expr::Column(event);
            let Some(schema) = &input.schema else { return Fields::Unknown(tuple.index(0)) };
            let fields = Fields::of_tuple(tuple, Some(schema), true).into_values();
            let mut fields = Vec::from_iter(fields.into_iter().map(|it| it.never_null_if(false)));
            for spelling in spellings.iter().filter(|it| !names.contains(&it.as_str())) {
                let is_called = |it: &&Typed, is_same: fn(&str, &str) -> bool| {
                    let name = it.field.name.as_deref().unwrap_or_default();
                    is_same(name, spelling)
                        || name.rsplit("::").next().is_some_and(|it| is_same(it, spelling))
                };
                let alike = Vec::from_iter(
                    fields[..schema.len()].iter().filter(|it| is_called(it, str::eq_ignore_ascii_case)),
                );
                if let ([only], None) = (&alike[..], fields.iter().find(|it| is_called(it, |a, b| a == b))) {
                    fields.push(Typed::clone(only).named(Some(spelling.clone())));
                }
            }
            Fields::Known(fields)
        };
        let aliases =
            names.iter().enumerate().map(|(event, name)| ((*name).to_owned(), fields_of(event).into_tuple()));
        Scope {
            aliases: aliases.collect(),
            window: input.node.window().cloned(),
            ..Scope::new(definitions, fields_of(own))
        }
    }

    /// Refuses RANDOM and its kin, since a row has no identity here.
    pub fn check_no_identity(&self, span: &Span) -> Result<()> {
        self.definitions.randomness.wanted.take().map_or(Ok(()), |_| {
            Err(ScriptFault::new(span, "the condition of an event cannot be random")
                .with_help("generate the number as a field beforehand"))
        })
    }
}

//! Functions of a whole bag, in the forms that let the optimiser do without the bag.

use freshet_plan::{ArrayOp, Expr, Lambda, Local, ScriptFault, Span, Summary, builtins, counted};

use super::operators::{bind, unless_null};
use super::{Scope, Typed};
use crate::pig::Result;
use crate::pig::syntax::Word;
use crate::pig::types::Type;

pub(super) const AGGREGATES: [&str; 7] = ["COUNT", "COUNT_STAR", "SUM", "AVG", "MIN", "MAX", "IsEmpty"];

/// What `compute` makes of the bag, or null if the bag is.
fn of_bag(bag: Typed, compute: impl FnOnce(Expr) -> Result<Expr>) -> Result<Expr> {
    if bag.field.never_null {
        return compute(bag.expr);
    }
    bind(bag.expr, |bag| Ok(unless_null(bag.clone(), compute(bag)?)))
}

impl Scope<'_> {
    pub fn aggregate(&self, name: &Word, arguments: Vec<Typed>) -> Result<Typed> {
        let Word { text: function, span } = name;
        let [bag] = <[Typed; 1]>::try_from(arguments).map_err(|given| {
            ScriptFault::new(
                span,
                format!("`{function}` takes 1 bag, but is given {}", counted(given.len(), "argument")),
            )
            .with_help(format!("after `g = GROUP r ALL;`, write `FOREACH g GENERATE {function}(r)`"))
        })?;
        if function == "IsEmpty" && matches!(bag.ty(), Type::Map(_)) {
            return Ok(Typed::new(self.library.call("(is empty)", vec![bag.expr], span)?, Type::Boolean));
        }
        let bag = self.as_bag(bag, function, span)?;
        let never_null = bag.field.never_null;
        let count = match function.as_str() {
            "COUNT" => {
                of_bag(bag, |bag| Ok(bag.each(|tuple| tuple.index(0)).summarise(Summary::Count, span)))?
            }
            "COUNT_STAR" | "SIZE" => of_bag(bag, |bag| Ok(bag.summarise(Summary::Count, span)))?,
            "IsEmpty" if never_null => {
                let empty = builtins::equal(bag.expr.summarise(Summary::Count, span), Expr::constant(0));
                return Ok(Typed::new(empty, Type::Boolean).never_null_if(true));
            }
            "IsEmpty" => {
                return Ok(Typed::new(self.library.call("(is empty)", vec![bag.expr], span)?, Type::Boolean));
            }
            _ => return self.statistic(function, bag, span),
        };
        Ok(Typed::new(count, Type::Long).never_null_if(never_null))
    }

    /// SUM, AVG, MIN or MAX.
    fn statistic(&self, function: &str, bag: Typed, span: &Span) -> Result<Typed> {
        let element = match bag.ty().schema().map(|fields| &fields[..]) {
            None => Type::Bytearray,
            Some([only]) => only.ty.clone(),
            Some(fields) => {
                let message =
                    format!("`{function}` needs a bag of 1 field, but this one has {}", fields.len());
                return Err(ScriptFault::new(span, message)
                    .with_help(format!("pick the field: `{function}(bag.field)`")));
            }
        };
        let ty = match (function, &element) {
            (_, Type::Bytearray | Type::Unstated) => Type::Double,
            ("MIN" | "MAX", ty) if ty.is_number() || matches!(ty, Type::Chararray | Type::Datetime) => {
                element.clone()
            }
            ("SUM", Type::Int | Type::Long) => Type::Long,
            ("SUM", Type::Biginteger) => Type::Biginteger,
            ("SUM" | "AVG", Type::Biginteger | Type::Bigdecimal) => Type::Bigdecimal,
            ("SUM" | "AVG", ty) if ty.is_number() => Type::Double,
            _ => {
                return Err(ScriptFault::new(
                    span,
                    format!("`{function}` does not apply to a bag of {}s", element.name()),
                )
                .with_help("cast the field to a number first"));
            }
        };
        let local = Local::fresh();
        let first = Expr::Local(local).index(0);
        let body = match (&element, &ty) {
            (Type::Bytearray, _) => self.library.call("(number)", vec![first], span)?,
            (Type::Float, Type::Double) => self.library.call("(double)", vec![first], span)?,
            _ => first,
        };
        let expr = of_bag(bag, |bag| {
            let values = bag.over(ArrayOp::Each(Lambda { local, body }));
            let summary = |summary| values.clone().summarise(summary, span);
            // Values of an unstated type may be longs too.
            let sum = || match element {
                Type::Int | Type::Long if function == "AVG" => Ok(summary(Summary::WideSum)),
                Type::Int | Type::Long | Type::Unstated => {
                    self.library.call("(long sum)", vec![summary(Summary::OpenSum)], span)
                }
                _ => Ok(summary(Summary::OpenSum)),
            };
            let result = match function {
                "MIN" => return Ok(summary(Summary::Min)),
                "MAX" => return Ok(summary(Summary::Max)),
                "SUM" => sum()?,
                _ if matches!(ty, Type::Bigdecimal) => self.library.call(
                    "(big average)",
                    vec![summary(Summary::OpenSum), summary(Summary::Count)],
                    span,
                )?,
                _ => {
                    let double = |it| self.library.call("(double)", vec![it], span);
                    self.library.call(
                        "double /",
                        vec![double(sum()?)?, double(summary(Summary::Count))?],
                        span,
                    )?
                }
            };
            let any = self.library.call(">", vec![summary(Summary::Count), Expr::constant(0)], span)?;
            Ok(Expr::choose(any, result, Expr::NULL))
        })?;
        Ok(Typed::new(expr, ty))
    }

    /// The value, which `user` needs to be a bag.
    pub(super) fn as_bag(&self, value: Typed, user: &str, span: &Span) -> Result<Typed> {
        match value.ty() {
            Type::Bag(..) => Ok(value),
            ty if ty.is_open() => self.library.convert(value, &Type::Bag(None, None), span),
            ty => {
                Err(ScriptFault::new(span, format!("`{user}` needs a bag, but is given {}", ty.described()))
                    .with_help(
                        "GROUP gives a bag named after its input, and `bag.field` is a bag of one field",
                    ))
            }
        }
    }
}

//! Simplifies an expression without changing its value. It folds constants, and reads fields off their constructors.

use super::{ArrayOp, Expr, Key, Lambda, Member};
use crate::builtins;
use crate::function::effects::Access;
use crate::value::{Text, Value};

impl Expr {
    pub fn simplify(mut self) -> Expr {
        let mut constant =
            !matches!(self, Expr::Const(_) | Expr::Column(_) | Expr::Local(_) | Expr::Scalar(_));
        self.for_each_part_mut(|part, locals| {
            *part = std::mem::replace(part, Expr::NULL).simplify();
            constant &= matches!(part, Expr::Const(_)) || !locals.is_empty();
        });
        if let Some(value) = constant.then(|| self.constant_value()).flatten() {
            return Expr::Const(value);
        }
        // Dropping a part could drop the failure that it raises.
        match &self {
            Expr::Get(part, _) | Expr::Let(part, _) if part.may_fail() => self,
            _ => self.simplify_outermost(),
        }
    }

    fn simplify_outermost(self) -> Expr {
        match self {
            Expr::Get(base, key) => base.simplified_get(key),
            Expr::If(parts) => match *parts {
                [Expr::Const(condition), then, otherwise] => {
                    if condition.holds() {
                        then
                    } else {
                        otherwise
                    }
                }
                parts => Expr::If(Box::new(parts)),
            },
            Expr::OrElse(parts) => match *parts {
                [Expr::Const(Value::Missing), only] | [only, Expr::Const(Value::Missing)] => only,
                [first, _] if first.is_never_missing() => first,
                parts => Expr::OrElse(Box::new(parts)),
            },
            Expr::Let(value, lambda) if value.is_free_to_repeat() || lambda.runs_its_local_at_most_once() => {
                lambda.body.substitute(lambda.local, &value).simplify()
            }
            Expr::Over(array, operation) => match (*array, *operation) {
                (Expr::Over(ref array, ref inner), ArrayOp::Each(ref then))
                    if let ArrayOp::Each(first) = &**inner
                        && first.body.is_never_missing() =>
                {
                    let body = then.applied_to(first.body.clone());
                    array.clone().over(ArrayOp::Each(Lambda { local: first.local, body }))
                }
                (array, operation) => array.over(operation),
            },
            Expr::Call(..) => builtins::simplify_call(self),
            other => other,
        }
    }

    fn simplified_get(self, key: Key) -> Expr {
        match (self, key) {
            (Expr::Const(value), key) => Expr::Const(key.of(&value).clone()),
            (Expr::Object(members), Key::Field(name))
                if !members.iter().any(|it| matches!(it, Member::Computed(..))) =>
            {
                field_of(members, &name)
            }
            (Expr::Array(_) | Expr::Tuple(_) | Expr::Object(_), Key::Presence) => Expr::TRUE,
            (Expr::Tuple(items), Key::Index(index)) => item_of(items, index).unwrap_or(Expr::MISSING),
            (Expr::Array(items), Key::Index(index)) => item_of(items, index)
                .map_or(Expr::MISSING, |item| item.or_else(Expr::NULL).simplify_outermost()),
            (Expr::OrElse(parts), key) if matches!(parts[1], Expr::Const(Value::Null)) => {
                let [base, _] = *parts;
                base.simplified_get(key)
            }
            (base, Key::Field(name)) if let Some(field) = base.passed_on(&name) => field,
            (base, key) => base.get(key),
        }
    }

    /// The field of a call's first argument, if the function declares that it leaves that alone.
    fn passed_on(&self, name: &Text) -> Option<Expr> {
        let Expr::Call(function, arguments, _) = self else { return None };
        let record = arguments.first()?;
        let field = || record.clone().simplified_get(Key::Field(name.clone()));
        let is_written = match function.traits().access.as_ref()? {
            Access::Wraps(_) if matches!(record, Expr::Object(_)) => return Some(field()),
            Access::Wraps(written) => *written == &**name,
            Access::Changes { writes, .. } => writes.iter().any(|written| *written == **name),
            _ => true,
        };
        // Work that the field shares with the call would else be done twice.
        (!is_written).then(field).filter(Expr::is_free_to_repeat)
    }

    pub fn is_never_missing(&self) -> bool {
        match self {
            Expr::Const(value) => !value.is_missing(),
            Expr::Array(_) | Expr::Tuple(_) | Expr::Object(_) | Expr::And(_) | Expr::Or(_) => true,
            Expr::If(parts) => parts[1].is_never_missing() && parts[2].is_never_missing(),
            Expr::OrElse(parts) => parts.iter().any(Expr::is_never_missing),
            Expr::Let(_, lambda) => lambda.body.is_never_missing(),
            Expr::Over(_, operation) => matches!(**operation, ArrayOp::Summarise(..)),
            Expr::Call(_, arguments, _) if self.catches() => arguments[0].is_never_missing(),
            _ => false,
        }
    }

    /// Whether it only reads a value that exists already.
    pub fn is_free_to_repeat(&self) -> bool {
        match self {
            Expr::Const(_) | Expr::Column(_) | Expr::Local(_) | Expr::Scalar(_) => true,
            Expr::Get(base, _) => base.is_free_to_repeat(),
            Expr::OrElse(parts) => parts.iter().all(Expr::is_free_to_repeat),
            _ => false,
        }
    }

    /// At most how often evaluating this evaluates the parts that pass the test, where any loop counts as twice.
    pub fn evaluations_of(&self, test: &dyn Fn(&Expr) -> bool) -> usize {
        let mut count = usize::from(test(self));
        self.for_each_part(|part, locals| {
            let in_loop = !locals.is_empty() && matches!(self, Expr::Over(..));
            count = count.saturating_add(part.evaluations_of(test).saturating_mul(1 + usize::from(in_loop)));
        });
        count
    }
}

impl Lambda {
    /// The simplified body for an argument, which is still computed only once unless it costs nothing.
    pub fn applied_to(&self, argument: Expr) -> Expr {
        match &argument {
            Expr::Tuple(parts) if parts.iter().all(Expr::is_free_to_repeat) => {
                self.body.clone().substitute(self.local, &argument).simplify()
            }
            _ => Expr::Let(Box::new(argument), Box::new(self.clone())).simplify(),
        }
    }

    fn runs_its_local_at_most_once(&self) -> bool {
        self.body.evaluations_of(&|part| matches!(part, Expr::Local(local) if *local == self.local)) <= 1
    }
}

fn item_of(items: Vec<Expr>, index: i64) -> Option<Expr> {
    let index = if index < 0 { index + items.len() as i64 } else { index };
    items.into_iter().nth(usize::try_from(index).ok()?)
}

fn field_of(members: Vec<Member>, name: &Text) -> Expr {
    members.into_iter().fold(Expr::MISSING, |earlier, member| match member {
        Member::Named(field, value) if field == *name => value.or_else(earlier).simplify_outermost(),
        Member::Spread(value) => {
            value.simplified_get(Key::Field(name.clone())).or_else(earlier).simplify_outermost()
        }
        _ => earlier,
    })
}

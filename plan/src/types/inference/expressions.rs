//! Finds the type of an expression, given the types of the columns that it reads.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Inference, Typed};
use crate::builtins;
use crate::diagnostic::RunError;
use crate::expr::{ArrayOp, Expr, Lambda, Local, Member, Summary};
use crate::function::{Cost, Function};
use crate::primitive::{Node, Primitive};
use crate::stream::Bound;
use crate::types::{FieldType, Fields, Gives, Operand};
use crate::value::{Text, Value};

/// Each step of a script can double a type. One that outgrows this is taken as unknown.
const MOST_PARTS: usize = 100_000;

/// How often the step of a fold is typed before its result is taken as unknown.
const MOST_ROUNDS: usize = 3;

/// The place of an expression: in a Map, after so many of its steps.
pub(super) struct TypeScope<'s, 'a> {
    inference: &'s mut Inference<'a>,
    node: &'s Node,
    steps: usize,
    locals: Vec<(Local, Rc<FieldType>)>,
}

impl<'s, 'a> TypeScope<'s, 'a> {
    pub fn new(inference: &'s mut Inference<'a>, node: &'s Node, steps: usize) -> Self {
        TypeScope { inference, node, steps, locals: Vec::new() }
    }

    pub fn of(&mut self, expr: &Expr) -> Typed {
        let ty = match expr {
            Expr::Const(value) => FieldType::of(value),
            Expr::Column(column) => return self.inference.column_after(self.node, self.steps, *column),
            Expr::Local(local) => {
                let bound = self.locals.iter().rfind(|(known, _)| known == local);
                return Ok(bound.map_or_else(|| FieldType::Any.into(), |(_, ty)| Rc::clone(ty)));
            }
            Expr::Scalar(node) => return self.inference.column(node, 0),
            Expr::Get(base, key) => self.of(base)?.get(key),
            Expr::Array(items) | Expr::Tuple(items) => {
                bounded(FieldType::Tuple(items.iter().map(|it| self.owned(it)).collect::<Result<_, _>>()?))
            }
            Expr::Object(members) => bounded(self.of_object(members)?),
            Expr::If(parts) => return self.of_choice(parts),
            Expr::And(_) | Expr::Or(_) => FieldType::Bool,
            Expr::OrElse(parts) => self.of(&parts[0])?.or(&*self.of(&parts[1])?),
            Expr::Call(..) if Bound::of(expr).is_some() => self.of_bound()?,
            Expr::Call(function, arguments, _) => return self.of_call(expr, function, arguments),
            Expr::Let(value, lambda) => return self.of(value).and_then(|value| self.applied(lambda, value)),
            Expr::Over(array, operation) => self.over(array, operation)?,
        };
        Ok(ty.into())
    }

    fn owned(&mut self, expr: &Expr) -> Result<FieldType, RunError> {
        self.of(expr).map(Rc::unwrap_or_clone)
    }

    fn applied(&mut self, lambda: &Lambda, argument: Rc<FieldType>) -> Typed {
        self.locals.push((lambda.local, argument));
        let result = self.of(&lambda.body);
        self.locals.pop();
        result
    }

    fn of_choice(&mut self, [condition, then, otherwise]: &[Expr; 3]) -> Typed {
        match (constant(condition), builtins::tested_for_null(condition), then) {
            (Some(verdict), ..) => self.of(if verdict.holds() { then } else { otherwise }),
            // This branch only passes null on.
            (_, Some(Expr::Local(tested)), Expr::Local(passed)) if tested == passed => self.of(otherwise),
            _ => Ok(self.of(then)?.or(&*self.of(otherwise)?).into()),
        }
    }

    fn of_call(&mut self, call: &Expr, function: &Function, arguments: &[Expr]) -> Typed {
        if let Some(value) = constant(call).filter(|value| !value.is_null()) {
            return Ok(FieldType::of(&value).into());
        }
        let ty = match &function.traits().gives {
            None if function.traits().passes_first => return self.of(&arguments[0]),
            None => FieldType::Any,
            Some(Gives::Always(ty)) => ty.clone(),
            Some(Gives::RecordOf(nodes)) => return self.inference.in_any(nodes, 0),
            Some(Gives::From(rule)) => {
                let operand = |it: &Expr| Ok(Operand { ty: self.owned(it)?, constant: constant(it) });
                rule(&arguments.iter().map(operand).collect::<Result<Vec<_>, RunError>>()?)
            }
        };
        Ok(ty.into())
    }

    /// The last column of a window's sequence has the type of its times.
    fn of_bound(&mut self) -> Result<FieldType, RunError> {
        let mut node = self.node;
        loop {
            match (node.primitive(), node.inputs().iter().find(|input| input.window().is_some())) {
                (Primitive::Window(window), _) => {
                    let rows = &node.inputs()[0];
                    return Ok(window.type_of_bounds(&*self.inference.column(rows, rows.width() - 1)?));
                }
                (_, Some(input)) => node = input,
                (_, None) => return Ok(FieldType::Any),
            }
        }
    }

    fn of_object(&mut self, members: &[Member]) -> Result<FieldType, RunError> {
        let mut object = Object::default();
        for member in members {
            match member {
                Member::Named(name, value) => object.set(name, self.owned(value)?, is_present(value)),
                Member::Computed(name, value) => match constant(name) {
                    Some(Value::Text(name)) => object.set(&name, self.owned(value)?, is_present(value)),
                    _ => object.is_open = true,
                },
                Member::Spread(value) => {
                    let more = self.of(value)?;
                    if more.of_other_fields() != FieldType::Null {
                        object.open();
                    }
                    more.fields().iter().for_each(|(name, ty)| object.set(name, ty.clone(), false));
                }
            }
        }
        Ok(if object.is_open { FieldType::Open(object.fields) } else { FieldType::Record(object.fields) })
    }

    fn over(&mut self, array: &Expr, operation: &ArrayOp) -> Result<FieldType, RunError> {
        if let ArrayOp::Summarise(Summary::Count, _) = operation {
            return Ok(FieldType::Long);
        }
        let element = self.of(array)?.element();
        Ok(match operation {
            ArrayOp::Each(lambda) => {
                FieldType::list(Rc::unwrap_or_clone(self.applied(lambda, element.into())?))
            }
            ArrayOp::Keep(_) | ArrayOp::Sort(..) | ArrayOp::Take(_) | ArrayOp::Distinct => {
                FieldType::list(element)
            }
            ArrayOp::Summarise(Summary::Min | Summary::Max, _) => element,
            ArrayOp::Summarise(..) => element.of_sum(),
            ArrayOp::Fold { start, so_far, step } => self.of_fold(start, *so_far, step, element.into())?,
        })
    }

    /// Widens the type of the start until a step no longer changes it. Folds within a step are not followed, since
    /// each level would multiply the rounds.
    fn of_fold(
        &mut self,
        start: &Expr,
        so_far: Local,
        step: &Lambda,
        element: Rc<FieldType>,
    ) -> Result<FieldType, RunError> {
        let is_fold =
            |part: &Expr| matches!(part, Expr::Over(_, inner) if matches!(**inner, ArrayOp::Fold { .. }));
        let mut result = self.owned(start)?;
        for _ in 0..if step.body.contains(is_fold) { 0 } else { MOST_ROUNDS } {
            self.locals.push((so_far, result.clone().into()));
            let next = self.applied(step, Rc::clone(&element));
            self.locals.pop();
            let wider = result.or(&*next?);
            if wider == result {
                return Ok(result);
            }
            result = wider;
        }
        Ok(FieldType::Any)
    }
}

/// An object constructor, up to one of its members.
#[derive(Default)]
struct Object {
    fields: Fields,
    places: HashMap<Text, usize>,
    is_open: bool,
}

impl Object {
    /// A later member replaces an earlier one unless it is missing. Where the two types have nothing in common, the
    /// script means to replace it, and a writer widens the column should an earlier value remain.
    fn set(&mut self, name: &Text, ty: FieldType, is_present: bool) {
        let place = *self.places.entry(name.clone()).or_insert(self.fields.len());
        let Some((_, earlier)) = self.fields.get_mut(place) else {
            return self.fields.push((name.clone(), ty));
        };
        let either = earlier.or(&ty);
        let replaces = is_present || matches!(either, FieldType::Mixed | FieldType::Any);
        *earlier = if replaces && ty != FieldType::Null { ty } else { either };
    }

    /// Notes a member whose names are unknown, and which may so replace any field.
    fn open(&mut self) {
        self.is_open = true;
        self.fields.iter_mut().for_each(|(_, ty)| *ty = ty.or(&FieldType::Any));
    }
}

/// Whether a member is meant to have a value in every row. Functions give null where they have none.
fn is_present(value: &Expr) -> bool {
    match value {
        Expr::If(parts) => {
            is_present(&parts[1]) && (is_present(&parts[2]) || builtins::tests_existence(&parts[0]))
        }
        Expr::Let(_, lambda) => is_present(&lambda.body),
        Expr::Call(..) | Expr::Over(..) | Expr::Local(_) => true,
        other => other.is_never_missing(),
    }
}

/// The value of an expression that reads no row. User code is not run for this.
fn constant(expr: &Expr) -> Option<Value> {
    (!expr.calls(|traits| traits.cost == Cost::Costly)).then(|| expr.constant_value()).flatten()
}

fn bounded(ty: FieldType) -> FieldType {
    fn parts(ty: &FieldType) -> usize {
        1 + ty.parts().map(parts).sum::<usize>()
    }
    if parts(&ty) > MOST_PARTS { FieldType::Any } else { ty }
}

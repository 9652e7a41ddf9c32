//! Turns what a scan's `into` takes of `$past` and `$future` into looks, which need no array.
//!
//! ```text
//! sum($past[-7:-1][*].n) - $past[-2].n    becomes    #0 - #1
//! ```
//!
//! There the first look is the sum of the value `n` over a frame of seven rows, and the second is `n` in a frame of one.

use freshet_plan::build::{Frame, Look, Scan, Taken};
use freshet_plan::{ArrayOp, Expr, Fault, Function, Key, Lambda, Span, Summary, Value, builtins, operator};

use super::super::fields::{field_call, path_of};
use super::{FUTURE, INDEX, PAST, RANK, RECORD};

/// Adds the looks that `into` needs to the scan, and gives the same expression on their columns.
pub fn take(into: Expr, order: &[Expr], scan: &mut Scan, span: &Span) -> Expr {
    let record = Expr::Column(RECORD);
    let mut looks = Looks { scan: scan.clone(), order, span };
    into.clone().replace_knowing_certainty(true, &mut |part, is_certain| looks.replacement(part, is_certain));
    // Ties go by the whole record. If it is among the values anyway, it comes first there and so travels once.
    if looks.scan.values.iter().any(|value| matches!(value, Expr::Column(RECORD))) {
        scan.values.insert(0, record);
        scan.within.iter_mut().for_each(|(place, _)| *place += 1);
    } else {
        scan.tie = Some(record);
    }
    looks.scan = std::mem::take(scan);
    let result =
        into.replace_knowing_certainty(true, &mut |part, is_certain| looks.replacement(part, is_certain));
    *scan = looks.scan;
    result
}

/// An array that is made from a frame, with at most one element for each row.
struct Elements {
    frame: Frame,
    /// The element, given its row's record.
    value: Expr,
    /// Whether the rows in which that is missing stand for no element.
    has_gaps: bool,
}

impl Elements {
    fn of(array: &Expr) -> Option<Elements> {
        let whole = |frame| Some(Elements { frame, value: Expr::Column(RECORD), has_gaps: false });
        let place =
            |index: &Expr| if let Value::Int(place) = index.constant_value()? { Some(place) } else { None };
        match array {
            Expr::Column(PAST) => whole(Frame::past()),
            Expr::Column(FUTURE) => whole(Frame::future()),
            Expr::Call(function, arguments, _)
                if let ("[:]", [array, first, last]) = (function.name(), &arguments[..]) =>
            {
                Elements::of(array)?.slice(place(first)?, place(last)?)
            }
            Expr::Over(array, operation) => match &**operation {
                ArrayOp::Each(lambda) => {
                    Elements::of(array)?.through(lambda, |element| lambda.applied_to(element))
                }
                ArrayOp::Keep(lambda) => Elements::of(array)?.through(lambda, |element| {
                    element.bind(|element| {
                        Expr::choose(lambda.applied_to(element.clone()), element, Expr::MISSING)
                    })
                }),
                ArrayOp::Take(count @ 1..) => Elements::of(array)?.slice(0, i64::try_from(count - 1).ok()?),
                _ => None,
            },
            _ => None,
        }
    }

    fn slice(self, first: i64, last: i64) -> Option<Elements> {
        (!self.has_gaps).then(|| Elements { frame: self.frame.slice(first, last), ..self })
    }

    /// Each element changed, unless the lambda reads more than the element.
    fn through(self, lambda: &Lambda, change: impl FnOnce(Expr) -> Expr) -> Option<Elements> {
        if !lambda.body.reads_only(|_| false) || lambda.body.has_free_locals(&mut vec![lambda.local]) {
            return None;
        }
        let value = match self.has_gaps {
            true => {
                self.value.bind(|it| Expr::choose(builtins::exists(it.clone()), change(it), Expr::MISSING))
            }
            false => change(self.value),
        };
        Some(Elements { frame: self.frame, has_gaps: !value.is_never_missing(), value: value.simplify() })
    }
}

/// One element of such an array, or a part of that element.
struct Element {
    of: Elements,
    is_last: bool,
    /// The result, given the record of the element's row.
    part: Expr,
}

impl Element {
    fn of(expr: &Expr) -> Option<Element> {
        if let Expr::Get(array, Key::Index(index)) = expr
            && let Some(element) = Element::at(array, *index)
        {
            return Some(element);
        }
        let base = if let Expr::Get(base, _) = expr { base } else { field_call(expr)?.0 };
        let element = Element::of(base)?;
        let (mut part, mut base) = (expr.clone(), Some(element.part));
        part.for_each_part_mut(|old, _| *old = base.take().unwrap_or_else(|| old.clone()));
        Some(Element { part, ..element })
    }

    fn at(array: &Expr, index: i64) -> Option<Element> {
        let array = match array {
            Expr::Over(all, operation) if index == 0 && matches!(**operation, ArrayOp::Take(1..)) => all,
            _ => array,
        };
        let all = Elements::of(array)?;
        let of = if all.has_gaps && matches!(index, 0 | -1) { all } else { all.slice(index, index)? };
        Some(Element { is_last: index < 0, part: of.value.clone(), of })
    }
}

struct Looks<'a> {
    scan: Scan,
    order: &'a [Expr],
    span: &'a Span,
}

impl Looks<'_> {
    /// `is_certain` tells whether the part is evaluated for every record, with nothing to catch its faults.
    fn replacement(&mut self, part: &Expr, is_certain: bool) -> Option<Expr> {
        let look = match part {
            Expr::Column(INDEX) => Look::Index,
            Expr::Column(RANK) => self.scan.rank_by(self.order.to_vec(), false),
            _ if path_of(part).is_some_and(|(column, _)| column == RECORD) => {
                Look::Own(self.scan.value(part.clone()))
            }
            _ => return self.of_frame(part, is_certain),
        };
        Some(self.scan.look(look))
    }

    fn of_frame(&mut self, part: &Expr, is_certain: bool) -> Option<Expr> {
        // A fault that the script may never meet, or may catch, must wait until the look is used.
        let mut computed = Vec::new();
        let mut value = |scan: &mut Scan, value: Expr| {
            computed.extend((!is_certain && value.may_fault()).then(|| value.clone()));
            scan.value(if is_certain { value } else { builtins::tried(value) })
        };
        let (scan, mut otherwise) = (&mut self.scan, Expr::MISSING);
        let (frame, taken) = match part {
            Expr::Over(array, operation) if let ArrayOp::Summarise(summary, _) = **operation => {
                let Elements { frame, value: element, .. } = Elements::of(array)?;
                let taken = match summary {
                    Summary::Count => Taken::Count(value(scan, element.get(Key::Presence).simplify())),
                    Summary::OpenSum => Taken::Sum(value(scan, element)),
                    Summary::Min => Taken::Min(value(scan, element)),
                    Summary::Max => Taken::Max(value(scan, element)),
                    Summary::Sum | Summary::WideSum => return None,
                };
                (frame, taken)
            }
            Expr::Call(function, arguments, _)
                if let ("last", [array]) = (function.name(), &arguments[..]) =>
            {
                let Elements { frame, value: element, .. } = Elements::of(array)?;
                let among = Some(value(scan, builtins::not_null(element.clone())));
                otherwise = Expr::NULL;
                (frame, Taken::Last { value: value(scan, element), among })
            }
            _ if let Some(Element { of, is_last, part }) = Element::of(part) => {
                let among = of.has_gaps.then(|| value(scan, builtins::exists(of.value)));
                let value = value(scan, part);
                (of.frame, if is_last { Taken::Last { value, among } } else { Taken::First { value, among } })
            }
            _ => {
                let Elements { frame, value: element, .. } = Elements::of(part)?;
                (frame, Taken::All(value(scan, element)))
            }
        };
        let result = self.scan.look(Look::Over(frame.clone(), taken)).or_else(otherwise).simplify();
        Some(
            computed
                .into_iter()
                .fold(result, |result, value| self.unless_faulty(result, value, frame.clone())),
        )
    }

    /// The result, or the fault that the value has raised for a row of the frame.
    fn unless_faulty(&mut self, result: Expr, value: Expr, frame: Frame) -> Expr {
        let message =
            Function::new("fault_message", 1..=1, "The message of a data fault", |it| Ok(it[0].clone()));
        let nothing = Function::new("discard", 1..=1, "Null", |_| Ok(Value::Null)).total(true);
        let message = builtins::call(&message.catching(), vec![builtins::call(&nothing, vec![value])]);
        let first = Look::Over(frame, Taken::Min(self.scan.value(message)));
        let raise =
            Function::new("unless_faulty", 2..=2, "The value, unless there is a fault's message", |it| {
                it[1]
                    .as_str()
                    .map_or_else(|| Ok(it[0].clone()), |message| Err(Fault::new(message.to_owned())))
            });
        operator::call(raise.passing_first(), [result, self.scan.look(first)], self.span)
    }
}

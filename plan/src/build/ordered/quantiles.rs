//! The values around a quantile of each key, without all values of a large key in one bag.
//!
//! The rows of each key are counted first. A small key's values are one sorted bag. A large key's equal values are
//! counted, and a scan with running totals of those counts finds the two that are wanted.

use super::items::single_key;
use super::tables::entry;
use super::{Cutting, Frame, Look, Scan, Taken, bags, cuts, int, reduced, step};
use crate::builtins;
use crate::diagnostic::Span;
use crate::expr::Expr;
use crate::function::Function;
use crate::primitive::{Measure, Node};
use crate::types::{FieldType, Gives};
use crate::value::{Value, items, number};

const AROUND: &str = "(around quantile)";

/// Of the elements that are not null, a tuple: the two between which the quantile `share` lies in their order, and how
/// far it is from the first to the second, from 0 to 1. It is null if there are none.
pub fn around_in_array(elements: &[Value], share: f64) -> Value {
    let mut values = Vec::from_iter(elements.iter().filter(|value| !value.is_null()));
    around(values.len() as i64, share, &mut |place| {
        Value::clone(values.select_nth_unstable_by(place as usize, |a, b| a.cmp_spelled(b)).1)
    })
}

/// A call of [`around_in_array`], which the optimiser can make on a group without building its bag.
pub fn around_quantile(array: Expr, share: f64, span: &Span) -> Expr {
    let around = Function::new(AROUND, 2..=2, "The elements on either side of a quantile", |it| {
        Ok(number::to_double(it[1]).map_or(Value::Null, |share| around_in_array(items(it[0]), share)))
    });
    let gives =
        Gives::by(|it| FieldType::Tuple(vec![it[0].ty.element(), it[0].ty.element(), FieldType::Double]));
    Expr::Call(around.total(true).giving(gives), vec![array, Expr::constant(share)], span.clone())
}

/// The arguments of [`around_quantile`], if it made this.
pub fn quantile_in(expr: &Expr) -> Option<(&Expr, f64)> {
    let Expr::Call(function, arguments, _) = expr else { return None };
    let [array, Expr::Const(Value::Double(share, _))] = &arguments[..] else { return None };
    (function.name() == AROUND).then_some((array, *share))
}

fn around(count: i64, share: f64, nth: &mut dyn FnMut(i64) -> Value) -> Value {
    if count <= 0 {
        return Value::Null;
    }
    let ([lower, upper], part) = places(count, share);
    Value::tuple([nth(lower), nth(upper), Value::double(part)])
}

/// The places on either side of the quantile, and how far it lies behind the first.
fn places(count: i64, share: f64) -> ([i64; 2], f64) {
    let place = (count - 1) as f64 * share;
    ([place.floor() as i64, place.ceil() as i64], place.fract())
}

impl Node {
    /// From rows of keys and then a value, the keys and what [`around_quantile`] gives for their values. Each key may
    /// have further rows with null in its place.
    pub fn around_quantile(&self, share: f64, cutting: Cutting) -> Node {
        let count = self.width() - 1;
        let keys = |first: usize| Expr::columns(first..first + count);
        let sizes = reduced(self.clone(), count, Measure::Count(count));
        let most = (cutting.rows_per_sample * cuts::SAMPLES_PER_RANGE) as i64;
        let large = sizes
            .filter(step("is_large", most, Expr::columns([count]), move |it| (int(it[0]) > most).into()))
            .project(vec![single_key(keys(0)), Expr::TRUE]);

        // A single key is its own `single_key`, and need not travel twice.
        let (first, more) = if count == 1 { (0, Vec::new()) } else { (2, keys(0)) };
        let rows = self
            .filter(builtins::not_null(Expr::Column(count)))
            .project([vec![single_key(keys(0)), Expr::Column(count)], more].concat());
        let is_large = step("has_entry", (), Expr::columns([rows.width(), 0]), |it| {
            entry(it[0], it[1]).is_some().into()
        });
        let rows = cutting
            .with_table(&rows, &large)
            .project([keys(first), vec![Expr::Column(1), is_large]].concat());
        let part = |condition: Expr| rows.filter(condition).project(self.columns());

        let of_bag = step("around_in_bag", share.to_bits(), Expr::columns([count]), move |it| {
            around(items(it[0]).len() as i64, share, &mut |place| it[0].element(place).clone())
        });
        let of_small = bags(part(builtins::not(Expr::Column(count + 1))), count);
        Node::concat(vec![
            sizes.project([keys(0), vec![Expr::NULL]].concat()),
            of_small.project([keys(0), vec![of_bag]].concat()),
            of_large_keys(&part(Expr::Column(count + 1)), share, cutting),
        ])
    }
}

fn of_large_keys(rows: &Node, share: f64, cutting: Cutting) -> Node {
    let count = rows.width() - 1;
    let (keys, value) = (Expr::columns(0..count), Expr::Column(count));
    // Values that are spelled differently are counted apart, since the result may be one of them.
    let counted = reduced(rows.extend(vec![builtins::spelling(value)]), count + 2, Measure::Count(count));
    // The scan's values are the value, its copies, and the keys.
    let total = |frame: Frame| Look::Over(frame, Taken::Sum(1));
    let looks = [Look::Own(0), Look::Own(1), total(Frame::past()), total(Frame::future())];
    let scan = Scan {
        keys: keys.clone(),
        values: [Expr::columns([count, count + 2]), keys.clone()].concat(),
        looks: (2..2 + count).map(Look::Own).chain(looks).collect(),
        ..Scan::default()
    };
    // A value that fills a wanted place gives the places that it fills, the size of its key, and itself.
    let wanted = step("if_wanted", share.to_bits(), Expr::columns(count..count + 4), move |it| {
        let filled = int(it[2]) - int(it[1])..int(it[2]);
        let size = filled.start + int(it[3]);
        match places(size, share).0.iter().any(|place| filled.contains(place)) {
            true => Value::tuple([Value::Int(filled.end), Value::Int(size), it[0].clone()]),
            false => Value::Null,
        }
    });
    let wanted = counted.scanned(scan, cutting).project([keys.clone(), vec![wanted]].concat());
    let of_wanted = step("around_in_wanted", share.to_bits(), Expr::columns([count]), move |it| {
        let mut nth = |place: i64| {
            let filling = items(it[0]).iter().find(|wanted| place < int(wanted.element(0)));
            filling.map_or(Value::Null, |wanted| wanted.element(2).clone())
        };
        around(int(it[0].element(0).element(1)), share, &mut nth)
    });
    bags(wanted.filter(builtins::not_null(Expr::Column(count))), count)
        .project([keys, vec![of_wanted]].concat())
}

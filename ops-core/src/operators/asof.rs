//! `asof join`: each record of the first input with its nearest partner in the second.
//!
//! Both inputs are scanned together, in such an order that a record's partner is the next record of the second input.

use std::collections::BTreeMap;

use freshet_plan::build::{Cutting, Frame, Look, Scan, Taken};
use freshet_plan::operator::{Application, Context, DataSet, Expansion, Operator, Property, Syntax};
use freshet_plan::{Comparison, Expr, Node, ScriptFault, builtins};

use super::fields::path_of;
use super::join::{merged, preserved, sides};
use crate::meteor::clashes::Meeting;

pub(super) fn operators() -> Vec<Operator> {
    let properties = [
        Property::expression("preserve"),
        Property::expression("where").required(),
        Property::expression("into"),
    ];
    let summary = "A value for each record of the first input and its nearest partner in the second";
    vec![Operator::new("asof join", summary, asof_join).inputs(2..=2).with(properties)]
}

/// A condition, taken apart by input. Each expression reads its input's record as column 0.
struct Condition {
    keys: [Vec<Expr>; 2],
    /// The tests of one record alone.
    tests: [Vec<Expr>; 2],
    times: [Expr; 2],
    /// The inequality, on the two times as its columns.
    inequality: Expr,
    /// Whether a partner's time lies below that of its record, and whether it may also be equal.
    is_below: bool,
    or_equal: bool,
}

impl Condition {
    fn of(condition: Expr, written: &Syntax) -> Result<Condition, ScriptFault> {
        let refusal = || {
            let help =
                "write it as in `$a.item == $b.item and $b.at <= $a.at`; a `filter` after it can test more";
            written.expected("equalities and one inequality between the inputs").with_help(help)
        };
        let (mut keys, mut tests, mut nearest) =
            (<[Vec<Expr>; 2]>::default(), <[Vec<Expr>; 2]>::default(), None);
        let input_of = |expr: &Expr| (0..2).find(|input| expr.reads_only(|column| column == *input));
        let own = |expr: &Expr| expr.clone().map_columns(|_| Expr::Column(0));
        for conjunct in condition.into_conjuncts() {
            if let Some(input) = input_of(&conjunct) {
                tests[input].push(own(&conjunct));
                continue;
            }
            let Expr::Call(function, arguments, span) = &conjunct else { return Err(refusal()) };
            let [a, b] = &arguments[..] else { return Err(refusal()) };
            let (Some(first), Some(second)) = (input_of(a), input_of(b)) else { return Err(refusal()) };
            let sides = if first == 0 { [a, b] } else { [b, a] }.map(own);
            let of_partner =
                function.traits().comparison.map(|it| if first == 1 { it } else { it.flipped() });
            match of_partner {
                _ if function.traits().equality.is_some() => {
                    keys.iter_mut().zip(sides).for_each(|(keys, side)| keys.push(side))
                }
                Some(way @ (Comparison::Below { or_equal } | Comparison::Above { or_equal }))
                    if nearest.is_none() =>
                {
                    let inequality =
                        Expr::Call(function.clone(), Expr::columns([first, second]), span.clone());
                    nearest = Some((sides, inequality, matches!(way, Comparison::Below { .. }), or_equal));
                }
                _ => return Err(refusal()),
            }
        }
        let (times, inequality, is_below, or_equal) = nearest.ok_or_else(refusal)?;
        Ok(Condition { keys, tests, times, inequality, is_below, or_equal })
    }

    /// The record, its time and its keys. A record of the first input that can have no partner has no time, and one of
    /// the second is left out.
    fn rows(&self, input: usize, records: &Node) -> Node {
        let test = self.tests[input].iter().cloned().reduce(Expr::and).unwrap_or(Expr::TRUE);
        let parts = [&self.times[input]].into_iter().chain(&self.keys[input]).cloned();
        if input == 0 {
            return records
                .extend(parts.map(|it| Expr::choose(test.clone(), it, Expr::NULL).simplify()).collect());
        }
        let rows = records.filter(test).extend(parts.collect());
        (1..rows.width()).fold(rows, |rows, column| rows.filter(builtins::not_null(Expr::Column(column))))
    }
}

fn asof_join(context: &mut dyn Context, application: &Application) -> Expansion {
    let (inputs, settings, span) = (&application.inputs, &application.settings, &application.span);
    let (records, scope) = sides(inputs);
    let is_outer = match settings.get("preserve") {
        Some(listed) if preserved(listed, inputs)? != [0] => {
            return Err(listed.expected("the first input").with_help("only its records look for a partner"));
        }
        listed => listed.is_some(),
    };
    let written = settings.required("where");
    let condition = Condition::of(context.resolve(written, &scope)?, written)?;
    let into = settings.get("into").map(|it| context.resolve(it, &scope)).transpose()?;
    let rows = [0, 1].map(|input| condition.rows(input, &records[input]));

    // Only what `into` reads is carried along. It is sorted by name, since it also settles ties.
    let mut read = BTreeMap::new();
    into.clone().unwrap_or(Expr::Tuple(Expr::columns(0..2))).replace(&mut |part| {
        read.insert(path_of(part)?, part.clone().map_columns(|_| Expr::Column(0)));
        Some(Expr::NULL)
    });
    let mut carried = Vec::from_iter(read.iter().map(|((input, _), field)| (*input, field.clone())));
    let times = [0, 1].map(|input| {
        let is_time =
            |it: &(usize, Expr)| it.0 == input && it.1.fingerprint() == condition.times[input].fingerprint();
        // A record that fails its own tests has lost its time, though not the field that it came from.
        carried.iter().position(is_time).filter(|_| condition.tests[input].is_empty()).unwrap_or_else(|| {
            carried.push((input, Expr::Column(1)));
            carried.len() - 1
        })
    });
    let found = partners(&rows, &condition, &carried, Cutting::new(context.host().is_incremental()));

    // The next record in the order is no partner if its time is of another type.
    let is_partner = condition.inequality.clone().map_columns(|input| Expr::Column(times[input]));
    let (found, is_partner) = match is_outer {
        true => (found.extend(vec![is_partner]), Expr::Column(carried.len())),
        false => (found.filter(is_partner), Expr::TRUE),
    };
    let mut field = |part: &Expr| {
        let path = path_of(part)?;
        let value = Expr::Column(read.range(..&path).count());
        Some(if path.0 == 0 {
            value
        } else {
            Expr::choose(is_partner.clone(), value, Expr::MISSING).simplify()
        })
    };
    let results = match into {
        Some(into) => DataSet::from_rows(&found, into.replace(&mut field)),
        None => merged(
            &found.project(Expr::columns(0..2).into_iter().map(|it| it.replace(&mut field)).collect()),
            span,
        )?,
    };
    let check = |column: usize| {
        let [left, right] = rows.each_ref().map(|rows| (rows, Expr::columns([column])));
        if column == 1 { Meeting::Order } else { Meeting::Keys }.across_rows().between(left, right, span)
    };
    Ok(vec![DataSet::new(results.node.checked_by((1..rows[0].width()).map(check)))])
}

/// For each row of the first input, what is carried of it and of the next row of the second.
fn partners(rows: &[Node; 2], condition: &Condition, carried: &[(usize, Expr)], cutting: Cutting) -> Node {
    // The first two values tell which input a row is from. The very first also puts rows of equal times in order.
    let marked = if condition.or_equal { [1, 0] } else { [0, 1] };
    let mark_of = |input: usize| usize::from(marked[0] != input);
    let (width, values) = (rows[0].width(), 2 + carried.len());
    let both = (0..2).map(|input| {
        let marks = marked.map(|marked| Expr::constant(marked == input));
        let own = carried.iter().map(|(of, value)| if *of == input { value.clone() } else { Expr::NULL });
        rows[input].project(marks.into_iter().chain(own).chain(Expr::columns(1..width)).collect())
    });
    let look = |((input, _), value): (&(usize, Expr), usize)| match input {
        0 => Look::Own(value),
        _ => Look::Over(Frame::future(), Taken::First { value, among: Some(mark_of(1)) }),
    };
    let scan = Scan {
        keys: Expr::columns(values + 1..values + width - 1),
        order: vec![(Expr::Column(values), condition.is_below)],
        values: Expr::columns(0..values),
        looks: carried.iter().zip(2..).map(look).collect(),
        only: Some(mark_of(0)),
        ..Scan::default()
    };
    Node::concat(both.collect()).scanned(scan, cutting)
}

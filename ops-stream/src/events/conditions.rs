//! Takes the conditions of a pattern apart. What reads one event alone is computed for each row beforehand. In the
//! rest, column `i` is the whole row of the `i`th name, as a tuple.

use freshet_plan::stream::{Bound, Events, Sequence};
use freshet_plan::{Expr, Node, ScriptFault, Value};

/// The names that a row fits are the bits of one word.
const MOST_NAMES: usize = 64;

pub struct Conditions {
    /// The sequence, then what the tests read from elsewhere, then for each name whether the row fits it.
    pub rows: Node,
    pub first_verdict: usize,
    /// For each name, its conditions that read other events.
    pub tests: Vec<Vec<Expr>>,
    /// Keys on column 0 in which all rows of a candidate agree, as do the rows that can forbid it.
    pub partition: Vec<Expr>,
    may_hold_dates: bool,
}

impl Conditions {
    pub fn of(events: &Events) -> Result<Conditions, ScriptFault> {
        let Events { sequence, pattern, span, .. } = events;
        pattern.check()?;
        let names = pattern.names();
        if names.len() > MOST_NAMES {
            return Err(ScriptFault::new(span, format!("the pattern has more than {MOST_NAMES} names")));
        }
        let fields = || Sequence::LEADING..Sequence::LEADING + sequence.width();
        let (mut verdicts, mut tests) = (vec![None; names.len()], vec![Vec::new(); names.len()]);
        let mut added = Vec::new();
        for (name, condition) in &events.conditions {
            let own = pattern.place_of(name)?;
            if verdicts[own].is_some() {
                let fault = ScriptFault::new(&name.span, format!("`{}` has two conditions", name.text));
                return Err(fault.with_help("join them with `and`"));
            }
            let is_hidden = |other: &usize| *other > own || (*other < own && names[*other].1);
            if let Some(other) = (0..names.len()).filter(is_hidden).find(|other| reads(condition, *other)) {
                let why = if other > own { "stands later in the pattern" } else { "is under `NEG`" };
                let message =
                    format!("the condition of `{}` reads `{}`, which {why}", name.text, names[other].0.text);
                return Err(ScriptFault::new(&name.span, message));
            }
            let (alone, linked): (Vec<_>, Vec<_>) =
                condition.clone().into_conjuncts().into_iter().partition(|it| it.reads_only(|it| it == own));
            let verdict = alone.into_iter().reduce(Expr::and).unwrap_or(Expr::TRUE);
            verdicts[own] = Some(verdict.map_columns(|_| Expr::Tuple(Expr::columns(fields()))).simplify());
            let mut on_rows = |part: &Expr| match part {
                Expr::Column(_) => {
                    Some(Expr::Tuple(fields().map(|at| part.clone().index(at as i64)).collect()))
                }
                _ if matches!(part, Expr::Scalar(_)) || Bound::of(part).is_some() => {
                    added.push(part.clone());
                    Some(Expr::Column(own).index((sequence.rows.width() + added.len() - 1) as i64))
                }
                _ => None,
            };
            tests[own] = linked.into_iter().map(|test| test.replace(&mut on_rows).simplify()).collect();
        }
        let first_verdict = sequence.rows.width() + added.len();
        added.extend(verdicts.into_iter().map(|verdict| verdict.unwrap_or(Expr::TRUE)));
        let rows = sequence.rows.extend(added);
        let may_hold_dates = rows.may_hold_dates();
        let mut conditions = Conditions { rows, first_verdict, tests, partition: Vec::new(), may_hold_dates };
        conditions.partition = conditions.shared_keys();
        Ok(conditions)
    }

    /// The row of a name that is not assigned.
    pub fn no_row(&self) -> Value {
        Value::tuple(vec![Value::Null; self.rows.width()])
    }

    /// If the test equates something of `name` alone with something of other names: keys for those two, which are
    /// equal and not null whenever the test holds.
    pub fn keys_of(&self, test: &Expr, name: usize) -> Option<[Expr; 2]> {
        let Expr::Call(function, sides, span) = test else { return None };
        let (equality, [a, b]) = (function.traits().equality.as_ref()?, &sides[..]) else { return None };
        let is_split = |[own, other]: &[&Expr; 2]| {
            reads(own, name) && own.reads_only(|it| it == name) && !reads(other, name)
        };
        let loose =
            equality.key_among_dates.as_ref().filter(|_| self.may_hold_dates || test.may_make_dates());
        let key = |side: &Expr| match loose {
            Some(function) => Expr::Call(function.clone(), vec![side.clone()], span.clone()),
            None => side.clone(),
        };
        Some([[a, b], [b, a]].into_iter().find(is_split)?.map(key))
    }

    /// The keys by which every name but the first is tied to an earlier one, and so to the first.
    fn shared_keys(&self) -> Vec<Expr> {
        let ties = |name: usize| {
            let tie = |test: &Expr| {
                let [own, other] = self.keys_of(test, name)?;
                let key = of_name(&own, 0);
                // A tie to a name that is not assigned must fail.
                let unassigned = key.clone().map_columns(|_| Expr::Const(self.no_row())).constant_value()?;
                let is_tie = |earlier: usize| of_name(&key, earlier).fingerprint() == other.fingerprint();
                (unassigned.is_null() && (0..name).any(is_tie)).then_some(key)
            };
            Vec::from_iter(self.tests[name].iter().filter_map(tie))
        };
        let shared = (1..self.tests.len()).map(ties).reduce(|mut shared, ties| {
            shared.retain(|key| ties.iter().any(|tie| tie.fingerprint() == key.fingerprint()));
            shared
        });
        shared.unwrap_or_default()
    }
}

pub fn reads(expr: &Expr, name: usize) -> bool {
    !expr.reads_only(|it| it != name)
}

/// An expression on one event, for that of another name.
pub fn of_name(expr: &Expr, name: usize) -> Expr {
    expr.clone().map_columns(|_| Expr::Column(name))
}

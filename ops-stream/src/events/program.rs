//! How a pattern is searched: for each order, the steps that assign its names, starting from one row, the anchor.
//!
//! The anchor is a candidate's first row in `skip_till_next_match` and its last in the other modes. The other names
//! follow from first to last, so that candidates are met in the order in which they compare.

use std::fmt;
use std::sync::Arc;

use freshet_plan::stream::{Clock, Events, Mode};
use freshet_plan::{Column, Expr, Fingerprint, ScriptFault, Span};

use super::conditions::{Conditions, of_name, reads};
use super::orders::{MOST_ORDERS, Negation, Order, orders};

pub struct Program {
    pub mode: Mode,
    pub within: Option<i64>,
    pub routes: Vec<Route>,
    pub indexes: Vec<Index>,
    /// The names that are not negated.
    pub reported: Vec<usize>,
    pub names: usize,
    /// How many columns the input has.
    pub fields: usize,
    pub first_verdict: usize,
    pub no_row: Column,
    pub clock: Clock,
    pub span: Span,
    text: String,
    pub fingerprint: Fingerprint,
}

/// The rows that fit a name, by these keys.
pub struct Index {
    pub name: usize,
    pub keys: Vec<Expr>,
}

/// Finds the rows for a name, given those of the names assigned so far.
#[derive(Clone)]
pub struct Lookup {
    pub name: usize,
    pub index: usize,
    pub keys: Vec<Expr>,
    pub tests: Vec<Expr>,
}

/// The search for the candidates of one order.
pub struct Route {
    pub order: Vec<usize>,
    pub anchor: usize,
    /// What the anchor must meet where the other names that its conditions read are unassigned.
    pub anchor_tests: Vec<Expr>,
    pub steps: Vec<Step>,
    /// The negations in a first or last place.
    pub edges: Vec<Gap>,
}

pub struct Step {
    pub lookup: Arc<Lookup>,
    /// The row comes after that of this name, and before an anchor that is last.
    pub after: Option<usize>,
    /// Negations that end at this row and do not read it: it cannot lie beyond the first row that they find.
    pub caps: Vec<Gap>,
    /// The other negations that can be checked once this row is known.
    pub gaps: Vec<Gap>,
    /// If a row leads to no candidate, no later one can.
    pub is_greedy: bool,
}

pub struct Gap {
    pub lookup: Arc<Lookup>,
    pub after: Option<usize>,
    pub before: Option<usize>,
}

impl Program {
    pub fn new(events: &Events, conditions: &Conditions) -> Result<Program, ScriptFault> {
        let Events { sequence, pattern, mode, within, span, .. } = events;
        let orders = orders(pattern, &mut 0).ok_or_else(|| {
            ScriptFault::new(span, format!("the pattern allows its events in more than {MOST_ORDERS} orders"))
                .with_help("use `SEQ` where the order is known, or split the pattern")
        })?;
        let names = pattern.names();
        let mut negations = orders.iter().flat_map(|order| &order.negations);
        if let Some(edge) = negations.find(|it| it.after.is_none() || it.before.is_none())
            && within.is_none()
            && sequence.rows.window().is_none()
        {
            let message = "`NEG` in the first or last place needs `WITHIN` or a window";
            return Err(ScriptFault::new(&names[edge.name].0.span, message));
        }
        let mut planner = Planner { conditions, indexes: Vec::new() };
        let text = format!("pattern {pattern}");
        let tests = conditions.tests.iter().map(|tests| Expr::Tuple(tests.clone()).fingerprint());
        let settings = (pattern, mode, within, sequence.clock, sequence.width());
        Ok(Program {
            mode: *mode,
            within: *within,
            routes: orders.iter().map(|order| planner.route(order, *mode)).collect(),
            indexes: planner.indexes,
            reported: (0..names.len()).filter(|name| !names[*name].1).collect(),
            names: names.len(),
            fields: sequence.width(),
            first_verdict: conditions.first_verdict,
            no_row: Column::constant(conditions.no_row()),
            clock: sequence.clock,
            span: span.clone(),
            fingerprint: tests.fold(Fingerprint::of_value(&settings), Fingerprint::then),
            text,
        })
    }
}

struct Planner<'a> {
    conditions: &'a Conditions,
    indexes: Vec<Index>,
}

impl Planner<'_> {
    fn route(&mut self, Order { names: order, negations }: &Order, mode: Mode) -> Route {
        let mut turns = order.clone();
        turns.rotate_right(usize::from(mode != Mode::Next));
        let (anchor, tests) = (turns[0], &self.conditions.tests);
        let turn_of = |name: usize| turns.iter().position(|it| *it == name).unwrap_or(0);
        let last_read = |test: &Expr| turns.iter().rposition(|name| reads(test, *name)).unwrap_or(0);
        let due_at = |turn: usize| {
            let of_names = order.iter().flat_map(|name| &tests[*name]);
            Vec::from_iter(of_names.filter(|test| last_read(test) == turn).cloned())
        };
        let mut steps = Vec::from_iter((1..turns.len()).map(|turn| Step {
            lookup: self.lookup(turns[turn], due_at(turn), anchor),
            after: (turn > 1 || mode == Mode::Next).then(|| turns[turn - 1]),
            caps: Vec::new(),
            gaps: Vec::new(),
            is_greedy: false,
        }));
        let mut edges = Vec::new();
        for &Negation { name, after, before } in negations {
            let gap = Gap { lookup: self.lookup(name, tests[name].clone(), anchor), after, before };
            let (Some(after), Some(before)) = (after, before) else {
                edges.push(gap);
                continue;
            };
            let ready = tests[name].iter().map(last_read).fold(turn_of(after), usize::max);
            match turn_of(before) {
                end if end > ready => steps[end - 1].caps.push(gap),
                _ => steps[ready - 1].gaps.push(gap),
            }
        }
        for at in 0..steps.len() {
            let name = steps[at].lookup.name;
            let is_unaffected = |later: &Step| {
                later.caps.is_empty()
                    && later.gaps.is_empty()
                    && !later.lookup.tests.iter().any(|test| reads(test, name))
            };
            steps[at].is_greedy =
                mode != Mode::Recent && edges.is_empty() && steps[at + 1..].iter().all(is_unaffected);
        }
        Route { order: order.clone(), anchor, anchor_tests: due_at(0), steps, edges }
    }

    fn lookup(&mut self, name: usize, tests: Vec<Expr>, anchor: usize) -> Arc<Lookup> {
        let shared = self.conditions.partition.iter().map(|key| [name, anchor].map(|it| of_name(key, it)));
        let (mut own, mut keys) = (Vec::<Expr>::new(), Vec::new());
        for [key, other] in shared.chain(tests.iter().filter_map(|test| self.conditions.keys_of(test, name)))
        {
            if own.iter().all(|known| known.fingerprint() != key.fingerprint()) {
                own.push(key);
                keys.push(other);
            }
        }
        let is_same = |index: &Index| {
            index.name == name
                && index.keys.iter().map(Expr::fingerprint).eq(own.iter().map(Expr::fingerprint))
        };
        let index = self.indexes.iter().position(is_same).unwrap_or(self.indexes.len());
        if index == self.indexes.len() {
            self.indexes.push(Index { name, keys: own });
        }
        Arc::new(Lookup { name, index, keys, tests })
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

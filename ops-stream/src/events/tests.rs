//! Holds the matcher to an enumeration of all assignments, on whole bags, by partition, and row by row.

use freshet_plan::operator::Word;
use freshet_plan::stream::{Clock, Notation, Pattern, Sequence};
use freshet_plan::{Batch, Span, builtins};
use proptest::prelude::*;

use super::*;

/// A time, a kind and two keys. Zero in a key is null.
type Row = [i64; 4];
/// The position of each name's row.
type Assignment = Vec<Option<usize>>;

#[derive(Clone, Debug)]
enum Test {
    Kind(i64),
    /// An own column, another name, and its column.
    Equal(usize, usize, usize),
    Unequal(usize, usize, usize),
}

#[derive(Debug)]
struct Case {
    pattern: Pattern,
    tests: Vec<Vec<Test>>,
    rows: Vec<Row>,
    within: Option<i64>,
}

/// Draws from a list of random numbers, which shrinks well.
struct Dice(std::vec::IntoIter<usize>);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next().unwrap_or(0) % bound
    }

    fn pattern(&mut self, depth: usize, names: &mut usize) -> Pattern {
        let name = |names: &mut usize| {
            *names += 1;
            Word { text: (*names - 1).to_string(), span: Span::nowhere() }
        };
        if depth == 2 || *names > 2 || self.below(if depth == 0 { 20 } else { 3 }) < 1 + depth {
            return Pattern::Event(name(names));
        }
        let (kind, mut parts) = (self.below(4), Vec::new());
        for part in 0..2 + self.below(2) {
            if kind < 2 && self.below(5) == 0 {
                parts.push(Pattern::Neg(name(names)));
            }
            if part == 0 || *names < 4 {
                parts.push(self.pattern(depth + 1, names));
            }
        }
        if kind < 2 && self.below(5) == 0 {
            parts.push(Pattern::Neg(name(names)));
        }
        [Pattern::Seq, Pattern::Seq, Pattern::And, Pattern::Or][kind](parts)
    }

    fn case(&mut self) -> Case {
        let pattern = self.pattern(0, &mut 0);
        let (names, is_keyed) = (pattern.names(), self.below(3) == 0);
        let tests = Vec::from_iter((0..names.len()).map(|own| {
            let mut tests = Vec::from_iter((self.below(2) == 0).then(|| Test::Kind(self.below(2) as i64)));
            let earlier = Vec::from_iter((0..own).filter(|name| !names[*name].1));
            if !earlier.is_empty() {
                tests.extend(is_keyed.then(|| Test::Equal(2, earlier[self.below(earlier.len())], 2)));
                let link = (2 + self.below(2), earlier[self.below(earlier.len())], 2 + self.below(2));
                let kinds = [Test::Equal, Test::Unequal];
                tests.extend(kinds.get(self.below(4)).map(|kind| kind(link.0, link.1, link.2)));
            }
            tests
        }));
        let key = |dice: &mut Dice| dice.below(7).div_ceil(3);
        let row = |dice: &mut Dice| [dice.below(10), dice.below(2), key(dice), key(dice)].map(|it| it as i64);
        let mut rows = Vec::from_iter((0..self.below(9)).map(|_| row(self)));
        rows.sort();
        let has_negation = names.iter().any(|(_, is_negated)| *is_negated);
        let within =
            (self.below(2) == 0 || (has_negation && has_edge(&pattern))).then(|| self.below(7) as i64);
        Case { pattern, tests, rows, within }
    }
}

fn has_edge(pattern: &Pattern) -> bool {
    let (Pattern::Seq(parts) | Pattern::And(parts) | Pattern::Or(parts)) = pattern else { return false };
    matches!(parts[..], [Pattern::Neg(_), ..] | [.., Pattern::Neg(_)]) || parts.iter().any(has_edge)
}

fn number(name: &Word) -> usize {
    name.text.parse().unwrap()
}

fn positions(pattern: &Pattern, assignment: &Assignment) -> Vec<usize> {
    let mut all = Vec::from_iter(pattern.names().iter().filter_map(|(name, _)| assignment[number(name)]));
    all.sort();
    all
}

fn values(row: Option<&Row>) -> Vec<Value> {
    let value =
        |at: usize| row.map(|row| row[at]).filter(|it| at < 2 || *it != 0).map_or(Value::Null, Value::Int);
    (0..4).map(value).collect()
}

impl Case {
    fn fits(&self, name: usize, position: usize, assignment: &Assignment) -> bool {
        let row = self.rows[position];
        let equal = |own: usize, other: usize, column: usize| {
            row[own] != 0 && assignment[other].is_some_and(|other| self.rows[other][column] == row[own])
        };
        self.tests[name].iter().all(|test| match *test {
            Test::Kind(kind) => row[1] == kind,
            Test::Equal(own, other, column) => equal(own, other, column),
            Test::Unequal(own, other, column) => !equal(own, other, column),
        })
    }

    fn is_met(&self, pattern: &Pattern, assignment: &Assignment) -> bool {
        let (is_met, of) = (|part| self.is_met(part, assignment), |part| positions(part, assignment));
        let is_near =
            |a: usize, b: usize| (self.rows[a][0] - self.rows[b][0]).abs() <= self.within.unwrap_or(i64::MAX);
        match pattern {
            Pattern::Event(name) => {
                assignment[number(name)].is_some_and(|at| self.fits(number(name), at, assignment))
            }
            Pattern::Neg(_) => unreachable!(),
            Pattern::And(parts) => parts.iter().all(is_met),
            Pattern::Or(parts) => {
                parts.iter().filter(|part| !of(part).is_empty()).count() == 1 && parts.iter().any(is_met)
            }
            Pattern::Seq(parts) => parts.iter().enumerate().all(|(place, part)| {
                let after = parts[..place].iter().flat_map(of).max();
                let Pattern::Neg(name) = part else {
                    return is_met(part) && after < of(part).first().copied();
                };
                let (before, all) = (parts[place..].iter().flat_map(of).min(), of(&self.pattern));
                !(0..self.rows.len()).any(|at| {
                    after.map_or_else(|| is_near(at, all[all.len() - 1]), |after| at > after)
                        && before.map_or_else(|| is_near(at, all[0]), |before| at < before)
                        && self.fits(number(name), at, assignment)
                })
            }),
        }
    }

    /// In ascending order.
    fn candidates(&self) -> Vec<(Vec<usize>, Assignment)> {
        let mut assignments = vec![Assignment::new()];
        for (_, is_negated) in self.pattern.names() {
            let choices = || (0..if is_negated { 0 } else { self.rows.len() }).map(Some).chain([None]);
            let longer = |start: &Assignment| {
                let free = choices().filter(|choice| choice.is_none() || !start.contains(choice));
                Vec::from_iter(free.map(|choice| [&start[..], &[choice]].concat()))
            };
            assignments = assignments.iter().flat_map(longer).collect();
        }
        let mut all = Vec::from_iter(assignments.into_iter().map(|it| (positions(&self.pattern, &it), it)));
        all.retain(|(positions, assignment)| {
            let (Some(first), Some(last)) = (positions.first(), positions.last()) else { return false };
            self.within.is_none_or(|within| self.rows[*last][0] - self.rows[*first][0] <= within)
                && self.is_met(&self.pattern, assignment)
        });
        all.sort_by_key(|(positions, by_name)| {
            (positions.clone(), Vec::from_iter(by_name.iter().map(|it| it.unwrap_or(usize::MAX))))
        });
        all
    }

    fn expected(&self, mode: Mode, mut all: Vec<(Vec<usize>, Assignment)>) -> Vec<Value> {
        let end = |it: &(Vec<usize>, Assignment)| it.0[it.0.len() - 1];
        match mode {
            Mode::Any => {}
            Mode::Contiguous => all.retain(|it| end(it) - it.0[0] + 1 == it.0.len()),
            Mode::Next => all.dedup_by_key(|it| it.0[0]),
            Mode::Recent => {
                all.sort_by_key(end);
                all.reverse();
                all.dedup_by_key(|it| end(it));
            }
            Mode::First => {
                all.sort_by_key(end);
                all.dedup_by(|later, kept| later.0[0] <= end(kept));
            }
        }
        let names = self.pattern.names();
        let row = |(_, assignment): &(_, Assignment)| {
            let reported = assignment.iter().zip(&names).filter(|(_, name)| !name.1);
            Value::tuple(reported.flat_map(|(at, _)| values(at.map(|at| &self.rows[at]))))
        };
        sorted(all.iter().map(row).collect())
    }

    fn events(&self, mode: Mode) -> Events {
        let condition = |(own, (name, _)): (usize, (&Word, bool))| {
            let field = |name: usize, column: usize| Expr::Column(name).index(column as i64);
            let tests = self.tests[own].iter().map(|test| match *test {
                Test::Kind(kind) => builtins::equal(field(own, 1), Expr::constant(kind)),
                Test::Equal(a, other, b) => builtins::equal(field(own, a), field(other, b)),
                Test::Unequal(a, other, b) => builtins::not(builtins::equal(field(other, b), field(own, a))),
            });
            (name.clone(), tests.fold(Expr::TRUE, Expr::and))
        };
        let rows = Node::rows(Sequence::LEADING + 5, Vec::new());
        Events {
            sequence: Sequence { rows, clock: Clock::Arrival, notation: Notation::Date },
            pattern: self.pattern.clone(),
            conditions: self.pattern.names().into_iter().enumerate().map(condition).collect(),
            mode,
            within: self.within,
            span: Span::nowhere(),
        }
    }

    /// The rows as the matcher gets them.
    fn sequence(&self, conditions: &Conditions) -> Vec<Value> {
        let freshet_plan::primitive::Primitive::Map(steps) = conditions.rows.primitive() else {
            unreachable!()
        };
        let extended = |row: &Row| {
            let columns = [vec![row[0].into(), Value::Null], values(Some(row)), vec![Value::Null]].concat();
            let batch = Batch::new(columns.into_iter().map(freshet_plan::Column::constant).collect(), 1);
            Value::tuple(steps[0].exprs().iter().map(|expr| expr.eval_row(&batch, 0, &mut Faults::default())))
        };
        self.rows.iter().map(extended).collect()
    }
}

fn sorted(mut values: Vec<Value>) -> Vec<Value> {
    values.sort();
    values
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        cases: std::env::var("FRESHET_SEEDS").map_or(400, |count| count.parse().unwrap()),
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_mode_agrees_with_enumeration(numbers in prop::collection::vec(0_usize..420, 120)) {
        let case = Dice(numbers.into_iter()).case();
        let candidates = case.candidates();
        for mode in [Mode::Next, Mode::Any, Mode::Recent, Mode::First, Mode::Contiguous] {
            let (events, expected) = (case.events(mode), case.expected(mode, candidates.clone()));
            let conditions = Conditions::of(&events).unwrap();
            let (program, rows) = (Arc::new(Program::new(&events, &conditions).unwrap()), case.sequence(&conditions));
            let matches = |rows: &[Value]| matches_in(&program, rows).unwrap().as_array().unwrap().to_vec();
            prop_assert_eq!(&sorted(matches(&rows)), &expected, "{:?} {:?}", mode, case);

            if !matches!(mode, Mode::First | Mode::Contiguous) {
                let (key, mut rows) = (Expr::Tuple(conditions.partition.clone()), rows.clone());
                let key = |row: &Value| key.clone().map_columns(|_| Expr::Const(row.clone())).constant_value();
                rows.sort_by_key(key);
                let by_partition = rows.chunk_by(|a, b| key(a) == key(b)).flat_map(matches).collect();
                prop_assert_eq!(&sorted(by_partition), &expected, "by partition: {:?} {:?}", mode, case);
            }

            let (mut matcher, mut faults, mut live) = (program.start(), Faults::default(), Vec::new());
            for (row, next) in rows.iter().zip(case.rows.iter().skip(1).map(|row| row[0]).chain([20])) {
                matcher.push(row, &mut faults);
                matcher.settle(next, &mut faults, &mut |row| live.push(Value::tuple(row)));
            }
            // Only a smallest candidate that nothing bounds in time may have to wait for the end.
            if case.within.is_none() && mode == Mode::Next {
                matcher.settle(i64::MAX, &mut faults, &mut |row| live.push(Value::tuple(row)));
            }
            prop_assert_eq!(&sorted(live), &expected, "row by row: {:?} {:?}", mode, case);
        }
    }
}

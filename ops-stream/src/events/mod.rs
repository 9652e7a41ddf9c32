//! Event patterns. One [`Program`] serves both files, where it runs on the sorted bag of each partition, and
//! sockets, where a gate hands it row after row.

mod conditions;
mod matcher;
mod orders;
mod program;
mod search;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use freshet_plan::stream::{Events, Gate, Matching, Mode, Pace};
use freshet_plan::{Expr, Fault, Faults, Function, Grouped, Node, Outcome, ScriptFault, Value};

use self::conditions::Conditions;
use self::program::Program;

/// See [`freshet_plan::stream::Operations::match_events`].
pub fn match_events(events: Events) -> Result<Node, ScriptFault> {
    let conditions = Conditions::of(&events)?;
    let program = Arc::new(Program::new(&events, &conditions)?);
    let Events { mode, span, .. } = &events;
    let mut rows = conditions.rows.clone();
    if rows.pace() != Pace::Fixed && rows.window().is_none() {
        return Gate::Matches(program).over(&rows, span);
    }
    if *mode != Mode::Contiguous {
        let fits = Expr::columns(conditions.first_verdict..rows.width());
        rows = rows.filter(fits.into_iter().reduce(Expr::or).expect("a pattern has a name"));
    }
    // In these modes, what is a match depends on the rows of all partitions.
    let is_global = matches!(mode, Mode::Contiguous | Mode::First);
    let item = Expr::Tuple(rows.columns());
    let key = |key: &Expr| key.clone().map_columns(|_| item.clone()).simplify();
    let keys = if is_global { Vec::new() } else { Vec::from_iter(conditions.partition.iter().map(key)) };

    let (bag, width, fingerprint) = (Expr::Column(keys.len()), program.width(), program.fingerprint());
    let find = Function::new("match_events", 1..=1, "The matches in a sequence", move |it| {
        matches_in(&program, it[0].as_array().unwrap_or_default())
    });
    let find = find.depending_on(fingerprint);
    let may_fail = conditions.tests.iter().flatten().any(Expr::may_fail);
    let find = if may_fail { find.may_fail() } else { find };
    let matches = Node::group(vec![Grouped { node: rows, keys, item }])
        .project(vec![Expr::Call(find, vec![bag], span.clone())])
        .unnest(0, false);
    Ok(matches.project((0..width as i64).map(|column| Expr::Column(0).index(column)).collect()))
}

fn matches_in(program: &Arc<Program>, sequence: &[Value]) -> Outcome {
    let (mut matcher, mut faults, mut matches) = (Arc::clone(program).start(), Faults::default(), Vec::new());
    sequence.iter().for_each(|row| matcher.push(row, &mut faults));
    matcher.settle(i64::MAX, &mut faults, &mut |row| matches.push(Value::tuple(row)));
    match faults.into_tallies().max_by_key(|tally| tally.fatal) {
        None => Ok(Value::array(matches)),
        // The fault is one of a whole sequence, so no record can be rejected for it.
        Some(tally) if tally.is_data_fault() => {
            Err(Fault::new(format!("{}; write try(...) around it to get null", tally.message())).fatal())
        }
        Some(tally) if tally.fatal => Err(Fault::new(tally.cause).fatal()),
        Some(tally) => Err(Fault::new(tally.cause).with_result(Value::array(matches))),
    }
}

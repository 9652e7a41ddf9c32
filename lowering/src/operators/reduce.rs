//! The second half of a Reduce. For each key that an epoch touches, the change is `f(after) − f(before)`, where
//! `f` reads the key's [`slots`] and stops early in those that need only their first rows.

use std::cell::RefCell;
use std::rc::Rc;

use differential_dataflow::trace::TraceReader;
use freshet_plan::primitive::{Measure, Reduce};
use freshet_plan::sum::{ExactSum, MAX_SUMMANDS};
use freshet_plan::{BatchBuilder, Fault, Faults, Row, Value, row};
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::{Capability, Operator};
use timely::progress::Antichain;

use super::slots;
use crate::index::{Index, Reader};
use crate::parcel::{Changes, Epoch, Parcel};

/// Parcels sent before the operators downstream get their turn.
const PARCELS_PER_TURN: usize = 8;

pub fn reduce<'scope>(index: Index<'scope>, reduce: &Reduce, faults: Rc<RefCell<Faults>>) -> Changes<'scope> {
    let mut trace = index.arranged.trace;
    let scope = index.arranged.stream.scope();
    let mut evaluator = Evaluator::new(reduce, faults);
    index.arranged.stream.unary_frontier(Pipeline, "Reduce", |_, info| {
        let activator = scope.activator_for(info.address);
        let mut work: Option<(Capability<Epoch>, Reader)> = None;
        let mut read_through = Antichain::from_elem(0);
        move |(input, _), output| {
            input.for_each(|time, spans| {
                for span in spans.drain(..) {
                    read_through.clone_from(span.upper());
                    let earlier =
                        trace.batches_through(span.lower().borrow()).expect("compaction waits for this");
                    let time = time.retain_least(0).expect("a message has a time");
                    work = Some((time, Reader::new(&index.base, earlier, Vec::from_iter(span.inner))));
                }
            });
            trace.advance_upper(&mut read_through);
            trace.set_logical_compaction(read_through.borrow());
            trace.set_physical_compaction(read_through.borrow());

            let Some((time, reader)) = &mut work else { return };
            let mut session = output.session(&*time);
            let parcels = std::iter::from_fn(|| evaluator.next_parcel(reader)).take(PARCELS_PER_TURN);
            let sent = parcels.map(|mut parcel| session.give_container(&mut parcel)).count();
            drop(session);
            if sent == PARCELS_PER_TURN { activator.activate() } else { work = None }
        }
    })
}

/// What one key's values amount to, before or after the change.
#[derive(Default)]
struct Totals {
    rows: i64,
    /// Those of the key that some row has.
    spellings: Vec<Row>,
    slots: Vec<Slot>,
}

#[derive(Default)]
struct Slot {
    count: i64,
    sum: ExactSum,
    first_rows: Vec<Value>,
}

struct Evaluator {
    keys: usize,
    measures: Vec<(Measure, Option<slots::Ranking>)>,
    /// Before and after.
    totals: [Totals; 2],
    builder: BatchBuilder,
    faults: Rc<RefCell<Faults>>,
}

impl Evaluator {
    fn new(reduce: &Reduce, faults: Rc<RefCell<Faults>>) -> Self {
        let measures: Vec<_> =
            reduce.aggregates.iter().map(|it| (it.measure.clone(), slots::ranking(&it.measure))).collect();
        let totals = [(); 2].map(|()| Totals {
            slots: measures.iter().map(|_| Slot::default()).collect(),
            ..Totals::default()
        });
        Evaluator {
            keys: reduce.keys,
            builder: BatchBuilder::new(reduce.keys + measures.len()),
            measures,
            totals,
            faults,
        }
    }

    fn next_parcel(&mut self, reader: &mut Reader) -> Option<Parcel> {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        while !self.builder.is_full()
            && let Some(key) = reader.next_changed_key()
        {
            while let Some(next_slot) =
                reader.next_value(|value, before, after| self.add(value, [before, after]))
            {
                if let Some(slot) = next_slot {
                    let mut start = Vec::new();
                    slots::put_slot(slot, &mut start);
                    reader.skip_to(&Row::new(&start));
                }
            }
            let (existed, exists) = (self.take_row(0, &key, &mut before), self.take_row(1, &key, &mut after));
            if existed && exists && before.iter().zip(&after).all(|(a, b)| a.cmp_spelled(b).is_eq()) {
                continue;
            }
            if existed {
                self.builder.push(before.drain(..), -1);
            }
            if exists {
                self.builder.push(after.drain(..), 1);
            }
        }
        (!self.builder.is_empty()).then(|| self.builder.take().into())
    }

    /// Takes in one value. If its slot needs no more, gives the slot to go on with.
    #[inline]
    fn add(&mut self, mut value: &[u8], copies: [i64; 2]) -> Option<usize> {
        if let [] | [slots::SPELLING, ..] = value {
            for (totals, copies) in self.totals.iter_mut().zip(copies).filter(|(_, copies)| *copies != 0) {
                totals.rows += copies;
                totals.spellings.push(Row::new(value.get(1..).unwrap_or_default()));
            }
            return None;
        }
        let slot = slots::take_slot(&mut value);
        let sides = self.totals.iter_mut().map(|totals| &mut totals.slots[slot]).zip(copies);
        match &self.measures[slot] {
            (Measure::Sum { .. }, _) => {
                let term = slots::take_term(&mut value);
                sides
                    .filter(|(_, amount)| *amount != 0)
                    .for_each(|(slot, amount)| slot.sum.add_term(term, amount));
                None
            }
            (_, None) => {
                sides.for_each(|(slot, count)| slot.count += count);
                None
            }
            (measure, Some((order, limit))) => {
                let mut columns = order.iter().map(|key| row::unpack_directed(&mut value, key.descending));
                let element = match measure {
                    Measure::Top { .. } => Value::tuple(columns),
                    _ => columns.next().unwrap_or_default(),
                };
                for (slot, copies) in sides {
                    let wanted = usize::try_from(copies).unwrap_or(0).min(limit - slot.first_rows.len());
                    slot.first_rows.extend(std::iter::repeat_n(&element, wanted).cloned());
                }
                let satisfied =
                    |totals: &Totals| totals.rows == 0 || totals.slots[slot].first_rows.len() == *limit;
                self.totals.iter().all(satisfied).then_some(slot + 1)
            }
        }
    }

    /// Fills `row` with the result before (side 0) or after (side 1), if the key has one, and clears the totals.
    #[inline]
    fn take_row(&mut self, side: usize, key: &Row, row: &mut Vec<Value>) -> bool {
        let totals = &mut self.totals[side];
        let rows = std::mem::take(&mut totals.rows);
        if totals.spellings.is_empty() {
            return false;
        }
        row.clear();
        for spelling in totals.spellings.drain(..) {
            let (mut key, mut spelling) = (&key[..], &spelling[..]);
            for column in 0..self.keys {
                let value = row::unpack_spelled(&mut key, &mut spelling);
                match row.get_mut(column) {
                    None => row.push(value),
                    Some(first) if value.cmp_spelled(first).is_lt() => *first = value,
                    Some(_) => {}
                }
            }
        }
        for (slot, (measure, _)) in totals.slots.iter_mut().zip(&self.measures) {
            row.push(match measure {
                Measure::Count(_) => Value::Int(std::mem::take(&mut slot.count)),
                Measure::Best(_) => slot.first_rows.pop().unwrap_or_default(),
                Measure::Top { .. } | Measure::Bag(_) => Value::array(slot.first_rows.drain(..)),
                Measure::Sum { kind, span, .. } => {
                    let total = match std::mem::take(&mut slot.sum) {
                        _ if rows > MAX_SUMMANDS => {
                            Err(Fault::new("one sum has more than 2^35 rows").fatal())
                        }
                        sum => sum.total(*kind),
                    };
                    total.unwrap_or_else(|fault| {
                        self.faults.borrow_mut().raise(span, fault, if side == 0 { -1 } else { 1 });
                        Value::Null
                    })
                }
            });
        }
        true
    }
}

//! The first half of a Reduce sums up one worker's rows by key in a hash table, before they are exchanged.
//!
//! The table only saves work, so it never spills. When the budget refuses it more memory, it is sent on and starts afresh.

use freshet_plan::primitive::{Measure, Reduce};
use freshet_plan::sum::ExactSum;
use freshet_plan::{BATCH_ROWS, Batch, SortKey, row};
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::{Capability, Operator};

use super::keys::{KeyNumbers, PackedKeys, rows_where};
use super::leaders::Leaders;
use super::slots;
use crate::exchange::{Context, Packed, Packet};
use crate::parcel::Changes;
use crate::time::retain;
use freshet_storage::{Reservation, Updates};
use timely::progress::Timestamp;

/// The table is sent on and emptied at this many keys, to bound its memory.
const MOST_KEYS: usize = 1 << 20;
/// If hardly any of this many keys has repeated, the table does not pay.
const TRIAL_KEYS: usize = 1 << 17;
/// Then so many rows pass it by before the next trial.
const ROWS_BETWEEN_TRIALS: usize = 1 << 21;
/// Keys sent at the end of an epoch before the index gets its turn, so that few are on their way at a time.
const KEYS_PER_TURN: usize = 1 << 14;

/// Lays out the rows of the Reduce's input number `input` in [`slots`]. If they are `append_only`, those that can
/// no longer be among a key's best are dropped.
pub fn combine<'scope, T: Timestamp>(
    rows: Changes<'scope, T>,
    reduce: &Reduce,
    input: usize,
    append_only: bool,
) -> Packed<'scope, T> {
    let scope = rows.scope();
    let mut combiner = Combiner::new(reduce, input, append_only, Context::of(scope).budget.reservation());
    Packed::new(rows.inner.unary_frontier(Pipeline, "Combine", |_, info| {
        let activator = scope.activator_for(info.address);
        let mut held: Option<Capability<T>> = None;
        move |(input, frontier), output| {
            input.for_each(|time, parcel| {
                let mut session = output.session(&time);
                combiner.add(&std::mem::take(parcel).batch, &mut |updates| {
                    session.give_container(&mut Packet(updates))
                });
                held = held.take().or_else(|| Some(retain(&time)));
            });
            if let Some(time) = held.take_if(|time| !frontier.less_equal(time.time())) {
                let mut session = output.session(&time);
                let is_done =
                    combiner.finish_time(&mut |updates| session.give_container(&mut Packet(updates)));
                drop(session);
                if !is_done {
                    held = Some(time);
                    activator.activate();
                }
            }
        }
    }))
}

/// One aggregate's state for each group.
enum Partial {
    /// The nulls in the column, which are rare. It ends after the last group that has any.
    Count(usize, Vec<i64>),
    Sum(usize, Vec<ExactSum>),
    Ranked(Ranked),
}

struct Ranked {
    order: Vec<SortKey>,
    skips_null: bool,
    /// Without them, each row is sent on at once.
    leaders: Option<Leaders>,
}

struct Combiner {
    key_columns: usize,
    batch_keys: PackedKeys,
    /// The group of each row of the batch.
    numbers: Vec<usize>,
    groups: KeyNumbers,
    totals: GroupTotals,
    rows_seen: usize,
    rows_to_pass: usize,
    reservation: Reservation,
}

/// By group.
struct GroupTotals {
    rows: Vec<i64>,
    /// With their slots.
    partials: Vec<(usize, Partial)>,
    /// How many groups have been sent on.
    sent: usize,
}

type Emit<'a> = &'a mut dyn FnMut(Updates);

impl Combiner {
    fn new(reduce: &Reduce, input: usize, append_only: bool, reservation: Reservation) -> Self {
        let own = reduce.aggregates.iter().enumerate().filter(|(_, aggregate)| aggregate.input == input);
        let partials = own.map(|(slot, aggregate)| {
            let partial = match (&aggregate.measure, slots::ranking(&aggregate.measure)) {
                (measure, Some((order, limit))) => Partial::Ranked(Ranked {
                    skips_null: matches!(measure, Measure::Best(_)),
                    leaders: (append_only && limit < usize::MAX / 2 && !order.is_empty())
                        .then(|| Leaders::new(limit)),
                    order,
                }),
                (Measure::Sum { column, .. }, None) => Partial::Sum(*column, Vec::new()),
                (count, None) => Partial::Count(count.columns()[0], Vec::new()),
            };
            (slot, partial)
        });
        Combiner {
            key_columns: reduce.keys,
            batch_keys: PackedKeys::default(),
            numbers: Vec::new(),
            groups: KeyNumbers::default(),
            totals: GroupTotals { rows: Vec::new(), partials: partials.collect(), sent: 0 },
            rows_seen: 0,
            rows_to_pass: 0,
            reservation,
        }
    }

    fn add(&mut self, batch: &Batch, emit: Emit) {
        if batch.is_empty() {
            return;
        }
        debug_assert_eq!(self.totals.sent, 0);
        self.batch_keys.fill(batch, self.key_columns, true);
        if self.rows_to_pass > 0 {
            self.rows_to_pass = self.rows_to_pass.saturating_sub(batch.len());
            self.numbers.clear();
            self.numbers.extend(0..batch.len());
            self.totals.add(batch, &self.numbers, &self.batch_keys, emit);
            return self.totals.flush(&self.batch_keys, emit);
        }
        self.groups.number(&self.batch_keys, &mut self.numbers);
        self.totals.add(batch, &self.numbers, &self.groups.keys, emit);
        self.rows_seen += batch.len();
        let groups = self.groups.keys.len();
        if groups >= TRIAL_KEYS && groups * 32 > self.rows_seen * 31 {
            self.rows_to_pass = ROWS_BETWEEN_TRIALS;
        }
        let fits = self.reservation.try_resize(self.groups.memory() + self.totals.memory());
        if groups >= MOST_KEYS || self.rows_to_pass > 0 || !fits {
            self.flush(emit);
        }
        if !fits {
            self.free();
        }
    }

    /// Gives the memory of an empty table back.
    fn free(&mut self) {
        (self.groups, self.totals.rows) = Default::default();
        self.totals.partials.iter_mut().for_each(|(_, partial)| match partial {
            Partial::Count(_, nulls) => nulls.shrink_to_fit(),
            Partial::Sum(_, sums) => sums.shrink_to_fit(),
            Partial::Ranked(ranked) => ranked.leaders.iter_mut().for_each(Leaders::shrink_to_fit),
        });
        self.reservation.resize(0);
    }

    fn flush(&mut self, emit: Emit) {
        self.totals.flush(&self.groups.keys, emit);
        self.groups.clear();
        self.rows_seen = 0;
    }

    /// Takes one turn, and tells whether it was the last. No rows come in between, as times run in lock step.
    fn finish_time(&mut self, emit: Emit) -> bool {
        if self.totals.rows.len() - self.totals.sent > KEYS_PER_TURN {
            self.totals.send(self.totals.sent + KEYS_PER_TURN, &self.groups.keys, emit);
            return false;
        }
        self.flush(emit);
        // The index can use the memory of a large table.
        if self.totals.rows.capacity() >= TRIAL_KEYS {
            self.free();
        }
        true
    }
}

impl GroupTotals {
    fn memory(&self) -> usize {
        let of_partial = |(_, partial): &(usize, Partial)| match partial {
            Partial::Count(_, nulls) => nulls.capacity() * size_of::<i64>(),
            Partial::Sum(_, sums) => sums.capacity() * size_of::<ExactSum>(),
            Partial::Ranked(ranked) => ranked.leaders.as_ref().map_or(0, Leaders::memory),
        };
        self.rows.capacity() * size_of::<i64>() + self.partials.iter().map(of_partial).sum::<usize>()
    }

    /// `numbers` has each row's place in `keys`.
    fn add(&mut self, batch: &Batch, numbers: &[usize], keys: &PackedKeys, emit: Emit) {
        let rows = || numbers.iter().copied().zip(batch.copies.iter().copied());
        let values = |column: usize| rows().zip(batch.columns[column].values(batch.len()));
        self.rows.resize(keys.len(), 0);
        let counts = &mut self.rows[..];
        rows().for_each(|(group, copies)| counts[group] += copies);
        for (slot, partial) in &mut self.partials {
            match partial {
                Partial::Count(column, nulls) => {
                    for ((group, copies), _) in values(*column).filter(|(_, value)| value.is_null()) {
                        nulls.resize(nulls.len().max(group + 1), 0);
                        nulls[group] += copies;
                    }
                }
                Partial::Sum(column, sums) => {
                    sums.resize_with(keys.len(), ExactSum::default);
                    values(*column).for_each(|((group, copies), value)| sums[group].add(value, copies));
                }
                Partial::Ranked(ranked) => ranked.add(*slot, batch, numbers, keys, emit),
            }
        }
    }

    /// Sends on the groups before `end`.
    fn send(&mut self, end: usize, keys: &PackedKeys, emit: Emit) {
        let groups = std::mem::replace(&mut self.sent, end)..end;
        let mut updates = Updates::with_room(groups.len().min(BATCH_ROWS));
        for (group, &rows) in groups.clone().zip(&self.rows[groups]) {
            let key = |out: &mut Vec<u8>| out.extend_from_slice(keys.key(group));
            for (slot, partial) in &mut self.partials {
                let slot = |out: &mut Vec<u8>| slots::put_slot(*slot, out);
                match partial {
                    Partial::Count(_, nulls) => {
                        let count = rows - nulls.get(group).unwrap_or(&0);
                        if count != 0 {
                            updates.push_with(key, slot, count);
                        }
                    }
                    Partial::Sum(_, sums) => sums[group].terms().for_each(|(term, amount)| {
                        let value = |out: &mut Vec<u8>| {
                            slot(out);
                            slots::put_term(term, out);
                        };
                        updates.push_with(key, value, amount);
                    }),
                    Partial::Ranked(Ranked { leaders: Some(leaders), .. }) => {
                        for (row, copies) in leaders.take(group) {
                            let value = |out: &mut Vec<u8>| {
                                slot(out);
                                out.extend_from_slice(&row);
                            };
                            updates.push_with(key, value, copies);
                        }
                    }
                    Partial::Ranked(_) => {}
                }
            }
            let spelling = |out: &mut Vec<u8>| {
                if !keys.spelling(group).is_empty() {
                    out.push(slots::SPELLING);
                    out.extend_from_slice(keys.spelling(group));
                }
            };
            // Where rows were only replaced, their number cancels.
            if rows != 0 {
                updates.push_with(key, spelling, rows);
            }
            if updates.len() >= BATCH_ROWS {
                emit(std::mem::replace(&mut updates, Updates::with_room(BATCH_ROWS)));
            }
        }
        emit(updates);
    }

    fn flush(&mut self, keys: &PackedKeys, emit: Emit) {
        self.send(self.rows.len(), keys, emit);
        self.sent = 0;
        self.rows.clear();
        self.partials.iter_mut().for_each(|(_, partial)| match partial {
            Partial::Count(_, nulls) => nulls.clear(),
            Partial::Sum(_, sums) => sums.clear(),
            Partial::Ranked(ranked) => ranked.leaders.iter_mut().for_each(|leaders| leaders.resize(0)),
        });
    }
}

impl Ranked {
    fn add(&mut self, slot: usize, batch: &Batch, numbers: &[usize], keys: &PackedKeys, emit: Emit) {
        let Ranked { order, skips_null, leaders } = self;
        let value = |key: &SortKey, row: usize| batch.columns[key.column].get(row);
        let pack = |row: usize, out: &mut Vec<u8>| {
            order.iter().for_each(|key| row::pack_directed(value(key, row), key.descending, out));
        };
        let counts = |row: &usize| !*skips_null || !value(&order[0], *row).is_null();
        let Some(leaders) = leaders else {
            let mut updates = Updates::with_room(batch.len());
            for row in (0..batch.len()).filter(counts) {
                let value = |out: &mut Vec<u8>| {
                    slots::put_slot(slot, out);
                    pack(row, out);
                };
                updates.push_with(
                    |out| out.extend_from_slice(keys.key(numbers[row])),
                    value,
                    batch.copies[row],
                );
            }
            return emit(updates);
        };
        leaders.resize(keys.len());
        let firsts = numbers.iter().zip(batch.columns[order[0].column].values(batch.len()));
        let contenders = rows_where(firsts.map(|(&group, first)| !leaders.rules_out(group, first, order[0])));
        leaders.prefetch(contenders.iter().map(|&row| numbers[row]));
        let mut bytes = Vec::new();
        for row in contenders.into_iter().filter(counts) {
            bytes.clear();
            pack(row, &mut bytes);
            leaders.offer(numbers[row], &bytes, batch.copies[row], order[0]);
        }
    }
}

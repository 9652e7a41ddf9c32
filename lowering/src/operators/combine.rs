//! The first half of a Reduce: sums up one worker's rows by key in a hash table, before they are exchanged.

use freshet_plan::primitive::{Measure, Reduce};
use freshet_plan::sum::ExactSum;
use freshet_plan::{BATCH_ROWS, Batch, Row, SortKey, row};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::{Capability, Operator};

use super::slots;
use crate::index::Updates;
use crate::parcel::{Changes, Epoch};

/// The table is sent on and emptied at this many keys, to bound its memory.
const MOST_KEYS: usize = 1 << 20;
/// It is emptied at this many already if hardly any key has repeated, so that it stays in cache.
const TRIAL_KEYS: usize = 1 << 14;
/// Every so many trials, the table may grow regardless, to find keys that repeat at a longer distance.
const LONG_TRIAL: (usize, usize) = (32, 1 << 17);

/// Lays out the rows of the Reduce's input number `input` in [`slots`]. If they are `append_only`, those that can
/// no longer be among a key's best are dropped.
pub fn combine<'scope>(
    rows: Changes<'scope>,
    reduce: &Reduce,
    input: usize,
    append_only: bool,
) -> Stream<'scope, Epoch, Updates> {
    let mut combiner = Combiner::new(reduce, input, append_only);
    rows.unary_frontier(Pipeline, "Combine", |_, _| {
        let mut held: Option<Capability<Epoch>> = None;
        move |(input, frontier), output| {
            input.for_each(|time, parcel| {
                let mut session = output.session(&time);
                combiner.add(&std::mem::take(parcel).batch, &mut |updates| session.give_container(updates));
                held = held.take().or_else(|| time.retain_least(0));
            });
            if let Some(time) = held.take_if(|time| !frontier.less_equal(time.time())) {
                let mut session = output.session(&time);
                combiner.flush(&mut |updates| session.give_container(updates));
            }
        }
    })
}

struct Group {
    /// The key, then its spelling.
    bytes: Row,
    key_len: u32,
    number: u32,
}

/// One aggregate's state for each group.
enum Partial {
    Count(usize, Vec<i64>),
    Sum(usize, Vec<ExactSum>),
    Ranked(Ranked),
}

struct Ranked {
    order: Vec<SortKey>,
    skips_null: bool,
    /// Without a limit, each row is sent on at once.
    limit: Option<usize>,
    leaders: Vec<Leaders>,
}

#[derive(Clone, Default)]
struct Leaders {
    /// Enough rows are known that do not come after this one.
    bar: Option<Row>,
    rows: Vec<(Row, i64)>,
}

impl Leaders {
    #[inline]
    fn offer(&mut self, row: &[u8], copies: i64, limit: usize) {
        if self
            .bar
            .as_ref()
            .is_none_or(|bar| Row::inline(row).map_or_else(|| row < &**bar, |short| short < *bar))
        {
            self.rows.push((Row::new(row), copies));
            if self.rows.len() > limit + limit / 2 {
                self.rows.sort_unstable();
                self.rows.truncate(limit);
                self.bar = self.rows.last().map(|(row, _)| row.clone());
            }
        }
    }
}

struct Combiner {
    keys: usize,
    groups: HashTable<Group>,
    rows: Vec<i64>,
    /// By slot.
    partials: Vec<(usize, Partial)>,
    rows_seen: usize,
    flushes: usize,
}

impl Combiner {
    fn new(reduce: &Reduce, input: usize, append_only: bool) -> Self {
        let own = reduce.aggregates.iter().enumerate().filter(|(_, aggregate)| aggregate.input == input);
        let partials = own.map(|(slot, aggregate)| {
            let partial = match (&aggregate.measure, slots::ranking(&aggregate.measure)) {
                (measure, Some((order, limit))) => Partial::Ranked(Ranked {
                    order,
                    skips_null: matches!(measure, Measure::Best(_)),
                    limit: Some(limit).filter(|limit| append_only && *limit < usize::MAX / 2),
                    leaders: Vec::new(),
                }),
                (Measure::Sum { column, .. }, None) => Partial::Sum(*column, Vec::new()),
                (count, None) => Partial::Count(count.columns()[0], Vec::new()),
            };
            (slot, partial)
        });
        Combiner {
            keys: reduce.keys,
            groups: HashTable::new(),
            rows: Vec::new(),
            partials: partials.collect(),
            rows_seen: 0,
            flushes: 0,
        }
    }

    fn add(&mut self, batch: &Batch, emit: &mut dyn FnMut(&mut Updates)) {
        let keys = PackedKeys::new(batch, self.keys);
        let numbers = self.group_numbers(&keys);
        let groups = self.groups.len();
        let rows = || {
            numbers.iter().zip(&batch.copies).enumerate().map(|(row, (&group, &copies))| (row, group, copies))
        };
        self.rows.resize(groups, 0);
        rows().for_each(|(_, group, copies)| self.rows[group] += copies);

        let mut bytes = Vec::new();
        for (slot, partial) in &mut self.partials {
            match partial {
                Partial::Count(column, counts) => {
                    counts.resize(groups, 0);
                    let present = rows().filter(|(row, ..)| !batch.columns[*column].get(*row).is_null());
                    present.for_each(|(_, group, copies)| counts[group] += copies);
                }
                Partial::Sum(column, sums) => {
                    sums.resize_with(groups, ExactSum::default);
                    rows().for_each(|(row, group, copies)| {
                        sums[group].add(batch.columns[*column].get(row), copies)
                    });
                }
                Partial::Ranked(Ranked { order, skips_null, limit, leaders }) => {
                    leaders.resize_with(if limit.is_some() { groups } else { 0 }, Leaders::default);
                    let mut updates =
                        Updates(Vec::with_capacity(if limit.is_some() { 0 } else { batch.len() }));
                    bytes.clear();
                    slots::put_slot(*slot, &mut bytes);
                    let slot_len = bytes.len();
                    for (row, group, copies) in rows() {
                        let value = |key: &SortKey| batch.columns[key.column].get(row);
                        if *skips_null && value(&order[0]).is_null() {
                            continue;
                        }
                        bytes.truncate(slot_len);
                        order
                            .iter()
                            .for_each(|key| row::pack_directed(value(key), key.descending, &mut bytes));
                        match limit {
                            Some(limit) => leaders[group].offer(&bytes, copies, *limit),
                            None => updates.push(Row::new(keys.key(row)), Row::new(&bytes), copies),
                        }
                    }
                    emit(&mut updates);
                }
            }
        }

        self.rows_seen += batch.len();
        let trial = if self.flushes.is_multiple_of(LONG_TRIAL.0) { LONG_TRIAL.1 } else { TRIAL_KEYS };
        if groups >= MOST_KEYS || (groups >= trial && groups * 10 > self.rows_seen * 9) {
            self.flush(emit);
        }
    }

    /// Hashes first, so that the loop that probes is short and its cache misses overlap.
    fn group_numbers(&mut self, keys: &PackedKeys) -> Vec<usize> {
        let hashed = (0..keys.ends.len()).map(|row| match Row::inline(keys.with_spelling(row)) {
            Some(short) => (short.stable_hash(), Some(short)),
            None => (Row::stable_hash_of(keys.with_spelling(row)), None),
        });
        let hashed = Vec::from_iter(hashed);
        let numbers = hashed.iter().enumerate().map(|(row, (hash, short))| {
            let known =
                short.as_ref().and_then(|short| self.groups.find(*hash, |group| group.bytes == *short));
            if let Some(group) = known {
                return group.number as usize;
            }
            let (bytes, next) = (keys.with_spelling(row), self.groups.len() as u32);
            let entry =
                self.groups.entry(*hash, |group| *group.bytes == *bytes, |group| group.bytes.stable_hash());
            match entry {
                Entry::Occupied(entry) => entry.get().number as usize,
                Entry::Vacant(entry) => {
                    entry.insert(Group {
                        bytes: Row::new(bytes),
                        key_len: keys.key(row).len() as u32,
                        number: next,
                    });
                    next as usize
                }
            }
        });
        numbers.collect()
    }

    fn flush(&mut self, emit: &mut dyn FnMut(&mut Updates)) {
        let (mut updates, mut bytes) = (Updates::default(), Vec::new());
        for Group { bytes: spelled_key, key_len, number } in self.groups.drain() {
            let (group, key_len) = (number as usize, key_len as usize);
            let (key, spelling) = match spelled_key.split_at(key_len) {
                (_, []) => (spelled_key, Row::default()),
                (key, spelling) => (Row::new(key), Row::new(&[&[slots::SPELLING], spelling].concat())),
            };
            for (slot, partial) in &mut self.partials {
                bytes.clear();
                slots::put_slot(*slot, &mut bytes);
                let slot_len = bytes.len();
                match partial {
                    Partial::Count(_, counts) => updates.push(key.clone(), Row::new(&bytes), counts[group]),
                    Partial::Sum(_, sums) => sums[group].terms().for_each(|(term, amount)| {
                        bytes.truncate(slot_len);
                        slots::put_term(term, &mut bytes);
                        updates.push(key.clone(), Row::new(&bytes), amount);
                    }),
                    Partial::Ranked(ranked) => {
                        let rows = ranked.leaders.get_mut(group).into_iter().flat_map(|it| it.rows.drain(..));
                        rows.for_each(|(row, copies)| updates.push(key.clone(), row, copies));
                    }
                }
            }
            updates.push(key, spelling, self.rows[group]);
            if updates.0.len() >= 4 * BATCH_ROWS {
                emit(&mut std::mem::take(&mut updates));
            }
        }
        emit(&mut updates);
        self.rows.clear();
        self.partials.iter_mut().for_each(|(_, partial)| match partial {
            Partial::Count(_, counts) => counts.clear(),
            Partial::Sum(_, sums) => sums.clear(),
            Partial::Ranked(ranked) => ranked.leaders.clear(),
        });
        self.rows_seen = 0;
        self.flushes += 1;
    }
}

/// The keys of a batch, each followed by its spelling, end to end.
struct PackedKeys {
    bytes: Vec<u8>,
    /// For each row, where its key and where its spelling ends.
    ends: Vec<(usize, usize)>,
}

impl PackedKeys {
    fn new(batch: &Batch, keys: usize) -> Self {
        let mut bytes = Vec::with_capacity(batch.len() * 16);
        let ends = (0..batch.len()).map(|row| {
            let key = || batch.columns[..keys].iter().map(|column| column.get(row));
            key().for_each(|value| row::pack_key(value, &mut bytes));
            let key_end = bytes.len();
            row::pack_spellings(key(), &mut bytes);
            (key_end, bytes.len())
        });
        PackedKeys { ends: ends.collect(), bytes }
    }

    #[inline]
    fn start(&self, row: usize) -> usize {
        row.checked_sub(1).map_or(0, |previous| self.ends[previous].1)
    }

    #[inline]
    fn key(&self, row: usize) -> &[u8] {
        &self.bytes[self.start(row)..self.ends[row].0]
    }

    #[inline]
    fn with_spelling(&self, row: usize) -> &[u8] {
        &self.bytes[self.start(row)..self.ends[row].1]
    }
}

//! Packs rows on their way to the part of the table that holds their key.
//!
//! Rows that follow one another with one key are a **run**. A change of a value gives such runs, since its old and its new row meet
//! the same partners. Each part gets two streams of bytes:
//!
//! - **Cells** of four bytes, which are read and written a column at a time. The first of a row has its copies, and a lowest bit that
//!   says whether a run starts. Then each measured column has one, which is a small int or a mark.
//! - For each run, the length of its key and that key. A run with more to say has [`LONG`] and three lengths, and then its key, the
//!   key's spelling, and the packed values for which its cells have only a mark.

use std::collections::BTreeSet;

use freshet_plan::primitive::Reduce;
use freshet_plan::{BATCH_ROWS, Batch, Column, ColumnBuilder, Row, Value, row};
use freshet_storage::{Share, Updates, append, varint};
use timely::progress::Timestamp;

use super::super::keys::{PackedKeys, rows_where};
use super::super::stateless::each_parcel;
use crate::exchange::{Packed, Packet};
use crate::parcel::{Changes, Parcel};

/// The parts of each worker's table.
pub const PARTS: usize = 64;

const LONG: u8 = u8::MAX;
/// The two marks are below every small int, and can be doubled.
const PACKED: i32 = i32::MIN / 2;
const NULL: i32 = PACKED + 1;

type Cell = [u8; 4];

/// The runs of one part.
#[derive(Clone, Default)]
pub struct Streams {
    cells: Vec<u8>,
    keys: Vec<u8>,
}

impl Streams {
    /// Adds an update that [`in_runs`] has made to the streams of its part.
    pub fn receive(parts: &mut [Streams], key: &[u8], bytes: &[u8]) {
        let label = usize::from(key[key.len() - 1]);
        let Streams { cells, keys } = &mut parts[label / 2];
        [cells, keys][label % 2].extend_from_slice(bytes);
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn memory(&self) -> usize {
        size_of::<Streams>() + self.cells.capacity() + self.keys.capacity()
    }

    pub fn clear(&mut self) {
        self.cells.clear();
        self.keys.clear();
    }

    pub fn unread(&self) -> Unread<'_> {
        Unread { cells: self.cells.as_chunks().0, keys: &self.keys }
    }
}

/// What is left of the streams of a part.
pub struct Unread<'a> {
    cells: &'a [Cell],
    keys: &'a [u8],
}

/// Each packet is addressed to one worker.
pub fn in_runs<'scope, T: Timestamp>(rows: Changes<'scope, T>, reduce: &Reduce) -> Packed<'scope, T> {
    let (keys, measured, workers) = (reduce.keys, measured_columns(reduce), rows.scope().peers());
    let mut parts = vec![Streams::default(); workers * PARTS];
    let logic = move |_: &T, Parcel { batch, .. }, emit: &mut dyn FnMut(Packet)| {
        if batch.is_empty() {
            return;
        }
        let mut filled = deal(&batch, keys, &measured, &mut parts);
        filled.sort_unstable();
        for of_worker in filled.chunk_by(|a, b| a / PARTS == b / PARTS) {
            let bytes = of_worker.iter().map(|part| 32 + parts[*part].cells.len() + parts[*part].keys.len());
            let mut packet = Packet(Updates::with_room(bytes.sum::<usize>() / 32));
            for &part in of_worker {
                let Streams { cells, keys } = &mut parts[part];
                for (label, stream) in (2 * (part % PARTS) as u8..).zip([cells, keys]) {
                    packet.push_addressed(part / PARTS, label, stream);
                    stream.clear();
                    stream.shrink_to(1 << 12);
                }
            }
            emit(packet);
        }
    };
    each_parcel(rows, "Runs", Box::new(logic))
}

fn measured_columns(reduce: &Reduce) -> Vec<usize> {
    let columns = reduce.aggregates.iter().flat_map(|aggregate| aggregate.measure.columns());
    Vec::from_iter(BTreeSet::from_iter(columns))
}

/// Appends each run to the streams of its key, and gives the parts that it has added to.
#[inline(never)]
fn deal(batch: &Batch, keys: usize, measured: &[usize], parts: &mut [Streams]) -> Vec<usize> {
    let is_start = starts_of_runs(batch, keys);
    let (cells, has_packed) = cells_of(batch, measured, &is_start);
    let (starts, mut packed) = (rows_where(is_start.into_iter()), PackedKeys::default());
    packed.fill_rows(batch, starts[..starts.len() - 1].iter().copied(), keys, true);
    let (width, mut filled, mut values) = (1 + measured.len(), Vec::new(), Vec::new());
    for (&[start, end], (bytes, key_len, len)) in starts.array_windows().zip(packed.spans()) {
        let part = Share::index_for(Row::stable_hash_of_start(bytes, key_len), parts.len());
        let out = &mut parts[part];
        if out.is_empty() {
            filled.push(part);
        }
        append(cells.as_flattened(), 4 * width * start..4 * width * end, &mut out.cells);
        if len == key_len && len < LONG.into() && !has_packed {
            out.keys.push(len as u8);
            append(bytes, 0..len, &mut out.keys);
            continue;
        }
        for row in start..end {
            let mut cells = cells[row * width..].iter().map(|cell| i32::from_le_bytes(*cell));
            if cells.next().is_some_and(|first| first >> 1 == PACKED) {
                row::pack(&Value::Int(batch.copies[row]), &mut values);
            }
            for (column, _) in measured.iter().zip(cells).filter(|(_, cell)| *cell == PACKED) {
                row::pack(batch.columns[*column].get(row), &mut values);
            }
        }
        out.keys.push(LONG);
        [key_len, len - key_len, values.len()]
            .into_iter()
            .for_each(|len| varint::put(len as u64, &mut out.keys));
        out.keys.extend_from_slice(&bytes[..len]);
        out.keys.append(&mut values);
    }
    filled
}

/// Whether a run starts at each row, and a last one after them.
fn starts_of_runs(batch: &Batch, keys: usize) -> Vec<bool> {
    let mut is_start = vec![false; batch.len() + 1];
    (is_start[0], is_start[batch.len()]) = (true, true);
    for column in &batch.columns[..keys] {
        let later = is_start[1..batch.len()].iter_mut();
        match column.ints() {
            Some(ints) => later.zip(ints.array_windows()).for_each(|(is_start, [a, b])| *is_start |= a != b),
            None => later.zip(0..).for_each(|(is_start, row)| *is_start |= !column.is_same_in(row, row + 1)),
        }
    }
    is_start
}

/// The cells of all rows, and whether any says that its value is packed.
fn cells_of(batch: &Batch, measured: &[usize], is_start: &[bool]) -> (Vec<Cell>, bool) {
    let width = 1 + measured.len();
    let (mut cells, mut has_packed) = (vec![[0; 4]; batch.len() * width], false);
    let mut small = |int: i64| {
        let is_small = (i64::from(NULL) + 1..-i64::from(PACKED)).contains(&int);
        has_packed |= !is_small;
        if is_small { int as i32 } else { PACKED }
    };
    for (row, (copies, is_start)) in cells.chunks_exact_mut(width).zip(batch.copies.iter().zip(is_start)) {
        row[0] = (small(*copies) << 1 | i32::from(*is_start)).to_le_bytes();
    }
    for (at, column) in (1..).zip(measured.iter().map(|column| &batch.columns[*column])) {
        let rows = cells.chunks_exact_mut(width);
        match column.ints() {
            Some(ints) => rows.zip(ints).for_each(|(row, int)| row[at] = small(*int).to_le_bytes()),
            None => rows.zip(column.values(batch.len())).for_each(|(row, value)| {
                let cell = match value {
                    Value::Null => NULL,
                    Value::Int(int) => small(*int),
                    _ => small(i64::MAX),
                };
                row[at] = cell.to_le_bytes();
            }),
        }
    }
    (cells, has_packed)
}

/// Some runs, unpacked.
pub struct Runs {
    measured: Vec<usize>,
    /// That of each run.
    pub keys: PackedKeys,
    /// The run of each row.
    pub runs: Vec<usize>,
    pub has_spellings: bool,
}

impl Runs {
    pub fn new(reduce: &Reduce) -> Runs {
        let (keys, runs, has_spellings) = Default::default();
        Runs { measured: measured_columns(reduce), keys, runs, has_spellings }
    }

    /// Takes the next runs in place of those that it holds. In their rows only the measured columns are set.
    #[inline(never)]
    pub fn unpack(&mut self, unread: &mut Unread) -> Option<Batch> {
        let (packed, width) = (self.take_keys(&mut unread.keys), 1 + self.measured.len());
        let (mut run, count) = (usize::MAX, self.keys.len());
        let firsts = unread.cells.iter().step_by(width).map(|cell| {
            run = run.wrapping_add(usize::from(cell[0] & 1));
            run
        });
        self.runs.clear();
        self.runs.extend(firsts.take_while(|run| *run < count));
        let rows =
            unread.cells.split_off(..self.runs.len() * width).filter(|_| count > 0)?.chunks_exact(width);
        let cells = |at: usize| rows.clone().map(move |row| i32::from_le_bytes(row[at]));

        let (mut copies, mut packed) =
            (Vec::from_iter(cells(0).map(|first| i64::from(first >> 1))), &packed[..]);
        let is_plain = |at: usize| cells(at).fold(true, |is_plain, cell| is_plain & (cell > NULL));
        let mut builders = Vec::from_iter(
            (1..width).map(|at| (!is_plain(at)).then(|| ColumnBuilder::with_room(copies.len()))),
        );
        if !packed.is_empty() || builders.iter().any(Option::is_some) {
            for (row, copies) in rows.clone().zip(&mut copies) {
                if *copies == i64::from(PACKED) {
                    *copies = row::unpack_int(&mut packed);
                }
                for (builder, cell) in
                    builders.iter_mut().zip(&row[1..]).filter_map(|(it, cell)| Some((it.as_mut()?, cell)))
                {
                    match i32::from_le_bytes(*cell) {
                        PACKED => builder.push_clone(&row::unpack(&mut packed)),
                        NULL => builder.push(Value::Null),
                        int => builder.push_int(int.into()),
                    }
                }
            }
        }
        let mut columns = Vec::new();
        for ((at, column), builder) in (1..).zip(&self.measured).zip(builders) {
            columns.resize_with(*column, || Column::constant(Value::Null));
            columns.push(
                builder.map_or_else(
                    || Column::of_ints(cells(at).map(i64::from).collect()),
                    ColumnBuilder::finish,
                ),
            );
        }
        Some(Batch { columns, copies })
    }

    /// Takes the keys of the next runs off the front of the bytes, and gives the packed values of those runs.
    fn take_keys(&mut self, bytes: &mut &[u8]) -> Vec<u8> {
        let (mut rest, mut packed) = (*bytes, Vec::new());
        self.keys.clear();
        self.has_spellings = false;
        for _ in 0..BATCH_ROWS {
            match rest.split_off_first() {
                None => break,
                Some(&LONG) => {
                    let [key_len, spelling_len, packed_len] =
                        [(); 3].map(|()| varint::take(&mut rest) as usize);
                    self.keys.push(rest, key_len, spelling_len);
                    self.has_spellings |= spelling_len > 0;
                    let values;
                    (values, rest) = rest[key_len + spelling_len..].split_at(packed_len);
                    packed.extend_from_slice(values);
                }
                Some(&len) => {
                    self.keys.push(rest, len.into(), 0);
                    rest = &rest[len.into()..];
                }
            }
        }
        *bytes = rest;
        packed
    }

    /// The packed key of a row.
    pub fn key(&self, row: usize) -> &[u8] {
        self.keys.key(self.runs[row])
    }
}

#[cfg(test)]
mod tests {
    use freshet_plan::BatchBuilder;
    use proptest::prelude::*;

    use super::*;

    fn ints() -> impl Strategy<Value = i64> {
        let edges = [i64::MIN, PACKED.into(), NULL.into(), i64::from(NULL) + 1, (1 << 30) - 1, 1 << 30];
        prop_oneof![4 => -2..3_i64, 1 => prop::sample::select(edges.to_vec())]
    }

    fn values() -> impl Strategy<Value = Value> {
        let others = [Value::Null, Value::double(1.0), "a".into(), "x".repeat(300).into()];
        prop_oneof![6 => ints().prop_map(Value::Int), 1 => prop::sample::select(others.to_vec())]
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn rows_come_out_of_their_runs_as_they_went_in(rows in prop::collection::vec((values(), values(), ints()), 1..8)) {
            let (mut builder, mut parts) = (BatchBuilder::new(2), [Streams::default()]);
            rows.iter().for_each(|(key, value, copies)| builder.push([key.clone(), value.clone()], *copies));
            deal(&builder.take(), 1, &[1], &mut parts);
            let (keys, runs, has_spellings) = Default::default();
            let mut runs = Runs { measured: vec![1], keys, runs, has_spellings };
            let batch = runs.unpack(&mut parts[0].unread()).unwrap();
            prop_assert_eq!(batch.len(), rows.len());
            for (at, (key, value, copies)) in rows.iter().enumerate() {
                let unpacked = row::unpack_spelled(&mut runs.key(at), &mut runs.keys.spelling(runs.runs[at]));
                prop_assert!(unpacked.cmp_spelled(key).is_eq() && batch.columns[1].get(at).cmp_spelled(value).is_eq());
                prop_assert_eq!(batch.copies[at], *copies);
            }
        }
    }
}

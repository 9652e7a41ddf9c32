//! Packs rows on their way to the part of the table that holds their key.
//!
//! Rows that follow one another with one key are a **run**. A change of a value gives such runs, since its old and its new row meet
//! the same partners. A run is the lengths of its key and the key's spelling, those two, and then each row: a byte with its sign and
//! whether the run goes on, and its measured columns. An update holds the runs of a batch for one part.

use std::collections::BTreeSet;

use freshet_plan::primitive::Reduce;
use freshet_plan::{BATCH_ROWS, Batch, Column, ColumnBuilder, Row, Value, row};
use freshet_storage::{Share, append, varint};
use timely::progress::Timestamp;

use super::super::keys::{PackedKeys, rows_where};
use super::super::stateless::each_parcel;
use crate::exchange::{Packed, Packet};
use crate::parcel::{Changes, Parcel};

/// The parts of each worker's table.
pub const PARTS: usize = 64;

const GOES_ON: u8 = 1;
const IS_NEGATIVE: u8 = 2;
/// Says that the copies follow, which are else 1 or -1.
const HAS_COPIES: u8 = 4;
/// A value starts with one of these. Four bytes follow the first, which are read and written far faster than a packed int.
const SMALL_INT: u8 = 0;
const NULL: u8 = 1;
const PACKED: u8 = 2;

/// Each packet is addressed to one worker. The key of an update ends with its part.
pub fn in_runs<'scope, T: Timestamp>(rows: Changes<'scope, T>, reduce: &Reduce) -> Packed<'scope, T> {
    let (keys, measured, workers) = (reduce.keys, measured_columns(reduce), rows.scope().peers());
    let mut piles = vec![Vec::new(); workers * PARTS];
    let logic = move |_: &T, Parcel { batch, .. }, emit: &mut dyn FnMut(Packet)| {
        if batch.is_empty() {
            return;
        }
        let mut filled = deal(&batch, keys, &measured, &mut piles);
        filled.sort_unstable();
        for of_worker in filled.chunk_by(|a, b| a / PARTS == b / PARTS) {
            let mut packet = Packet::default();
            for &pile in of_worker {
                packet.push_addressed(pile / PARTS, (pile % PARTS) as u8, &piles[pile]);
                piles[pile].clear();
                piles[pile].shrink_to(1 << 12);
            }
            emit(packet);
        }
    };
    each_parcel(rows, "Runs", Box::new(logic))
}

fn measured_columns(reduce: &Reduce) -> Vec<usize> {
    Vec::from_iter(BTreeSet::from_iter(
        reduce.aggregates.iter().flat_map(|aggregate| aggregate.measure.columns()),
    ))
}

/// Appends each run to the pile of its key, and gives the piles that it has added to.
fn deal(batch: &Batch, keys: usize, measured: &[usize], piles: &mut [Vec<u8>]) -> Vec<usize> {
    let mut is_start = vec![false; batch.len() + 1];
    (is_start[0], is_start[batch.len()]) = (true, true);
    for column in &batch.columns[..keys] {
        if let Some(ints) = column.ints() {
            is_start[1..]
                .iter_mut()
                .zip(ints.array_windows())
                .for_each(|(is_start, [a, b])| *is_start |= a != b);
            continue;
        }
        let pairs = column.values(batch.len()).zip(column.values(batch.len()).skip(1));
        is_start[1..]
            .iter_mut()
            .zip(pairs)
            .for_each(|(is_start, (a, b))| *is_start |= a.cmp_spelled(b).is_ne());
    }
    let (starts, mut packed) = (rows_where(is_start.into_iter()), PackedKeys::default());
    packed.fill_rows(batch, starts[..starts.len() - 1].iter().copied(), keys, true);
    let measured = Vec::from_iter(measured.iter().map(|at| (batch.columns[*at].ints(), &batch.columns[*at])));
    let mut filled = Vec::new();
    for (run, (&[start, end], (bytes, len))) in starts.array_windows().zip(packed.starts()).enumerate() {
        let key_len = packed.key(run).len();
        let pile = Share::index_for(Row::stable_hash_of_start(bytes, key_len), piles.len());
        let out = &mut piles[pile];
        if out.is_empty() {
            filled.push(pile);
        }
        match u8::try_from(len) {
            Ok(len @ ..0x80) => out.extend_from_slice(&[key_len as u8, len - key_len as u8]),
            _ => [key_len, len - key_len].into_iter().for_each(|len| varint::put(len as u64, out)),
        }
        append(bytes, 0..len, out);
        for row in start..end {
            let (copies, goes_on) = (batch.copies[row], u8::from(row + 1 < end) * GOES_ON);
            if copies.unsigned_abs() == 1 {
                out.push(goes_on | copies as u8 & IS_NEGATIVE);
            } else {
                out.push(goes_on | HAS_COPIES);
                varint::put_signed(copies, out);
            }
            for (ints, column) in &measured {
                match ints {
                    Some(ints) => put_int(ints[row], out),
                    None => match column.get(row) {
                        Value::Int(int) => put_int(*int, out),
                        Value::Null => out.push(NULL),
                        other => put_packed(other, out),
                    },
                }
            }
        }
    }
    filled
}

#[inline(always)]
fn put_int(int: i64, out: &mut Vec<u8>) {
    match (int as i32).to_le_bytes() {
        [a, b, c, d] if i64::from(int as i32) == int => out.extend_from_slice(&[SMALL_INT, a, b, c, d]),
        _ => put_packed(&Value::Int(int), out),
    }
}

#[inline(never)]
fn put_packed(value: &Value, out: &mut Vec<u8>) {
    out.push(PACKED);
    varint::put_with_length(out, |out| row::pack(value, out));
}

#[inline(always)]
fn take_value(bytes: &mut &[u8], column: &mut ColumnBuilder) {
    match *bytes {
        [SMALL_INT, a, b, c, d, rest @ ..] => {
            column.push_int(i32::from_le_bytes([*a, *b, *c, *d]).into());
            *bytes = rest;
        }
        [NULL, rest @ ..] => {
            column.push(Value::Null);
            *bytes = rest;
        }
        _ => {
            *bytes = &bytes[1..];
            column.push(row::unpack(&mut varint::take_bytes(bytes)));
        }
    }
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
        let (measured, (keys, runs, has_spellings)) = (measured_columns(reduce), Default::default());
        Runs { measured, keys, runs, has_spellings }
    }

    /// Takes runs off the front of the bytes, in place of those that it holds. In their rows only the measured columns are set.
    pub fn unpack(&mut self, bytes: &mut &[u8]) -> Batch {
        let (Runs { measured, keys, runs, has_spellings }, mut rest) = (self, *bytes);
        let room = rest.len().min(BATCH_ROWS + 8);
        let (mut values, mut copies) = (
            Vec::from_iter(measured.iter().map(|_| ColumnBuilder::with_room(room))),
            Vec::with_capacity(room),
        );
        keys.clear();
        runs.clear();
        *has_spellings = false;
        while copies.len() < BATCH_ROWS && !rest.is_empty() {
            let (key_len, spelling_len) =
                (varint::take(&mut rest) as usize, varint::take(&mut rest) as usize);
            let (run, mut sign) = (keys.len(), GOES_ON);
            keys.push(rest, key_len, spelling_len);
            rest = &rest[key_len + spelling_len..];
            *has_spellings |= spelling_len > 0;
            while sign & GOES_ON != 0 {
                (sign, rest) = (rest[0], &rest[1..]);
                copies.push(if sign & HAS_COPIES == 0 {
                    1 - i64::from(sign & IS_NEGATIVE)
                } else {
                    varint::take_signed(&mut rest)
                });
                runs.push(run);
                values.iter_mut().for_each(|column| take_value(&mut rest, column));
            }
        }
        let mut columns = Vec::new();
        for (at, values) in measured.iter().zip(values) {
            columns.resize_with(*at, || Column::constant(Value::Null));
            columns.push(values.finish());
        }
        *bytes = rest;
        Batch { columns, copies }
    }

    /// The packed key of a row.
    pub fn key(&self, row: usize) -> &[u8] {
        self.keys.key(self.runs[row])
    }
}

//! Cuts the items of each large key into ranges, from a sample that their hashes pick.
//!
//! Items that agree in their first bits form a **cell**, and a key's cut says how many bits. That number follows from
//! how densely the items lie, so it stays as it is while rows are added at the end, and no earlier row changes its
//! range. A cell that is far fuller than the others is cut further, at sampled items.

use super::items::written;
use super::tables::entry;
use super::{Cutting, bags, bytes, int, step};
use crate::build::{BYTES_PER_ROW, is_sampled};
use crate::builtins;
use crate::expr::Expr;
use crate::primitive::Node;
use crate::stream::Pace;
use crate::value::{Value, items};

/// A key with fewer samples is a single range, and this many lie between the borders in a full cell.
pub const SAMPLES_PER_RANGE: u64 = 8;
const LEAST_SAMPLES_PER_CELL: usize = 4;
const MOST_SAMPLES_PER_CELL: usize = 128;
/// A sample of a long item stands for more bytes, so fewer of them fill a cell. Items that lie evenly must not, since each new border
/// changes the cut.
const MOST_SAMPLED_BYTES_PER_CELL: usize = 48 * BYTES_PER_ROW as usize;
/// A sample that is alone in its cell stands for rows that may each be alone in theirs, so few may be.
const SAMPLES_PER_LONER: usize = 256;

impl Cutting {
    /// From rows of a key and an item, the key, the item's range and the item. The ranges of a key sort as its items do,
    /// and are null if it has only one. The cuts are made for the rows of `sampled`. A row is placed by `place`, which is its
    /// item or the start of that.
    pub(super) fn ranged(self, rows: &Node, sampled: &Node, place: Expr) -> Node {
        self.ranged_finely(rows, sampled, place, &[0])
    }

    /// The same with several ranges for each row, whose cells are made of so many more bits.
    pub(super) fn ranged_finely(self, rows: &Node, sampled: &Node, place: Expr, more_bits: &[usize]) -> Node {
        let [key, item, table] = [0, 1, 2].map(Expr::Column);
        let columns = |range: &dyn Fn(usize) -> Expr| {
            [vec![key.clone()], more_bits.iter().map(|bits| range(*bits)).collect(), vec![item.clone()]]
                .concat()
        };
        // What comes from a socket is held in memory anyway.
        if rows.pace() != Pace::Fixed {
            return rows.project(columns(&|_| Expr::NULL));
        }
        let rate = self.rows_per_sample;
        let is_sample = step("is_sample", rate, vec![item.clone()], move |it| is_sampled(it[0], rate).into());
        let cut = step("cut", rate, Expr::columns([1]), move |it| cut(items(it[0]), rate));
        let cuts = bags(sampled.filter(is_sample).distinct(), 1)
            .project(vec![key.clone(), cut])
            .filter(builtins::not_null(Expr::Column(1)));
        let range = |more_bits: usize| {
            step("range", more_bits, vec![table.clone(), key.clone(), place.clone()], move |it| {
                entry(it[0], it[1]).map_or(Value::Null, |cut| range(cut, it[2], more_bits))
            })
        };
        self.with_table(rows, &cuts).project(columns(&range))
    }
}

/// The bits that make a cell and the borders within full cells, or null for a key that is not cut.
fn cut(samples: &[Value], rate: u64) -> Value {
    if samples.len() < SAMPLES_PER_RANGE as usize {
        return Value::Null;
    }
    // Two neighbours are in different cells if those are made of more bits than they share.
    let shared = Vec::from_iter(samples.array_windows().map(|[a, b]| shared_bits(bytes(a), bytes(b))));
    let with_nearest = |at: usize| shared[at.saturating_sub(1)].max(shared[at.min(shared.len() - 1)]);
    let nth = |mut bits: Vec<usize>, place: usize| *bits.select_nth_unstable(place).1;
    let for_few_cells = nth(shared.clone(), samples.len() / LEAST_SAMPLES_PER_CELL - 1);
    let for_few_loners =
        nth((0..samples.len()).map(with_nearest).collect(), 2 + samples.len() / SAMPLES_PER_LONER);
    // In steps of two bits, fewer changes of the sample move it.
    let bits = for_few_cells.min(for_few_loners) & !1;
    let borders = samples
        .chunk_by(|a, b| shared_bits(bytes(a), bytes(b)) >= bits)
        .filter(|cell| is_full(cell))
        .flatten()
        .filter(|sample| is_sampled(sample, rate * SAMPLES_PER_RANGE));
    Value::tuple([Value::Int(bits as i64), Value::array(borders.cloned())])
}

fn is_full(cell: &[Value]) -> bool {
    let lengths = cell.iter().map(|sample| bytes(sample).len().min(BYTES_PER_ROW as usize));
    cell.len() > MOST_SAMPLES_PER_CELL || lengths.sum::<usize>() > MOST_SAMPLED_BYTES_PER_CELL
}

fn shared_bits(a: &[u8], b: &[u8]) -> usize {
    let same = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    8 * same + a.get(same).zip(b.get(same)).map_or(0, |(a, b)| (a ^ b).leading_zeros() as usize)
}

/// The least bytes that an item of the same range can have: the start of its cell, or a later border.
fn range(cut: &Value, item: &Value, more_bits: usize) -> Value {
    let (bits, borders) = (int(cut.element(0)) as usize + more_bits, items(cut.element(1)));
    let cell = written(|out| {
        out.extend_from_slice(bytes(item).get(..bits / 8).unwrap_or(bytes(item)));
        let part = bytes(item).get(bits / 8).map(|byte| byte & !(0xff >> (bits % 8)));
        out.extend(part.filter(|part| *part != 0));
    });
    let border = borders[..borders.partition_point(|border| bytes(border) <= bytes(item))].last();
    border.filter(|border| bytes(border) > bytes(&cell)).cloned().unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use super::super::items::{put_evenly, put_sorted};
    use super::*;

    const RATE: u64 = 16;

    fn item(time: i64) -> Value {
        written(|out| put_sorted(&Value::Int(time), false, out))
    }

    fn cut_of(times: &[i64]) -> Value {
        let all = times.iter().map(|time| item(*time));
        cut(&Vec::from_iter(all.filter(|item| is_sampled(item, RATE))), RATE)
    }

    #[test]
    fn ranges_are_in_order_and_neither_huge_nor_many() {
        let even = Vec::from_iter((0..50_000).map(|at| 1_700_000_000 + 7 * at));
        let burst = Vec::from_iter((0..5_000).map(|at| at << 30).chain((0..45_000).map(|at| (1 << 50) + at)));
        for times in [even, burst] {
            let cut = cut_of(&times);
            let ranges = Vec::from_iter(times.iter().map(|time| range(&cut, &item(*time), 0)));
            assert!(ranges.is_sorted());
            let sizes = Vec::from_iter(ranges.chunk_by(Value::eq).map(<[_]>::len));
            assert!(sizes.len() <= times.len() / (2 * RATE as usize), "{}", sizes.len());
            assert!(sizes.iter().all(|size| *size <= 2 * MOST_SAMPLES_PER_CELL * RATE as usize));
        }
    }

    #[test]
    fn long_rows_that_count_from_zero_get_no_borders() {
        let item = |number: i64| {
            written(|out| {
                put_evenly(&Value::Int(number), false, out);
                out.extend([b'x'; 200]);
            })
        };
        let samples = Vec::from_iter((0..100_000).map(item).filter(|item| is_sampled(item, RATE)));
        assert_eq!(items(cut(&samples, RATE).element(1)).len(), 0);
    }

    #[test]
    fn rows_at_the_end_seldom_change_the_cut() {
        let times = Vec::from_iter((0..60_000).map(|at| 1_700_000_000 + 7 * at));
        let cuts = Vec::from_iter((30..=60).map(|days| cut_of(&times[..days * 1000])));
        assert!(cuts.chunk_by(Value::eq).count() <= 2, "{cuts:?}");
    }
}

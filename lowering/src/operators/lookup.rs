//! This is half a join, for inputs that are read once: rows look their partners up in the arrangement of the other side.
//!
//! A side is arranged so that later changes of the other can find it. If there will be none, its rows can stream past.
//! Those that come before the other side is complete are left to the ordinary join, as all are if that side is on disk. So are those whose key has many
//! partners, since that join adds equal rows up before it multiplies them, and those with a long partner, since that
//! join unpacks it once for all its pairs.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use freshet_plan::{Batch, BatchBuilder, Column};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;
use timely::dataflow::operators::generic::OutputBuilder;
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use timely::progress::Timestamp;

use super::join::copies_of_pair;
use super::keys::PackedKeys;
use super::stateless::keyed;
use crate::exchange::{Context, by_key, own_share};
use crate::index::Index;
use crate::parcel::{Changes, Parcel};
use freshet_storage::{Directory, Share, are_equal};

/// In packed bytes. A partner is unpacked for each row that finds it, so a hub's bag would be copied for every edge.
const LONGEST_PARTNER: usize = 256;

/// The directory of each worker's share of an index, once that is complete. The threads of a process share them.
pub type Directories = Arc<[OnceLock<Directory>]>;

/// Sets this worker's directory. The result carries no rows.
pub fn publish<'scope>(index: &Index<'scope>, directories: Directories) -> Changes<'scope> {
    let (spans, mut layer) = (index.arranged.stream.clone(), None);
    let (own, context) = (own_share(spans.scope()).index, Context::of(spans.scope()));
    Changes::new(spans.unary_frontier::<CapacityContainerBuilder<Parcel>, _, _, _>(
        Pipeline,
        "Publish",
        |_, _| {
            move |(spans, frontier), _| {
                spans.for_each(|_, spans| {
                    layer = spans.drain(..).find_map(|span| span.inner).or(layer.take())
                });
                let complete = layer.take_if(|_| !frontier.less_equal(&0));
                if let Some(directory) = complete.and_then(|it| Directory::of(it.layer, &context.budget)) {
                    directories[own].get_or_init(|| directory);
                }
            }
        },
    ))
}

/// Sends each row to the worker that holds its key, whose spelling is lost.
fn to_owners<T: Timestamp>(rows: Changes<'_, T>, keys: usize, width: usize) -> Changes<'_, T> {
    let route = by_key(rows.scope());
    Changes::new(keyed(rows, keys).inner.unary(route, "Unpack", |_, _| {
        move |input, output| {
            input.for_each(|time, updates| {
                let mut builder = BatchBuilder::new(width);
                for mut update in std::mem::take(updates).iter() {
                    (0..keys).for_each(|column| builder.set_packed(column, &mut update.key));
                    (keys..width).for_each(|column| builder.set_packed(column, &mut update.value));
                    builder.end_row(update.copies);
                }
                output.session(&time).give_container(&mut Parcel::from(builder.take()));
            });
        }
    }))
}

/// The directories of an index.
pub struct Finder {
    pub directories: Directories,
    /// If not, a worker can read only its own.
    pub in_one_process: bool,
}

impl Finder {
    /// The pairs that were found, and the rows that are left. The rows are `side` of the join, and `widths` are the numbers of
    /// columns in the values of each side.
    pub fn look_up<T: Timestamp>(
        self,
        rows: Changes<'_, T>,
        keys: usize,
        side: usize,
        widths: [usize; 2],
    ) -> [Changes<'_, T>; 2] {
        let rows = if self.in_one_process { rows } else { to_owners(rows, keys, keys + widths[side]) };
        let (directories, partner_width) = (self.directories, widths[1 - side]);
        split(rows, Seeker { directories, keys, side, partner_width, packed: PackedKeys::default() })
    }
}

fn split<T: Timestamp>(rows: Changes<'_, T>, mut seeker: Seeker) -> [Changes<'_, T>; 2] {
    let mut builder = OperatorBuilder::new("Look up".to_owned(), rows.scope());
    let mut input = builder.new_input(rows.inner, Pipeline);
    let [(pairs, pair_stream), (left, left_stream)] = [(); 2].map(|()| builder.new_output::<Parcel>());
    let mut outputs = [pairs, left].map(OutputBuilder::from);
    builder.build(move |_| {
        move |_| {
            let mut outputs = outputs.each_mut().map(|output| output.activate());
            input.for_each(|time, parcel| {
                for (output, batch) in outputs.iter_mut().zip(seeker.split(std::mem::take(parcel).batch)) {
                    output.session(&time).give_container(&mut Parcel::from(batch));
                }
            });
        }
    });
    [pair_stream, left_stream].map(Changes::new)
}

struct Seeker {
    directories: Directories,
    keys: usize,
    side: usize,
    partner_width: usize,
    packed: PackedKeys,
}

impl Seeker {
    fn split(&mut self, batch: Batch) -> [Batch; 2] {
        let directories = Vec::from_iter(self.directories.iter().map(OnceLock::get));
        if batch.is_empty() || directories.iter().all(Option::is_none) {
            return [Batch::default(), batch];
        }
        self.packed.fill(&batch, self.keys, false);
        // Rows that follow one another with one key look it up once.
        let (mut sought, mut left) = (Vec::<(Range<usize>, _, _)>::with_capacity(batch.len()), Vec::new());
        for (row, hash) in self.packed.hashes().enumerate() {
            let goes_on = |(run, last, _): &&mut (Range<usize>, u64, _)| {
                *last == hash && are_equal(self.packed.key(run.start), self.packed.key(row))
            };
            match (sought.last_mut().filter(goes_on), directories[Share::index_for(hash, directories.len())])
            {
                (Some((run, ..)), _) if run.end == row => run.end += 1,
                (_, Some(directory)) => sought.push((row..row + 1, hash, directory)),
                (_, None) => left.push(row),
            }
        }
        sought.iter().for_each(|(_, hash, directory)| directory.prefetch_slot(*hash));
        let likely = Vec::from_iter(sought.into_iter().filter_map(|(run, hash, directory)| {
            Some((run, hash, directory, directory.candidates(hash).next()?))
        }));
        likely.iter().for_each(|(.., directory, listing)| directory.prefetch(*listing));

        // Each run that has found partners is listed with the end of those.
        let (mut partners, mut partner_copies) =
            (Vec::with_capacity(batch.len()), Vec::with_capacity(batch.len()));
        let (mut finders, mut pairs) = (Vec::with_capacity(likely.len()), 0);
        for (run, hash, directory, first) in likely {
            let key = self.packed.key(run.start);
            let is_right = |it: &_| directory.updates(*it).next().is_some_and(|it| are_equal(it.key, key));
            let Some(listing) =
                Some(first).filter(is_right).or_else(|| directory.candidates(hash).find(is_right))
            else {
                continue;
            };
            let (before, mut longest) = (partners.len(), 0);
            for partner in directory.updates(listing) {
                longest = longest.max(partner.value.len());
                partners.push(partner.value);
                partner_copies.push(partner.copies);
            }
            if listing.is_crowded() || longest > LONGEST_PARTNER {
                partners.truncate(before);
                partner_copies.truncate(before);
                left.extend(run);
            } else {
                pairs += run.len() * (partners.len() - before);
                finders.push((run, partners.len()));
            }
        }
        let (mut rows, mut places) = (vec![0; pairs], vec![0; pairs]);
        let (mut next, mut first) = (0, 0);
        for (run, end) in finders {
            for place in std::mem::replace(&mut first, end)..end {
                for row in run.clone() {
                    (rows[next], places[next]) = (row, place);
                    next += 1;
                }
            }
        }
        let mut copies = Vec::from_iter(rows.iter().map(|row| batch.copies[*row]));
        if partner_copies.iter().any(|copies| *copies != 1) {
            copies
                .iter_mut()
                .zip(&places)
                .for_each(|(own, place)| *own = copies_of_pair(partner_copies[*place], *own));
        }
        let is_one_to_one = rows.iter().copied().eq(0..batch.len());
        let own = batch.columns[self.keys..].iter().map(|column| match column {
            _ if is_one_to_one => column.clone(),
            // Plain ints are the cheaper to repeat.
            _ if pairs > batch.len()
                && let Some(ints) = column.to_ints(batch.len()) =>
            {
                Column::of_ints(rows.iter().map(|row| ints[*row]).collect())
            }
            _ => column.gather(&rows),
        });
        let mut columns = Vec::from_iter(own);
        for _ in 0..self.partner_width {
            let column = Column::unpacked(&mut partners);
            columns.push(if places.len() == partners.len() { column } else { column.gather(&places) });
        }
        columns.rotate_right(self.side * self.partner_width);
        [Batch { columns, copies }, batch.gather(&left)]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use freshet_plan::{Row, Value, row};
    use proptest::prelude::*;

    use super::*;
    use freshet_storage::{Budget, Sorter, Updates};

    fn packed(text: &str) -> Vec<u8> {
        let mut bytes = Vec::new();
        row::pack(&text.into(), &mut bytes);
        bytes
    }

    fn owner(key: &str) -> usize {
        Share::index_for(Row::stable_hash_of(&packed(key)), 2)
    }

    fn tally(batch: &Batch) -> BTreeMap<Vec<Value>, i64> {
        let mut rows = BTreeMap::new();
        (0..batch.len())
            .for_each(|row| *rows.entry(batch.row(row).cloned().collect()).or_default() += batch.copies[row]);
        rows
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn each_row_gets_all_its_partners_or_is_left(
            partners in prop::collection::btree_map("(x{20})?[a-f]", prop::collection::btree_set(prop_oneof![20 => "[a-z]{1,3}", 1 => "y{300}"], 1..17), 0..9),
            keys in prop::collection::vec("(x{20})?[a-g]", 1..30),
            ready in 1..=2_usize,
            side in 0..2_usize,
        ) {
            let directories: Directories = Arc::new([OnceLock::new(), OnceLock::new()]);
            let budget = Budget::new(Some(1 << 30), None);
            for share in 0..ready {
                let (mut sorter, mut updates) = (Sorter::new(&budget), Updates::default());
                for (key, values) in partners.iter().filter(|(key, _)| owner(key) == share) {
                    values.iter().for_each(|value| updates.push(&packed(key), &packed(value), 3));
                }
                updates.push(&packed("unsought"), &[], 1);
                sorter.add(&mut updates);
                directories[share].get_or_init(|| Directory::of(sorter.take_layer().unwrap(), &budget).unwrap());
            }
            let (mut rows, mut pairs, mut left) = (BatchBuilder::new(2), BatchBuilder::new(2), BatchBuilder::new(2));
            for (number, key) in (0..).map(Value::Int).zip(&keys) {
                let (row, values) = ([key.as_str().into(), number.clone()], partners.get(key).cloned().unwrap_or_default());
                rows.push(row.clone(), 2);
                if owner(key) >= ready || values.len() > 14 || values.iter().any(|it| it.len() > LONGEST_PARTNER) {
                    left.push(row, 2);
                    continue;
                }
                for mut pair in values.into_iter().map(|value| [number.clone(), value.into()]) {
                    pair.rotate_left(side);
                    pairs.push(pair, 6);
                }
            }
            let mut seeker = Seeker { directories, keys: 1, side, partner_width: 1, packed: PackedKeys::default() };
            let [found, rest] = seeker.split(rows.take());
            prop_assert_eq!((tally(&found), tally(&rest)), (tally(&pairs.take()), tally(&left.take())));
        }
    }
}

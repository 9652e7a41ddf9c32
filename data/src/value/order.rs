//! Any two values can be compared. Sorts, keys and equality all go by this one order.

use std::cell::Cell;
use std::cmp::Ordering;

use smallvec::SmallVec;

use super::{Text, Value, number};

/// The most fields whose order is remembered.
const FEW: usize = 16;

thread_local! {
    /// Objects come in few shapes, and an order is quicker to check than to find. These are the last that were
    /// found, by a hash of the first name and the number of fields.
    static LAST_ORDERS: [Cell<[u8; FEW]>; 64] = const { [const { Cell::new([0; FEW]) }; 64] };
}

impl Value {
    fn rank(&self) -> u8 {
        match self {
            Value::Missing | Value::Null => 0,
            Value::Bool(_) => 1,
            Value::Int(_) | Value::Float(_) | Value::Double(..) | Value::Decimal(_) => 2,
            Value::Date(_) | Value::Zoned(..) => 3,
            Value::Text(_) => 4,
            Value::Bytes(_) => 5,
            Value::Array(_) => 6,
            Value::Tuple(_) => 7,
            Value::Object(_) => 8,
        }
    }

    /// An object's fields, sorted by name.
    #[inline]
    pub fn sorted_fields(fields: &[(Text, Value)]) -> impl ExactSizeIterator<Item = &(Text, Value)> {
        Value::sorted_places(fields).into_iter().map(|place| &fields[place as usize])
    }

    /// The place of each of the [`Value::sorted_fields`].
    #[inline]
    pub(crate) fn sorted_places(fields: &[(Text, Value)]) -> SmallVec<[u32; FEW]> {
        let Some((first, _)) = fields.first().filter(|_| fields.len() <= FEW) else { return sort(fields) };
        let slot =
            (first.as_row().prefix().wrapping_add(fields.len() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
                >> 58) as usize;
        let last = LAST_ORDERS.with(|orders| orders[slot].get());
        let name = |place: u8| fields.get(usize::from(place)).map(|(name, _)| name);
        // Places with ascending names are distinct, so each is there once.
        let fits =
            name(last[0]).is_some() && last[..fields.len()].array_windows().all(|[a, b]| name(*a) < name(*b));
        if fits {
            return SmallVec::from_buf_and_len(last.map(u32::from), fields.len());
        }
        let places = sort(fields);
        let order = std::array::from_fn(|rank| places.get(rank).map_or(0, |place| *place as u8));
        LAST_ORDERS.with(|orders| orders[slot].set(order));
        places
    }

    fn cmp_general(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
            (Value::Date(a) | Value::Zoned(a, _), Value::Date(b) | Value::Zoned(b, _)) => a.cmp(b),
            (Value::Bytes(a), Value::Bytes(b)) => a.cmp(b),
            (Value::Array(a), Value::Array(b)) | (Value::Tuple(a), Value::Tuple(b)) => a.cmp(b),
            (Value::Object(a), Value::Object(b)) => Value::sorted_fields(a).cmp(Value::sorted_fields(b)),
            (a, b) if a.is_number() && b.is_number() => number::compare(a, b),
            (a, b) => a.rank().cmp(&b.rank()),
        }
    }
}

/// How every primitive orders a column: by value in the given direction, then by spelling.
#[inline]
pub fn compare_directed(a: &Value, b: &Value, descending: bool) -> Ordering {
    if descending { b.cmp(a) } else { a.cmp(b) }.then_with(|| a.cmp_spelled(b))
}

fn sort(fields: &[(Text, Value)]) -> SmallVec<[u32; FEW]> {
    let mut places = SmallVec::from_iter(0..fields.len() as u32);
    places.sort_unstable_by_key(|place| &fields[*place as usize].0);
    places
}

impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a.cmp(b),
            (Value::Text(a), Value::Text(b)) => a.cmp(b),
            _ => self.cmp_general(other),
        }
    }
}

impl PartialOrd for Value {
    #[inline]
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Value) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn fields_are_sorted_whatever_came_before(shapes in prop::collection::vec(prop::collection::vec("[a-z]", 0..24), 1..30)) {
            for names in shapes.iter().chain(&shapes) {
                let object = Value::object(names.iter().map(|name| (name.as_str().into(), Value::Null)));
                let Value::Object(fields) = &object else { unreachable!() };
                let sorted = std::collections::BTreeSet::from_iter(names.iter().map(String::as_str));
                prop_assert!(Value::sorted_fields(fields).map(|(name, _)| name.as_str()).eq(sorted));
            }
        }
    }
}

//! A directory is a hash table over the keys of a layer in memory, for look-ups that come in no order.

use std::sync::Arc;

use freshet_data::Row;

use super::pages::{Address, PageCursor, Pages};
use super::{Layer, Place};
use crate::budget::{Budget, Reservation};
use crate::updates::Update;

/// A key with more values than this is only marked as crowded.
pub const MOST_VALUES: usize = 14;
const TAG_SHIFT: u32 = Address::BITS + 4;

pub struct Directory {
    layer: Arc<Pages>,
    _reservation: Reservation,
    /// Zero, or 16 bits of a key's hash, the number of its values, and the address of the first.
    slots: Vec<u64>,
}

/// A key's place in the layer.
#[derive(Clone, Copy)]
pub struct Listing(u64);

impl Listing {
    #[inline(always)]
    fn address(self) -> Address {
        Address(self.0 & ((1 << Address::BITS) - 1))
    }

    #[inline(always)]
    fn value_count(self) -> usize {
        (self.0 >> Address::BITS & 0xf) as usize
    }

    #[inline(always)]
    pub fn is_crowded(self) -> bool {
        self.value_count() > MOST_VALUES
    }
}

/// The highest bits of a hash choose the worker, and the lowest the slot.
#[inline(always)]
fn tag(hash: u64) -> u64 {
    hash >> 32 & 0xffff
}

impl Directory {
    /// There is none if the layer is on disk, or if the budget has no room.
    pub fn of(layer: Layer, budget: &Arc<Budget>) -> Option<Self> {
        const BLOCK: usize = 256;
        let Layer(Place::Memory(layer)) = layer else { return None };
        let (slots, mut reservation) = (2 * layer.key_count() + 1, budget.reservation());
        reservation.try_resize(slots * size_of::<u64>()).then_some(())?;
        let (mut cursor, mut block) = (PageCursor::new(&layer), Vec::new());
        let mut directory = Directory { slots: vec![0; slots], layer, _reservation: reservation };
        while cursor.update().is_some() {
            while let Some(update) = cursor.update().filter(|_| block.len() < BLOCK) {
                let (hash, Address(address), mut values) =
                    (Row::stable_hash_of(update.key), cursor.address(), 0);
                while values == 0 || cursor.continues_key() {
                    values += 1;
                    cursor.advance();
                }
                let values = values.min(MOST_VALUES + 1) as u64;
                block.push((hash, tag(hash) << TAG_SHIFT | values << Address::BITS | address));
            }
            block.iter().for_each(|(hash, _)| directory.prefetch_slot(*hash));
            for (hash, listing) in block.drain(..) {
                let free = directory.places(hash).find(|&place| directory.slots[place] == 0);
                directory.slots[free.expect("half of the slots stay free")] = listing;
            }
        }
        Some(directory)
    }

    #[inline(always)]
    fn first_place(&self, hash: u64) -> usize {
        ((u128::from(hash << 32) * self.slots.len() as u128) >> 64) as usize
    }

    #[inline(always)]
    fn places(&self, hash: u64) -> impl Iterator<Item = usize> + use<> {
        let (mut next, len) = (self.first_place(hash), self.slots.len());
        std::iter::repeat_with(move || {
            let place = next;
            next = if place + 1 == len { 0 } else { place + 1 };
            place
        })
    }

    /// In a loop that does nothing else, the waits for memory overlap.
    #[inline(always)]
    pub fn prefetch_slot(&self, hash: u64) {
        std::hint::black_box(self.slots[self.first_place(hash)]);
    }

    #[inline(always)]
    pub fn prefetch(&self, listing: Listing) {
        self.layer.prefetch(listing.address(), listing.value_count());
    }

    /// The listings that may be of a key with this [`Row::stable_hash`]. The first nearly always is.
    #[inline(always)]
    pub fn candidates(&self, hash: u64) -> impl Iterator<Item = Listing> {
        let taken = self.places(hash).map(|place| self.slots[place]).take_while(|slot| *slot != 0);
        taken.filter(move |slot| slot >> TAG_SHIFT == tag(hash)).map(Listing)
    }

    /// A key's updates, or only the first if it is crowded.
    #[inline(always)]
    pub fn updates(&self, listing: Listing) -> impl Iterator<Item = Update<'_>> {
        self.layer
            .updates_from(listing.address(), if listing.is_crowded() { 1 } else { listing.value_count() })
    }
}

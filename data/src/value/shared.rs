//! The copies of an array or an object share its items.
//!
//! Unlike `Arc<[T]>`, it is filled in place from any iterator, has no weak count, and is freed without an atomic write if
//! it has one owner and without a look at its items if they own nothing. Most arrays and objects are like that.
//!
//! # Safety argument
//!
//! A block is a [`Header`] and then `room` places, allocated with [`layout`] of `room`, of which the first `len` are
//! filled. A [`Filling`] owns its block alone. A [`Shared`] has `room == len`, and `owners` counts those that point to the
//! block, as in `Arc`: an owner that reads 1 with `Acquire` is the only one, since making another takes one, and it sees
//! all that former owners did. Only such an owner changes or frees the block. A wrong `are_plain` could only leak.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::values::copy_words;
use super::{Text, Value};

pub trait Item: Clone {
    /// Whether dropping it would do nothing.
    fn is_plain(&self) -> bool;

    /// Drops it, in a loop over many.
    fn discard(self);
}

impl Item for Value {
    #[inline(always)]
    fn is_plain(&self) -> bool {
        self.owns_nothing()
    }

    #[inline(always)]
    fn discard(self) {
        match self {
            Value::Object(fields) => drop(fields),
            plain if plain.owns_nothing() => std::mem::forget(plain),
            other => drop(other),
        }
    }
}

impl Item for (Text, Value) {
    #[inline(always)]
    fn is_plain(&self) -> bool {
        self.0.as_row().is_inline() && self.1.owns_nothing()
    }

    #[inline(always)]
    fn discard(self) {
        self.1.discard();
    }
}

#[repr(C)]
struct Header {
    owners: AtomicUsize,
    /// Whether it is known that all items are plain.
    are_plain: bool,
}

#[inline(always)]
fn layout<T>(room: usize) -> Layout {
    const { assert!(align_of::<T>() == align_of::<Header>()) };
    let size = size_of::<T>().saturating_mul(room).saturating_add(size_of::<Header>());
    Layout::from_size_align(size, align_of::<Header>()).expect("the items fit in memory")
}

#[inline(always)]
fn first_place<T>(block: NonNull<Header>) -> *mut T {
    block.as_ptr().wrapping_add(1).cast()
}

/// # Safety
///
/// The block must be as described, and never be used again.
#[inline(always)]
unsafe fn free<T: Item>(block: NonNull<Header>, len: usize, room: usize, are_plain: bool) {
    #[inline(never)]
    unsafe fn drop_items<T: Item>(items: &mut [ManuallyDrop<T>]) {
        // SAFETY: each is taken once, and never used again.
        items.iter_mut().for_each(|item| unsafe { ManuallyDrop::take(item) }.discard());
    }
    // SAFETY: the first `len` places are filled, and this is the layout that the block has.
    unsafe {
        if !are_plain {
            drop_items::<T>(std::slice::from_raw_parts_mut(first_place(block), len));
        }
        alloc::dealloc(block.as_ptr().cast(), layout::<T>(room));
    }
}

/// A [`Shared`] in the making.
pub struct Filling<T: Item> {
    block: NonNull<Header>,
    len: usize,
    room: usize,
    are_plain: bool,
    items: PhantomData<T>,
}

impl<T: Item> Filling<T> {
    /// It is quickest if exactly so many items follow.
    #[inline(always)]
    pub fn with_room(room: usize) -> Self {
        let layout = layout::<T>(room);
        // SAFETY: the header makes the size more than zero.
        let block = NonNull::new(unsafe { alloc::alloc(layout) }.cast());
        let block = block.unwrap_or_else(|| alloc::handle_alloc_error(layout));
        Filling { block, len: 0, room, are_plain: true, items: PhantomData }
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        if self.len == self.room {
            self.resize((2 * self.room).max(4));
        }
        self.are_plain &= item.is_plain();
        // SAFETY: the place lies in the block, and the item is never used again.
        unsafe { copy_words(&*ManuallyDrop::new(item), first_place::<T>(self.block).add(self.len)) };
        self.len += 1;
    }

    #[inline(always)]
    pub fn finish(mut self) -> Shared<T> {
        if self.len < self.room {
            self.resize(self.len);
        }
        let Filling { block, len, are_plain, .. } = *ManuallyDrop::new(self);
        // SAFETY: nothing else refers to the block.
        unsafe { block.write(Header { owners: AtomicUsize::new(1), are_plain }) };
        Shared { block, len, items: PhantomData }
    }

    /// To a room of at least `len`. Inlined, as the filling could not stay in registers if its address were passed on.
    #[inline(always)]
    fn resize(&mut self, room: usize) {
        let (old, new) = (layout::<T>(self.room), layout::<T>(room));
        // SAFETY: `old` is the block's layout, and `new` is a valid one of the same alignment.
        let block =
            NonNull::new(unsafe { alloc::realloc(self.block.as_ptr().cast(), old, new.size()) }.cast());
        (self.block, self.room) = (block.unwrap_or_else(|| alloc::handle_alloc_error(new)), room);
    }
}

impl<T: Item> Drop for Filling<T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: it owns the block alone.
        unsafe { free::<T>(self.block, self.len, self.room, self.are_plain) }
    }
}

pub struct Shared<T: Item> {
    block: NonNull<Header>,
    len: usize,
    items: PhantomData<T>,
}

// SAFETY: as for `Arc`, any thread may read the items, and any may drop them.
unsafe impl<T: Item + Send + Sync> Send for Shared<T> {}
// SAFETY: likewise.
unsafe impl<T: Item + Send + Sync> Sync for Shared<T> {}

impl<T: Item> Shared<T> {
    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: the block lives while it has an owner.
        unsafe { self.block.as_ref() }
    }

    #[inline(always)]
    fn is_only_owner(&self) -> bool {
        self.header().owners.load(Ordering::Acquire) == 1
    }

    /// The items, to be changed. They are copied first if they have another owner.
    #[inline]
    pub fn make_mut(&mut self) -> &mut [T] {
        if !self.is_only_owner() {
            *self = self.iter().cloned().collect();
        }
        // SAFETY: it is the only owner, and is borrowed for as long as the items are.
        unsafe {
            (*self.block.as_ptr()).are_plain = false;
            std::slice::from_raw_parts_mut(first_place(self.block), self.len)
        }
    }
}

impl<T: Item> Deref for Shared<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the places are filled, and nothing changes them while this owner is borrowed.
        unsafe { std::slice::from_raw_parts(first_place(self.block), self.len) }
    }
}

impl<T: Item> Clone for Shared<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        if self.header().owners.fetch_add(1, Ordering::Relaxed) > isize::MAX as usize {
            std::process::abort();
        }
        Shared { ..*self }
    }
}

impl<T: Item> Drop for Shared<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_only_owner() || self.header().owners.fetch_sub(1, Ordering::AcqRel) == 1 {
            // SAFETY: it is the last owner.
            unsafe { free::<T>(self.block, self.len, self.len, self.header().are_plain) }
        }
    }
}

impl<T: Item> FromIterator<T> for Shared<T> {
    #[inline(always)]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let items = items.into_iter();
        // What is left of a few items after a filter, or before a fault, is mostly all of them.
        let (least, most) = items.size_hint();
        let mut filling = Filling::with_room(most.filter(|&most| most <= 16).unwrap_or(least));
        items.for_each(|item| filling.push(item));
        filling.finish()
    }
}

impl<T: Item> From<Vec<T>> for Shared<T> {
    fn from(mut items: Vec<T>) -> Self {
        let mut filling = Filling::with_room(items.len());
        filling.are_plain = items.iter().all(T::is_plain);
        // SAFETY: the block has room for the items, and the vector forgets them.
        unsafe {
            first_place::<T>(filling.block).copy_from_nonoverlapping(items.as_ptr(), items.len());
            filling.len = items.len();
            items.set_len(0);
        }
        filling.finish()
    }
}

impl<T: Item, const N: usize> From<[T; N]> for Shared<T> {
    #[inline(always)]
    fn from(items: [T; N]) -> Self {
        let mut filling = Filling::with_room(N);
        for item in items {
            filling.push(item);
        }
        filling.finish()
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::Arc;

    use proptest::prelude::*;

    use super::*;
    use crate::testing::{seeded, values};
    use crate::value::BigDecimal;

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn items_outlive_their_originals_whatever_the_room(
            originals in prop::collection::vec(("[a-z]{0,20}".prop_map(Text::from), values()), 0..20),
            room in 0..30usize,
        ) {
            let (texts, mut filling) = (format!("{originals:?}"), Filling::with_room(room));
            originals.iter().for_each(|item| filling.push(item.clone()));
            for shared in [filling.finish(), originals.into()] {
                let copy = shared.clone();
                drop(shared);
                prop_assert_eq!(&format!("{:?}", &*copy), &texts);
            }
        }

        #[test]
        fn owners_see_their_own_changes_and_free_each_item_once(steps in prop::collection::vec((0..4, 0..9usize), 0..30)) {
            let counted = Arc::new(BigDecimal::from(7));
            let mut owners = vec![(Shared::from([Value::Null, Value::Null]), vec![Value::Null; 2])];
            for (step, choice) in steps {
                let at = choice % owners.len();
                match step {
                    0 => owners.push(owners[at].clone()),
                    1 if owners.len() > 1 => drop(owners.swap_remove(at)),
                    _ => {
                        let new = if step == 2 { Value::Decimal(Arc::clone(&counted)) } else { Value::Int(1) };
                        owners[at].0.make_mut()[choice % 2] = new.clone();
                        owners[at].1[choice % 2] = new;
                    }
                }
                prop_assert!(owners.iter().all(|(shared, expected)| **shared == **expected));
            }
            std::thread::scope(|scope| owners.into_iter().for_each(|owner| drop(scope.spawn(|| drop(owner)))));
            prop_assert_eq!(Arc::strong_count(&counted), 1);
        }
    }

    #[test]
    fn an_iterator_that_fails_leaves_nothing_behind() {
        let counted = Arc::new(BigDecimal::from(7));
        let item =
            |number| if number < 40 { Value::Decimal(Arc::clone(&counted)) } else { panic!("no more") };
        assert!(catch_unwind(AssertUnwindSafe(|| (0..50).map(item).collect::<Shared<_>>())).is_err());
        assert_eq!(Arc::strong_count(&counted), 1);
    }
}

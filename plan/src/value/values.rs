//! Vectors of values, filled and freed without looking at each value more than once.
//!
//! A value is made word by word, but the compiler moves it with one wide load, and the processor cannot serve that from
//! the narrower stores just before it. So values are moved word by word here.
//!
//! # Safety argument
//!
//! A value is a whole number of words and aligned as they are. They are copied as `MaybeUninit`, which keeps padding and
//! pointers as they are, into room that was just reserved. The original is then not dropped, or it owns nothing.
//! `are_plain` is true only if each value was seen to own nothing, and the values cannot be changed afterwards.
#![allow(unsafe_code)]

use std::mem::{ManuallyDrop, MaybeUninit};

use super::Value;

type Word = MaybeUninit<usize>;

const WORDS: usize = size_of::<Value>() / size_of::<Word>();
const _: () =
    assert!(size_of::<[Word; WORDS]>() == size_of::<Value>() && align_of::<Value>() >= align_of::<Word>());

/// # Safety
///
/// The value must own nothing, or never be used or dropped again.
#[inline(always)]
unsafe fn push_words(value: &Value, values: &mut Vec<Value>) {
    let len = values.len();
    values.reserve(1);
    // SAFETY: see the top of the file. Being volatile keeps the stores from being merged again.
    unsafe {
        let (from, to) =
            (std::ptr::from_ref(value).cast::<Word>(), values.as_mut_ptr().add(len).cast::<Word>());
        (0..WORDS).for_each(|word| to.add(word).write_volatile(from.add(word).read()));
        values.set_len(len + 1);
    }
}

impl Value {
    /// `values.push(self)`, for loops over many values.
    #[inline(always)]
    pub fn push_to(self, values: &mut Vec<Value>) {
        // SAFETY: it is never used again.
        unsafe { push_words(&ManuallyDrop::new(self), values) }
    }
}

/// The values of a column.
#[derive(Clone, Debug)]
pub(crate) struct Values {
    all: Vec<Value>,
    /// Whether it is known that none owns anything, as is usual.
    are_plain: bool,
}

impl Values {
    #[inline(always)]
    pub fn with_room(rows: usize) -> Self {
        Values { all: Vec::with_capacity(rows), are_plain: true }
    }

    #[inline(always)]
    pub fn all(&self) -> &[Value] {
        &self.all
    }

    #[inline(always)]
    pub fn push(&mut self, value: Value) {
        self.are_plain &= value.owns_nothing();
        value.push_to(&mut self.all);
    }

    #[inline(always)]
    pub fn push_clone(&mut self, value: &Value) {
        if value.owns_nothing() {
            // SAFETY: it owns nothing.
            unsafe { push_words(value, &mut self.all) }
        } else {
            self.are_plain = false;
            value.clone().push_to(&mut self.all);
        }
    }

    pub fn gather(&self, rows: &[usize]) -> Values {
        let mut gathered = Values::with_room(rows.len());
        if self.are_plain {
            // SAFETY: none owns anything.
            rows.iter().for_each(|&row| unsafe { push_words(&self.all[row], &mut gathered.all) });
        } else {
            rows.iter().for_each(|&row| gathered.push_clone(&self.all[row]));
        }
        gathered
    }
}

impl From<Vec<Value>> for Values {
    fn from(all: Vec<Value>) -> Self {
        Values { are_plain: all.iter().all(Value::owns_nothing), all }
    }
}

impl Drop for Values {
    fn drop(&mut self) {
        if self.are_plain {
            // SAFETY: this only forgets them.
            unsafe { self.all.set_len(0) }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{seeded, values};

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn values_outlive_their_originals(originals in prop::collection::vec(values(), 0..5)) {
            let (texts, mut moved) = (format!("{originals:?}"), Values::with_room(0));
            let mut cloned = moved.clone();
            originals.iter().for_each(|value| cloned.push_clone(value));
            originals.clone().into_iter().for_each(|value| moved.push(value));
            let rows = Vec::from_iter(0..originals.len());
            for gathered in [moved, cloned, originals.into()].map(|values| values.gather(&rows)) {
                prop_assert_eq!(&format!("{:?}", gathered.all()), &texts);
            }
        }
    }
}

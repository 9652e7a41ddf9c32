//! A layer in memory is sorted updates in flat pages.
//!
//! Differential's own batches hold each key and value by itself, which costs an allocation for a long one and a cache
//! miss to read it.

use std::sync::Arc;

use freshet_data::Row;

use crate::budget::Reservation;
use crate::updates::{PAGE_BYTES, Record, Update, are_equal, head, put_header};

/// In the start of an update: its key is that of the update before.
const SAME_KEY: u16 = PAGE_BYTES as u16;

pub struct Pages {
    pages: Box<[Page]>,
    pub len: usize,
    _reservation: Reservation,
}

/// It is never empty.
#[derive(Default)]
struct Page {
    bytes: Vec<u8>,
    starts: Vec<u16>,
}

impl Page {
    fn memory(&self) -> usize {
        self.bytes.capacity() + 2 * self.starts.capacity()
    }

    #[inline(always)]
    fn record(&self, start: u16) -> Record {
        Record::at(&self.bytes, usize::from(start & !SAME_KEY))
    }

    #[inline(always)]
    fn is_below(&self, start: u16, key: &[u8], value: &[u8]) -> bool {
        self.record(start).of(&self.bytes).is_below(key, value)
    }
}

/// Where an update lies in its layer. It fits in [`Address::BITS`].
#[derive(Clone, Copy)]
pub struct Address(pub u64);

impl Address {
    pub const BITS: u32 = 44;
}

impl Pages {
    pub fn key_count(&self) -> usize {
        self.pages.iter().flat_map(|page| &page.starts).filter(|start| *start & SAME_KEY == 0).count()
    }

    /// Keys that cut it into parts of about `bytes` each.
    pub fn keys_every(&self, bytes: usize) -> impl Iterator<Item = Row> {
        let firsts = self.pages.iter().step_by(bytes.div_ceil(PAGE_BYTES)).skip(1);
        firsts.map(|page| Row::new(page.record(0).of(&page.bytes).key))
    }

    /// So many updates from that one on.
    #[inline(always)]
    pub fn updates_from(&self, Address(address): Address, count: usize) -> impl Iterator<Item = Update<'_>> {
        let (page, later) =
            self.pages[address as usize / PAGE_BYTES..].split_first().expect("it is an address");
        UpdatesFrom { bytes: &page.bytes, start: address as usize % PAGE_BYTES, later, count }
    }

    /// Brings so many short updates into the cache. In a loop that does nothing else, the waits overlap.
    #[inline(always)]
    pub fn prefetch(&self, Address(address): Address, count: usize) {
        let (bytes, start) =
            (&self.pages[address as usize / PAGE_BYTES].bytes, address as usize % PAGE_BYTES);
        std::hint::black_box(bytes[start] | bytes[(start + (12 + 12 * count).min(64)).min(bytes.len() - 1)]);
    }
}

struct UpdatesFrom<'a> {
    bytes: &'a [u8],
    start: usize,
    later: &'a [Page],
    count: usize,
}

impl<'a> Iterator for UpdatesFrom<'a> {
    type Item = Update<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Update<'a>> {
        self.count = self.count.checked_sub(1)?;
        if self.start == self.bytes.len() {
            (self.bytes, self.start) = (&self.later.split_off_first()?.bytes, 0);
        }
        let record = Record::at(self.bytes, self.start);
        self.start = record.end;
        Some(record.of(self.bytes))
    }
}

/// Takes updates in ascending order.
pub struct PagesBuilder {
    full: Vec<Page>,
    full_bytes: usize,
    open: Page,
    last: Record,
    len: usize,
    pub reservation: Reservation,
}

impl PagesBuilder {
    pub fn new(reservation: Reservation) -> Self {
        let (full, open, last) = Default::default();
        PagesBuilder { full, full_bytes: 0, open, last, len: 0, reservation }
    }

    /// Adds the update, and tells whether the pages are still within the budget.
    #[inline(always)]
    pub fn push(&mut self, Update { key, value, copies }: Update) -> bool {
        const LONGEST_HEADER: usize = 20;
        let has_same_key =
            self.len > 0 && are_equal(&self.open.bytes[self.last.key_start..self.last.value_start], key);
        let has_room = self.open.bytes.len() + LONGEST_HEADER + key.len() + value.len() <= PAGE_BYTES;
        let fits = has_room || self.len == 0 || self.turn_page();
        let Page { bytes, starts } = &mut self.open;
        starts.push(bytes.len() as u16 | if has_same_key { SAME_KEY } else { 0 });
        put_header(copies, key.len(), value.len(), bytes);
        (self.last.key_start, self.last.value_start) = (bytes.len(), bytes.len() + key.len());
        bytes.extend_from_slice(key);
        if !value.is_empty() {
            bytes.extend_from_slice(value);
        }
        self.len += 1;
        fits
    }

    #[inline(never)]
    fn turn_page(&mut self) -> bool {
        let starts = Vec::with_capacity(self.open.starts.len() * 9 / 8);
        let next = Page { bytes: Vec::with_capacity(PAGE_BYTES), starts };
        self.full_bytes += self.open.memory();
        self.full.push(std::mem::replace(&mut self.open, next));
        self.reserve()
    }

    /// Tells whether the budget has room for all pages so far.
    pub fn reserve(&mut self) -> bool {
        self.reservation.try_keep(self.full_bytes + self.open.memory())
    }

    /// Hands on all updates, and frees each page after its last.
    pub fn drain(&mut self, mut take: impl FnMut(Update)) {
        for Page { bytes, .. } in self.full.drain(..).chain([std::mem::take(&mut self.open)]) {
            Record::all_in(&bytes).for_each(|record| take(record.of(&bytes)));
        }
    }

    pub fn done(mut self) -> Option<Pages> {
        self.full.push(self.open);
        (self.len > 0).then(|| Pages {
            pages: self.full.into(),
            len: self.len,
            _reservation: self.reservation,
        })
    }
}

/// A place in the pages, or their end.
pub struct PageCursor {
    layer: Arc<Pages>,
    page: usize,
    index: usize,
    record: Record,
}

impl PageCursor {
    pub fn new(layer: &Arc<Pages>) -> Self {
        let mut cursor =
            PageCursor { layer: Arc::clone(layer), page: 0, index: 0, record: Record::default() };
        cursor.load();
        cursor
    }

    #[inline(always)]
    fn load(&mut self) {
        if let Some(page) = self.layer.pages.get(self.page) {
            self.record = page.record(page.starts[self.index]);
        }
    }

    #[inline(always)]
    pub fn update(&self) -> Option<Update<'_>> {
        Some(self.record.of(&self.layer.pages.get(self.page)?.bytes))
    }

    /// The [`head`] of the key, if there is an update here.
    #[inline(always)]
    pub fn head(&self) -> Option<u128> {
        let Record { key_start, value_start, .. } = self.record;
        Some(head(&self.layer.pages.get(self.page)?.bytes[key_start..], value_start - key_start))
    }

    /// Whether there is an update here, with the key of the one before.
    #[inline(always)]
    pub fn continues_key(&self) -> bool {
        self.layer.pages.get(self.page).is_some_and(|page| page.starts[self.index] & SAME_KEY != 0)
    }

    pub fn address(&self) -> Address {
        let start = self.layer.pages[self.page].starts[self.index] & !SAME_KEY;
        Address((self.page * PAGE_BYTES) as u64 + u64::from(start))
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.index += 1;
        if self.index == self.layer.pages[self.page].starts.len() {
            (self.page, self.index) = (self.page + 1, 0);
        }
        self.load();
    }

    /// Moves forward to the first update that is not below this one.
    pub fn seek(&mut self, key: &[u8], value: &[u8]) {
        if self.update().is_none_or(|update| !update.is_below(key, value)) {
            return;
        }
        let pages = &self.layer.pages;
        let passed = gallop(&pages[self.page + 1..], |page| page.is_below(0, key, value));
        if passed > 0 {
            (self.page, self.index) = (self.page + passed, 0);
        }
        let page = &pages[self.page];
        self.index += gallop(&page.starts[self.index + 1..], |start| page.is_below(*start, key, value));
        self.advance();
    }

    pub fn rewind(&mut self) {
        (self.page, self.index) = (0, 0);
        self.load();
    }
}

/// As `partition_point`, but quicker the nearer that is to the start.
#[inline]
fn gallop<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let mut reach = 1;
    while items.get(reach - 1).is_some_and(&is_before) {
        reach *= 2;
    }
    reach / 2 + items[reach / 2..items.len().min(reach - 1)].partition_point(is_before)
}

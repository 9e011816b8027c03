//! Shadow memory: the latest accesses to each touched byte, in pages made on demand.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hasher};
use std::sync::Mutex;

use super::order::Observer;
use super::{Stamp, Ticket, Touch};
use crate::memory::lock;
use crate::registers::{Mask, WARP, first_lane, lanes};

const PAGE_BYTES: u64 = 1024;
/// No access is wider than 16 bytes.
const WIDEST_SHIFT: u32 = 4;
const SHARDS: usize = 64;

pub enum Problem {
    /// Nothing orders this earlier access before the present one.
    Race(Stamp),
    Unwritten,
}

pub struct Conflict {
    pub lane: usize,
    pub address: u64,
    pub problem: Problem,
}

/// A cell is as large as the smallest access that the page has seen, and a plane is empty until
/// the first access of its kind. So a page that is only read with 16-byte loads costs one check
/// for each load.
struct Page {
    /// The logarithm of a cell's size.
    shift: u32,
    /// Plain writes and asynchronous copies.
    writes: Vec<Stamp>,
    /// The latest suffices, since each atomic observes those before it.
    strong_writes: Vec<Stamp>,
    /// Of the reads that nothing has ordered yet, two that are as far apart as possible. Whichever
    /// thread writes next, one of them is then in another thread, warp or block if any read is.
    reads: Vec<[Stamp; 2]>,
}

fn split_cells<T: Copy>(plane: &mut Vec<T>, parts: usize) {
    let cells = plane.len() * parts;
    if let Some(&any) = plane.first() {
        plane.resize(cells, any);
    }
    for cell in (0..cells).rev() {
        plane[cell] = plane[cell / parts];
    }
}

#[inline(always)]
fn cell_of<T: Copy>(plane: &mut Vec<T>, shift: u32, cell: usize, blank: T) -> &mut T {
    if plane.is_empty() {
        plane.resize(PAGE_BYTES as usize >> shift, blank);
    }
    &mut plane[cell]
}

impl Page {
    fn new() -> Self {
        Self {
            shift: WIDEST_SHIFT,
            writes: Vec::new(),
            strong_writes: Vec::new(),
            reads: Vec::new(),
        }
    }

    fn clear(&mut self) {
        self.shift = WIDEST_SHIFT;
        self.writes.clear();
        self.strong_writes.clear();
        self.reads.clear();
    }

    #[cold]
    fn refine(&mut self, shift: u32) {
        let parts = 1 << (self.shift - shift);
        split_cells(&mut self.writes, parts);
        split_cells(&mut self.strong_writes, parts);
        split_cells(&mut self.reads, parts);
        self.shift = shift;
    }

    /// Makes cells no larger than `bytes`, and tells how many an access of that size covers.
    #[inline(always)]
    fn fit(&mut self, bytes: u32) -> usize {
        if bytes >> self.shift == 0 {
            self.refine(bytes.ilog2());
        }
        (bytes >> self.shift) as usize
    }

    /// Checks and records the accesses of the lanes of `mask`, up to the first that is to another
    /// page. Returns the lanes that remain.
    #[inline(always)]
    fn access(&mut self, by: Observer, span: Span, mask: Mask) -> Result<Mask, Conflict> {
        // The common kinds get loops of their own, with the other kinds' rules folded away.
        match by.touch {
            Touch::Read => self.access_as(by, Touch::Read, span, mask),
            Touch::ReadOnly => self.access_as(by, Touch::ReadOnly, span, mask),
            Touch::Write => self.access_as(by, Touch::Write, span, mask),
            Touch::AsyncRead => self.access_as(by, Touch::AsyncRead, span, mask),
            Touch::AsyncWrite => self.access_as(by, Touch::AsyncWrite, span, mask),
            other => self.access_as(by, other, span, mask),
        }
    }

    #[inline(always)]
    fn access_as(
        &mut self,
        by: Observer,
        touch: Touch,
        span: Span,
        mut mask: Mask,
    ) -> Result<Mask, Conflict> {
        let start = span.page(mask) * PAGE_BYTES;
        let count = self.fit(span.bytes);
        while mask != 0 {
            let lane = first_lane(mask);
            let offset = span.addresses[lane].wrapping_sub(start);
            if offset >= PAGE_BYTES {
                break;
            }
            let (now, first) = (by.stamp(lane), offset as usize >> self.shift);
            for cell in first..first + count {
                self.access_cell(cell, &by, now, touch, span.starts_written)
                    .map_err(|problem| Conflict {
                        lane,
                        address: start + ((cell as u64) << self.shift),
                        problem,
                    })?;
            }
            mask &= mask - 1;
        }
        Ok(mask)
    }

    #[inline(always)]
    fn access_cell(
        &mut self,
        cell: usize,
        by: &Observer,
        now: Stamp,
        touch: Touch,
        starts_written: bool,
    ) -> Result<(), Problem> {
        self.check_writes(cell, by, now, touch)?;
        match touch {
            Touch::Write | Touch::StrongWrite | Touch::Copying | Touch::AsyncWrite => {
                self.record_write(cell, by, now, touch)
            }
            _ if !(starts_written || self.is_written(cell)) => Err(Problem::Unwritten),
            Touch::Update => self.record_write(cell, by, now, touch),
            _ => {
                self.record_read(cell, by, now, touch);
                Ok(())
            }
        }
    }

    #[inline(always)]
    fn is_written(&self, cell: usize) -> bool {
        let has_write =
            |plane: &[Stamp]| plane.get(cell).is_some_and(|write| !write.is(Touch::Never));
        has_write(&self.writes) || has_write(&self.strong_writes)
    }

    /// Checks `now` against earlier writes.
    #[inline(always)]
    fn check_writes(
        &mut self,
        cell: usize,
        by: &Observer,
        now: Stamp,
        touch: Touch,
    ) -> Result<(), Problem> {
        if let Some(&write) = self
            .writes
            .get(cell)
            .filter(|write| !write.is(Touch::Never))
            && (write.is(Touch::Copying) || touch == Touch::ReadOnly || !by.follows(write, now))
        {
            return Err(Problem::Race(write));
        }
        if let Some(write) = self
            .strong_writes
            .get_mut(cell)
            .filter(|write| !write.is(Touch::Never))
        {
            if touch == Touch::StrongRead {
                *write = write.with_touch(Touch::Observed);
            }
            let harmless = write.is(Touch::Observed) || touch.is_strong_write();
            if touch == Touch::ReadOnly || !(harmless || by.follows(*write, now)) {
                return Err(Problem::Race(*write));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn record_read(&mut self, cell: usize, by: &Observer, now: Stamp, touch: Touch) {
        let [first, second] = cell_of(&mut self.reads, self.shift, cell, [Stamp::NEVER; 2]);
        if first.is(Touch::ReadOnly) {
            // Every write races with it, so no other read matters.
        } else if touch == Touch::ReadOnly || by.plainly_follows(*first, now) {
            *first = now;
        } else if touch == Touch::AsyncRead {
            // A later ticket of a channel outlasts an earlier one.
            let channel = |read: Stamp| read.ticket().map(Ticket::channel);
            let is_same = channel(*first) == channel(now);
            let replaced = if is_same { first } else { second };
            *replaced = now;
        } else if first.distance(now) >= first.distance(*second) || by.plainly_follows(*second, now)
        {
            *second = now;
        }
    }

    #[inline(always)]
    fn record_write(
        &mut self,
        cell: usize,
        by: &Observer,
        now: Stamp,
        touch: Touch,
    ) -> Result<(), Problem> {
        let strong = touch.is_strong_write();
        if let Some(reads) = self.reads.get_mut(cell) {
            for &read in &*reads {
                let harmless = strong && read.is(Touch::StrongRead);
                if read.is(Touch::ReadOnly) || !(harmless || by.follows(read, now)) {
                    return Err(Problem::Race(read));
                }
            }
            if !strong {
                *reads = [Stamp::NEVER; 2];
            }
        }
        let plane = if strong {
            &mut self.strong_writes
        } else {
            &mut self.writes
        };
        *cell_of(plane, self.shift, cell, Stamp::NEVER) = now;
        Ok(())
    }
}

/// The addresses of a warp's access, which are aligned and in bounds.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub addresses: &'a [u64; WARP],
    pub bytes: u32,
    /// Whether bytes may be read before the launch has written them.
    pub starts_written: bool,
}

impl Span<'_> {
    /// The number of the page that the first lane of `mask` addresses.
    #[inline(always)]
    fn page(&self, mask: Mask) -> u64 {
        self.addresses[first_lane(mask)] / PAGE_BYTES
    }
}

/// The shadow of a block's shared memory.
pub struct SharedShadow(Vec<Page>);

impl SharedShadow {
    pub fn new(bytes: u32) -> Self {
        Self(
            (0..u64::from(bytes).div_ceil(PAGE_BYTES))
                .map(|_| Page::new())
                .collect(),
        )
    }

    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(Page::clear);
    }

    /// Checks and records a warp's access.
    pub fn access(&mut self, by: Observer, span: Span, mut mask: Mask) -> Result<(), Conflict> {
        while mask != 0 {
            mask = self.0[span.page(mask) as usize].access(by, span, mask)?;
        }
        Ok(())
    }

    /// Turns copies in flight into writes made now by the threads that issued them.
    pub fn land_copies(&mut self, by: Observer, addresses: &[u64; WARP], bytes: u32, mask: Mask) {
        for lane in lanes(mask) {
            let page = &mut self.0[(addresses[lane] / PAGE_BYTES) as usize];
            let (count, first) = (
                page.fit(bytes),
                (addresses[lane] % PAGE_BYTES) as usize >> page.shift,
            );
            page.writes[first..][..count].fill(by.access.in_lane(lane));
        }
    }
}

/// Fibonacci hashing of a page's number, which is several times as fast as the default.
#[derive(Default)]
struct PageHasher(u64);

impl Hasher for PageHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, value: u64) {
        self.0 = (self.0 ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    fn finish(&self) -> u64 {
        self.0 ^ self.0 >> 32
    }
}

/// The shadow of global memory for one launch, in shards so that blocks seldom wait for a lock.
pub struct GlobalShadow([Mutex<HashMap<u64, Page, BuildHasherDefault<PageHasher>>>; SHARDS]);

impl GlobalShadow {
    pub fn new() -> Self {
        Self(std::array::from_fn(|_| Mutex::default()))
    }

    /// Checks and records a warp's access.
    pub fn access(&self, by: Observer, span: Span, mut mask: Mask) -> Result<(), Conflict> {
        while mask != 0 {
            let number = span.page(mask);
            let hash = BuildHasherDefault::<PageHasher>::new().hash_one(number);
            let mut shard = lock(&self.0[(hash >> 48) as usize % SHARDS]);
            mask = shard
                .entry(number)
                .or_insert_with(Page::new)
                .access(by, span, mask)?;
        }
        Ok(())
    }
}

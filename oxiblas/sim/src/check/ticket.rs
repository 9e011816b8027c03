//! Names for asynchronous work, which no barrier orders until someone has waited for it.

const SEQUENCE_BITS: u32 = 20;
const WARPGROUPS: usize = 8;
const THREADS: usize = 1024;
const BARRIERS_PER_BLOCK: usize = 256;

/// A channel whose work completes in order, and a position in it.
///
/// Positions saturate and mbarriers may share a channel. Either can hide a race, but not invent one.
#[derive(Clone, Copy)]
pub struct Ticket(pub(super) u32);

impl Ticket {
    /// A group of a warpgroup's `wgmma`.
    pub fn products(warpgroup: usize, group: u32) -> Self {
        Self::new(warpgroup, group)
    }

    /// A group of a thread's bulk stores.
    pub fn stores(thread: usize, group: u32) -> Self {
        Self::new(WARPGROUPS + thread, group)
    }

    /// The bulk loads of one phase of the `serial`th mbarrier that the block of `rank` has made.
    pub fn loads(rank: usize, serial: usize, phase: u32) -> Self {
        let barrier = rank * BARRIERS_PER_BLOCK + serial % BARRIERS_PER_BLOCK;
        Self::new(WARPGROUPS + THREADS + barrier, phase)
    }

    fn new(channel: usize, position: u32) -> Self {
        Self((channel as u32) << SEQUENCE_BITS | position.min((1 << SEQUENCE_BITS) - 1))
    }

    pub(super) fn channel(self) -> usize {
        (self.0 >> SEQUENCE_BITS) as usize
    }
}

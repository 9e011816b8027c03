//! The memory through which the blocks of one launch combine their results.

use std::marker::PhantomData;

use super::Stream;
use super::launch::{KernelArg, Launch};
use crate::Result;

const COUNTERS: usize = 1024;
const COUNTER_BYTES: usize = COUNTERS * size_of::<u32>();
const PARTIAL_BYTES: usize = 1 << 20;
pub(super) const BYTES: usize = COUNTER_BYTES + PARTIAL_BYTES;

/// A kernel's `&mut [T]` in memory that each stream keeps from its first use on.
///
/// The launches of a stream, and of its graphs, run one after another. So each has the memory to
/// itself with no bookkeeping, but must leave nothing in it for a later one.
pub(crate) struct Scratch<T> {
    address: u64,
    len: usize,
    element: PhantomData<T>,
}

impl<T> Scratch<T> {
    /// The elements of [`Stream::scratch`]'s partial results.
    pub const PARTIALS: usize = PARTIAL_BYTES / size_of::<T>();
    /// Its counters.
    pub const COUNTERS: usize = COUNTERS;

    fn at(address: u64, len: usize) -> Self {
        Self {
            address,
            len,
            element: PhantomData,
        }
    }
}

impl Stream {
    /// Room for partial results, and counters that are 0 and that a launch on this stream leaves 0.
    pub(crate) fn scratch<T>(&self) -> Result<(Scratch<T>, Scratch<u32>)> {
        let counters = self.queue.scratch()?;
        let partials = counters + COUNTER_BYTES as u64;
        Ok((
            Scratch::at(partials, Scratch::<T>::PARTIALS),
            Scratch::at(counters, COUNTERS),
        ))
    }
}

// SAFETY: an address and a length within memory that the queue frees only after its work.
unsafe impl<T> KernelArg for Scratch<T> {
    fn write(&self, launch: &mut Launch<'_>) {
        launch.points_to::<T>(None);
        (self.address, self.len).write(launch);
    }
}

//! Scratch memory that operations borrow for the length of a call.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::{fmt, mem};

use bytemuck::Pod;

use super::backend::Contents;
use super::{Stream, lock};
use crate::memory::block::Block;
use crate::memory::bytes_of;
use crate::{Buffer, Error, Result, Slice, SliceMut};

pub(super) const DEFAULT_LIMIT: usize = 8 << 30;

/// Bounds the search, and what many small sizes can leave behind.
const MOST_IDLE_BLOCKS: usize = 64;

/// Blocks kept for reuse. Those lent and those idle together stay under the limit.
pub(super) struct Pool(Mutex<State>);

struct State {
    limit: usize,
    lent_bytes: usize,
    /// Oldest first.
    idle: VecDeque<Arc<Block>>,
}

impl State {
    fn available(&self) -> usize {
        self.limit.saturating_sub(self.lent_bytes)
    }

    fn trim(&mut self) {
        while self.idle.len() > MOST_IDLE_BLOCKS
            || self.idle.iter().map(|block| block.bytes()).sum::<usize>() > self.available()
        {
            self.idle.pop_front();
        }
    }
}

impl Pool {
    pub fn new(limit: usize) -> Self {
        Self(Mutex::new(State {
            limit,
            lent_bytes: 0,
            idle: VecDeque::new(),
        }))
    }

    pub fn limit(&self) -> usize {
        lock(&self.0).limit
    }

    pub fn set_limit(&self, limit: usize) {
        lock(&self.0).limit = limit;
        self.free_idle();
    }

    /// Frees the idle blocks, and says whether there were any.
    pub fn free_idle(&self) -> bool {
        let idle = mem::take(&mut lock(&self.0).idle);
        !idle.is_empty()
    }

    /// Counts `bytes` as lent, and gives an idle block of that size if there is one.
    fn reserve(&self, stream: &Stream, bytes: usize) -> Result<Option<Arc<Block>>> {
        let mut state = lock(&self.0);
        let available = state.available();
        if bytes > available {
            return Err(Error::WorkspaceLimit { bytes, available });
        }
        state.lent_bytes += bytes;
        // Another stream's block would make this stream wait for it.
        let found = state.idle.iter().position(|block| {
            block.bytes() == bytes && Arc::ptr_eq(&block.last_writer(), &stream.queue)
        });
        let block = found.and_then(|index| state.idle.remove(index));
        state.trim();
        Ok(block)
    }

    fn release(&self, bytes: usize, block: Option<Arc<Block>>) {
        let mut state = lock(&self.0);
        state.lent_bytes -= bytes;
        state.idle.extend(block);
        state.trim();
    }
}

/// Scratch memory from [`Stream::workspace`], which goes back to the device's pool on drop.
///
/// Work that uses it need not have finished by then.
pub struct Workspace<'a, T: Pod> {
    buffer: Buffer<T>,
    stream: &'a Stream,
}

impl Stream {
    /// `len` elements of scratch memory, with unspecified values.
    ///
    /// Fails if that is more than [`Stream::workspace_available`]. A graph has a pool of its own,
    /// and keeps all that it has lent.
    pub fn workspace<T: Pod>(&self, len: usize) -> Result<Workspace<'_, T>> {
        let bytes = bytes_of::<T>(len)?;
        let block = match self.pool().reserve(self, bytes)? {
            Some(idle) => idle,
            None => self
                .allocate(bytes, Contents::Unspecified)
                .map(Arc::new)
                .inspect_err(|_| self.pool().release(bytes, None))?,
        };
        Ok(Workspace {
            buffer: Buffer::from_block(self.device(), block),
            stream: self,
        })
    }

    /// The bytes of workspace that the limit leaves, for choosing the size of panels.
    pub fn workspace_available(&self) -> usize {
        lock(&self.pool().0).available()
    }

    fn pool(&self) -> &Pool {
        match &self.recorder {
            Some(recorder) => &recorder.workspace,
            None => &self.context.workspace,
        }
    }
}

impl<T: Pod> Workspace<'_, T> {
    /// The elements, to read.
    pub fn as_slice(&self) -> Slice<'_, T> {
        self.buffer.as_slice()
    }

    /// The elements, to write.
    pub fn as_slice_mut(&mut self) -> SliceMut<'_, T> {
        self.buffer.as_slice_mut()
    }
}

impl<T: Pod> Drop for Workspace<'_, T> {
    fn drop(&mut self) {
        let block = self.buffer.block();
        // A graph that holds the block could overwrite it under its next borrower, unless that
        // borrower is a later part of the same graph.
        let recorder = self.stream.recorder.as_ref();
        let is_recorded = recorder.is_some_and(|recorder| recorder.holds(block));
        let reusable = Arc::strong_count(block) == 1 + usize::from(is_recorded);
        let pool = self.stream.pool();
        pool.release(block.bytes(), reusable.then(|| block.clone()));
    }
}

impl<T: Pod> fmt::Debug for Workspace<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Workspace").field(&self.as_slice()).finish()
    }
}

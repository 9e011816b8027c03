//! Owned device memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use bytemuck::Pod;

use super::block::Block;
use super::{Slice, SliceMut, bytes_of, transfer};
use crate::device::backend::Contents;
use crate::{AsStream, Device, Result};

/// An array in device memory.
///
/// It may be used on any stream of its device, and dropped while work still uses it.
pub struct Buffer<T: Pod> {
    pub(super) storage: Storage,
    element: PhantomData<fn() -> T>,
}

/// A buffer without its type, so that a slice of it can have another.
pub(super) struct Storage {
    pub device: Device,
    pub block: Arc<Block>,
}

impl<T: Pod> Buffer<T> {
    /// `len` elements whose bytes are all zero.
    pub fn zeros(stream: &impl AsStream, len: usize) -> Result<Self> {
        let stream = stream.as_stream();
        let block = stream.allocate(bytes_of::<T>(len)?, Contents::Zeros)?;
        Ok(Self::from_block(stream.device(), Arc::new(block)))
    }

    /// A copy of `host`. This blocks until the stream has made it.
    pub fn from_slice(stream: &impl AsStream, host: &[T]) -> Result<Self> {
        let stream = stream.as_stream();
        let block = stream.allocate(bytes_of::<T>(host.len())?, Contents::Unspecified)?;
        let mut buffer = Self::from_block(stream.device(), Arc::new(block));
        transfer::upload(&stream.queue, host, buffer.as_slice_mut())?;
        Ok(buffer)
    }

    pub(crate) fn from_block(device: Device, block: Arc<Block>) -> Self {
        Self {
            storage: Storage { device, block },
            element: PhantomData,
        }
    }

    /// The same elements in memory that nothing else can write: a copy, if a graph holds this.
    ///
    /// Owning a buffer is not enough for contents that unchecked kernels trust.
    pub(crate) fn into_unshared(self) -> Result<Self> {
        if Arc::strong_count(self.block()) == 1 {
            return Ok(self);
        }
        let mut copy = Self::zeros(self.device(), self.len())?;
        self.device().as_stream().copy(&self, &mut copy)?;
        Ok(copy)
    }

    pub(crate) fn block(&self) -> &Arc<Block> {
        &self.storage.block
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.block().bytes() / size_of::<T>()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device that holds the memory.
    pub fn device(&self) -> &Device {
        &self.storage.device
    }

    /// All elements, to read.
    pub fn as_slice(&self) -> Slice<'_, T> {
        Slice::whole(self)
    }

    /// All elements, to write.
    pub fn as_slice_mut(&mut self) -> SliceMut<'_, T> {
        SliceMut::whole(self)
    }

    /// A range of the elements, to read.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
        self.as_slice().slice(range)
    }

    /// A range of the elements, to write.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
        self.as_slice_mut().slice(range)
    }

    /// Downloads the elements, as [`Slice::to_vec`] does.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.as_slice().to_vec()
    }
}

impl<T: Pod> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Buffer").field(&self.as_slice()).finish()
    }
}

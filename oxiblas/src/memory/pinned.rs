//! Host memory for transfers that do not block.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use super::{Slice, SliceMut, bytes_of, transfer};
use crate::device::backend::{Marker, Timing};
use crate::device::cuda::HostMemory;
use crate::device::queue::Queue;
use crate::{AsStream, Result, Stream};

/// An array in page-locked host memory, which the device can copy while the host goes on.
///
/// ```
/// use oxiblas::{Buffer, Device, PinnedBuffer};
///
/// let device = Device::auto()?;
/// let stream = device.new_stream()?;
/// let mut host = PinnedBuffer::from_slice(&device, &[1u32, 2, 3])?;
/// let mut x = Buffer::zeros(&stream, 3)?;
/// stream.upload_async(&mut host, &mut x)?;
/// stream.fill_zeros(x.slice_mut(..1)?)?;
/// stream.download_async(&x, &mut host)?;
/// assert_eq!(host.wait()?, [0, 2, 3]);
/// # Ok::<(), oxiblas::Error>(())
/// ```
pub struct PinnedBuffer<T: Pod> {
    memory: Memory<T>,
    len: usize,
    /// The end of the last transfer, until it has been waited for.
    in_flight: Option<Marker>,
    /// The queues that have downloaded since the last wait, whose faults spoil the contents.
    sources: Vec<Arc<Queue>>,
}

enum Memory<T> {
    Locked(HostMemory),
    /// For the simulator, and for no elements.
    Plain(Vec<T>),
}

impl<T: Pod> Memory<T> {
    fn elements(&mut self) -> &mut [T] {
        match self {
            Self::Locked(bytes) => bytemuck::cast_slice_mut(bytes.as_mut()),
            Self::Plain(elements) => elements,
        }
    }
}

impl<T: Pod> PinnedBuffer<T> {
    /// `len` elements whose bytes are all zero, for transfers with the device of `stream`.
    pub fn zeros(stream: &impl AsStream, len: usize) -> Result<Self> {
        let memory = match stream.as_stream().queue.backend.as_cuda() {
            Some(gpu) if len > 0 => Memory::Locked(HostMemory::zeros(gpu, bytes_of::<T>(len)?)?),
            _ => Memory::Plain(transfer::host_zeros(len)?),
        };
        Ok(Self {
            memory,
            len,
            in_flight: None,
            sources: Vec::new(),
        })
    }

    /// A copy of `host`.
    pub fn from_slice(stream: &impl AsStream, host: &[T]) -> Result<Self> {
        let mut buffer = Self::zeros(stream, host.len())?;
        buffer.memory.elements().copy_from_slice(host);
        Ok(buffer)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Blocks until this buffer's transfers are done, and gives its elements.
    ///
    /// After a download, this reports the failed checks of that stream.
    pub fn wait(&mut self) -> Result<&mut [T]> {
        if let Some(marker) = &self.in_flight {
            marker.synchronize()?;
        }
        self.in_flight = None;
        while let Some(queue) = self.sources.pop() {
            queue.take_faults()?;
        }
        Ok(self.memory.elements())
    }

    /// Runs `start` after this buffer's earlier transfers, and keeps the host away until it ends.
    fn transfer(
        &mut self,
        queue: &Queue,
        start: impl FnOnce(&mut [T]) -> Result<()>,
    ) -> Result<()> {
        if let Some(marker) = &self.in_flight {
            queue.backend.wait(marker)?;
        }
        let started = start(self.memory.elements());
        match queue.backend.mark(Timing::Off) {
            Ok(end) => self.in_flight = Some(end),
            Err(_) => queue.backend.synchronize()?,
        }
        started
    }
}

impl Stream {
    /// Starts a copy from the host.
    pub fn upload_async<'a, T: Pod>(
        &self,
        from: &mut PinnedBuffer<T>,
        to: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        let (queue, to) = (self.live("upload_async")?, to.into());
        // SAFETY: the buffer waits for the copy before it gives out or frees its elements.
        let start = |host: &mut [T]| unsafe { transfer::start_upload(queue, host, to) };
        from.transfer(queue, start)
    }

    /// Starts a copy to the host. [`PinnedBuffer::wait`] gives the result.
    pub fn download_async<'a, T: Pod>(
        &self,
        from: impl Into<Slice<'a, T>>,
        to: &mut PinnedBuffer<T>,
    ) -> Result<()> {
        let (queue, from) = (self.live("download_async")?, from.into());
        // SAFETY: the buffer waits for the copy before it gives out or frees its elements.
        let start = |host: &mut [T]| unsafe { transfer::start_download(queue, from, host) };
        to.transfer(queue, start)?;
        if !to.sources.iter().any(|source| Arc::ptr_eq(source, queue)) {
            to.sources.push(queue.clone());
        }
        Ok(())
    }
}

impl<T: Pod> Drop for PinnedBuffer<T> {
    fn drop(&mut self) {
        if let Some(marker) = &self.in_flight {
            // This fails only in a dead context, which copies nothing.
            let _ = marker.synchronize();
        }
    }
}

impl<T: Pod> fmt::Debug for PinnedBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = std::any::type_name::<T>();
        write!(f, "PinnedBuffer([{element}; {}])", self.len)
    }
}

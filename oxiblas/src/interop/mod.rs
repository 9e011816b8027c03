//! Sharing contexts, streams and memory with [`cudarc`], and so with other CUDA libraries.
//!
//! Nothing is copied, and work on shared memory stays in the order of the calls.
//!
//! | To | Call |
//! |---|---|
//! | Run in cudarc's context, or on its stream | [`Device::from_cudarc`], [`Device::stream_of`] |
//! | Give cudarc our context | [`Device::cudarc_context`] |
//! | Use its slices as ours | [`Device::borrowing`] |
//! | Use our slices as its | [`Slice::lend`](crate::Slice::lend), [`SliceMut::lend`](crate::SliceMut::lend) |
//! | Use a bare device pointer | [`Buffer::from_raw`](crate::Buffer::from_raw) |
//!
//! The features `ndarray`, `faer` and `nalgebra` add conversions between their matrices and
//! [`Matrix`](crate::Matrix).

mod borrow;
#[cfg(any(feature = "faer", feature = "nalgebra", feature = "ndarray"))]
mod host;
mod lend;

use std::sync::Arc;

pub use borrow::{Readable, Scope, Writable};
pub use cudarc;
use cudarc::driver::{CudaContext, CudaStream};
pub use lend::Lent;

use crate::device::cuda;
use crate::{AsStream, Device, Result, Stream};

/// Why foreign memory or a foreign stream cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum InteropError {
    /// The device is the simulator, or is open in another context.
    #[error("the stream or memory is not of this device's CUDA context")]
    Context,
    /// It is another stream in each thread, so work cannot be ordered on it.
    #[error("CUDA's per-thread stream cannot be shared: use an ordinary one")]
    PerThreadStream,
    /// A graph that oxiblas did not make would keep none of its memory alive.
    #[error("cudarc is capturing the stream: record this work with `Stream::capture`")]
    Capturing,
    /// Only memory that is borrowed for reading may be borrowed twice.
    #[error(
        "{bytes} bytes at {address:#x} overlap memory at {other:#x} that this device already uses"
    )]
    Overlap {
        address: u64,
        bytes: usize,
        other: u64,
    },
}

impl Device {
    /// A device in the context of `stream`, with that as its default stream.
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Self> {
        let (card, backend) = cuda::open_on(stream)?;
        let device = Self::new(card, Box::new(backend));
        device
            .as_stream()
            .shared_queue(stream, || device.as_stream().queue.clone());
        Ok(device)
    }

    /// The context, in which cudarc can make streams and memory; `None` on the simulator.
    pub fn cudarc_context(&self) -> Option<&Arc<CudaContext>> {
        self.as_stream()
            .queue
            .backend
            .as_cuda()
            .map(cuda::Stream::context)
    }

    /// One of cudarc's streams in this device's context, as one of ours.
    pub fn stream_of(&self, stream: &Arc<CudaStream>) -> Result<Stream> {
        let ours = self.as_stream();
        let gpu = ours.queue.backend.as_cuda().ok_or(InteropError::Context)?;
        let backend = gpu.adopt(stream)?;
        Ok(ours.shared_queue(stream, || ours.queue.beside(Box::new(backend))))
    }
}

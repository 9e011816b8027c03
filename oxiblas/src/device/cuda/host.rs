//! Page-locked host memory.

use std::sync::Arc;

use cudarc::driver::{result, sys};

use super::{Gpu, Stream, allocated};
use crate::Result;

/// Bytes that the card can copy from and to while the host goes on.
pub(crate) struct HostMemory {
    gpu: Arc<Gpu>,
    start: *mut u8,
    len: usize,
}

// SAFETY: this owns plain bytes, like a `Box<[u8]>`.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    /// `len` zeros, which must be at least one.
    pub fn zeros(stream: &Stream, len: usize) -> Result<Self> {
        stream.gpu.bind()?;
        // SAFETY: the memory is initialised below, before anything reads it.
        let start = allocated(unsafe { result::malloc_host(len, 0) }, len)?.cast::<u8>();
        // SAFETY: the allocation is `len` bytes long.
        unsafe { start.write_bytes(0, len) };
        let gpu = stream.gpu.clone();
        Ok(Self { gpu, start, len })
    }
}

impl AsMut<[u8]> for HostMemory {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: the bytes are initialised, and borrowed for as long as their owner is.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if self.gpu.bind().is_ok() {
            // SAFETY: the pointer came from `malloc_host`, and who starts a copy outlasts it.
            let _ = unsafe { sys::cuMemFreeHost(self.start.cast()) };
        }
    }
}

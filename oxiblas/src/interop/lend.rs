//! Our memory as cudarc's.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};

use crate::device::queue::Queue;
use crate::memory::block::{Access, Use};
use crate::{Result, Slice, SliceMut};

/// A slice that cudarc's calls take as a `DevicePtr`, and if it is `WRITABLE` as a `DevicePtrMut`.
///
/// Their work follows ours on it, and our later work follows theirs. Nothing blocks, unless they
/// use it on another stream than the one that it was lent to.
///
/// If other threads use other parts of the buffer meanwhile, drop this before reading its elements.
pub struct Lent<'a, T, const WRITABLE: bool> {
    loan: Loan,
    elements: PhantomData<&'a [T]>,
}

/// It has no lifetime, so that its `drop` does not make the borrow of a [`Lent`] any longer.
struct Loan {
    stream: Arc<CudaStream>,
    queue: Arc<Queue>,
    memory: Use,
    address: u64,
    len: usize,
}

impl Loan {
    fn order(&self) -> Result<()> {
        self.memory.block.order(&self.queue, self.memory.access)
    }

    /// cudarc keeps a failure here for its next call.
    fn pointer<'s>(&self, on: &'s CudaStream) -> (u64, SyncOnDrop<'s>) {
        if self.order().is_err() {
            on.context().record_err(self.stream.context().synchronize());
        }
        if on.cu_stream() == self.stream.cu_stream()
            && on.context().cu_ctx() == self.stream.context().cu_ctx()
        {
            return (self.address, SyncOnDrop::Record(None));
        }
        on.context().record_err(on.join(&self.stream));
        (self.address, SyncOnDrop::sync_stream(on))
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // cudarc takes the pointer before it starts its work, so another user of the block may have
        // followed the stream too early. If that cannot be mended, leaking is the safe course.
        if self.order().is_err() {
            std::mem::forget(self.memory.clone());
        }
    }
}

impl<'a, T: Pod> Slice<'a, T> {
    /// Lends the elements to cudarc's work on `stream`, to read.
    pub fn lend(self, stream: &Arc<CudaStream>) -> Result<Lent<'a, T, false>> {
        Lent::new(self, stream)
    }
}

impl<'a, T: Pod> SliceMut<'a, T> {
    /// Lends the elements to cudarc's work on `stream`, to read and write.
    pub fn lend(self, stream: &Arc<CudaStream>) -> Result<Lent<'a, T, true>> {
        Lent::new(self.into_ref(), stream)
    }
}

impl<'a, T, const WRITABLE: bool> Lent<'a, T, WRITABLE> {
    fn new(slice: Slice<'a, T>, stream: &Arc<CudaStream>) -> Result<Self>
    where
        T: Pod,
    {
        let access = if WRITABLE {
            Access::Write
        } else {
            Access::Read
        };
        let loan = Loan {
            stream: stream.clone(),
            queue: slice.device().stream_of(stream)?.queue,
            memory: slice.used(access),
            address: slice.address(),
            len: slice.len(),
        };
        let elements = PhantomData;
        Ok(Self { loan, elements })
    }

    /// The same elements as a library's own type, such as cuFFT's `float2`.
    ///
    /// # Safety
    /// `U` is plain data, for which any bytes are valid.
    pub unsafe fn transmute<U>(self) -> Lent<'a, U, WRITABLE> {
        const { assert!(size_of::<U>() == size_of::<T>(), "the types differ in size") };
        let (loan, elements) = (self.loan, PhantomData);
        Lent { loan, elements }
    }
}

impl<T, const WRITABLE: bool> DeviceSlice<T> for Lent<'_, T, WRITABLE> {
    fn len(&self) -> usize {
        self.loan.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.loan.stream
    }
}

impl<T, const WRITABLE: bool> DevicePtr<T> for Lent<'_, T, WRITABLE> {
    fn device_ptr<'s>(&'s self, stream: &'s CudaStream) -> (u64, SyncOnDrop<'s>) {
        self.loan.pointer(stream)
    }
}

impl<T> DevicePtrMut<T> for Lent<'_, T, true> {
    fn device_ptr_mut<'s>(&'s mut self, stream: &'s CudaStream) -> (u64, SyncOnDrop<'s>) {
        self.loan.pointer(stream)
    }
}
